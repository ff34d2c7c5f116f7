"""The settings of a selection."""

from dataclasses import dataclass
from numbers import Real

from domainsift import defaults
from domainsift.errors import InputError, whole_number

_LEAST = {
    "n": 1,
    "seed": 0,
    "subset_size": 1,
    "subsets": 1,
    "vocabulary_size": 1,
    "min_word_length": 1,
}
MOST_DRAWS_A_ROUND = 200_000_000


@dataclass(frozen=True)
class Settings:
    """`domainsift.select` describes each."""

    n: int
    method: str = "auto"
    representation: str = "terms"
    metric: str = "js"
    seed: int = 0
    device: str = "cpu"
    no_labels: bool = False
    balance_labels: bool = False
    keep_duplicates: bool = False
    sample: bool = False
    subset_size: int = defaults.SUBSET_SIZE
    subsets: int = defaults.SUBSETS
    smoothing: float = defaults.SMOOTHING
    vocabulary_size: int = defaults.VOCABULARY_SIZE
    stop_words: str | tuple[str, ...] = "auto"
    min_word_length: int = 1
    placeholders: bool = False

    def __post_init__(self) -> None:
        for name, least in _LEAST.items():
            object.__setattr__(self, name, whole_number(name, getattr(self, name), least))
        if not isinstance(self.smoothing, Real) or not 1e-12 <= self.smoothing < 1:
            raise InputError(f"`smoothing` must be above 0 and below 1. Got {self.smoothing!r}.")
        if self.subsets * min(self.subset_size, self.n) > MOST_DRAWS_A_ROUND:
            limit = f"{MOST_DRAWS_A_ROUND:,}"
            raise InputError(f"`subsets` times `subset_size` must be at most {limit}. Lower one.")
        if self.sample and self.method != "importance":
            raise InputError("`sample` applies to the `method` importance alone. Drop one.")

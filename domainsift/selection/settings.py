"""The settings of a selection."""

from dataclasses import dataclass

from domainsift import defaults
from domainsift.errors import InputError
from domainsift.models.settings import CommonSettings

MOST_DRAWS_A_ROUND = 200_000_000


@dataclass(frozen=True)
class Settings(CommonSettings):
    """`domainsift.select` describes each."""

    n: int
    method: str = "auto"
    metric: str = "auto"
    no_labels: bool = False
    balance_labels: bool = False
    keep_duplicates: bool = False
    sample: bool = False
    subset_size: int = defaults.SUBSET_SIZE
    subsets: int = defaults.SUBSETS

    def __post_init__(self) -> None:
        self._check_whole(n=1, subset_size=1, subsets=1)
        super().__post_init__()
        if self.subsets * min(self.subset_size, self.n) > MOST_DRAWS_A_ROUND:
            limit = f"{MOST_DRAWS_A_ROUND:,}"
            raise InputError(f"`subsets` times `subset_size` must be at most {limit}. Lower one.")
        if self.sample and self.method != "importance":
            raise InputError("`sample` applies to the `method` importance alone. Drop one.")

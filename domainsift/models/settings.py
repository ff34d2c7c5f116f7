"""The settings that selections, rankings and distances share."""

from dataclasses import dataclass
from numbers import Real

from domainsift import defaults
from domainsift.corpus.stop_lists import NAMED_LISTS
from domainsift.corpus.terms import TermRule
from domainsift.errors import InputError, whole_number


@dataclass(frozen=True, kw_only=True)
class CommonSettings:
    """`domainsift.select` describes each. None stands for what suits the method or the metric."""

    seed: int = 0
    device: str = "cpu"
    smoothing: float = defaults.SMOOTHING
    vocabulary_size: int | None = None
    stop_words: str | tuple[str, ...] = "auto"
    min_word_length: int | None = None
    placeholders: bool = False
    representation: str = "auto"
    word_vectors: str | None = None
    autoencoder: str | None = None
    epochs: int = defaults.EPOCHS
    # These three only describe what was given, which may be an object.
    encoder: str | None = None
    vectors: str | None = None
    target_vectors: str | None = None

    def __post_init__(self) -> None:
        self._check_whole(seed=0, epochs=1)
        for name in ("vocabulary_size", "min_word_length"):
            if getattr(self, name) is not None:
                self._check_whole(**{name: 1})
        if not isinstance(self.smoothing, Real) or not 1e-12 <= self.smoothing < 1:
            raise InputError(f"`smoothing` must be above 0 and below 1. Got {self.smoothing!r}.")

    def _check_whole(self, **least: int) -> None:
        for name in least:
            object.__setattr__(self, name, whole_number(name, getattr(self, name), least[name]))

    @property
    def words_counted(self) -> int:
        return self.vocabulary_size or defaults.VOCABULARY_SIZE

    def term_rule(
        self, usual_stop_words: str = "english", pairs: bool = False, usual_length: int = 1
    ) -> TermRule:
        words = self.stop_words
        if isinstance(words, str):
            words = tuple(NAMED_LISTS[usual_stop_words if words == "auto" else words]())
        return TermRule(frozenset(words), self.min_word_length or usual_length, pairs)

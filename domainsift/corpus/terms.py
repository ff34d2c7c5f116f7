"""What counts as a term: which words are dropped, and whether pairs are formed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from domainsift.corpus.compiled import KeyIndex, inlined, mix
from domainsift.corpus.tokens import Tokens, word_keys


@dataclass(frozen=True)
class TermRule:
    """A pair is two words that are adjacent once the dropped words are gone."""

    stop_words: frozenset[str] = frozenset()
    min_word_length: int = 1
    pairs: bool = False

    @cached_property
    def _stop_keys(self) -> KeyIndex:
        return KeyIndex(word_keys(sorted(self.stop_words)))

    def kept_words(self, tokens: Tokens) -> np.ndarray:
        kept = self._stop_keys.find(tokens.word_keys) < 0
        if self.min_word_length > 1:
            kept &= ~tokens.shorter_than(self.min_word_length)
        return kept


@inlined
def pair_key(first: np.uint64, second: np.uint64) -> np.uint64:
    """The stable key of a pair, from the keys of its words."""
    return mix(first) ^ second

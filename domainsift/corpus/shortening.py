"""Cutting a corpus's documents to the lengths of another's."""

from dataclasses import replace

import numpy as np

from domainsift.corpus.pool import Part, Texts
from domainsift.corpus.terms import TermRule


class Shortener:
    """Lengths count only the words that the rule keeps."""

    def __init__(self, texts: Texts, rule: TermRule) -> None:
        self._parts = [_kept_words_only(part, rule) for part in texts.parts]
        own = np.concatenate([np.diff(shard.tokens.offsets)[rows] for shard, rows in self._parts])
        # Documents of one length are ranked by their duplicate keys, so their order is no matter.
        self._order = np.lexsort((texts.keys, own))
        self.lengths = own[self._order]

    def cut_like(self, other: "Shortener") -> list[Part]:
        """Each document keeps its last words: as many as the other's of the same rank has."""
        count = len(self.lengths)
        peers = (2 * np.arange(count) + 1) * len(other.lengths) // (2 * count)
        kept = np.empty(count, np.int64)
        kept[self._order] = np.minimum(self.lengths, other.lengths[peers])
        parts, done = [], 0
        for shard, rows in self._parts:
            ends = shard.tokens.offsets[rows + 1]
            starts, done = ends - kept[done : done + len(rows)], done + len(rows)
            # What is kept becomes the even rows, so no word need be copied.
            tokens = replace(shard.tokens, offsets=np.column_stack([starts, ends]).ravel())
            parts.append((replace(shard, tokens=tokens), 2 * np.arange(len(rows))))
        return parts


def _kept_words_only(part: Part, rule: TermRule) -> Part:
    shard, rows = part
    first, last = rows[0], rows[-1] + 1
    offsets = shard.tokens.offsets[first : last + 1]
    ids = shard.tokens.ids[offsets[0] : offsets[-1]]
    kept = np.flatnonzero(rule.kept_words(shard.tokens)[ids])
    offsets = np.searchsorted(kept, offsets - offsets[0])
    return replace(
        shard, tokens=replace(shard.tokens, ids=ids[kept], offsets=offsets)
    ), rows - first

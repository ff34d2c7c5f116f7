"""Choosing a vocabulary: the most frequent terms of some rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy import uint64

from domainsift.corpus.compiled import KeyIndex, compiled, sieve_of
from domainsift.corpus.pool import Part, Texts
from domainsift.corpus.terms import TermRule, pair_key
from domainsift.corpus.tokens import Tokens
from domainsift.workers import Workers

_SATURATED = 255


@dataclass(frozen=True)
class Vocabulary:
    rule: TermRule
    keys: np.ndarray  # one a column, in an order that owes nothing to the shards

    def __len__(self) -> int:
        return len(self.keys)

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's worker makes the tables faster than it would receive them."""
        return Vocabulary, (self.rule, self.keys)

    @cached_property
    def columns(self) -> KeyIndex:
        return KeyIndex(self.keys)

    @cached_property
    def sieve(self) -> np.ndarray:
        return sieve_of(self.keys)


@dataclass(frozen=True)
class _Tally:
    keys: np.ndarray
    counts: np.ndarray
    terms: np.ndarray  # a word's id, or for a pair (first id + 1) << 32 | second id


def choose_vocabulary(
    parts: Sequence[Part],
    rule: TermRule,
    workers: Workers,
    size: int | None = None,
    min_count: int = 1,
) -> Vocabulary:
    """The `size` most frequent terms, or all. Ties go to the alphabetically earlier term."""
    tallies = list(workers.map(partial(_tally, rule), parts))
    keys, firsts, totals = _merged(tallies, size, min_count)
    chosen = np.flatnonzero(totals >= min_count)
    if size is not None and len(chosen) > size:
        least = np.partition(totals, -size)[-size]
        chosen, tied = np.flatnonzero(totals > least), np.flatnonzero(totals == least)
        spellings = _spell(firsts[tied], parts, tallies)
        alphabetical = sorted(range(len(tied)), key=spellings.__getitem__)
        chosen = np.r_[chosen, tied[alphabetical[: size - len(chosen)]]]
    return Vocabulary(rule, np.sort(keys[chosen]))


def contenders(corpora: Sequence[Texts], rule: TermRule, size: int, workers: Workers) -> Vocabulary:
    """The terms that could be among the `size` most frequent of any two, in alphabetical order.

    Such a term is, in one of the two, at least half as frequent as that corpus's `size`th.
    """

    def of_one(texts: Texts) -> dict[str, np.uint64]:
        parts = texts.parts
        tallies = [_tally(rule, part) for part in parts]
        keys, firsts, totals = _merged(tallies)
        close = 2 * totals >= (np.partition(totals, -size)[-size] if len(totals) > size else 0)
        return dict(zip(_spell(firsts[close], parts, tallies), keys[close], strict=True))

    key_of: dict[str, np.uint64] = {}
    for terms in workers.map(of_one, corpora):
        key_of |= terms
    return Vocabulary(rule, np.array([key_of[term] for term in sorted(key_of)], np.uint64))


def spelled_words(vocabulary: Vocabulary, parts: Sequence[Part]) -> dict[int, str]:
    """By column, the words that these shards hold."""
    words: dict[int, str] = {}
    for shard, _ in parts:
        columns = vocabulary.columns.find(shard.tokens.word_keys)
        for word in np.flatnonzero(columns >= 0).tolist():
            words[int(columns[word])] = shard.tokens.word(word)
    return words


def _merged(
    tallies: list[_Tally], size: int | None = None, least: int = 1
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each term's key, its first position in the tallies, and its total.

    Most terms are rare. Those that cannot reach `least`, or be among the `size` most frequent, are
    spared the hash table and left out.
    """
    keys = np.concatenate([tally.keys for tally in tallies])
    counts = np.concatenate([tally.counts for tally in tallies])
    bounds, cells_by_sum = _upper_bounds(keys, counts)
    plenty = int((cells_by_sum[::-1].cumsum() >= 2 * (size or len(keys))).sum()) - 1
    for floor in (max(plenty, least), least):
        positions = np.flatnonzero(bounds >= min(floor, _SATURATED))
        index = KeyIndex(keys[positions])
        totals = np.bincount(index.ids, counts[positions])
        if floor == least or np.count_nonzero(totals >= floor) >= (size or math.inf):
            break
    firsts = positions[index.firsts]
    return keys[firsts], firsts, totals


@compiled
def _upper_bounds(keys: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Counts added up by their keys' last bits: for each key, and how many cells have each sum."""
    sums = np.zeros(2 << int(np.log2(len(keys) + 1)) + 1, np.uint8)
    mask = uint64(len(sums) - 1)
    for position, key in enumerate(keys):
        sums[key & mask] = min(sums[key & mask] + counts[position], _SATURATED)
    bounds, cells_by_sum = np.empty(len(keys), np.uint8), np.zeros(_SATURATED + 1, np.int64)
    for position, key in enumerate(keys):
        bounds[position] = sums[key & mask]
    for total in sums:
        if total > 1:
            cells_by_sum[total] += 1
    return bounds, cells_by_sum


def _spell(positions: np.ndarray, parts: Sequence[Part], tallies: list[_Tally]) -> list[str]:
    """The terms at these ascending positions of the tallies, laid end to end."""
    starts = np.cumsum([0, *(len(tally.keys) for tally in tallies)])
    groups = np.split(positions, np.searchsorted(positions, starts[1:-1]))
    spellings = []
    for (shard, _), tally, start, group in zip(parts, tallies, starts, groups, strict=False):
        first, second = np.divmod(tally.terms[group - start], 1 << 32)
        for before, word in zip(first.tolist(), second.tolist(), strict=True):
            prefix = shard.tokens.word(before - 1) + " " if before else ""
            spellings.append(prefix + shard.tokens.word(word))
    return spellings


def _tally(rule: TermRule, part: Part) -> _Tally:
    tokens, rows = part[0].tokens, part[1]
    kept = rule.kept_words(tokens)
    counts = tokens.counts_in(rows)
    words = np.flatnonzero(kept & (counts > 0))
    tally = _Tally(tokens.word_keys[words], counts[words], words)
    if not rule.pairs:
        return tally
    pairs = _tally_pairs(tokens, rows, kept, int(tally.counts.sum()))
    return _Tally(
        np.r_[tally.keys, pairs.keys], np.r_[tally.counts, pairs.counts], np.r_[words, pairs.terms]
    )


def _tally_pairs(tokens: Tokens, rows: np.ndarray, kept: np.ndarray, words: int) -> _Tally:
    pairs = np.empty(words + 1, np.int64)
    found = _list_pairs(tokens.ids, tokens.offsets, rows, kept, pairs)
    pairs, counts = np.unique(pairs[:found], return_counts=True)
    keys = np.empty(len(pairs), np.uint64)
    _key_pairs(pairs, tokens.word_keys, keys)
    return _Tally(keys, counts, pairs)


@compiled
def _list_pairs(
    ids: np.ndarray, offsets: np.ndarray, rows: np.ndarray, kept: np.ndarray, out: np.ndarray
) -> int:
    found = 0
    for row in rows:
        previous = 0
        for position in range(uint64(offsets[row]), uint64(offsets[row + 1])):
            word = ids[position]
            if kept[uint64(word)]:
                out[uint64(found)] = previous << 32 | word
                found += previous > 0
                previous = word + 1
    return found


@compiled
def _key_pairs(pairs: np.ndarray, word_keys: np.ndarray, out: np.ndarray) -> None:
    for position, pair in enumerate(pairs):
        out[position] = pair_key(word_keys[(pair >> 32) - 1], word_keys[pair & 0xFFFFFFFF])

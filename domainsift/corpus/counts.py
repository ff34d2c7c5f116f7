"""Counting a vocabulary's terms in the rows of a shard."""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from domainsift.corpus.compiled import compiled, inlined, may_hold, slot_of
from domainsift.corpus.pool import Part
from domainsift.corpus.terms import pair_key
from domainsift.corpus.vocabulary import Vocabulary

Arrays = tuple[np.ndarray, ...]


class Counts(NamedTuple):
    """A sparse matrix in CSR form. A row's columns are in order of first appearance."""

    offsets: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    width: int


def count_terms(vocabulary: Vocabulary, part: Part) -> Counts:
    tokens, rows = part[0].tokens, part[1]
    width, pairs = len(vocabulary), vocabulary.rule.pairs
    most = int((tokens.offsets[rows + 1] - tokens.offsets[rows]).sum()) * (1 + pairs) + 1
    offsets = np.zeros(len(rows) + 1, np.int64)
    columns, values = np.empty(most, np.int32), np.empty(most, np.float32)
    _count(*_slots(vocabulary, part), np.zeros(width + 1, np.int32), (offsets, columns, values))
    for array in (columns, values):
        array.resize(offsets[-1], refcheck=False)
    return Counts(offsets, columns, values, width)


def weigh_terms(vocabulary: Vocabulary, weights: np.ndarray, part: Part) -> np.ndarray:
    """The counts times `weights`, in half the time that the counts would take."""
    sums = np.empty(len(part[1]))
    _weigh(*_slots(vocabulary, part), np.r_[0.0, weights], sums)
    return sums


def _slots(vocabulary: Vocabulary, part: Part) -> tuple[Arrays, np.ndarray, Arrays]:
    """A term's slot is its column plus 1. Slot 0 swallows the unwanted, which saves a branch."""
    tokens, rows = part[0].tokens, part[1]
    word_slots = (vocabulary.columns.find(tokens.word_keys) + 1).astype(np.uint32)
    kept, longest = np.empty(0, bool), 0
    if vocabulary.rule.pairs:
        kept = vocabulary.rule.kept_words(tokens)
        longest = (tokens.offsets[rows + 1] - tokens.offsets[rows]).max(initial=0)
    tables = vocabulary.sieve, vocabulary.columns.table
    for_pairs = kept, tokens.word_keys, *tables, np.empty(longest + 1, np.uint64)
    return (tokens.ids, tokens.offsets, rows), word_slots, for_pairs


@inlined
def _pair_slots(ids: np.ndarray, start: uint64, end: uint64, for_pairs: Arrays) -> uint64:
    """Put the slots of a text's likely pairs in the last of `for_pairs`, and return how many."""
    kept, word_keys, sieve, table, slots = for_pairs
    previous, has_previous, passed = uint64(0), False, uint64(0)
    for position in range(start, end if len(kept) else start):
        word = uint64(ids[position])
        slots[passed] = key = pair_key(previous, word_keys[word])
        passed += uint64(kept[word] & has_previous & may_hold(sieve, key))
        previous = word_keys[word] if kept[word] else previous
        has_previous |= kept[word]
    for pair in range(passed):
        slots[pair] = table[slot_of(table, slots[pair]), 1]
    return passed


@inlined
def _note(slot: uint64, tally: np.ndarray, columns: np.ndarray, found: uint64) -> uint64:
    columns[found] = slot
    seen = tally[slot]
    tally[slot] = seen + 1
    return found + uint64(seen == 0)


@compiled
def _count(
    texts: Arrays, word_slots: np.ndarray, for_pairs: Arrays, tally: np.ndarray, out: Arrays
) -> None:
    ids, text_offsets, rows = texts
    offsets, columns, values = out
    pair_slots, found = for_pairs[-1], uint64(0)
    for index, row in enumerate(rows):
        tally[0] = 1
        start, end = uint64(text_offsets[row]), uint64(text_offsets[row + 1])
        for position in range(start, end):
            found = _note(uint64(word_slots[uint64(ids[position])]), tally, columns, found)
        for pair in range(_pair_slots(ids, start, end, for_pairs)):
            found = _note(pair_slots[pair], tally, columns, found)
        for entry in range(uint64(offsets[index]), found):
            slot = uint64(columns[entry])
            values[entry] = tally[slot]
            tally[slot] = 0
            columns[entry] -= 1
        offsets[index + 1] = found


@compiled
def _weigh(
    texts: Arrays, word_slots: np.ndarray, for_pairs: Arrays, weights: np.ndarray, out: np.ndarray
) -> None:
    ids, text_offsets, rows = texts
    word_weights, pair_slots = weights[word_slots], for_pairs[-1]
    for index, row in enumerate(rows):
        start, end, total = uint64(text_offsets[row]), uint64(text_offsets[row + 1]), 0.0
        for position in range(start, end):
            total += word_weights[uint64(ids[position])]
        for pair in range(_pair_slots(ids, start, end, for_pairs)):
            total += weights[pair_slots[pair]]
        out[index] = total

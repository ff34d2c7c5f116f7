"""Counting a vocabulary's terms in the rows of a shard."""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from domainsift.corpus.compiled import compiled, inlined, slot_of
from domainsift.corpus.pool import Part
from domainsift.corpus.terms import pair_key
from domainsift.corpus.vocabulary import Vocabulary


class Counts(NamedTuple):
    """A sparse matrix in CSR form. A row's columns are in order of first appearance."""

    offsets: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    width: int


def count_terms(vocabulary: Vocabulary, part: Part) -> Counts:
    tokens, rows = part[0].tokens, part[1]
    width, pairs = len(vocabulary), vocabulary.rule.pairs
    word_slots = vocabulary.columns.find(tokens.word_keys) + 1
    kept = vocabulary.rule.kept_words(tokens) if pairs else np.empty(0, bool)
    most = int((tokens.offsets[rows + 1] - tokens.offsets[rows]).sum()) * (1 + pairs) + 1
    offsets = np.zeros(len(rows) + 1, np.int64)
    columns, values = np.empty(most, np.int32), np.empty(most, np.float32)
    _count(
        (tokens.ids, tokens.offsets, rows),
        word_slots.astype(np.uint32),
        (kept, tokens.word_keys, vocabulary.columns.table),
        np.zeros(width + 1, np.int32),
        (offsets, columns, values),
    )
    for array in (columns, values):
        array.resize(offsets[-1], refcheck=False)
    return Counts(offsets, columns, values, width)


@inlined
def _note(slot: uint64, tally: np.ndarray, columns: np.ndarray, found: uint64) -> uint64:
    columns[found] = slot
    seen = tally[slot]
    tally[slot] = seen + 1
    return found + uint64(seen == 0)


@compiled
def _count(
    texts: tuple[np.ndarray, ...],
    word_slots: np.ndarray,
    for_pairs: tuple[np.ndarray, ...],
    tally: np.ndarray,
    out: tuple[np.ndarray, ...],
) -> None:
    """A term's slot in `tally` is its column plus 1. Slot 0 swallows the unwanted: no branch."""
    ids, text_offsets, rows = texts
    kept, word_keys, table = for_pairs
    offsets, columns, values = out
    found = uint64(0)
    for index, row in enumerate(rows):
        tally[0] = 1
        start, end = uint64(text_offsets[row]), uint64(text_offsets[row + 1])
        for position in range(start, end):
            found = _note(uint64(word_slots[uint64(ids[position])]), tally, columns, found)
        previous, has_previous = uint64(0), False
        for position in range(start, end if len(kept) else start):
            word = uint64(ids[position])
            if kept[word]:
                if has_previous:
                    slot = slot_of(table, pair_key(previous, word_keys[word]))
                    found = _note(table[slot, 1], tally, columns, found)
                previous, has_previous = word_keys[word], True
        for entry in range(uint64(offsets[index]), found):
            slot = uint64(columns[entry])
            values[entry] = tally[slot]
            tally[slot] = 0
            columns[entry] -= 1
        offsets[index + 1] = found

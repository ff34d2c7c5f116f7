"""Which rows of a pool may be picked, and why the others may not."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from domainsift.corpus.cells import MISSING
from domainsift.corpus.compiled import KeyIndex
from domainsift.corpus.pool import Pool
from domainsift.corpus.tokens import EMPTY_KEY


@dataclass(frozen=True)
class Usable:
    rows: np.ndarray  # ascending
    set_aside: dict[str, int]  # a row counts under the first reason that fits it


def filled_rows(pool: Pool) -> np.ndarray:
    return np.flatnonzero(pool.text_keys != EMPTY_KEY)


def held_by(pool: Pool, others: Sequence[Pool]) -> np.ndarray:
    """Which rows have a text that one of the others holds too."""
    keys = np.concatenate([np.empty(0, np.uint64), *(other.text_keys for other in others)])
    return KeyIndex(keys).find(pool.text_keys) >= 0


def repeats(pool: Pool) -> np.ndarray:
    """Which rows repeat another. Of equal texts the first labelled one stands, else the first."""
    labelled_first = np.argsort(pool.labels.codes == MISSING, kind="stable")
    repeated = np.ones(len(pool), bool)
    repeated[labelled_first[KeyIndex(pool.text_keys[labelled_first]).firsts]] = False
    return repeated


def usable_rows(
    pool: Pool, targets: Sequence[Pool], *, keep_duplicates: bool, need_labels: bool
) -> Usable:
    reasons = {"empty": pool.text_keys == EMPTY_KEY}
    if not keep_duplicates:
        reasons["in the target"] = held_by(pool, targets)
        reasons["repeated"] = repeats(pool)
    if need_labels:
        reasons["unlabelled"] = pool.labels.codes == MISSING
    usable = np.ones(len(pool), bool)
    set_aside = {}
    for reason, applies in reasons.items():
        set_aside[reason] = int(np.count_nonzero(applies & usable))
        usable &= ~applies
    return Usable(np.flatnonzero(usable), set_aside)

"""Which rows of a pool may be picked, and why the others may not."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from domainsift.corpus.compiled import KeyIndex
from domainsift.corpus.pool import Pool, Texts
from domainsift.corpus.tokens import EMPTY_KEY


@dataclass(frozen=True)
class Usable:
    texts: Texts
    set_aside: dict[str, int]  # a row counts under the first reason that fits it

    def labelled(self) -> "Usable":
        texts = self.texts.labelled()
        return Usable(texts, self.set_aside | {"unlabelled": len(self.texts) - len(texts)})

    def __str__(self) -> str:
        why = ", ".join(f"{count:,} {reason}" for reason, count in self.set_aside.items() if count)
        counts = f"{len(self.texts):,} of the pool's {len(self.texts.pool):,} are usable"
        return f"{counts} ({why})" if why else counts


def usable_rows(
    pool: Pool,
    targets: Sequence[Texts],
    earlier: Texts | None = None,
    keep_duplicates: bool = False,
) -> Usable:
    def among(others: Sequence[Texts]) -> np.ndarray:
        return KeyIndex(np.concatenate([other.keys for other in others])).find(pool.text_keys) >= 0

    reasons = {"empty": pool.text_keys == EMPTY_KEY}
    if not keep_duplicates:
        reasons["in the target"] = among(targets)
        reasons["repeated"] = pool.repeated
    if earlier is not None:
        reasons["picked earlier"] = among([earlier])
    usable = np.ones(len(pool), bool)
    set_aside = {}
    for reason, applies in reasons.items():
        set_aside[reason] = int(np.count_nonzero(applies & usable))
        usable &= ~applies
    return Usable(Texts(pool, np.flatnonzero(usable)), set_aside)

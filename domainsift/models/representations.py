"""Documents as vectors."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np
import torch

from domainsift.corpus.counts import count_terms
from domainsift.corpus.pool import Pool
from domainsift.corpus.terms import TermRule
from domainsift.corpus.vocabulary import Part, Vocabulary, choose_vocabulary
from domainsift.kernels import Rows
from domainsift.workers import Workers

T = TypeVar("T")
Encoder = Callable[[Part], Rows]


@dataclass(frozen=True)
class Represented:
    """A pool's rows as vectors, made on demand, shard by shard. Row numbers must ascend."""

    pool: Pool
    encode: Encoder
    workers: Workers

    def map(self, work: Callable[[Rows], T], rows: np.ndarray) -> Iterator[T]:
        parts = self.pool.by_shard(rows)
        for done, result in enumerate(self.workers.map(lambda p: work(self.encode(p)), parts), 1):
            self.workers.progress("Scoring", done / len(parts))
            yield result

    def take(self, rows: np.ndarray) -> Rows:
        return Rows.stacked(list(self.workers.map(self.encode, self.pool.by_shard(rows))))

    def then(self, transform: Callable[[Rows], Rows]) -> "Represented":
        return replace(self, encode=lambda part: transform(self.encode(part)))


def term_counts(vocabulary: Vocabulary, device: torch.device, part: Part) -> Rows:
    *arrays, width = count_terms(vocabulary, part)
    offsets, columns, values = (torch.from_numpy(array).to(device) for array in arrays)
    return Rows(offsets, columns, values, width)


def fit_terms(
    parts: Sequence[Part], rule: TermRule, size: int, device: torch.device, workers: Workers
) -> Encoder:
    return partial(term_counts, choose_vocabulary(parts, rule, workers, size), device)


REPRESENTATIONS = {"terms": fit_terms}

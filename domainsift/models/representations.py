"""Documents as vectors."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import torch
from torch import Tensor

from domainsift.corpus.counts import count_terms
from domainsift.corpus.pool import Part, Texts
from domainsift.corpus.terms import TermRule
from domainsift.corpus.vocabulary import Vocabulary, choose_vocabulary
from domainsift.errors import InputError
from domainsift.kernels import DenseRows, Rows
from domainsift.kernels.memory import has_room_to_keep
from domainsift.workers import Workers

T = TypeVar("T")


@dataclass(frozen=True)
class Representation:
    """Makes the vectors of any texts on demand, shard by shard."""

    encode: Callable[[Part], Rows]
    workers: Workers

    def __call__(self, *corpora: Texts) -> Rows:
        parts = [part for texts in corpora for part in texts.parts]
        return Rows.gathered(self.workers.map(self.encode, parts))

    def map(self, work: Callable[[Rows], T], texts: Texts) -> Iterator[T]:
        """Work on each shard's vectors, without ever holding them all."""
        return self.workers.step("Scoring", lambda part: work(self.encode(part)), texts.parts)

    def total(self, texts: Texts) -> Tensor:
        return torch.stack(list(self.map(lambda rows: rows.column_sums(), texts))).sum(0)

    def kept_on(self, device: torch.device) -> "Representation":
        """On a GPU, a shard's vectors are sent once and stay, as long as there is room."""
        kept: dict[tuple[int, bytes], tuple[Part, Rows]] = {}  # the part keeps its shard's id alive

        def encode(part: Part) -> Rows:
            key = id(part[0]), part[1].tobytes()
            rows = kept[key][1] if key in kept else self.encode(part)
            if key not in kept and has_room_to_keep(device):
                kept[key] = part, rows
            return rows

        return self if device.type == "cpu" else replace(self, encode=encode)

    def then(self, transform: Callable[[Rows], Rows]) -> "Representation":
        return replace(self, encode=lambda part: transform(self.encode(part)))


def check_direction(name: str, total: Tensor) -> None:
    if not total.any():
        raise InputError(
            f"{name}'s vectors add up to zero, so nothing is nearer to it than anything else. "
            "Check its `text_column`, and that the `representation` knows its words."
        )


def term_counts(vocabulary: Vocabulary, device: torch.device, part: Part) -> Rows:
    counts = count_terms(vocabulary, part)
    offsets, columns, values = (torch.from_numpy(array).to(device) for array in counts[:3])
    return Rows(offsets, columns, values, counts.width)


def fit_terms(
    corpora: Sequence[Texts],
    rule: TermRule,
    size: int | None,
    device: torch.device,
    workers: Workers,
    min_count: int = 1,
) -> Representation:
    """Counts of the `size` most frequent terms of these corpora together."""
    parts = [part for texts in corpora for part in texts.parts]
    vocabulary = choose_vocabulary(parts, rule, workers, size, min_count)
    return term_representation(vocabulary, device, workers)


def term_representation(
    vocabulary: Vocabulary, device: torch.device, workers: Workers
) -> Representation:
    return Representation(partial(term_counts, vocabulary, device), workers)


@dataclass(frozen=True)
class TfIdf:
    """Counts to vectors of unit length, as scikit-learn's `TfidfTransformer` makes them."""

    idf: Tensor
    sublinear: bool = True

    @classmethod
    def fit(cls, *counts: Rows, sublinear: bool = True) -> "TfIdf":
        documents = sum(map(len, counts))
        holding = torch.stack([rows.column_sizes() for rows in counts]).sum(0).float()
        return cls(((1 + documents) / (1 + holding)).log() + 1, sublinear)

    def __call__(self, counts: Rows) -> Rows:
        return Rows.stacked([self._weigh(block) for block in counts.blocks()])

    def _weigh(self, counts: Rows) -> Rows:
        if self.sublinear:
            counts = counts.with_values(counts.values.log().add_(1))
        return counts.times_columns(self.idf).unit_length()


@dataclass(frozen=True)
class Standardiser:
    """Dense vectors to directions whose coordinates are centred and alike in spread."""

    mean: Tensor
    scale: Tensor

    @classmethod
    def fit(cls, *vectors: Rows) -> "Standardiser":
        directions = Rows.stacked(vectors).unit_length().to_dense()
        variance, mean = torch.var_mean(directions, 0, correction=0)
        # A coordinate that hardly varies holds rounding noise, which must not be blown up.
        return cls(mean, (variance + variance.mean() / 10 + 1e-12).rsqrt())

    def __call__(self, vectors: Rows) -> Rows:
        directions = vectors.unit_length().to_dense()
        centred = directions.sub_(self.mean).mul_(self.scale).mul_(vectors.filled()[:, None])
        return DenseRows(centred).unit_length()


def fit_features(*vectors: Rows) -> Callable[[Rows], Rows]:
    """What suits a linear model: rows of unit length, in which no column drowns the others."""
    return (Standardiser if isinstance(vectors[0], DenseRows) else TfIdf).fit(*vectors)

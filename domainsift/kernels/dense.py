"""Rows in which every entry is present."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from domainsift.kernels.memory import at_once
from domainsift.kernels.rows import BLOCK_ENTRIES, Rows
from domainsift.kernels.spool import spooled


class DenseRows(Rows):
    """It stores only the matrix, and does directly what a dense matrix does faster."""

    def __init__(self, matrix: Tensor) -> None:
        self.matrix, self.width = matrix, matrix.shape[1]

    @cached_property
    def offsets(self) -> Tensor:  # type: ignore[override]
        return torch.arange(len(self) + 1, device=self.device) * self.width

    @cached_property
    def columns(self) -> Tensor:  # type: ignore[override]
        return torch.arange(self.width, dtype=torch.int32, device=self.device).repeat(len(self))

    @cached_property
    def values(self) -> Tensor:  # type: ignore[override]
        return self.matrix.flatten()

    def __len__(self) -> int:
        return len(self.matrix)

    @property
    def device(self) -> torch.device:
        return self.matrix.device

    def _followed_by(self, others: Sequence[Rows]) -> Rows:
        return DenseRows(torch.cat([rows.to_dense() for rows in (self, *others)]))

    def _spooled(self, blocks: Iterable[Rows]) -> Rows:
        return DenseRows(spooled(block.to_dense() for block in blocks))

    def with_values(self, values: Tensor) -> Rows:
        return DenseRows(values.view(self.matrix.shape))

    def filled(self) -> Tensor:
        return self.matrix.any(1)

    def row_sums(self, by_entry: Tensor) -> Tensor:
        return by_entry.view(self.matrix.shape).sum(1)

    def column_sums(self, row_weights: Tensor | None = None) -> Tensor:
        if row_weights is not None:
            return (row_weights @ self.matrix).double()
        return torch.stack([block.to_dense().double().sum(0) for block in self.blocks()]).sum(0)

    def __matmul__(self, matrix: Tensor) -> Tensor:
        return self.matrix.to(matrix.dtype) @ matrix

    def dot(self, vector: Tensor) -> Tensor:
        return torch.cat([(block.to_dense() * vector).sum(1) for block in self.blocks()])

    def transposed(self) -> Rows:
        return DenseRows(self.matrix.T)

    def to_dense(self) -> Tensor:
        return self.matrix

    def unit_length(self) -> Rows:
        norms = torch.linalg.vector_norm(self.matrix, dim=1, keepdim=True, dtype=torch.float64)
        return DenseRows(self.matrix / norms.where(norms > 0, 1).to(self.matrix.dtype))

    def take(self, rows: Tensor) -> Rows:
        return DenseRows(self.matrix.index_select(0, rows))

    def keep_columns(self, columns: Tensor) -> Rows:
        return DenseRows(self.matrix.index_select(1, columns))

    def blocks(self, entries: int = BLOCK_ENTRIES, rows: int | None = None) -> Iterator[Rows]:
        size = min(at_once(entries, self.device) // self.width, rows or len(self))
        return map(DenseRows, self.matrix.split(max(size, 1)))

    def sums_of(self, groups: Tensor) -> Rows:
        return DenseRows(embedding_bag(groups, self.matrix, mode="sum"))

    def sum_by(self, groups: Tensor) -> tuple[Tensor, Rows]:
        distinct, places = groups.unique(return_inverse=True)
        sums = self.matrix.new_zeros(len(distinct), self.width, dtype=torch.float64)
        return distinct, DenseRows(sums.index_add_(0, places, self.matrix.double()))

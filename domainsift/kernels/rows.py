"""The one type that represented documents travel in."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, pad

from domainsift.kernels.memory import at_once
from domainsift.kernels.spool import Spool

BLOCK_ENTRIES = 1 << 18  # a block's float64 temporaries stay in the CPU's cache
_SCRATCH_CELLS = 1 << 22


def _offsets_of(sizes: Tensor) -> Tensor:
    return pad(sizes.cumsum(0), (1, 0))


class Rows:
    """A matrix in CSR form: row i has the entries from `offsets[i]` to `offsets[i + 1]`."""

    def __init__(self, offsets: Tensor, columns: Tensor, values: Tensor, width: int) -> None:
        self.offsets = offsets  # int64
        self.columns = columns  # int32, in any order within a row
        self.values = values
        self.width = width

    @staticmethod
    def from_dense(matrix: Tensor) -> "Rows":
        present = matrix != 0
        columns = present.nonzero()[:, 1].int()
        return Rows(_offsets_of(present.sum(1)), columns, matrix[present], matrix.shape[1])

    @staticmethod
    def stacked(blocks: Sequence["Rows"]) -> "Rows":
        return blocks[0] if len(blocks) == 1 else blocks[0]._followed_by(blocks[1:])

    def _followed_by(self, others: Sequence["Rows"]) -> "Rows":
        blocks = [self, *others]
        return Rows(
            _offsets_of(torch.cat([block.sizes() for block in blocks])),
            torch.cat([block.columns for block in blocks]),
            torch.cat([block.values for block in blocks]),
            self.width,
        )

    @staticmethod
    def gathered(blocks: Iterator["Rows"]) -> "Rows":
        """Like `stacked`, for blocks that together may not fit in memory."""
        first = next(blocks)
        return first._spooled(chain([first], blocks))

    def _spooled(self, blocks: Iterable["Rows"]) -> "Rows":
        sizes, columns, values = [], Spool(), Spool()
        for block in blocks:
            sizes.append(block.sizes())
            columns.append(block.columns)
            values.append(block.values)
        return Rows(_offsets_of(torch.cat(sizes)), columns.joined(), values.joined(), self.width)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def device(self) -> torch.device:
        return self.values.device

    def sizes(self) -> Tensor:
        return self.offsets.diff()

    def filled(self) -> Tensor:
        """Which rows hold anything."""
        return self.sizes() > 0

    def with_values(self, values: Tensor) -> "Rows":
        return Rows(self.offsets, self.columns, values, self.width)

    def per_entry(self, by_row: Tensor) -> Tensor:
        """Repeat each row's value for each of its entries."""
        rows = torch.repeat_interleave(self.sizes().int(), output_size=len(self.values))
        return by_row.index_select(0, rows)

    def row_sums(self, by_entry: Tensor) -> Tensor:
        return torch.segment_reduce(by_entry, "sum", offsets=self.offsets, unsafe=True)

    def column_sizes(self) -> Tensor:
        return self.columns.bincount(minlength=self.width)

    def column_sums(self, row_weights: Tensor | None = None) -> Tensor:
        if row_weights is not None:
            return self.times_rows(row_weights).column_sums()
        sums = torch.zeros(self.width, dtype=torch.float64, device=self.device)
        for block in self.blocks():
            sums.scatter_add_(0, block.columns.long(), block.values.double())
        return sums

    def column_means(self) -> Tensor:
        return self.column_sums() / len(self)

    def __matmul__(self, matrix: Tensor) -> Tensor:
        return embedding_bag(
            self.columns,
            matrix.contiguous(),
            self.offsets.to(self.columns.dtype),
            mode="sum",
            per_sample_weights=self.values.to(matrix.dtype),
            include_last_offset=True,
        )

    def dot(self, vector: Tensor) -> Tensor:
        """Unlike BLAS, it rounds a row's product alike wherever the shards are cut."""
        return (self @ vector[:, None])[:, 0]

    def transposed(self) -> "Rows":
        order = self.columns.sort(stable=True).indices
        rows = self.per_entry(torch.arange(len(self), dtype=torch.int32, device=self.device))
        columns, values = rows.index_select(0, order), self.values.index_select(0, order)
        return Rows(_offsets_of(self.column_sizes()), columns, values, len(self))

    def to_dense(self) -> Tensor:
        matrix = self.values.new_zeros(len(self), self.width)
        rows = self.per_entry(torch.arange(len(self), device=self.device))
        return matrix.index_put_((rows, self.columns.long()), self.values, accumulate=True)

    def squared(self) -> "Rows":
        return self.with_values(self.values.square())

    def times_rows(self, factors: Tensor) -> "Rows":
        return self.with_values(self.values * self.per_entry(factors))

    def times_columns(self, factors: Tensor) -> "Rows":
        return self.with_values(self.values * factors.index_select(0, self.columns))

    def unit_length(self) -> "Rows":
        norms = self.row_sums(self.values.square()).sqrt()
        return self.with_values(self.values / self.per_entry(norms.where(norms > 0, 1)))

    def take(self, rows: Tensor) -> "Rows":
        starts = self.offsets[rows]
        sizes = self.offsets[rows + 1] - starts
        offsets = _offsets_of(sizes)
        entries = torch.repeat_interleave(starts - offsets[:-1], sizes)
        entries += torch.arange(len(entries), device=self.device)
        columns, values = (
            self.columns.index_select(0, entries),
            self.values.index_select(0, entries),
        )
        return Rows(offsets, columns, values, self.width)

    def keep_columns(self, columns: Tensor) -> "Rows":
        places = torch.full((self.width,), -1, dtype=torch.int32, device=self.device)
        places[columns] = torch.arange(len(columns), dtype=torch.int32, device=self.device)
        places = places.index_select(0, self.columns)
        kept = (places >= 0).nonzero()[:, 0]
        offsets, values = torch.searchsorted(kept, self.offsets), self.values.index_select(0, kept)
        return Rows(offsets, places.index_select(0, kept), values, len(columns))

    def blocks(self, entries: int = BLOCK_ENTRIES, rows: int | None = None) -> Iterator["Rows"]:
        """Views of consecutive rows: at most so many, with about so many entries on the CPU."""
        rows = rows or max(len(self), 1)
        entries = entries if len(self.values) <= entries else at_once(entries, self.device)
        if len(self.values) <= entries and len(self) <= rows:
            yield self
            return
        marks = torch.arange(0, len(self.values), entries, device=self.device)
        by_entries = torch.searchsorted(self.offsets, marks).tolist()
        cuts = sorted({*by_entries, *range(0, len(self), rows), len(self)})
        places = pairwise(self.offsets[cuts].tolist())
        for (start, end), (first, last) in zip(pairwise(cuts), places, strict=True):
            offsets = self.offsets[start : end + 1] - first
            yield Rows(offsets, self.columns[first:last], self.values[first:last], self.width)

    def pooled(self, bounds: Tensor) -> "Rows":
        """The sum of each run of rows, from `bounds[i]` to `bounds[i + 1]`, in float64.

        A column's sum goes to one of its entries, and the others stay as zeros.
        """
        runs = Rows(self.offsets[bounds], self.columns, self.values, self.width)
        blocks = runs.blocks(rows=max(1, _SCRATCH_CELLS // self.width))
        return runs.with_values(torch.cat([block._merged_values() for block in blocks]))

    def _merged_values(self) -> Tensor:
        cells = self.per_entry(torch.arange(len(self), device=self.device) * self.width)
        cells += self.columns
        # Only cells that are written get read, so the scratch needs no clearing.
        owners = cells.new_empty(len(self) * self.width, dtype=torch.int32)
        owners.scatter_(0, cells, torch.arange(len(cells), dtype=torch.int32, device=self.device))
        sums = self.values.new_zeros(len(cells), dtype=torch.float64)
        return sums.scatter_add_(0, owners.index_select(0, cells).long(), self.values.double())

    def sums_of(self, groups: Tensor) -> "Rows":
        """For each row of `groups`, the sum of the rows that it lists."""
        members = self.take(groups.flatten().long())
        bounds = torch.arange(0, len(members) + 1, groups.shape[1], device=self.device)
        return members.pooled(bounds)

    def sum_by(self, groups: Tensor) -> tuple[Tensor, "Rows"]:
        """The distinct groups, ascending, and the sum of the rows of each."""
        groups, order = groups.sort(stable=True)
        distinct, sizes = groups.unique_consecutive(return_counts=True)
        sums = self.take(order).pooled(_offsets_of(sizes))
        present = sums.values != 0
        offsets = _offsets_of(present)[sums.offsets]
        return distinct, Rows(offsets, sums.columns[present], sums.values[present], self.width)

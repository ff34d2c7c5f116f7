"""Paper 2's distances. Each sums, over terms, a distance between two histograms of a term's count.

A term's histogram gives the share of documents that hold it 0 times, once, twice, and so on.
"""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from domainsift.kernels.rows import Rows

_CHI_SQUARE_SMOOTHING = 0.05
_KL_SMOOTHING = 1e-5
_ENTRIES_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class Marginals:
    counts: Tensor  # the counts that occur, ascending from 0
    holding: Rows  # (terms, counts): how many documents hold a term so many times, if at all
    documents: int

    @classmethod
    def of(cls, rows: Rows) -> "Marginals":
        """From a matrix of whole counts."""
        occurs = rows.values.int().bincount(minlength=1) > 0
        occurs[0] = True
        counts, places = occurs.nonzero()[:, 0], occurs.cumsum(0) - 1
        holding = counts.new_zeros(rows.width * len(counts))
        for block in rows.blocks(_ENTRIES_AT_ONCE):
            cells = places.index_select(0, block.values.int())
            holding += cells.add_(block.columns, alpha=len(counts)).bincount(minlength=len(holding))
        return cls(counts, Rows.from_dense(holding.view(-1, len(counts)).double()), len(rows))

    def totals(self) -> Tensor:
        return (self.holding @ self.counts.double()[:, None])[:, 0]

    def take(self, terms: Tensor) -> "Marginals":
        return replace(self, holding=self.holding.take(terms))

    def shares_at(self, counts: Tensor) -> Tensor:
        """The histograms over a longer list of counts."""
        holding = self.holding.values.new_zeros(len(self.holding), len(counts))
        holding[:, torch.searchsorted(counts, self.counts)] = self.holding.to_dense()
        holding[:, 0] += self.documents - holding.sum(1)
        return holding / self.documents


def _aligned(source: Marginals, target: Marginals) -> tuple[Tensor, Tensor, Tensor]:
    counts = torch.cat([source.counts, target.counts]).unique()
    return source.shares_at(counts), target.shares_at(counts), counts


def marginal_chi_square(source: Marginals, target: Marginals) -> Tensor:
    p, q, _ = _aligned(source, target)
    return ((p - q).square() / (q + _CHI_SQUARE_SMOOTHING)).sum()


def marginal_kl(source: Marginals, target: Marginals) -> Tensor:
    """A term has a bin for each count up to its highest, and every bin is smoothed."""
    p, q, counts = _aligned(source, target)
    bins = (counts * (p + q > 0)).amax(1) + 1
    p, q = p + _KL_SMOOTHING, q + _KL_SMOOTHING
    return ((p * (p / q).log()).sum(1) / (1 + _KL_SMOOTHING * bins.double())).sum().clamp_min(0)


def marginal_emd(source: Marginals, target: Marginals) -> Tensor:
    p, q, counts = _aligned(source, target)
    return ((p - q).cumsum(1)[:, :-1].abs() * counts.diff()).sum()

"""Distances from histograms to one target histogram, in float64 and in nats.

Each is an increasing function of sums over the terms, and each summand is convex in the term's
probability and 0 at 0. So a sparse row costs only its own terms, and `SubsetSearch` can bound any
of them without knowing which it is.
"""

import math
from abc import ABC, abstractmethod

import torch
from torch import Tensor

from domainsift.kernels.dense import DenseRows
from domainsift.kernels.rows import Rows

_ROUNDING = 1e-12


def _x_log_x(x: Tensor) -> Tensor:
    # Several times faster than torch.xlogy, which is not vectorised.
    return x.clamp_min(torch.finfo(x.dtype).tiny).log_().mul_(x)


def _zero_where_absent(summands: Tensor) -> Tensor:
    """A term that neither side has gives 0 * inf, and counts as 0."""
    return summands.nan_to_num_(nan=0.0, posinf=math.inf)


def smoothed(target: Tensor, smoothing: float) -> Tensor:
    """The target's distribution, with a share `smoothing` of it spread evenly over all terms."""
    return (1 - smoothing) * target.double() / target.double().sum() + smoothing / len(target)


class Distance(ABC):
    """The distance from any histogram to `target`. Both may be counts or probabilities."""

    def __init__(self, target: Tensor) -> None:
        target = target.double()
        total = target.abs().sum()
        if target.dim() != 1 or not 0 < total < math.inf:
            raise ValueError("The target must be one finite histogram that is not all zeros.")
        self.target = target / total
        self.term_constants = self._term_constants(self.target)

    def _term_constants(self, q: Tensor) -> tuple[Tensor, ...]:
        """What `summands` needs to know of the target, term by term."""
        return (q,)

    @abstractmethod
    def summands(self, p: Tensor, *constants: Tensor) -> tuple[Tensor, ...]: ...

    @abstractmethod
    def finish(self, *sums: Tensor) -> Tensor: ...

    @abstractmethod
    def farthest(self) -> Tensor | float:
        """The distance of an empty row: as far as any histogram can be."""

    def __call__(self, histograms: Rows | Tensor) -> Tensor:
        """One distance for each row."""
        width = histograms.width if isinstance(histograms, Rows) else histograms.shape[-1]
        if width != len(self.target):
            raise ValueError(
                f"The histograms cover {width} terms and the target {len(self.target)}. "
                "Count both with one vocabulary."
            )
        if isinstance(histograms, DenseRows):
            return torch.cat([self._of_dense(block.to_dense()) for block in histograms.blocks()])
        if isinstance(histograms, Rows):
            return torch.cat([self._of_sparse(block) for block in histograms.blocks()])
        return self._of_dense(histograms)

    def _of_dense(self, histograms: Tensor) -> Tensor:
        totals = histograms.double().abs().sum(-1)
        p = histograms / totals.where(totals > 0, 1)[..., None]
        return self._tidy([part.sum(-1) for part in self.summands(p, *self.term_constants)], totals)

    def _of_sparse(self, rows: Rows) -> Tensor:
        values = rows.values.double()
        totals = rows.row_sums(values.abs())
        constants = (constant.index_select(0, rows.columns) for constant in self.term_constants)
        parts = self.summands(values / rows.per_entry(totals.where(totals > 0, 1)), *constants)
        return self._tidy([rows.row_sums(part) for part in parts], totals)

    def _tidy(self, sums: list[Tensor], totals: Tensor) -> Tensor:
        distances = self.finish(*sums).where(totals > 0, self.farthest())
        return distances.masked_fill(distances < _ROUNDING, 0)


class JensenShannon(Distance):
    """From 0 to ln 2. This is the square of SciPy's `jensenshannon`."""

    def _term_constants(self, q: Tensor) -> tuple[Tensor, ...]:
        return q, _x_log_x(q)

    def summands(self, p: Tensor, *constants: Tensor) -> tuple[Tensor, ...]:
        q, q_log_q = constants
        return (_x_log_x(p).add_(q_log_q).sub_(_x_log_x(p + q)),)

    def finish(self, *sums: Tensor) -> Tensor:
        return math.log(2) + sums[0] / 2

    def farthest(self) -> float:
        return math.log(2)


class KullbackLeibler(Distance):
    """The sum of p ln(p / q), q being the target. Infinite where a row has a term that q lacks."""

    def _term_constants(self, q: Tensor) -> tuple[Tensor, ...]:
        return (-q.log(),)

    def summands(self, p: Tensor, *constants: Tensor) -> tuple[Tensor, ...]:
        return (_zero_where_absent(p * constants[0]).add_(_x_log_x(p)),)

    def finish(self, *sums: Tensor) -> Tensor:
        return sums[0]

    def farthest(self) -> Tensor:
        return -self.target.min().log()


class ChiSquare(Distance):
    """The sum of (p - q)² / q, q being the target. Infinite where a row has a term that q lacks."""

    def _term_constants(self, q: Tensor) -> tuple[Tensor, ...]:
        return (q.rsqrt(),)

    def summands(self, p: Tensor, *constants: Tensor) -> tuple[Tensor, ...]:
        return (_zero_where_absent((p * constants[0]).square_()),)

    def finish(self, *sums: Tensor) -> Tensor:
        return sums[0] - 1

    def farthest(self) -> Tensor:
        return 1 / self.target.min() - 1


class Cosine(Distance):
    """1 less the cosine similarity. Rows and target may hold negative numbers."""

    def _term_constants(self, q: Tensor) -> tuple[Tensor, ...]:
        return (-q / q.norm(),)

    def summands(self, p: Tensor, *constants: Tensor) -> tuple[Tensor, ...]:
        return p * constants[0], p.square()

    def _of_dense(self, histograms: Tensor) -> Tensor:
        """The squares of float32 numbers fit in float64, so those need no normalising first."""
        if histograms.dtype == torch.float64:
            return super()._of_dense(histograms)
        rows = histograms.double()
        squares = torch.linalg.vector_norm(rows, dim=-1).square()
        return self._tidy([rows.mul_(self.term_constants[0]).sum(-1), squares], squares)

    def finish(self, *sums: Tensor) -> Tensor:
        return 1 + sums[0] / sums[1].sqrt()

    def farthest(self) -> float:
        return 1.0


class MassOutside(Distance):
    """The share of a histogram that lies on terms that the target lacks."""

    def _term_constants(self, q: Tensor) -> tuple[Tensor, ...]:
        return ((q == 0).double(),)

    def summands(self, p: Tensor, *constants: Tensor) -> tuple[Tensor, ...]:
        return (p * constants[0],)

    def finish(self, *sums: Tensor) -> Tensor:
        return sums[0]

    def farthest(self) -> float:
        return 1.0


def jensen_shannon(histograms: Rows | Tensor, target: Tensor) -> Tensor:
    return JensenShannon(target)(histograms)


def kullback_leibler(histograms: Rows | Tensor, target: Tensor) -> Tensor:
    return KullbackLeibler(target)(histograms)


def chi_square(histograms: Rows | Tensor, target: Tensor) -> Tensor:
    return ChiSquare(target)(histograms)


def cosine_distance(histograms: Rows | Tensor, target: Tensor) -> Tensor:
    return Cosine(target)(histograms)

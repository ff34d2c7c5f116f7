"""Distances between two clouds of documents, through geomloss."""

from typing import Any

import torch
from torch import Tensor

from domainsift.kernels.dense import DenseRows
from domainsift.kernels.rows import Rows

_TEMPERATURE = 0.002  # as a share of the mean cost
_TRANSPORT_STEPS = 25
_OWN_TRANSPORT_STEPS = 2  # a cloud's plan onto itself is found at once
_CELLS_AT_ONCE = 1 << 19


def squared_distances(x: Rows, y: Rows) -> Tensor:
    if isinstance(x, DenseRows):  # far from the origin, the difference below would be all rounding
        centre = x.matrix.mean(0)
        x, y = DenseRows(x.matrix - centre), DenseRows(y.to_dense() - centre)
    x_squares, y_squares = (rows.row_sums(rows.values.square()) for rows in (x, y))
    products = x @ y.transposed().to_dense()
    return products.mul_(-2).add_(x_squares[:, None]).add_(y_squares).clamp_min_(0)


def _euclidean_distances(x: Rows, y: Rows) -> Tensor:
    return squared_distances(x, y).sqrt_()


def manhattan_distances(x: Rows, y: Rows) -> Tensor:
    """Between non-negative rows: both totals, less twice what the two have in common."""
    by_term, common = y.transposed().to_dense(), []
    for block in x.blocks(max(1, _CELLS_AT_ONCE // len(y))):
        least = by_term.index_select(0, block.columns).clamp_(max=block.values[:, None])
        entries = torch.arange(len(least), dtype=torch.int32, device=x.device)
        common.append(Rows(block.offsets, entries, least.new_ones(len(least)), len(least)) @ least)
    x_totals, y_totals = (rows.row_sums(rows.values) for rows in (x, y))
    return torch.cat(common).mul_(-2).add_(x_totals[:, None]).add_(y_totals).clamp_min_(0)


def gaussian_mmd(x: Rows, y: Rows) -> Tensor:
    """The unbiased estimate of the squared MMD, or 0 where that is negative.

    Twice the kernel's variance is the median non-zero squared distance between the clouds.
    """
    from geomloss import SamplesLoss

    between = squared_distances(x, y)
    if not between.any():
        return between.new_zeros(())
    width = _median_above_zero(between)

    def kernel(first: Tensor, second: Tensor, **_: Any) -> Tensor:
        """geomloss is given each point as its cloud's number, since the clouds are sparse."""
        if first[0, 0] != second[0, 0]:
            return between.div_(-width).exp_()[None]
        rows = y if first[0, 0] else x
        own = squared_distances(rows, rows).div_(-width).exp_().fill_diagonal_(0)
        # Without each point's pair with itself, geomloss's estimate is unbiased.
        return own.mul_(len(rows) / (len(rows) - 1))[None]

    loss = SamplesLoss("gaussian", kernel=kernel, backend="tensorized")
    x_ones, y_ones = between.new_ones(len(x)), between.new_ones(len(y))
    half = loss(x_ones / len(x), 0 * x_ones[:, None], y_ones / len(y), y_ones[:, None])
    return (2 * half).clamp_min(0)


def _median_above_zero(values: Tensor) -> Tensor:
    """Selects among the few values near a sample's median, which is far quicker than among all."""
    values = values.flatten()
    zeros = len(values) - int(values.count_nonzero())
    middle = torch.tensor([zeros + len(values) - 1, zeros + len(values)], device=values.device) // 2
    sample = values[:: 1 + len(values) // 10_007].sort().values
    centre, reach = int(middle[0]) * len(sample) // len(values), 1 + len(sample) // 100
    while True:
        low = sample[centre - reach] if centre >= reach else 0
        high = sample[centre + reach] if centre + reach < len(sample) else torch.inf
        from_low = values >= low
        below = len(values) - int(from_low.count_nonzero())
        near = values[from_low.logical_and_(values <= high)]
        if below <= middle[0] and middle[1] < below + len(near):
            return torch.stack([near.kthvalue(int(k) - below + 1).values for k in middle]).mean()
        reach *= 4


def sinkhorn_divergence(x: Rows, y: Rows) -> Tensor:
    """The debiased earth mover's distance at a low temperature.

    The ground cost is L1 between counts, and Euclidean between dense vectors.
    """
    from geomloss import ot

    ground = _euclidean_distances if isinstance(x, DenseRows) else manhattan_distances
    between, within_x, within_y = (ground(*pair) for pair in ((x, y), (x, x), (y, y)))
    if between.equal(within_x) or not between.any():
        return between.new_zeros(())
    temperature = _TEMPERATURE * float(between.mean())

    def cost(costs: Tensor, steps: int) -> Tensor:
        return ot.solve(costs, reg=temperature, max_iter=steps).value

    own = cost(within_x, _OWN_TRANSPORT_STEPS) + cost(within_y, _OWN_TRANSPORT_STEPS)
    return (cost(between, _TRANSPORT_STEPS) - own / 2).clamp_min(0)

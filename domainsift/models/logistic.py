"""Many logistic regressions on the same rows at once: folds, or teachers that each omit a source.

A sparse product costs little more for sixteen outputs than for one, so they come nearly free.
Each model scales the columns in its own way, as its idf would, and then each row to unit length.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from domainsift.kernels import Rows

_MOST_STEPS = 200
_MOST_SECANTS = 12
_OVERSHOOT = 0.25  # the slope uphill at the end of a step, as a share of that downhill at its start
_CELLS_AT_ONCE = 1 << 23


def _link(scores: Tensor) -> Tensor:
    """Two classes have one score, as in scikit-learn: the log-odds of the second."""
    return scores.sigmoid() if scores.shape[1] == 1 else scores.softmax(1)


def _inverse_lengths(rows: Rows, scales: Tensor) -> Tensor:
    squares = rows.squared() @ scales[:, 0].square()
    return squares.rsqrt().where(squares > 0, 0)[:, None]


def _product(rows: Rows, factors: Tensor) -> Tensor:
    return (rows @ factors.flatten(1)).unflatten(1, factors.shape[1:])


@dataclass(frozen=True)
class Logistic:
    weights: Tensor  # (columns, scores, models)
    bias: Tensor  # (scores, models)
    scales: Tensor  # (columns, 1, models)

    def scores(self, rows: Rows) -> Tensor:
        products = _product(rows, self.weights)
        return products.mul_(_inverse_lengths(rows, self.scales)).add_(self.bias)

    def probabilities(self, rows: Rows) -> Tensor:
        """(rows, classes, models)"""
        chances = _link(self.scores(rows))
        return torch.cat([1 - chances, chances], 1) if len(self.bias) == 1 else chances

    def predict(self, rows: Rows) -> Tensor:
        """(rows, models)"""
        scores = self.scores(rows)
        return (scores[:, 0] > 0).long() if len(self.bias) == 1 else scores.max(1).indices


def balanced(classes: Tensor, weights: Tensor) -> Tensor:
    """Rescale each model's row weights, (rows, models), so that its classes weigh alike."""
    sizes = weights.new_zeros(int(classes.max()) + 1, weights.shape[1], dtype=torch.float64)
    # A GPU adds in no fixed order, which float64 keeps from showing.
    sizes = sizes.index_add_(0, classes, weights.double()).to(weights.dtype)
    factors = sizes.sum(0) / (sizes > 0).sum(0).clamp_min(1) / sizes.where(sizes > 0, 1)
    return weights * factors[classes]


def models_at_once(rows: Rows, classes: int) -> int:
    """How many models fit in a bounded amount of memory."""
    return max(1, _CELLS_AT_ONCE // (max(len(rows), rows.width) * (classes - (classes == 2))))


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).sum((0, 1))


class _Loss:
    """The weighted log loss of each model, at scores that move along lines."""

    def __init__(self, classes: Tensor, weights: Tensor) -> None:
        count = max(2, int(classes.max()) + 1)
        scored = torch.arange(int(count == 2), count, device=classes.device)
        self._truth = (classes[:, None] == scored).to(weights.dtype)[:, :, None]
        self._weights = weights[:, None]
        self._move_to(weights.new_zeros(len(classes), len(scored), weights.shape[1]))

    def _move_to(self, scores: Tensor) -> None:
        self._scores, self._chances = scores, _link(scores)
        self.slopes = (self._chances - self._truth).mul_(self._weights)

    def descend(self, change: Tensor, slope: Tensor, penalty: tuple[Tensor, Tensor]) -> Tensor:
        """Move by a multiple of `change` that lowers the loss, and return the multiple.

        `slope` includes the penalty, whose own slope and curvature are given. A Newton step can
        overshoot far where the model is sure of itself, and is then shortened by secants.
        """
        moved, start = self._chances.mul_(change), self._scores
        spread = (moved * change).sum(1, keepdim=True) - moved.sum(1, keepdim=True).square_()
        curvature = _dot(spread, self._weights) + penalty[1]
        length = -slope / curvature.clamp_min(torch.finfo(slope.dtype).tiny)
        for _ in range(_MOST_SECANTS):
            self._move_to(start.addcmul(change, length))
            rise = -(_dot(self.slopes, change) + penalty[0] + length * penalty[1]) / slope
            too_far, taken = (rise > _OVERSHOOT) & (slope != 0), length
            if not too_far.any():
                break
            length = (length / (1 + rise)).where(too_far, length)
        return taken


def fit_logistic(
    rows: Rows,
    classes: Tensor,
    weights: Tensor,
    scales: Tensor,
    tolerance: float = 1e-3,
    transposed: Rows | None = None,
) -> Logistic:
    """By conjugate gradients.

    `weights` is (rows, models): scikit-learn's sample weights at C = 1. `scales` is (columns,
    models). The fit ends once each gradient has shrunk to `tolerance` of its first size.
    """
    used = scales.any(1).nonzero()[:, 0]
    columns = (rows.transposed() if transposed is None else transposed).take(used)
    rows, own_scales, loss = rows.keep_columns(used), scales[used][:, None], _Loss(classes, weights)
    by_row = _inverse_lengths(rows, own_scales)
    # The last coefficient is the bias. It is not penalised, and is scaled to suit the others.
    constant = (weights.sum(0, keepdim=True) / 40).clamp_min(1).rsqrt()
    coefficients = weights.new_zeros(len(used) + 1, *loss.slopes.shape[1:])
    direction, gradient = torch.zeros_like(coefficients), torch.zeros_like(coefficients)
    size = goal = weights.new_ones(weights.shape[1])
    for step in range(_MOST_STEPS):
        of_terms = coefficients[:-1].addcmul(_product(columns, loss.slopes * by_row), own_scales)
        previous, gradient = gradient, torch.cat([of_terms, constant * loss.slopes.sum(0)[None]])
        previous_size, size = size, _dot(gradient, gradient)
        if step == 0:
            goal = (size * tolerance**2).clamp_min(1e-10)
        if (size <= goal).all():
            break
        keep = ((size - _dot(gradient, previous)) / previous_size.clamp_min(1e-30)).clamp_min(0)
        direction.mul_(keep).sub_(gradient).mul_(size > goal)
        change = _product(rows, direction[:-1] * own_scales).mul_(by_row)
        change += constant * direction[-1]
        penalty = _dot(coefficients[:-1], direction[:-1]), _dot(direction[:-1], direction[:-1])
        coefficients.addcmul_(direction, loss.descend(change, _dot(gradient, direction), penalty))
    fitted = coefficients.new_zeros(len(scales), *coefficients.shape[1:])
    fitted[used] = coefficients[:-1] * own_scales
    return Logistic(fitted, constant * coefficients[-1], scales[:, None])

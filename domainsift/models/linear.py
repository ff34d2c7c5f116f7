"""Linear classifiers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from domainsift.kernels import Rows

_MOST_OUTPUTS = 64


@dataclass(frozen=True)
class Linear:
    weights: Tensor  # (columns, outputs)
    bias: Tensor

    def __call__(self, rows: Rows) -> Tensor:
        return rows @ self.weights + self.bias


class Ridge:
    """Weighted ridge regression on fixed rows, by conjugate gradients on their device.

    Coefficients are (columns + 1, outputs). The last belongs to a constant column, so the bias is
    penalised like a weight.
    """

    CONSTANT = 0.5

    def __init__(self, rows: Rows, penalty: float, row_weights: Tensor | None = None) -> None:
        self.rows = rows
        self.columns = rows.transposed()
        self.penalty = penalty
        self.row_weights = rows.values.new_ones(len(rows)) if row_weights is None else row_weights

    def rescale(self, by_column: Tensor) -> None:
        """Scale each column, then each row to unit length, without the cost of transposing anew."""
        by_row = (self.rows.squared() @ by_column.square()[:, None])[:, 0].clamp_min(1e-30).rsqrt()
        self.rows = self.rows.times_columns(by_column).times_rows(by_row)
        self.columns = self.columns.times_columns(by_row).times_rows(by_column)

    @classmethod
    def model(cls, coefficients: Tensor) -> Linear:
        return Linear(coefficients[:-1], cls.CONSTANT * coefficients[-1])

    def project(self, by_row: Tensor) -> Tensor:
        """Xᵀ W `by_row`, W being the row weights."""
        by_row = by_row * self.row_weights[:, None]
        return torch.cat([self.columns @ by_row, self.CONSTANT * by_row.sum(0, keepdim=True)])

    def fit(self, outputs: Tensor, steps: int, start: Tensor | None = None) -> Tensor:
        return self.solve(self.project(outputs), steps, start)

    def solve(self, right: Tensor, steps: int, start: Tensor | None = None) -> Tensor:
        """Approach (Xᵀ W X + penalty)⁻¹ `right`, in a fixed number of steps: no device waits."""
        solution = torch.zeros_like(right) if start is None else start.clone()
        residual = right.clone() if start is None else right - self._hessian_times(start)
        direction, size = residual.clone(), residual.square().sum(0)
        tiny = torch.finfo(right.dtype).tiny
        for _ in range(steps):
            change = self._hessian_times(direction)
            step = size / (direction * change).sum(0).clamp_min(tiny)
            step = step.where(size > tiny**0.5, 0)
            solution.addcmul_(direction, step)
            residual.addcmul_(change, -step)
            previous, size = size, residual.square().sum(0)
            direction = residual.addcmul(direction, size / previous.clamp_min(tiny))
        return solution

    def _hessian_times(self, coefficients: Tensor) -> Tensor:
        outputs = self.model(coefficients)(self.rows)
        return self.project(outputs).add_(coefficients, alpha=self.penalty)


def class_codes(classes: int, device: torch.device) -> Tensor:
    """A unit vector for each class, for a regression to aim at.

    They are the corners of a simplex. For very many classes they are random, and nearly as far
    apart, so that time and memory stop growing.
    """
    if classes > _MOST_OUTPUTS + 1:
        codes = np.random.default_rng(0).standard_normal((classes, _MOST_OUTPUTS))
    else:
        codes = np.linalg.qr(np.eye(classes)[:, 1:] - 1 / classes)[0]
    codes /= np.linalg.norm(codes, axis=1, keepdims=True)
    return torch.tensor(codes, dtype=torch.float32, device=device)


def to_scipy(rows: Rows) -> Any:
    from scipy.sparse import csr_matrix

    arrays = (rows.values.double(), rows.columns, rows.offsets)
    matrix = csr_matrix(tuple(a.cpu().numpy() for a in arrays), (len(rows), rows.width), copy=True)
    matrix.sum_duplicates()
    return matrix

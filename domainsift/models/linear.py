"""Linear classifiers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from domainsift.kernels import Rows


@dataclass(frozen=True)
class Linear:
    weights: Tensor  # (columns, outputs)
    bias: Tensor

    def __call__(self, rows: Rows) -> Tensor:
        return rows @ self.weights + self.bias


def to_scipy(rows: Rows) -> Any:
    from scipy.sparse import csr_matrix

    arrays = (rows.values.double(), rows.columns, rows.offsets)
    matrix = csr_matrix(tuple(a.cpu().numpy() for a in arrays), (len(rows), rows.width), copy=True)
    matrix.sum_duplicates()
    return matrix


def fit_logistic(negatives: Rows, positives: Rows) -> Linear:
    """The log-odds of being a positive, with both classes weighted alike."""
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(solver="liblinear", class_weight="balanced", random_state=0)
    classes = np.repeat([0, 1], [len(negatives), len(positives)])
    model.fit(to_scipy(Rows.stacked([negatives, positives])), classes)
    weights, bias = (
        torch.tensor(a, device=positives.device) for a in (model.coef_.T, model.intercept_)
    )
    return Linear(weights, bias)

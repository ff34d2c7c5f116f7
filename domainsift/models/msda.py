"""Marginalised stacked denoising autoencoders (Chen et al. 2012), in closed form.

A layer is the affine map that best restores its input from copies with features masked at random,
over infinitely many copies. With q the chance that a feature stays, that is a ridge regression of
the centred input X on itself, V = (XᵀX + Λ)⁻¹ XᵀX, where feature j has the penalty
Λⱼ = (1 - q) / q · Σ xⱼ² + ridge / q². The paper's weights are V / q. Scaled by Λ, the system is so
well conditioned that float32 solves it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from domainsift.errors import InputError, whole_number
from domainsift.kernels.devices import choose_device
from domainsift.models.estimator_input import checked_matrix, number_below, row_blocks, with_target
from domainsift.workers import Progress, unreported

RIDGE = 1e-5


@dataclass(frozen=True)
class _Layer:
    factors: tuple[Tensor, ...]  # their product is the weights
    bias: Tensor

    def __call__(self, inputs: Tensor) -> Tensor:
        return reduce(torch.matmul, self.factors, inputs).add_(self.bias).tanh_()


def _fit_layer(inputs: Tensor, noise: float) -> _Layer:
    kept, mean = 1 - noise, inputs.mean(0)
    roots = (inputs.square().sum(0) * (noise / kept) + RIDGE / kept**2).sqrt()
    scaled = (inputs - mean).div_(roots)
    rows, features = inputs.shape
    factors: tuple[Tensor, ...]
    if 2 * rows < features:  # two thin factors are smaller than the square, and quicker
        right = torch.cholesky_solve(scaled, _factorised(scaled @ scaled.T)).mul_(roots / kept)
        factors = scaled.div_(roots).T, right
    else:
        weights = torch.cholesky_inverse(_factorised(scaled.T @ scaled)).neg_()
        weights.diagonal().add_(1)
        factors = (weights.div_(roots[:, None]).mul_(roots / kept),)
    return _Layer(factors, mean - kept * reduce(torch.matmul, factors, mean))


def _factorised(gram: Tensor) -> Tensor:
    """The Cholesky factor of `gram` + I."""
    gram.diagonal().add_(1)
    factor, failed = torch.linalg.cholesky_ex(gram)
    if failed:
        raise InputError("mSDA cannot be solved in float32 with so little `noise`. Raise it.")
    return factor


def _dense(matrix: Any, device: torch.device) -> Tensor:
    array = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
    return torch.tensor(np.ascontiguousarray(array), device=device)


def _room_for(matrix: Any, layers: int) -> np.ndarray:
    return np.empty((matrix.shape[0], (layers + 1) * matrix.shape[1]), np.float32)


def _fill(features: np.ndarray, outputs: Iterator[Tensor]) -> None:
    """Write the first rows of each output side by side."""
    for depth, output in enumerate(outputs):
        width = output.shape[1]
        features[:, depth * width : (depth + 1) * width] = output[: len(features)].cpu().numpy()


class MSDA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Features that bridge two domains, learned from their unlabelled rows.

    The output is a dense float32 array: the input, and then each layer, all equally wide.

    Args:
        layers: How many are stacked.
        noise: The chance that a feature is masked.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
    """

    def __init__(
        self, layers: int = 5, *, noise: float = 0.5, device: str | torch.device = "auto"
    ) -> None:
        self.layers = layers
        self.noise = noise
        self.device = device

    def fit(
        self, X: Any, y: Any = None, *, target: Any = None, progress: Progress | None = None
    ) -> Self:
        """Learn from the rows of `X` and `target` together, sparse or dense. `y` is ignored."""
        for _ in self._fit(checked_matrix(self, X, reset=True), target, progress):
            pass
        return self

    def fit_transform(
        self, X: Any, y: Any = None, *, target: Any = None, progress: Progress | None = None
    ) -> np.ndarray:
        """`fit`, and the features of `X`, which fitting computes anyway."""
        X = checked_matrix(self, X, reset=True)
        features = _room_for(X, whole_number("layers", self.layers, 1))
        _fill(features, self._fit(X, target, progress))
        return features

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "layers_")
        X = checked_matrix(self, X)
        features = _room_for(X, len(self.layers_))
        for block, room in zip(row_blocks(X), row_blocks(features), strict=True):
            inputs = _dense(block, self.layers_[0].bias.device)
            _fill(room, accumulate(self.layers_, lambda x, layer: layer(x), initial=inputs))
        return features

    def _fit(self, source: Any, target: Any, progress: Progress | None) -> Iterator[Tensor]:
        """Yield the input, and then each layer's output."""
        depth, noise = whole_number("layers", self.layers, 1), number_below("noise", self.noise, 1)
        yield (outputs := _dense(with_target(self, source, target), choose_device(self.device)))
        layers: list[_Layer] = []
        while len(layers) < depth:
            layers.append(_fit_layer(outputs, noise))
            yield (outputs := layers[-1](outputs))
            (progress or unreported)("mSDA", len(layers) / depth)
        self.layers_ = layers
        self._n_features_out = (depth + 1) * self.n_features_in_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

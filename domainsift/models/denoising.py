"""The denoising autoencoder's network, and its gradient at a small part of the dense cost.

With x a row's terms (0 or 1), h its code and z = W h + c, the loss is Σ softplus(z) - x · z. The
second part is linear, so it touches only the terms present. The first is estimated without bias
from a sample of the terms that the whole batch shares, which keeps it one small dense product.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from domainsift.kernels import Rows
from domainsift.models.training import Task, shuffled_batches, uniform

MASKING = 0.8
BATCH_ROWS = 256
EPOCH_ROWS = 10_000
SAMPLED_TERMS = 1000
INPUT_LENGTH = 16.0


@dataclass(frozen=True)
class Encoding:
    weights: Tensor  # (terms, hidden units); the decoder's too
    bias: Tensor

    def __call__(self, inputs: Rows) -> Tensor:
        return (inputs @ self.weights).add_(self.bias).sigmoid_()


def as_inputs(counts: Rows) -> Rows:
    """Which terms are present, at one length for all rows, or cosine would follow length."""
    return counts.with_values(counts.per_entry(INPUT_LENGTH * counts.sizes().float().rsqrt()))


class Batch(NamedTuple):
    clean: Rows  # all values 1
    masked: Rows  # as inputs
    terms: Tensor  # those sampled
    term_weights: Tensor  # 1 over the chance of each


class Denoising(Task):
    learning_rate = 2e-3

    def __init__(self, counts: Rows, hidden: int, rng: np.random.Generator) -> None:
        self._rows = counts.with_values(torch.ones_like(counts.values, dtype=torch.float32))
        self._rng = rng
        shares = (counts.column_sizes().float() + 0.5) / (len(counts) + 1)
        self._chances = _chances(shares.cpu().numpy().astype(float) ** 0.75, SAMPLED_TERMS)
        weights = uniform((counts.width, hidden), 0.02, rng, counts.device)
        self.encoding = Encoding(weights, weights.new_zeros(hidden))
        self.output_bias = shares.logit()
        self.parameters = [weights, self.encoding.bias, self.output_bias]
        self.batches = map(self._batch, shuffled_batches(len(counts), BATCH_ROWS, rng))
        self.steps_per_epoch = -(-min(len(counts), EPOCH_ROWS) // BATCH_ROWS)
        # Used again at every step: faulting in new pages would cost more than the step's update.
        self._gradient = torch.empty_like(weights)

    def _batch(self, rows: np.ndarray) -> Batch:
        def moved(array: np.ndarray) -> Tensor:
            return torch.from_numpy(array).to(self._rows.device)

        clean = self._rows.take(moved(rows))
        kept = moved(self._rng.random(len(clean.values)) >= MASKING)
        offsets = pad(kept.cumsum(0), (1, 0))[clean.offsets]
        masked = Rows(offsets, clean.columns[kept], clean.values[kept], clean.width)
        terms = np.flatnonzero(self._rng.random(clean.width) < self._chances)
        return Batch(
            clean, as_inputs(masked), moved(terms), moved(1 / self._chances[terms]).float()
        )

    def set_gradients(self, batch: Batch) -> None:
        """Of the batch's summed loss. Autograd would make three dense copies of the weights."""
        clean, masked, terms, term_weights = batch
        weights, codes = self.encoding.weights, self.encoding(masked)
        centred = codes - 0.5  # so that the output bias starts out right
        sampled = weights.index_select(0, terms)
        by_output = self.output_bias[terms].addmm(centred, sampled.T).sigmoid_().mul_(term_weights)
        by_hidden = (by_output @ sampled).sub_(clean @ weights).mul_(codes * (1 - codes))

        present, by_term = _filled_rows(Rows.stacked([clean, masked]).transposed())
        self._gradient.zero_().index_copy_(0, present, by_term @ torch.cat([-centred, by_hidden]))
        weights.grad = self._gradient.index_add_(0, terms, by_output.T @ centred)
        self.encoding.bias.grad = by_hidden.sum(0)
        self.output_bias.grad = (-clean.column_sizes().float()).index_add(
            0, terms, by_output.sum(0)
        )


def _filled_rows(rows: Rows) -> tuple[Tensor, Rows]:
    filled = rows.sizes().nonzero()[:, 0]
    offsets = pad(rows.offsets[filled + 1], (1, 0))
    return filled, Rows(offsets, rows.columns, rows.values, rows.width)


def _chances(importance: np.ndarray, expected: int) -> np.ndarray:
    """In proportion to importance, but at most 1, and adding up to about `expected`."""
    if len(importance) <= expected:
        return np.ones_like(importance)
    chances = importance
    for _ in range(20):
        chances = np.minimum(1, chances * (expected / chances.sum()))
    return chances

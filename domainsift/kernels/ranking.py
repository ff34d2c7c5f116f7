"""The one step that takes the best rows and settles ties."""

import torch
from torch import Tensor

_NOISY_BITS = 18


def settled(scores: Tensor) -> Tensor:
    """Round to ten digits, so that equal sums tie in whatever order they were added up."""
    bits = scores.double().contiguous().view(torch.int64) + (1 << _NOISY_BITS - 1)
    return (bits & -(1 << _NOISY_BITS)).view(torch.float64)


def lowest(scores: Tensor, count: int) -> Tensor:
    """The positions of the `count` lowest scores, lowest first. Ties go to the earlier."""
    scores = settled(scores)
    cut = scores.topk(count, largest=False, sorted=False).values.max()
    within = (scores <= cut).nonzero()[:, 0]
    return within[scores[within].argsort(stable=True)[:count]]

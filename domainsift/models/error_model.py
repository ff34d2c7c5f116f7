"""Predicting a classifier's error on a target: from signals, and from a teacher's beliefs."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

Bounds = tuple[float | None, float | None]

_TRUST_IN_TEACHER = 0.002  # pulls the stretch towards 1 where there are few sources to learn it on
_STRETCHES = (0.5, 5.0)  # sources that were balanced by hand do not show that the target is even
_RAREST_SHARE = 0.04  # of an even share
_MATCHING_STEPS = 30


def least_absolute(signals: np.ndarray, errors: np.ndarray, bounds: Sequence[Bounds]) -> np.ndarray:
    """The weights, each within its bounds, that predict the errors with the least absolute miss."""
    from scipy import optimize, sparse

    pairs, count = signals.shape
    slack = sparse.identity(pairs)
    solution = optimize.linprog(
        np.r_[np.zeros(count), np.ones(2 * pairs)],
        A_eq=sparse.hstack([sparse.csr_matrix(signals), slack, -slack]),
        b_eq=errors,
        bounds=[*bounds, *[(0, None)] * (2 * pairs)],
    )
    return solution.x[:count] + 0.0  # no -0.0


def stretch(believed: Tensor, true: Tensor) -> Tensor:
    """How many times further from even a corpus's class shares lie than a teacher believes.

    Both are (corpora, classes). A teacher that takes the classes to be even understates any skew,
    and it also sees a little skew where there is none.
    """
    even = 1 / true.shape[1]
    together = ((believed - even) * (true - even)).sum() + _TRUST_IN_TEACHER
    alone = (believed - even).square().sum() + _TRUST_IN_TEACHER
    return (together / alone).clamp(*_STRETCHES)


def stretched(beliefs: Tensor, factor: Tensor) -> Tensor:
    """Reweigh the classes of (rows, classes), until their shares are that much more skewed."""
    even = 1 / beliefs.shape[1]
    shares = (even + factor * (beliefs.mean(0) - even)).clamp_min(_RAREST_SHARE * even)
    shares, beliefs = shares / shares.sum(), beliefs.clamp_min(1e-12)
    for _ in range(_MATCHING_STEPS):
        beliefs = beliefs * (shares / beliefs.mean(0))
        beliefs /= beliefs.sum(1, keepdim=True)
    return beliefs

"""Means with intervals, and tests against 0, for accuracies and their paired differences."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Estimate:
    mean: float
    low: float  # the 95% interval
    high: float
    p_value: float  # two-sided, against a true mean of 0


def _estimate(
    mean: float, variance: float, freedom: float, limits: tuple[float, float]
) -> Estimate:
    if variance == 0:
        return Estimate(mean, mean, mean, float(mean == 0))
    error = variance**0.5
    reach = float(stdtrit(freedom, (1 + CONFIDENCE) / 2)) * error
    p_value = 2 * float(stdtr(freedom, -abs(mean) / error))
    return Estimate(mean, max(mean - reach, limits[0]), min(mean + reach, limits[1]), p_value)


def over_targets(values: np.ndarray, limits: tuple[float, float]) -> Estimate:
    """Student's t, with each target as one observation."""
    variance = float(values.var(ddof=1)) / len(values)
    return _estimate(float(values.mean()), variance, len(values) - 1, limits)


def over_rows_and_seeds(
    values: Sequence[np.ndarray], rows: Sequence[np.ndarray], limits: tuple[float, float]
) -> Estimate:
    """For one target, where each seed scored some of its rows.

    Seeds share test rows, so their spread alone would claim too much. The variance from sampling
    the rows is added to it, and the degrees of freedom are Satterthwaite's.
    """
    seeds = len(values)
    means = np.array([scored.mean() for scored in values])
    pulls = np.concatenate([(scored - scored.mean()) / (seeds * len(scored)) for scored in values])
    distinct, row_of = np.unique(np.concatenate(rows), return_inverse=True)
    from_rows = float(np.square(np.bincount(row_of, pulls)).sum())
    # Drawing half of the rows spreads the seeds too, and that part is already in `from_rows`.
    from_halving = np.mean([scored.var() / len(scored) / 2 for scored in values])
    from_seeds = max(float(means.var(ddof=1) - from_halving), 0) / seeds if seeds > 1 else 0.0
    spread = from_rows**2 / max(len(distinct) - 1, 1) + from_seeds**2 / max(seeds - 1, 1)
    variance = from_rows + from_seeds
    return _estimate(float(means.mean()), variance, variance**2 / spread if spread else 1, limits)

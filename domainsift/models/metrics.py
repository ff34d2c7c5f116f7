"""The metrics by which a row, a subset or a domain is near a target."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch

from domainsift.kernels import (
    ChiSquare,
    Cosine,
    Distance,
    JensenShannon,
    KullbackLeibler,
    Rows,
    smoothed,
)
from domainsift.kernels.distances import MassOutside
from domainsift.kernels.ranking import settled
from domainsift.models.logistic import balanced, fit_logistic
from domainsift.models.representations import fit_features

_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Evidence:
    """What a metric may be fitted on."""

    target: Rows
    sample_pool: Callable[[int], Rows]
    smoothing: float


@dataclass(frozen=True)
class Metric:
    """A group of rows is at `distance` of the sum of their `histograms`."""

    distance: Distance
    histograms: Callable[[Rows], Rows] = lambda rows: rows


def _plain(distance: type[Distance], evidence: Evidence) -> Metric:
    return Metric(distance(evidence.target.column_sums()))


def _smoothed(distance: type[Distance], evidence: Evidence) -> Metric:
    return Metric(distance(smoothed(evidence.target.column_sums(), evidence.smoothing)))


def _proxy_a(evidence: Evidence) -> Metric:
    """A row's histogram is its odds of being from the pool and from the target.

    So the distance of a group is the mean probability that its rows are from the pool.
    """
    target, sample = evidence.target, evidence.sample_pool(len(evidence.target))
    prepare = fit_features(sample, target)

    def features(rows: Rows) -> Rows:
        return prepare(rows.with_values(rows.values.double()))

    both = features(Rows.stacked([sample, target]))
    sides = (torch.arange(len(both), device=both.device) >= len(sample)).long()
    weights = balanced(sides, both.values.new_ones(len(both), 1))
    model = fit_logistic(both, sides, weights, weights.new_ones(both.width, 1), _TOLERANCE)

    def histograms(rows: Rows) -> Rows:
        log_odds = settled(model.scores(features(rows))[:, 0])
        # A row with no known term shows nothing of the target, whatever the bias says.
        log_odds = log_odds.where(rows.filled()[:, None], -torch.inf)
        return Rows.from_dense(torch.cat([-log_odds, log_odds], 1).sigmoid())

    return Metric(MassOutside(torch.tensor([0, 1], device=target.device)), histograms)


METRICS: dict[str, Callable[[Evidence], Metric]] = {
    "js": partial(_plain, JensenShannon),
    "kl": partial(_smoothed, KullbackLeibler),
    "chi2": partial(_smoothed, ChiSquare),
    "cosine": partial(_plain, Cosine),
    "proxy-a": _proxy_a,
}
ON_VECTORS = ["cosine", "proxy-a"]

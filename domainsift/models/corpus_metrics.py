"""The metrics between two corpora, by name."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from domainsift import kernels
from domainsift.errors import InputError, choose
from domainsift.kernels import Rows, clouds, marginals
from domainsift.models.classifiers import fold_weights
from domainsift.models.comparison import Comparison
from domainsift.models.logistic import balanced, fit_logistic
from domainsift.models.representations import fit_features
from domainsift.models.spaces import metric_for

T = TypeVar("T")
BothWays = Callable[[int, int], tuple[Tensor, Tensor]]
"""The distances from one corpus to another, and back."""

_FOLDS = 5


@dataclass(frozen=True)
class CorpusMetric:
    prepare: Callable[[Comparison], BothWays]
    least_rows: int = 1
    on_vectors: bool = False


def _directed(measure: Callable[[T, T], Tensor], of: Callable[[int, int], tuple[T, T]]) -> BothWays:
    def both_ways(a: int, b: int) -> tuple[Tensor, Tensor]:
        first, second = of(a, b)
        return measure(first, second), measure(second, first)

    return both_ways


def _symmetric(measure: Callable[..., Tensor], of: Callable[[int, int], tuple]) -> BothWays:
    def both_ways(a: int, b: int) -> tuple[Tensor, Tensor]:
        distance = measure(*of(a, b))
        return distance, distance

    return both_ways


def _between_totals(distance: type[kernels.Distance], comparison: Comparison) -> BothWays:
    def measure(first: Tensor, second: Tensor) -> Tensor:
        # A small corpus may hold none of the terms that are most frequent in the two.
        source, target = (first, second) if second.any() else (second, first)
        return distance(target)(source)

    return _symmetric(measure, (comparison.vectors or comparison.words).totals)


def _between_smoothed(distance: type[kernels.Distance], comparison: Comparison) -> BothWays:
    def smoothed(totals: Tensor) -> Tensor:
        return kernels.smoothed(
            totals if totals.any() else totals + 1, comparison.settings.smoothing
        )

    return _directed(
        lambda source, target: distance(smoothed(target))(smoothed(source)), comparison.words.totals
    )


def _proxy_a(comparison: Comparison) -> BothWays:
    """2 (1 - 2e), e being a classifier's balanced error on rows that it was not trained on."""
    of, device = (comparison.vectors or comparison.words).clouds(), comparison.device

    def measure(a: int, b: int) -> Tensor:
        first, second = of(a, b)
        rows = Rows.stacked([first, second])
        sides = (torch.arange(len(rows), device=device) >= len(first)).long()
        folds = _folds(comparison, *(np.sort(comparison.samples[side].keys) for side in (a, b)))
        features, scales = fit_features(rows)(rows), rows.values.new_ones(rows.width, _FOLDS)
        model = fit_logistic(features, sides, balanced(sides, fold_weights(folds, _FOLDS)), scales)
        scores = model.scores(features)[:, 0].gather(1, folds[:, None])[:, 0]
        # Twice the share by which the right side wins; a score of 0 is half an error.
        right = scores.sign().where(scores.abs() > 1e-4, 0) * (2 * sides - 1)
        return (right[: len(first)].mean() + right[len(first) :].mean()).clamp_min(0)

    return _symmetric(measure, lambda a, b: (a, b))


def _folds(comparison: Comparison, first: np.ndarray, second: np.ndarray) -> Tensor:
    """Equal texts share a fold, so that none is scored by a model that has seen it."""
    keys, texts = np.unique(np.r_[first, second], return_inverse=True)
    order = np.random.default_rng(comparison.settings.seed).permutation(len(keys))
    kinds = np.isin(keys, first) + 2 * np.isin(keys, second)
    folds = np.empty(len(keys), np.int64)
    folds[order[np.argsort(kinds[order], kind="stable")]] = np.arange(len(keys)) % _FOLDS
    return torch.from_numpy(folds[texts]).to(comparison.device)


def _between_clouds(measure: Callable[[Rows, Rows], Tensor], comparison: Comparison) -> BothWays:
    return _symmetric(measure, (comparison.vectors or comparison.words_and_pairs).clouds())


def _between_marginals(measure: Callable[..., Tensor], comparison: Comparison) -> BothWays:
    return _directed(measure, comparison.words_and_pairs.marginals)


def _marginal_emd(comparison: Comparison) -> BothWays:
    return _symmetric(marginals.marginal_emd, comparison.words_and_pairs.marginals_at_one_length())


CORPUS_METRICS = {
    "js": CorpusMetric(partial(_between_totals, kernels.JensenShannon)),
    "kl": CorpusMetric(partial(_between_smoothed, kernels.KullbackLeibler)),
    "chi2": CorpusMetric(partial(_between_smoothed, kernels.ChiSquare)),
    "cosine": CorpusMetric(partial(_between_totals, kernels.Cosine), on_vectors=True),
    "proxy-a": CorpusMetric(_proxy_a, least_rows=_FOLDS, on_vectors=True),
    "mmd": CorpusMetric(
        partial(_between_clouds, clouds.gaussian_mmd), least_rows=2, on_vectors=True
    ),
    "sinkhorn": CorpusMetric(partial(_between_clouds, clouds.sinkhorn_divergence), on_vectors=True),
    "marginal-chi2": CorpusMetric(partial(_between_marginals, marginals.marginal_chi_square)),
    "marginal-kl": CorpusMetric(partial(_between_marginals, marginals.marginal_kl)),
    "marginal-emd": CorpusMetric(_marginal_emd),
}


def corpus_metric_for(representation: str, name: str) -> str:
    choose("metric", name, {"auto": None} | CORPUS_METRICS)
    on_vectors = [name for name, metric in CORPUS_METRICS.items() if metric.on_vectors]
    return metric_for(representation, name, on_vectors)


def distance_matrix(
    comparison: Comparison, name: str, pairs: Iterable[tuple[int, int]]
) -> np.ndarray:
    """[source, target] for these pairs, both ways. The other cells are 0."""
    metric, corpora, workers = CORPUS_METRICS[name], comparison.corpora, comparison.workers
    for corpus in corpora:
        if len(corpus.texts) < metric.least_rows:
            raise InputError(
                f"The metric {name} needs {metric.least_rows} texts, and {corpus.name} has "
                f"{len(corpus.texts)}. Give more, or use the `metric` js."
            )
    both_ways = metric.prepare(comparison)
    pairs = sorted({(min(pair), max(pair)) for pair in pairs if pair[0] != pair[1]})
    values = np.zeros((len(corpora), len(corpora)))
    results = workers.step(name, lambda pair: both_ways(*pair), pairs)
    for (a, b), (there, back) in zip(pairs, results, strict=True):
        values[a, b], values[b, a] = float(there), float(back)
    return values

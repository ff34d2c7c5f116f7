"""The rankers. Each is some signals, whose weighted sum predicts a source's error on a target."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from domainsift.errors import InputError, choose
from domainsift.models.corpus_metrics import CORPUS_METRICS, corpus_metric_for, distance_matrix
from domainsift.models.error_model import Bounds, stretch, stretched
from domainsift.selection.sources.panel import Panel

CMEK_METRICS = ("marginal-chi2", "mmd", "marginal-emd", "marginal-kl")
_NOT_NEGATIVE: Bounds = (0, None)
_NEAR_ONE: Bounds = (0.5, 1.5)  # for a signal that is an estimate of the error already


@dataclass(frozen=True)
class Signal:
    name: str
    measure: Callable[[Panel], np.ndarray]
    """Gives (sources, held-out sources and then the target)."""
    bounds: Bounds = _NOT_NEGATIVE


def _constant(bounds: Bounds) -> Signal:
    return Signal("constant", lambda p: np.ones((len(p.sources), len(p.held_out) + 1)), bounds)


def _distance(metric: str) -> Signal:
    def measure(panel: Panel) -> np.ndarray:
        sources, targets = range(len(panel.sources)), [*panel.held_out, len(panel.sources)]
        pairs = ((source, target) for source in sources for target in targets)
        return distance_matrix(panel.comparison, metric, pairs)[:-1, targets]

    return Signal(metric, measure)


def _inner_error(panel: Panel) -> np.ndarray:
    return panel.inner_errors[:, None].repeat(len(panel.held_out) + 1, 1)


def _disagreement(panel: Panel, allow_for_skew: bool) -> np.ndarray:
    """The error of each source's classifier, if the teacher's probabilities were the truth."""
    beliefs = panel.beliefs()
    if allow_for_skew:
        believed = torch.stack([own.mean(0) for own in beliefs[:-1]])
        sizes = torch.stack([own.bincount(minlength=believed.shape[1]) for own in panel.truths])
        true, places = (
            sizes / sizes.sum(1, keepdim=True),
            torch.arange(len(sizes), device=sizes.device),
        )
        for place, own in enumerate(beliefs):
            beliefs[place] = stretched(
                own, stretch(believed[places != place], true[places != place])
            )
    pairs = zip(beliefs, panel.answers, strict=True)
    agreements = [own.gather(1, answers.long()).double().mean(0) for own, answers in pairs]
    return 1 - torch.stack(agreements, 1).cpu().numpy()


def signals_of(method: str, metrics: Sequence[str] | None, representation: str) -> list[Signal]:
    """The signals of a method, the first of which settles ties."""
    choose("method", method, dict.fromkeys(["auto", "agreement", "cmek", *CORPUS_METRICS]))
    if method == "cmek":
        metrics = CMEK_METRICS if metrics is None else list(dict.fromkeys(metrics))
        metrics = [corpus_metric_for(representation, metric) for metric in metrics]
        inner_error = Signal("inner error", _inner_error)
        return [*map(_distance, metrics), inner_error, _constant(_NOT_NEGATIVE)]
    if metrics is not None:
        raise InputError("`metrics` applies to the `method` cmek alone. Drop one.")
    if method in CORPUS_METRICS:
        return [_distance(corpus_metric_for(representation, method)), _constant((None, None))]
    if representation != "terms":
        raise InputError(
            f"The method {method} trains on terms, so has no use for the `representation` "
            f"{representation}. Use a metric as the `method`, such as cosine."
        )
    measure = partial(_disagreement, allow_for_skew=method == "auto")
    return [Signal("disagreement", measure, _NEAR_ONE), _constant((None, None))]

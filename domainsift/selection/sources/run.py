"""Turning signals into a ranking. Every figure is calibrated by holding out each source in turn."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from domainsift.models.error_model import least_absolute
from domainsift.selection.sources.panel import Panel
from domainsift.selection.sources.rankers import Signal
from domainsift.selection.sources.result import CONFIDENCE, Backtest, HeldOut, Ranking

_LEAST_SET = 4  # of the sets smaller than half of the sources


def rank_sources(
    panel: Panel,
    signals: Sequence[Signal],
    top: int | None,
    notes: list[str],
    settings: dict[str, Any],
) -> Ranking:
    corpora = panel.comparison.corpora[:-1]
    values = np.stack([signal.measure(panel) for signal in signals], 2)
    sources = np.arange(len(corpora))
    pairs = sources[:, None] != panel.held_out  # a source is not scored on itself

    def weights_without(place: int) -> np.ndarray:
        used = pairs & (np.arange(len(panel.held_out)) != place)
        if place < len(panel.held_out) and len(sources) > 2:
            used[panel.held_out[place]] = False
        bounds = [signal.bounds for signal in signals]
        return least_absolute(values[:, :-1][used], panel.cross_errors[used], bounds)

    weights = [weights_without(place) for place in range(values.shape[1])]
    predicted = (values * weights).sum(2)
    orders = [
        [
            source
            for source in np.lexsort((values[:, place, 0], predicted[:, place].round(9)))
            if source != held
        ]
        for place, held in enumerate([*panel.held_out, None])
    ]
    predicted = predicted.clip(0, 1)
    order, misses = orders[-1], (panel.cross_errors - predicted[:, :-1])[pairs]
    errors = predicted[order, -1]
    intervals = _intervals(panel, errors, misses)

    sets = {size: _try_sets(panel, orders[:-1], size) for size in _set_sizes(len(sources), top)}
    size = top or _safest(sets)
    set_error, set_interval = errors[0], intervals[0]
    if size > 1:
        # A set does better than its members do alone, by about as much as it did in the backtest.
        alone = [
            predicted[own[: _among_others(size, len(sources))], place].mean()
            for place, own in enumerate(orders[:-1])
        ]
        gains = sets[size] - alone
        set_error = np.clip(errors[:size].mean() + gains.mean(), 0, 1)
        spread = (gains - gains.mean()) * len(gains) / (len(gains) - 1)
        set_interval = _intervals(panel, np.array([set_error]), spread)[0]

    names = [corpus.name for corpus in corpora]
    return Ranking(
        names=[names[source] for source in order],
        errors=errors,
        intervals=intervals,
        rows=[len(corpora[source].texts) for source in order],
        recommended=[names[source] for source in order[:size]],
        recommended_error=float(set_error),
        recommended_interval=(float(set_interval[0]), float(set_interval[1])),
        signals={signal.name: values[order, -1, k] for k, signal in enumerate(signals[:-1])},
        weights={signal.name: float(w) for signal, w in zip(signals, weights[-1], strict=True)},
        backtest=_backtest(panel, names, orders[:-1], predicted, sets),
        notes=notes,
        settings=settings,
    )


def _intervals(panel: Panel, errors: np.ndarray, misses: np.ndarray) -> np.ndarray:
    """The backtest's misses, widened for having few sources, and for a target with few texts."""
    from scipy.special import ndtri, stdtrit

    tail = (1 + CONFIDENCE) / 2
    reach = (
        np.quantile(np.abs(misses), CONFIDENCE)
        * stdtrit(len(panel.held_out) - 1, tail)
        / ndtri(tail)
    )
    texts, usual = (
        len(panel.comparison.corpora[-1].texts),
        np.median(list(map(len, panel.stand_ins))),
    )
    sampling = (
        ndtri(tail) ** 2 * (errors * (1 - errors) + 1 / texts) * max(1 / texts - 1 / usual, 0)
    )
    reach = np.sqrt(reach**2 + sampling)
    return np.column_stack([errors - reach, errors + reach]).clip(0, 1)


def _set_sizes(sources: int, top: int | None) -> list[int]:
    """A few sizes only: with many to choose from, the backtest would pick a lucky one."""
    if top is not None:
        return sorted({top, sources})
    quarters = [sources >> shift for shift in range(2, 10, 2) if sources >> shift >= _LEAST_SET]
    return sorted({1, *quarters, (sources + 1) // 2, (3 * sources + 2) // 4, sources})


def _safest(sets: dict[int, np.ndarray]) -> int:
    """The size with the lowest error. Leaving sources out must gain more than a standard error."""

    def doubted(size: int) -> float:
        losses = sets[size] - sets[max(sets)]
        return round(losses.mean() + losses.std(ddof=1) / len(losses) ** 0.5, 4)

    return min(sorted(sets, reverse=True), key=doubted)


def _among_others(size: int, sources: int) -> int:
    """The same share of the sources, once one of them is held out."""
    return max(1, round(size * (sources - 1) / sources))


def _try_sets(panel: Panel, orders: Sequence[list[int]], size: int) -> np.ndarray:
    """The error on each held-out source of the first of the others, together."""
    panel.comparison.workers.progress("Combining", size / len(panel.sources))
    members = np.zeros(panel.cross_errors.shape, bool)
    for place, order in enumerate(orders):
        members[order[: _among_others(size, len(panel.sources))], place] = True
    if members.sum(0).max() == 1:
        return (panel.cross_errors * members).sum(0)
    return panel.set_errors(members)


def _backtest(
    panel: Panel,
    names: list[str],
    orders: Sequence[list[int]],
    predicted: np.ndarray,
    sets: dict[int, np.ndarray],
) -> Backtest:
    places = np.arange(len(orders))[:, None]
    expected, actual = predicted[orders, places], panel.cross_errors[orders, places]

    def by_name(errors: np.ndarray, place: int) -> dict[str, float]:
        return {
            names[s]: float(error) for s, error in zip(orders[place], errors[place], strict=True)
        }

    return Backtest(
        [
            HeldOut(names[source], by_name(expected, place), by_name(actual, place))
            for place, source in enumerate(panel.held_out)
        ],
        mean_miss=float(np.abs(expected - actual).mean()),
        chosen_error=float(actual[:, 0].mean()),
        best_error=float(actual.min(1).mean()),
        random_error=float(actual.mean()),
        set_errors={size: float(errors.mean()) for size, errors in sets.items()},
    )

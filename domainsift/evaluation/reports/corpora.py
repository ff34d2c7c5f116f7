"""The pages for a ranking and for distances."""

import numpy as np

from domainsift.display import Table
from domainsift.evaluation.reports.page import BLUE, GREY, Page
from domainsift.selection.sources.result import Distances, Ranking

_MOST_TICKS = 30


def ranking_page(ranking: Ranking) -> Page:
    page, backtest = Page("Which corpora to train on"), ranking.backtest
    page.add(*ranking.findings())
    page.section("The backtest", *ranking.background())
    pairs = [(h.predicted[s], h.actual[s]) for h in backtest.held_out for s in h.actual]
    labels = {"xlabel": "Predicted error, %", "ylabel": "Actual error, %"}
    with page.plot("Predicted against actual errors", 3.4, **labels) as axes:
        points = 100 * np.array(pairs)
        axes.plot(*[[points.min(), points.max()]] * 2, color=GREY, label="Exact")
        axes.scatter(*points.T, s=12, color=BLUE, alpha=0.6, label="A source on another")
    labels = {"xlabel": "Sources trained on", "ylabel": "Mean error, %"}
    with page.plot("Error by the number of sources", 2.4, **labels) as axes:
        errors = 100 * np.array(list(backtest.set_errors.values()))
        axes.plot(list(backtest.set_errors), errors, marker="o", color=BLUE)
        axes.set_xticks(list(backtest.set_errors))
    rows = []
    for held in backtest.held_out:
        first, best = next(iter(held.actual)), min(held.actual, key=held.actual.__getitem__)
        figures = held.predicted[first], held.actual[first], held.actual[best]
        rows.append([held.name, first, best, *(f"{figure:.1%}" for figure in figures)])
    page.add(Table(["Held out", "Ranked first", "Best", "Predicted", "Actual", "Best's"], rows, 3))
    return page


def distances_page(distances: Distances) -> Page:
    page, count = Page("How far apart the corpora are"), len(distances.names)
    labels = {"xlabel": "Target", "ylabel": "Source"}
    with page.plot("A heat map of the distances", 5.5, **labels) as axes:
        # A corpus's 0 from itself would take up most of the colour scale.
        values = np.where(np.eye(count), np.nan, distances.values)
        image = axes.imshow(values, "viridis_r", extent=(0.5, count + 0.5, count + 0.5, 0.5))
        axes.figure.colorbar(image, label=distances.settings["metric"])
        ticks = range(1, count + 1, -(-count // _MOST_TICKS))
        axes.set(xticks=ticks, yticks=ticks)
    page.add(*distances.background(), *distances.findings())
    return page

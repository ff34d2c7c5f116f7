"""How a selection compares with its pool, its targets and a random pick."""

from dataclasses import dataclass

import numpy as np

from domainsift.corpus.cells import Categories
from domainsift.corpus.usable import filled_rows
from domainsift.kernels import Rows
from domainsift.selection.job import Job


@dataclass(frozen=True)
class Share:
    name: str | None  # None for the rows that have no domain, or no label
    picked: int
    usable: int


@dataclass(frozen=True)
class TargetSummary:
    name: str
    texts: int
    median_words: float
    distance: float  # of all the picks together, by the selection's metric
    random_distance: float  # of as many random rows


@dataclass(frozen=True)
class Summary:
    rows_read: int
    set_aside: dict[str, int]
    usable: int
    picked: int
    domains: list[Share]
    labels: list[Share]
    median_words_usable: float
    median_words_picked: float
    targets: list[TargetSummary]


def summarise(job: Job, picked: np.ndarray, set_aside: dict[str, int]) -> Summary:
    return Summary(
        len(job.pool),
        set_aside,
        len(job.rows),
        len(picked),
        _shares(job.pool.domains, picked, job.rows),
        _shares(job.pool.labels, picked, job.rows),
        float(np.median(job.pool.lengths[job.rows])),
        float(np.median(job.pool.lengths[picked])),
        _compare_with_targets(job, picked),
    )


def _shares(categories: Categories, picked: np.ndarray, usable: np.ndarray) -> list[Share]:
    if not categories.names:
        return []
    among_picked, among_usable = categories.counts(picked), categories.counts(usable)
    names = among_picked | among_usable
    return [Share(name, among_picked.get(name, 0), among_usable[name]) for name in names]


def _compare_with_targets(job: Job, picked: np.ndarray) -> list[TargetSummary]:
    groups = [np.sort(picked), job.sample(len(picked), "summary")]
    summaries = []
    for target in job.targets:
        metric, texts = job.metric(target), filled_rows(target.pool)
        histograms = job.vectors.then(metric.histograms)
        ours, random = (
            float(metric.distance(sum(histograms.map(Rows.column_sums, rows)))) for rows in groups
        )
        median_words = float(np.median(target.pool.lengths[texts]))
        summaries.append(TargetSummary(target.name, len(texts), median_words, ours, random))
    return summaries

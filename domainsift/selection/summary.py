"""How a selection compares with its pool, its targets and a random pick."""

from dataclasses import dataclass

import numpy as np

from domainsift.corpus.cells import Categories
from domainsift.corpus.pool import Texts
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
        len(job.usable),
        len(picked),
        _shares(job.pool.domains, picked, job.usable.rows),
        _shares(job.pool.labels, picked, job.usable.rows),
        job.usable.median_words,
        Texts(job.pool, np.sort(picked)).median_words,
        _compare_with_targets(job, picked),
    )


def _shares(categories: Categories, picked: np.ndarray, usable: np.ndarray) -> list[Share]:
    if not categories.names:
        return []
    among_picked, among_usable = categories.counts(picked), categories.counts(usable)
    names = among_picked | among_usable
    return [Share(name, among_picked.get(name, 0), among_usable[name]) for name in names]


def _compare_with_targets(job: Job, picked: np.ndarray) -> list[TargetSummary]:
    groups = Texts(job.pool, np.sort(picked)), job.usable.sample(len(picked), job.random("summary"))
    summaries = []
    for target in job.targets:
        metric = job.metric(target)
        histograms = job.vectors.then(metric.histograms)
        # Summed as one matrix, since sums by shard would round by where the shards are cut.
        ours, random = (float(metric.distance(histograms(own).column_sums())) for own in groups)
        texts = target.texts
        summaries.append(TargetSummary(target.name, len(texts), texts.median_words, ours, random))
    return summaries

"""Paper 1's `instance` and `domain`: the nearest rows, and rows of the nearest domain."""

import numpy as np
import torch
from torch import Tensor

from domainsift.corpus.vocabulary import Part
from domainsift.kernels import Rows, lowest
from domainsift.selection.job import Job, Picks, Target, best_rows
from domainsift.selection.shares import Picker


def by_score(job: Job, scores: Tensor) -> Picker:
    """A picker of the lowest scores, given one for each usable row."""
    positions = np.empty(len(job.pool), np.int64)
    positions[job.rows] = np.arange(len(job.rows))
    return lambda rows, count: best_rows(rows, scores[job.tensor(positions[rows])], count)


def instance_picker(job: Job, target: Target) -> Picker:
    metric = job.metric(target)
    distances = job.vectors.then(metric.histograms).map(metric.distance, job.rows)
    return by_score(job, torch.cat(list(distances)))


def domain_picker(job: Job, target: Target) -> Picker:
    """Random rows of the nearest domain, then of the next if that one runs out."""
    codes, distances = _domain_distances(job, target)
    nearest_first = lowest(distances, len(distances)).cpu().numpy()
    rank_of = np.empty(len(job.pool.domains.names) + 1, np.int64)  # the last is for no domain
    rank_of[codes[nearest_first]] = np.arange(len(codes))
    distance_by_rank = distances.cpu().numpy()[nearest_first]
    rng = job.random("domain")

    def pick(rows: np.ndarray, count: int) -> Picks:
        rows = rng.permutation(rows)
        ranks = rank_of[job.pool.domains.codes[rows]]
        chosen = np.argsort(ranks, kind="stable")[:count]
        return Picks(rows[chosen], distance_by_rank[ranks[chosen]])

    return pick


def _domain_distances(job: Job, target: Target) -> tuple[np.ndarray, Tensor]:
    metric = job.metric(target)
    parts = job.pool.by_shard(job.rows)
    codes = np.split(job.pool.domains.codes[job.rows], np.cumsum([len(rows) for _, rows in parts]))

    def sum_by_domain(item: tuple[Part, np.ndarray]) -> tuple[Tensor, Rows]:
        return metric.histograms(job.vectors.encode(item[0])).sum_by(job.tensor(item[1]))

    present, sums = zip(
        *job.workers.map(sum_by_domain, zip(parts, codes, strict=False)), strict=True
    )
    domains, totals = Rows.stacked(sums).sum_by(torch.cat(present))
    return domains.cpu().numpy(), metric.distance(totals)

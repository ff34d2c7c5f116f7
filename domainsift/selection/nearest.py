"""Paper 1's `instance` and `domain`: the nearest rows, and rows of the nearest domain."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from domainsift.corpus.pool import Part, Texts
from domainsift.kernels import Cosine, Rows, lowest, nearest_rows
from domainsift.kernels.ranking import settled
from domainsift.selection.job import Job, Picks, Target
from domainsift.selection.shares import Picker, by_score


def instance_picker(job: Job, target: Target) -> Picker:
    metric = job.metric(target)
    if job.is_dense and isinstance(metric.distance, Cosine) and job.device.type == "cpu":
        return partial(_through_faiss, job, metric.distance)
    distances = job.vectors.then(metric.histograms).map(metric.distance, job.usable)
    return by_score(job, torch.cat(list(distances)))


def _through_faiss(job: Job, cosine: Cosine, offered: np.ndarray, count: int) -> Picks:
    shards = job.vectors.map(lambda rows: rows, Texts(job.pool, job.usable.rows[offered]))
    best, distances = nearest_rows(shards, cosine, count)
    return Picks(offered[best.numpy()], distances.numpy())


def domain_picker(job: Job, target: Target) -> Picker:
    """Random rows of the nearest domain, then of the next if that one runs out."""
    _, domains = np.unique(job.pool.domains.codes[job.usable.rows], return_inverse=True)
    distances = _domain_distances(job, target, domains)
    ranks = lowest(distances, len(distances)).argsort().cpu().numpy()
    scores = settled(distances).cpu().numpy()
    rng = job.random("domain")

    def pick(offered: np.ndarray, count: int) -> Picks:
        offered = rng.permutation(offered)
        chosen = offered[np.argsort(ranks[domains[offered]], kind="stable")[:count]]
        return Picks(chosen, scores[domains[chosen]])

    return pick


def _domain_distances(job: Job, target: Target, domains: np.ndarray) -> Tensor:
    metric, parts = job.metric(target), job.usable.parts
    by_part = np.split(domains, np.cumsum([len(rows) for _, rows in parts[:-1]], dtype=int))
    encode = job.vectors.then(metric.histograms).encode

    def sum_by_domain(item: tuple[Part, Tensor]) -> tuple[Tensor, Rows]:
        return encode(item[0]).sum_by(item[1])  # with `job`, the pool would travel to a cluster

    shard_sums = job.workers.map(sum_by_domain, zip(parts, map(job.tensor, by_part), strict=True))
    present, sums = zip(*shard_sums, strict=True)
    return metric.distance(Rows.stacked(sums).sum_by(torch.cat(present))[1])

"""Paper 1's Algorithm 1: keep the nearest of m random subsets, remove it, and repeat."""

from functools import partial

import numpy as np

from domainsift.kernels import SubsetSearch
from domainsift.selection.job import Job, Picks, Target
from domainsift.selection.shares import Picker


def draw_subsets(rng: np.random.Generator, population: int, size: int, count: int) -> np.ndarray:
    """`count` independent, uniform subsets of `range(population)`, each ascending."""
    if population < 3 * size:
        everyone = np.broadcast_to(np.arange(population, dtype=np.int32), (count, population))
        return np.sort(rng.permuted(everyone, axis=1)[:, :size])
    subsets = rng.integers(population, size=(count, size), dtype=np.int32)
    unsure, block = np.arange(count), subsets
    while len(unsure):
        block.sort()
        if block is not subsets:
            subsets[unsure] = block
        flat = block.ravel()
        repeats = np.flatnonzero(flat[1:] == flat[:-1]) + 1
        repeats = repeats[repeats % size != 0]
        flat[repeats] = rng.integers(population, size=len(repeats), dtype=np.int32)
        redrawn = np.unique(repeats // size)
        unsure, block = unsure[redrawn], block[redrawn]
    return subsets


def search_subsets(
    search: SubsetSearch, job: Job, rng: np.random.Generator, members: np.ndarray, count: int
) -> Picks:
    """Pick `count` of `members`, which are rows of the search. Each scores as its subset did."""
    remaining, left = job.tensor(members.astype(np.int32)), len(members)
    picks = Picks(np.empty(count, np.int64), np.empty(count))
    starts, rounds = range(0, count, job.settings.subset_size), []
    for done, own in zip(starts, rng.spawn(len(starts)), strict=True):
        size = min(job.settings.subset_size, count - done)
        rounds.append((own, left - done, size, job.settings.subsets if size < left - done else 1))
    # What is drawn does not depend on the winners, so the workers draw ahead.
    draws = job.workers.map(lambda arguments: draw_subsets(*arguments), rounds)
    for done, drawn in zip(starts, draws, strict=True):
        size = drawn.shape[1]
        candidates = remaining.index_select(0, job.tensor(drawn).flatten()).view(drawn.shape)
        winner, picks.scores[done : done + size] = search.best(candidates)
        picks.rows[done : done + size] = np.sort(candidates[winner].cpu().numpy())
        # The last rows fill the gaps, so a round costs the same in a pool of any size.
        left -= size
        gaps = drawn[winner][drawn[winner] < left]
        last = np.setdiff1d(np.arange(left, left + size), drawn[winner], assume_unique=True)
        remaining[job.tensor(gaps)] = remaining[job.tensor(last)]
        job.workers.progress("Searching", (done + size) / count)
    return picks


def subset_picker(job: Job, target: Target) -> Picker:
    metric, size = job.metric(target), min(job.settings.subset_size, job.settings.n)
    histograms = job.vectors.then(metric.histograms)(job.usable)
    search = SubsetSearch(histograms, metric.distance, size)
    return partial(search_subsets, search, job, job.random("subset"))

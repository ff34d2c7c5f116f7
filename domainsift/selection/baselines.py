"""`random` and `balanced`, which do not look at the target. Their scores are 0."""

import numpy as np

from domainsift.selection.job import Job, Picks, Target
from domainsift.selection.shares import Picker, grouped, turns


def random_picker(job: Job, target: Target) -> Picker:
    rng = job.random("random")
    return lambda rows, count: Picks(rng.choice(rows, count, replace=False), np.zeros(count))


def balanced_picker(job: Job, target: Target) -> Picker:
    """Equal shares from every domain. What a small domain lacks, the others make up."""
    rng = job.random("balanced")

    def pick(rows: np.ndarray, count: int) -> Picks:
        rows = rng.permutation(rows)
        domains = grouped(rows, job.pool.domains.codes[rows])
        domains = [domains[index] for index in rng.permutation(len(domains))]
        order = turns(count, np.ones(len(domains)), np.array([len(rows) for rows in domains]))
        shares = np.bincount(order, minlength=len(domains))
        picked = np.empty(count, np.int64)
        picked[np.argsort(order, kind="stable")] = np.concatenate(
            [rows[:share] for rows, share in zip(domains, shares, strict=True)]
        )
        return Picks(picked, np.zeros(count))

    return pick

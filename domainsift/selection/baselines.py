"""`random` and `balanced`, which do not look at the target. Their scores are 0."""

import numpy as np

from domainsift.selection.job import Job, Picks, Target
from domainsift.selection.shares import Picker, ranks_within


def random_picker(job: Job, target: Target) -> Picker:
    rng = job.random("random")
    return lambda offered, count: Picks(rng.choice(offered, count, replace=False), np.zeros(count))


def balanced_picker(job: Job, target: Target) -> Picker:
    """Equal shares from every domain. What a small domain lacks, the others make up."""
    rng = job.random("balanced")
    domains = job.pool.domains.codes[job.usable.rows]

    def pick(offered: np.ndarray, count: int) -> Picks:
        offered = rng.permutation(offered)
        in_turns = np.argsort(ranks_within(domains[offered]), kind="stable")
        return Picks(offered[in_turns[:count]], np.zeros(count))

    return pick

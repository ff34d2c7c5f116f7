"""Dividing a selection among targets and, on request, among labels."""

from collections.abc import Callable

import numpy as np

from domainsift.selection.job import Job, Picks, Target

Picker = Callable[[np.ndarray, int], Picks]
"""Picks so many of the given rows, which ascend."""


def turns(count: int, weights: np.ndarray, capacities: np.ndarray) -> np.ndarray:
    """Whose turn each of `count` picks is, so that every prefix follows the weights.

    A group that has run out passes its turns on to the others.
    """
    capacities = np.minimum(capacities, count)
    groups = np.repeat(np.arange(len(weights)), capacities)
    taken = np.arange(len(groups)) - np.repeat(np.cumsum(capacities) - capacities, capacities)
    return groups[np.argsort((taken + 0.5) / weights[groups], kind="stable")[:count]]


def grouped(rows: np.ndarray, codes: np.ndarray) -> list[np.ndarray]:
    """The rows, split by their codes, in order of code."""
    order = np.argsort(codes, kind="stable")
    return np.split(rows[order], np.flatnonzero(np.diff(codes[order])) + 1)


def pick_in_shares(job: Job, picker_for: Callable[[Target], Picker]) -> Picks:
    """Let each target pick its share, of each label's share if labels are balanced."""
    n = job.settings.n
    classes = [job.rows]
    if job.settings.balance_labels:
        classes = grouped(job.rows, job.pool.labels.codes[job.rows])
    class_turns = turns(n, np.ones(len(classes)), np.array([len(rows) for rows in classes]))
    weights = np.array([target.weight for target in job.targets])
    target_turns = np.empty(n, np.int64)
    slots_by_class = grouped(np.arange(n), class_turns)
    # Dealing the targets' turns class by class gives each target its share of every class.
    target_turns[np.concatenate(slots_by_class)] = turns(n, weights, np.full(len(weights), n))
    picks = Picks(np.empty(n, np.int64), np.empty(n))
    free = np.ones(len(job.pool), bool)
    for index, target in enumerate(job.targets):
        pick = picker_for(target)
        for rows, class_slots in zip(classes, slots_by_class, strict=False):
            slots = class_slots[target_turns[class_slots] == index]
            if len(slots):
                picks.rows[slots], picks.scores[slots] = pick(rows[free[rows]], len(slots))
                free[picks.rows[slots]] = False
    return picks

"""Dividing a selection among targets and labels, and filling each share with the best rows."""

from collections.abc import Callable

import numpy as np
from torch import Tensor

from domainsift.corpus.pool import Texts
from domainsift.kernels import lowest
from domainsift.selection.job import Job, Picks, Target

Picker = Callable[[np.ndarray, int], Picks]
"""Picks so many of the candidates at the given positions, which ascend."""

_ANY_CLASS = -1


def by_score(job: Job, scores: Tensor, highest: bool = False) -> Picker:
    """A picker of the lowest scores, or the highest. Ties go to the earlier row."""

    def pick(positions: np.ndarray, count: int) -> Picks:
        offered = scores.index_select(0, job.tensor(positions))
        best = lowest(-offered if highest else offered, count)
        return Picks(positions[best.cpu().numpy()], offered[best].double().cpu().numpy())

    return pick


def ranks_within(groups: np.ndarray) -> np.ndarray:
    """For each item, how many earlier items are in its group."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks


def turns(count: int, weights: np.ndarray, capacities: np.ndarray) -> np.ndarray:
    """Whose turn each of `count` picks is, so that every prefix follows the weights.

    A group that has run out passes its turns on to the others.
    """
    groups = np.repeat(np.arange(len(weights)), np.minimum(capacities, count))
    due = (ranks_within(groups) + 0.5) / weights[groups]
    return groups[np.argsort(due, kind="stable")[:count]]


class Shares:
    """The n places of a selection. Each has a target, and the first `balanced` a class."""

    def __init__(self, job: Job, candidates: Texts, balanced: int = 0) -> None:
        n = job.settings.n
        self._job, self._candidates = job, candidates
        self._free = np.ones(len(candidates), bool)
        self._class_of_place = np.full(n, _ANY_CLASS)
        if balanced := n if job.settings.balance_labels else balanced:
            self._class_of = job.pool.labels.codes[candidates.rows]
            sizes = np.bincount(self._class_of)
            self._class_of_place[:balanced] = turns(balanced, np.ones(len(sizes)), sizes)
        weights = np.array([target.weight for target in job.targets])
        self._target_of_place = np.empty(n, np.int64)
        # Dealing the targets' turns class by class gives each target its share of every class.
        by_class = np.argsort(self._class_of_place, kind="stable")
        self._target_of_place[by_class] = turns(n, weights, np.full(len(weights), n))
        self.positions, self._scores = np.empty(n, np.int64), np.empty(n)

    def fill(self, places: slice, picker_for: Callable[[Target], Picker]) -> None:
        span = np.arange(len(self.positions))[places]
        open_to_any = self._class_of_place[span] == _ANY_CLASS
        # A class's places come first, so that those open to any class cannot use it up.
        for group in (span[~open_to_any], span[open_to_any]):
            for target in np.unique(self._target_of_place[group]):
                own = group[self._target_of_place[group] == target]
                # One picker at a time: `subset`'s is as large as the pool.
                self._fill_by(picker_for(self._job.targets[target]), own)

    def _fill_by(self, pick: Picker, places: np.ndarray) -> None:
        for code in np.unique(self._class_of_place[places])[::-1]:
            own = places[self._class_of_place[places] == code]
            offered = self._free if code == _ANY_CLASS else self._free & (self._class_of == code)
            self.positions[own], self._scores[own] = pick(np.flatnonzero(offered), len(own))
            self._free[self.positions[own]] = False

    @property
    def picks(self) -> Picks:
        return Picks(self._candidates.rows[self.positions], self._scores)


def pick_at_once(picker: Callable[[Job, Target], Picker], job: Job) -> Picks:
    """Run a method whose picks do not depend on each other's, over all usable rows."""
    shares = Shares(job, job.usable)
    shares.fill(slice(None), lambda target: picker(job, target))
    return shares.picks

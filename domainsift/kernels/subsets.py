"""The nearest of many subsets, exactly, while scoring only a few of them.

Every subset gets a coarse lower bound, and those that could still win get finer ones. They are then
scored exactly, in order of bound, until no bound is below the best score.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from domainsift.kernels.dense import DenseRows
from domainsift.kernels.distances import Cosine, Distance
from domainsift.kernels.memory import at_once
from domainsift.kernels.projections import Projection, projections
from domainsift.kernels.ranking import lowest
from domainsift.kernels.rows import Rows
from domainsift.kernels.sketches import Sketches, plan_sketches, sketch

_COARSE_TERMS = 23  # with the tail, two cache lines a row
_FINE_TERMS = 247
_FINE_CELLS = 119_000_000  # bounds the sketches' memory in a large pool
_FINE_COUNT = 0.3  # a term that a subset usually holds less often than this is left in the tail
_MARGIN = 1e-4  # bounds are float32
_FIRST_REFINED = 192
_FIRST_SCORED = 6
_ROWS_SCORED_AT_ONCE = 1 << 15
_BOUNDS_AT_ONCE = 1 << 15


def _sketches(rows: Rows, distance: Distance, size: int) -> list[Sketches]:
    terms, usual_counts, tangents = plan_sketches(rows, distance, size)
    fine = min(_FINE_TERMS, int((usual_counts > _FINE_COUNT).sum()), _FINE_CELLS // len(rows))
    heads = [_COARSE_TERMS, fine] if fine > 3 * _COARSE_TERMS else [max(_COARSE_TERMS, fine)]
    return sketch(rows, distance, [terms[:head] for head in heads], tangents)


class SubsetSearch:
    """Searches subsets of non-negative `rows`, or of any dense ones by cosine.

    It is fastest on subsets of about `size` rows.
    """

    def __init__(self, rows: Rows, distance: Distance, size: int) -> None:
        self._rows = rows
        self._distance = distance
        # On a GPU a wait costs more than many subsets do, so there are fewer and larger batches.
        self._scale = at_once(1, rows.device)
        self._levels: Sequence[Sketches | Projection]
        if isinstance(rows, DenseRows) and isinstance(distance, Cosine):
            self._levels = projections(rows, distance.target)
        else:
            self._levels = _sketches(rows, distance, size)

    def best(self, candidates: Tensor) -> tuple[int, float]:
        """Which row of `candidates` lists the nearest subset, and its distance. Ties go earlier."""
        coarsest, *finer = self._levels
        blocks = candidates.split(_BOUNDS_AT_ONCE * self._scale)
        bounds = torch.cat([coarsest.bounds(block) for block in blocks])
        scores = torch.full_like(bounds, math.inf, dtype=torch.float64)
        refined = torch.zeros_like(bounds, dtype=torch.bool)

        def refine(subsets: Tensor, level: Sketches | Projection) -> None:
            for block in subsets.split(_BOUNDS_AT_ONCE * self._scale) if len(subsets) else ():
                bounds[block] = level.bounds(candidates.index_select(0, block), bounds[block])

        def most_promising(subsets: Tensor, count: int) -> Tensor:
            return subsets[bounds[subsets].topk(min(count, len(subsets)), largest=False).indices]

        def could_win() -> Tensor:
            return (bounds <= scores.min() * (1 + _MARGIN) + coarsest.SLACK).nonzero()[:, 0]

        def score(subsets: Tensor) -> None:
            scores[subsets], bounds[subsets] = self.exact(candidates[subsets]), math.nan

        everyone = torch.arange(len(bounds), device=bounds.device)
        first = most_promising(everyone, _FIRST_REFINED * self._scale)
        refined[first], batch = True, _FIRST_SCORED * self._scale
        for level in finer:
            refine(first, level)
        score(most_promising(first, batch))
        for level in finer:
            waiting = could_win()
            refine(waiting[~refined[waiting]], level)
        while len(waiting := could_win()):
            score(most_promising(waiting, batch))
            batch = max(
                1, min(4 * batch, self._scale * _ROWS_SCORED_AT_ONCE // candidates.shape[1])
            )
        winner = int(lowest(scores, 1))
        return winner, float(scores[winner])

    def bounds(self, candidates: Tensor) -> list[Tensor]:
        """Each level's lower bounds, apart from rounding, from the coarsest on."""
        bounds = [self._levels[0].bounds(candidates)]
        for level in self._levels[1:]:
            bounds.append(level.bounds(candidates, bounds[-1]))
        return bounds

    def exact(self, candidates: Tensor) -> Tensor:
        return self._distance(self._rows.sums_of(candidates))

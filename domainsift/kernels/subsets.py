"""The nearest of many subsets, exactly, while scoring only a few of them.

Every subset gets a coarse lower bound, and those that could still win get a fine one. They are then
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
        bounds = self.bounds(candidates, level=0)
        scores = torch.full_like(bounds, math.inf, dtype=torch.float64)
        coarse = torch.full_like(bounds, len(self._levels) > 1, dtype=torch.bool)

        def refine(subsets: Tensor) -> None:
            subsets = subsets[coarse[subsets]]
            if len(subsets):
                bounds[subsets], coarse[subsets] = self.bounds(candidates[subsets]), False

        def most_promising(subsets: Tensor, count: int) -> Tensor:
            return subsets[bounds[subsets].topk(min(count, len(subsets)), largest=False).indices]

        def score(subsets: Tensor) -> Tensor:
            """Return the subsets that could still win."""
            scores[subsets] = self.exact(candidates[subsets])
            bounds[subsets] = math.nan
            return (bounds <= scores.min() * (1 + _MARGIN) + self._levels[0].SLACK).nonzero()[:, 0]

        everyone, batch = (
            torch.arange(len(bounds), device=bounds.device),
            _FIRST_SCORED * self._scale,
        )
        first = most_promising(everyone, _FIRST_REFINED * self._scale)
        refine(first)
        waiting = score(most_promising(first, batch))
        refine(waiting)
        while len(waiting):
            waiting = score(most_promising(waiting, batch))
            batch = max(
                1, min(4 * batch, self._scale * _ROWS_SCORED_AT_ONCE // candidates.shape[1])
            )
        winner = int(lowest(scores, 1))
        return winner, float(scores[winner])

    def bounds(self, candidates: Tensor, level: int = -1) -> Tensor:
        """Lower bounds, apart from rounding. Level 0 is the coarsest."""
        blocks = candidates.split(_BOUNDS_AT_ONCE * self._scale)
        return torch.cat([self._levels[level].bounds(block) for block in blocks])

    def exact(self, candidates: Tensor) -> Tensor:
        return self._distance(self._rows.sums_of(candidates))

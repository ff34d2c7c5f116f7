"""The nearest of many subsets, exactly, while scoring only a few of them.

A subset's distance depends on its pooled counts. Each row is sketched in one short dense vector,
and the sum of a subset's sketches gives a lower bound on that distance:

- The terms that often meet inside a subset (the head) are pooled exactly.
- All others (the tail) are scored row by row. A summand is convex and 0 at 0, so that understates.
- The tail's sum is also convex in 1 / T, T being the subset's total, so tangents understate it.

Subsets are then scored exactly, in order of bound, until no bound is below the best score.
"""

import math

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from domainsift.kernels.distances import Distance
from domainsift.kernels.ranking import lowest
from domainsift.kernels.rows import Rows

_HEAD_TERMS = (23, 87)  # least and most
_HEAD_CELLS = 71_000_000  # bounds the sketches' memory in a large pool
_TANGENTS_AT = (-1.0, 0.4, 1.6, 2.8)  # standard deviations of ln T
_TABULATED_COUNTS = 8
_MARGIN = 1e-4  # bounds are float32
_FIRST_BATCH = 24
_MOST_ROWS_AT_ONCE = 1 << 15
_BOUNDS_AT_ONCE = 1 << 15


class SubsetSearch:
    """Searches subsets of non-negative `rows`. It is fastest on subsets of about `size` rows."""

    def __init__(self, rows: Rows, distance: Distance, size: int) -> None:
        self._rows = rows
        self._distance = distance
        totals = rows.row_sums(rows.values).double()
        mean = float(totals.mean()) * size or 1.0
        spread = math.sqrt(math.log1p(float(totals.var(correction=0)) * size / mean**2))
        tangents = mean * (spread * totals.new_tensor(_TANGENTS_AT) - spread**2 / 2).exp()
        self._head = self._choose_head(mean)
        self._head_constants = [
            constant[self._head].float() for constant in distance.term_constants
        ]
        self._sketches = self._sketch(1 / tangents)

    def best(self, candidates: Tensor) -> tuple[int, float]:
        """Which row of `candidates` lists the nearest subset, and its distance. Ties go earlier."""
        bounds = torch.cat([self.bounds(block) for block in candidates.split(_BOUNDS_AT_ONCE)])
        scores = torch.full_like(bounds, math.inf, dtype=torch.float64)
        waiting = torch.arange(len(bounds), device=bounds.device)
        batch, best = _FIRST_BATCH, math.inf
        while len(waiting):
            chosen = waiting[bounds[waiting].topk(min(batch, len(waiting)), largest=False).indices]
            scores[chosen] = exact = self.exact(candidates[chosen])
            bounds[chosen] = math.nan
            best = min(best, float(exact.min()))
            waiting = (bounds <= best + _MARGIN * (1 + best)).nonzero()[:, 0]
            batch = max(1, min(8 * batch, _MOST_ROWS_AT_ONCE // candidates.shape[1]))
        winner = int(lowest(scores, 1))
        return winner, float(scores[winner])

    def exact(self, candidates: Tensor) -> Tensor:
        members = self._rows.take(candidates.flatten().long())
        bounds = torch.arange(0, len(members) + 1, candidates.shape[1], device=members.device)
        return self._distance(members.pooled(bounds))

    def bounds(self, candidates: Tensor) -> Tensor:
        """For each subset, a number that its distance is not below, apart from rounding."""
        sums = embedding_bag(candidates, self._sketches, mode="sum")
        head = len(self._head)
        rest = sums[:, head:].T.contiguous()
        inverse_totals = rest[0].reciprocal()
        intercepts, slopes = rest[1:].view(2, -1, len(_TANGENTS_AT), len(sums))
        tails = intercepts.addcmul(slopes, inverse_totals).amax(1)
        p = sums[:, :head] * inverse_totals[:, None]
        heads = self._distance.summands(p, *self._head_constants)
        totals = (part.sum(1) + tail for part, tail in zip(heads, tails, strict=True))
        # An empty subset, an overflow or an infinite summand leaves no bound.
        return self._distance.finish(*totals).nan_to_num_(nan=0.0, posinf=0.0, neginf=0.0)

    def _choose_head(self, typical_total: float) -> Tensor:
        """The terms for which scoring each occurrence apart would understate the most."""
        pool = self._rows.column_sums()
        p = (pool / pool.sum().clamp_min(1e-300) * 3 + self._distance.target) / 4
        single = torch.full_like(p, 1 / typical_total)
        together, alone = (
            sum(self._distance.summands(x, *self._distance.term_constants))
            for x in (p + single, single)
        )
        gaps = ((together - alone * (p / single + 1)) * p / (p + single)).nan_to_num(0.0, 0.0, 0.0)
        least, most = _HEAD_TERMS
        usually_present, affordable = int((p > single).sum()), _HEAD_CELLS // len(self._rows)
        size = max(least, min(most, usually_present, affordable))
        return gaps.topk(min(size, len(gaps))).indices

    def _tail_table(self, inverse_totals: Tensor, unit: float) -> Tensor:
        """For each term and count: the count, then its summands' intercepts, then their slopes."""
        counts = (
            torch.arange(1, _TABULATED_COUNTS + 1, device=inverse_totals.device).double() * unit
        )
        shape = (self._rows.width, _TABULATED_COUNTS, len(inverse_totals))
        constants = [constant[:, None, None] for constant in self._distance.term_constants]

        def summands(scale: float) -> Tensor:
            p = (counts[:, None] * inverse_totals * scale).expand(shape).contiguous()
            return torch.cat(self._distance.summands(p, *constants), 2)

        step = 1e-4
        below, above = summands(1 - step), summands(1 + step)
        rises = (above - below) / (2 * step)
        slopes = rises / inverse_totals.repeat(rises.shape[2] // len(inverse_totals))
        lines = torch.cat([(above + below) / 2 - rises, slopes], 2)
        lines[self._head] = 0
        return torch.cat([counts[:, None].expand(*shape[:2], 1), lines], 2).flatten(0, 1).float()

    def _sketch(self, inverse_totals: Tensor) -> Tensor:
        rows, head = self._rows, len(self._head)
        smallest = (b.values.where(b.values > 0, 1).min() for b in rows.blocks() if len(b.values))
        unit = min(map(float, smallest), default=1.0)
        table = self._tail_table(inverse_totals, unit)
        places = torch.full((rows.width,), head, device=rows.device)
        places[self._head] = torch.arange(head, device=rows.device)
        sketches = table.new_zeros(len(rows), head + table.shape[1])
        done = 0
        for block in rows.blocks():
            part, done = sketches[done : done + len(block)], done + len(block)
            cells = block.per_entry(torch.arange(len(block), device=rows.device) * part.shape[1])
            # The tail's counts land on the column after the head, which is overwritten below.
            cells += places.index_select(0, block.columns)
            part.view(-1).scatter_add_(0, cells, block.values.float())
            # A count beyond the table is a multiple of the last entry, which understates again.
            units = block.values / unit
            levels = units.clamp(1, _TABULATED_COUNTS).floor_()
            entries = levels.int().add_(block.columns, alpha=_TABULATED_COUNTS).sub_(1)
            part[:, head:] = Rows(block.offsets, entries, units.div_(levels), len(table)) @ table
        return sketches

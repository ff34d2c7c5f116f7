"""Cheap lower bounds on the distances of many subsets.

A subset's distance depends on its pooled counts. Each row is sketched in one short dense vector,
and the sum of a subset's sketches gives a lower bound on that distance:

- The terms that often meet inside a subset (the head) are pooled exactly.
- All others (the tail) are scored row by row. A summand is convex and 0 at 0, so that understates.
- The tail's sum is also convex in 1 / T, T being the subset's total, so tangents understate it.
"""

import math

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from domainsift.kernels.distances import Distance
from domainsift.kernels.rows import Rows
from domainsift.kernels.spool import Spool

_TANGENTS_AT = (-1.0, 0.4, 1.6, 2.8)  # standard deviations of ln T
_TABULATED_COUNTS = 8


def plan_sketches(rows: Rows, distance: Distance, size: int) -> tuple[Tensor, Tensor, Tensor]:
    """The terms, most worth pooling first; their usual counts in a subset; the tangents' 1 / T."""
    totals = rows.row_sums(rows.values).double()
    mean = float(totals.mean()) * size or 1.0
    spread = math.sqrt(math.log1p(float(totals.var(correction=0)) * size / mean**2))
    tangents = mean * (spread * totals.new_tensor(_TANGENTS_AT) - spread**2 / 2).exp()
    pool = rows.column_sums()
    # Subsets that come close to winning lean towards the target.
    p = (pool / pool.sum().clamp_min(1e-300) * 3 + distance.target) / 4
    single = torch.full_like(p, 1 / mean)
    together, alone = (
        sum(distance.summands(x, *distance.term_constants)) for x in (p + single, single)
    )
    understated = ((together - alone * (p / single + 1)) * p / (p + single)).nan_to_num(0, 0, 0)
    return understated.argsort(descending=True), p * mean, 1 / tangents


class Sketches:
    SLACK = 1e-4  # how far rounding may lift a bound

    def __init__(self, distance: Distance, head: Tensor, sketches: Tensor) -> None:
        self._distance = distance
        self._head = head
        self._head_constants = [constant[head].float() for constant in distance.term_constants]
        self._sketches = sketches

    def bounds(self, candidates: Tensor, coarser: Tensor | float = 0) -> Tensor:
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


def sketch(rows: Rows, distance: Distance, heads: list[Tensor], tangents: Tensor) -> list[Sketches]:
    """The sketches for each head, all from one pass over the rows."""
    unit = min((_least_positive(block.values) for block in rows.blocks()), default=1.0)
    table = torch.cat([_tail_table(distance, head, tangents, unit) for head in heads], 1)
    places, spools = [], [Spool() for _ in heads]
    for head in heads:
        # The tail's counts land on the column after the head, which is overwritten below.
        places.append(torch.full((rows.width,), len(head), device=rows.device))
        places[-1][head] = torch.arange(len(head), device=rows.device)
    for block in rows.blocks():
        # A count beyond the table is a multiple of the last entry, which understates again.
        units = block.values / unit
        levels = units.clamp(1, _TABULATED_COUNTS).floor_()
        entries = levels.int().add_(block.columns, alpha=_TABULATED_COUNTS).sub_(1)
        tails = Rows(block.offsets, entries, units.div_(levels), len(table)) @ table
        owners = block.per_entry(torch.arange(len(block), device=rows.device))
        for head, place, tail, spool in zip(
            heads, places, tails.chunk(len(heads), 1), spools, strict=True
        ):
            part = table.new_zeros(len(block), len(head) + tail.shape[1])
            cells = place.index_select(0, block.columns).add_(owners, alpha=part.shape[1])
            part.view(-1).scatter_add_(0, cells, block.values.float())
            part[:, len(head) :] = tail
            spool.append(part)
    return [Sketches(distance, h, spool.joined()) for h, spool in zip(heads, spools, strict=True)]


def _least_positive(values: Tensor) -> float:
    least = float(values.min()) if len(values) else 1.0
    return least or float(values.where(values > 0, 1).min())


def _tail_table(distance: Distance, head: Tensor, inverse_totals: Tensor, unit: float) -> Tensor:
    """For each term and count: the count, then its summands' intercepts, then their slopes."""
    counts = torch.arange(1, _TABULATED_COUNTS + 1, device=inverse_totals.device).double() * unit
    shape = (len(distance.target), _TABULATED_COUNTS, len(inverse_totals))
    constants = [constant[:, None, None] for constant in distance.term_constants]

    def summands(scale: float) -> Tensor:
        p = (counts[:, None] * inverse_totals * scale).expand(shape).contiguous()
        return torch.cat(distance.summands(p, *constants), 2)

    step = 1e-4
    below, above = summands(1 - step), summands(1 + step)
    rises = (above - below) / (2 * step)
    slopes = rises / inverse_totals.repeat(rises.shape[2] // len(inverse_totals))
    lines = torch.cat([(above + below) / 2 - rises, slopes], 2)
    lines[head] = 0
    return torch.cat([counts[:, None].expand(*shape[:2], 1), lines], 2).flatten(0, 1).float()

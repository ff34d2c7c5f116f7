"""Cheap lower bounds on the cosine distances of many subsets of dense rows.

A subset's sum has a part along the target, which adds up row by row, and a part across it. The
second is at least as long as its projection on the directions in which the rows vary most. Each
level adds further directions to those before it.
"""

from itertools import pairwise

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

from domainsift.kernels.rows import Rows
from domainsift.kernels.spool import spooled

_DIRECTIONS = (31, 126, 253, 508)  # with the part along, each level fills whole cache lines
_SAMPLE_ROWS = 4096
_ENTRIES_AT_ONCE = 1 << 21


def projections(rows: Rows, target: Tensor) -> list["Projection"]:
    along = normalize(target, dim=0)[:, None]
    step = -(-len(rows) // _SAMPLE_ROWS)
    sample = rows.take(torch.arange(0, len(rows), step, device=rows.device)).to_dense().float()
    sample = sample / sample.abs().max().clamp_min(1e-30)
    sample -= sample @ along.float() @ along.float().T
    sample += 3 * sample.mean(0)  # a subset's mean grows with its size, and the rest with its root
    ends = [end for end in _DIRECTIONS if 3 * end < 2 * rows.width] or [rows.width // 2]
    main = torch.linalg.eigh(sample.T @ sample).eigenvectors.flip(1)[:, : ends[-1]]
    across = torch.linalg.qr(torch.cat([along, main.double()], 1)).Q[:, 1:]
    bases = [torch.cat([along, across[:, a:b]], 1).float() for a, b in pairwise([0, *ends])]
    blocks = list(rows.blocks(_ENTRIES_AT_ONCE))
    return [Projection(spooled(block @ basis for block in blocks)) for basis in bases]


class Projection:
    SLACK = 1e-7

    def __init__(self, sketches: Tensor) -> None:
        self._sketches = sketches

    def bounds(self, candidates: Tensor, coarser: Tensor | float = 0) -> Tensor:
        """For each subset, a number that its distance is not below, apart from rounding."""
        sums = embedding_bag(candidates, self._sketches, mode="sum")
        along = sums[:, 0]
        # A distance is 1 - 1 / sqrt(1 + squares). Both ways, it is written without cancellation.
        squares = (torch.linalg.vector_norm(sums[:, 1:], dim=1) / along).square_()
        squares += coarser * (2 - coarser) / (1 - coarser) ** 2
        lengths = (1 + squares).sqrt()
        # A sum that points away from the target is at least at 1.
        return (squares / (lengths * (lengths + 1))).nan_to_num_(0, 0, 0).where(along > 0, 1)

"""Cheap lower bounds on the cosine distances of many subsets of dense rows.

A subset's sum has a part along the target, which adds up row by row, and a part across it. The
second is at least as long as its projection on the few directions in which the rows vary most.
"""

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

from domainsift.kernels.rows import Rows
from domainsift.kernels.spool import spooled

_DIRECTIONS = (23, 127)  # a sketch has one more number, so it fills whole SIMD registers
_SAMPLE_ROWS = 4096
_POWER_STEPS = 3


def projections(rows: Rows, target: Tensor) -> list["Projection"]:
    """A coarse one and, for wide rows, a fine one."""
    along = normalize(target, dim=0)[:, None]
    step = -(-len(rows) // _SAMPLE_ROWS)
    sample = rows.take(torch.arange(0, len(rows), step, device=rows.device)).to_dense()
    sample = sample / sample.abs().max().clamp_min(1e-30)
    sample -= sample @ along.float() @ along.float().T
    # The mean grows with a subset's size and the rest with its root, so the mean always counts.
    mean = sample.mean(0)
    sample += 3 * mean
    counts = [count for count in _DIRECTIONS if 3 * count < rows.width] or [rows.width // 3]
    basis = torch.randn(rows.width, counts[-1], generator=torch.Generator().manual_seed(0))
    basis = basis.to(rows.device)
    for _ in range(_POWER_STEPS):
        basis = torch.linalg.qr(sample.T @ (sample @ basis)).Q
    basis = torch.linalg.qr(torch.cat([along, basis.double()], 1)).Q
    basis[:, :1] = along
    bases = [basis[:, : count + 1].float() for count in counts]
    return [Projection(spooled(block @ basis for block in rows.blocks())) for basis in bases]


class Projection:
    SLACK = 1e-7

    def __init__(self, sketches: Tensor) -> None:
        self._sketches = sketches

    def bounds(self, candidates: Tensor) -> Tensor:
        """For each subset, a number that its distance is not below, apart from rounding."""
        sums = embedding_bag(candidates, self._sketches, mode="sum")
        along = sums[:, 0].clamp_min(0)
        squares = (sums[:, 1:] / along[:, None]).square_().sum(1)
        lengths = (1 + squares).sqrt()
        # This is 1 - 1 / length, without the cancellation. A sum that points away is at least at 1.
        return (squares / (lengths * (lengths + 1))).nan_to_num_(0, 0, 0).where(along > 0, 1)

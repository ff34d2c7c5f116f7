"""The dense rows nearest a centroid by cosine, exactly, through FAISS on the CPU."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from domainsift.kernels.dense import DenseRows
from domainsift.kernels.distances import Cosine
from domainsift.kernels.ranking import lowest
from domainsift.kernels.rows import Rows

_MARGIN = 1e-4  # FAISS computes in float32
_SAFE_LENGTHS = (1e-15, 1e15)  # whose squares float32 holds


def nearest_rows(shards: Iterable[Rows], cosine: Cosine, count: int) -> tuple[Tensor, Tensor]:
    """The positions of the `count` nearest, nearest first, and their distances.

    FAISS lists the rows of each block that could beat the `count` best so far. Only those are
    scored in float64, which settles their order. Ties go to the earlier row.
    """
    import faiss

    index = faiss.IndexFlatIP(len(cosine.target))
    query = (cosine.target / cosine.target.norm()).float().numpy()[None]
    positions, distances, done, held, farthest = [], [], 0, 0, 2.0
    for block in (block.to_dense() for shard in shards for block in shard.blocks()):
        lengths = torch.linalg.vector_norm(block, dim=1)
        safe = (lengths > _SAFE_LENGTHS[0]) & (lengths < _SAFE_LENGTHS[1])
        index.reset()
        index.add((block / lengths.where(safe, torch.inf)[:, None]).numpy())
        close = index.range_search(query, 1 - farthest - _MARGIN)[2]
        rows = torch.from_numpy(np.union1d(close, np.flatnonzero(~safe.numpy())))
        positions.append(rows + done)
        distances.append(cosine(DenseRows(block[rows])))
        done, held = done + len(block), held + len(rows)
        if held >= 2 * count:
            best = lowest(torch.cat(distances), count)
            positions, distances = [torch.cat(positions)[best]], [torch.cat(distances)[best]]
            held, farthest = count, float(distances[0][-1])
    best = lowest(torch.cat(distances), count)
    return torch.cat(positions)[best], torch.cat(distances)[best]

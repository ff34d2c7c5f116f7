"""What the GPU path promises beyond right answers. Each method's own file checks those."""

import pytest
import torch

import domainsift as ds
from domainsift.kernels import Rows
from domainsift.models import representations
from tests.planted import TOPICS, reviews

POOL = reviews(300)
TARGETS = [reviews(20, [topic], seed=1)["text"] for topic in TOPICS]


@pytest.mark.parametrize("free", [7, 1])
def test_counts_go_to_the_device_once_if_there_is_room(free, device, monkeypatch):
    count, sizes = representations.count_terms, []
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (free << 30, 8 << 30))
    monkeypatch.setattr(
        representations, "count_terms", lambda v, part: sizes.append(len(part[1])) or count(v, part)
    )
    ds.select(POOL, TARGETS, 9, method="instance", device=device)
    assert (sizes.count(300) == 1) == (free == 7)


def test_blocks_grow_with_the_free_memory(device, monkeypatch):
    rows, counts = Rows.from_dense(torch.ones(640, 10, device=device)), []
    for free in (0, 4, 80):
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _, free=free: (free << 30, 80 << 30))
        monkeypatch.setattr(torch.cuda, "memory_reserved", torch.cuda.memory_allocated)
        blocks = list(rows.blocks(100))
        assert Rows.stacked(blocks).to_dense().equal(rows.to_dense())
        counts.append(len(blocks))
    assert counts == [64, 8, 1]


def test_the_host_waits_no_more_often_for_many_subsets_than_for_few(device, monkeypatch):
    waits = []
    for name in ("nonzero", "tolist", "item", "__float__", "__int__", "__bool__"):
        wait = getattr(torch.Tensor, name)
        monkeypatch.setattr(torch.Tensor, name, lambda t, w=wait: waits.append(1) or w(t))
    totals = []
    for subsets in (200, 20_000):
        ds.select(POOL, TARGETS[0], 40, method="subset", subsets=subsets, device=device)
        totals.append(len(waits) - sum(totals))
    assert 0 < totals[1] <= 2 * totals[0]

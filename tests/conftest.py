import os
from contextlib import contextmanager
from pathlib import Path

import pytest
import torch
from hypothesis import HealthCheck, settings

from tests.second_device import DEVICE, SecondDevice

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


def pytest_itemcollected(item):
    if "device" in item.fixturenames:
        item.add_marker("device")


@contextmanager
def thread_count(count):
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@pytest.fixture
def device(monkeypatch):
    """A real GPU where there is one, else an imitation that catches tensors left behind."""
    if torch.cuda.is_available():
        yield DEVICE
        return
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (7 << 30, 8 << 30))
    for name in ("memory_reserved", "memory_allocated"):
        monkeypatch.setattr(torch.cuda, name, lambda device: 0)
    # A mode covers one thread only.
    with thread_count(1), SecondDevice():
        yield DEVICE


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("DOMAINSIFT_DATA"):
        pytest.skip("DOMAINSIFT_DATA is not set")
    return Path(os.environ["DOMAINSIFT_DATA"])

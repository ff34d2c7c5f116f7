"""What the networks share: training in Lightning that leaves no trace."""

import logging
import os
import threading
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor

from domainsift.workers import Progress

_LOGGERS = ("pytorch_lightning", "lightning_fabric")
_one_at_a_time = threading.RLock()  # what is saved and restored belongs to the whole process


class Task(ABC):
    """What is trained. It keeps its tensors on their device, and has its own random numbers."""

    parameters: list[Tensor]
    learning_rate: float
    batches: Iterator[Any]  # without end
    steps_per_epoch: int

    @abstractmethod
    def set_gradients(self, batch: Any) -> None:
        """Overwrite `grad` of every parameter."""

    def end_epoch(self) -> bool:
        """Whether to stop early."""
        return False

    def __len__(self) -> int:
        return self.steps_per_epoch

    def __iter__(self) -> Iterator[Any]:
        return islice(self.batches, self.steps_per_epoch)


def shuffled_batches(rows: int, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Pass after pass over the rows, in batches of nearly equal size, none above `size`."""
    while True:
        yield from np.array_split(rng.permutation(rows), -(-rows // size))


def uniform(
    shape: tuple[int, ...], limit: float, rng: np.random.Generator, device: torch.device
) -> Tensor:
    """First weights, from -limit to limit, and the same on every device."""
    return torch.from_numpy(rng.random(shape, np.float32)).to(device).sub_(0.5).mul_(2 * limit)


def train(task: Task, epochs: int, progress: Progress) -> None:
    with _one_at_a_time, _process_restored():
        from domainsift.models.lightning_loop import fit

        with _loggers_silenced(), torch.enable_grad():
            fit(task, epochs, progress)


@contextmanager
def _process_restored() -> Iterator[None]:
    """Importing Lightning, or making an optimiser, sets variables and warning filters."""
    environment = dict(os.environ)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment.items() - os.environ.items())


@contextmanager
def _loggers_silenced() -> Iterator[None]:
    levels = {logger: logger.level for logger in map(logging.getLogger, _LOGGERS)}
    try:
        for logger in levels:
            logger.setLevel(logging.ERROR)
        yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)

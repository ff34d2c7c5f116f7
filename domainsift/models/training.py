"""What the networks share: checked input, and training in Lightning that leaves no trace."""

import logging
import os
import threading
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np
import torch
from torch import Tensor

from domainsift.errors import InputError
from domainsift.workers import Progress

_BLOCK_ROWS = 1024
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


def checked_matrix(estimator: Any, matrix: Any, name: str = "X", *, reset: bool = False) -> Any:
    """In float32, as an array or in CSR form. With `reset`, the estimator learns its width."""
    from sklearn.utils.validation import validate_data

    try:
        matrix = validate_data(
            estimator,
            matrix,
            reset=reset,
            accept_sparse="csr",
            dtype=np.float32,
            ensure_all_finite=False,
        )
    except ValueError as error:
        raise InputError(f"`{name}` must be a matrix with a row for each text. {error}") from None
    dense = isinstance(matrix, np.ndarray)
    wrong = ~np.isfinite(matrix).all(1) if dense else ~np.isfinite(matrix.data)
    if wrong.any():
        row = wrong.argmax() if dense else matrix.indptr.searchsorted(wrong.argmax(), "right") - 1
        raise InputError(f"`{name}` has a NaN or inf in row {row}. Fill it in, or drop the row.")
    return matrix


def with_target(estimator: Any, source: Any, target: Any) -> Any:
    """The checked source's rows and then any target's, sparse if both are."""
    from scipy import sparse

    if target is None:
        return source
    both = [source, checked_matrix(estimator, target, "target")]
    if all(map(sparse.issparse, both)):
        return sparse.vstack(both, "csr")
    return np.vstack([part.toarray() if sparse.issparse(part) else part for part in both])


def row_blocks(matrix: Any) -> Iterator[Any]:
    return (matrix[start : start + _BLOCK_ROWS] for start in range(0, matrix.shape[0], _BLOCK_ROWS))


def number_below(name: str, value: Any, limit: float, *, or_zero: bool = False) -> float:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not is_number or not (0 < value < limit or (or_zero and value == 0)):
        least = "of at least 0" if or_zero else "above 0"
        most = f" and below {limit}" if limit < np.inf else ""
        raise InputError(f"`{name}` must be a number {least}{most}. Got {value!r}.")
    return float(value)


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

"""Joining blocks into one tensor that may be larger than memory."""

import tempfile
import weakref
from collections.abc import Iterable
from typing import IO

import numpy as np
import torch
from torch import Tensor

from domainsift.errors import InputError

MOST_HELD_BYTES = 640 << 20
LEAST_COPIED_BYTES = 1 << 24
_CACHE_LINE = 64


class Spool:
    """Small blocks are kept as they are. More go to a buffer, and past that to a mapped file."""

    def __init__(self) -> None:
        self._blocks: list[Tensor] = []
        self._rows = self._bytes = self._stored = 0
        self._buffer: np.ndarray | None = None
        self._file: IO[bytes] | None = None

    def append(self, block: Tensor) -> None:
        self._blocks.append(block)
        self._rows += len(block)
        self._bytes += block.nbytes
        if block.device.type == "cpu" and self._bytes > LEAST_COPIED_BYTES:
            for held in self._blocks:
                self._store(held.reshape(-1).view(torch.uint8).numpy())
            self._blocks = [block.new_empty(0, *block.shape[1:])]

    def joined(self) -> Tensor:
        memory = np.memmap(self._file, np.uint8, "r+") if self._file else self._buffer
        if memory is None:
            return torch.cat(self._blocks)
        model = self._blocks[0]
        flat = torch.from_numpy(memory[: self._stored]).view(model.dtype)
        return flat.view(self._rows, *model.shape[1:])

    def _store(self, data: np.ndarray) -> None:
        start, self._stored = self._stored, self._stored + len(data)
        if self._stored > MOST_HELD_BYTES:
            if self._buffer is not None:
                self._write(self._buffer[:start])
                self._buffer = None
            self._write(data)
            return
        if self._buffer is None:
            # Untouched pages cost nothing. NumPy asks for huge ones, which speed up random reads.
            buffer = np.empty(MOST_HELD_BYTES + _CACHE_LINE, np.uint8)
            self._buffer = buffer[-buffer.ctypes.data % _CACHE_LINE :]
        self._buffer[start : self._stored] = data

    def _write(self, data: np.ndarray) -> None:
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            data.tofile(self._file)
        except OSError:
            raise InputError(
                f"A pool this large needs over {self._stored / 1e9:.1f} GB of scratch space in "
                f"{tempfile.gettempdir()}. Make room there, or set TMPDIR to another folder."
            ) from None


def spooled(blocks: Iterable[Tensor]) -> Tensor:
    spool = Spool()
    for block in blocks:
        spool.append(block)
    return spool.joined()

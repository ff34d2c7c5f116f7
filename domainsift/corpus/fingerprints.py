"""Telling whether files have changed: at once by their stamp, or surely by their digest."""

import hashlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from domainsift.errors import InputError

# Both are part of the index's format.
_BLOCK_BYTES = 1 << 24
_BLOCK_FILES = 1 << 10

Hasher = Callable[[], bytes]
"""Gives the SHA-256 of one block. A digest is that of its blocks', so workers can share it."""


class Stamp(NamedTuple):
    size: int
    modified_ns: int
    changed_ns: int  # which `cp -p`, `rsync` and `touch` cannot set back


def stamp_of(path: Path) -> Stamp:
    status = path.stat()
    return Stamp(status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def stamp_of_folder(folder: Path, names: Sequence[str]) -> Stamp:
    """In place of the last time, a hash of all names and stamps."""
    stamps = [stamp_of(folder / name) for name in names]
    mark = hashlib.sha256(ascii([*zip(names, stamps, strict=True)]).encode()).digest()
    newest = max((stamp.modified_ns for stamp in stamps), default=0)
    return Stamp(sum(stamp.size for stamp in stamps), newest, int.from_bytes(mark[:7]))


def hashers_of(path: Path) -> list[Hasher]:
    starts = range(0, path.stat().st_size, _BLOCK_BYTES)
    return [partial(_hash_block, path, start) for start in starts]


def hashers_of_folder(folder: Path, names: Sequence[str]) -> list[Hasher]:
    starts = range(0, len(names), _BLOCK_FILES)
    return [partial(_hash_files, folder, names[start : start + _BLOCK_FILES]) for start in starts]


def _hash_files(folder: Path, names: Sequence[str]) -> bytes:
    hashes = [(name, [hasher() for hasher in hashers_of(folder / name)]) for name in names]
    return hashlib.sha256(ascii(hashes).encode()).digest()


def _hash_block(path: Path, start: int) -> bytes:
    try:
        with path.open("rb") as file:
            file.seek(start)
            return hashlib.sha256(file.read(_BLOCK_BYTES)).digest()
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. A cluster's workers must see it too."
        ) from None

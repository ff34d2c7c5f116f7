"""Telling whether a file has changed: at once by its stamp, or surely by its digest."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from domainsift.errors import InputError
from domainsift.workers import Workers

_BLOCK_BYTES = 1 << 24  # part of the index's format


class Stamp(NamedTuple):
    size: int
    modified_ns: int
    changed_ns: int  # which `cp -p`, `rsync` and `touch` cannot set back


def stamp_of(path: Path) -> Stamp:
    status = path.stat()
    return Stamp(status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def digests(paths: Sequence[Path], workers: Workers | None = None) -> list[str]:
    """For each file, the SHA-256 of its blocks' SHA-256s, so that workers can share one file."""
    workers = workers or Workers()
    totals = {path: hashlib.sha256() for path in paths}
    blocks = [(p, start) for p in totals for start in range(0, p.stat().st_size, _BLOCK_BYTES)]
    for (path, _), digest in zip(
        blocks, workers.step("Checking", _digest_of_block, blocks), strict=True
    ):
        totals[path].update(digest)
    return [totals[path].hexdigest() for path in paths]


def _digest_of_block(block: tuple[Path, int]) -> bytes:
    path, start = block
    try:
        with path.open("rb") as file:
            file.seek(start)
            return hashlib.sha256(file.read(_BLOCK_BYTES)).digest()
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. A cluster's workers must see it too."
        ) from None

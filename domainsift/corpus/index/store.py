"""Writing into an index's folder, so that a kill at any moment harms nothing.

A file is written in a scratch folder and renamed into place. It is named after what it was made
from, so a name never changes its meaning, and a task may run twice. The manifest is replaced last.
"""

import hashlib
import os
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from domainsift.corpus.index.arrays import is_intact
from domainsift.corpus.index.manifest import MANIFEST, SHARDS, WORK, File, Manifest, is_index
from domainsift.errors import InputError

T = TypeVar("T")

_LOCK = "lock"
_SCRATCH = "scratch-"


def name_for(*origin: Any) -> str:
    return hashlib.sha256(msgspec.json.encode(origin)).hexdigest()[:32]


@dataclass(frozen=True)
class Store:
    folder: Path
    scratch: Path  # gone once the build has ended, which stops any task that outlives it

    @property
    def shards(self) -> Path:
        return self.folder / SHARDS

    def holds(self, file: File) -> bool:
        return is_intact(self.shards, file)

    def saved(self, name: str, make: Callable[[], Any]) -> File:
        """The file of this name. `make` gives its bytes, unless an earlier build has."""
        file = self.recall(name, File)
        if file is None or not self.holds(file):
            data = make()
            file = File(f"{name}.arrow", len(data), zlib.crc32(data))
            self._put(self.shards / file.name, data)
            self.note(name, file)
        return file

    def note(self, name: str, value: Any) -> None:
        """Keep a step's result until the index is finished."""
        self._put(self.folder / WORK / name, msgspec.json.encode(value), durable=False)

    def recall(self, name: str, kind: type[T]) -> T | None:
        try:
            return msgspec.json.decode((self.folder / WORK / name).read_bytes(), type=kind)
        except (FileNotFoundError, msgspec.DecodeError):
            return None

    def commit(self, manifest: Manifest) -> None:
        """Make this the index, and only then delete what it does not need."""
        _sync(self.shards)
        self._put(
            self.folder / MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"
        )
        _sync(self.folder)
        needed = {_LOCK, *(file.name for file in manifest.files)}
        for path in [*self.shards.glob("*.arrow"), *(self.folder / WORK).iterdir()]:
            if path.name not in needed and path.is_file():
                path.unlink()

    def _put(self, path: Path, data: Any, durable: bool = True) -> None:
        unfinished = self.scratch / os.urandom(8).hex()
        with unfinished.open("xb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file)
        unfinished.replace(path)


def _sync(folder: Path) -> None:
    with suppress(OSError):  # not every system can
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def writing(folder: Path) -> Iterator[Store]:
    """Hold the folder as its only writer. The system frees the lock of one that is killed."""
    from filelock import FileLock, Timeout

    if folder.exists() and (
        not folder.is_dir() or (any(folder.iterdir()) and not is_index(folder))
    ):
        raise InputError(f"{folder} is neither an index nor an empty folder. Name a new folder.")
    store = Store(folder, folder / WORK / f"{_SCRATCH}{os.urandom(8).hex()}")
    try:
        (folder / WORK).mkdir(parents=True, exist_ok=True)
        with FileLock(folder / WORK / _LOCK, timeout=0):
            for abandoned in (folder / WORK).glob(f"{_SCRATCH}*"):
                shutil.rmtree(abandoned, ignore_errors=True)
            store.shards.mkdir(exist_ok=True)
            store.scratch.mkdir()
            try:
                yield store
            finally:
                shutil.rmtree(store.scratch, ignore_errors=True)
    except Timeout:
        raise InputError(
            f"Another process is writing the index {folder}. Wait for it to end, or stop it."
        ) from None
    except OSError as error:
        raise InputError(
            f"The index {folder} cannot be written: {error.strerror or error}. What it held is "
            "unharmed. Mend that and run this again, and it will go on from where it stopped."
        ) from None

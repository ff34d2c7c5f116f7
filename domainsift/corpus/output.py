"""Fetching chosen rows again, and writing them whole or not at all."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from domainsift.corpus.formats import format_of
from domainsift.corpus.index.manifest import is_index
from domainsift.corpus.memory import MemorySource
from domainsift.corpus.source import FileSource, Record, Source
from domainsift.corpus.streams import compression_of
from domainsift.errors import InputError


@dataclass(frozen=True)
class RowLocations:
    sources: Sequence[Source]
    source_ids: np.ndarray
    locations: np.ndarray

    def take(self) -> Any:
        """Rows of a corpus in memory keep its type. Those of files are dicts."""
        source = self.sources[0]
        return source.take(self.locations) if isinstance(source, MemorySource) else self.fetch()

    def fetch(self) -> list[Record]:
        order = np.lexsort((self.locations, self.source_ids))
        records: list[Record] = []
        for rows in np.split(order, np.flatnonzero(np.diff(self.source_ids[order])) + 1):
            source = self.sources[self.source_ids[rows[0]]]
            if isinstance(source, FileSource):
                source.check_unchanged()
            for record in source.fetch(self.locations[rows]):
                key = (
                    source.columns.text_key(record) if bytes in map(type, record.values()) else None
                )
                if isinstance(record.get(key), bytes):  # JSON would spell it in base64
                    record[key] = record[key].decode()
                records.append(record)
            if isinstance(source, FileSource):
                source.check_unchanged()
        return [records[position] for position in np.argsort(order)]


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse a path that cannot take the output, before any work is spent."""
    format_of(path)
    check_writable(path, inputs)


def check_writable(path: Path, inputs: Iterable[Path] = ()) -> None:
    if not path.resolve().parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist. Create it first.")
    if is_index(path.resolve().parent):
        raise InputError(f"{path.parent} is an index. Write to another folder.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a regular file. Name a file to write.")
    if path.exists() and any(file.exists() and path.samefile(file) for file in inputs):
        raise InputError(f"{path} is one of the inputs, and would be lost. Write to another file.")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a stream, compressed as the name says, that becomes `path` only once it is complete."""
    destination = path.resolve()
    unfinished = destination.with_name(f".{os.urandom(8).hex()}.part")
    try:
        with unfinished.open("xb") as file:
            if destination.exists():
                shutil.copymode(destination, unfinished)
            if compression := compression_of(path):
                import pyarrow as pa

                with pa.CompressedOutputStream(file, compression) as stream:
                    yield stream
            else:
                yield file
        with unfinished.open("r+b") as file:
            os.fsync(file)
        unfinished.replace(destination)
    except (OSError, UnicodeEncodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be written: {cause}.") from None
    finally:
        unfinished.unlink(missing_ok=True)

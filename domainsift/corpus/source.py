"""What every file format and in-memory table offers: rows in batches, and chosen rows again."""

import copy
import hashlib
import operator
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from domainsift.corpus.cells import as_text
from domainsift.corpus.columns import Columns
from domainsift.corpus.fingerprints import Hasher, Stamp, hashers_of, stamp_of
from domainsift.corpus.scripts import fold_and_encode
from domainsift.errors import InputError
from domainsift.workers import Workers

if TYPE_CHECKING:
    from domainsift.corpus.index.saved import SavedPool

Record = dict[Any, Any]
BATCH_ROWS = 4096
LONGEST_TEXT = 64 << 20


@dataclass(frozen=True)
class Batch:
    texts: list[bytes]  # folded for the tokeniser
    labels: Sequence[Any] | None  # None without such a column
    domains: Sequence[Any] | None
    locations: np.ndarray  # what `fetch` needs to find each row again
    share_read: float


class Span(NamedTuple):
    """Whole rows of a file, which can be read without the rest."""

    start: int  # in bytes, or for Parquet in row groups
    end: int
    first_number: int = 1  # of its first line or row
    encoding: str | None = None


class Source(ABC):
    row_word = "line"
    index: "SavedPool | None" = None  # that has read these rows already

    def __init__(self, name: str, columns: Columns, domain: str = "") -> None:
        self.name = name
        self.columns = columns
        self.domain = domain  # for rows that name none

    @abstractmethod
    def batches(self) -> Iterator[Batch]: ...

    @abstractmethod
    def fetch(self, locations: np.ndarray) -> list[Record]:
        """The whole rows at these locations, which ascend."""

    def error(self, number: int, problem: str) -> InputError:
        return InputError(f"{self.name}, {self.row_word} {number}: {problem}")

    def too_long(self, number: int, what: str) -> InputError:
        limit = LONGEST_TEXT >> 20
        return self.error(number, f"the {what} is over the limit of {limit} MB. Split it.")

    def batch(
        self,
        cells: Mapping[str, Sequence[Any]],
        numbers: Sequence[int],
        share_read: float,
        locations: np.ndarray | None = None,
    ) -> Batch:
        """Make a batch of cells by role. By default, rows are located by their numbers."""
        try:
            strings = [text if type(text) is str else as_text(text) for text in cells["text"]]
            if max(map(len, strings), default=0) > LONGEST_TEXT:
                raise OverflowError
            texts = fold_and_encode(strings)
        except (TypeError, UnicodeError, OverflowError):
            for number, text in zip(numbers, cells["text"], strict=True):
                self._check_text(number, text)
            raise
        locations = np.array(numbers, np.int64) if locations is None else locations
        return Batch(texts, cells.get("label"), cells.get("domain"), locations, share_read)

    def _check_text(self, number: int, text: Any) -> None:
        try:
            if len(as_text(text).encode()) > LONGEST_TEXT:
                raise self.too_long(number, "text")
        except TypeError as error:
            raise self.error(number, f"{error}. Name another with `text_column`.") from None
        except UnicodeError as error:
            problem = f"the text is not valid Unicode ({error.reason}). Mend or remove it."  # type: ignore[attr-defined]
            raise self.error(number, problem) from None


class FileSource(Source):
    span: Span | None = None  # what `batches` reads, if not the whole file
    digest: str | None = None  # of the content, where an index has taken it
    encoding: str | None = None  # once it has been detected
    keeps: object = None  # alive, because the file is deleted with it

    def __init__(self, path: Path, columns: Columns, domain: str) -> None:
        super().__init__(str(path), columns, domain)
        self.path = path.absolute()
        self.stamp = self.current_stamp()
        self.size = self.stamp.size

    @property
    def files(self) -> list[Path]:
        return [self.path]

    def current_stamp(self) -> Stamp:
        return stamp_of(self.path)

    def hashers(self) -> list[Hasher]:
        return hashers_of(self.path)

    def spans(self, size: int) -> list[Span]:
        """Cut the file into spans of about so many bytes, or none if it must be read whole."""
        return []

    @property
    def first_number(self) -> int:
        return self.span.first_number if self.span else 1

    def within(self, span: Span) -> Self:
        piece = copy.copy(self)
        piece.span = span
        return piece

    def in_domain(self, domain: str) -> Self:
        source = copy.copy(self)
        source.domain = domain
        return source

    def check_unchanged(self) -> None:
        """A file that was only touched or copied passes, if its digest is known."""
        with suppress(FileNotFoundError, NotADirectoryError):
            stamp = self.current_stamp()
            could_pass = self.digest and stamp.size == self.size
            if stamp == self.stamp or (could_pass and digests([self], Workers()) == [self.digest]):
                self.stamp = stamp
                return
        cure = self.index.cure if self.index is not None else "Run this again."
        raise InputError(f"{self.name} has changed since it was read. {cure}")


def digests(sources: Sequence[FileSource], workers: Workers) -> list[str]:
    hashers = [source.hashers() for source in sources]
    hashes = workers.step("Checking", operator.call, list(chain.from_iterable(hashers)))
    return [hashlib.sha256(b"".join(islice(hashes, len(own)))).hexdigest() for own in hashers]

"""JSON Lines: one object a line. A row's location is its byte offset, counted in UTF-8."""

import codecs
import io
import json
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import compress, pairwise
from operator import attrgetter
from typing import Any, BinaryIO

import msgspec
import numpy as np

from domainsift.corpus.cells import as_json
from domainsift.corpus.columns import Columns
from domainsift.corpus.formats.nesting import DEEPEST, first_too_deep
from domainsift.corpus.source import LONGEST_TEXT, Batch, FileSource, Record, Span
from domainsift.corpus.streams import (
    BLOCK_BYTES,
    compression_of,
    detect_encoding,
    first_bytes,
    reading,
    reading_as_utf8,
)
from domainsift.errors import InputError


def _loads(line: bytes) -> Any:
    """Also accepts what Python's own `json` writes, such as NaN."""
    try:
        return msgspec.json.decode(line)
    except msgspec.DecodeError:
        return json.loads(line.decode("utf-8-sig"), strict=False)


@lru_cache(maxsize=64)
def _decoder(keys: tuple[str, ...], roles: tuple[tuple[str, str], ...]) -> Callable[[bytes], Any]:
    """Decodes the columns that have a role, skips over the other keys, and refuses new ones."""
    others = {f"_{index}": key for index, key in enumerate(keys) if key not in dict(roles).values()}
    fields = [(role, Any, None) for role, _ in roles] + [(f, msgspec.Raw, None) for f in others]
    row = msgspec.defstruct(
        "Row", fields, rename=dict(roles) | others, forbid_unknown_fields=True, gc=False
    )
    return msgspec.json.Decoder(row).decode


class JsonRecord(dict[str, Any]):
    """A row that keeps its line, so that JSON output is a copy of it."""

    def __init__(self, line: bytes) -> None:
        self.line = line.removeprefix(codecs.BOM_UTF8).strip()
        super().__init__(_loads(self.line))


class JsonLines(FileSource):
    cure = 'Give one whole object on each line, such as {"text": "..."}, or one array of them.'

    @cached_property
    def _is_utf8(self) -> bool:
        """JSON should be, so one stray byte does not make it Windows-1252."""
        encoding = detect_encoding(first_bytes(self.path, BLOCK_BYTES), strays=1)
        return codecs.lookup(encoding).name.startswith("utf-8")

    def _reading(self, span: Span | None = None) -> Any:
        return reading(self, span) if self._is_utf8 else reading_as_utf8(self)

    def spans(self, size: int) -> list[Span]:
        if compression_of(self.path) or not self._is_utf8:
            return []
        cuts = [0]
        with reading(self) as (stream, _):
            while cuts[-1] < self.size:
                end = stream.seek(cuts[-1] + size) + len(stream.readline(LONGEST_TEXT))
                cuts.append(min(end, self.size))
        return [Span(start, end) for start, end in pairwise(cuts)]

    def error(self, number: int, problem: str) -> InputError:
        """A span numbers its lines from 1, so that cutting a file need not read it."""
        before = self.span.start if self.span else 0
        with reading(self) as (stream, _):
            for start in range(0, before, BLOCK_BYTES):
                number += stream.read(min(BLOCK_BYTES, before - start)).count(b"\n")
        return super().error(number, problem)

    def batches(self) -> Iterator[Batch]:
        first_row, has_text = None, False
        for lines, first_number, offsets, share_read in self._blocks():
            numbers: Sequence[int] = range(first_number, first_number + len(lines))
            if any(map(bytes.isspace, lines)):
                filled = [not line.isspace() for line in lines]
                lines, numbers = list(compress(lines, filled)), list(compress(numbers, filled))
                offsets = offsets[filled]
            if lines:
                self._check(lines, numbers)
                row = self._parse(lines[0], numbers[0])
                first_row = first_row or row
                cells = self._cells_like(row, lines) or self._cells(lines, numbers)
                has_text |= "text" in cells
                yield self.batch({"text": [""] * len(lines)} | cells, numbers, share_read, offsets)
        if first_row is not None and not has_text and not self._has_text_elsewhere():
            raise self.columns.no_text(first_row, self.name)

    def _check(self, lines: list[bytes], numbers: Sequence[int]) -> None:
        """What the parser would not notice in the columns that it skips."""
        block = b"".join(lines)
        ends = np.cumsum(np.fromiter(map(len, lines), np.int64, len(lines)))
        if (deep := first_too_deep(np.frombuffer(block, np.uint8), ends)) >= 0:
            problem = f"the row is nested past the limit of {DEEPEST} levels. Flatten it."
            raise self.error(numbers[deep], problem)
        try:
            block.isascii() or block.decode()
        except UnicodeDecodeError as error:
            number = numbers[int(np.searchsorted(ends, error.start, "right"))]
            raise self.error(number, "this is not UTF-8 text. Save the file as UTF-8.") from None

    def _has_text_elsewhere(self) -> bool:
        whole = JsonLines(self.path, self.columns, self.domain)
        return self.span is not None and any(any(batch.texts) for batch in whole.batches())

    def fetch(self, locations: np.ndarray) -> list[Record]:
        records: list[Record] = []
        with self._reading() as (stream, _):
            position = 0
            for location in locations.tolist():
                if stream.seekable():
                    position = stream.seek(location)
                while position < location:
                    position += len(stream.read(min(BLOCK_BYTES, location - position))) or location
                line = stream.readline()
                position += len(line)
                records.append(JsonRecord(line))
        return records

    def _blocks(self) -> Iterator[tuple[list[bytes], int, np.ndarray, float]]:
        """Yield whole lines, the number of the first, their offsets and the share read."""
        position, number = self.span.start if self.span else 0, 1
        with self._reading(self.span) as (stream, share_read):
            while block := stream.read(BLOCK_BYTES):
                lines = io.BytesIO(block).readlines()
                if not lines[-1].endswith(b"\n"):
                    lines[-1] += stream.readline(LONGEST_TEXT)
                if len(lines[-1]) >= LONGEST_TEXT:
                    raise self.too_long(number + len(lines) - 1, "line")
                sizes = np.fromiter(map(len, lines), np.int64, len(lines))
                offsets = position + np.cumsum(sizes) - sizes
                position += int(sizes.sum())
                if offsets[0] == 0:
                    lines[0] = lines[0].removeprefix(codecs.BOM_UTF8) or b"\n"
                yield lines, number, offsets, share_read()
                number += len(lines)

    def _cells_like(self, row: Record, lines: list[bytes]) -> dict[str, list[Any]] | None:
        """The cells by role if no line has a key that `row` lacks, as in most files. Else None."""
        roles = self.columns.among(row, self.name)
        try:
            rows = list(map(_decoder(tuple(row), tuple(roles.items())), lines))
        except ValueError:
            return None
        return {role: list(map(attrgetter(role), rows)) for role in roles}

    def _cells(self, lines: list[bytes], numbers: Sequence[int]) -> dict[str, list[Any]]:
        """The cells by role, where each row names its own columns."""
        rows = list(map(self._parse, lines, numbers))
        layouts = list(map(tuple, rows))
        roles = {keys: self.columns.among(keys, self.name) for keys in set(layouts)}
        return {
            role: [row.get(roles[keys].get(role)) for row, keys in zip(rows, layouts, strict=True)]
            for role in set().union(*roles.values())
        }

    def _parse(self, line: bytes, number: int) -> Record:
        try:
            row = _loads(line)
        except ValueError as error:
            if line.lstrip().startswith(b"{") and not line.rstrip().endswith((b"}", b"},")):
                problem = f"the {self.row_word} is incomplete. {self.cure}"
                raise self.error(number, problem) from None
            row = error
        if isinstance(row, dict):
            return row
        cause = f" ({row.msg})" if isinstance(row, json.JSONDecodeError) else ""
        raise self.error(number, f"this is not a JSON object{cause}. {self.cure}")


def line_of(record: Record) -> bytes:
    return record.line if isinstance(record, JsonRecord) else as_json(record)


def write(records: list[Record], stream: BinaryIO, columns: Columns) -> None:
    for record in records:
        stream.write(line_of(record) + b"\n")

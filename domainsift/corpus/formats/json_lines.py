"""JSON Lines: one object a line, in UTF-8. A row's location is its byte offset."""

import codecs
import io
import json
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import compress, pairwise
from operator import attrgetter
from typing import Any, BinaryIO

import msgspec
import numpy as np

from domainsift.corpus.cells import as_json
from domainsift.corpus.columns import Columns
from domainsift.corpus.source import Batch, FileSource, Record, Span
from domainsift.corpus.streams import (
    BLOCK_BYTES,
    LONGEST_LINE,
    compression_of,
    line_too_long,
    reading,
)
from domainsift.errors import InputError

_NOT_UTF8 = "this is not UTF-8 text. Save the file as UTF-8."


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
    def spans(self, size: int) -> list[Span]:
        if compression_of(self.path):
            return []
        cuts = [0]
        with reading(self) as (stream, _):
            while cuts[-1] < self.size:
                end = stream.seek(cuts[-1] + size) + len(stream.readline(LONGEST_LINE))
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
                row = self._parse(lines[0], numbers[0])
                first_row = first_row or row
                cells = self._cells_like(row, lines) or self._cells(lines, numbers)
                has_text |= "text" in cells
                yield self.batch({"text": [""] * len(lines)} | cells, numbers, share_read, offsets)
        if first_row is not None and not has_text and not self._has_text_elsewhere():
            raise self.columns.no_text(first_row, self.name)

    def _has_text_elsewhere(self) -> bool:
        whole = JsonLines(self.path, self.columns, self.domain)
        return self.span is not None and any(any(batch.texts) for batch in whole.batches())

    def fetch(self, locations: np.ndarray) -> list[Record]:
        records: list[Record] = []
        with reading(self) as (stream, _):
            position = 0
            for location in locations.tolist():
                if stream.seekable():
                    position = stream.seek(location)
                while position < location:
                    position += len(stream.read(min(BLOCK_BYTES, location - position))) or location
                line = stream.readline()
                position += len(line)
                try:
                    records.append(JsonRecord(line))
                except UnicodeDecodeError:  # in a column that reading skipped
                    raise InputError(f"{self.name}, row at byte {location}: {_NOT_UTF8}") from None
        return records

    def _blocks(self) -> Iterator[tuple[list[bytes], int, np.ndarray, float]]:
        """Yield whole lines, the number of the first, their offsets and the share read."""
        position, number = self.span.start if self.span else 0, 1
        with reading(self, self.span) as (stream, share_read):
            while block := stream.read(BLOCK_BYTES):
                lines = io.BytesIO(block).readlines()
                if not lines[-1].endswith(b"\n"):
                    lines[-1] += stream.readline(LONGEST_LINE)
                if len(lines[-1]) >= LONGEST_LINE:
                    raise line_too_long(self, number + len(lines) - 1)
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
        except (ValueError, RecursionError):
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
        except UnicodeDecodeError:
            raise self.error(number, _NOT_UTF8) from None
        except (ValueError, RecursionError) as error:
            if line.lstrip().startswith(b"{") and not line.rstrip().endswith((b"}", b"},")):
                problem = "the line is incomplete. Each row must be whole, and on one line."
                raise self.error(number, problem) from None
            row = error
        if isinstance(row, dict):
            return row
        cause = f" ({row.msg})" if isinstance(row, json.JSONDecodeError) else ""
        cure = 'JSON Lines has one on each line, such as {"text": "..."}.'
        raise self.error(number, f"this is not a JSON object{cause}. {cure}")


def write(records: list[Record], stream: BinaryIO, columns: Columns) -> None:
    for record in records:
        stream.write((record.line if isinstance(record, JsonRecord) else as_json(record)) + b"\n")

"""JSON Lines: one object a line, in UTF-8. A row's location is its byte offset."""

import codecs
import json
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any, BinaryIO

import msgspec
import numpy as np

from domainsift.corpus.cells import as_json
from domainsift.corpus.columns import Columns
from domainsift.corpus.source import Batch, FileSource, Record
from domainsift.corpus.streams import BLOCK_BYTES, LONGEST_LINE, line_too_long, reading

_decode_object = msgspec.json.Decoder(dict).decode


class JsonRecord(dict[str, Any]):
    """A row that keeps its line, so that JSON output is a copy of it."""

    def __init__(self, line: bytes) -> None:
        self.line = line.removeprefix(codecs.BOM_UTF8).strip()
        super().__init__(json.loads(self.line, strict=False))


class JsonLines(FileSource):
    def batches(self) -> Iterator[Batch]:
        first_row, has_text = None, False
        for lines, first_number, offsets, share_read in self._blocks():
            numbers: Sequence[int] = range(first_number, first_number + len(lines))
            if not all(filled := [bool(line) and not line.isspace() for line in lines]):
                lines, numbers = list(compress(lines, filled)), list(compress(numbers, filled))
                offsets = offsets[filled]
            if rows := self._parse(lines, numbers):
                first_row = first_row or rows[0]
                cells = self._cells(rows)
                has_text |= "text" in cells
                yield self.batch({"text": [""] * len(rows)} | cells, numbers, share_read, offsets)
        if first_row is not None and not has_text:
            raise self.columns.no_text(first_row, self.name)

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
                records.append(JsonRecord(line))
        return records

    def _blocks(self) -> Iterator[tuple[list[bytes], int, np.ndarray, float]]:
        """Yield whole lines, the number of the first, their offsets and the share read."""
        position, number = 0, 1
        with reading(self) as (stream, share_read):
            while block := stream.read(BLOCK_BYTES):
                lines = block.split(b"\n")
                lines[-1] += stream.readline(LONGEST_LINE)
                if len(lines[-1]) >= LONGEST_LINE:
                    raise line_too_long(self, number + len(lines) - 1)
                steps = np.fromiter(map(len, lines), np.int64, len(lines)) + 1
                offsets = position + np.cumsum(steps) - steps
                position = int(offsets[-1]) + len(lines[-1])
                if number == 1:
                    lines[0] = lines[0].removeprefix(codecs.BOM_UTF8)
                yield lines, number, offsets, share_read()
                number += len(lines)

    def _parse(self, lines: list[bytes], numbers: Sequence[int]) -> list[Record]:
        try:
            return list(map(_decode_object, lines))
        except (ValueError, RecursionError):
            return list(map(self._parse_leniently, lines, numbers))

    def _parse_leniently(self, line: bytes, number: int) -> Record:
        """Accept what Python's own `json` writes, such as NaN, and explain anything else."""
        try:
            row = json.loads(line.decode("utf-8-sig"), strict=False)
        except UnicodeDecodeError:
            raise self.error(number, "this is not UTF-8 text. Save the file as UTF-8.") from None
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

    def _cells(self, rows: list[Record]) -> dict[str, list[Any]]:
        """Each row names its own columns, and need not have them all."""
        roles = {keys: self.columns.among(keys, self.name) for keys in set(map(tuple, rows))}
        cells = {}
        for role in set().union(*roles.values()):
            names = {found[role] for found in roles.values() if role in found}
            if len(names) == 1:
                name = names.pop()
                cells[role] = [row.get(name) for row in rows]
            else:
                cells[role] = [row.get(roles[tuple(row)].get(role)) for row in rows]
        return cells


def write(records: list[Record], stream: BinaryIO, columns: Columns) -> None:
    for record in records:
        stream.write((record.line if isinstance(record, JsonRecord) else as_json(record)) + b"\n")

"""One document a line. A row's location is its line number."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from domainsift.corpus.columns import Columns
from domainsift.corpus.formats import header
from domainsift.corpus.formats.cuts import line_spans
from domainsift.corpus.formats.delimited import Delimited
from domainsift.corpus.source import Batch, FileSource, Record, Span
from domainsift.corpus.streams import text_lines

_LINE_BREAK = re.compile(r"\r\n|[\r\n]")


def open_text(path: Path, columns: Columns, domain: str) -> FileSource:
    """Spreadsheets save tables as .txt too. Those have a header, and rows as wide as it."""
    table = Delimited(path, columns, domain)
    layout = header.find_header(table.first_lines, columns)
    if layout and len(layout.names) > 1:
        plain = layout.header_line == 1 and not layout.spaced
        if layout.separator == "\t" or (plain and layout.share_fitting(table.first_lines) > 0.5):
            return table
    return PlainText(path, columns, domain)


class PlainText(FileSource):
    def _blocks(self) -> Iterator[tuple[list[str], range, float]]:
        number = self.first_number
        for lines, share_read in text_lines(self):
            yield lines, range(number, number + len(lines)), share_read
            number += len(lines)

    def spans(self, size: int) -> list[Span]:
        return line_spans(self, size, header.Layout("\n", quoted=False))

    def batches(self) -> Iterator[Batch]:
        for lines, numbers, share_read in self._blocks():
            yield self.batch({"text": lines}, numbers, share_read)

    def fetch(self, locations: np.ndarray) -> list[Record]:
        texts = []
        for lines, numbers, _ in self._blocks():
            first, last = np.searchsorted(locations, [numbers.start, numbers.stop])
            texts += [lines[number - numbers.start] for number in locations[first:last]]
            if last == len(locations):
                break
        return [{self.columns.text_names[0]: text.rstrip("\r\n")} for text in texts]


def write(records: list[Record], stream: BinaryIO, columns: Columns) -> None:
    """Write the texts alone, with a space for each line break inside one."""
    for record in records:
        stream.write(_LINE_BREAK.sub(" ", columns.text_of(record)).encode() + b"\n")

"""CSV and TSV. A row's location is the number of its first line."""

import csv
import io
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice
from typing import BinaryIO

import numpy as np

from domainsift.corpus.cells import as_string, exported_labels
from domainsift.corpus.columns import Columns, as_columns
from domainsift.corpus.formats import header
from domainsift.corpus.formats.cuts import line_spans
from domainsift.corpus.source import BATCH_ROWS, Batch, FileSource, Record, Span
from domainsift.corpus.streams import text_lines


class Delimited(FileSource):
    _share_read = 0.0

    def lines(self, skip: int = 0) -> Iterator[str]:
        def blocks() -> Iterator[list[str]]:
            for lines, self._share_read in text_lines(self):  # noqa: B020
                yield lines

        return islice(chain.from_iterable(blocks()), skip, None)

    @cached_property
    def first_lines(self) -> list[str]:
        return list(islice(self.lines(), header.LINES_SEARCHED))

    @cached_property
    def layout(self) -> header.Layout:
        layout = header.find_header(self.first_lines, self.columns)
        if layout is None:
            first = next(line for line in self.first_lines if line.strip())
            splits = (header.split_line(first, separator) for separator in header.SEPARATORS)
            names = max(splits, key=len)
            raise self.columns.no_text(names, self.name)
        if len(layout.names) == 1 and ".tsv" in self.path.name.lower():
            layout = replace(layout, separator="\t")
        if layout.separator == "\t" and '"' not in self.first_lines[layout.header_line - 1]:
            rows = self.lines(skip=layout.header_line)
            return replace(layout, quoted=not header.quotes_are_text(rows, len(layout.names) - 1))
        return layout

    def _is_blank(self) -> bool:
        return (
            len(self.first_lines) < header.LINES_SEARCHED and not "".join(self.first_lines).strip()
        )

    def spans(self, size: int) -> list[Span]:
        """Also settles the layout, which a span alone would not show."""
        return [] if self._is_blank() else line_spans(self, size, self.layout)

    def batches(self) -> Iterator[Batch]:
        if self._is_blank():
            return
        roles = self.columns.require(self.layout.names, self.name)
        positions = {role: self.layout.names.index(name) for role, name in roles.items()}
        rows = self._rows()
        while block := list(islice(rows, BATCH_ROWS)):
            cells = {role: [row[at] for _, row in block] for role, at in positions.items()}
            if "label" in cells:
                cells["label"] = exported_labels(cells["label"])
            yield self.batch(cells, [number for number, _ in block], self._share_read)

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        width = len(self.layout.names)
        while not self.layout.names[width - 1].strip():
            width -= 1
        full_width = len(self.layout.names)
        number = first_number = max(self.first_number, self.layout.header_line + 1)
        reader = self.layout.reader(self.lines(skip=first_number - self.first_number))
        try:
            for row in reader:
                if any(map(str.strip, row)):
                    if len(row) != full_width and not width <= len(row) < full_width:
                        raise self._wrong_width(number, len(row))
                    yield number, row
                number = first_number + reader.line_num
        except header.private_csv().Error as error:
            cure = 'Put the whole field in quotes, and write each quote inside it as "".'
            raise self.error(number, f"the quoting is broken ({error}). {cure}") from None

    def _wrong_width(self, number: int, fields: int) -> Exception:
        width = len(self.layout.names)
        cure = (
            f"Put quotes around any text that holds {self.layout.separator!r}."
            if fields > width
            else "Complete the row, and put quotes around any text that holds a line break."
        )
        found = f"{fields} field{'s' * (fields != 1)}"
        return self.error(number, f"the row has {found} where the header has {width}. {cure}")

    def fetch(self, locations: np.ndarray) -> list[Record]:
        names = header.distinct(self.layout.names)
        lines, consumed = self.lines(), 0
        records = []
        for number in locations.tolist():
            reader = self.layout.reader(islice(lines, number - 1 - consumed, None))
            records.append(dict(zip(names, next(reader), strict=False)))
            consumed = number - 1 + reader.line_num
        return records


def write(records: list[Record], stream: BinaryIO, columns: Columns, separator: str) -> None:
    table = as_columns(records)
    # With one column, only a quoted header tells a reader that quotes are not text.
    quoting = csv.QUOTE_ALL if len(table) == 1 else csv.QUOTE_MINIMAL
    text = io.TextIOWrapper(stream, "utf-8", newline="")
    writer = csv.writer(text, delimiter=separator, quoting=quoting)  # type: ignore[arg-type]
    writer.writerow(table)
    writer.writerows(map(as_string, row) for row in zip(*table.values(), strict=True))
    text.detach()

"""Excel workbooks. A row's location is its number among the rows of all the sheets."""

import datetime
import io
import math
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from domainsift.corpus.cells import as_string, exported_labels
from domainsift.corpus.columns import Columns, as_columns
from domainsift.corpus.formats import header
from domainsift.corpus.source import BATCH_ROWS, Batch, FileSource, Record
from domainsift.corpus.streams import BLOCK_BYTES, reading, seekable
from domainsift.errors import InputError, note, some_of

MOST_UNPACKED_BYTES = 1 << 30
MOST_CELLS = 30_000_000

# Excel's own limits.
_MOST_ROWS, _MOST_COLUMNS, _LONGEST_CELL, _LARGEST_EXACT = 1 << 20, 1 << 14, 32_767, 10**15

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Z]+)(\d+)[^>]*(?<!/)>""")
# A cell spells a control character as _x000D_. XlsxWriter garbles two such spellings that overlap,
# and any in a text that it takes for markup.
_SPELLED = r"(?:[\0-\x08\x0b-\x1f\ufffe\uffff]|_x[0-9a-fA-F]{4}_)"
_GARBLED = re.compile(rf"_x[0-9a-fA-F]{{4}}{_SPELLED}|\A<r>(?=.*</r>\Z).*{_SPELLED}", re.DOTALL)

Sheet = tuple[list[str], list[list[Any]]]
"""The columns' names, and the rows."""


class Workbook(FileSource):
    row_word = "row"
    _fits = False

    def batches(self) -> Iterator[Batch]:
        sheets, unread = self._sheets()
        if unread:
            note(
                f"Passed over the sheets of {self.name} that are hidden or have no column named "
                f"{self.columns.text_names[0]!r}: {some_of(unread)}."
            )
        done, total = 0, sum(len(rows) for _, rows in sheets)
        for names, rows in sheets:
            roles = self.columns.require(names, self.name)
            for start in range(0, len(rows), BATCH_ROWS):
                block = rows[start : start + BATCH_ROWS]
                columns = dict(zip(names, zip(*block, strict=True), strict=True))
                cells = {role: list(map(_plain, columns[name])) for role, name in roles.items()}
                if "label" in cells:
                    cells["label"] = exported_labels(cells["label"])
                done += len(block)
                yield self.batch(cells, range(done - len(block), done), done / total)

    def fetch(self, locations: np.ndarray) -> list[Record]:
        rows = [(header.distinct(names), own) for names, own in self._sheets()[0]]
        named = [(names, row) for names, own in rows for row in own]
        chosen = map(named.__getitem__, locations.tolist())
        return [dict(zip(names, map(_plain, row), strict=True)) for names, row in chosen]

    def _sheets(self) -> tuple[list[Sheet], list[str]]:
        """The visible sheets that have a text column, and the names of the other filled ones."""
        from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

        sheets, unread, first_row = [], [], None
        with reading(self) as (stream, _):
            try:
                stream = seekable(self, stream)
                if not self._fits:
                    self._check_size(stream)
                    self._fits = True
                stream.seek(0)
                book = CalamineWorkbook.from_filelike(stream)
                for about in book.sheets_metadata:
                    if rows := book.get_sheet_by_name(
                        about.name, load_merged_cells=False
                    ).to_python():
                        first_row = first_row or rows[0]
                        sheet = self._table(rows)
                        if sheet and about.visible == SheetVisibleEnum.Visible:
                            sheets.append(sheet)
                        else:
                            unread.append(repr(about.name))
            except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError) as error:
                cure = "Save it again from Excel as .xlsx, without a password"
                raise InputError(f"{self.name} is not a whole workbook: {error}. {cure}.") from None
        if first_row and not sheets:
            raise self.columns.no_text(first_row, self.name)
        return sheets, unread

    def _table(self, rows: list[list[Any]]) -> Sheet | None:
        top = [[as_string(_plain(cell)) for cell in row] for row in rows[: header.LINES_SEARCHED]]
        at = next((i for i, row in enumerate(top) if header.names_the_text(row, self.columns)), -1)
        if at < 0:
            return None
        names, body = top[at], [row for row in rows[at + 1 :] if any(map(_is_filled, row))]
        used = [i for i, name in enumerate(names) if name or any(row[i] != "" for row in body)]
        if len(used) < len(names):
            names, body = [names[i] for i in used], [[row[i] for i in used] for row in body]
        return (names, body) if header.are_titles(top[:at], names) else None

    def _check_size(self, stream: BinaryIO) -> None:
        """calamine holds a sheet as a full grid, so one far-off cell could take all memory."""
        with zipfile.ZipFile(stream) as archive:
            parts = [part for part in archive.infolist() if part.filename.endswith(".xml")]
            if sum(part.file_size for part in parts) > MOST_UNPACKED_BYTES:
                limit = f"{MOST_UNPACKED_BYTES >> 30} GB unpacked"
            elif sum(_grid_size(archive, part) for part in parts) > MOST_CELLS:
                limit = f"{MOST_CELLS:,} cells, counted up to each sheet's last row and column"
            else:
                return
        raise InputError(f"{self.name} is over the limit of {limit}. Save it as CSV.")


def _grid_size(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> int:
    rows, columns, tail = 0, 0, b""
    with archive.open(part) as xml:
        while block := xml.read(BLOCK_BYTES):
            if cells := _FILLED_CELL.findall(tail + block):
                letters, numbers = zip(*cells, strict=True)
                rows = max(rows, *map(int, numbers))
                columns = max(columns, *map(_column_number, set(letters)))
            tail = block[-200:]
    return rows * columns


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(letters[::-1]))


def _is_filled(cell: Any) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())


def _plain(cell: Any) -> Any:
    """A workbook holds every number as a float."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < _LARGEST_EXACT:
        return int(cell)
    return None if cell == "" else cell


def write(records: list[Record], stream: BinaryIO, columns: Columns) -> None:
    import xlsxwriter

    table = as_columns(records)
    if len(records) >= _MOST_ROWS or len(table) > _MOST_COLUMNS:
        raise InputError(
            f"A sheet holds at most {_MOST_ROWS - 1:,} rows and {_MOST_COLUMNS:,} columns. "
            "Write to a .csv or .parquet file."
        )
    packed = io.BytesIO()
    with xlsxwriter.Workbook(packed, {"in_memory": True, "use_zip64": True}) as book:
        writer = _SheetWriter(book)
        for column, (name, cells) in enumerate(table.items()):
            writer.write_column(column, str(name), cells)
    stream.write(packed.getbuffer())


class _SheetWriter:
    def __init__(self, book: Any) -> None:
        self._sheet = book.add_worksheet()
        self._sheet.freeze_panes(1, 0)
        self._plain = book.add_format({"valign": "top"})
        # With the prefix, a text that starts with = stays text even when someone edits its cell.
        self._text = book.add_format({"valign": "top", "text_wrap": True, "quote_prefix": True})
        self._moments = {
            kind: book.add_format({"valign": "top", "num_format": shown})
            for kind, shown in [
                (datetime.datetime, "yyyy-mm-dd hh:mm:ss"),
                (datetime.date, "yyyy-mm-dd"),
                (datetime.time, "hh:mm:ss"),
            ]
        }

    def write_column(self, column: int, name: str, cells: list[Any]) -> None:
        widest = max(len(as_string(cell)) for cell in (name, *cells))
        self._sheet.set_column(column, column, min(max(widest + 2, 10), 100))
        for row, cell in enumerate((name, *cells)):
            if isinstance(cell, bool) or _is_exact_number(cell):
                self._sheet.write(row, column, cell, self._plain)
            elif type(cell) in self._moments and _is_exact_moment(cell):
                self._sheet.write_datetime(row, column, cell, self._moments[type(cell)])
            elif text := as_string(cell):
                self._write_text(row, column, name, text)

    def _write_text(self, row: int, column: int, name: str, text: str) -> None:
        too_long = len(text.encode("utf-16-le")) > 2 * _LONGEST_CELL
        if too_long or _GARBLED.search(text):
            what = f"over {_LONGEST_CELL:,} characters" if too_long else "a tangle of escape codes"
            raise InputError(
                f"The {name!r} of pick {row:,} has {what}, which a cell cannot hold. "
                "Write to a .csv, .jsonl or .parquet file."
            )
        if text.startswith("<r>") and text.endswith("</r>"):  # which XlsxWriter takes for markup
            self._sheet.write_rich_string(row, column, text[0], text[1], text[2:], self._text)
        else:
            self._sheet.write_string(row, column, text, self._text)


def _is_exact_number(cell: Any) -> bool:
    """Excel would round a long id, and has no NaN or infinity."""
    if isinstance(cell, int):
        return abs(cell) < _LARGEST_EXACT
    return isinstance(cell, float) and math.isfinite(cell)


def _is_exact_moment(cell: Any) -> bool:
    """Excel has no time zones or microseconds, and its calendar is wrong up to 1900."""
    is_plain = not getattr(cell, "tzinfo", None) and not getattr(cell, "microsecond", 0)
    return is_plain and getattr(cell, "year", 2000) > 1900

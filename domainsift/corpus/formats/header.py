"""Working out how a table is written: its header line, its separator and its quoting."""

import csv
import importlib.util
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from domainsift.corpus.columns import Columns, plain_name
from domainsift.corpus.source import LONGEST_TEXT

SEPARATORS = "\t,;|"
LINES_SEARCHED = 50

_MOST_TITLE_LINES = 20
_QUOTED_FIELD = re.compile(r'"[^"]*(?:""[^"]*)*"')


@cache
def private_csv() -> Any:
    """An instance of the `csv` parser of our own, because its limit on fields is process-wide."""
    spec = importlib.util.find_spec("_csv")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(LONGEST_TEXT)
    return module


@dataclass(frozen=True)
class Layout:
    separator: str
    header_line: int = 0  # counted from 1
    names: tuple[str, ...] = ()
    quoted: bool = True
    spaced: bool = False  # a space follows each separator

    def reader(self, lines: Iterable[str], strict: bool = True) -> Any:
        return private_csv().reader(
            lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=self.spaced,
            strict=strict,
        )

    def share_fitting(self, lines: list[str]) -> float:
        """The share of the rows under the header that are as wide as it."""
        rows = self.reader(lines[self.header_line :], strict=False)
        fits = [len(row) == len(self.names) for row in rows if row]
        return sum(fits) / max(len(fits), 1)


def split_line(line: str, separator: str) -> list[str]:
    return next(Layout(separator).reader([line], strict=False), [])


def find_header(lines: list[str], columns: Columns) -> Layout | None:
    """The first line that names the text column, with nothing above it but titles."""
    for index, line in enumerate(lines):
        for separator in SEPARATORS if any(map(line.__contains__, SEPARATORS)) else ",":
            names = split_line(line, separator)
            if not names_the_text(names, columns):
                continue
            above = [split_line(title, separator) for title in lines[:index] if title[:4] != "sep="]
            if not are_titles(above, names):
                return None
            spaced = len(names) > 1 and all(name.startswith(" ") for name in names[1:])
            layout = Layout(separator, index + 1, spaced=spaced)
            return replace(layout, names=tuple(next(layout.reader([line], strict=False))))
    return None


def names_the_text(names: list[str], columns: Columns) -> bool:
    return not set(map(plain_name, columns.text_names)).isdisjoint(map(plain_name, names))


def are_titles(rows: list[list[str]], header: list[str]) -> bool:
    """A row as full as the header is the real one, and "text" is only a value under it."""
    above = list(map(_filled, rows))
    if above and above[-1] and max(above) >= _filled(header):
        return False
    return sum(map(bool, above)) <= (_MOST_TITLE_LINES if len(header) > 1 else 1)


def distinct(names: Sequence[str]) -> list[str]:
    """Number the later columns of one name, so that a record can hold them all."""
    taken = set(names)
    numbered: dict[str, None] = {}
    for name in names:
        candidate, copy = name, 0
        while candidate in numbered or (copy and candidate in taken):
            copy += 1
            candidate = f"{name}.{copy}"
        numbered[candidate] = None
    return list(numbered)


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def quotes_are_text(lines: Iterator[str], tabs: int) -> bool:
    """Whether every line of a TSV is a row, and holds quotes that no quoting would write."""
    stray_quote = False
    for line in lines:
        if line.count("\t") != tabs and not line.isspace():
            return False
        if not stray_quote and '"' in line:
            fields = line.rstrip("\r\n").split("\t")
            stray_quote = any('"' in cell and not _QUOTED_FIELD.fullmatch(cell) for cell in fields)
    return stray_quote

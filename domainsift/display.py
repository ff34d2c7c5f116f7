"""Sentences and tables, as terminal text or as HTML. Whatever they hold stays text."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from rich.cells import cell_len, set_cell_size

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_WIDEST_NAME = 60
_TINT = "#3b82f655"


def inert(text: str) -> str:
    """Spell out the characters that a terminal would obey, as JSON would."""
    return _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def escaped(text: str) -> str:
    # A notebook would typeset what lies between two dollar signs in one element.
    return escape(inert(text)).replace("$", "<span>$</span>")


class Tinted(str):
    """A cell's text. In HTML, part of the cell's width is tinted."""

    style: str

    def __new__(cls, text: str, start: float, end: float, width: int) -> "Tinted":
        cell, stops = super().__new__(cls, text), f"{start:.1%},{_TINT} 0 {end:.1%}"
        cell.style = f"min-width:{width}em;background:linear-gradient(90deg,#0000 {stops},#0000 0)"
        return cell


def share_bar(share: float) -> Tinted:
    return Tinted(f"{share:.1%}", 1 - share, 1, width=8)


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1  # the others hold figures, and are set to the right

    def as_text(self) -> str:
        """Figures are never cut, however narrow the terminal."""
        cells = [list(map(inert, row)) for row in (self.headings, *self.rows)]
        widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

        def padded(column: int, cell: str) -> str:
            if column < self.text_columns:
                return set_cell_size(cell, min(widths[column], _WIDEST_NAME))
            return cell.rjust(widths[column])

        return "\n".join("  ".join(map(padded, range(len(row)), row)).rstrip() for row in cells)

    def as_html(self) -> str:
        def line(tag: str, row: Sequence[str]) -> str:
            cells = []
            for column, cell in enumerate(row):
                align = "left" if column < self.text_columns else "right;white-space:nowrap"
                style = f"text-align:{align};{getattr(cell, 'style', '')}"
                cells.append(f'<{tag} style="{style}"><bdi>{escaped(cell)}</bdi></{tag}>')
            return f"<tr>{''.join(cells)}</tr>"

        body = "\n".join(line("td", row) for row in self.rows)
        return f"<table><thead>{line('th', self.headings)}</thead><tbody>{body}</tbody></table>"


Block = str | Table


def as_text(blocks: Iterable[Block]) -> str:
    parts = (inert(b) + "\n" if isinstance(b, str) else f"\n{b.as_text()}\n\n" for b in blocks)
    return "".join(parts).replace("\n\n\n", "\n\n").strip("\n")


def as_html(blocks: Iterable[Block]) -> str:
    return "\n".join(f"<p>{escaped(b)}</p>" if isinstance(b, str) else b.as_html() for b in blocks)


class Readable(ABC):
    """A result that `print`, IPython and notebooks show in full."""

    @abstractmethod
    def findings(self) -> list[Block]: ...

    def background(self) -> list[Block]:
        """What the findings rest on."""
        return []

    def __str__(self) -> str:
        return as_text([*self.findings(), *self.background()])

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        return as_html([*self.findings(), *self.background()])

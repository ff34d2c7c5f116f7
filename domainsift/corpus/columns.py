"""Finding the text, label and domain columns among a user's own."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from domainsift.corpus.cells import as_text
from domainsift.errors import InputError


def plain_name(name: Any) -> str:
    return str(name).strip().casefold()


def find_column(names: Iterable[Any], wanted: str, where: str) -> Any:
    """The column with this name, in any letter case, or None. An exact match comes first."""
    matches = [name for name in names if plain_name(name) == plain_name(wanted)]
    matches = [name for name in matches if name == wanted] or matches
    if len(matches) > 1:
        raise InputError(
            f"{where} has several columns that could be {wanted!r}: "
            f"{', '.join(map(repr, matches))}. Rename all but one."
        )
    return matches[0] if matches else None


def as_columns(records: list[dict[Any, Any]]) -> dict[Any, list[Any]]:
    """Rows as one table. Names that files spell in different letter case become one column."""
    table: dict[Any, list[Any]] = {}
    spellings: dict[str, Any] = {}
    for index, record in enumerate(records):
        for name, value in record.items():
            usual = spellings.setdefault(plain_name(name), name)
            column = name if usual in record else usual
            if column not in table:
                table[column] = [None] * len(records)
            table[column][index] = value
    return table


@dataclass(frozen=True)
class Columns:
    """The columns to read. None means the usual name; only the text must then be there."""

    text: str | None = None
    label: str | None = None
    domain: str | None = None
    secondary: bool = False  # a target or earlier picks, which need not be laid out like the pool
    ignore_labels: bool = False

    @property
    def text_names(self) -> list[str]:
        return self._names("text")

    def _names(self, role: str) -> list[str]:
        named = getattr(self, role)
        return [role] if named is None else [named, role] if self.secondary else [named]

    def among(self, names: Iterable[Any], where: str) -> dict[str, Any]:
        """Which of `names` holds the text, the label and the domain, for those that are there."""
        names = list(names)
        roles = ["text"] + ["label"] * (not self.ignore_labels) + ["domain"] * (not self.secondary)
        wanted = [(role, name) for role in roles for name in reversed(self._names(role))]
        found = [(role, find_column(names, name, where)) for role, name in wanted]
        return {role: name for role, name in found if name is not None}

    def require(self, names: Iterable[Any], where: str) -> dict[str, Any]:
        """Like `among`, for a table that must have a text column."""
        names = list(names)
        found = self.among(names, where)
        if "text" not in found:
            raise self.no_text(names, where)
        return found

    def text_key(self, row: dict[Any, Any]) -> Any:
        name = self.text_names[0]
        return name if name in row else self.require(row, "A row")["text"]

    def text_of(self, row: dict[Any, Any]) -> str:
        return as_text(row[self.text_key(row)])

    def no_text(self, names: Iterable[Any], where: str) -> InputError:
        shown = ", ".join(repr(str(name)[:40]) for name in list(names)[:20])
        return InputError(
            f"{where} has no column named {self.text_names[0]!r}. It has: {shown or 'none'}. "
            "Name the one that holds the text with `text_column`."
        )

"""What a cell means as a text, a label or a domain, whatever type it came in."""

import re
from collections.abc import Iterable, Sequence, Sized
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

MISSING = -1

_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0+")
_NO_LABEL = {"NA", "NaN", "nan", "NULL", "null", "#N/A", "\\N"}
_to_json = msgspec.json.Encoder(enc_hook=str, decimal_format="number").encode


def is_missing(value: Any) -> bool:
    if isinstance(value, float | np.floating):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def as_json(value: Any) -> bytes:
    return _to_json(value)


def as_string(value: Any) -> str:
    """A cell as a CSV file would hold it."""
    if isinstance(value, str):
        return str(value)
    if is_missing(value):
        return ""
    if isinstance(value, list | tuple | dict | bytes):
        return as_json(value).decode()
    return str(value)


def as_text(value: Any) -> str:
    if isinstance(value, Sized) and not isinstance(value, str | bytes):
        raise TypeError(f"the text is a {type(value).__name__}, not a string")
    return value.decode() if isinstance(value, bytes) else as_string(value)


def exported_labels(cells: Sequence[Any]) -> list[Any]:
    """In a text file or a sheet, these words are how R, Excel and databases say "missing"."""
    return [None if cell in _NO_LABEL else cell for cell in cells]


def _category_name(cell: str) -> str:
    """One name for 1, "1" and 1.0."""
    name = cell.strip()
    whole = _WHOLE_NUMBER.fullmatch(name)
    return whole[1] if whole else name


def _distinct(names: Iterable[str]) -> list[str]:
    """One spelling of each name, whatever its letter case, in alphabetical order."""
    spellings = {name.casefold(): name for name in sorted(names) if name}
    return [spellings[key] for key in sorted(spellings)]


def _code_of(names: Sequence[str]) -> dict[str, int]:
    return {name.casefold(): code for code, name in enumerate(names)}


@dataclass(frozen=True)
class Categories:
    """A label or a domain for each row, as an index into sorted names, or `MISSING`."""

    codes: np.ndarray
    names: list[str]

    @classmethod
    def of(cls, values: Sequence[Any]) -> "Categories":
        cells = [value if type(value) is str else as_string(value) for value in values]
        name_of = {cell: _category_name(cell) for cell in set(cells)}
        names = _distinct(name_of.values())
        codes = _code_of(names)
        code_of = {cell: codes.get(name.casefold(), MISSING) for cell, name in name_of.items()}
        return cls(np.fromiter(map(code_of.__getitem__, cells), np.int32, len(cells)), names)

    @classmethod
    def joined(cls, parts: Sequence["Categories"]) -> "Categories":
        names = _distinct({name for part in parts for name in part.names})
        code_of = _code_of(names)
        codes = [part._recoded(code_of) for part in parts]
        return cls(np.concatenate([np.empty(0, np.int32), *codes]), names)

    @classmethod
    def missing(cls, rows: int) -> "Categories":
        return cls(np.broadcast_to(np.int32(MISSING), rows), [])

    def filled(self, name: str) -> "Categories":
        """With this name, unless it is empty, for the rows that have none."""
        missing = self.codes == MISSING
        if not name or not missing.any():
            return self
        both = Categories.joined([self, Categories.of([name])])
        return Categories(np.where(missing, both.codes[-1], both.codes[:-1]), both.names)

    def codes_among(self, names: Sequence[str]) -> np.ndarray:
        """Each row's index into other names."""
        return self._recoded(_code_of(names))

    def _recoded(self, code_of: dict[str, int]) -> np.ndarray:
        codes = [code_of.get(name.casefold(), MISSING) for name in self.names]
        return np.array([*codes, MISSING], np.int32)[self.codes]

    def take(self, rows: np.ndarray) -> "Categories":
        """These rows, with only the names that they use."""
        names = [self.names[code] for code in np.unique(self.codes[rows]) if code != MISSING]
        return Categories(self.codes_among(names)[rows], names)

    def counts(self, rows: np.ndarray) -> dict[str | None, int]:
        """How many of these rows have each name, most first. None stands for missing."""
        counts = np.bincount(self.codes[rows] - MISSING)
        names = [None, *self.names]
        order = np.argsort(-counts, kind="stable")
        return {names[code]: int(counts[code]) for code in order if counts[code]}

"""Texts and tables that the caller already holds. Their libraries are never imported here."""

import copy
from collections.abc import Iterable, Iterator, Mapping, Sized
from numbers import Integral
from typing import Any

import numpy as np

from domainsift.corpus.cells import is_missing
from domainsift.corpus.columns import Columns
from domainsift.corpus.formats.parquet import arrow_records, arrow_take
from domainsift.corpus.source import BATCH_ROWS, Batch, Record, Source
from domainsift.errors import InputError


def _library(value: Any) -> str | None:
    """Which library's table, series or array this is, if any's."""
    homes = {kind.__module__.partition(".")[0] for kind in type(value).__mro__}
    known = homes & {"numpy", "pandas", "polars", "pyarrow", "datasets"}
    return known.pop() if known and isinstance(value, Sized) else None


def column_names(corpus: Any) -> list[Any] | None:
    """The columns of a dict, or of a NumPy, pandas, polars, Arrow or Hugging Face table."""
    if isinstance(corpus, Mapping):
        return list(corpus)
    if isinstance(corpus, np.ndarray):
        return list(corpus.dtype.names) if corpus.dtype.names else None
    for attribute in ("column_names", "columns"):
        if hasattr(type(corpus), attribute) and isinstance(corpus, Sized):
            return list(getattr(corpus, attribute))
    return None


def as_list(values: Any, what: str) -> list[Any]:
    is_table = column_names(values) is not None
    if is_table or isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise InputError(f"{what} must hold a value for each row. Got a {type(values).__name__}.")
    if _library(values) == "datasets":
        values = values[:]  # type: ignore[index]  # ten times faster than iterating
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(values, method):
            return getattr(values, method)()
    return list(values)


def _snapshot(values: Any, what: str) -> Any:
    """A shallow copy, so that sorting or dropping rows later cannot mix up what is fetched."""
    library = _library(values)
    if library == "pyarrow" or isinstance(values, tuple):
        return values
    is_table = column_names(values) is not None and not isinstance(values, Mapping)
    if is_table or library not in (None, "datasets"):
        return copy.copy(values)
    return as_list(values, what)


def _take(values: Any, rows: np.ndarray) -> Any:
    """These positions of a snapshot, in its own type."""
    if isinstance(values, dict):
        return {name: _take(column, rows) for name, column in values.items()}
    if isinstance(values, list | tuple):
        taken = [values[row] for row in rows.tolist()]
        return taken if isinstance(values, list) else tuple(taken)
    match _library(values):
        case "pyarrow":
            return arrow_take(values, rows)
        case "datasets":
            return values.select(rows)
    return values.iloc[rows] if hasattr(values, "iloc") else values[rows]


class MemorySource(Source):
    row_word = "index"

    def __init__(self, name: str, corpus: Any, columns: Columns, given: Mapping[str, Any]) -> None:
        """`given` holds labels or domains, by role, that came apart from the texts."""
        super().__init__(name, columns)
        if not isinstance(corpus, Mapping):
            self._corpus = _snapshot(corpus, name)
        elif splits := [key for key, value in corpus.items() if hasattr(value, "column_names")]:
            raise InputError(f"{name} holds several data sets. Give one, such as [{splits[0]!r}].")
        else:
            self._corpus = {key: _snapshot(v, f"{name}'s {key!r}") for key, v in corpus.items()}
        self._table = self._as_table()
        names = column_names(self._table) or []
        if len(set(names)) < len(names):
            raise InputError(f"{name} has several columns of one name. Rename all but one.")
        roles = columns.require(names, name)
        self._given = {roles.get(r, r): as_list(values, f"`{r}s`") for r, values in given.items()}
        self._roles = {role: role for role in given} | roles
        self._size = len(self._table[roles["text"]] if isinstance(self._table, dict) else corpus)
        own = self._table if isinstance(self._table, dict) else {}
        for column, values in (own | self._given).items():
            if len(values) != self._size:
                raise InputError(
                    f"{name} has {self._size:,} texts but {len(values):,} of {column!r}."
                )

    def _as_table(self) -> Any:
        if _library(self._corpus) == "datasets":
            return self._corpus.with_format("arrow")
        if column_names(self._corpus) is not None:
            return self._corpus
        rows = as_list(self._corpus, self.name)
        if rows and all(isinstance(row, Mapping) for row in rows):
            keys = dict.fromkeys(key for row in rows for key in row)
            return {key: [row.get(key) for row in rows] for key in keys}
        if rows and all(isinstance(row, Integral) for row in rows):
            raise InputError(f"{self.name} holds numbers. Give the texts themselves.")
        return {self.columns.text_names[0]: rows}

    def _column(self, name: Any) -> list[Any]:
        if name in self._given:
            return self._given[name]
        cells = as_list(self._table[name], self.name)
        if _library(self._table) == "datasets" and hasattr(self._table.features[name], "int2str"):
            return [None if cell == -1 else cell for cell in cells]  # a ClassLabel's "no label"
        return cells

    def batches(self) -> Iterator[Batch]:
        columns = {role: self._column(name) for role, name in self._roles.items()}
        for start in range(0, self._size, BATCH_ROWS):
            end = min(start + BATCH_ROWS, self._size)
            cells = {role: column[start:end] for role, column in columns.items()}
            yield self.batch(cells, range(start, end), end / self._size)

    def take(self, locations: np.ndarray) -> Any:
        """These rows, in the type that came in."""
        return _take(self._corpus, locations)

    def fetch(self, locations: np.ndarray) -> list[Record]:
        table = _take(self._table, locations)
        table = table[:] if _library(table) == "datasets" else table
        if _library(table) == "pyarrow" and not self._given:
            return arrow_records(table)
        columns = {name: as_list(table[name], self.name) for name in column_names(table) or []}
        columns |= _take(self._given, locations)
        rows = zip(*columns.values(), strict=True)
        return [dict(zip(columns, map(_plain, row), strict=True)) for row in rows]


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    return None if is_missing(value) else value

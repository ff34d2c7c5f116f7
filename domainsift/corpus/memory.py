"""Texts and tables that the caller already holds."""

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from numbers import Integral
from typing import Any

import numpy as np

from domainsift.corpus.cells import is_missing
from domainsift.corpus.columns import Columns
from domainsift.corpus.source import BATCH_ROWS, Batch, Record, Source
from domainsift.errors import InputError


def column_names(corpus: Any) -> list[Any] | None:
    """The columns of a dict, or of a pandas, polars, Arrow or Hugging Face table."""
    if isinstance(corpus, Mapping):
        return list(corpus)
    for attribute in ("column_names", "columns"):
        if hasattr(type(corpus), attribute):
            return list(getattr(corpus, attribute))
    return None


def as_list(values: Any, what: str) -> list[Any]:
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise InputError(f"{what} must hold a value for each row. Got a {type(values).__name__}.")
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(values, method):
            return getattr(values, method)()
    return list(values)


def _as_table(corpus: Any, name: str, text_column: str) -> Any:
    """A shallow copy, so that sorting or dropping rows later cannot mix up what is fetched."""
    if isinstance(corpus, Mapping):
        return {key: as_list(values, f"{name}'s {key!r}") for key, values in corpus.items()}
    if isinstance(corpus, Sized) and column_names(corpus) is not None:
        return copy.copy(corpus)
    rows = as_list(corpus, name)
    if rows and all(isinstance(row, Mapping) for row in rows):
        keys = dict.fromkeys(key for row in rows for key in row)
        return {key: [row.get(key) for row in rows] for key in keys}
    if rows and all(isinstance(row, Integral) for row in rows):
        raise InputError(f"{name} holds numbers. Give the texts themselves.")
    return {text_column: rows}


class MemorySource(Source):
    row_word = "index"

    def __init__(self, name: str, corpus: Any, columns: Columns, given: Mapping[str, Any]) -> None:
        """`given` holds labels or domains, by role, that came apart from the texts."""
        super().__init__(name, columns)
        self._table = _as_table(corpus, name, columns.text_names[0])
        self._names = column_names(self._table) or []
        if len(set(self._names)) < len(self._names):
            raise InputError(f"{name} has several columns of one name. Rename all but one.")
        self._read: dict[Any, list[Any]] = {}
        self._roles = columns.require(self._names, name)
        for role, values in given.items():
            column = self._roles.setdefault(role, role)
            self._read[column] = as_list(values, f"`{role}s`")
            self._names += [column] * (column not in self._names)
        self._size = len(self._column(self._roles["text"]))
        for column in self._names if isinstance(self._table, dict) else self._read:
            if (size := len(self._column(column))) != self._size:
                raise InputError(f"{name} has {self._size:,} texts but {size:,} of {column!r}.")

    def _column(self, name: Any) -> list[Any]:
        if name not in self._read:
            self._read[name] = as_list(self._table[name], self.name)
        return self._read[name]

    def batches(self) -> Iterator[Batch]:
        for start in range(0, self._size, BATCH_ROWS):
            end = min(start + BATCH_ROWS, self._size)
            cells = {role: self._column(name)[start:end] for role, name in self._roles.items()}
            yield self.batch(cells, range(start, end), end / self._size)

    def fetch(self, locations: np.ndarray) -> list[Record]:
        columns: dict[Any, Sequence[Any]] = {name: self._column(name) for name in self._names}
        return [
            {name: _plain(values[row]) for name, values in columns.items()}
            for row in locations.tolist()
        ]


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    return None if is_missing(value) else value

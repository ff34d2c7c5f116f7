"""Dense vectors that a pool is handed, one for each row: as an array, a file or a column."""

import os
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np

from domainsift.corpus.columns import find_column
from domainsift.corpus.memory import as_list
from domainsift.corpus.pool import Pool, Texts
from domainsift.errors import InputError
from domainsift.workers import Workers

_ROWS_CHECKED_AT_ONCE = 1 << 12


class Vectoriser(ABC):
    name: str

    def check_rows(self, rows: int) -> None:  # noqa: B027
        """Refuse a corpus of so many rows, if the vectors are for another number."""

    @abstractmethod
    def _vectors(self, texts: Texts, rows: slice) -> np.ndarray: ...

    def __call__(self, shard: Pool, first_row: int) -> np.ndarray:
        """Finite vectors for a pool of one shard, which starts at this row of its corpus."""
        vectors = self._vectors(Texts.filled(shard), slice(first_row, first_row + len(shard)))
        for start in range(0, len(vectors), _ROWS_CHECKED_AT_ONCE):
            with np.errstate(over="ignore"):
                block = vectors[start : start + _ROWS_CHECKED_AT_ONCE].astype("f4", copy=False)
            if not np.isfinite(block).all():
                row = first_row + start + int(np.isfinite(block).all(1).argmin())
                raise InputError(
                    f"{self.name}, row {row} (counted from 0): the vector holds a NaN or an "
                    "infinity. Mend it, or make it all zeros."
                )
        return vectors


def with_vectors(pool: Pool, vectoriser: Vectoriser, workers: Workers) -> Pool:
    vectoriser.check_rows(len(pool))
    shards, done = [], 0
    for shard in pool.shards:
        shards.append(replace(shard, vectors=vectoriser(Pool([shard], pool.sources), done)))
        done += len(shard)
        workers.progress("Encoding", done / len(pool))
    return Pool(shards, pool.sources)


def names_column(vectors: Any) -> bool:
    return isinstance(vectors, str) and not (vectors.endswith(".npy") or os.path.isfile(vectors))


def given_vectors(vectors: Any, argument: str) -> Vectoriser:
    """From a matrix, the path of an `.npy` file, or the name of a column."""
    return _Column(vectors, argument) if names_column(vectors) else _Matrix(vectors, argument)


class _Matrix(Vectoriser):
    def __init__(self, given: Any, argument: str) -> None:
        is_file = isinstance(given, str | os.PathLike)
        self.name = os.fspath(given) if is_file else f"`{argument}`"
        try:
            matrix = np.lib.format.open_memmap(given, "r") if is_file else _as_array(given)
        except (OSError, ValueError, TypeError, EOFError) as error:
            cause = getattr(error, "strerror", None) or error
            cure = "Save it again with numpy.save" if is_file else "Give a matrix of numbers"
            raise InputError(f"{self.name} cannot be read as a matrix: {cause}. {cure}.") from None
        if matrix.ndim != 2 or not matrix.shape[1] or matrix.dtype.kind not in "fiub":
            raise InputError(
                f"{self.name} must be a matrix of numbers, with one row for each text. "
                f"It has the shape {matrix.shape} and the type {matrix.dtype}."
            )
        self._matrix = np.asarray(matrix)

    def check_rows(self, rows: int) -> None:
        if len(self._matrix) != rows:
            raise InputError(
                f"{self.name} has {len(self._matrix):,} vectors for {rows:,} rows. Give one for "
                "each row, in order, also for rows that are empty or repeated."
            )

    def _vectors(self, texts: Texts, rows: slice) -> np.ndarray:
        return self._matrix[rows]


def _as_array(values: Any) -> np.ndarray:
    if hasattr(values, "detach"):  # a torch tensor, perhaps on a GPU or in bfloat16
        return values.detach().cpu().float().numpy()
    if hasattr(values, "toarray"):
        raise TypeError("it is sparse")
    array = np.asarray(values)
    return np.array(as_list(array, "The vectors"), np.float32) if array.dtype == object else array


class _Column(Vectoriser):
    """A cell is a list of numbers or, as CSV files hold it, such a list spelled out."""

    def __init__(self, column: str, argument: str) -> None:
        self.name = f"The column {column!r}"
        self._column, self._argument = column, argument
        self._width = 0

    def _vectors(self, texts: Texts, rows: slice) -> np.ndarray:
        records = texts.pool.locate(texts.rows).fetch() if len(texts) else []
        vectors = []
        for row, record in zip(texts.rows + rows.start, records, strict=True):
            try:
                vectors.append(self._vector_of(record))
            except (ValueError, TypeError) as error:
                raise InputError(f"{self.name}, row {row} (counted from 0): {error}.") from None
        return spread(vectors, texts)

    def _vector_of(self, record: dict[Any, Any]) -> np.ndarray:
        name = self._column if self._column in record else find_column(record, self._column, "It")
        if name is None:
            raise ValueError(f"there is no such column, and no such file. Check `{self._argument}`")
        cell = record[name]
        if isinstance(cell, str):
            cell = cell.strip("[]() \n").replace(",", " ").split()
        with np.errstate(over="ignore"):
            vector = np.array(cell, np.float32)
        if vector.ndim != 1 or not len(vector):
            raise ValueError("the cell is not a list of numbers. Give each text a vector")
        self._width = self._width or len(vector)
        if len(vector) != self._width:
            raise ValueError(f"the vector has {len(vector)} numbers, and others {self._width}")
        return vector


def spread(vectors: Any, texts: Texts) -> np.ndarray:
    """The vectors of these texts, with zeros for the pool's other rows."""
    matrix = np.zeros((len(texts.pool), len(vectors[0]) if len(texts) else 0), np.float32)
    if len(texts):
        matrix[texts.rows] = vectors
    return matrix

"""Parquet. A row's location is its number."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np

from domainsift.corpus.cells import as_string
from domainsift.corpus.columns import Columns, as_columns, plain_name
from domainsift.corpus.source import BATCH_ROWS, Batch, FileSource, Record, Span
from domainsift.corpus.streams import BLOCK_BYTES, compression_of, reading, seekable
from domainsift.errors import InputError

_DEEPEST = 30


class ArrowRecord(dict[str, Any]):
    """A row that remembers its Arrow table, so that Parquet output keeps its types."""

    def __init__(self, values: Record, table: Any, index: int) -> None:
        super().__init__(values)
        self.table = table
        self.index = index


class Parquet(FileSource):
    row_word = "row"

    @contextmanager
    def _file(self) -> Iterator[Any]:
        import pyarrow as pa
        import pyarrow.parquet as pq

        with reading(self) as (stream, _):
            try:
                yield pq.ParquetFile(
                    seekable(self, stream), buffer_size=BLOCK_BYTES, pre_buffer=False
                )
            except (pa.ArrowException, UnicodeDecodeError) as error:
                raise InputError(f"{self.name} is not a whole Parquet file: {error}") from None

    def spans(self, size: int) -> list[Span]:
        if compression_of(self.path):
            return []
        spans, start, number, rows, held = [], 0, 1, 0, 0
        with self._file() as file:
            for end in range(1, file.num_row_groups + 1):
                group = file.metadata.row_group(end - 1)
                rows, held = rows + group.num_rows, held + group.total_byte_size
                if held >= size or end == file.num_row_groups:
                    spans.append(Span(start, end, number))
                    start, number, held = end, rows + 1, 0
        return spans

    def batches(self) -> Iterator[Batch]:
        with self._file() as file:
            roles = self.columns.require(file.schema_arrow.names, self.name)
            groups = range(self.span.start, self.span.end) if self.span else None
            done = self.first_number - 1
            for rows in file.iter_batches(BATCH_ROWS, groups, list(set(roles.values()))):
                cells = {role: rows[name].to_pylist() for role, name in roles.items()}
                numbers = range(done + 1, done + 1 + len(rows))
                done += len(rows)
                yield self.batch(cells, numbers, done / file.metadata.num_rows)

    def fetch(self, locations: np.ndarray) -> list[Record]:
        import pyarrow as pa

        with self._file() as file:
            sizes = [file.metadata.row_group(i).num_rows for i in range(file.num_row_groups)]
            starts = np.cumsum([1, *sizes])
            parts = []
            for group in np.unique(np.searchsorted(starts, locations, "right") - 1).tolist():
                start = starts[group]
                for rows in file.iter_batches(BATCH_ROWS, row_groups=[group]):
                    first, last = np.searchsorted(locations, [start, start + len(rows)])
                    parts.append(arrow_take(rows, locations[first:last] - start))
                    start += len(rows)
        return arrow_records(pa.Table.from_batches(parts))


def arrow_records(rows: Any) -> list[Record]:
    import pyarrow as pa

    table = pa.table(rows) if isinstance(rows, pa.RecordBatch) else rows
    return [ArrowRecord(row, table, index) for index, row in enumerate(table.to_pylist())]


def arrow_take(table: Any, indices: Any) -> Any:
    """Like `table.take`, which imports pandas in order to read a NumPy array."""
    import pyarrow as pa

    buffer = pa.py_buffer(np.ascontiguousarray(indices, np.int64))
    try:
        return table.take(pa.Array.from_buffers(pa.int64(), len(indices), [None, buffer]))
    except pa.ArrowNotImplementedError:  # for view types
        rows = [table.slice(0, 0), *(table.slice(index, 1) for index in indices)]
        if isinstance(table, pa.ChunkedArray):
            return pa.chunked_array([chunk for row in rows for chunk in row.chunks], table.type)
        joins = {pa.Table: pa.concat_tables, pa.RecordBatch: pa.concat_batches}
        return joins.get(type(table), pa.concat_arrays)(rows)


def _without_range_index(table: Any) -> Any:
    """pandas keeps a range index as metadata, which would now number the wrong rows."""
    metadata = table.schema.metadata or {}
    if b"pandas" not in metadata:
        return table
    notes = json.loads(metadata[b"pandas"])
    notes["index_columns"] = [name for name in notes["index_columns"] if isinstance(name, str)]
    return table.replace_schema_metadata(metadata | {b"pandas": json.dumps(notes)})


def _rejoined(records: list[Record]) -> Any:
    """The rows straight from their Arrow tables, or None unless they share their types."""
    import pyarrow as pa

    rows = [record for record in records if isinstance(record, ArrowRecord)]
    if len(rows) < len(records):
        return None
    tables = {id(row.table): row.table for row in rows}
    starts = dict(zip(tables, np.cumsum([0, *map(len, tables.values())]), strict=False))
    try:
        joined = pa.concat_tables(tables.values(), promote_options="default")
    except pa.ArrowException:
        return None
    if len(set(map(plain_name, joined.column_names))) < joined.num_columns and len(tables) > 1:
        return None
    order = [starts[id(row.table)] + row.index for row in rows]
    return _without_range_index(arrow_take(joined, order))


def _fits(kind: Any, depth: int = 0) -> bool:
    """Parquet has no empty struct, and its readers refuse deep nesting."""
    children = (kind.field(index).type for index in range(kind.num_fields))
    return (
        str(kind) != "struct<>" and depth < _DEEPEST and all(_fits(c, depth + 1) for c in children)
    )


def _column(values: list[Any]) -> Any:
    """Parquet allows one type a column, so values of mixed types are written as strings."""
    import pyarrow as pa

    kinds = {float if type(value) is int else type(value) for value in values if value is not None}
    try:
        if len(kinds) <= 1 and _fits((column := pa.array(values)).type):
            return column
    except (pa.ArrowException, OverflowError):
        pass
    return pa.array([None if value is None else as_string(value) for value in values], pa.string())


def write(records: list[Record], stream: BinaryIO, columns: Columns) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    table = _rejoined(records)
    if table is None:
        table = pa.table({str(name): _column(cells) for name, cells in as_columns(records).items()})
    pq.write_table(table, stream)

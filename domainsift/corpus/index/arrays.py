"""Named arrays in one Arrow IPC file: a single row, with a list for each array."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from domainsift.corpus.index.manifest import File

_LEAST_MAPPED_BYTES = 1 << 18  # a process may hold only so many maps


def pack(arrays: Mapping[str, np.ndarray]) -> Any:
    """The file's bytes. Arrow is handed buffers, because it imports pandas to read an array."""
    import pyarrow as pa

    def flat(array: np.ndarray) -> Any:
        buffers = [None, pa.py_buffer(np.ascontiguousarray(array).ravel())]
        return pa.Array.from_buffers(pa.from_numpy_dtype(array.dtype), array.size, buffers)

    lists = {
        name: pa.LargeListArray.from_arrays(flat(np.array([0, array.size])), flat(array))
        for name, array in arrays.items()
    }
    shapes = json.dumps({name: array.shape for name, array in arrays.items()})
    batch = pa.RecordBatch.from_arrays([*lists.values()], [*lists], metadata={"shapes": shapes})
    sink = pa.BufferOutputStream()
    with pa.ipc.new_file(sink, batch.schema) as writer:
        writer.write_batch(batch)
    return sink.getvalue()


def mapped(path: Path) -> Any:
    """The file's bytes. Unlike Python's and NumPy's maps, Arrow's hold no file open."""
    import pyarrow as pa

    small = path.stat().st_size < _LEAST_MAPPED_BYTES
    with (pa.OSFile if small else pa.memory_map)(str(path)) as file:
        return file.read_buffer()


def unpack(path: Path) -> dict[str, np.ndarray]:
    """Read-only views of the file."""
    import pyarrow as pa

    batch = pa.ipc.open_file(mapped(path)).get_batch(0)
    arrays = {}
    for name, shape in json.loads(batch.schema.metadata[b"shapes"]).items():
        values = batch[name].values
        kind = str(values.type).replace("halffloat", "f2").replace("float", "f4")
        arrays[name] = np.frombuffer(values.buffers()[1], kind, len(values)).reshape(shape)
        arrays[name].flags.writeable = False
    return arrays


def is_intact(folder: Path, file: File) -> bool:
    try:
        data = mapped(folder / file.name)
    except FileNotFoundError:
        return False
    return (len(data), zlib.crc32(data)) == (file.size, file.crc32)

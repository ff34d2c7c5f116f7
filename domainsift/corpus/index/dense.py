"""Giving an index's shards their dense vectors."""

import hashlib
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace

from domainsift.corpus.index.arrays import unpack
from domainsift.corpus.index.manifest import Contents, File, ShardEntry, VectorOrigin
from domainsift.corpus.index.shards import open_shard, pack_vectors
from domainsift.corpus.index.store import Store, name_for
from domainsift.corpus.pool import Pool
from domainsift.corpus.source import FileSource
from domainsift.corpus.vectors import Vectoriser
from domainsift.errors import InputError
from domainsift.workers import Workers


class Dense(NamedTuple):
    origin: VectorOrigin
    vectoriser: Vectoriser


def with_vector_files(
    store: Store,
    sources: Sequence[FileSource],
    contents: Sequence[Contents],
    dense: Dense,
    workers: Workers,
) -> list[Contents]:
    tasks, rows = [], 0
    for source, own in zip(sources, contents, strict=True):
        for entry in own.shards:
            tasks.append((source, entry, rows))
            rows += entry.rows
    dense.vectoriser.check_rows(rows)
    files = list(workers.step("Encoding", partial(_vector_file, store, dense), tasks))
    widths = sorted({unpack(store.shards / file.name)["vectors"].shape[1] for file in files} - {0})
    if len(widths) > 1:
        raise InputError(
            f"{dense.vectoriser.name} gives some vectors of {widths[0]} numbers and others of "
            f"{widths[1]}. Give all texts vectors of one length."
        )
    in_turn = iter(files)
    return [
        replace(own, shards=[replace(entry, vectors=next(in_turn)) for entry in own.shards])
        for own in contents
    ]


def _vector_file(store: Store, dense: Dense, task: tuple[FileSource, ShardEntry, int]) -> File:
    source, entry, first_row = task

    def packed() -> Any:
        shard = open_shard(store.shards, replace(entry, vectors=None), 0, "")
        return pack_vectors(dense.vectoriser(Pool([shard], [source]), first_row))

    if dense.origin == VectorOrigin():  # only the numbers themselves tell if they are the same
        data = packed()
        return store.saved(name_for(hashlib.sha256(data).hexdigest()), lambda: data)
    name = name_for(entry.file.name, dense.origin)
    is_current = entry.vectors and entry.vectors.name.startswith(name)
    return entry.vectors if entry.vectors and is_current else store.saved(name, packed)

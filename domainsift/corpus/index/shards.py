"""A shard as a file, and back. The file owes nothing to its source's name or place in the pool."""

from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from domainsift.corpus.cells import Categories
from domainsift.corpus.index.arrays import pack, unpack
from domainsift.corpus.index.manifest import ShardEntry
from domainsift.corpus.pool import Shard
from domainsift.corpus.tokens import Tokens
from domainsift.errors import InputError


def pack_shard(shard: Shard) -> Any:
    tokens = shard.tokens
    names = msgspec.json.encode({"labels": shard.labels.names, "domains": shard.domains.names})
    return pack(
        {
            "word_ids": tokens.ids,
            "offsets": tokens.offsets,
            "word_keys": tokens.word_keys,
            "spellings": np.frombuffer(tokens.spellings, np.uint8),
            "spelling_offsets": tokens.spelling_offsets,
            "text_keys": tokens.text_keys,
            "labels": shard.labels.codes,
            "domains": shard.domains.codes,
            "names": np.frombuffer(names, np.uint8),
            "locations": shard.locations,
        }
    )


def pack_vectors(vectors: np.ndarray) -> Any:
    kind = np.float16 if vectors.dtype == np.float16 else np.float32
    return pack({"vectors": vectors.astype(kind, copy=False)})


def open_shard(
    folder: Path, entry: ShardEntry, source_id: int, domain: str, labelled: bool = True
) -> Shard:
    """`domain` is for the rows that name none."""
    try:
        arrays = unpack(folder / entry.file.name)
        vectors = unpack(folder / entry.vectors.name)["vectors"] if entry.vectors else None
    except FileNotFoundError as error:
        raise InputError(
            f"{error.filename} is missing. If the index has just been updated, run this again."
        ) from None
    tokens = Tokens(
        arrays["word_ids"],
        arrays["offsets"],
        arrays["word_keys"],
        arrays["spellings"].tobytes(),
        arrays["spelling_offsets"],
        arrays["text_keys"],
    )
    names = msgspec.json.decode(arrays["names"].data)
    labels = Categories(arrays["labels"], names["labels"])
    shard = Shard(
        tokens,
        labels if labelled else Categories.missing(entry.rows),
        Categories(arrays["domains"], names["domains"]).filled(domain),
        np.broadcast_to(np.int32(source_id), entry.rows),
        arrays["locations"],
        vectors,
    )
    vars(shard)["reopen"] = partial(open_shard, folder, entry, source_id, domain, labelled)
    return shard

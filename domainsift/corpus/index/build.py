"""Bringing an index's shards up to date with its files, reading only what it lacks."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from domainsift.corpus.index.manifest import VERSION, Contents, Manifest, Reading, ShardEntry
from domainsift.corpus.index.shards import pack_shard
from domainsift.corpus.index.store import Store, name_for
from domainsift.corpus.pool import make_shard, read_batches, shards_worth
from domainsift.corpus.source import Batch, FileSource, digests
from domainsift.corpus.streams import compression_of
from domainsift.workers import Workers

SPAN_BYTES = 16 << 20


def take_digests(
    store: Store, sources: Sequence[FileSource], old: Manifest | None, workers: Workers
) -> None:
    """Give each source its digest. A file whose stamp is known is not read for it."""
    known = {(e.place(store.folder), e.stamp): e.digest for e in (old.sources if old else [])}
    notes = {source: name_for(ascii(source.path), source.stamp) for source in sources}
    for source in sources:
        source.digest = known.get((source.path, source.stamp)) or store.recall(notes[source], str)
    new = [source for source in sources if not source.digest]
    for source, digest in zip(new, digests(new, workers), strict=True):
        source.check_unchanged()
        source.digest = digest
        store.note(notes[source], digest)


def contents_of(
    store: Store,
    sources: Sequence[FileSource],
    reading: Reading,
    old: Manifest | None,
    workers: Workers,
) -> list[Contents]:
    """What each source holds. Files are known by content, so one that has moved is not read."""
    kept = _still_good(store, old, workers) if old and old.reading == reading else {}
    names = [_name(reading, source.path, source.digest) for source in sources]
    unread = {n: source for n, source in zip(names, sources, strict=True) if n not in kept}
    cut = workers.map(partial(_pieces, SPAN_BYTES), unread.values())
    tasks = [(name, piece) for name, own in zip(unread, cut, strict=True) for piece in own]
    parts: dict[str, list[Contents]] = {name: [] for name in unread}
    read = partial(_read, store, reading.placeholders, SPAN_BYTES)
    for (name, _), contents in zip(tasks, workers.step("Indexing", read, tasks), strict=True):
        parts[name].append(contents)
    return [kept[name] if name in kept else _joined(parts[name]) for name in names]


def _name(reading: Reading, path: Path, digest: str | None) -> str:
    """A file's ending says how its bytes are read, so it counts too."""
    ending = path.suffixes[-2:] if compression_of(path) else path.suffix
    return name_for(VERSION, reading, ending, digest)


def _still_good(store: Store, old: Manifest, workers: Workers) -> dict[str, Contents]:
    """Also notes each shard, so that of a damaged file's shards only the damaged are made again."""
    files = old.files
    intact = dict(zip(files, workers.map(store.holds, files), strict=True))
    kept = {}
    for entry in old.sources:
        shards = entry.contents.shards
        if all(intact[shard.file] for shard in shards):
            shards = [
                s if intact.get(s.vectors or s.file) else replace(s, vectors=None) for s in shards
            ]
            name = _name(old.reading, Path(entry.path), entry.digest)
            kept[name] = replace(entry.contents, shards=shards)
        else:
            for file in (file for shard in shards for file in (shard.file, shard.vectors) if file):
                store.note(Path(file.name).stem, file)
    return kept


def _joined(parts: list[Contents]) -> Contents:
    roles = sorted({role for part in parts for role in part.roles})
    return Contents(roles, [shard for part in parts for shard in part.shards])


def _pieces(size: int, source: FileSource) -> list[FileSource]:
    spans = source.spans(size) if source.size > size else []
    return [source.within(span) for span in spans] or [source]


def _read(store: Store, placeholders: bool, size: int, task: tuple[str, FileSource]) -> Contents:
    name, piece = task
    note = name_for(name, piece.span)
    contents = store.recall(note, Contents)
    if contents and all(store.holds(shard.file) for shard in contents.shards):
        return contents
    roles, shards = set[str](), []
    # A span is a little over its size, and should still make one shard.
    for group in shards_worth(read_batches([piece], roles), size + size // 4):
        piece.check_unchanged()
        first, last = int(group[0][1].locations[0]), int(group[-1][1].locations[-1])
        file = store.saved(name_for(name, first, last), partial(_packed, placeholders, group))
        shards.append(ShardEntry(sum(len(batch.texts) for _, batch in group), file))
    piece.check_unchanged()
    contents = Contents(sorted(roles), shards)
    store.note(note, contents)
    return contents


def _packed(placeholders: bool, group: list[tuple[int, Batch]]) -> Any:
    return pack_shard(make_shard([""], placeholders, group))

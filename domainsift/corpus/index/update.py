"""One run of `index`: which files and settings the index ends with, and the steps in order."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec import structs

from domainsift.corpus.columns import plain_name
from domainsift.corpus.index.build import contents_of, take_digests
from domainsift.corpus.index.dense import Dense, with_vector_files
from domainsift.corpus.index.manifest import (
    MANIFEST,
    VERSION,
    Contents,
    Manifest,
    Reading,
    SourceEntry,
    is_index,
    read_manifest,
)
from domainsift.corpus.index.store import Store
from domainsift.corpus.pipes import is_pipe
from domainsift.corpus.places import open_place, places_of
from domainsift.corpus.pool import check_roles
from domainsift.corpus.source import FileSource
from domainsift.errors import InputError
from domainsift.workers import Workers


def named_files(paths: Sequence[Path]) -> list[Path]:
    """Each file once, by its whole path. An index stands for its files."""
    files = []
    for place in (place for path in paths for place in places_of(path)):
        if is_pipe(place):
            raise InputError("An index copies rows from files, so it cannot read a pipe. Save it.")
        files += _files_of(read_manifest(place), place.resolve()) if is_index(place) else [place]
    whole = (f.resolve() if f.is_dir() else f.parent.resolve() / f.name for f in files)
    return list(dict.fromkeys(whole))


def _files_of(manifest: Manifest, folder: Path) -> list[Path]:
    return [entry.place(folder) for entry in manifest.sources]


@dataclass
class Update:
    store: Store
    replacing: bool  # the index's files and settings, rather than adding to them

    def __post_init__(self) -> None:
        folder = self.store.folder
        self.old = read_manifest(folder) if (folder / MANIFEST).exists() else None
        self.inherited = None if self.replacing else self.old

    def run(
        self,
        named: list[Path],
        asked: Reading,
        dense: Dense | None,
        workers: Workers,
        encoders: Workers,
    ) -> None:
        reading = self._reading(asked)
        sources = [open_place(f, reading.columns, "") for f in self._files(named)]
        take_digests(self.store, sources, self.old, workers)
        contents = contents_of(self.store, sources, reading, self.old, workers)
        check_roles(reading.columns, {role for own in contents for role in own.roles})
        origin = dense.origin if dense else self.inherited.vectors if self.inherited else None
        if dense:
            contents = with_vector_files(self.store, sources, contents, dense, encoders)
        elif origin:
            contents = self._with_given_vectors(sources)
        else:
            contents = list(map(_without_vectors, contents))
        entries = list(map(self._entry, sources, contents))
        self.store.commit(Manifest(VERSION, reading, origin, entries))

    def _reading(self, asked: Reading) -> Reading:
        if self.inherited is None:
            return asked
        for name, wanted in structs.asdict(asked).items():
            own = getattr(self.inherited.reading, name) or name.removesuffix("_column")
            if wanted and plain_name(wanted) != plain_name(own):
                raise InputError(
                    f"The index {self.store.folder} was built with another setting of `{name}`. "
                    "Drop it to add to the index, or give `replace` to build it anew."
                )
        return self.inherited.reading

    def _files(self, named: list[Path]) -> list[Path]:
        """As named if they include all that the index holds. Otherwise new files go last."""
        held = _files_of(self.inherited, self.store.folder) if self.inherited else []
        files = named if set(held) <= set(named) else list(dict.fromkeys(held + named))
        for file in files:
            if not file.exists():
                raise InputError(
                    f"{file} was indexed, and is missing. Put it back, or name all the files "
                    "that the index should hold, and give `replace`."
                )
        return files

    def _with_given_vectors(self, sources: list[FileSource]) -> list[Contents]:
        """A matrix's vectors belong to the very file that they were given for, not to its twin."""
        assert self.old is not None
        given = {entry.place(self.store.folder): entry for entry in self.old.sources}
        for source in sources:
            entry = given.get(source.path)
            files = [shard.vectors for shard in entry.contents.shards] if entry else []
            intact = all(file and self.store.holds(file) for file in files)
            if not entry or entry.digest != source.digest or not intact:
                raise InputError(
                    f"The index {self.store.folder} holds vectors, but none for {source.name} as "
                    "it is now. Give `vectors` for all rows or the `encoder` again, or `replace`."
                )
        return [given[source.path].contents for source in sources]

    def _entry(self, source: FileSource, contents: Contents) -> SourceEntry:
        source.check_unchanged()
        assert source.digest is not None
        path = Path(os.path.relpath(source.path, self.store.folder)).as_posix()
        return SourceEntry(path, source.stamp, source.digest, contents, str(source.path))


def _without_vectors(contents: Contents) -> Contents:
    shards = [structs.replace(shard, vectors=None) for shard in contents.shards]
    return structs.replace(contents, shards=shards)

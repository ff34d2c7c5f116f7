"""An index that is open for reading."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from domainsift.corpus.columns import Columns, plain_name
from domainsift.corpus.fingerprints import Stamp, stamp_of
from domainsift.corpus.index.arrays import is_intact
from domainsift.corpus.index.manifest import SHARDS, File, SourceEntry, read_manifest
from domainsift.corpus.index.shards import open_shard
from domainsift.corpus.places import open_place
from domainsift.corpus.pool import Pool
from domainsift.corpus.source import FileSource, Source
from domainsift.errors import InputError
from domainsift.workers import Workers


class SavedPool:
    """Keeps what no target changes: the maps, the checks passed, and the pool with its repeats."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).resolve()
        self.manifest = read_manifest(self.folder)
        self._shard_stamps()
        self._entries = {entry.place(self.folder): entry for entry in self.manifest.sources}
        self._sources: list[FileSource] = []
        self._intact: dict[File, Stamp] = {}
        self._pools: dict[Any, Pool] = {}

    def __fspath__(self) -> str:
        return str(self.folder)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.folder,)

    @property
    def files(self) -> list[Path]:
        """The files that were indexed, in order."""
        return list(self._entries)

    @property
    def encoder(self) -> str | None:
        """The name of the model that made the vectors, if one did."""
        return self.manifest.vectors.encoder if self.manifest.vectors else None

    @property
    def cure(self) -> str:
        return (
            f"To bring the index up to date, run: domainsift index {self.folder} -o {self.folder}"
        )

    def sources(self, columns: Columns) -> list[FileSource]:
        """The files, checked to be as they were read. `columns` are those that a user asks for."""
        columns = self._agreed(columns)
        self._sources = self._sources or [self._open(*item) for item in self._entries.items()]
        for source in self._sources:
            source.check_unchanged()
        sources = [source.in_domain("") for source in self._sources]
        for source in sources:
            source.columns = columns
        return sources

    def _agreed(self, asked: Columns) -> Columns:
        own = self.manifest.reading.columns
        for role in ("text", "label", "domain"):
            wanted, read = getattr(asked, role), getattr(own, role) or role
            if wanted and plain_name(wanted) != plain_name(read) and not asked.secondary:
                raise InputError(
                    f"The index {self.folder} took its {role}s from the column {read!r}, not "
                    f"{wanted!r}. Drop `{role}_column`, or build an index with it."
                )
        return replace(asked, text=own.text)

    def _open(self, path: Path, entry: SourceEntry) -> FileSource:
        if not path.exists():
            raise InputError(
                f"{path} is missing, and the index {self.folder} takes its rows from there. Put it "
                "back, or run domainsift index with --replace on the files where they are now."
            )
        source = open_place(path, self.manifest.reading.columns, "")
        source.index, source.digest = self, entry.digest
        source.stamp, source.size = entry.stamp, entry.stamp.size
        return source

    def pool_of(self, sources: Sequence[Source], workers: Workers, placeholders: bool) -> Pool:
        """The shards of some of the files that `sources` gave."""
        if placeholders != self.manifest.reading.placeholders:
            built, cure = ("without", "Drop") if placeholders else ("with", "Give")
            raise InputError(
                f"The index {self.folder} was built {built} `placeholders`. "
                f"{cure} it here too, or build another index."
            )
        self._check_shards(workers)
        files = cast(Sequence[FileSource], sources)
        key = tuple((file.path, file.domain, file.columns) for file in files)
        if (pool := self._pools.get(key)) is None:
            labelled = not sources[0].columns.ignore_labels
            shards = [
                open_shard(self.folder / SHARDS, entry, source_id, file.domain, labelled)
                for source_id, file in enumerate(files)
                for entry in self._entries[file.path].contents.shards
            ]
            self._pools[key] = pool = Pool(shards, sources, self.encoder)
        return pool

    def _check_shards(self, workers: Workers) -> None:
        """Compiled loops trust their input, so each file's checksum is taken once."""
        stamps = self._shard_stamps()
        unsure = [file for file, stamp in stamps.items() if self._intact.get(file) != stamp]
        verdicts = workers.step("Checking", partial(is_intact, self.folder / SHARDS), unsure)
        for file, intact in zip(unsure, verdicts, strict=True):
            if not intact:
                raise self._damaged(file, "fails its checksum, or a cluster's worker cannot see it")
            self._intact[file], self._pools = stamps[file], {}

    def _shard_stamps(self) -> dict[File, Stamp]:
        stamps = {}
        for file in self.manifest.files:
            try:
                stamps[file] = stamp = stamp_of(self.folder / SHARDS / file.name)
            except FileNotFoundError:
                raise self._damaged(file, "is missing") from None
            if stamp.size != file.size:
                raise self._damaged(file, f"has {stamp.size:,} of its {file.size:,} bytes")
        return stamps

    def _damaged(self, file: File, problem: str) -> InputError:
        if read_manifest(self.folder) != self.manifest:
            return InputError(f"The index {self.folder} has been updated. Open it again.")
        return InputError(
            f"The index is damaged: {self.folder / SHARDS / file.name} {problem}. {self.cure}"
        )

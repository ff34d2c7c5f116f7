"""The manifest, which alone says what an index holds."""

import os
from pathlib import Path

import msgspec

from domainsift.corpus.columns import Columns
from domainsift.corpus.fingerprints import Stamp
from domainsift.errors import InputError

VERSION = 1
"""Goes up with any change to the files' layout, to the tokeniser or to a key."""

MANIFEST = "domainsift-index.json"
SHARDS = "shards"
WORK = ".domainsift-work"


class File(msgspec.Struct, frozen=True):
    name: str
    size: int
    crc32: int


class ShardEntry(msgspec.Struct, frozen=True):
    rows: int
    file: File
    vectors: File | None = None


class Contents(msgspec.Struct, frozen=True):
    """What came of reading a file, or a span of it."""

    roles: list[str]  # which of label and domain had a column
    shards: list[ShardEntry]


class SourceEntry(msgspec.Struct, frozen=True):
    path: str  # from the index's folder
    stamp: Stamp
    digest: str
    contents: Contents
    absolute_path: str | None = None

    def place(self, folder: Path) -> Path:
        """The index may have moved together with its files, or without them."""
        beside = Path(os.path.normpath(folder / self.path))
        return beside if beside.exists() or not self.absolute_path else Path(self.absolute_path)


class Reading(msgspec.Struct, frozen=True):
    """The settings that shape a shard."""

    text_column: str | None = None
    label_column: str | None = None
    domain_column: str | None = None
    placeholders: bool = False

    @property
    def columns(self) -> Columns:
        return Columns(self.text_column, self.label_column, self.domain_column)


class VectorOrigin(msgspec.Struct, frozen=True):
    """With neither name, the vectors came from a matrix or an object, and cannot be made again."""

    encoder: str | None = None
    column: str | None = None


class Manifest(msgspec.Struct, frozen=True):
    version: int
    reading: Reading
    vectors: VectorOrigin | None
    sources: list[SourceEntry]

    @property
    def shards(self) -> list[ShardEntry]:
        return [shard for source in self.sources for shard in source.contents.shards]

    @property
    def files(self) -> list[File]:
        return [file for shard in self.shards for file in (shard.file, shard.vectors) if file]

    @property
    def roles(self) -> set[str]:
        return {role for source in self.sources for role in source.contents.roles}


class _Versioned(msgspec.Struct):
    version: int


def is_index(path: Path) -> bool:
    """Whether this is an index's folder, finished or not."""
    return os.path.exists(path / MANIFEST) or os.path.isdir(path / WORK)


def read_manifest(folder: Path) -> Manifest:
    try:
        data = (folder / MANIFEST).read_bytes()
        if (version := msgspec.json.decode(data, type=_Versioned).version) == VERSION:
            return msgspec.json.decode(data, type=Manifest)
    except (FileNotFoundError, NotADirectoryError):
        if is_index(folder):
            cure = "Run the same domainsift index command again, and it will go on from there"
            raise InputError(f"The index {folder} is unfinished. {cure}.") from None
        raise InputError(f"{folder} is not an index. Make one with domainsift index.") from None
    except (OSError, msgspec.DecodeError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"{folder / MANIFEST} cannot be read: {cause}. Delete it, and index the files again."
        ) from None
    raise InputError(
        f"The index {folder} has format version {version}, and this domainsift reads version "
        f"{VERSION}. Upgrade domainsift, or index the files again in another folder."
    )

"""A folder with one document in each file. A row's location is its file's number."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from domainsift.corpus.fingerprints import Hasher, Stamp, hashers_of_folder, stamp_of_folder
from domainsift.corpus.folders import files_below, is_document
from domainsift.corpus.source import LONGEST_TEXT, Batch, FileSource, Record
from domainsift.corpus.streams import BLOCK_BYTES, detect_encoding, first_bytes
from domainsift.errors import InputError


class Documents(FileSource):
    """A file's folder is its label, and the folders above that are its domain."""

    def _list(self) -> list[str]:
        start = len(os.path.join(self.path, ""))
        files = filter(is_document, files_below(self.path))
        return [file.as_posix()[start:] for file in files]

    @cached_property
    def _names(self) -> list[str]:
        return self._list()

    @property
    def files(self) -> list[Path]:
        return [self.path / name for name in self._names]

    def current_stamp(self) -> Stamp:
        return stamp_of_folder(self.path, self._list())

    def hashers(self) -> list[Hasher]:
        return hashers_of_folder(self.path, self._list())

    def error(self, number: int, problem: str) -> InputError:
        return InputError(f"{Path(self.name, self._names[number])}: {problem}")

    def batches(self) -> Iterator[Batch]:
        start, size, texts = 0, 0, []
        for end in range(1, len(self._names) + 1):
            texts.append(self._text(end - 1))
            size += len(texts[-1]) + 1
            if size >= BLOCK_BYTES or end == len(self._names):
                places = [self._place(name) for name in self._names[start:end]]
                cells = {role: [place.get(role) for place in places] for role in self._roles}
                yield self.batch(cells | {"text": texts}, range(start, end), end / len(self._names))
                start, size, texts = end, 0, []

    @cached_property
    def _roles(self) -> list[str]:
        deepest = max(self._names, key=lambda name: name.count("/"))
        named = {getattr(self.columns, role) or role: role for role in self._place(deepest)}
        return list(self.columns.among(named, self.name))

    @staticmethod
    def _place(name: str) -> dict[str, str]:
        domain, _, label = name.rpartition("/")[0].rpartition("/")
        return {role: value for role, value in [("label", label), ("domain", domain)] if value}

    def fetch(self, locations: np.ndarray) -> list[Record]:
        records = []
        for number in locations.tolist():
            name = self._names[number]
            cells = {"text": self._text(number)} | self._place(name)
            named = {getattr(self.columns, role) or role: cell for role, cell in cells.items()}
            records.append({"file": name} | named)
        return records

    def _text(self, number: int) -> str:
        data = first_bytes(self.path / self._names[number], LONGEST_TEXT + 1)
        if len(data) > LONGEST_TEXT:
            raise self.too_long(number, "document")
        try:
            return data.decode(detect_encoding(data))
        except UnicodeDecodeError as error:
            problem = f"this is not valid {error.encoding} text. Save it as UTF-8, or remove it."
            raise self.error(number, problem) from None

"""Standard input and other pipes. Chosen rows are read twice, so a pipe is saved first."""

import shutil
import sys
import tempfile
import weakref
from contextlib import nullcontext
from pathlib import Path

from domainsift.corpus.columns import Columns
from domainsift.corpus.formats import format_of, has_known_format, header
from domainsift.corpus.formats.delimited import Delimited
from domainsift.corpus.formats.json_array import opening_of
from domainsift.corpus.source import FileSource
from domainsift.corpus.streams import first_bytes
from domainsift.errors import InputError

STANDARD_INPUT = ("-", "/dev/stdin")

_PACKED = {b"\x1f\x8b": ".gz", b"\x28\xb5\x2f\xfd": ".zst", b"BZh91AY&SY": ".bz2"}
_BINARY = {b"PAR1\x15": ".parquet", b"PK\x03\x04": ".xlsx"}
_JSON_OPENINGS = (b'{"', b"[{", b'["')


def is_pipe(path: Path) -> bool:
    return str(path) in STANDARD_INPUT or path.is_fifo()


class _Scratch:
    """A folder that lasts as long as something refers to it."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="domainsift-"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


def open_pipe(pipe: Path, columns: Columns, domain: str) -> FileSource:
    is_standard = str(pipe) in STANDARD_INPUT
    name = "Standard input" if is_standard else str(pipe)
    try:
        scratch = _Scratch()
        path = scratch.path / (pipe.name if has_known_format(pipe) else "piped")
        with path.open("wb") as file, nullcontext() if is_standard else pipe.open("rb") as stream:
            shutil.copyfileobj(stream or sys.stdin.buffer, file)
    except OSError as error:
        cure = "Make room there, or set TMPDIR to another folder"
        raise InputError(
            f"{name} cannot be saved in {tempfile.gettempdir()}: {error.strerror}. {cure}."
        ) from None
    if not path.stat().st_size:
        raise InputError(f"{name} is empty. A pipe can be read once, and so serves one corpus.")
    try:
        path = path if has_known_format(path) else _renamed(path, columns)
        source = format_of(path).open(path, columns, domain)
    except InputError as error:
        raise InputError(f"{name} cannot be used. {error}") from None
    source.name, source.keeps = name, scratch
    return source


def _renamed(path: Path, columns: Columns) -> Path:
    """Give the file the ending that its content shows."""
    packing = _by_signature(path, _PACKED)
    path = path.rename(f"{path}{packing}")
    ending = _by_signature(path, _BINARY) or _text_ending(path, columns)
    return path.rename(path.with_name(f"piped{ending}{packing}"))


def _by_signature(path: Path, endings: dict[bytes, str]) -> str:
    start = first_bytes(path, 16)
    return next((ending for mark, ending in endings.items() if start.startswith(mark)), "")


def _text_ending(path: Path, columns: Columns) -> str:
    """A table that lacks the text column must not pass for lines of prose."""
    if opening_of(path).startswith(_JSON_OPENINGS):
        return ".json"
    lines = Delimited(path, columns, "").first_lines
    if (layout := header.find_header(lines, columns)) and layout.share_fitting(lines) > 0.5:
        return ".csv"
    for separator in header.SEPARATORS if len(lines) > 1 else "":
        names = tuple(header.split_line(lines[0], separator))
        like_header = len(names) > 1 and not any(name.startswith(" ") for name in names)
        if like_header and header.Layout(separator, 1, names).share_fitting(lines) > 0.9:
            return ".csv"
    return ".txt"

"""Opening files, plain or compressed, as bytes or as lines of text."""

import codecs
import io
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from domainsift.corpus.source import LONGEST_TEXT, FileSource, Span
from domainsift.errors import InputError

COMPRESSIONS = {".gz": "gzip", ".zst": "zstd", ".bz2": "bz2"}
BLOCK_BYTES = 1 << 20

_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_ENCODING_SAMPLE = 8 << 20
_MOST_UNPACKED = 512 << 20


def compression_of(path: Path) -> str | None:
    return COMPRESSIONS.get(path.suffix.lower())


@contextmanager
def _opened(path: Path, name: str) -> Iterator[tuple[BinaryIO, BinaryIO]]:
    try:
        with path.open("rb") as file:
            stream: BinaryIO = file
            if compression := compression_of(path):
                import pyarrow as pa

                stream = io.BufferedReader(pa.CompressedInputStream(file, compression))
            yield file, stream
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror or error}.") from None


@contextmanager
def reading(
    source: FileSource, span: Span | None = None
) -> Iterator[tuple[BinaryIO, Callable[[], float]]]:
    """Yield the file's bytes, decompressed, and a function that tells the share read so far."""
    with _opened(source.path, source.name) as (file, stream):
        if span:
            file.seek(span.start)
            stream = io.BytesIO(file.read(span.end - span.start))
        yield stream, lambda: file.tell() / max(source.size, 1)


def seekable(source: FileSource, stream: BinaryIO) -> BinaryIO:
    """Parquet and xlsx are read from the end, so a compressed one is unpacked in memory."""
    if stream.seekable():
        return stream
    data = stream.read(_MOST_UNPACKED + 1)
    if len(data) > _MOST_UNPACKED:
        limit = _MOST_UNPACKED >> 20
        raise InputError(f"{source.name} is over the limit of {limit} MB. Decompress it first.")
    return io.BytesIO(data)


def _could_be_western(data: bytes, strays: int) -> bool:
    """Windows-1252 accepts almost any bytes, so it would garble damaged UTF-8 or Cyrillic."""
    text = data.decode(errors="replace")
    fit_utf8, do_not = len(data) - len(text), text.count("\ufffd")
    return max(fit_utf8, strays) < do_not < 10 + len(data) / 4


def detect_encoding(sample: bytes, strays: int = 0) -> str:
    """Up to `strays` bytes that are not UTF-8 are damage, rather than a sign of Windows-1252."""
    import chardet

    guess = chardet.detect(sample, max_bytes=_ENCODING_SAMPLE, include_encodings=_ENCODINGS)
    encoding = "utf-8" if guess["encoding"] in (None, "ascii") else str(guess["encoding"])
    if encoding == "Windows-1252" and not _could_be_western(sample, strays):
        return "utf-8"  # which fails later, at the line to blame
    return encoding


def first_bytes(path: Path, count: int) -> bytes:
    with _opened(path, str(path)) as (_, stream):
        return stream.read(count)


def encoding_of(source: FileSource) -> str:
    return detect_encoding(first_bytes(source.path, _ENCODING_SAMPLE))


def text_lines(source: FileSource) -> Generator[tuple[list[str], float], None, None]:
    """Yield blocks of lines, with their line ends, and the share of the file read."""
    with reading(source, source.span) as (stream, share_read):
        data = stream.read(_ENCODING_SAMPLE)
        known = (source.span and source.span.encoding) or source.encoding
        encoding = source.encoding = known or detect_encoding(data)
        decoder = codecs.getincrementaldecoder(encoding)()
        unfinished, number = "", source.first_number
        while data or unfinished or decoder.getstate()[0]:
            try:
                text = unfinished + decoder.decode(data, final=not data)
            except UnicodeDecodeError as error:
                before = unfinished + error.object[: error.start].decode(error.encoding, "replace")
                problem = f"this is not valid {encoding} text. Save the file as UTF-8."
                raise source.error(number + before.count("\n"), problem) from None
            lines = io.StringIO(text, newline="").readlines()
            unfinished = lines.pop() if data and lines else ""
            number += len(lines)
            if len(unfinished) > LONGEST_TEXT:
                raise source.too_long(number, "line")
            yield lines, share_read()
            data = stream.read(max(BLOCK_BYTES, len(unfinished) // 2))


class _Recoded(io.RawIOBase):
    def __init__(self, blocks: Iterator[tuple[list[str], float]]) -> None:
        self._blocks, self._unread, self.share_read = blocks, io.BytesIO(), 0.0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not (count := self._unread.readinto(buffer)) and (block := next(self._blocks, None)):
            self._unread, self.share_read = io.BytesIO("".join(block[0]).encode()), block[1]
        return count


@contextmanager
def reading_as_utf8(source: FileSource) -> Iterator[tuple[BinaryIO, Callable[[], float]]]:
    """Like `reading`, for a file in another encoding."""
    with closing(text_lines(source)) as blocks:
        recoded = _Recoded(blocks)
        yield io.BufferedReader(recoded), lambda: recoded.share_read

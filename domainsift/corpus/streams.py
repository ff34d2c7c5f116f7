"""Opening files, plain or compressed, as bytes or as lines of text."""

import codecs
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from domainsift.corpus.source import FileSource, Span
from domainsift.errors import InputError

COMPRESSIONS = {".gz": "gzip", ".zst": "zstd"}
BLOCK_BYTES = 1 << 20
LONGEST_LINE = 64 << 20

_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_ENCODING_SAMPLE = 8 << 20


def compression_of(path: Path) -> str | None:
    return COMPRESSIONS.get(path.suffix.lower())


@contextmanager
def reading(
    source: FileSource, span: Span | None = None
) -> Iterator[tuple[BinaryIO, Callable[[], float]]]:
    """Yield the file's bytes, decompressed, and a function that tells the share read so far."""
    try:
        with source.path.open("rb") as file:
            stream: BinaryIO = file
            if span:
                file.seek(span.start)
                stream = io.BytesIO(file.read(span.end - span.start))
            elif compression := compression_of(source.path):
                import pyarrow as pa

                stream = io.BufferedReader(pa.CompressedInputStream(file, compression))
            yield stream, lambda: file.tell() / max(source.size, 1)
    except OSError as error:
        raise InputError(f"{source.name} cannot be read: {error.strerror or error}.") from None


def line_too_long(source: FileSource, number: int) -> InputError:
    return source.error(number, f"the line is over the limit of {LONGEST_LINE >> 20} MB. Split it.")


def _could_be_western(data: bytes) -> bool:
    """Windows-1252 accepts almost any bytes, so it would garble damaged UTF-8 or Cyrillic."""
    text = data.decode(errors="replace")
    fit_utf8, do_not = len(data) - len(text), text.count("\ufffd")
    return fit_utf8 < do_not < 10 + len(data) / 4


def _encoding_of(sample: bytes) -> str:
    import chardet

    guess = chardet.detect(sample, max_bytes=_ENCODING_SAMPLE, include_encodings=_ENCODINGS)
    encoding = "utf-8" if guess["encoding"] in (None, "ascii") else str(guess["encoding"])
    if encoding == "Windows-1252" and not _could_be_western(sample):
        return "utf-8"  # which fails later, at the line to blame
    return encoding


def encoding_of(source: FileSource) -> str:
    with reading(source) as (stream, _):
        return _encoding_of(stream.read(_ENCODING_SAMPLE))


def text_lines(source: FileSource) -> Iterator[tuple[list[str], float]]:
    """Yield blocks of lines, with their line ends, and the share of the file read."""
    with reading(source, source.span) as (stream, share_read):
        data = stream.read(_ENCODING_SAMPLE)
        encoding = (source.span and source.span.encoding) or _encoding_of(data)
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
            if len(unfinished) > LONGEST_LINE:
                raise line_too_long(source, number)
            yield lines, share_read()
            data = stream.read(max(BLOCK_BYTES, len(unfinished) // 2))

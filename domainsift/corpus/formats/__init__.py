"""The file formats, by ending."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO

from domainsift.corpus.columns import Columns
from domainsift.corpus.formats import delimited, json_array, json_lines, parquet, plain_text, xlsx
from domainsift.corpus.source import FileSource, Record
from domainsift.corpus.streams import COMPRESSIONS, compression_of
from domainsift.errors import InputError


@dataclass(frozen=True)
class Format:
    open: Callable[[Path, Columns, str], FileSource]
    write: Callable[[list[Record], BinaryIO, Columns], None]


JSON_LINES = Format(json_array.open_json, json_lines.write)
FORMATS = {
    ".jsonl": JSON_LINES,
    ".ndjson": JSON_LINES,
    ".json": Format(json_array.open_json, json_array.write),
    ".csv": Format(delimited.Delimited, partial(delimited.write, separator=",")),
    ".tsv": Format(delimited.Delimited, partial(delimited.write, separator="\t")),
    ".parquet": Format(parquet.Parquet, parquet.write),
    ".xlsx": Format(xlsx.Workbook, xlsx.write),
    ".txt": Format(plain_text.open_text, plain_text.write),
}
KNOWN_ENDINGS = f"{', '.join(FORMATS)}, each also with {' or '.join(COMPRESSIONS)}"


def without_compression(path: Path) -> Path:
    return path.with_suffix("") if compression_of(path) else path


def has_known_format(path: Path) -> bool:
    return without_compression(path).suffix.lower() in FORMATS


def format_of(path: Path) -> Format:
    if not has_known_format(path):
        raise InputError(f"The name {path} shows no known format. Use one of: {KNOWN_ENDINGS}.")
    return FORMATS[without_compression(path).suffix.lower()]

"""The files below a folder, and whether its text files hold one document each or one a line."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median_low

from domainsift.corpus.columns import Columns
from domainsift.corpus.formats import without_compression
from domainsift.corpus.formats.plain_text import PlainText, open_text
from domainsift.corpus.index.manifest import is_index
from domainsift.corpus.streams import BLOCK_BYTES, first_bytes
from domainsift.errors import InputError

_MANY = 100
_SAMPLED = 15
_DOCUMENT_ENDING = re.compile(r"(\.(txt|text|md|rst|\d+))?", re.IGNORECASE)
_COMPANION = re.compile(
    r"\..*|~\$.*|__MACOSX|__pycache__|_SUCCESS|Thumbs\.db|desktop\.ini|dataset_infos?\.json"
    r"|(readme|licen[cs]e)(\.(txt|md|rst))?",
    re.IGNORECASE,
)


def is_companion(path: Path) -> bool:
    """Whether this is hidden, or one of the files that come with data and are none."""
    return bool(_COMPANION.fullmatch(path.name))


def is_document(path: Path) -> bool:
    return bool(_DOCUMENT_ENDING.fullmatch(without_compression(path).suffix))


def files_below(folder: Path, above: Sequence[Path] = ()) -> Iterator[Path]:
    """In order of name. An index inside a folder is no part of that folder's data."""
    if (real := folder.resolve()) in above:  # a link that leads back up
        return
    try:
        with os.scandir(folder) as entries:
            found = sorted((entry.name, entry.is_dir()) for entry in entries)
    except PermissionError as error:
        raise InputError(f"{folder} cannot be read: {error.strerror}.") from None
    for name, is_folder in found:
        path = folder / name
        if is_companion(path) or (is_folder and is_index(path)):
            continue
        yield from files_below(path, [*above, real]) if is_folder else [path]


def are_documents(texts: Sequence[Path], tables: int, folder: Path) -> bool:
    """Documents are many and short, or sorted into classes. Lists of lines are few and long."""
    if not texts or (tables and len(texts) < _MANY):
        return False
    parents = {text.parent for text in texts}
    in_classes = parents != {folder} and len(texts) >= 2 * len(parents)
    sample = texts[:: len(texts) // _SAMPLED + 1]
    lines = median_low(map(_lines_in, sample))
    return lines < max(len(texts), _MANY * in_classes) and not all(map(_is_table, sample))


def _lines_in(path: Path) -> float:
    data = first_bytes(path, BLOCK_BYTES)
    filled = sum(bool(line.strip(b" \t\0")) for line in data.splitlines())
    return filled if len(data) < BLOCK_BYTES else float("inf")


def _is_table(path: Path) -> bool:
    return not isinstance(open_text(path, Columns(), ""), PlainText)

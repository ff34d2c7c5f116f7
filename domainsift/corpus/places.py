"""What a path stands for: files, pipes, folders of documents and indexes."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path

from domainsift.corpus.columns import Columns
from domainsift.corpus.documents import Documents
from domainsift.corpus.folders import are_documents, files_below, is_companion, is_document
from domainsift.corpus.formats import KNOWN_ENDINGS, format_of, has_known_format
from domainsift.corpus.index.manifest import is_index
from domainsift.corpus.pipes import is_pipe, open_pipe
from domainsift.corpus.source import FileSource
from domainsift.errors import InputError, note, some_of

DOCUMENTS = "documents:"
"""Before a folder's path, this says that each of its text files is one document."""

_DOUBTFUL_FILES = 10  # so many text files could well be long documents


def places_of(path: Path) -> list[Path]:
    """A folder among the places is an index, or else holds documents."""
    name = str(path)
    if os.path.isfile(path) or is_index(path) or is_pipe(path):
        return [path]
    if os.path.isdir(path):
        places = _in_folder(path)
        problem = (
            f"The folder {path} holds no data files. These are: {KNOWN_ENDINGS}. {_hint(path)}"
        )
    elif os.path.exists(path):
        raise InputError(f"{path} is not a regular file. Name a file, a folder or a pipe.")
    elif name.startswith(DOCUMENTS) and os.path.isdir(name.removeprefix(DOCUMENTS)):
        places = _as_documents(Path(name.removeprefix(DOCUMENTS)))
        problem = f"{path} finds no text files. They end in .txt, .text, .md, .rst or nothing."
    else:
        places = _matching(name)
        problem = f"No data file or folder matches {name[:200]!r}. Check the path."
    if not places:
        raise InputError(problem)
    return places


def _hint(folder: Path) -> str:
    return f"If each text file is one document, give {DOCUMENTS}{folder}"


def _matching(pattern: str) -> list[Path]:
    """As the shell's expansion would be read, except that `**` finds the files itself."""
    places = []
    for match in map(Path, sorted(glob.glob(pattern, recursive=True))):
        if is_companion(match) or any(map(is_index, match.parents[:2])):
            continue
        if match.is_file() or is_index(match):
            places.append(match)
        elif match.is_dir():
            places += files_below(match) if "**" in pattern else _in_folder(match)
    return _readable(list(dict.fromkeys(places)), pattern)


def _texts_and_others(files: Iterable[Path]) -> tuple[list[Path], list[Path]]:
    texts: list[Path] = []
    others: list[Path] = []
    for file in files:
        (texts if is_document(file) else others).append(file)
    return texts, others


def _in_folder(folder: Path) -> list[Path]:
    files = list(files_below(folder))
    texts, others = _texts_and_others(files)
    tables = sum(map(has_known_format, others))
    if are_documents(texts, tables, folder):
        return [folder, *_readable(others, str(folder))]
    places = _readable(files, str(folder))
    if len(places) >= _DOUBTFUL_FILES and not tables:
        note(f"Took each line of the text files in {folder} as a row. {_hint(folder)}")
    return places


def _as_documents(folder: Path) -> list[Path]:
    texts, others = _texts_and_others(files_below(folder))
    _note_unread(others, str(folder), "are not text files")
    return [folder] if texts else []


def _readable(files: list[Path], where: str) -> list[Path]:
    known = {file: has_known_format(file) or file.is_dir() for file in files}
    _note_unread([file for file in files if not known[file]], where, "end in no known format")
    return [file for file in files if known[file]]


def _note_unread(files: list[Path], where: str, why: str) -> None:
    if files:
        note(f"Passed over the files of {where} that {why}: {some_of([f.name for f in files])}.")


def open_place(place: Path, columns: Columns, domain: str) -> FileSource:
    if is_pipe(place):
        return open_pipe(place, columns, domain)
    return (Documents if place.is_dir() else format_of(place).open)(place, columns, domain)

"""From what a user names as a corpus to the sources that it stands for."""

import glob
import os
from collections import Counter
from collections.abc import Mapping, Sequence, Sized
from pathlib import Path
from typing import Any

from domainsift.corpus.columns import Columns, plain_name
from domainsift.corpus.formats import has_known_format, without_compression
from domainsift.corpus.index.manifest import is_index
from domainsift.corpus.index.saved import SavedPool
from domainsift.corpus.memory import MemorySource
from domainsift.corpus.pipes import STANDARD_INPUT
from domainsift.corpus.places import DOCUMENTS, open_place, places_of
from domainsift.corpus.source import FileSource, Source
from domainsift.errors import InputError


def paths_in(corpus: Any) -> list[Path] | None:
    """The paths that `corpus` names, or None if it is text or a table.

    A list of strings is text, unless most of them name data files or folders.
    """
    if isinstance(corpus, str | os.PathLike):
        return [Path(corpus)]
    if not isinstance(corpus, list | tuple):
        return None
    first = corpus[:50]
    if 2 * sum(map(_is_path, first)) > len(first) and all(
        isinstance(item, str | os.PathLike) for item in corpus
    ):
        return [Path(item) for item in corpus]
    return None


def _is_path(item: Any) -> bool:
    if not isinstance(item, str):
        return isinstance(item, os.PathLike)
    if os.path.isdir(item.removeprefix(DOCUMENTS)):
        return item.strip(".") != ""
    if len(item.split()) != 1 or "://" in item:
        return os.path.isfile(item)
    is_glob = "/" in item and "*" in item and any(glob.iglob(item))
    return is_glob or has_known_format(Path(item))


def several(corpora: Any) -> list[Any]:
    """Split a list of paths, or of corpora, into its items. Anything else is one corpus."""
    is_list = isinstance(corpora, list | tuple) and len(corpora) > 0
    if is_list and (paths_in(corpora) or all(_is_corpus(c) or _is_path(c) for c in corpora)):
        return list(corpora)
    return [corpora]


def _is_corpus(item: Any) -> bool:
    if isinstance(item, Mapping):  # a dict of columns, rather than one row
        return bool(item) and all(map(_is_corpus, item.values()))
    return isinstance(item, Sized) and not isinstance(item, str | bytes)


def input_files(*groups: Sequence[Source]) -> list[Path]:
    sources = (source for group in groups for source in group if isinstance(source, FileSource))
    return [file for source in sources for file in source.files]


def open_sources(corpus: Any, name: str, columns: Columns, **given: Any) -> list[Source]:
    """`given` may hold a `label` and a `domain` for each row of a corpus in memory."""
    given = {role: values for role, values in given.items() if values is not None}
    paths = paths_in(corpus)
    if paths is None:
        return [MemorySource(name, corpus, columns, given)]
    for role in given:
        raise InputError(f"`{role}s` goes with texts in memory. For files, use `{role}_column`.")
    items = corpus if isinstance(corpus, list | tuple) else [corpus]
    already_open = {Path(item): item for item in items if isinstance(item, SavedPool)}
    indexes, files = {}, []
    places = [place for path in paths for place in places_of(path)]
    for place in places:
        if is_index(place):
            index = already_open[place] if place in already_open else SavedPool(place)
            indexes[place] = index.sources(columns)
        files += [source.path for source in indexes[place]] if place in indexes else [place]
    domains = iter(domain_names(files))
    sources: list[Source] = []
    for place in places:
        if place in indexes:
            sources += [source.in_domain(next(domains)) for source in indexes[place]]
        else:
            sources.append(open_place(place, columns, next(domains)))
    _check_one_text_column(sources)
    return sources


def _check_one_text_column(sources: list[Source]) -> None:
    names = sorted({plain_name(source.columns.text_names[0]) for source in sources})
    if len(names) > 1:
        raise InputError(
            f"Some of these files have their text in the column {names[0]!r}, and others in "
            f"{names[1]!r}. Give one `text_column`, the one that the index was built with."
        )


def _stem(path: Path) -> Path:
    path = Path(
        os.path.abspath(
            "stdin" if str(path) in STANDARD_INPUT else str(path).removeprefix(DOCUMENTS)
        )
    )
    return path if os.path.isdir(path) else without_compression(path).with_suffix("")


def domain_names(files: list[Path]) -> list[str]:
    """Each file's stem. Files in different folders that share a stem get their folder too."""
    places = [_stem(file) for file in files]
    uses = Counter(place.name for place in set(places))
    common = os.path.commonpath([place.parent for place in places])
    return [
        place.name if uses[place.name] == 1 else place.relative_to(common).as_posix()
        for place in places
    ]

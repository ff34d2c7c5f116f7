"""From what a user names as several corpora to their texts, each read once."""

import os
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from domainsift.api.vectors import VectorSupply
from domainsift.corpus.cells import MISSING
from domainsift.corpus.columns import Columns, find_column
from domainsift.corpus.inputs import domain_names, input_files, open_sources, paths_in, several
from domainsift.corpus.matrices import is_matrix, matrix_pool
from domainsift.corpus.pool import Pool, Texts, read_pool
from domainsift.errors import InputError
from domainsift.models.comparison import Corpus
from domainsift.models.settings import CommonSettings
from domainsift.workers import Workers

MOST_CORPORA = 2000


class CorpusReader:
    def __init__(self, workers: Workers, settings: CommonSettings) -> None:
        self._workers, self._settings = workers, settings
        self.files: list[Path] = []
        self._first: tuple[str, int | None] | None = None

    def several(self, corpora: Any, columns: Columns) -> list[Corpus]:
        """A mapping or a list names the corpora. One corpus stands for its domains."""
        if isinstance(corpora, Mapping) and not _is_table(corpora, columns):
            named = {str(name): corpus for name, corpus in corpora.items()}
        elif len(listed := _listed(corpora)) > 1:
            named = dict(zip(_names(listed), listed, strict=True))
        else:
            return self._domains(listed[0], columns)
        _check_count(len(named))
        return [self.one(name, corpus, columns) for name, corpus in named.items()]

    def one(self, name: str, corpus: Any, columns: Columns) -> Corpus:
        pool, has_word_order = self._read(name, corpus, columns)
        return Corpus(name, Texts.filled(pool.as_domain(name)), has_word_order)

    def _domains(self, corpus: Any, columns: Columns) -> list[Corpus]:
        pool, _ = self._read("The corpus", corpus, columns)
        rows, names = Texts.filled(pool).rows, pool.domains.names
        _check_count(len(names))
        codes = pool.domains.codes[rows]
        if len(names) < 2 or (codes == MISSING).any():
            raise InputError(
                "Give two or more corpora, or one in which every row has a domain and there are "
                "several. Name their column with `domain_column`."
            )
        groups = np.split(
            rows[np.argsort(codes, kind="stable")],
            np.bincount(codes, minlength=len(names)).cumsum(),
        )
        return [Corpus(name, Texts(pool, own)) for name, own in zip(names, groups, strict=False)]

    def _read(self, name: str, corpus: Any, columns: Columns) -> tuple[Pool, bool]:
        labels = None
        if (
            isinstance(corpus, tuple)
            and len(corpus) == 2
            and not isinstance(corpus[0], str | os.PathLike | Mapping)
        ):
            corpus, labels = corpus
        elif isinstance(corpus, Mapping) and (matrices := list(filter(is_matrix, corpus.values()))):
            corpus, labels = (
                matrices[0],
                corpus.get(find_column(corpus, columns.label or "label", name)),
            )
        labels = None if columns.ignore_labels else labels
        self._check_like_the_first(name, corpus.shape[-1] if is_matrix(corpus) else None)
        if is_matrix(corpus):
            if self._settings.representation in ("embeddings", "encoder"):
                raise InputError(
                    f"The `representation` {self._settings.representation} needs text, and {name} "
                    "is a matrix of counts."
                )
            return matrix_pool(corpus, name, labels), False
        sources = open_sources(corpus, name, columns, label=labels)
        self.files += input_files(sources)
        return read_pool(sources, self._workers, self._settings.placeholders), True

    def _check_like_the_first(self, name: str, width: int | None) -> None:
        first, first_width = self._first = self._first or (name, width)
        if width != first_width:
            kinds = [
                "text" if w is None else f"a matrix of {w:,} terms" for w in (first_width, width)
            ]
            raise InputError(
                f"{first} is {kinds[0]}, and {name} is {kinds[1]}. "
                "Give all as text, or count all with one vocabulary."
            )


def _is_table(corpora: Mapping[Any, Any], columns: Columns) -> bool:
    found = columns.among(corpora, "The corpus")
    return "text" in found and ("label" in found or "domain" in found)


def _listed(corpora: Any) -> list[Any]:
    if isinstance(corpora, list | tuple) and corpora and any(map(is_matrix, corpora)):
        return list(corpora)
    return several(corpora)


def _names(corpora: list[Any]) -> list[str]:
    """Files and folders go by their stems, and other corpora by their positions."""
    paths = paths_in(corpora)
    names = domain_names(paths) if paths else list(map(str, range(len(corpora))))
    if len(set(names)) < len(names):
        names = [str(path) for path in paths or []]
    return [
        f"{name} ({names[:place].count(name) + 1})" if name in names[:place] else name
        for place, name in enumerate(names)
    ]


def _check_count(count: int) -> None:
    if count > MOST_CORPORA:
        raise InputError(
            f"There are {count:,} corpora, and the limit is {MOST_CORPORA:,}. "
            "Give fewer, or check `domain_column`."
        )


def with_vectors_for(
    sources: list[Corpus], targets: list[Corpus], supply: VectorSupply, workers: Workers
) -> list[Corpus]:
    """The sources, and then the targets. Domains of one corpus share its vectors."""
    corpora = [*sources, *targets]
    named = [{id(c.texts.pool): c for c in own}.values() for own in (sources, targets)]
    before = [{corpus.name: corpus.texts.pool for corpus in own} for own in named]
    after = chain(*supply.hand(before[0], before[1], workers))
    handed = dict(zip((id(pool) for own in before for pool in own.values()), after, strict=True))
    return [replace(c, texts=Texts(handed[id(c.texts.pool)], c.texts.rows)) for c in corpora]


def filled(corpus: Corpus) -> Corpus:
    if not len(corpus.texts):
        raise InputError(f"{corpus.name} is empty. Give it some texts.")
    return corpus

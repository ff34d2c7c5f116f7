"""`select`."""

import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from numbers import Real
from pathlib import Path
from typing import Any

import torch

from domainsift import defaults
from domainsift.api.arguments import (
    open_targets,
    read_targets,
    selection_settings,
    with_vectors_for,
)
from domainsift.api.report import check_report, repeating
from domainsift.api.vectors import VectorSupply
from domainsift.corpus.columns import Columns
from domainsift.corpus.inputs import input_files, open_sources, several
from domainsift.corpus.memory import as_list
from domainsift.corpus.output import check_output
from domainsift.corpus.pool import Texts, read_pool
from domainsift.corpus.source import Source
from domainsift.errors import InputError
from domainsift.kernels.devices import torch_workers
from domainsift.selection import run
from domainsift.selection.result import Selection
from domainsift.selection.summary import summarise
from domainsift.workers import Progress


def select(
    pool: Any,
    target: Any,
    n: int,
    *,
    labels: Iterable[Any] | None = None,
    domains: Iterable[Any] | None = None,
    method: str = "auto",
    representation: str = "auto",
    metric: str = "auto",
    word_vectors: str | os.PathLike[str] | None = None,
    autoencoder: str | os.PathLike[str] | None = None,
    epochs: int = defaults.EPOCHS,
    encoder: Any = None,
    vectors: Any = None,
    target_vectors: Any = None,
    seed: int = 0,
    device: str | torch.device = "auto",
    extend: Any = None,
    target_weights: Sequence[float] | None = None,
    no_labels: bool = False,
    balance_labels: bool = False,
    keep_duplicates: bool = False,
    sample: bool = False,
    subset_size: int = defaults.SUBSET_SIZE,
    subsets: int = defaults.SUBSETS,
    smoothing: float = defaults.SMOOTHING,
    vocabulary_size: int | None = None,
    stop_words: str | os.PathLike[str] | Iterable[str] | None = "auto",
    min_word_length: int | None = None,
    placeholders: bool = False,
    text_column: str | None = None,
    label_column: str | None = None,
    domain_column: str | None = None,
    output: str | os.PathLike[str] | None = None,
    report: str | os.PathLike[str] | None = None,
    cluster: Any = None,
    progress: Progress | None = None,
) -> Selection:
    """Choose the n rows of `pool` to train on, for a model that will run on text like `target`.

    A corpus is a path (file, folder or glob), an `Index` or its folder, a sequence of strings, a
    dict of columns, or a pandas, polars, Arrow or Hugging Face table.

    Args:
        pool: A corpus, or a list of paths.
        target: A corpus, or a list of corpora, each of which is served. Its labels are not read.
        n: How many different rows to return.
        labels, domains: One for each row of a pool in memory. None marks a missing one.
        method: `auto` (`guided` if the pool has labels, else `coverage`), `guided`, `coverage`,
            `subset`, `instance`, `domain`, `importance`, `random` or `balanced`.
        representation: `terms`, `embeddings`, `autoencoder`, `encoder` or `vectors`. By default
            the one whose source is given, or else `terms`.
        metric: For `subset`, `instance`, `domain` and the summary: `js`, `kl`, `chi2`, `cosine`
            or `proxy-a`. By default `js` on terms, and `cosine` on the other representations.
        word_vectors: For `embeddings`: a GloVe, word2vec or fastText text file.
        autoencoder: A file that holds one. If there is no such file, one is trained and saved.
        epochs: How long an autoencoder is trained.
        encoder: A sentence-transformers model's name or folder, or an object with `encode`.
        vectors, target_vectors: One for each row: a matrix, an `.npy` file or a column's name.
            Several targets take a list, or one column.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        extend: Earlier picks, as a corpus or a `Selection`, or a list of those. They are matched
            by text, and n more rows are returned.
        target_weights: Each target's share of the picks. Equal by default.
        no_labels: Choose as if the pool had no labels.
        balance_labels: Pick equally from each class, as far as its rows go.
        keep_duplicates: Allow repeats, and copies of target texts.
        sample: For `importance`: draw rows by their weights, rather than take the highest.
        subset_size, subsets: For `subset`: the paper's s and m.
        smoothing: For `kl` and `chi2`: the share of the target spread evenly over all terms.
        vocabulary_size: How many of the most frequent words a metric counts. 10,000 by default.
        stop_words: `auto` (what suits the method), `english`, `none`, a file, or the words.
        min_word_length: Drop words with fewer characters.
        placeholders: Make all URLs one word, and likewise user names and hashtags.
        text_column, label_column, domain_column: If not named `text`, `label` and `domain`.
        output: A file to write the rows to. It is checked before any work is done.
        report: An HTML file to write, which shows the result in tables and plots.
        cluster: A Dask scheduler's address, or a client, whose workers score an index's shards.
        progress: Called with the name of the current step and the share of it that is done.

    Raises:
        InputError: With the cause and the cure.
    """
    arguments = dict(locals())
    settings = selection_settings(**arguments)
    supply = VectorSupply(settings, arguments)
    columns = Columns(text_column, label_column, domain_column)
    if no_labels:
        columns, labels = replace(columns, label=None, ignore_labels=True), None
    sources = open_sources(pool, "The pool", columns, label=labels, domain=domains)
    target_sources = open_targets(target, Columns(text_column, secondary=True, ignore_labels=True))
    weights = _weights(target_weights, len(target_sources))
    earlier_sources = _open_earlier(extend, replace(columns, secondary=True))
    inputs = input_files(sources, earlier_sources, *target_sources.values())
    if isinstance(stop_words, str | os.PathLike) and not isinstance(settings.stop_words, str):
        inputs.append(Path(stop_words).absolute())
    inputs += [Path(file).absolute() for file in (word_vectors, autoencoder) if file]
    if output is not None:
        check_output(Path(output), inputs)
    check_report(report, inputs)

    with torch_workers(progress, cluster) as workers:
        targets = read_targets(target_sources, weights, settings, workers)
        earlier = None
        if earlier_sources:
            earlier = Texts.filled(read_pool(earlier_sources, workers, placeholders))
        rows = read_pool(sources, workers, placeholders)
        rows, targets = with_vectors_for(rows, targets, supply, workers)
        usable, settings = run.find_usable(rows, targets, earlier, settings)
        job = run.make_job(usable.texts, targets, earlier, settings, workers)
        picks = run.pick(job)
        summary = summarise(job, picks.rows, usable.set_aside)
        selection = Selection(*picks, summary, settings, rows.locate(picks.rows), inputs)
        if output is not None:
            selection.write(output)
        if report is not None:
            from domainsift.evaluation.reports.selection import selection_page

            page = selection_page(job, selection)
            page.write(Path(report), repeating(arguments, asdict(settings)))
    return selection


def _weights(weights: Sequence[float] | None, targets: int) -> list[float]:
    weights = [1.0] * targets if weights is None else as_list(weights, "`target_weights`")
    if len(weights) != targets or not all(
        isinstance(w, Real) and 0 < float(w) < math.inf for w in weights
    ):
        raise InputError(f"`target_weights` needs a positive number for each of {targets} targets.")
    return list(map(float, weights))


def _open_earlier(extend: Any, columns: Columns) -> list[Source]:
    corpora = [] if extend is None else several(extend)
    rows = (corpus.records() if isinstance(corpus, Selection) else corpus for corpus in corpora)
    return [source for corpus in rows for source in open_sources(corpus, "`extend`", columns)]

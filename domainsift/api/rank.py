"""`rank`."""

import os
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from domainsift import defaults
from domainsift.api.arguments import settings_from
from domainsift.api.corpora import CorpusReader, filled, with_vectors_for
from domainsift.api.report import check_report, repeating
from domainsift.api.vectors import VectorSupply
from domainsift.corpus.columns import Columns
from domainsift.errors import InputError, whole_number
from domainsift.evaluation.reports.corpora import ranking_page
from domainsift.kernels.devices import torch_workers
from domainsift.models.comparison import Comparison, DistanceSettings
from domainsift.selection.sources.panel import Panel
from domainsift.selection.sources.rankers import signals_of
from domainsift.selection.sources.result import Ranking
from domainsift.selection.sources.run import rank_sources
from domainsift.selection.sources.screening import screen
from domainsift.workers import Progress


def rank(
    sources: Any,
    target: Any,
    *,
    method: str = "auto",
    metrics: str | Iterable[str] | None = None,
    top: int | None = None,
    representation: str = "auto",
    word_vectors: str | os.PathLike[str] | None = None,
    autoencoder: str | os.PathLike[str] | None = None,
    epochs: int = defaults.EPOCHS,
    encoder: Any = None,
    vectors: Any = None,
    target_vectors: Any = None,
    seed: int = 0,
    device: str | torch.device = "auto",
    sample_size: int = defaults.SAMPLE_SIZE,
    smoothing: float = defaults.SMOOTHING,
    vocabulary_size: int | None = None,
    stop_words: str | os.PathLike[str] | Iterable[str] | None = "auto",
    min_word_length: int | None = None,
    placeholders: bool = False,
    text_column: str | None = None,
    label_column: str | None = None,
    domain_column: str | None = None,
    report: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Ranking:
    """Rank labelled corpora by the error that a classifier trained on each would make on `target`.

    The classifier is a logistic regression on tf-idf of words and pairs, with balanced classes.

    Args:
        sources: A mapping of names to labelled corpora, a list of them, or one corpus whose
            domains are ranked. A corpus is as for `select`, or a pair of texts and labels. A
            sparse matrix of counts may take the place of the texts.
        target: A corpus. Its labels are not read.
        method: `auto`, `agreement`, `cmek`, or the name of any metric of `distances`.
        metrics: For `cmek`: the distances to predict from, in place of the paper's four.
        top: Recommend so many sources. By default, as many as did best in the backtest.
        representation, word_vectors, autoencoder, epochs, encoder, vectors, target_vectors: What a
            metric compares, as for `distances`.
        sample_size, smoothing, vocabulary_size, stop_words, min_word_length: As for `distances`.
        report: An HTML file to write, which shows the result in tables and plots.
        seed, device, placeholders, text_column, label_column, domain_column, progress: As for
            `select`.

    Raises:
        InputError: With the cause and the cure.
    """
    arguments = dict(locals())
    settings = settings_from(DistanceSettings, arguments)
    supply = VectorSupply(settings, arguments)
    listed = None if metrics is None else [metrics] if isinstance(metrics, str) else list(metrics)
    signals = signals_of(method, listed, settings.representation)
    top = None if top is None else whole_number("top", top, 1)
    with torch_workers(progress) as workers:
        reader = CorpusReader(workers, settings)
        unlabelled = Columns(text_column, secondary=True, ignore_labels=True)
        wanted = filled(reader.one("The target", target, unlabelled))
        given = reader.several(sources, Columns(text_column, label_column, domain_column))
        check_report(report, reader.files)
        *given, wanted = with_vectors_for(given, [wanted], supply, workers)
        kept, classes, notes = screen(given, wanted)
        if top is not None and top > len(kept):
            raise InputError(f"`top` is {top}, but {len(kept)} sources can be ranked. Lower it.")
        panel = Panel(Comparison([*kept, wanted], settings, workers), classes)
        used = {"method": method, "metrics": listed, "top": top} | asdict(settings)
        ranking = rank_sources(panel, signals, top, notes, used)
    if report is not None:
        ranking_page(ranking).write(Path(report), repeating(arguments, used))
    return ranking

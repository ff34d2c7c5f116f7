"""`distance` and `distances`."""

import os
from collections.abc import Iterable
from dataclasses import asdict
from itertools import combinations
from pathlib import Path
from typing import Any

import torch

from domainsift import defaults
from domainsift.api.arguments import settings_from
from domainsift.api.corpora import CorpusReader, filled, with_vectors_for
from domainsift.api.report import check_report, repeating
from domainsift.api.vectors import VectorSupply
from domainsift.corpus.columns import Columns
from domainsift.errors import InputError
from domainsift.evaluation.reports.corpora import distances_page
from domainsift.kernels.devices import torch_workers
from domainsift.models.comparison import Comparison, DistanceSettings
from domainsift.models.corpus_metrics import corpus_metric_for, distance_matrix
from domainsift.selection.sources.result import Distances
from domainsift.workers import Progress


def distance(source: Any, target: Any, metric: str = "auto", **settings: Any) -> float:
    """The distance from one corpus to another. It takes the settings of `distances`.

    The source's own vectors go in `vectors`, and the target's in `target_vectors`.
    """
    if (target_vectors := settings.pop("target_vectors", None)) is not None:
        settings["vectors"] = [settings.get("vectors"), target_vectors]
    corpora = {"The source": source, "The target": target}
    return float(distances(corpora, metric, **settings).values[0, 1])


def distances(
    corpora: Any,
    metric: str = "auto",
    *,
    representation: str = "auto",
    word_vectors: str | os.PathLike[str] | None = None,
    autoencoder: str | os.PathLike[str] | None = None,
    epochs: int = defaults.EPOCHS,
    encoder: Any = None,
    vectors: Any = None,
    seed: int = 0,
    device: str | torch.device = "auto",
    sample_size: int = defaults.SAMPLE_SIZE,
    smoothing: float = defaults.SMOOTHING,
    vocabulary_size: int | None = None,
    stop_words: str | os.PathLike[str] | Iterable[str] | None = "auto",
    min_word_length: int | None = None,
    placeholders: bool = False,
    text_column: str | None = None,
    domain_column: str | None = None,
    report: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Distances:
    """The distance between every two corpora. Empty texts are dropped, and repeats are kept.

    Args:
        corpora: A mapping of names to corpora, a list of corpora, or one corpus whose domains are
            compared. A corpus is as for `select`, or a sparse matrix of counts.
        metric: `js`, `kl`, `chi2`, `cosine`, `proxy-a`, `mmd`, `sinkhorn`, `marginal-chi2`,
            `marginal-kl` or `marginal-emd`. By default `js` on terms, and otherwise `cosine`.
        representation, word_vectors, autoencoder, epochs, encoder: As for `select`. Dense vectors
            are compared by `cosine`, `proxy-a`, `mmd` or `sinkhorn`.
        vectors: A column's name, or a matrix or `.npy` file for each corpus, in a list or by name.
        sample_size: For `proxy-a`, `mmd` and `sinkhorn`: at most so many texts of each are used.
        smoothing: For `kl` and `chi2`: the share of each corpus spread evenly over all terms.
        vocabulary_size, stop_words, min_word_length: By default the first five metrics count the
            10,000 most frequent words of each two corpora, without English stop words. The others
            count the 1,000 most frequent words and pairs, of words of two characters or more.
        report: An HTML file to write, which shows the result in tables and plots.
        seed, device, placeholders, text_column, domain_column, progress: As for `select`.

    Raises:
        InputError: With the cause and the cure.
    """
    arguments = dict(locals())
    settings = settings_from(DistanceSettings, arguments)
    metric = corpus_metric_for(settings.representation, metric)
    supply = VectorSupply(settings, arguments)
    columns = Columns(text_column, domain=domain_column, ignore_labels=True)
    with torch_workers(progress) as workers:
        reader = CorpusReader(workers, settings)
        read = list(map(filled, reader.several(corpora, columns)))
        check_report(report, reader.files)
        if len(read) < 2:
            raise InputError(f"Distances need two corpora, and there are {len(read)}. Give more.")
        read = with_vectors_for(read, [], supply, workers)
        pairs = combinations(range(len(read)), 2)
        values = distance_matrix(Comparison(read, settings, workers), metric, pairs)
    names, rows = [corpus.name for corpus in read], [len(corpus.texts) for corpus in read]
    result = Distances(names, values, rows, {"metric": metric} | asdict(settings))
    if report is not None:
        distances_page(result).write(Path(report), repeating(arguments, result.settings))
    return result

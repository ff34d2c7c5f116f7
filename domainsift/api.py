"""The public functions."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch

from domainsift import defaults
from domainsift.corpus.columns import Columns
from domainsift.corpus.inputs import open_sources
from domainsift.corpus.output import check_output
from domainsift.corpus.pool import read_pool
from domainsift.corpus.source import FileSource
from domainsift.corpus.stop_lists import stop_list
from domainsift.errors import choose
from domainsift.kernels.devices import choose_device
from domainsift.models.metrics import METRICS
from domainsift.models.representations import REPRESENTATIONS
from domainsift.selection import run
from domainsift.selection.job import Target
from domainsift.selection.methods import METHODS
from domainsift.selection.result import Selection
from domainsift.selection.settings import Settings
from domainsift.selection.summary import summarise
from domainsift.workers import Progress, threads, unreported


def select(
    pool: Any,
    target: Any,
    n: int,
    *,
    labels: Iterable[Any] | None = None,
    domains: Iterable[Any] | None = None,
    method: str = "auto",
    representation: str = "terms",
    metric: str = "js",
    seed: int = 0,
    device: str | torch.device = "auto",
    balance_labels: bool = False,
    keep_duplicates: bool = False,
    subset_size: int = defaults.SUBSET_SIZE,
    subsets: int = defaults.SUBSETS,
    smoothing: float = defaults.SMOOTHING,
    vocabulary_size: int = defaults.VOCABULARY_SIZE,
    stop_words: str | os.PathLike[str] | Iterable[str] | None = "auto",
    min_word_length: int = 1,
    placeholders: bool = False,
    text_column: str | None = None,
    label_column: str | None = None,
    domain_column: str | None = None,
    output: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Selection:
    """Choose the n rows of `pool` to train on, for a model that will run on text like `target`."""
    choose("method", method, {"auto": None} | METHODS)
    choose("representation", representation, REPRESENTATIONS)
    choose("metric", metric, METRICS)
    settings = Settings(
        n=n,
        method=method,
        representation=representation,
        metric=metric,
        seed=seed,
        device=str(choose_device(device)),
        balance_labels=balance_labels,
        keep_duplicates=keep_duplicates,
        subset_size=subset_size,
        subsets=subsets,
        smoothing=smoothing,
        vocabulary_size=vocabulary_size,
        stop_words=stop_list(stop_words),
        min_word_length=min_word_length,
        placeholders=placeholders,
    )
    columns = Columns(text_column, label_column, domain_column)
    sources = open_sources(pool, "The pool", columns, label=labels, domain=domains)
    target_sources = open_sources(target, "The target", Columns(text_column, for_target=True))
    inputs = [s.path for s in sources + target_sources if isinstance(s, FileSource)]
    if output is not None:
        check_output(Path(output), inputs)
    with threads(torch.get_num_threads(), progress or unreported) as workers:
        targets = [
            run.check_target(
                Target("The target", read_pool(target_sources, workers, placeholders), 1.0)
            )
        ]
        rows = read_pool(sources, workers, placeholders)
        job, set_aside = run.prepare(rows, targets, settings, workers)
        picks = run.pick(job)
        summary = summarise(job, picks.rows, set_aside)
    selection = Selection(*picks, summary, job.settings, rows.locate(picks.rows), inputs)
    if output is not None:
        selection.write(output)
    return selection

"""`evaluate`."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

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
from domainsift.corpus.inputs import input_files, open_sources
from domainsift.corpus.pool import read_pool
from domainsift.errors import InputError, whole_number
from domainsift.evaluation import protocol
from domainsift.evaluation.learner import Learner
from domainsift.evaluation.reports.evaluation import evaluation_page
from domainsift.evaluation.result import Evaluation, conclude
from domainsift.kernels.devices import torch_workers
from domainsift.selection import run
from domainsift.selection.settings import Settings
from domainsift.workers import Progress


def evaluate(
    pool: Any,
    target: Any = None,
    n: int | Iterable[int] | None = None,
    *,
    methods: str | Iterable[str] = "auto",
    seeds: int = defaults.SEEDS,
    seed: int = 0,
    target_size: int | None = None,
    estimator: Any = "svm",
    features: Callable[[list[str]], Any] | None = None,
    labels: Iterable[Any] | None = None,
    domains: Iterable[Any] | None = None,
    target_labels: Iterable[Any] | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
    domain_column: str | None = None,
    report: str | os.PathLike[str] | None = None,
    cluster: Any = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Evaluation:
    """Compare selections with random rows and with the whole pool, by training on each.

    For each seed the target's labelled rows are split in two. A method sees the text of one half,
    and accuracy is scored on the other. No copy of a target text is ever trained on.

    Args:
        pool: As for `select`. Its labelled rows are used.
        target: A labelled corpus, or a list of them. With None, each domain in turn.
        n: A number of rows, or several for a budget curve.
        methods: Names of `select` methods. One may carry its own metric: `instance:proxy-a`.
        seeds, seed: How many seeds to run, and the first of them.
        target_size: Show a method at most so many of the target's texts.
        estimator: `svm`, `naive-bayes`, `logistic`, `dann`, `msda-dann` or any scikit-learn
            classifier. A pipeline that starts with a text vectoriser is given the texts. A `fit`
            with a keyword-only `target`, like DANN's, is given the half that the method saw.
        features: Turns a list of texts into a matrix for the estimator. By default, tf-idf of the
            10,000 most frequent words and pairs (5,000 for mSDA), without English stop words.
        target_labels: One for each row of a target in memory.
        report: An HTML file to write, which shows the result in tables and plots.
        cluster: As for `select`.
        settings: Passed on to each selection: `metric`, `device`, `balance_labels` and so on.

    Raises:
        InputError: With the cause and the cure.
    """
    arguments = {name: value for name, value in locals().items() if name != "settings"}
    seeds = whole_number("seeds", seeds, 1)
    target_size = None if target_size is None else whole_number("target_size", target_size, 1)
    allowed = {field.name for field in fields(Settings)} - {"method", "no_labels"}
    if unknown := sorted(settings.keys() - allowed):
        cure = "Use `methods`" if unknown[0] == "method" else "Drop it"
        raise InputError(f"`evaluate` takes no `{unknown[0]}`. {cure}.")
    if target is None and target_labels is not None:
        raise InputError("`target_labels` needs a `target`.")
    if settings.get("keep_duplicates"):
        raise InputError("`keep_duplicates` would let a learner train on its test rows. Drop it.")
    names = [methods] if isinstance(methods, str) else list(methods)
    arms = _arms(names, list(n) if isinstance(n, Iterable) else [n], settings | {"seed": seed})
    common = list(arms.values())[-1]
    learner = Learner(estimator, features, common.device)
    columns = Columns(text_column, label_column, domain_column)
    sources = open_sources(pool, "The pool", columns, label=labels, domain=domains)
    target_sources = {}
    if target is not None:
        target_sources = open_targets(target, replace(columns, secondary=True), target_labels)
    check_report(report, input_files(sources, *target_sources.values()))

    with torch_workers(progress, cluster) as workers, _one_autoencoder(arms) as arms:
        targets = read_targets(target_sources, [1.0] * len(target_sources), common, workers)
        rows = read_pool(sources, workers, common.placeholders)
        rows, targets = with_vectors_for(rows, targets, VectorSupply(common, settings), workers)
        trials, skipped = (
            (protocol.given_trials(rows, targets), []) if targets else protocol.domain_trials(rows)
        )
        for trial in trials:
            protocol.check_trial(trial, common.n)
        protocol.run_trials(trials, arms, range(seed, seed + seeds), target_size, learner, workers)
    used = {key: value for key, value in asdict(common).items() if key != "method"}
    used |= {"n": sorted({arm.n for arm in arms.values()}), "methods": names, "seeds": seeds}
    used |= {
        "target_size": target_size,
        "estimator": learner.name,
        "sample": bool(settings.get("sample")),
    }
    evaluation = conclude(trials, list(arms), skipped, used)
    if report is not None:
        evaluation_page(evaluation).write(Path(report), repeating(arguments, used))
    return evaluation


@contextmanager
def _one_autoencoder(arms: dict[protocol.Arm, Settings]) -> Iterator[dict[protocol.Arm, Settings]]:
    """The first selection trains and saves it, and the others load it."""
    first = next(iter(arms.values()))
    if first.representation != "autoencoder" or first.autoencoder:
        yield arms
        return
    with TemporaryDirectory() as folder:
        path = str(Path(folder, "autoencoder.npz"))
        yield {arm: replace(settings, autoencoder=path) for arm, settings in arms.items()}


def _arms(
    methods: list[str], sizes: list[Any], settings: dict[str, Any]
) -> dict[tuple[str, int | None], Settings]:
    """The settings of each method at each n. The last is `random` at the largest n."""
    arms: dict[tuple[str, int | None], Settings] = {}
    sizes = sorted({whole_number("n", size, 1) for size in sizes or [None]})
    common = selection_settings(n=sizes[0], **settings | {"sample": False})
    for n in sizes:
        for name in [*(name for name in methods if name != "random"), "random"]:
            method, _, metric = name.partition(":")
            sample = method == "importance" and bool(settings.get("sample"))
            own = replace(common, n=n, method=method, metric=metric or common.metric, sample=sample)
            arms[name, n] = run.check_names(own)
    return arms

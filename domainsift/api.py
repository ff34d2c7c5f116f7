"""The public functions."""

import math
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, fields, replace
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

from domainsift import defaults
from domainsift.corpus.columns import Columns
from domainsift.corpus.inputs import input_files, open_sources, paths_in, several
from domainsift.corpus.memory import as_list
from domainsift.corpus.output import check_output
from domainsift.corpus.pool import Texts, read_pool
from domainsift.corpus.source import Source
from domainsift.corpus.stop_lists import stop_list
from domainsift.errors import InputError, whole_number
from domainsift.kernels.devices import choose_device, torch_workers
from domainsift.selection import run
from domainsift.selection.job import Target
from domainsift.selection.result import Selection
from domainsift.selection.settings import Settings
from domainsift.selection.summary import summarise
from domainsift.workers import Progress, Workers

if TYPE_CHECKING:
    from domainsift.evaluation.result import Evaluation

MOST_TARGETS = 100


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
    extend: Any = None,
    target_weights: Sequence[float] | None = None,
    no_labels: bool = False,
    balance_labels: bool = False,
    keep_duplicates: bool = False,
    sample: bool = False,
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
    """Choose the n rows of `pool` to train on, for a model that will run on text like `target`.

    A corpus is a path (file, folder or glob), a sequence of strings, a dict of columns, or a
    pandas, polars, Arrow or Hugging Face table.

    Args:
        pool: A corpus, or a list of paths.
        target: A corpus, or a list of corpora, each of which is served. Its labels are not read.
        n: How many different rows to return.
        labels, domains: One for each row of a pool in memory. None marks a missing one.
        method: `auto` (`guided` if the pool has labels, else `coverage`), `guided`, `coverage`,
            `subset`, `instance`, `domain`, `importance`, `random` or `balanced`.
        representation: `terms`.
        metric: For `subset`, `instance`, `domain` and the summary: `js`, `kl`, `chi2`, `cosine`
            or `proxy-a`.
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
        vocabulary_size: How many of the most frequent words a metric counts.
        stop_words: `auto` (what suits the method), `english`, `none`, a file, or the words.
        min_word_length: Drop words with fewer characters.
        placeholders: Make all URLs one word, and likewise user names and hashtags.
        text_column, label_column, domain_column: If not named `text`, `label` and `domain`.
        output: A file to write the rows to. It is checked before any work is done.
        progress: Called with the name of the current step and the share of it that is done.

    Raises:
        InputError: With the cause and the cure.
    """
    settings = _settings(
        n=n,
        method=method,
        representation=representation,
        metric=metric,
        seed=seed,
        device=device,
        no_labels=no_labels,
        balance_labels=balance_labels,
        keep_duplicates=keep_duplicates,
        sample=sample,
        subset_size=subset_size,
        subsets=subsets,
        smoothing=smoothing,
        vocabulary_size=vocabulary_size,
        stop_words=stop_words,
        min_word_length=min_word_length,
        placeholders=placeholders,
    )
    columns = Columns(text_column, label_column, domain_column)
    if no_labels:
        columns, labels = replace(columns, label=None, ignore_labels=True), None
    sources = open_sources(pool, "The pool", columns, label=labels, domain=domains)
    target_sources = _open_targets(target, Columns(text_column, secondary=True, ignore_labels=True))
    weights = _weights(target_weights, len(target_sources))
    earlier_sources = _open_earlier(extend, replace(columns, secondary=True))
    inputs = input_files(sources, earlier_sources, *target_sources.values())
    if isinstance(stop_words, str | os.PathLike) and not isinstance(settings.stop_words, str):
        inputs.append(Path(stop_words).absolute())
    if output is not None:
        check_output(Path(output), inputs)

    with torch_workers(progress) as workers:
        targets = _read_targets(target_sources, weights, settings, workers)
        earlier = None
        if earlier_sources:
            earlier = Texts.filled(read_pool(earlier_sources, workers, placeholders))
        rows = read_pool(sources, workers, placeholders)
        usable, settings = run.find_usable(rows, targets, earlier, settings)
        job = run.make_job(usable.texts, targets, earlier, settings, workers)
        picks = run.pick(job)
        summary = summarise(job, picks.rows, usable.set_aside)
    selection = Selection(*picks, summary, settings, rows.locate(picks.rows), inputs)
    if output is not None:
        selection.write(output)
    return selection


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
    progress: Progress | None = None,
    **settings: Any,
) -> "Evaluation":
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
        estimator: `svm`, `naive-bayes`, `logistic` or any scikit-learn classifier. A pipeline
            that starts with a text vectoriser is given the texts.
        features: Turns a list of texts into a matrix for the estimator. By default, tf-idf of the
            10,000 most frequent words and pairs, without English stop words.
        target_labels: One for each row of a target in memory.
        settings: Passed on to each selection: `metric`, `device`, `balance_labels` and so on.

    Raises:
        InputError: With the cause and the cure.
    """
    from domainsift.evaluation import protocol
    from domainsift.evaluation.learner import Learner
    from domainsift.evaluation.result import conclude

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
    learner = Learner(estimator, features)
    columns = Columns(text_column, label_column, domain_column)
    sources = open_sources(pool, "The pool", columns, label=labels, domain=domains)
    target_sources = {}
    if target is not None:
        target_sources = _open_targets(target, replace(columns, secondary=True), target_labels)

    with torch_workers(progress) as workers:
        targets = _read_targets(target_sources, [1.0] * len(target_sources), common, workers)
        rows = read_pool(sources, workers, common.placeholders)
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
    return conclude(trials, list(arms), skipped, used)


def _settings(device: Any = "auto", stop_words: Any = "auto", **others: Any) -> Settings:
    device, stop_words = str(choose_device(device)), stop_list(stop_words)
    return run.check_names(Settings(device=device, stop_words=stop_words, **others))


def _arms(
    methods: list[str], sizes: list[Any], settings: dict[str, Any]
) -> dict[tuple[str, int | None], Settings]:
    """The settings of each method at each n. The last is `random` at the largest n."""
    arms: dict[tuple[str, int | None], Settings] = {}
    sizes = sorted({whole_number("n", size, 1) for size in sizes or [None]})
    common = _settings(n=sizes[0], **settings | {"sample": False})
    for n in sizes:
        for name in [*(name for name in methods if name != "random"), "random"]:
            method, _, metric = name.partition(":")
            sample = method == "importance" and bool(settings.get("sample"))
            own = replace(common, n=n, method=method, metric=metric or common.metric, sample=sample)
            arms[name, n] = run.check_names(own)
    return arms


def _open_targets(target: Any, columns: Columns, labels: Any = None) -> dict[str, list[Source]]:
    corpora = several(target)
    if len(corpora) > MOST_TARGETS:
        raise InputError(
            f"`target` lists {len(corpora):,} targets, and the limit is {MOST_TARGETS}. "
            "For one target, give its folder, a glob, or a flat list of texts."
        )
    sources = {}
    for number, corpus in enumerate(corpora, 1):
        name = f"Target {number}" if len(corpora) > 1 else "The target"
        if paths := paths_in(corpus):
            name = f"{name} ({paths[0].name})"
        sources[name] = open_sources(corpus, name, columns, label=labels)
    return sources


def _weights(weights: Sequence[float] | None, targets: int) -> list[float]:
    weights = [1.0] * targets if weights is None else as_list(weights, "`target_weights`")
    if len(weights) != targets or not all(
        isinstance(w, Real) and 0 < float(w) < math.inf for w in weights
    ):
        raise InputError(f"`target_weights` needs a positive number for each of {targets} targets.")
    return list(map(float, weights))


def _read_targets(
    sources: dict[str, list[Source]], weights: list[float], settings: Settings, workers: Workers
) -> list[Target]:
    targets = []
    for (name, own), weight in zip(sources.items(), weights, strict=True):
        texts = Texts.filled(read_pool(own, workers, settings.placeholders))
        if not len(texts):
            raise InputError(f"{name} is empty. Give some texts from where the model will run.")
        targets.append(Target(name, texts, weight))
    return targets


def _open_earlier(extend: Any, columns: Columns) -> list[Source]:
    corpora = [] if extend is None else several(extend)
    rows = (corpus.rows() if isinstance(corpus, Selection) else corpus for corpus in corpora)
    return [source for corpus in rows for source in open_sources(corpus, "`extend`", columns)]

"""From pools that have been read to picks: what is checked, and in what order."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from domainsift.corpus.cells import MISSING
from domainsift.corpus.pool import Pool, Texts
from domainsift.corpus.usable import Usable, usable_rows
from domainsift.errors import InputError, choose
from domainsift.models.metrics import METRICS, ON_VECTORS
from domainsift.models.representations import check_direction
from domainsift.models.spaces import REPRESENTATIONS, metric_for
from domainsift.selection.job import Job, Picks, Target
from domainsift.selection.methods import METHODS
from domainsift.selection.settings import Settings
from domainsift.workers import Workers

MOST_CLASSES = 10_000


def check_names(settings: Settings) -> Settings:
    choose("method", settings.method, {"auto": None} | METHODS)
    choose("metric", settings.metric, {"auto": None} | METRICS)
    representation = settings.representation
    if settings.method == "importance" and REPRESENTATIONS[representation].dense:
        raise InputError(
            f"The method importance weighs terms, and the `representation` {representation} has "
            "none. Use the `method` instance, or the `representation` terms."
        )
    return replace(settings, metric=metric_for(representation, settings.metric, ON_VECTORS))


def find_usable(
    pool: Pool, targets: Sequence[Target], earlier: Texts | None, settings: Settings
) -> tuple[Usable, Settings]:
    """The rows that may be picked, and the settings with `auto` resolved."""
    texts = [target.texts for target in targets]
    usable = usable_rows(pool, texts, earlier, settings.keep_duplicates)
    settings = resolve_method(usable.texts, settings)
    if METHODS[settings.method].needs_labels or settings.balance_labels:
        usable = usable.labelled()
    if len(usable.texts) < settings.n:
        raise _too_few(usable, settings.n)
    return usable, settings


def resolve_method(usable: Texts, settings: Settings) -> Settings:
    codes = usable.pool.labels.codes[usable.rows]
    classes = 0 if settings.no_labels else np.count_nonzero(np.bincount(codes[codes != MISSING]))
    if settings.method == "auto":
        settings = replace(settings, method="guided" if classes > 1 else "coverage")
    method = METHODS[settings.method]
    if not len(usable):
        return settings
    cure = "Drop `no_labels`" if settings.no_labels else "Name their column with `label_column`"
    if settings.balance_labels and not classes:
        raise InputError(f"`balance_labels` needs labels, and no usable row has one. {cure}.")
    if method.needs_labels and not 2 <= classes <= MOST_CLASSES:
        raise InputError(
            f"The method {settings.method} needs labels of 2 to {MOST_CLASSES:,} classes, and the "
            f"usable rows have {classes:,}. {cure}, or use the `method` coverage."
        )
    if method.needs_domains and not usable.pool.domains.names:
        raise InputError(
            f"The method {settings.method} needs each row's domain. "
            "Name their column with `domain_column`, or pass `domains`."
        )
    return settings


def make_job(
    usable: Texts,
    targets: Sequence[Target],
    earlier: Texts | None,
    settings: Settings,
    workers: Workers,
) -> Job:
    job = Job(usable, targets, earlier, settings, workers)
    for target in targets:
        if job.is_dense:
            check_direction(target.name, job.vectors.total(target.texts))
            continue
        wanted = job.vectors.total(target.texts) > 0
        if not any(wanted[job.vectors.encode(part).columns].any() for part in job.usable.parts):
            raise InputError(
                f"{target.name} shares no term with the pool, so no row is nearer than another. "
                "Check the language and the `text_column` of both. Terms leave out `stop_words` "
                "and words under `min_word_length`, and stop at `vocabulary_size`."
            )
    return job


def pick(job: Job) -> Picks:
    return METHODS[job.settings.method].pick(job)


def _too_few(usable: Usable, n: int) -> InputError:
    cure = "Lower `n`" if len(usable.texts) else "Give a pool with other texts"
    if usable.set_aside.get("repeated") or usable.set_aside.get("in the target"):
        cure += ", or let repeats and copies in with `keep_duplicates`"
    if usable.set_aside.get("unlabelled"):
        cure += ", or let unlabelled rows in with `no_labels`"
    return InputError(f"Cannot pick {n:,} rows: {usable}. {cure}.")

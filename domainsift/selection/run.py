"""A selection from pools that have been read."""

from collections.abc import Sequence
from dataclasses import replace

import torch

from domainsift.corpus.pool import Pool
from domainsift.corpus.usable import Usable, filled_rows, usable_rows
from domainsift.errors import InputError
from domainsift.selection.job import Job, Picks, Target
from domainsift.selection.methods import METHODS
from domainsift.selection.settings import Settings
from domainsift.workers import Workers


def check_target(target: Target) -> Target:
    if not len(filled_rows(target.pool)):
        raise InputError(f"{target.name} is empty. Give some texts from where the model will run.")
    return target


def prepare(
    pool: Pool, targets: Sequence[Target], settings: Settings, workers: Workers
) -> tuple[Job, dict[str, int]]:
    """The job, and how many rows were set aside for each reason."""
    if settings.method == "auto":
        settings = replace(settings, method="subset")
    method = METHODS[settings.method]
    if method.needs_domains and len(pool) and not pool.domains.names:
        raise InputError(
            f"The method {settings.method} needs each row's domain. "
            "Name their column with `domain_column`, or pass `domains`."
        )
    if settings.balance_labels and len(pool) and not pool.labels.names:
        raise InputError(
            "`balance_labels` needs labels, and the pool has none. "
            "Name their column with `label_column`."
        )
    usable = usable_rows(
        pool,
        [target.pool for target in targets],
        keep_duplicates=settings.keep_duplicates,
        need_labels=settings.balance_labels,
    )
    if len(usable.rows) < settings.n:
        raise _too_few(usable, len(pool), settings.n)
    job = Job(pool, usable.rows, targets, settings, torch.device(settings.device), workers)
    job.check_shared_terms()
    return job, usable.set_aside


def pick(job: Job) -> Picks:
    return METHODS[job.settings.method].pick(job)


def _too_few(usable: Usable, rows_read: int, n: int) -> InputError:
    reasons = {reason: count for reason, count in usable.set_aside.items() if count}
    why = ", ".join(f"{count:,} {reason}" for reason, count in reasons.items())
    cure = "Lower `n`" if len(usable.rows) else "Give a pool with other texts"
    if reasons.keys() & {"repeated", "in the target"}:
        cure += ", or let repeats and copies in with `keep_duplicates`"
    return InputError(
        f"Cannot pick {n:,} rows: {len(usable.rows):,} of the pool's {rows_read:,} are usable"
        f"{f' ({why})' if why else ''}. {cure}."
    )

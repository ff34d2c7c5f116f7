"""The protocol: select with half of a target's text, train, and score on the other half."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from domainsift.corpus.cells import MISSING
from domainsift.corpus.pool import Pool, Texts
from domainsift.corpus.usable import Usable, usable_rows
from domainsift.errors import InputError
from domainsift.evaluation.learner import Learner, Predict
from domainsift.selection import run
from domainsift.selection.job import Target
from domainsift.selection.settings import Settings
from domainsift.workers import Workers, unreported

WHOLE_POOL = "all"
LEAST_TARGET_ROWS = 10

Arm = tuple[str, int | None]
"""A method's name and its n. The whole pool has no n."""


@dataclass(frozen=True)
class Trial:
    """One target, and the pool's rows that may be trained on for it."""

    name: str
    texts: Texts  # labelled, without repeats
    usable: Usable
    texts_set_aside: int
    scored: list[np.ndarray] = field(default_factory=list)  # the test rows of each seed
    correct: dict[Arm, list[np.ndarray]] = field(default_factory=dict)  # likewise
    resolved: dict[str, str] = field(default_factory=dict)  # what `auto` came to

    @property
    def untaught(self) -> int:
        """How many of the texts have a class that no usable row has."""
        usable, texts = self.usable.texts, self.texts
        codes = texts.pool.labels.codes_among(usable.pool.labels.take(usable.rows).names)
        return int((codes[texts.rows] == MISSING).sum())


def _labelled(texts: Texts) -> Texts:
    return texts.without_repeats().labelled()


def _trial(name: str, pool: Pool, target: Texts, rows_read: int) -> Trial:
    labelled = _labelled(target)
    return Trial(name, labelled, usable_rows(pool, [target]).labelled(), rows_read - len(labelled))


def given_trials(pool: Pool, targets: Sequence[Target]) -> list[Trial]:
    trials = [_trial(t.name, pool, t.texts, len(t.texts.pool)) for t in targets]
    for trial in trials:
        if len(trial.texts) < LEAST_TARGET_ROWS:
            raise InputError(
                f"{trial.name} has {len(trial.texts)} different labelled texts, and scoring needs "
                f"{LEAST_TARGET_ROWS}. Label some, or name their column with `label_column`."
            )
    return trials


def domain_trials(pool: Pool) -> tuple[list[Trial], list[str]]:
    """Each domain in turn, and the names of those with too few labelled texts to score."""
    filled = Texts.filled(pool).rows
    trials, skipped = [], []
    for code, name in enumerate(pool.domains.names):
        own = pool.domains.codes == code
        target = Texts(pool, filled[own[filled]])
        if len(_labelled(target)) < LEAST_TARGET_ROWS:
            skipped.append(name)
        else:
            trials.append(_trial(name, pool, target, int(own.sum())))
    if not trials or len(pool.domains.names) < 2:
        raise InputError(
            f"Without a `target`, the pool needs two domains, one with {LEAST_TARGET_ROWS} "
            "labelled texts. Give a `target`, or check `domain_column` and `label_column`."
        )
    return trials, skipped


def check_trial(trial: Trial, n: int) -> None:
    usable, texts = trial.usable.texts, trial.texts
    if len(usable) < n:
        cure = "Lower `n`" if len(usable) else "Check `label_column`"
        raise InputError(f"Cannot pick {n:,} rows for {trial.name}: {trial.usable}. {cure}.")
    if trial.untaught == len(texts):
        taught, asked = usable.pool.labels.take(usable.rows), texts.pool.labels.take(texts.rows)
        raise InputError(
            f"{trial.name} has the labels {asked.names[:5]}, and the pool {taught.names[:5]}, so "
            "no prediction could be right. Name the classes alike."
        )


def halves(texts: Texts, seed: int, most_seen: int | None) -> tuple[Texts, Texts]:
    """What the selector sees, and what is scored."""
    seen, scored = np.split(np.random.default_rng(seed).permutation(texts.rows), [len(texts) // 2])
    return Texts(texts.pool, np.sort(seen[:most_seen])), Texts(texts.pool, np.sort(scored))


def _as_given(names: list[str]) -> np.ndarray:
    """Classes as an estimator's settings would name them: whole numbers, or else strings."""
    numbered = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in names)
    return np.array(names).astype(int) if numbered else np.array(names, object)


def run_trials(
    trials: Sequence[Trial],
    arms: dict[Arm, Settings],
    seeds: Sequence[int],
    target_size: int | None,
    learner: Learner,
    workers: Workers,
) -> None:
    """Fill in each trial's results."""
    pool = trials[0].usable.texts.pool
    corpora = {id(pool): _labelled(Texts.filled(pool))}
    for texts in (trial.texts for trial in trials):
        known = corpora.get(id(texts.pool), texts)
        corpora[id(texts.pool)] = Texts(texts.pool, np.union1d(known.rows, texts.rows))
    learner.read(list(corpora.values()), workers)
    starts = dict(zip(corpora, np.cumsum([0, *map(len, corpora.values())]), strict=False))
    classes = _as_given(pool.labels.names)
    silent = replace(workers, progress=unreported)

    def numbered(texts: Texts) -> np.ndarray:
        corpus = id(texts.pool)
        return starts[corpus] + np.searchsorted(corpora[corpus].rows, texts.rows)

    def report(*_: object) -> None:
        """A learner calls this too, so that a bar shows during a long fit."""
        workers.progress("Evaluating", done / (len(trials) * len(seeds) * len(arms)))

    def train(texts: Texts, seen: Texts) -> Predict:
        labels = classes[pool.labels.codes[texts.rows]]
        return learner.train(numbered(texts), labels, numbered(seen), report)

    done = 0
    for trial in trials:
        usable = trial.usable.texts
        truth = trial.texts.pool.labels.codes_among(pool.labels.names)
        models: dict[Arm, Predict] = {}
        for seed in seeds:
            seen, scored = halves(trial.texts, seed, target_size)
            trial.scored.append(scored.rows)
            if not models or learner.adapts:
                models = {(WHOLE_POOL, None): train(usable, seen)}
            for arm, settings in arms.items():
                settings = run.resolve_method(usable, replace(settings, seed=seed))
                trial.resolved[arm[0]] = settings.method
                job = run.make_job(usable, [Target(trial.name, seen)], None, settings, silent)
                models[arm] = train(Texts(pool, np.sort(run.pick(job).rows)), seen)
                done += 1
                report()
            for arm, predict in models.items():
                codes = truth[scored.rows]
                right = (predict(numbered(scored)) == classes[codes]) & (codes != MISSING)
                trial.correct.setdefault(arm, []).append(right)

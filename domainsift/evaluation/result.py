"""The result of `evaluate`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from domainsift.display import Block, Readable, Table
from domainsift.evaluation.protocol import WHOLE_POOL, Arm, Trial
from domainsift.evaluation.significance import (
    CONFIDENCE,
    Estimate,
    over_rows_and_seeds,
    over_targets,
)


@dataclass(frozen=True)
class Outcome:
    """How one method did with one n. Accuracies and gains are shares, from 0 to 1."""

    method: str  # with `auto` resolved
    asked_as: str
    n: int | None  # None for the whole pool
    accuracy: float
    interval: tuple[float, float]
    over_random: Estimate  # at the same n; for the whole pool, at the largest
    over_all: Estimate
    ahead_of_random: int  # on so many targets
    by_target: dict[str, float]


@dataclass(frozen=True)
class TargetCounts:
    name: str
    texts: int  # half are shown to the selector, and the rest are scored
    texts_set_aside: int  # empty, repeated or unlabelled
    untaught: int  # texts of a class that the pool lacks, which always count as wrong
    usable: int  # rows of the pool
    set_aside: dict[str, int]


@dataclass(frozen=True, repr=False)
class Evaluation(Readable):
    outcomes: list[Outcome]
    targets: list[TargetCounts]
    skipped: list[str]
    """Domains with too few labelled texts to be a target."""
    settings: dict[str, Any]

    def outcome(self, method: str, n: int | None = None) -> Outcome:
        """A method's outcome at n, by default its largest. The whole pool is `all`."""
        found = [o for o in self.outcomes if method in (o.method, o.asked_as) and n in (None, o.n)]
        if not found:
            raise KeyError(f"{method!r} at n = {n}" if n else method)
        return found[-1]

    @property
    def verdict(self) -> str:
        selections = [o for o in self.outcomes if o.method != WHOLE_POOL]
        methods = [o for o in selections if o.method != "random"] or selections
        best = max(methods, key=lambda outcome: outcome.accuracy)
        name = f"{best.method} at n = {best.n:,}"
        verdict = f"{name} is {_compared(best.over_random, 'random')}"
        verdict += f", and {_compared(best.over_all, 'the whole pool')}."
        if _is_clear(best.over_all) and best.over_all.mean < 0:
            verdict += " Using everything is better: if you can afford to, train on the whole pool."
        elif best.over_all.mean < 0:
            verdict += " Using everything scored higher; more seeds or labels would settle it."
        if untaught := sum(target.untaught for target in self.targets):
            verdict += f" {untaught:,} target texts have a class that the pool lacks."
        return verdict

    def findings(self) -> list[Block]:
        several, rows = len(self.targets) > 1, []
        for outcome in self.outcomes:
            p_value, (low, high) = outcome.over_random.p_value, outcome.interval
            against_random = [
                _gain(outcome.over_random),
                "<0.001" if p_value < 0.001 else f"{p_value:.3f}",
                *[f"{outcome.ahead_of_random}/{len(self.targets)}"] * several,
            ]
            rows.append(
                [
                    outcome.method,
                    f"{outcome.n:,}" if outcome.n else "",
                    f"{100 * outcome.accuracy:.1f} ±{50 * (high - low):.1f}",
                    *("" if outcome.method == "random" else cell for cell in against_random),
                    _gain(outcome.over_all) if outcome.n else "",
                ]
            )
        headings = ["Method", "n", "Accuracy", "Over random", "p", *["Ahead"] * several, "Over all"]
        return [Table(headings, rows), f"In percent, with 95% intervals. {self.verdict}"]

    def background(self) -> list[Block]:
        targets, several = self.targets, len(self.targets) > 1
        set_aside = sum((Counter(target.set_aside) for target in targets), Counter())
        reasons = (f"{round(count / len(targets)):,} {why}" for why, count in set_aside.items())
        lines: list[Block] = [
            f"Trained {self.settings['estimator']} with {self.settings['seeds']} seeds, for "
            f"{f'{len(targets)} targets' if several else 'one target'}.",
            f"Target texts: {sum(target.texts for target in targets):,}, half of them scored. "
            f"Repeated, empty or unlabelled: {sum(t.texts_set_aside for t in targets):,}.",
            f"Pool rows{', on average' * several}: "
            f"{round(sum(target.usable for target in targets) / len(targets)):,}. "
            f"Set aside: {', '.join(reasons) or 'none'}.",
        ]
        if self.skipped:
            names = ", ".join(self.skipped[:5]) + ", ..." * (len(self.skipped) > 5)
            lines.append(f"Domains with too few labelled texts to be a target: {names}.")
        return lines

    def __repr__(self) -> str:
        return f"<Evaluation: {self.verdict}>"

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"verdict": self.verdict}


def _gain(gain: Estimate) -> str:
    return f"{100 * gain.mean:+.1f} ±{50 * (gain.high - gain.low):.1f}"


def _is_clear(gain: Estimate) -> bool:
    return gain.p_value < 1 - CONFIDENCE


def _compared(gain: Estimate, other: str) -> str:
    if not _is_clear(gain):
        return f"not clearly different from {other} ({100 * gain.mean:+.1f} points)"
    return f"{100 * abs(gain.mean):.1f} points {'above' if gain.mean > 0 else 'below'} {other}"


def _measure(trials: Sequence[Trial], arm: Arm, less: Arm | None) -> tuple[Estimate, np.ndarray]:
    """An arm's accuracy, or its lead over another arm: overall, and on each target."""
    values = [
        [
            right.astype(float) - (trial.correct[less][seed] if less else 0)
            for seed, right in enumerate(trial.correct[arm])
        ]
        for trial in trials
    ]
    means = np.array([np.mean([scored.mean() for scored in seeds]) for seeds in values])
    limits = (-1.0 if less else 0.0, 1.0)
    if len(trials) > 1:
        return over_targets(means, limits), means
    return over_rows_and_seeds(values[0], trials[0].scored, limits), means


def _outcome(trials: Sequence[Trial], arm: Arm, largest_n: int) -> Outcome:
    name, n = arm
    if name.startswith("auto"):
        name = name.replace("auto", "/".join(sorted({trial.resolved[name] for trial in trials})))
    accuracy, accuracies = _measure(trials, arm, None)
    over_random, gains = _measure(trials, arm, ("random", n or largest_n))
    return Outcome(
        name,
        arm[0],
        n,
        accuracy.mean,
        (accuracy.low, accuracy.high),
        over_random,
        _measure(trials, arm, (WHOLE_POOL, None))[0],
        int((gains > 0).sum()),
        {trial.name: float(value) for trial, value in zip(trials, accuracies, strict=True)},
    )


def conclude(
    trials: Sequence[Trial], arms: Sequence[Arm], skipped: list[str], settings: dict[str, Any]
) -> Evaluation:
    largest_n = max(n or 0 for _, n in arms)
    return Evaluation(
        [_outcome(trials, arm, largest_n) for arm in [*arms, (WHOLE_POOL, None)]],
        [
            TargetCounts(
                t.name,
                len(t.texts),
                t.texts_set_aside,
                t.untaught,
                len(t.usable.texts),
                t.usable.set_aside,
            )
            for t in trials
        ],
        skipped,
        settings,
    )

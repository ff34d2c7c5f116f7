"""Printing an evaluation."""

from collections import Counter
from typing import TYPE_CHECKING

from rich.table import Table

from domainsift.cli.terminal import console, inert

if TYPE_CHECKING:
    from domainsift import Evaluation
    from domainsift.evaluation.significance import Estimate


def print_counts(evaluation: "Evaluation") -> None:
    targets, settings = evaluation.targets, evaluation.settings
    set_aside = sum((Counter(target.set_aside) for target in targets), Counter())
    reasons = ", ".join(
        f"{round(count / len(targets)):,} {why}" for why, count in set_aside.items()
    )
    several = len(targets) > 1
    lines = [
        f"Trained {settings['estimator']} with {settings['seeds']} seeds, for "
        f"{f'{len(targets)} targets' if several else 'one target'}.",
        f"Target texts: {sum(target.texts for target in targets):,}, half of them scored. "
        f"Repeated, empty or unlabelled: {sum(target.texts_set_aside for target in targets):,}.",
        f"Pool rows{', on average' * several}: "
        f"{round(sum(target.usable for target in targets) / len(targets)):,}. "
        f"Set aside: {reasons or 'none'}.",
    ]
    if skipped := evaluation.skipped:
        names = inert(", ".join(skipped[:5])) + ", ..." * (len(skipped) > 5)
        lines.append(f"Domains with too few labelled texts to be a target: {names}.")
    console().print("\n".join(lines), end="\n\n", soft_wrap=True)


def print_comparison(evaluation: "Evaluation") -> None:
    several = len(evaluation.targets) > 1
    table = Table("Method", box=None, pad_edge=False, padding=(0, 1, 0, 0))
    for heading in ["n", "Accuracy", "Over random", "p", *["Ahead"] * several, "Over all"]:
        table.add_column(heading, justify="right", no_wrap=True)
    for outcome in evaluation.outcomes:
        is_random, p_value = outcome.method == "random", outcome.over_random.p_value
        ahead = f"{outcome.ahead_of_random}/{len(evaluation.targets)}"
        against_random = [
            _gain(outcome.over_random),
            "<0.001" if p_value < 0.001 else f"{p_value:.3f}",
            *[ahead] * several,
        ]
        table.add_row(
            outcome.method,
            f"{outcome.n:,}" if outcome.n else "",
            f"{100 * outcome.accuracy:.1f} ±{50 * (outcome.interval[1] - outcome.interval[0]):.1f}",
            *("" if is_random else cell for cell in against_random),
            _gain(outcome.over_all) if outcome.n else "",
        )
    out = console(stderr=False)
    out.print(table)
    out.print(f"\nIn percent, with 95% intervals. {evaluation.verdict}", soft_wrap=True)


def _gain(gain: "Estimate") -> str:
    return f"{100 * gain.mean:+.1f} ±{50 * (gain.high - gain.low):.1f}"

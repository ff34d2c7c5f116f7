"""Printing the summary of a selection."""

from pathlib import Path
from typing import TYPE_CHECKING

from rich.table import Table

from domainsift.cli.terminal import console, inert

if TYPE_CHECKING:
    from domainsift import Selection
    from domainsift.selection.summary import Share, Summary

_SHARES_SHOWN = 8


def print_summary(chosen: "Selection", output: Path | None) -> None:
    summary, settings = chosen.summary, chosen.settings
    written = f", written to {inert(str(output))}" if output else ""
    set_aside = [f"{count:,} {reason}" for reason, count in summary.set_aside.items() if count]
    lines = [
        f"Picked {summary.picked:,} of {summary.rows_read:,} rows by {settings.method}{written}.",
        f"Set aside: {', '.join(set_aside) or 'none'}. Usable: {summary.usable:,}.",
        f"Median words: {summary.median_words_picked:,.0f} in the picks, "
        f"{summary.median_words_usable:,.0f} in the pool, "
        + " and ".join(f"{target.median_words:,.0f}" for target in summary.targets)
        + f" in the target{'s' * (len(summary.targets) > 1)}.",
    ]
    for target in summary.targets:
        name = (
            inert(target.name).replace("Target", "target", 1)
            if len(summary.targets) > 1
            else "the target"
        )
        lines.append(
            f"Distance to {name} ({settings.metric}): {target.distance:.4g}, "
            f"against {target.random_distance:.4g} for a random pick."
        )
    out = console()
    out.print("\n".join(lines), soft_wrap=True)
    for title, shares in (("Domain", summary.domains), ("Label", summary.labels)):
        if shares:
            out.print("", _table(title, shares, summary), sep="")


def _table(title: str, shares: list["Share"], summary: "Summary") -> Table:
    table = Table(box=None, pad_edge=False)
    table.add_column(title, max_width=40, no_wrap=True)
    for heading in ("Picked", "Share", "In pool"):
        table.add_column(heading, justify="right")
    rows = [(inert(share.name or "(none)"), share.picked, share.usable) for share in shares]
    if len(rows) > _SHARES_SHOWN + 1:
        _, picked, usable = zip(*rows[_SHARES_SHOWN:], strict=True)
        rows[_SHARES_SHOWN:] = [(f"({len(picked):,} more)", sum(picked), sum(usable))]
    for name, count, among in rows:
        table.add_row(
            name, f"{count:,}", f"{count / summary.picked:.1%}", f"{among / summary.usable:.1%}"
        )
    return table

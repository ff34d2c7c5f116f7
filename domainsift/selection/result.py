"""The result of `select`."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from domainsift.corpus.formats import format_of
from domainsift.corpus.output import RowLocations, check_output, replacing
from domainsift.corpus.source import Record
from domainsift.display import Block, Readable, Table, share_bar
from domainsift.selection.settings import Settings
from domainsift.selection.summary import Share, Summary

_SHARES_SHOWN = 8


@dataclass(frozen=True, eq=False, repr=False)
class Selection(Readable):
    indices: np.ndarray
    """Positions in the pool as given, in the order picked."""
    scores: np.ndarray
    """One for each index. What it measures depends on the method."""
    summary: Summary
    settings: Settings
    """With `auto` resolved, so they repeat the run."""
    _locations: RowLocations
    _inputs: Sequence[Path]

    def __len__(self) -> int:
        return len(self.indices)

    def __repr__(self) -> str:
        read, method = self.summary.rows_read, self.settings.method
        return f"<Selection of {len(self):,} of {read:,} rows by {method}>"

    def overview(self) -> list[Block]:
        summary, several = self.summary, len(self.summary.targets) > 1
        set_aside = [f"{count:,} {reason}" for reason, count in summary.set_aside.items() if count]
        lines: list[Block] = [
            f"Picked {summary.picked:,} of {summary.rows_read:,} rows by {self.settings.method}.",
            f"Set aside: {', '.join(set_aside) or 'none'}. Usable: {summary.usable:,}.",
            f"Median words: {summary.median_words_picked:,.0f} in the picks, "
            f"{summary.median_words_usable:,.0f} in the pool, "
            + " and ".join(f"{target.median_words:,.0f}" for target in summary.targets)
            + f" in the target{'s' * several}.",
        ]
        for target in summary.targets:
            name = target.name.replace("Target", "target", 1) if several else "the target"
            lines.append(
                f"Distance to {name} ({self.settings.metric}): {target.distance:.4g}, "
                f"against {target.random_distance:.4g} for a random pick."
            )
        return lines

    def findings(self) -> list[Block]:
        kinds = {"Domain": self.summary.domains, "Label": self.summary.labels}
        return [*self.overview(), *(self._table(kind, own) for kind, own in kinds.items() if own)]

    def _table(self, kind: str, shares: list[Share]) -> Table:
        if len(shares) > _SHARES_SHOWN + 1:
            rest = shares[_SHARES_SHOWN:]
            sums = sum(share.picked for share in rest), sum(share.usable for share in rest)
            shares = [*shares[:_SHARES_SHOWN], Share(f"({len(rest):,} more)", *sums)]
        rows = []
        for share in shares:
            parts = share.picked / self.summary.picked, share.usable / self.summary.usable
            rows.append([share.name or "(none)", f"{share.picked:,}", *map(share_bar, parts)])
        return Table([kind, "Picked", "Share", "In pool"], rows)

    def rows(self) -> Any:
        """The chosen rows in the order picked, in the pool's own type. For files, `records`."""
        return self._locations.take()

    def records(self) -> list[Record]:
        """A dict for each chosen row, with every column, in the order picked."""
        return self._locations.fetch()

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write the rows in the format that the name's ending shows, whole or not at all."""
        path = Path(path)
        check_output(path, self._inputs)
        records = self.records()
        with replacing(path) as stream:
            format_of(path).write(records, stream, self._locations.sources[0].columns)

    def to_dict(self) -> dict[str, Any]:
        return {
            "indices": self.indices.tolist(),
            "scores": self.scores.tolist(),
            "summary": asdict(self.summary),
            "settings": asdict(self.settings),
        }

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
from domainsift.selection.settings import Settings
from domainsift.selection.summary import Summary


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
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

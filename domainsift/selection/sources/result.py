"""The results of `rank` and `distances`. Errors are shares, from 0 to 1."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from domainsift.display import Block, Readable, Table, Tinted

CONFIDENCE = 0.8
_MOST_COLUMNS = 25


@dataclass(frozen=True)
class HeldOut:
    """One source in the place of the target. Both mappings are in the order that was predicted."""

    name: str
    predicted: dict[str, float]
    actual: dict[str, float]


@dataclass(frozen=True)
class Backtest:
    held_out: list[HeldOut]
    mean_miss: float
    """How far a predicted error was from the actual one, on average."""
    chosen_error: float
    """The mean error of the source that was ranked first."""
    best_error: float
    """Of the best source, in hindsight."""
    random_error: float
    """Of a random source."""
    set_errors: dict[int, float]
    """Of the first k sources together. Each k stands for the same share of the other sources."""


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(Readable):
    names: list[str]
    """The sources, best first."""
    errors: np.ndarray
    """The predicted error on the target of a classifier trained on each."""
    intervals: np.ndarray
    """A low and a high end for each error, which should hold the true one 80% of the time."""
    rows: list[int]
    """How many labelled rows each source has."""
    recommended: list[str]
    """The sources to train on together."""
    recommended_error: float
    recommended_interval: tuple[float, float]
    signals: dict[str, np.ndarray]
    """What each error was predicted from."""
    weights: dict[str, float]
    """What each signal is multiplied by."""
    backtest: Backtest
    notes: list[str]
    settings: dict[str, Any]

    def __repr__(self) -> str:
        return (
            f"<Ranking of {len(self.names)} sources by {self.settings['method']}: "
            f"{self.names[0]!r} is best, and {len(self.recommended)} recommended>"
        )

    @property
    def advice(self) -> str:
        count, (low, high) = len(self.recommended), self.recommended_interval
        which = f"all {count}" if count == len(self.names) else f"the first {count}"
        which = self.names[0] if count == 1 else f"{which} together"
        return (
            f"Train on {which}, and expect an error of {self.recommended_error:.1%} "
            f"({low:.1%} to {high:.1%})."
        )

    def findings(self) -> list[Block]:
        rows, scale = [], 1.5 * max(self.intervals.max(), 1e-9)
        for place, (low, high) in enumerate(self.intervals):
            interval = Tinted(f"{low:.1%} to {high:.1%}", low / scale, high / scale, width=24)
            figures = f"{self.rows[place]:,}", f"{self.errors[place]:.1%}", interval
            rows.append([self.names[place], *figures, "yes" * (place < len(self.recommended))])
        return [Table(["Source", "Rows", "Error", "80% interval", "Train on"], rows), self.advice]

    def background(self) -> list[Block]:
        test = self.backtest
        terms = [f"{weight:+.3g} × {name}" for name, weight in self.weights.items()]
        sets = ", ".join(f"{error:.1%} with {size}" for size, error in test.set_errors.items())
        return [
            f"Predicted error = {' '.join(terms).removesuffix(' × constant').lstrip('+')}",
            f"Backtest, with {len(test.held_out)} sources as the target in turn: predictions "
            f"missed by {100 * test.mean_miss:.1f} points on average.",
            f"The first-ranked source's error was {test.chosen_error:.1%}, a random one's "
            f"{test.random_error:.1%}, and the best in hindsight {test.best_error:.1%}.",
            f"Error by the number of sources trained on: {sets}.",
            *(f"Note: {note}" for note in self.notes),
        ]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {
            "errors": self.errors.tolist(),
            "intervals": self.intervals.tolist(),
            "signals": {name: values.tolist() for name, values in self.signals.items()},
        }


@dataclass(frozen=True, eq=False, repr=False)
class Distances(Readable):
    names: list[str]
    values: np.ndarray
    """`values[source, target]`, in the order of `names`."""
    rows: list[int]
    """How many texts each corpus has, less the empty ones."""
    settings: dict[str, Any]

    def __getitem__(self, pair: tuple[str, str]) -> float:
        """The distance from a source to a target, by name."""
        places = {name: place for place, name in enumerate(self.names)}
        return float(self.values[places[pair[0]], places[pair[1]]])

    def __repr__(self) -> str:
        return f"<Distances by {self.settings['metric']} between {len(self.names)} corpora>"

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"values": self.values.tolist()}

    def findings(self) -> list[Block]:
        if len(self.names) > _MOST_COLUMNS:
            return [self._nearest()]
        rows = [
            [f"{number} {name}", *(f"{value:.4g}" for value in self.values[number - 1])]
            for number, name in enumerate(self.names, 1)
        ]
        return [Table(["", *map(str, range(1, len(rows) + 1))], rows)]

    def _nearest(self) -> Table:
        others = np.where(np.eye(len(self.names)), np.inf, self.values)
        rows = [
            [
                f"{target + 1} {self.names[target]}",
                self.names[source],
                f"{others[source, target]:.4g}",
            ]
            for target, source in enumerate(others.argmin(0))
        ]
        return Table(["Target", "Nearest source", "Distance"], rows, text_columns=2)

    def background(self) -> list[Block]:
        metric = self.settings["metric"]
        if len(self.names) > _MOST_COLUMNS:
            return [f"By {metric}. The whole matrix is in the result's values, and in its JSON."]
        return [f"By {metric}, from each row's corpus to each column's."]

"""What a method is given, and what it gives back."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from domainsift.corpus.pool import Pool
from domainsift.corpus.stop_lists import NAMED_LISTS
from domainsift.corpus.terms import TermRule
from domainsift.corpus.usable import filled_rows
from domainsift.corpus.vocabulary import Part
from domainsift.errors import InputError
from domainsift.kernels import Rows, lowest
from domainsift.models.metrics import METRICS, Evidence, Metric
from domainsift.models.representations import REPRESENTATIONS, Encoder, Represented
from domainsift.selection.settings import Settings
from domainsift.workers import Workers


class Picks(NamedTuple):
    rows: np.ndarray  # positions in the pool, in the order picked
    scores: np.ndarray


def best_rows(rows: np.ndarray, scores: Tensor, count: int) -> Picks:
    """The rows with the lowest scores. Ties go to the earlier row."""
    best = lowest(scores, count)
    return Picks(rows[best.cpu().numpy()], scores[best].double().cpu().numpy())


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    pool: Pool
    weight: float

    @property
    def parts(self) -> list[Part]:
        return self.pool.by_shard(filled_rows(self.pool))

    def encoded(self, encode: Encoder) -> Rows:
        return Rows.stacked([encode(part) for part in self.parts])


@dataclass
class Job:
    pool: Pool
    rows: np.ndarray  # those that may be picked, ascending
    targets: Sequence[Target]
    settings: Settings
    device: torch.device
    workers: Workers
    vectors: Represented = field(init=False)
    _metrics: dict[Target, Metric] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        fit = REPRESENTATIONS[self.settings.representation]
        rule = self.term_rule(usual_stop_words="english")
        parts = self.pool.by_shard(self.rows) + [p for t in self.targets for p in t.parts]
        encode = fit(parts, rule, self.settings.vocabulary_size, self.device, self.workers)
        self.vectors = Represented(self.pool, encode, self.workers)

    def term_rule(self, usual_stop_words: str, pairs: bool = False) -> TermRule:
        words = self.settings.stop_words
        if isinstance(words, str):
            words = tuple(NAMED_LISTS[usual_stop_words if words == "auto" else words]())
        return TermRule(frozenset(words), self.settings.min_word_length, pairs)

    def random(self, purpose: str) -> np.random.Generator:
        """A generator for each purpose, so that a draw for one never shifts another's."""
        return np.random.default_rng([self.settings.seed, zlib.crc32(purpose.encode())])

    def sample(self, count: int, purpose: str) -> np.ndarray:
        """Up to `count` of the usable rows, ascending."""
        if count >= len(self.rows):
            return self.rows
        return np.sort(self.random(purpose).choice(self.rows, count, replace=False))

    def metric(self, target: Target) -> Metric:
        if target not in self._metrics:
            evidence = Evidence(
                target.encoded(self.vectors.encode),
                lambda count: self.vectors.take(self.sample(count, "metric")),
                self.settings.smoothing,
            )
            self._metrics[target] = METRICS[self.settings.metric](evidence)
        return self._metrics[target]

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def check_shared_terms(self) -> None:
        for target in self.targets:
            wanted = target.encoded(self.vectors.encode).column_sums() > 0
            parts = self.pool.by_shard(self.rows)
            if not any(wanted[self.vectors.encode(part).columns].any() for part in parts):
                raise InputError(
                    f"{target.name} shares no term with the pool, so no row is nearer than "
                    "another. Check the language and `text_column` of both. Terms leave out "
                    "`stop_words` and words under `min_word_length`, and stop at `vocabulary_size`."
                )

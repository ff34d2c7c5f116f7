"""What a method is given, and what it gives back."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from domainsift.corpus.pool import Pool, Texts
from domainsift.models.metrics import METRICS, Evidence, Metric
from domainsift.models.representations import Representation
from domainsift.models.spaces import REPRESENTATIONS
from domainsift.selection.settings import Settings
from domainsift.workers import Workers


class Picks(NamedTuple):
    rows: np.ndarray  # positions in the pool, in the order picked
    scores: np.ndarray


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    texts: Texts
    weight: float = 1.0


@dataclass
class Job:
    usable: Texts
    targets: Sequence[Target]
    earlier: Texts | None
    settings: Settings
    workers: Workers
    _metrics: dict[Target, Metric] = field(default_factory=dict)

    @property
    def pool(self) -> Pool:
        return self.usable.pool

    @property
    def device(self) -> torch.device:
        return torch.device(self.settings.device)

    @property
    def is_dense(self) -> bool:
        return REPRESENTATIONS[self.settings.representation].dense

    @cached_property
    def vectors(self) -> Representation:
        """The chosen representation, fitted on the usable rows and the targets."""
        corpora = [self.usable, *(target.texts for target in self.targets)]
        fit = REPRESENTATIONS[self.settings.representation].fit
        return fit(corpora, self.settings, self.workers).kept_on(self.device)

    def metric(self, target: Target) -> Metric:
        if target not in self._metrics:
            evidence = Evidence(
                self.vectors(target.texts),
                lambda count: self.vectors(self.usable.sample(count, self.random("metric"))),
                self.settings.smoothing,
            )
            self._metrics[target] = METRICS[self.settings.metric](evidence)
        return self._metrics[target]

    def random(self, purpose: str) -> np.random.Generator:
        """A generator for each purpose, so that a draw for one never shifts another's."""
        return np.random.default_rng([self.settings.seed, zlib.crc32(purpose.encode())])

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)

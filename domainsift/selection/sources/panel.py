"""Classifiers trained on the sources, and how they answer on the target and on held-out sources."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from domainsift.corpus.compiled import KeyIndex
from domainsift.corpus.pool import Texts
from domainsift.kernels import Rows
from domainsift.models.classifiers import Examples, fold_weights, sublinear
from domainsift.models.comparison import Comparison, alike_sample
from domainsift.models.logistic import Logistic
from domainsift.models.representations import fit_terms
from domainsift.workers import Workers

T = TypeVar("T")

PANEL_WORDS = 8_000_000
MOST_HELD_OUT = 24
_LEAST_SAMPLED = 200
_MOST_TARGET_TEXTS = 20_000
_WORDS_FOR_PRUNING = 200_000
_FOLDS = 10


class Panel:
    """The last corpus of the comparison is the target, and the others are labelled sources.

    Each source's own classifier is trained on all of it. What is trained on several sources, and
    all that is scored, uses a sample of each, if the sources together are large.
    """

    def __init__(self, comparison: Comparison, classes: Sequence[str]) -> None:
        self.comparison, self._classes = comparison, classes
        self.sources = [corpus.texts for corpus in comparison.corpora[:-1]]
        target, seed = comparison.corpora[-1].texts, comparison.settings.seed
        words = np.array([texts.pool.lengths[texts.rows].sum() for texts in self.sources])
        self._samples = [
            alike_sample(texts, max(_LEAST_SAMPLED, int(len(texts) * share)), seed)
            for texts, share in zip(self.sources, _shares_within(words, PANEL_WORDS), strict=True)
        ]
        drawn = np.random.default_rng(seed).permutation(len(self.sources))[:MOST_HELD_OUT]
        self.held_out: list[int] = sorted(drawn.tolist())
        """The sources that stand in for the target, each in turn."""
        self.stand_ins = [self._samples[source] for source in self.held_out]
        self.truths = [self._classes_of(texts) for texts in self.stand_ins]
        self._count = (
            fit_terms(
                self.sources,
                comparison.paper_rule,
                None,
                comparison.device,
                comparison.workers,
                min_count=3 if words.sum() > _WORDS_FOR_PRUNING else 1,
            )
            .then(sublinear)
            .kept_on(comparison.device)
        )
        scored = [*self.stand_ins, alike_sample(target, _MOST_TARGET_TEXTS, seed)]
        self._scored = [self._count(texts) for texts in scored]
        self._spans = list(pairwise(np.cumsum([0, *map(len, scored)]).tolist()))

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.comparison.device)

    def _classes_of(self, texts: Texts) -> Tensor:
        return self._tensor(texts.pool.labels.codes_among(self._classes)[texts.rows]).long()

    def _alone(self, source: int) -> tuple[Examples, Tensor]:
        """A source's examples, numbered by its own classes, and which classes those are."""
        own, classes = self._classes_of(self.sources[source]).unique(return_inverse=True)
        count = replace(self._count, workers=Workers())  # this already runs on a worker
        return Examples(count(self.sources[source]), classes), own

    def _for_each_source(self, step: str, work: Callable[[int], T]) -> list[T]:
        return list(self.comparison.workers.step(step, work, range(len(self.sources))))

    @cached_property
    def answers(self) -> list[Tensor]:
        """For each held-out source and then the target: (rows, sources) of predicted classes."""
        rows = Rows.stacked(self._scored)

        def answer(source: int) -> Tensor:
            examples, own = self._alone(source)
            [model] = examples.classifiers(rows.values.new_ones(len(examples.rows), 1))
            return own[model.predict(rows)[:, 0]].short()

        answers = torch.stack(self._for_each_source("Training", answer), 1)
        return [answers[start:end] for start, end in self._spans]

    @cached_property
    def cross_errors(self) -> np.ndarray:
        """(sources, held-out sources)"""
        pairs = zip(self.answers, self.truths, strict=False)
        errors = [(answers != truth[:, None]).double().mean(0) for answers, truth in pairs]
        return torch.stack(errors, 1).cpu().numpy()

    @cached_property
    def inner_errors(self) -> np.ndarray:
        """Each source's error on itself, by cross-validation."""

        def inner_error(source: int) -> float:
            examples, _ = self._alone(source)
            rng = np.random.default_rng(self.comparison.settings.seed)
            folds = self._tensor(rng.permutation(len(examples.rows)) % _FOLDS)
            models = examples.classifiers(fold_weights(folds, _FOLDS))
            answers = torch.cat([model.predict(examples.rows) for model in models], 1)
            return float(
                (answers.gather(1, folds[:, None])[:, 0] != examples.classes).double().mean()
            )

        return np.array(self._for_each_source("Validating", inner_error))

    @cached_property
    def _together(self) -> tuple[Examples, Tensor]:
        """The samples of all sources, and the source of each row."""
        classes = torch.cat([self._classes_of(texts) for texts in self._samples])
        sources = np.repeat(np.arange(len(self.sources)), list(map(len, self._samples)))
        return Examples(self._count(*self._samples), classes), self._tensor(sources)

    def beliefs(self) -> list[Tensor]:
        """For each held-out source and then the target: (rows, classes), by the others' teacher."""
        examples, sources = self._together
        counted = []
        for texts in self._samples:
            counted.append(np.zeros(len(texts), bool))
            counted[-1][KeyIndex(texts.keys).firsts] = True
        taught = np.arange(len(self.sources))[:, None] != [*self.held_out, len(self.sources)]
        self.comparison.workers.progress("Teaching", 0)
        teachers = examples.teachers(
            sources, self._tensor(np.concatenate(counted)), self._tensor(taught)
        )
        pairs = zip(_one_by_one(teachers), self._scored, strict=True)
        return [teacher.probabilities(rows)[:, :, 0] for teacher, rows in pairs]

    def set_errors(self, members: np.ndarray) -> np.ndarray:
        """Each held-out source's error when trained on those that (sources, held-out) marks."""
        examples, sources = self._together
        # A sampled source's rows weigh as much as all of its rows would.
        sizes = [
            len(all) / len(some) for all, some in zip(self.sources, self._samples, strict=True)
        ]
        weights = self._tensor(members * np.array(sizes)[:, None]).float()[sources]
        trials = zip(
            _one_by_one(examples.classifiers(weights)), self._scored, self.truths, strict=False
        )
        return np.array(
            [
                float((model.predict(rows)[:, 0] != truth).double().mean())
                for model, rows, truth in trials
            ]
        )


def _one_by_one(groups: Iterable[Logistic]) -> Iterator[Logistic]:
    for group in groups:
        for parts in zip(
            *(part.split(1, -1) for part in (group.weights, group.bias, group.scales)), strict=True
        ):
            yield Logistic(*parts)


def _shares_within(sizes: np.ndarray, budget: int) -> np.ndarray:
    """The share of each that fits, if the largest are cut to one size."""
    ascending = np.sort(sizes)
    caps = (budget - (ascending.cumsum() - ascending)) / np.arange(len(sizes), 0, -1)
    cap = caps[ascending > caps][:1]
    return np.minimum(1, cap / np.maximum(sizes, 1)) if len(cap) else np.ones(len(sizes))

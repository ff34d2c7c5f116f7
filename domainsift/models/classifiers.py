"""The classifiers that rank sources: paper 2's own, and the teachers that judge them."""

from collections.abc import Iterator
from functools import cached_property

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from domainsift.kernels import Rows
from domainsift.models.logistic import Logistic, balanced, fit_logistic, models_at_once

_LEAST_DOCUMENTS = 5
_MOST_DOCUMENTS = 0.4
_ROWS_FOR_LIMITS = 100  # with fewer, those limits would leave next to no term
_TOLERANCE = 1e-3
_TEACHER_TOLERANCE = 1e-2


def sublinear(counts: Rows) -> Rows:
    return counts.with_values(counts.values.log().add_(1))


def fold_weights(folds: Tensor, count: int) -> Tensor:
    """Row weights for one model a fold, each of which is trained on the other folds."""
    return (folds[:, None] != torch.arange(count, device=folds.device)).float()


class Examples:
    """Sublinear counts with their classes, on parts of which many models are trained."""

    def __init__(self, rows: Rows, classes: Tensor) -> None:
        self.rows, self.classes = rows, classes
        self._count = max(2, int(classes.max()) + 1)

    @cached_property
    def _transposed(self) -> Rows:
        return self.rows.transposed()

    @cached_property
    def _holding(self) -> Rows:
        return self._transposed.with_values(torch.ones_like(self._transposed.values))

    def _groups(self, weights: Tensor) -> tuple[Tensor, ...]:
        return weights.split(models_at_once(self.rows, self._count), 1)

    def classifiers(self, weights: Tensor) -> Iterator[Logistic]:
        """Paper 2's classifier for each column of row weights, some columns at a time.

        It is a logistic regression on tf-idf with balanced classes. A weight of 0 leaves a row out.
        """
        for group in self._groups(weights):
            documents, holding = group.sum(0), self._holding @ group
            usual = (holding >= _LEAST_DOCUMENTS) & (holding <= _MOST_DOCUMENTS * documents)
            kept = usual.where(documents >= _ROWS_FOR_LIMITS, holding > 0)
            scales = _idf(documents, holding) * kept
            yield self._fit(balanced(self.classes, group), scales, _TOLERANCE)

    def teachers(self, sources: Tensor, counted: Tensor, taught: Tensor) -> Iterator[Logistic]:
        """A teacher for each column of `taught`, which marks its sources: (sources, teachers).

        Only the rows that `counted` marks are used. Sources weigh alike, and so do their classes.
        A term counts for more the more it says of the class, and the more sources use it, because
        such terms carry over to a new domain.
        """
        cells = (sources * self._count + self.classes).unique(return_inverse=True)[1]
        even = balanced(sources, balanced(cells, counted.float()[:, None]))
        present = self.rows.with_values(self.rows.per_entry(even[:, 0]))
        by_source = present.sum_by(sources)[1].transposed()
        of_class = one_hot(self.classes, self._count)[:, :, None]
        for group in self._groups(taught.float()):
            included = group[sources] * counted[:, None]
            weights = balanced(self.classes, even * included)
            weights *= included.sum(0) / weights.sum(0)
            by_class = self._holding @ (of_class * weights[:, None]).flatten(1)
            by_class = by_class.unflatten(1, (self._count, -1))
            lean = (by_class - by_class.mean(1, keepdim=True)).square_().sum(1).mul_(2).sqrt_()
            evidence = lean / (by_class.sum(1) + 2)
            breadth = (by_source @ group).square_() / (by_source.squared() @ group + 1e-12)
            holding = self._holding @ included
            scales = _idf(included.sum(0), holding) * (evidence * breadth + 0.01).sqrt_()
            yield self._fit(weights, scales * (holding > 0), _TEACHER_TOLERANCE)

    def _fit(self, weights: Tensor, scales: Tensor, tolerance: float) -> Logistic:
        return fit_logistic(self.rows, self.classes, weights, scales, tolerance, self._transposed)


def _idf(documents: Tensor, holding: Tensor) -> Tensor:
    return ((1 + documents) / (1 + holding)).log() + 1

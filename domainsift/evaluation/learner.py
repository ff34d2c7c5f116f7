"""The model that is trained on each selection, and the features that it sees."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from domainsift.corpus.pool import Texts
from domainsift.corpus.stop_lists import english_stop_words
from domainsift.corpus.terms import TermRule
from domainsift.errors import InputError
from domainsift.models.linear import named_classifier, to_scipy
from domainsift.models.representations import TfIdf, fit_terms
from domainsift.workers import Workers

Predict = Callable[[np.ndarray], np.ndarray]

_TERMS = 10_000
_MOST_DENSE_CELLS = 1_000_000_000


class Learner:
    """Rows are numbered through the corpora, end to end."""

    def __init__(self, estimator: Any, features: Callable[[list[str]], Any] | None) -> None:
        self.name = estimator if isinstance(estimator, str) else type(estimator).__name__
        self._estimator = named_classifier(estimator) if isinstance(estimator, str) else estimator
        fits = hasattr(self._estimator, "fit") and not isinstance(self._estimator, type)
        self._tags = getattr(self._estimator, "__sklearn_tags__", lambda: None)() if fits else None
        if not fits or (self._tags and self._tags.estimator_type not in ("classifier", None)):
            raise InputError(f"`estimator` must be a scikit-learn classifier. Got {estimator!r}.")
        first_step = getattr(self._estimator, "steps", [(None, self._estimator)])[0][1]
        if features is None and hasattr(first_step, "build_analyzer"):
            features = partial(np.array, dtype=object)
        self._features = features
        self._matrix: Any = None

    def read(self, corpora: Sequence[Texts], workers: Workers) -> None:
        """Make the features once, from all the text and none of the labels."""
        if self._features is None:
            self._matrix = self._in_accepted_form(_tfidf(corpora, workers))
            return
        texts = [text for corpus in corpora for text in corpus.strings()]
        matrix = self._features(texts)
        self._matrix = matrix.tocsr() if hasattr(matrix, "tocsr") else np.asarray(matrix)
        if self._matrix.shape[:1] != (len(texts),):
            shape = self._matrix.shape
            raise InputError(
                f"`features` must give a row for each of {len(texts):,} texts: {shape}."
            )

    def _in_accepted_form(self, matrix: Any) -> Any:
        if not self._tags or hasattr(self._estimator, "steps") or self._tags.input_tags.sparse:
            return matrix
        if matrix.shape[0] * matrix.shape[1] > _MOST_DENSE_CELLS:
            raise InputError(
                f"{self.name} needs dense input, and {matrix.shape[0]:,} rows of tf-idf are too "
                "many for that. Put it in a pipeline after TruncatedSVD, or pass `features`."
            )
        return matrix.astype(np.float32).toarray()

    def train(self, rows: np.ndarray, labels: np.ndarray) -> Predict:
        """Fit a fresh copy, and return its predictions as a function of rows."""
        from sklearn.base import clone

        classes = np.unique(labels)
        if len(classes) == 1:
            return lambda scored: np.full(len(scored), classes[0])
        model = clone(self._estimator, safe=False)
        if hasattr(model, "get_params"):
            unseeded = (key for key, value in model.get_params().items() if value is None)
            model.set_params(**{key: 0 for key in unseeded if key.endswith("random_state")})
        model.fit(self._matrix[rows], labels)
        return lambda scored: model.predict(self._matrix[scored])


def _tfidf(corpora: Sequence[Texts], workers: Workers) -> Any:
    """Paper 1's features, which equal those of scikit-learn's `TfidfVectorizer`."""
    rule = TermRule(english_stop_words(), min_word_length=2, pairs=True)
    counts = fit_terms(corpora, rule, _TERMS, torch.device("cpu"), workers)(*corpora)
    return to_scipy(TfIdf.fit(counts, sublinear=False)(counts))

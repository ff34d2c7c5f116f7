"""The model that is trained on each selection, and the features that it sees."""

from collections.abc import Callable, Sequence
from functools import partial
from inspect import Parameter, signature
from typing import Any

import numpy as np
import torch

from domainsift import models
from domainsift.corpus.pool import Texts
from domainsift.corpus.stop_lists import english_stop_words
from domainsift.corpus.terms import TermRule
from domainsift.errors import InputError, choose
from domainsift.models.linear import to_scipy
from domainsift.models.representations import TfIdf, fit_terms
from domainsift.workers import Progress, Workers

Predict = Callable[[np.ndarray], np.ndarray]

_TERMS = 10_000
_MSDA_TERMS = 5000  # as published; the cost grows with their cube
_MOST_DENSE_CELLS = 1_000_000_000


class Learner:
    """Rows are numbered through the corpora, end to end."""

    def __init__(
        self, estimator: Any, features: Callable[[list[str]], Any] | None, device: str
    ) -> None:
        self.name = estimator if isinstance(estimator, str) else type(estimator).__name__
        self._estimator = _named(estimator, device) if isinstance(estimator, str) else estimator
        fits = hasattr(self._estimator, "fit") and not isinstance(self._estimator, type)
        self._tags = getattr(self._estimator, "__sklearn_tags__", lambda: None)() if fits else None
        if not fits or (self._tags and self._tags.estimator_type not in ("classifier", None)):
            raise InputError(f"`estimator` must be a scikit-learn classifier. Got {estimator!r}.")
        first_step = getattr(self._estimator, "steps", [(None, self._estimator)])[0][1]
        if features is None and hasattr(first_step, "build_analyzer"):
            features = partial(np.array, dtype=object)
        self._features = features
        self._matrix: Any = None
        self._msda = getattr(self._estimator, "msda", None)
        parameters = signature(self._estimator.fit).parameters.values()
        self._keywords = {p.name for p in parameters if p.kind == Parameter.KEYWORD_ONLY}

    @property
    def adapts(self) -> bool:
        """Whether it learns from the target's unlabelled rows too."""
        return "target" in self._keywords

    def read(self, corpora: Sequence[Texts], workers: Workers) -> None:
        """Make the features once, from all the text and none of the labels."""
        if self._features is None:
            terms = _MSDA_TERMS if self._msda else _TERMS
            self._matrix = self._in_accepted_form(_tfidf(corpora, terms, workers))
        else:
            self._matrix = _own_features(corpora, self._features)
        cells = np.prod(self._matrix.shape)
        if self._msda and cells * (self._msda.layers + 1) > _MOST_DENSE_CELLS:
            raise InputError(
                f"mSDA's features are dense, and {self._matrix.shape[0]:,} labelled rows are too "
                "many for that. Use dann as the `estimator`, or a sample of the pool."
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

    def train(
        self, rows: np.ndarray, labels: np.ndarray, target: np.ndarray, progress: Progress
    ) -> Predict:
        """Fit a fresh copy, and return its predictions as a function of rows."""
        from sklearn.base import clone

        classes = np.unique(labels)
        if len(classes) == 1:
            return lambda scored: np.full(len(scored), classes[0])
        model = clone(self._estimator, safe=False)
        if hasattr(model, "get_params"):
            unseeded = (key for key, value in model.get_params().items() if value is None)
            model.set_params(**{key: 0 for key in unseeded if key.endswith("random_state")})
        offered = {"target": self._matrix[target], "progress": progress}
        taken = {name: offered[name] for name in offered.keys() & self._keywords}
        model.fit(self._matrix[rows], labels, **taken)
        return lambda scored: model.predict(self._matrix[scored])


def _named(name: str, device: str) -> Any:
    """An unfitted classifier with default settings. `svm` is paper 1's."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.svm import LinearSVC

    def dann(with_msda: bool) -> Any:
        return models.DANN(msda=models.MSDA(device=device) if with_msda else None, device=device)

    table = {
        "svm": LinearSVC,
        "naive-bayes": MultinomialNB,
        "logistic": partial(LogisticRegression, max_iter=1000),
        "dann": partial(dann, False),
        "msda-dann": partial(dann, True),
    }
    return choose("estimator", name, table)()


def _own_features(corpora: Sequence[Texts], features: Callable[[list[str]], Any]) -> Any:
    texts = [text for corpus in corpora for text in corpus.strings()]
    matrix = features(texts)
    matrix = matrix.tocsr() if hasattr(matrix, "tocsr") else np.asarray(matrix)
    if matrix.shape[:1] != (len(texts),):
        raise InputError(
            f"`features` must give a row for each of {len(texts):,} texts: {matrix.shape}."
        )
    return matrix


def _tfidf(corpora: Sequence[Texts], terms: int, workers: Workers) -> Any:
    """Paper 1's features, which equal those of scikit-learn's `TfidfVectorizer`."""
    rule = TermRule(english_stop_words(), min_word_length=2, pairs=True)
    counts = fit_terms(corpora, rule, terms, torch.device("cpu"), workers)(*corpora)
    return to_scipy(TfIdf.fit(counts, sublinear=False)(counts))

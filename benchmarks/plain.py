"""Paper 2 the plain way, pair by pair, with scikit-learn and NumPy. Tests check against it too."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline

from domainsift.models.error_model import least_absolute

Texts = Sequence[str]


def pair_counts(a: Texts, b: Texts) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
    counts = CountVectorizer(ngram_range=(1, 2), max_features=1000).fit_transform([*a, *b])
    return counts[: len(a)], counts[len(a) :]


def histograms(*sides: sparse.csr_matrix) -> list[np.ndarray]:
    """For each side, (terms, counts): the share of documents that hold a term so many times."""
    bins, shares = int(max(side.max() for side in sides)) + 1, []
    for side in sides:
        cells = np.bincount(side.indices * bins + side.data, minlength=side.shape[1] * bins)
        cells = cells.reshape(-1, bins)
        cells[:, 0] = side.shape[0] - cells.sum(1)
        shares.append(cells / side.shape[0])
    return shares


def marginal_chi2(p: np.ndarray, q: np.ndarray) -> float:
    return ((p - q) ** 2 / (q + 0.05)).sum()


def marginal_kl(p: np.ndarray, q: np.ndarray) -> float:
    used = np.flip(np.flip(p + q, 1).cumsum(1), 1) > 0
    p, q = ((x + 1e-5) / ((x + 1e-5) * used).sum(1, keepdims=True) for x in (p, q))
    return (p * np.log(p / q) * used).sum()


def marginal_emd(a: Texts, b: Texts) -> float:
    split = CountVectorizer().build_analyzer()
    sides = [sorted(map(split, texts), key=len) for texts in (a, b)]
    short, long = sorted(sides, key=lambda side: np.mean(list(map(len, side))))
    kept = [len(short[(2 * i + 1) * len(short) // (2 * len(long))]) for i in range(len(long))]
    long = [words[max(len(words) - size, 0) :] for words, size in zip(long, kept, strict=True)]
    p, q = histograms(*pair_counts(*(list(map(" ".join, side)) for side in (short, long))))
    return np.abs((p - q).cumsum(1)).sum()


def mmd(x: np.ndarray, y: np.ndarray) -> float:
    between = euclidean_distances(x, y, squared=True)
    width, own = np.median(between[between > 0]), 0.0
    for side in (x, y):
        kernel = np.exp(-euclidean_distances(side, squared=True) / width)
        own += (kernel.sum() - len(side)) / (len(side) * (len(side) - 1))
    return max(0.0, own - 2 * np.exp(-between / width).mean())


def matrices(corpora: Sequence[Texts], sample_size: int = 0) -> np.ndarray:
    """(chi2, kl, emd and mmd; source; target). With no sample size, mmd is left at 0."""
    values, rng = np.zeros((4, len(corpora), len(corpora))), np.random.default_rng(0)
    for a, b in combinations(range(len(corpora)), 2):
        counts = pair_counts(corpora[a], corpora[b])
        p, q = histograms(*counts)
        values[:2, a, b] = marginal_chi2(p, q), marginal_kl(p, q)
        values[:2, b, a] = marginal_chi2(q, p), marginal_kl(q, p)
        values[2, [a, b], [b, a]] = marginal_emd(corpora[a], corpora[b])
        if sample_size:
            samples = (c[rng.permutation(c.shape[0])[:sample_size]] for c in counts)
            values[3, [a, b], [b, a]] = mmd(*(s.toarray().astype("f4") for s in samples))
    return values


def classifier() -> Pipeline:
    vectoriser = TfidfVectorizer(ngram_range=(1, 2), min_df=5, max_df=0.4, sublinear_tf=True)
    return make_pipeline(vectoriser, LogisticRegression(class_weight="balanced"))


def cmek(sources: Sequence[tuple[Texts, Texts]], target: Texts, sample_size: int) -> np.ndarray:
    """Each source's predicted error."""
    distances = matrices([*(texts for texts, _ in sources), target], sample_size)
    signals, errors, for_target = [], [], []
    for place, source in enumerate(sources):
        inner = 1 - cross_val_score(classifier(), *source, cv=KFold(10, shuffle=True)).mean()
        model = classifier().fit(*source)
        for_target.append([*distances[:, place, -1], inner, 1])
        for other in set(range(len(sources))) - {place}:
            signals.append([*distances[:, place, other], inner, 1])
            errors.append(1 - model.score(*sources[other]))
    return for_target @ least_absolute(np.array(signals), np.array(errors), [(0, None)] * 6)

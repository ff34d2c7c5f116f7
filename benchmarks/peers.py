"""What a user would write without domainsift, with pandas, scikit-learn, SciPy and POT."""

import gzip
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse, spatial, special
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import cosine_distances, manhattan_distances
from sklearn.model_selection import cross_val_score
from sklearn.svm import LinearSVC

from benchmarks import plain

READERS: dict[str, Callable[[Path], pd.DataFrame]] = {
    "jsonl": lambda path: pd.read_json(path, lines=True),
    "json": pd.read_json,
    "csv": pd.read_csv,
    "tsv": lambda path: pd.read_csv(path, sep="\t"),
    "parquet": pd.read_parquet,
    "xlsx": lambda path: pd.read_excel(path, engine="calamine"),
    "txt": lambda path: pd.DataFrame({"text": path.read_text().splitlines()}),
}


def read(path: Path) -> pd.DataFrame:
    if path.is_dir():
        return pd.concat(map(read, sorted(path.iterdir())), ignore_index=True)
    return READERS[path.suffixes[0][1:]](path)


def _counts(*corpora: pd.Series) -> list[sparse.csr_matrix]:
    vectoriser = CountVectorizer(max_features=10_000, stop_words="english")
    counts, ends = vectoriser.fit_transform(pd.concat(corpora)), np.cumsum(list(map(len, corpora)))
    return [counts[end - len(texts) : end] for texts, end in zip(corpora, ends, strict=True)]


def _distances(metric: str, counts: sparse.csr_matrix, target: sparse.csr_matrix) -> np.ndarray:
    """Each formula touches only the terms that a row holds."""
    q = np.asarray(target.sum(0))[0] / target.sum()
    if metric == "cosine":
        return cosine_distances(counts, q[None])[:, 0]
    if metric == "proxy-a":
        tfidf, sample = TfidfTransformer().fit(counts), counts[: target.shape[0]]
        sides = np.repeat([0, 1], [sample.shape[0], target.shape[0]])
        model = LogisticRegression().fit(tfidf.transform(sparse.vstack([sample, target])), sides)
        return model.predict_proba(tfidf.transform(counts))[:, 0]
    rows = sparse.csr_matrix(counts.multiply(1 / counts.sum(1).clip(1)))
    p, q = rows.data, (q if metric == "js" else 0.9 * q + 0.1 / len(q))[rows.indices]
    rows.data = {
        "js": lambda: special.entr(p + q) - special.entr(p) - special.entr(q),
        "kl": lambda: special.rel_entr(p, q),
        "chi2": lambda: p * p / q,
    }[metric]()
    return np.asarray(rows.sum(1))[:, 0]


def _pooled(
    counts: sparse.csr_matrix, groups: np.ndarray, members: np.ndarray
) -> sparse.csr_matrix:
    shape = groups.max() + 1, counts.shape[0]
    return sparse.csr_matrix((np.ones(len(groups)), (groups, members)), shape) @ counts


def select(pool: Path, target: Path, n: int, method: str, metric: str = "js") -> pd.DataFrame:
    rows = read(pool).drop_duplicates("text")
    if method == "random":
        return rows.sample(n)
    if method == "balanced":
        return rows.groupby("domain").sample(n // rows["domain"].nunique())
    counts, wanted = _counts(rows["text"], read(target)["text"])
    if method == "instance":
        return rows.iloc[_distances(metric, counts, wanted).argsort()[:n]]
    if method == "domain":
        domains = rows["domain"].factorize()[0]
        distances = _distances(metric, _pooled(counts, domains, np.arange(len(rows))), wanted)
        return rows.iloc[distances[domains].argsort()[:n]]
    left, rng = np.arange(len(rows)), np.random.default_rng(0)
    for _ in range(n // 20):
        subsets = rng.choice(left, (20_000, 20))
        pooled = _pooled(counts, np.arange(subsets.size) // 20, subsets.ravel())
        left = np.setdiff1d(left, subsets[_distances(metric, pooled, wanted).argmin()])
    return rows.drop(rows.index[left])


def nearest_vectors(pool: Path, vectors: Path, target_vectors: Path, n: int) -> pd.DataFrame:
    distances = cosine_distances(np.load(vectors), np.load(target_vectors).mean(0)[None])[:, 0]
    return read(pool).iloc[distances.argsort()].drop_duplicates("text")[:n]


def nearest_embeddings(pool: Path, target: Path, word_vectors: Path, n: int) -> pd.DataFrame:
    rows, wanted = read(pool).drop_duplicates("text"), read(target)["text"]
    vectoriser = CountVectorizer(max_features=10_000).fit(pd.concat([rows["text"], wanted]))
    table = np.zeros((10_000, 50))
    with gzip.open(word_vectors, "rt") as lines:
        for word, _, numbers in (line.partition(" ") for line in lines):
            if word in vectoriser.vocabulary_:
                table[vectoriser.vocabulary_[word]] = numbers.split()

    def embedded(texts: pd.Series) -> np.ndarray:
        counts = vectoriser.transform(texts)
        return counts @ (table / np.sqrt(np.asarray(counts.sum(0)).T.clip(1) / counts.sum()))

    parts = {name: embedded(own["text"]) for name, own in rows.groupby("domain")}
    distances = cosine_distances(np.vstack(list(parts.values())), embedded(wanted).mean(0)[None])
    return rows.sort_values("domain", kind="stable").iloc[distances[:, 0].argsort()[:n]]


def distance(source: Path, target: Path, metric: str) -> float:
    import ot

    a, b = read(source)["text"], read(target)["text"]
    if metric == "marginal-emd":
        return plain.marginal_emd(a, b)
    if metric.startswith("marginal"):
        formula = plain.marginal_kl if metric == "marginal-kl" else plain.marginal_chi2
        return formula(*plain.histograms(*plain.pair_counts(a, b)))
    if metric in ("mmd", "sinkhorn"):
        x, y = (counts[:2000].astype("f4") for counts in plain.pair_counts(a, b))
        if metric == "mmd":
            return plain.mmd(x.toarray(), y.toarray())
        return ot.emd2([], [], manhattan_distances(x, y), numItermax=10**7)
    x, y = _counts(a, b)
    if metric == "proxy-a":
        features = TfidfTransformer().fit_transform(sparse.vstack([x[:2000], y[:2000]]))
        sides = np.repeat([0, 1], [x[:2000].shape[0], y[:2000].shape[0]])
        return 4 * cross_val_score(LogisticRegression(), features, sides).mean() - 2
    if metric == "cosine":
        return spatial.distance.cosine(*(np.asarray(side.sum(0))[0] for side in (x, y)))
    return _distances(metric, sparse.csr_matrix(x.sum(0)), y)[0]


def cmek(pool: Path, target: Path) -> np.ndarray:
    sources = [(list(own["text"]), list(own["label"])) for _, own in read(pool).groupby("domain")]
    return plain.cmek(sources, list(read(target)["text"]), 2000)


def evaluate(pool: Path, target: Path, n: int) -> list[float]:
    """`instance`, random rows and the whole pool, for three seeds."""
    rows, wanted = read(pool).drop_duplicates("text"), read(target)
    vectoriser = TfidfVectorizer(ngram_range=(1, 2), max_features=10_000, stop_words="english")
    features = vectoriser.fit_transform(pd.concat([rows["text"], wanted["text"]]))
    counts, target_counts = _counts(rows["text"], wanted["text"])
    picks = [np.arange(len(rows))]
    for rng in map(np.random.default_rng, range(3)):
        seen = target_counts[rng.permutation(len(wanted))[::2]]
        picks += [_distances("js", counts, seen).argsort()[:n], rng.permutation(len(rows))[:n]]
    models = (LinearSVC().fit(features[own], rows["label"].iloc[own]) for own in picks)
    return [model.score(features[len(rows) :], wanted["label"]) for model in models]

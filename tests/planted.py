"""Invented corpora whose right answers are known, and plain formulas to check against."""

import json

import numpy as np
from scipy import sparse, spatial, stats

from domainsift.corpus.columns import Columns
from domainsift.corpus.formats import format_of
from domainsift.corpus.inputs import open_sources
from domainsift.corpus.output import replacing
from domainsift.corpus.pool import read_pool
from domainsift.workers import Workers

TOPICS = ["boats", "cakes", "music"]


def reviews(count, topics=TOPICS, seed=0, classes=("bad", "good")):
    """Texts that mix common words, their topic's words, and words that show the label."""
    rng = np.random.default_rng(seed)
    columns = {"text": [], "label": [], "domain": []}
    for row in range(count):
        topic, label = topics[row % len(topics)], classes[rng.integers(len(classes))]
        words = [f"common{i % 50}" for i in rng.zipf(1.3, rng.integers(3, 12))]
        words += [f"{topic}{i}" for i in rng.integers(40, size=rng.integers(3, 12))]
        words += [f"{label}{topic}{i}" for i in rng.integers(15, size=2)]
        columns["text"].append(" ".join(rng.permutation(words)))
        columns["label"].append(label)
        columns["domain"].append(topic)
    return columns


def as_records(columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def write_json_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def write(path, records):
    with replacing(path) as stream:
        format_of(path).write(records, stream, Columns())
    return path


def read(corpus, placeholders=False, **columns):
    return read_pool(open_sources(corpus, "The pool", Columns(**columns)), Workers(), placeholders)


def records_of(corpus, **columns):
    pool = read(corpus, **columns)
    return pool.locate(np.arange(len(pool))).fetch()


def smooth(target, share=0.1):
    return (1 - share) * target / target.sum() + share / len(target)


def scipy_distance(metric, counts, target):
    """An empty histogram is as far as any can be: as far as the farthest single term."""
    q = target / target.sum()
    if not counts.any():
        with np.errstate(divide="ignore", over="ignore"):
            return {"js": np.log(2), "kl": -np.log(q.min()), "chi2": 1 / q.min() - 1}.get(metric, 1)
    p = counts / counts.sum()
    with np.errstate(all="ignore"):
        if metric == "js":
            # SciPy takes the root of a sum that rounding can leave just below 0.
            return np.nan_to_num(spatial.distance.jensenshannon(p, q)) ** 2
        if metric == "kl":
            return stats.entropy(p, q)
        if metric == "chi2":
            present = p + q > 0
            return stats.chisquare(p[present], q[present]).statistic
        return spatial.distance.cosine(p, q)


def scipy_subset_distances(metric, counts, target, candidates):
    size = candidates.shape[1]
    members = sparse.csr_array(
        (np.ones(candidates.size), candidates.ravel(), np.arange(0, candidates.size + 1, size)),
        (len(candidates), counts.shape[0]),
    )
    pooled = (members @ sparse.csr_array(counts)).toarray()
    return np.array([scipy_distance(metric, row, target) for row in pooled])

import csv
from itertools import permutations

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, spatial, stats
from sklearn.feature_extraction.text import CountVectorizer

import domainsift as ds
from benchmarks import plain
from benchmarks.pools import read_rows
from domainsift.kernels.clouds import _median_above_zero
from domainsift.models.corpus_metrics import CORPUS_METRICS
from tests.planted import TOPICS, reviews, scipy_distance, smooth

BOATS, CAKES, MUSIC = (reviews(80, [topic], seed)["text"] for seed, topic in enumerate(TOPICS))
HALF_BOATS = reviews(90, ["boats", "cakes"], seed=5)["text"]


def counted(*corpora, **settings):
    vectoriser = CountVectorizer(**settings).fit([text for texts in corpora for text in texts])
    return [vectoriser.transform(texts) for texts in corpora]


@pytest.mark.parametrize("metric", ["js", "kl", "chi2", "cosine"])
def test_divergences_match_scipy(metric):
    p, q = (np.asarray(c.sum(0), float)[0] for c in counted(BOATS, HALF_BOATS))
    p, q = (smooth(p), smooth(q)) if metric in ("kl", "chi2") else (p, q)
    found = ds.distances({"a": BOATS, "b": HALF_BOATS, "c": MUSIC}, metric)
    assert found["a", "b"] == pytest.approx(scipy_distance(metric, p, q))
    assert found["b", "a"] == pytest.approx(scipy_distance(metric, q, p))


def test_marginals_and_mmd_match_the_plain_formulas():
    x, y = counted(BOATS[:30], HALF_BOATS[:40], ngram_range=(1, 2))
    p, q = plain.histograms(x, y)
    expected = {
        "marginal-chi2": plain.marginal_chi2(p, q),
        "marginal-kl": plain.marginal_kl(p, q),
        "mmd": plain.mmd(x.toarray(), y.toarray()),
    }
    for metric, value in expected.items():
        for pair in ((BOATS[:30], HALF_BOATS[:40]), (x, y)):
            found = ds.distance(*pair, metric, vocabulary_size=5000)
            assert found == pytest.approx(value, rel=1e-4)
    a, b = ([" ".join(text.split()[:8]) for text in texts[:40]] for texts in (BOATS, HALF_BOATS))
    p, q = plain.histograms(*counted(a, b, ngram_range=(1, 2)))
    steps = np.arange(p.shape[1])
    emd = sum(stats.wasserstein_distance(steps, steps, *pair) for pair in zip(p, q, strict=True))
    assert ds.distance(a, b, "marginal-emd") == pytest.approx(emd)


def test_marginal_emd_keeps_the_last_words_of_the_longer_corpus():
    short = [" ".join(text.split()[:6]) for text in BOATS]
    assert ds.distance(short, [f"other words first {text}" for text in short], "marginal-emd") == 0
    assert ds.distance(short, [f"{text} other words last" for text in short], "marginal-emd") > 1


@pytest.mark.parametrize("metric", CORPUS_METRICS)
def test_every_metric_orders_planted_corpora_and_is_zero_for_equal_ones(metric):
    corpora = [BOATS, BOATS[::-1], HALF_BOATS, MUSIC]
    values = ds.distances(corpora, metric, sample_size=60).values
    assert values[0, 0] == 0 and values[0, 1] == pytest.approx(0, abs=1e-7)
    assert 1e-3 < values[0, 2] < values[0, 3] < np.inf
    assert values[2, 3] == pytest.approx(ds.distance(HALF_BOATS, MUSIC, metric, sample_size=60))


@pytest.mark.parametrize("metric", CORPUS_METRICS)
def test_every_metric_runs_on_the_device(metric, device):
    on_cpu = ds.distance(BOATS, HALF_BOATS, metric, device="cpu")
    assert ds.distance(BOATS, HALF_BOATS, metric, device=device) == pytest.approx(on_cpu, rel=0.02)


def test_proxy_a_is_near_zero_for_one_distribution_and_two_for_disjoint_ones():
    texts = reviews(800)["text"]
    assert ds.distance(texts[:300], texts[300:], "proxy-a") < 0.2
    assert ds.distance(BOATS, MUSIC, "proxy-a") > 1.95


WORDS = st.lists(st.sampled_from(["aa", "bb", "cc", "dd"]), min_size=1, max_size=6).map(" ".join)


@given(*[st.lists(WORDS, min_size=5, max_size=9)] * 2, st.sampled_from(list(CORPUS_METRICS)))
def test_no_distance_is_negative_or_nan(a, b, metric):
    values = ds.distances({"a": a, "b": b}, metric, vocabulary_size=3).values
    assert np.isfinite(values).all() and (values >= 0).all()


@given(st.integers(1, 40_000), st.integers(2, 1000))
def test_the_quick_median_is_the_median(size, kinds):
    values = np.r_[np.random.default_rng(size).integers(kinds, size=size), 1].astype(float)
    assert _median_above_zero(torch.from_numpy(values)) == np.median(values[values > 0])


def test_one_corpus_stands_for_its_domains():
    pool = reviews(90)
    found = ds.distances(pool)
    assert found.names == TOPICS and found.rows == [30] * 3
    assert found["boats", "cakes"] == ds.distance(pool["text"][::3], pool["text"][1::3])


@pytest.mark.parametrize(
    ("corpora", "metric", "message"),
    [
        ({"a": BOATS}, "js", "need two corpora"),
        ({"a": BOATS, "b": [" "]}, "js", "b is empty"),
        ({"a": BOATS, "b": ["the and of"]}, "js", "b holds no term"),
        ({"a": BOATS, "b": CAKES[:1]}, "mmd", "needs 2 texts"),
        ({"a": BOATS, "b": CAKES}, "emd", "no metric named"),
        ({"a": BOATS, "b": sparse.eye(3)}, "js", "all as text"),
        ({"a": sparse.eye(4), "b": sparse.eye(3)}, "js", "one vocabulary"),
        ({"a": sparse.eye(3), "b": sparse.eye(3) / 2}, "js", "b, row 0: 0.5 is not a count"),
    ],
)
def test_mistakes_are_named(corpora, metric, message):
    with pytest.raises(ds.InputError, match=message):
        ds.distances(corpora, metric)


def test_sinkhorn_is_near_the_exact_distance_on_real_counts(data):
    import ot

    files = [data / "mixed13" / f"{name}.jsonl.gz" for name in ("imdb", "yelp", "weather")]
    corpora = [[row["text"] for row in read_rows(file)[:400]] for file in files]
    counts = counted(*corpora, ngram_range=(1, 2), max_features=1000)
    found = ds.distances(counts, "sinkhorn").values
    for a, b in ((0, 1), (0, 2), (1, 2)):
        costs = spatial.distance.cdist(counts[a].toarray(), counts[b].toarray(), "cityblock")
        assert found[a, b] == pytest.approx(ot.emd2([], [], costs), rel=0.03)


@pytest.mark.parametrize("column", ["chi2", "kl", "emd", "mmd"])
def test_the_published_matrices(column, data):
    with (data / "published" / "mixed13_pairs.csv").open() as file:
        published = {(r["source"], r["target"]): float(r[column]) for r in csv.DictReader(file)}
    found = ds.distances(data / "mixed13", column if column == "mmd" else f"marginal-{column}")
    ours, theirs = np.array([(found[p], published[p]) for p in permutations(found.names, 2)]).T
    assert len(ours) == 156
    assert stats.spearmanr(ours, theirs).statistic >= (0.85 if column == "mmd" else 0.99)
    assert column == "mmd" or np.median(np.abs(ours / theirs - 1)) <= 0.03

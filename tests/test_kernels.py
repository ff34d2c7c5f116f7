import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks.pools import read_rows
from domainsift import kernels
from domainsift.kernels import Rows, SubsetSearch, lowest
from domainsift.selection.subset import draw_subsets
from tests.planted import scipy_distance, scipy_subset_distances, smooth

FUNCTIONS = {
    "js": kernels.jensen_shannon,
    "kl": kernels.kullback_leibler,
    "chi2": kernels.chi_square,
    "cosine": kernels.cosine_distance,
}
CLASSES = {
    "js": kernels.JensenShannon,
    "kl": kernels.KullbackLeibler,
    "chi2": kernels.ChiSquare,
    "cosine": kernels.Cosine,
}
every_metric = pytest.mark.parametrize("metric", FUNCTIONS)
seeds = st.integers(0, 2**32)

THIRDS = np.array([1, 1, 1]) / 3
THIRDS32 = THIRDS.astype(np.float32)
HARD_CASES = {
    "empty rows": ([[0, 0, 0], [1, 2, 0], [0, 0, 0]], [1, 2, 3]),
    "only empty rows": ([[0, 0, 0]], [1, 0, 3]),
    "disjoint supports": ([[1, 0, 0], [2, 5, 0]], [0, 0, 1]),
    "a term that neither has": ([[1, 3, 0]], [2, 1, 0]),
    "denormal entries": ([[5e-324, 1, 1], [1e-310, 2e-310, 0]], [1, 2, 3]),
    "a denormal target": ([[0, 1, 1], [1e-310, 1, 2]], [1e-310, 2, 3]),
    "float32 denormals": (
        np.float32([[1e-45, 1, 1], [1e-40, 3e-40, 0]]),
        np.float32([1e-42, 1, 2]),
    ),
    "one ulp apart": ([np.nextafter(THIRDS, [0, 1, 1])], THIRDS),
    "one float32 ulp apart": (np.nextafter(THIRDS32, np.float32([[0, 1, 1]])), THIRDS32),
}


def random_counts(rng, rows, terms):
    rates = rng.choice([0.02, 1, 30]) / np.arange(1, terms + 1)
    return rng.poisson(rates * rng.exponential(size=(rows, 1))).astype(np.float32)


def check_against_scipy(metric, counts, target, device):
    counts, target = np.asarray(counts), np.asarray(target)
    expected = [scipy_distance(metric, row, target.astype(float)) for row in counts.astype(float)]
    dense, target = torch.tensor(counts, device=device), torch.tensor(target, device=device)
    for histograms in (dense, Rows.from_dense(dense)):
        found = FUNCTIONS[metric](histograms, target)
        assert found.device == device
        assert (found >= 0).all()
        np.testing.assert_allclose(found.cpu().numpy(), expected, rtol=1e-9, atol=1e-9)


@every_metric
@pytest.mark.parametrize("case", HARD_CASES)
def test_hard_cases_agree_with_scipy(metric, case, device):
    check_against_scipy(metric, *HARD_CASES[case], device)


@every_metric
@given(seed=seeds)
def test_random_counts_agree_with_scipy(metric, device, seed):
    rng = np.random.default_rng(seed)
    counts = random_counts(rng, rng.integers(1, 9), rng.integers(1, 60))
    check_against_scipy(metric, counts, counts.sum(0) + (seed % 2 or counts.sum() == 0), device)


@every_metric
def test_a_histogram_is_exactly_zero_from_itself(metric, device):
    counts = torch.tensor(random_counts(np.random.default_rng(0), 1, 5000), device=device)
    assert FUNCTIONS[metric](Rows.from_dense(3 * counts), counts[0]).item() == 0


def test_mismatched_vocabularies_and_an_empty_target_are_refused():
    with pytest.raises(ValueError, match="cover 3 terms and the target 2"):
        kernels.jensen_shannon(torch.ones(1, 3), torch.ones(2))
    with pytest.raises(ValueError, match="not all zeros"):
        kernels.jensen_shannon(torch.ones(1, 3), torch.zeros(3))


def test_the_device_fixture_catches_stray_tensors(device):
    away = torch.ones(3, device=device) * 2
    with pytest.raises(RuntimeError, match="same device"):
        away + torch.ones(3)
    with pytest.raises(TypeError, match="numpy"):
        away.cumsum(0).numpy()
    assert away.cpu().numpy().sum() == 6


def to_dense(rows):
    return rows.to_dense().cpu().numpy()


@given(seed=seeds)
def test_rows_behave_as_a_matrix(device, seed):
    rng = np.random.default_rng(seed)
    counts = random_counts(rng, 30, 12)
    rows = Rows.from_dense(torch.tensor(counts, device=device))
    order, groups = rng.integers(30, size=17), rng.integers(-1, 5, size=30)
    assert (to_dense(rows.take(torch.tensor(order, device=device))) == counts[order]).all()
    assert (to_dense(Rows.stacked(list(rows.blocks(entries=7, rows=4)))) == counts).all()
    assert (rows.column_sums().cpu().numpy() == counts.sum(0)).all()
    distinct, sums = rows.sum_by(torch.tensor(groups, device=device))
    assert distinct.tolist() == sorted(set(groups))
    assert (to_dense(sums) == [counts[groups == group].sum(0) for group in distinct.tolist()]).all()


@given(
    scores=st.lists(st.sampled_from([-2.5, 0, 0.3, 1, math.inf]), min_size=1), share=st.floats(0, 1)
)
def test_lowest_is_a_stable_sort(device, scores, share):
    count = max(1, int(share * len(scores)))
    found = lowest(torch.tensor(scores, dtype=torch.float64, device=device), count)
    assert found.tolist() == np.argsort(scores, kind="stable")[:count].tolist()


def test_sums_that_differ_only_by_rounding_tie():
    assert lowest(torch.tensor([0.1 + 0.2, 0.3], dtype=torch.float64), 1).tolist() == [0]


def check_search(metric, rows, counts, target, candidates):
    if metric in ("kl", "chi2"):
        target = smooth(target)
    expected = scipy_subset_distances(metric, counts, target, candidates)
    distance = CLASSES[metric](torch.tensor(target, device=rows.device))
    search = SubsetSearch(rows, distance, candidates.shape[1])
    candidates = torch.tensor(candidates, device=rows.device)
    winner, score = search.best(candidates)
    assert winner == np.flatnonzero(expected <= expected.min() + 1e-11)[0]
    assert score == pytest.approx(expected.min(), abs=1e-9)
    for level in search.bounds(candidates):
        bounds = level.cpu().numpy()
        assert (bounds <= expected + 1e-5 * (1 + expected)).all()
    return np.mean(bounds <= score)


@every_metric
@given(seed=seeds, size=st.integers(1, 12), scale=st.sampled_from([1, 1, 0.125]))
def test_the_search_picks_what_brute_force_picks(metric, device, seed, size, scale):
    rng = np.random.default_rng(seed)
    terms = rng.choice([2, 30, 300])
    counts = random_counts(rng, 40, terms) * scale
    target = rng.permutation(random_counts(rng, 1, terms)[0]) + counts[0] + np.eye(terms)[0]
    rows = Rows.from_dense(torch.tensor(counts, device=device))
    check_search(metric, rows, counts, target, draw_subsets(rng, 40, size, 300))


@pytest.fixture(scope="module")
def review_counts(data):
    names = ["books", "MR", "kitchen_housewares", "software", "electronics"]
    texts = [
        row["text"] for name in names for row in read_rows(data / f"reviews16/{name}.jsonl.gz")
    ]
    counts = CountVectorizer(max_features=10_000, stop_words="english").fit_transform(texts)
    return counts[:-4000], np.asarray(counts[-4000:].sum(0), float)[0]


@every_metric
def test_on_real_reviews_the_search_is_exact_and_scores_few(metric, review_counts, device):
    counts, target = review_counts
    arrays = counts.indptr.astype(np.int64), counts.indices, counts.data.astype(np.float32)
    rows = Rows(*(torch.tensor(array, device=device) for array in arrays), counts.shape[1])
    candidates = draw_subsets(np.random.default_rng(0), len(rows), 20, 3000)
    assert check_search(metric, rows, counts, target, candidates) < 0.1


@pytest.mark.parametrize(("population", "size"), [(3, 3), (7, 3), (9, 3), (14, 2)])
def test_subsets_are_uniform_and_hold_no_repeats(population, size):
    subsets = draw_subsets(np.random.default_rng(0), population, size, 20_000)
    assert (np.diff(subsets) > 0).all()
    _, counts = np.unique(subsets, axis=0, return_counts=True)
    assert len(counts) == math.comb(population, size)
    assert len(counts) == 1 or stats.chisquare(counts).pvalue > 0.001

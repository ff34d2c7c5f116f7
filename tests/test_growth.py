"""`guided`, `coverage` and `importance`; earlier picks and several targets."""

import weakref
from collections import Counter

import numpy as np
import pytest
import torch
from scipy import sparse, stats
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.linear_model import Ridge as PlainRidge
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import domainsift as ds
from benchmarks.pools import read_rows
from domainsift.kernels import Rows, SubsetSearch
from domainsift.models.linear import Ridge, class_codes
from domainsift.models.representations import TfIdf
from domainsift.selection import growth, subset
from domainsift.selection.methods import METHODS
from tests.planted import as_records, reviews, write_json_lines

POOL = reviews(900)
TARGET = reviews(80, ["cakes"], seed=1)["text"]
growing = pytest.mark.parametrize("method", ["guided", "coverage"])
targeted = pytest.mark.parametrize("method", sorted(METHODS.keys() - {"random", "balanced"}))


def select(pool=POOL, target=TARGET, n=40, **settings):
    return ds.select(pool, target, n, subsets=300, subset_size=2, **settings)


def column(name, chosen, pool=POOL):
    return [pool[name][row] for row in chosen.indices]


def accuracy(chosen, pool=POOL, classes=("bad", "good")):
    test = reviews(500, ["cakes"], seed=2, classes=classes)
    model = make_pipeline(TfidfVectorizer(), LinearSVC(random_state=0))
    model.fit(column("text", chosen, pool), column("label", chosen, pool))
    return model.score(test["text"], test["label"])


def test_ridge_equals_scikit_learns(device):
    rng = np.random.default_rng(0)
    matrix = sparse.random(40, 15, 0.3, random_state=0).toarray()
    outputs, weights = rng.normal(size=(40, 2)) * [1, 0], rng.uniform(0, 2, 40)
    with_constant = np.c_[matrix, np.full(40, Ridge.CONSTANT)]
    plain = PlainRidge(0.7, fit_intercept=False).fit(with_constant, outputs, weights)
    matrix, outputs, weights = (
        torch.tensor(a, device=device).float() for a in (matrix, outputs, weights)
    )
    ridge = Ridge(Rows.from_dense(matrix), 0.7, weights)
    predicted = ridge.model(ridge.fit(outputs, steps=200))(ridge.rows).cpu().numpy()
    np.testing.assert_allclose(predicted, plain.predict(with_constant), atol=1e-4)


@pytest.mark.parametrize("sublinear", [False, True])
def test_tfidf_equals_scikit_learns(sublinear, device):
    counts = CountVectorizer().fit_transform(["", *TARGET])
    rows = Rows.from_dense(torch.tensor(counts.toarray(), dtype=torch.float32, device=device))
    found = TfIdf.fit(rows, sublinear=sublinear)(rows).to_dense().cpu().numpy()
    expected = TfidfTransformer(sublinear_tf=sublinear).fit_transform(counts).toarray()
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("classes", [2, 3, 65])
def test_class_codes_are_equally_far_apart(classes):
    codes = class_codes(classes, torch.device("cpu")).numpy()
    expected = (classes * np.eye(classes) - 1) / (classes - 1)
    np.testing.assert_allclose(codes @ codes.T, expected, atol=1e-6)


@pytest.mark.parametrize("method", ["guided", "coverage", "importance"])
def test_a_selection_trains_better_than_random_rows_on_any_device(method, device):
    chosen = select(method=method, device=device, extend=POOL["text"][:2])
    assert len(set(chosen.indices)) == 40 and np.isfinite(chosen.scores).all()
    assert accuracy(chosen) > accuracy(select(method="random", device="cpu")) + 0.1


@growing
def test_a_pool_sorted_by_label_gives_both_classes(method, monkeypatch):
    monkeypatch.setattr(growth, "SHORTLIST_WORDS", 0)
    pool = sorted(as_records(reviews(6000)), key=lambda row: row["label"])
    labels = Counter(row["label"] for row in select(pool, method=method).rows())
    assert min(labels["bad"], labels["good"]) >= 12


def test_guided_passes_over_wrong_labels():
    wrong = np.random.default_rng(0).random(900) < 0.15
    flip = {"good": "bad", "bad": "good"}
    labels = [
        flip[label] if flipped else label
        for label, flipped in zip(POOL["label"], wrong, strict=True)
    ]
    assert wrong[select(labels=labels, n=100).indices].mean() < 0.04


@pytest.mark.parametrize("count", [5, 80])
def test_guided_takes_any_number_of_classes(count):
    classes = [f"class{index}x" for index in range(count)]
    pool = reviews(4000, classes=classes)
    target = reviews(800, ["cakes"], seed=1, classes=classes)["text"]
    guided, random = (select(pool, target, 6 * count, method=name) for name in ("guided", "random"))
    assert set(column("label", guided, pool)) == set(classes)
    assert accuracy(guided, pool, classes) > accuracy(random, pool, classes) + 0.15


def test_auto_says_which_method_it_used():
    assert select().settings.method == "guided"
    for settings in ({"no_labels": True}, {"labels": [None] * 900}, {"labels": ["only"] * 900}):
        assert select(**settings).settings.method == "coverage"
    with pytest.raises(ds.InputError, match="usable rows have 1"):
        select(labels=["only"] * 900, method="guided")


def test_no_labels_is_as_if_the_pool_had_none():
    pool = {name: values * 2 for name, values in POOL.items()}
    pool["label"][:900] = [None] * 900
    unlabelled = {"text": pool["text"], "domain": pool["domain"]}
    assert select(pool, no_labels=True).indices.tolist() == select(unlabelled).indices.tolist()


def test_guided_works_on_the_labelled_rows_and_counts_the_rest():
    labels = [label if row % 2 else None for row, label in enumerate(POOL["label"])]
    chosen = select(labels=labels)
    assert (chosen.indices % 2).all() and chosen.summary.set_aside["unlabelled"] == 450
    with pytest.raises(ds.InputError, match=r"450 unlabelled.*`no_labels`"):
        select(labels=labels, n=451)


def test_labels_of_mixed_type_are_one_class_each():
    spellings = {"good": [1, "1", 1.0, " 1"], "bad": [0, "0", np.int8(0), "0.0"]}
    labels = [spellings[label][row % 4] for row, label in enumerate(POOL["label"])]
    assert select(labels=labels).indices.tolist() == select().indices.tolist()


@pytest.mark.parametrize("shortlist_words", [100, growth.SHORTLIST_WORDS])
@pytest.mark.parametrize("n", [3, 40, 700])
def test_a_class_of_one_row_does_not_vanish(n, shortlist_words, monkeypatch):
    monkeypatch.setattr(growth, "SHORTLIST_WORDS", shortlist_words)
    pool = reviews(9000)
    pool["label"][0] = "rare"
    assert 0 in select(pool, n=n).indices


@growing
def test_a_shortlist_keeps_what_the_target_needs(method, monkeypatch):
    monkeypatch.setattr(growth, "SHORTLIST_WORDS", 100)
    pool = reviews(30_000, [f"other{index}x" for index in range(99)] + ["cakes"])
    assert column("domain", select(pool, method=method), pool).count("cakes") >= 25


@growing
def test_labels_on_copies_of_the_target_in_the_pool_change_nothing(method):
    def with_copies(labels):
        pool = {"text": POOL["text"] + TARGET, "label": POOL["label"] + labels}
        return select(pool, method=method).indices.tolist()

    assert with_copies(["good"] * 80) == with_copies(["a", "z"] * 40)


@pytest.mark.parametrize("method", METHODS)
def test_n_may_be_the_whole_pool_or_one_row(method):
    pool = reviews(30)
    assert sorted(select(pool, n=30, method=method).indices) == list(range(30))
    assert len(select(pool, n=1, method=method)) == 1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("texts", [["tea"] * 4, ["tea", "the", "?", "😀"]])
def test_degenerate_pools_give_finite_scores(method, texts):
    pool = {"text": texts, "label": [0, 1, 0, 1], "domain": ["a"] * 4}
    chosen = select(pool, ["tea pot"], 3, method=method, keep_duplicates=True)
    assert len(set(chosen.indices)) == 3 and np.isfinite(chosen.scores).all()


@pytest.mark.parametrize("method", METHODS)
def test_earlier_picks_are_matched_by_text_in_a_changed_pool(method, tmp_path):
    first = select(method=method, output=tmp_path / "first.csv")
    changed = {name: values[::-1] for name, values in POOL.items()}
    changed["text"] = [text.upper() for text in changed["text"]]
    more = select(changed, method=method, extend=tmp_path / "first.csv")
    assert len(more) == more.summary.set_aside["picked earlier"] == 40
    assert not set(899 - more.indices) & set(first.indices)
    again = select(changed, method=method, extend=first)
    assert again.indices.tolist() == more.indices.tolist()
    with pytest.raises(ds.InputError, match="one of the inputs"):
        select(extend=tmp_path / "first.csv", output=tmp_path / "first.csv")


@growing
@pytest.mark.parametrize("labelled", [True, False])
def test_what_earlier_picks_teach_is_not_taught_again(method, labelled):
    target = reviews(200, ["cakes", "music"], seed=1)["text"]

    def cakes_after(topic):
        earlier = reviews(150, [topic], seed=3)
        chosen = select(
            target=target, method=method, extend=earlier if labelled else earlier["text"]
        )
        return column("domain", chosen).count("cakes")

    assert cakes_after("cakes") + 15 < cakes_after("music")


@targeted
def test_targets_are_served_equally_or_by_weight_whatever_their_size(method, tmp_path):
    music = write_json_lines(tmp_path / "music.jsonl", as_records(reviews(800, ["music"], seed=2)))
    for weights, expected in ((None, 20), ([3, 1], 30)):
        chosen = select(target=[TARGET, music], method=method, target_weights=weights)
        domains = Counter(column("domain", chosen))
        assert abs(domains["cakes"] - expected) <= 5 and abs(domains["music"] + expected - 40) <= 5
    assert [target.texts for target in chosen.summary.targets] == [80, 800]
    with pytest.raises(ds.InputError, match="for each of 2 targets"):
        select(target=[TARGET, music], target_weights=[1])


def test_one_targets_subset_search_is_freed_before_the_next(monkeypatch):
    alive, seen = weakref.WeakSet(), []

    def watched(*arguments):
        seen.append(len(alive))
        alive.add(search := SubsetSearch(*arguments))
        return search

    monkeypatch.setattr(subset, "SubsetSearch", watched)
    select(target=[TARGET] * 3, method="subset", balance_labels=True)
    assert seen == [0, 0, 0]


def test_importance_can_sample():
    first, second, top = (
        select(method="importance", sample=sample, seed=seed)
        for sample, seed in ((True, 0), (True, 1), (False, 0))
    )
    assert len({frozenset(chosen.indices) for chosen in (first, second, top)}) == 3
    assert column("domain", first).count("cakes") >= 36
    assert (np.diff(top.scores) <= 0).all()


def test_importance_does_not_follow_length(data):
    """Pool and target are one domain, cut to different lengths: only length differs."""
    texts = [row["text"].split() for row in read_rows(data / "reviews16/imdb.jsonl.gz")]
    rng = np.random.default_rng(0)
    lengths = rng.integers(2, 150, 3000)
    spans = [
        (rng.integers(max(1, len(words) - size)), size)
        for words, size in zip(texts, lengths, strict=False)
    ]
    pool = [
        " ".join(words[at : at + size]) for words, (at, size) in zip(texts, spans, strict=False)
    ]
    target = [" ".join(words[30:45]) for words in texts[3000:]]
    chosen = ds.select(pool, target, 2900, method="importance")
    assert abs(stats.spearmanr(chosen.scores, lengths[chosen.indices]).statistic) < 0.2
    assert 0.6 < np.median(lengths[chosen.indices[:200]]) / np.median(lengths) < 1.4

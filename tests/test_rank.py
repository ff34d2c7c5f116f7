import csv
import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, QuantileRegressor
from sklearn.preprocessing import normalize
from typer.testing import CliRunner

import domainsift as ds
from benchmarks import plain
from benchmarks.pools import read_rows
from domainsift.cli import app
from domainsift.kernels import Rows
from domainsift.models.error_model import least_absolute
from domainsift.models.logistic import fit_logistic
from tests.planted import as_records, reviews, write_json_lines


def corpus(topics, seed, count=150, **settings):
    columns = reviews(count, topics.split(), seed, **settings)
    return {"text": columns["text"], "label": columns["label"]}


SOURCES = {
    "cakes": corpus("cakes", 1),
    "mixed": corpus("boats cakes music", 2),
    "boats": corpus("boats", 3),
    "music": corpus("music", 4),
    "sweet": corpus("cakes music", 5),
}
TARGET = corpus("boats", 6)


def error_of(source, target):
    model = plain.classifier().fit(source["text"], source["label"])
    return 1 - model.score(target["text"], target["label"])


@pytest.mark.parametrize("classes", [2, 4])
def test_batched_logistic_regressions_match_scikit_learn(classes):
    rng = np.random.default_rng(0)
    x, y = rng.poisson(0.4, (90, 25)).astype(float), rng.integers(classes, size=90)
    weights, scales = rng.random((90, 3)) * 4, rng.random((25, 3))
    rows = Rows.from_dense(torch.tensor(x))
    model = fit_logistic(rows, *map(torch.tensor, (y, weights, scales)), tolerance=1e-6)
    for k in range(3):
        features = normalize(x * scales[:, k])
        theirs = LogisticRegression(tol=1e-9).fit(features, y, weights[:, k])
        assert model.probabilities(rows)[:, :, k].numpy() == pytest.approx(
            theirs.predict_proba(features), abs=1e-4
        )


@given(st.integers(2, 5), st.integers(0, 1000))
def test_logistic_regression_converges_on_many_repeats_and_uneven_weights(classes, seed):
    rng = np.random.default_rng(seed)
    repeats = rng.zipf(1.5, 40).clip(1, 400)
    x = rng.poisson(0.3, (40, 30)).repeat(repeats, 0).astype("f4")
    y = np.r_[np.arange(classes), rng.integers(classes, size=40 - classes)].repeat(repeats)
    weights, rows = rng.choice([1, 30], len(y)).astype("f4"), Rows.from_dense(torch.tensor(x))
    model = fit_logistic(rows, torch.tensor(y), torch.tensor(weights[:, None]), torch.ones(30, 1))
    theirs = LogisticRegression(max_iter=1000).fit(normalize(x), y, weights)
    chances = model.probabilities(rows)[:, :, 0].numpy()
    assert np.abs(chances - theirs.predict_proba(normalize(x))).mean() < 0.02


def test_least_absolute_weights_match_scikit_learn_and_keep_their_bounds():
    rng = np.random.default_rng(0)
    signals = rng.random((41, 3))
    errors = signals @ [0.5, -0.3, 0.2] + rng.laplace(0, 0.02, 41)
    theirs = QuantileRegressor(alpha=0, fit_intercept=False).fit(signals, errors).coef_
    assert least_absolute(signals, errors, [(None, None)] * 3) == pytest.approx(theirs)
    assert least_absolute(signals, errors, [(0, None)] * 3)[1] == 0


@pytest.mark.parametrize("method", ["auto", "agreement", "cmek", "js", "proxy-a"])
def test_the_planted_source_comes_first(method, device):
    ranking = ds.rank(SOURCES, TARGET["text"], method=method, device=device)
    assert ranking.names[:2] == ["boats", "mixed"] and "boats" in ranking.recommended
    assert (np.diff(ranking.errors) >= 0).all()
    low, high = ranking.intervals.T
    assert (low <= ranking.errors).all() and (ranking.errors <= high).all()
    predicted = sum(ranking.weights[name] * values for name, values in ranking.signals.items())
    assert ranking.errors == pytest.approx((predicted + ranking.weights["constant"]).clip(0, 1))


def test_the_backtest_holds_scikit_learns_errors():
    for held in ds.rank(SOURCES, TARGET["text"]).backtest.held_out:
        expected = {name: error_of(SOURCES[name], SOURCES[held.name]) for name in held.actual}
        assert held.actual == pytest.approx(expected, abs=0.015) and len(expected) == 4


def test_the_backtest_predicts_what_a_ranking_without_that_source_would():
    held = ds.rank(SOURCES, TARGET["text"], method="cmek").backtest.held_out[1]
    others = {name: source for name, source in SOURCES.items() if name != held.name}
    alone = ds.rank(others, SOURCES[held.name]["text"], method="cmek")
    predicted = dict(zip(alone.names, alone.errors, strict=True))
    assert predicted == pytest.approx(held.predicted, abs=1e-5)


def test_cmek_shows_its_weights_and_takes_other_metrics():
    ranking = ds.rank(SOURCES, TARGET["text"], method="cmek", metrics=["sinkhorn", "js"], top=2)
    assert list(ranking.weights) == ["sinkhorn", "js", "inner error", "constant"]
    assert min(ranking.weights.values()) >= 0 and ranking.recommended == ranking.names[:2]
    assert ranking.signals["js"][0] == ds.distance(SOURCES["boats"], TARGET)


def test_a_source_with_flipped_labels_comes_last_and_is_not_recommended():
    sources = {f"sound{seed}": corpus("boats", seed, 100) for seed in range(10, 15)}
    flipped = corpus("boats", 9, 600)
    flipped["label"] = [{"good": "bad", "bad": "good"}[label] for label in flipped["label"]]
    ranking = ds.rank(sources | {"flipped": flipped}, TARGET["text"])
    assert ranking.names[-1] == "flipped" and "flipped" not in ranking.recommended
    assert ranking.errors[-1] > 0.5 and ranking.recommended_error < 0.25


def test_the_targets_labels_are_not_read():
    ours, blind = ds.rank(SOURCES, TARGET), ds.rank(SOURCES, TARGET["text"])
    assert ours.to_dict() == blind.to_dict()


def test_five_classes():
    classes = tuple("vwxyz")
    sources = {t: corpus(t, 1, 400, classes=classes) for t in ("cakes", "boats", "cakes boats")}
    ranking = ds.rank(sources, corpus("boats", 7, classes=classes)["text"])
    assert ranking.names == ["boats", "cakes boats", "cakes"] and ranking.errors[-1] > 0.5


@pytest.mark.parametrize("method", ["auto", "cmek"])
def test_count_matrices_stand_for_texts(method):
    count = CountVectorizer().fit([t for s in SOURCES.values() for t in s["text"]]).transform
    pairs = {name: (count(s["text"]), s["label"]) for name, s in SOURCES.items()}
    tables = {name: {"counts": x, "label": y} for name, (x, y) in pairs.items()}
    first, second = (ds.rank(s, count(TARGET["text"]), method=method) for s in (pairs, tables))
    assert first.names[0] == "boats" and first.to_dict() == second.to_dict()


@pytest.mark.parametrize("method", ["auto", "cmek", "js"])
def test_two_sources_and_identical_sources(method):
    two = ds.rank({name: SOURCES[name] for name in ("cakes", "boats")}, TARGET, method=method)
    assert two.names == ["boats", "cakes"] and "rough" in two.notes[-1]
    same = ds.rank(dict.fromkeys("abc", SOURCES["boats"]), TARGET, method=method)
    assert same.names == list("abc") and np.ptp(same.errors) < 1e-9


@pytest.mark.parametrize(
    ("source", "note"),
    [
        (TARGET, "odd is left out: it is the target itself"),
        (corpus("boats", 7, 5), "odd is left out: it has 5 labelled rows"),
        (corpus("boats", 7, classes=["good"]), "odd is left out: all its labels are 'good'"),
        (corpus("boats", 7, classes=["good", "bad", "fair"]), "has no row labelled 'fair'"),
    ],
)
def test_an_odd_source_gets_a_note(source, note):
    ranking = ds.rank(SOURCES | {"odd": source}, TARGET["text"])
    assert note in " ".join(ranking.notes)
    assert ("odd" in ranking.names) != ("left out" in note)


@pytest.mark.parametrize(
    ("sources", "settings", "message"),
    [
        ({"a": SOURCES["boats"]}, {}, "needs two sources"),
        ({"a": SOURCES["boats"], "b": SOURCES["cakes"]["text"]}, {}, "b is left out: it has 0"),
        (SOURCES | {"odd": corpus("boats", 7, classes="01")}, {}, "Name the classes alike"),
        (SOURCES, {"top": 6}, "5 sources can be ranked"),
        (SOURCES, {"metrics": ["js"]}, "cmek alone"),
        (SOURCES, {"method": "best"}, "no method named"),
    ],
)
def test_mistakes_are_named(sources, settings, message):
    with pytest.raises(ds.InputError, match=message):
        ds.rank(sources, TARGET["text"], **settings)


def test_the_commands_print_what_the_library_gives(tmp_path):
    named = {f"[red]{name}\x1b": source for name, source in SOURCES.items()}
    rows = [row | {"domain": name} for name, s in named.items() for row in as_records(s)]
    pool = str(write_json_lines(tmp_path / "pool.jsonl", rows))
    target = str(write_json_lines(tmp_path / "target.jsonl", as_records(TARGET)))
    for command, expected in (
        (["rank", pool, "-t", target, "--top", "2"], ds.rank(pool, target, top=2)),
        (["distance", pool, "--metric", "kl"], ds.distances(pool, "kl")),
    ):
        printed = CliRunner().invoke(app, [*command, "--json"], catch_exceptions=False).stdout
        assert json.loads(printed) == json.loads(json.dumps(expected.to_dict()))
        shown = CliRunner().invoke(app, command, catch_exceptions=False).output
        assert "[red]boats\\u001b" in shown and "\x1b" not in shown
    refused = CliRunner().invoke(app, ["rank", pool, "-t", target, "--top", "9"])
    assert refused.exit_code == 2 and "--top is 9" in refused.stderr


def test_the_published_errors_and_cmeks_result(data):
    with (data / "published" / "mixed13_pairs.csv").open() as file:
        published = {(row["source"], row["target"]): row for row in csv.DictReader(file)}
    ranking = ds.rank(data / "mixed13", ["a good day", "a bad day"], method="cmek", top=1)
    misses = [
        abs(error - float(published[source, held.name]["cross_error"]))
        for held in ranking.backtest.held_out
        for source, error in held.actual.items()
    ]
    assert len(misses) == 156 and np.mean(misses) <= 0.005
    assert ranking.backtest.chosen_error == pytest.approx(0.337, abs=0.015)


def test_a_source_full_of_repeats_gets_scikit_learns_errors(data):
    files = {name: data / "tweets7" / f"{name}.jsonl.gz" for name in ("apple", "coachella")}
    rows = {name: [row for row in read_rows(file) if row["label"]] for name, file in files.items()}
    apple, other = ({key: [r[key] for r in own] for key in own[0]} for own in rows.values())
    held = ds.rank(files, ["a good day"], top=2).backtest.held_out[1]
    assert held.actual["apple"] == pytest.approx(error_of(apple, other), abs=0.005)

import json

import numpy as np
import pytest
from scipy import stats
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer
from sklearn.linear_model import Ridge, SGDClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from typer.testing import CliRunner

import domainsift as ds
from domainsift.cli import app
from domainsift.evaluation import learner
from domainsift.evaluation.significance import over_rows_and_seeds
from domainsift.models import DANN, dann
from domainsift.selection import run
from tests.planted import as_records, reviews, write_json_lines

POOL = reviews(840)
TARGET = reviews(200, ["cakes"], seed=1)


def test_accuracies_equal_the_protocol_done_by_hand():
    evaluation = ds.evaluate(POOL, TARGET, 30, methods="instance", seeds=2, seed=5)
    vectorizer = TfidfVectorizer(ngram_range=(1, 2), stop_words="english")
    terms = vectorizer.fit(POOL["text"] + TARGET["text"])
    assert len(terms.vocabulary_) < 10_000
    features, tests = terms.transform(POOL["text"]), terms.transform(TARGET["text"])
    labels, truth = np.array(POOL["label"]), np.array(TARGET["label"])
    expected = {"instance": [], "all": []}
    for seed in (5, 6):
        seen, scored = np.split(np.random.default_rng(seed).permutation(200), 2)
        chosen = ds.select(POOL, [TARGET["text"][row] for row in seen], 30, method="instance")
        for name, rows in (("instance", chosen.indices), ("all", slice(None))):
            model = LinearSVC(random_state=0).fit(features[rows], labels[rows])
            expected[name].append(model.score(tests[scored], truth[scored]))
    for name, accuracies in expected.items():
        assert evaluation.outcome(name).accuracy == pytest.approx(np.mean(accuracies))


class Spy(ClassifierMixin, BaseEstimator):
    def fit(self, texts, labels):
        self.trained_on_ = set(texts)
        return self

    def predict(self, texts):
        Spy.log.append(("scored", set(texts), self.trained_on_))
        return np.zeros(len(texts), int)


def test_no_scored_text_was_seen_by_the_selector_or_the_learner(monkeypatch):
    pick, Spy.log = run.pick, []

    def watched(job):
        Spy.log.append(("seen", set(job.targets[0].texts.strings()), None))
        return pick(job)

    monkeypatch.setattr(run, "pick", watched)
    target = {name: values * 3 for name, values in TARGET.items()}
    pool = {name: POOL[name] + target[name] for name in POOL}
    ds.evaluate(pool, target, 30, seeds=1, estimator=Spy(), features=lambda texts: texts)
    seen = set().union(*(texts for event, texts, _ in Spy.log if event == "seen"))
    scorings = [(texts, trained) for event, texts, trained in Spy.log if event == "scored"]
    assert len(seen) == 100 and len(scorings) == 3
    for texts, trained in scorings:
        assert len(texts) == 100 and not texts & seen and not trained & set(TARGET["text"])


class AdaptingSpy(Spy):
    def fit(self, texts, labels, *, target):
        self.trained_on_ = set(target)
        return self


def test_a_learner_that_adapts_gets_the_half_that_is_not_scored():
    Spy.log = []
    ds.evaluate(POOL, TARGET, 30, seeds=2, estimator=AdaptingSpy(), features=lambda texts: texts)
    assert len(Spy.log) == 6
    for _, scored, adapted_to in Spy.log:
        assert len(scored) == 100 and adapted_to == set(TARGET["text"]) - scored


@pytest.mark.parametrize(("name", "width"), [("dann", 400), ("msda-dann", 6 * 100)])
def test_the_command_adapts_with_dann(name, width, tmp_path, monkeypatch):
    fit, fitted = dann.Adversarial.__init__, []

    def watched(task, network, matrix, labels, *settings):
        fitted.append((len(labels), matrix.shape))
        fit(task, network, matrix, labels, *settings)

    monkeypatch.setattr(dann.Adversarial, "__init__", watched)
    monkeypatch.setattr(dann, "PATIENCE", -1)
    monkeypatch.setattr(learner, "_TERMS", 400)
    monkeypatch.setattr(learner, "_MSDA_TERMS", 100)
    pool = write_json_lines(tmp_path / "pool.jsonl", as_records(POOL))
    target = write_json_lines(tmp_path / "target.jsonl", as_records(TARGET))
    options = [
        "-n",
        "60",
        "--seeds",
        "1",
        "--method",
        "random",
        "--estimator",
        name,
        "--json",
        "-q",
    ]
    result = CliRunner().invoke(app, ["evaluate", str(pool), "--target", str(target), *options])
    assert json.loads(result.stdout)["settings"]["estimator"] == name and not result.stderr
    assert fitted == [(840, (940, width)), (60, (160, width))]


def test_progress_is_one_rising_share_while_dann_trains():
    reports, estimator = [], DANN(epochs=3, learning_rate=0.003)
    settings = {"seeds": 1, "estimator": estimator, "progress": lambda *r: reports.append(r)}
    assert ds.evaluate(POOL, TARGET, 200, **settings).outcome("all").accuracy > 0.8
    steps, shares = zip(*(report for report in reports if report[0] != "Reading"), strict=True)
    assert set(steps) == {"Evaluating"} and len(shares) > 200
    assert list(shares) == sorted(shares) and shares[-1] == 1


def test_a_pool_too_large_for_msda_is_refused(monkeypatch):
    monkeypatch.setattr(learner, "_MOST_DENSE_CELLS", 1040 * 5000 * 5)
    with pytest.raises(ds.InputError, match="1,040 labelled rows are too many"):
        ds.evaluate(POOL, TARGET, 10, estimator="msda-dann")


def test_the_selector_can_be_shown_fewer_texts(monkeypatch):
    pick, shown = run.pick, set()
    monkeypatch.setattr(run, "pick", lambda job: shown.add(len(job.targets[0].texts)) or pick(job))
    ds.evaluate(POOL, TARGET, 10, seeds=1, target_size=7)
    assert shown == {7}


def test_stop_words_from_an_iterator_reach_every_method():
    evaluation = ds.evaluate(POOL, TARGET, 10, seeds=1, stop_words=iter(["common1"]))
    assert evaluation.settings["stop_words"] == ("common1",)


def test_the_budget_curve_says_when_everything_is_better():
    evaluation = ds.evaluate(POOL, TARGET, [20, 6], methods=["auto", "instance:proxy-a"], seeds=6)
    names = ["guided", "instance:proxy-a", "random"]
    expected = [(name, n) for n in (6, 20) for name in names] + [("all", None)]
    assert [(outcome.method, outcome.n) for outcome in evaluation.outcomes] == expected
    assert evaluation.outcome("guided", 6).accuracy < evaluation.outcome("guided", 20).accuracy
    assert "above random" in evaluation.verdict and "everything is better" in evaluation.verdict
    assert "everything is" not in ds.evaluate(POOL, TARGET, 300).verdict


def test_without_a_target_each_domain_is_one_with_a_paired_t_test():
    pool = reviews(900)
    pool["domain"] = [f"part{row % 5}" for row in range(895)] + ["tiny"] * 5
    evaluation = ds.evaluate(pool, n=40, seeds=1)
    guided, random = (evaluation.outcome(name) for name in ("guided", "random"))
    assert list(guided.by_target) == [f"part{index}" for index in range(5)]
    assert evaluation.skipped == ["tiny"] and evaluation.targets[0].usable == 900 - 179
    test = stats.ttest_rel(list(guided.by_target.values()), list(random.by_target.values()))
    assert guided.over_random.p_value == pytest.approx(test.pvalue)
    assert (guided.over_random.low, guided.over_random.high) == pytest.approx(
        test.confidence_interval()
    )


@pytest.mark.parametrize("seed_spread", [0, 0.05])
def test_intervals_on_one_target_hold_the_truth(seed_spread):
    rng, held, widths = np.random.default_rng(0), [], []
    for _ in range(400):
        difficulty = rng.random(200)
        rows = [rng.permutation(200)[:100] for _ in range(3)]
        values = [1.0 * (difficulty[own] < rng.normal(0.7, seed_spread)) for own in rows]
        estimate = over_rows_and_seeds(values, rows, (0, 1))
        held.append(estimate.low < 0.7 < estimate.high)
        widths.append(estimate.high - estimate.low)
    assert np.mean(held) > 0.92 and np.median(widths) < 0.25


@pytest.mark.parametrize(
    "settings",
    [
        {"estimator": "naive-bayes"},
        {"estimator": "logistic"},
        {"estimator": GaussianNB()},
        {"estimator": SGDClassifier()},
        {"estimator": make_pipeline(TfidfVectorizer(), LinearSVC())},
        {"features": HashingVectorizer(n_features=4096).transform},
    ],
    ids=lambda settings: str(*settings.values())[:12],
)
def test_any_estimator_gives_repeatable_results(settings):
    state = np.random.get_state()[1].tolist()
    first, second = (ds.evaluate(POOL, TARGET, 60, seeds=1, **settings) for _ in range(2))
    assert first == second and first.outcome("guided").accuracy > 0.65
    assert np.random.get_state()[1].tolist() == state


def test_a_selection_of_one_class_predicts_it_and_unknown_classes_count_as_wrong():
    labels = [*TARGET["label"][:100], *["unheard"] * 100]
    evaluation = ds.evaluate(POOL, TARGET["text"], 1, methods="random", target_labels=labels)
    assert 0.15 < evaluation.outcome("random").accuracy < 0.35
    assert 0.4 < evaluation.outcome("all").accuracy < 0.6
    assert "100 target texts have a class that the pool lacks" in evaluation.verdict


@pytest.mark.parametrize(("first", "second"), [(1, 2), ("yes", "no")])
def test_an_estimator_sees_the_labels_as_given(first, second):
    labels, estimator = [first, second] * 420, DummyClassifier(strategy="constant", constant=first)
    settings = {"labels": labels, "target_labels": [first] * 200, "estimator": estimator}
    assert ds.evaluate(POOL, TARGET, 10, seeds=1, **settings).outcome("auto").accuracy == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": TARGET["text"]}, "0 different labelled texts"),
        ({"target_labels": [0, 1] * 100}, r"has the labels \['0', '1'\], and the pool \['bad'"),
        ({"pool": POOL["text"]}, "840 unlabelled"),
        ({"target": None, "domains": ["one"] * 840}, "needs two domains"),
        ({"n": 841}, "Cannot pick 841 rows"),
        ({"n": None}, "`n` must be"),
        ({"seeds": 0}, "`seeds` must be"),
        ({"methods": ["subset:l2"]}, "no metric named 'l2'"),
        ({"estimator": LinearSVC}, "must be a scikit-learn classifier"),
        ({"estimator": "dan"}, "Choose from: svm, naive-bayes, logistic, dann, msda-dann"),
        ({"estimator": Ridge()}, "must be a scikit-learn classifier"),
        ({"method": "importance"}, "Use `methods`"),
        ({"keep_duplicates": True}, "test rows"),
        ({"features": lambda texts: [[1]]}, "a row for each of 1,040 texts"),
    ],
)
def test_mistakes_get_a_message(arguments, message):
    with pytest.raises(ds.InputError, match=message):
        ds.evaluate(**{"pool": POOL, "target": TARGET, "n": 10} | arguments)


def test_the_command_prints_what_the_function_returns(tmp_path):
    pool = write_json_lines(tmp_path / "pool.jsonl", as_records(POOL))
    target = write_json_lines(tmp_path / "target.jsonl", as_records(TARGET))
    command = [
        "evaluate",
        str(pool),
        "--target",
        str(target),
        "-n",
        "10",
        "-n",
        "20",
        "--seeds",
        "2",
    ]
    expected = ds.evaluate(pool, target, [10, 20], seeds=2)
    report = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)
    assert report == json.loads(json.dumps(expected.to_dict()))
    table = CliRunner().invoke(app, command).stdout
    assert f"{100 * expected.outcome('guided').accuracy:.1f}" in table and expected.verdict in table


def test_guided_gains_on_real_reviews(data):
    folder = data / "reviews16"
    evaluation = ds.evaluate(folder, folder / "kitchen_housewares.jsonl.gz", 1600)
    assert evaluation.outcome("guided").over_random.low > 0.02

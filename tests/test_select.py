import itertools
import logging
import os
import random
import signal
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.feature_extraction.text import CountVectorizer

import domainsift as ds
from domainsift.corpus import memory
from domainsift.corpus import pool as pool_module
from domainsift.kernels import spool
from domainsift.models.metrics import METRICS
from domainsift.selection.methods import METHODS
from tests.conftest import thread_count
from tests.planted import (
    as_records,
    reviews,
    scipy_distance,
    scipy_subset_distances,
    smooth,
    write_json_lines,
)

POOL = reviews(600)
TARGET = reviews(60, ["cakes"], seed=1)["text"]
PAPER_METHODS = ["subset", "instance", "domain"]
HISTOGRAM_METRICS = ["js", "kl", "chi2", "cosine"]
every_method = pytest.mark.parametrize("method", METHODS)


def select(pool=POOL, target=TARGET, n=45, **settings):
    return ds.select(pool, target, n, **{"subsets": 300, "subset_size": 4} | settings)


def picked(column, chosen):
    return Counter(POOL[column][row] for row in chosen.indices)


def plain_counts(texts, metric):
    counts = CountVectorizer().fit_transform(texts + TARGET).toarray().astype(float)
    target = counts[len(texts) :].sum(0)
    return counts[: len(texts)], smooth(target) if metric in ("kl", "chi2") else target


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("method", PAPER_METHODS)
def test_the_planted_domain_is_found_on_any_device(method, metric, device):
    chosen = select(method=method, metric=metric, device=device)
    assert len(set(chosen.indices)) == 45
    assert picked("domain", chosen)["cakes"] >= 27  # 15 by chance
    assert np.isfinite(chosen.scores).all() and (chosen.scores >= 0).all()
    assert chosen.summary.targets[0].distance < chosen.summary.targets[0].random_distance
    on_cpu = select(method=method, metric=metric, device="cpu")
    assert chosen.indices.tolist() == on_cpu.indices.tolist()


@pytest.mark.parametrize("metric", HISTOGRAM_METRICS)
def test_instance_is_a_sort_by_the_plain_formula(metric):
    counts, target = plain_counts(POOL["text"], metric)
    expected = np.array([scipy_distance(metric, row, target) for row in counts])
    chosen = select(method="instance", metric=metric)
    assert chosen.indices.tolist() == np.argsort(expected, kind="stable")[:45].tolist()
    np.testing.assert_allclose(chosen.scores, expected[chosen.indices], rtol=1e-9)
    together = scipy_distance(metric, counts[chosen.indices].sum(0), target)
    assert chosen.summary.targets[0].distance == pytest.approx(together)


@pytest.mark.parametrize("metric", HISTOGRAM_METRICS)
def test_subset_is_algorithm_1(metric):
    """In a tiny pool every subset gets drawn, so each round has one right answer."""
    texts = POOL["text"][:11]
    counts, target = plain_counts(texts, metric)
    left, expected = set(range(11)), []
    for size in (3, 3, 2):
        candidates = np.array(list(itertools.combinations(sorted(left), size)))
        expected += [
            *candidates[scipy_subset_distances(metric, counts, target, candidates).argmin()]
        ]
        left -= set(expected)
    chosen = select(texts, n=8, method="subset", metric=metric, subset_size=3, subsets=4000)
    assert chosen.indices.tolist() == expected


def test_domain_goes_on_to_the_next_nearest():
    counts, target = plain_counts(POOL["text"], "js")
    domains = np.array(POOL["domain"])
    distances = {d: scipy_distance("js", counts[domains == d].sum(0), target) for d in domains}
    first, second, _ = sorted(distances, key=distances.get)
    chosen = select(n=230, method="domain")
    assert domains[chosen.indices].tolist() == [first] * 200 + [second] * 30
    np.testing.assert_allclose(chosen.scores, [distances[d] for d in domains[chosen.indices]])


def test_by_proxy_a_a_domain_or_subset_scores_the_mean_of_its_rows():
    rows = select(n=600, method="instance", metric="proxy-a")
    score_of = rows.scores[np.argsort(rows.indices)]
    domain = select(n=200, method="domain", metric="proxy-a")
    subset = select(n=4, method="subset", metric="proxy-a")
    for group in (domain, subset):
        assert group.scores[0] == pytest.approx(score_of[group.indices].mean())


def test_balanced_takes_equal_shares_as_far_as_they_go():
    domains = ["tiny"] * 3 + ["small"] * 97 + ["large"] * 500
    chosen = select(n=63, method="balanced", domains=domains)
    assert Counter(domains[row] for row in chosen.indices) == {"tiny": 3, "small": 30, "large": 30}


def test_random_follows_the_seed_and_the_pool():
    first, second = (select(n=300, method="random", seed=seed) for seed in (1, 2))
    assert first.indices.tolist() != second.indices.tolist()
    assert all(75 < count < 125 for count in picked("domain", first).values())


@every_method
def test_labels_are_balanced_among_the_labelled_rows(method):
    labels = ["rare"] * 5 + [None] * 95 + ["a"] * 450 + ["b"] * 50
    chosen = select(method=method, labels=labels, balance_labels=True)
    assert Counter(labels[row] for row in chosen.indices) == {"rare": 5, "a": 20, "b": 20}
    assert chosen.summary.set_aside["unlabelled"] == 95


MESSY = {
    "text": [
        "",
        "Red  fox",
        None,
        "red fox\n",
        " TARGET  text",
        "RED FOX",
        "red hen",
        "red hen",
        "?",
    ],
    "label": [1, None, 1, 0, 1, 1, None, None, 1],
    "domain": ["a"] * 9,
}


@pytest.mark.parametrize("method", [name for name in METHODS if name != "guided"])
def test_empty_texts_repeats_and_copies_are_set_aside(method):
    target = ["target text", "red"]
    chosen = select(MESSY, target, 3, method=method)
    assert sorted(chosen.indices) == [3, 6, 8]
    assert chosen.summary.set_aside == {"empty": 2, "in the target": 1, "repeated": 3}
    assert np.isfinite(chosen.scores).all()
    kept = select(MESSY, target, 7, method=method, keep_duplicates=True)
    assert sorted(kept.indices) == [1, 3, 4, 5, 6, 7, 8]
    with pytest.raises(ds.InputError, match=r"3 of the pool's 9 are usable \(2 empty, 1 in the"):
        select(MESSY, target, 4, method=method)


@pytest.mark.parametrize("metric", METRICS)
def test_ties_go_to_the_earlier_row_and_rows_without_terms_come_last(metric):
    texts = ["the of", *map(" ".join, itertools.permutations(TARGET[0].split()[:5]))]
    texts = list(dict.fromkeys(texts))
    chosen = select(texts, n=len(texts), method="instance", metric=metric)
    assert chosen.indices.tolist() == [*range(1, len(texts)), 0]


@every_method
def test_the_result_ignores_files_and_shards(method, tmp_path, monkeypatch):
    whole = select(method=method)
    records = as_records(POOL)
    for start, end in itertools.pairwise([0, 1, 150, 410, 600]):
        write_json_lines(tmp_path / f"{start:03}.jsonl", records[start:end])
    monkeypatch.setattr(pool_module, "SHARD_BYTES", 1)
    assert select(tmp_path, method=method).to_dict() == whole.to_dict()


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("method", PAPER_METHODS)
def test_paper_1s_methods_ignore_the_thread_count(method, metric):
    pool, results = reviews(6000), []
    for count in (1, 3):
        with thread_count(count):
            results.append(select(pool, method=method, metric=metric).indices.tolist())
    assert results[0] == results[1]


@every_method
def test_the_targets_labels_change_nothing(method):
    first, second = (
        select(target={"text": TARGET, "label": labels}, method=method).to_dict()
        for labels in (["good"] * 60, ["bad", "other"] * 30)
    )
    assert first == second


@pytest.mark.parametrize(
    ("near", "far", "target"),
    [
        ("这个手机的电池很好", "那本小说情节无聊", "手机电池不耐用"),
        ("แบตเตอรี่โทรศัพท์ดีมาก", "นิยายเล่มนี้น่าเบื่อ", "โทรศัพท์แบตเตอรี่หมดเร็ว"),
        ("फ़ोन की बैटरी अच्छी है", "कहानी उबाऊ थी", "बैटरी और फ़ोन"),
        ("好", "差", "很好"),
        ("بطارية الهاتف جيدة", "الرواية مملة", "بطارية الهاتف ضعيفة"),
        ("IŞIK İYİ", "roman sıkıcı", "ışık iyi değil"),
        ("cafe\u0301 cre\u0300me", "cafe creme", "un café crème"),
    ],
)
def test_other_scripts(near, far, target):
    assert select([far, near], [target], 1, method="instance").indices.tolist() == [1]


def test_term_options_change_what_is_near(tmp_path):
    def nearest(**settings):
        pool = ["kettle lid", "the the", "ox ox", "@ann #tea"]
        target = ["the the the ox ox kettle", "@bob #jam " * settings.get("placeholders", 0) * 9]
        return pool[select(pool, target, 1, method="instance", **settings).indices[0]]

    assert nearest() == "ox ox"
    assert nearest(stop_words="none") == "the the"
    assert nearest(min_word_length=3) == "kettle lid"
    assert nearest(stop_words=["THE", "ox"]) == "kettle lid"
    assert nearest(placeholders=True) == "@ann #tea"
    (tmp_path / "stop.txt").write_text("the\nox\n")
    assert nearest(stop_words=tmp_path / "stop.txt") == "kettle lid"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n": 0}, "`n` must be a whole number of at least 1"),
        ({"n": 2.5}, "`n` must be a whole number"),
        ({"seed": -1}, "`seed` must be"),
        ({"smoothing": 0}, "`smoothing` must be"),
        ({"subsets": 10**9}, "at most"),
        ({"method": "best"}, "no method named 'best'. Choose from: auto"),
        ({"metric": "mmd"}, "no metric named 'mmd'"),
        ({"device": "tpu"}, "no device named 'tpu'"),
        ({"labels": [1, 2]}, "600 texts but 2 of 'label'"),
        ({"label_column": "stars"}, "no column named 'stars'"),
        ({"pool": []}, "0 of the pool's 0 are usable"),
        ({"pool": 7}, "must hold a value for each row"),
        ({"pool": ["a", "\ud800"]}, "index 1: the text is not valid Unicode"),
        ({"pool": POOL["text"], "method": "domain"}, "needs each row's domain"),
        ({"pool": POOL["text"], "balance_labels": True}, "needs labels"),
        ({"target": ["", " "]}, "The target is empty"),
        ({"target": ["the and of"]}, "shares no term"),
        ({"pool": ["!", "?"], "target": ["."], "n": 1}, "shares no term"),
        ({"target": ["missing.csv"]}, "No data file or folder matches 'missing.csv'"),
    ],
)
def test_mistakes_get_a_message(settings, message):
    with pytest.raises(ds.InputError, match=message):
        select(**settings)


def process_state():
    return (
        random.getstate(),
        np.random.get_state()[1].tolist(),
        np.random.get_state()[2],
        torch.get_rng_state().tolist(),
        torch.get_num_threads(),
        torch.is_grad_enabled(),
        logging.root.level,
        list(logging.root.handlers),
        signal.getsignal(signal.SIGINT),
        Path.cwd(),
        dict(os.environ),
        threading.active_count(),
    )


@every_method
def test_a_call_leaves_the_process_as_it_found_it(method):
    before = process_state()
    select(method=method, metric="proxy-a")
    assert process_state() == before


@every_method
def test_a_callers_torch_settings_change_nothing(method):
    expected = select(method=method).to_dict()
    torch.set_default_dtype(torch.float64)
    try:
        with torch.inference_mode():
            assert select(method=method).to_dict() == expected
    finally:
        torch.set_default_dtype(torch.float32)


FORKING = """
import multiprocessing, torch

def choose():
    import domainsift as ds
    from tests.planted import reviews
    chosen = ds.select(reviews(6000), reviews(50, seed=1), 40, method="subset", subsets=2000)
    return chosen.indices.tolist(), torch.get_num_threads()

torch.set_num_threads(2)
torch.ones(1 << 22).sum()
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.apply_async(choose).get(120) == choose()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
def test_a_worker_forked_after_torch_has_used_its_threads_can_select():
    subprocess.run([sys.executable, "-c", FORKING], cwd=Path(__file__).parents[1], check=True)


@pytest.mark.parametrize("held", [20_000, 1 << 20])
@pytest.mark.parametrize("metric", ["js", "proxy-a"])
def test_subset_picks_the_same_from_a_buffer_and_from_a_scratch_file(metric, held, monkeypatch):
    monkeypatch.setattr(pool_module, "SHARD_BYTES", 1)
    monkeypatch.setattr(memory, "BATCH_ROWS", 100)
    expected = select(method="subset", metric=metric).to_dict()
    monkeypatch.setattr(spool, "LEAST_COPIED_BYTES", 5000)
    monkeypatch.setattr(spool, "MOST_HELD_BYTES", held)
    assert select(method="subset", metric=metric).to_dict() == expected


def test_a_lack_of_scratch_space_gets_a_message(monkeypatch, tmp_path):
    monkeypatch.setattr(spool, "LEAST_COPIED_BYTES", 0)
    monkeypatch.setattr(spool, "MOST_HELD_BYTES", 0)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    with pytest.raises(ds.InputError, match="set TMPDIR"):
        select(method="subset")


def test_two_threads_can_select_at_once():
    with ThreadPoolExecutor(2) as executor:
        first, second = executor.map(lambda _: select().indices.tolist(), range(2))
    assert first == second == select().indices.tolist()

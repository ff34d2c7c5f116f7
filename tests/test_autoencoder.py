import logging
import os
import pickle
import random
import signal
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, normalize

from domainsift import InputError
from domainsift.corpus import pool as pools
from domainsift.corpus.counts import count_terms
from domainsift.corpus.pool import Texts
from domainsift.corpus.stop_lists import english_stop_words
from domainsift.corpus.terms import TermRule
from domainsift.kernels import Rows
from domainsift.models import autoencoder, denoising
from domainsift.models.autoencoder import Autoencoder
from domainsift.workers import Workers, unreported
from tests.planted import read, reviews, write_json_lines

CPU = torch.device("cpu")
TEXTS = reviews(300)["text"]
RULE = TermRule(frozenset({"common1", "déjà"}), min_word_length=2, pairs=True)


def texts_of(corpus):
    return Texts.filled(read(corpus))


def fit(*corpora, rule=RULE, size=200, progress=unreported, **settings):
    settings = {"seed": 0, "device": CPU, "epochs": 2, "hidden": 16} | settings
    corpora = [texts_of(corpus) for corpus in corpora or [TEXTS]]
    return Autoencoder.fit(corpora, rule, size, workers=Workers(progress=progress), **settings)


def codes_of(model, texts, device=CPU):
    blocks = [count_terms(model.vocabulary, part) for part in texts.parts]
    rows = [Rows(*(torch.from_numpy(a).to(device) for a in b[:3]), b.width) for b in blocks]
    return model.encode(Rows.stacked(rows))


def small_task():
    rng = np.random.default_rng(0)
    counts = rng.poisson(2 / np.arange(1, 41), (30, 40)).astype(np.float32)
    counts[3], counts[:, 7] = 0, 0
    task = denoising.Denoising(Rows.from_dense(torch.from_numpy(counts)), 8, rng)
    task.encoding.weights.mul_(10)
    return task


def dense_gradients(task, batch):
    weights, bias, output_bias = leaves = [p.detach().requires_grad_() for p in task.parameters]
    codes = (batch.masked.to_dense() @ weights + bias).sigmoid()
    logits = (codes - 0.5) @ weights.T + output_bias
    loss = binary_cross_entropy_with_logits(logits, batch.clean.to_dense(), reduction="sum")
    return torch.autograd.grad(loss, leaves)


def test_with_every_term_sampled_the_gradient_is_autograds():
    task = small_task()
    for batch in (next(task.batches), next(task.batches)):
        task.set_gradients(batch)
        for parameter, expected in zip(task.parameters, dense_gradients(task, batch), strict=True):
            torch.testing.assert_close(parameter.grad, expected, atol=1e-4, rtol=1e-4)


def test_sampling_terms_leaves_the_gradient_unbiased_and_masking_keeps_a_fifth(monkeypatch):
    monkeypatch.setattr(denoising, "SAMPLED_TERMS", 12)
    task = small_task()
    batches = [next(task.batches) for _ in range(500)]
    total = 0
    for batch in batches:
        task.set_gradients(batches[0]._replace(terms=batch.terms, term_weights=batch.term_weights))
        total = total + task.encoding.weights.grad
    expected = dense_gradients(task, batches[0])[0]
    assert (total / 500 - expected).norm() < 0.04 * expected.norm()
    assert np.mean([len(batch.terms) for batch in batches]) == pytest.approx(12, abs=0.5)
    kept = np.mean([len(batch.masked.values) / len(batch.clean.values) for batch in batches])
    assert kept == pytest.approx(0.2, abs=0.01)


def test_it_learns_which_words_go_together():
    def same_topic_share(epochs):
        model = fit(rule=TermRule(), epochs=epochs, hidden=64)
        words = [f"{topic}{i}" for topic in ("boats", "cakes", "music") for i in range(40)]
        codes = normalize(codes_of(model, texts_of(words)))
        nearest = (codes @ codes.T).fill_diagonal_(-1).argmax(1)
        return (nearest // 40 == torch.arange(120) // 40).float().mean()

    assert same_topic_share(1) < 0.6 and same_topic_share(50) > 0.95


def test_a_row_with_no_known_term_has_a_zero_code():
    codes = codes_of(fit(), texts_of(["unheard of", TEXTS[0]]))
    assert codes.dtype == torch.float32 and not codes[0].any() and codes[1].all()


def test_the_seed_decides_and_the_shards_do_not(monkeypatch, tmp_path):
    monkeypatch.setattr(autoencoder, "SAMPLE_ROWS", 100)
    monkeypatch.setattr(autoencoder, "LEAST_ROWS_OF_A_CORPUS", 10)
    whole, other = fit(), fit(seed=1)
    for start in range(0, 300, 70):
        records = [{"text": text} for text in TEXTS[start : start + 70]]
        write_json_lines(tmp_path / f"{start:03}.jsonl", records)
    monkeypatch.setattr(pools, "SHARD_BYTES", 1)
    assert len(texts_of(tmp_path).parts) == 5
    assert torch.equal(fit(tmp_path).encoding.weights, whole.encoding.weights)
    assert not torch.equal(other.encoding.weights, whole.encoding.weights)


def test_the_sample_is_bounded_and_keeps_a_small_target(monkeypatch):
    monkeypatch.setattr(autoencoder, "SAMPLE_ROWS", 50)
    monkeypatch.setattr(autoencoder, "LEAST_ROWS_OF_A_CORPUS", 10)
    pool, target = [f"pool{i}" for i in range(990)], [f"target{i}" for i in range(10)]
    model = fit(pool, target)
    assert len(model.vocabulary) == 60 and codes_of(model, texts_of(target)).all()


def test_another_device_gives_the_same_codes(device):
    texts, model = texts_of(TEXTS), fit(device=device)
    codes = codes_of(model, texts, device)
    assert codes.device == device
    torch.testing.assert_close(codes.cpu(), codes_of(fit(), texts), atol=0.01, rtol=0)


def test_what_is_saved_loads_as_it_was(tmp_path):
    model, texts = fit(), texts_of(TEXTS)
    model.save(tmp_path / "model")
    loaded = Autoencoder.load(tmp_path / "model", CPU)
    assert loaded.vocabulary.rule == RULE and os.listdir(tmp_path) == ["model"]
    assert torch.equal(codes_of(loaded, texts), codes_of(model, texts))
    fit(rule=TermRule()).save(tmp_path / "model")
    assert Autoencoder.load(tmp_path / "model", CPU).vocabulary.rule == TermRule()


def rewritten(**changes):
    def rewrite(path):
        with np.load(path) as saved:
            arrays = dict(saved) | changes
        np.savez(path, **{name: array for name, array in arrays.items() if array is not None})

    return rewrite


def with_bytes(change):
    return lambda path: path.write_bytes(change(path.read_bytes()))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (Path.unlink, "cannot be read: No such file"),
        (with_bytes(lambda data: b""), "not a saved autoencoder"),
        (with_bytes(pickle.dumps), "not a saved autoencoder"),
        (with_bytes(lambda data: data[:-100]), "is damaged"),
        (with_bytes(lambda data: data[:9000] + b"flip" + data[9004:]), "is damaged: Bad CRC"),
        (rewritten(domainsift_autoencoder=None), "not a saved autoencoder"),
        (rewritten(domainsift_autoencoder=2), "has format 2.*Upgrade"),
        (rewritten(stop_words=np.array([{}])), "is damaged: Object arrays"),
        (rewritten(keys=None), "do not fit"),
        (rewritten(bias=np.zeros(3, np.float32)), "do not fit"),
        (rewritten(bias=np.full(16, np.nan, np.float32)), "do not fit"),
    ],
)
def test_a_bad_file_gets_a_message(damage, message, tmp_path):
    fit(epochs=1).save(tmp_path / "model.npz")
    damage(tmp_path / "model.npz")
    with pytest.raises(InputError, match=message):
        Autoencoder.load(tmp_path / "model.npz", CPU)


def test_mistakes_get_a_message(tmp_path):
    for corpus in (["a b", "common1"], [""]):
        with pytest.raises(InputError, match="no terms"):
            fit(corpus)
    with pytest.raises(InputError, match="`epochs` must be"):
        fit(epochs=0)
    with pytest.raises(InputError, match="cover 3 terms"):
        fit().encode(Rows.from_dense(torch.eye(3)))
    with pytest.raises(InputError, match=r"in \.npz"):
        fit().save(tmp_path / "model.gz")


def process_state():
    loggers = map(logging.getLogger, ("", "pytorch_lightning", "lightning_fabric"))
    return (
        dict(os.environ),
        list(warnings.filters),
        [logger.level for logger in loggers],
        [signal.getsignal(number) for number in signal.valid_signals()],
        (torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()),
        (torch.get_num_threads(), torch.is_grad_enabled(), torch.is_inference_mode_enabled()),
    )


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
def test_training_reports_progress_and_leaves_the_process_alone(mode, monkeypatch):
    expected, shares, handlers = fit(), [], set()
    cluster = {"SLURM_NTASKS": "4", "SLURM_JOB_NAME": "job", "WORLD_SIZE": "4"}
    for name, value in (cluster | {"PL_GLOBAL_SEED": "1"}).items():
        monkeypatch.setenv(name, value)

    def progress(step, share):
        shares.append(share)
        handlers.add(signal.getsignal(signal.SIGTERM))

    with mode():
        before = process_state()
        model = fit(progress=progress)
        assert process_state() == before
    assert torch.equal(model.encoding.weights, expected.encoding.weights)
    assert shares == [0.25, 0.5, 0.75, 1] and handlers == {signal.getsignal(signal.SIGTERM)}


def test_training_works_on_other_threads():
    expected, before = fit(), process_state()
    with ThreadPoolExecutor(2) as executor:
        for model in executor.map(fit, [TEXTS] * 2):
            torch.testing.assert_close(model.encoding.weights, expected.encoding.weights)
        interrupted = executor.submit(fit, progress=lambda *_: signal.default_int_handler(2, None))
        assert isinstance(interrupted.exception(), KeyboardInterrupt)
    assert process_state() == before


def test_ctrl_c_raises_keyboard_interrupt():
    fit()
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        before = process_state()
        with pytest.raises(KeyboardInterrupt):
            fit(progress=lambda step, share: signal.raise_signal(signal.SIGINT))
        assert process_state() == before
    finally:
        signal.signal(signal.SIGINT, previous)


FIRST_USE = """
import os, sys, warnings
import numpy as np, torch
import domainsift.models.autoencoder
from domainsift.kernels import Rows
from domainsift.models.denoising import Denoising
from domainsift.models.training import train

assert not {"pytorch_lightning", "sklearn"} & sys.modules.keys()
before = dict(os.environ), list(warnings.filters)
train(Denoising(Rows.from_dense(torch.eye(4)), 2, np.random.default_rng(0)), 2, lambda *_: None)
assert "pytorch_lightning" in sys.modules and (dict(os.environ), warnings.filters) == before
"""


def test_the_first_training_of_a_process_prints_nothing_and_writes_nothing(tmp_path):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    command = [sys.executable, "-c", FIRST_USE]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert not os.listdir(tmp_path)


def test_real_domains_lie_next_to_their_kin(data):
    kin = ["dvd", "video", "camera_photo", "electronics", "baby", "toys_games"]
    paths = [data / "reviews16" / f"{name}.jsonl.gz" for name in kin]
    model = fit(*paths, rule=TermRule(english_stop_words()), size=2000, epochs=10, hidden=100)
    means = normalize(torch.stack([codes_of(model, texts_of(path)).mean(0) for path in paths]))
    assert (means @ means.T).fill_diagonal_(-1).argmax(1).tolist() == [1, 0, 3, 2, 5, 4]

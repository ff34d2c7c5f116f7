import pickle
import signal

import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.datasets import load_svmlight_file
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import check_estimator
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from domainsift import InputError
from domainsift.models import DANN, MSDA, dann, estimator_input
from domainsift.models.msda import RIDGE
from tests.test_autoencoder import process_state


def domain(rows, seed, target=False):
    """Two features show the label. In the target, the clearer one is shifted and shows nothing."""
    rng = np.random.default_rng(seed)
    labels, features = rng.integers(2, size=rows), rng.normal(0, 0.3, (rows, 4))
    features[:, 0] += 2 * labels - 1 + rng.normal(0, 0.6, rows)
    features[:, 1] += 3 if target else 2 * labels - 1
    return features, labels


X, Y = domain(300, 0)
TARGET, TRUTH = domain(300, 1, target=True)


def quick(**settings):
    return DANN(**{"hidden": 8, "epochs": 2, "learning_rate": 0.01} | settings)


def counts(rows, width):
    matrix = np.random.default_rng(0).poisson(3 / np.arange(1, width + 1) ** 0.7, (rows, width))
    matrix[2], matrix[:, 3] = 0, 0
    return matrix.astype(float)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_hidden_layer_climbs_the_domain_loss_that_the_domain_head_descends(form):
    rng, matrix = np.random.default_rng(0), np.vstack([X, TARGET]).astype(np.float32)
    network = dann.Network.for_rows(form(matrix), 5, 2, rng, torch.device("cpu"))
    task = dann.Adversarial(network, form(matrix), Y, 0.7, 0.01, rng)
    source, target = batch = next(task.batches)
    task.set_gradients(batch)

    first, first_bias, label, label_bias, head, head_bias = network.weights
    inputs = (matrix - matrix.mean(0)) * dann.INPUT_LENGTH / matrix.var(0).sum() ** 0.5
    hidden = (torch.tensor(inputs) @ first + first_bias).sigmoid() - 0.5
    label_loss = cross_entropy(hidden[source] @ label + label_bias, torch.tensor(Y[source]))
    logits = (hidden @ head + head_bias)[:, 0]
    domain_loss = sum(
        binary_cross_entropy_with_logits(logits[rows], torch.full((len(rows),), is_target))
        for rows, is_target in ((source, 0.0), (target, 1.0))
    )
    objectives = [label_loss - 0.7 * domain_loss] * 4 + [domain_loss] * 2
    for weights, objective in zip(network.weights, objectives, strict=True):
        expected = torch.autograd.grad(objective, weights, retain_graph=True)[0]
        torch.testing.assert_close(weights.grad, expected, atol=1e-5, rtol=1e-4)
    assert source.max() < len(X) <= target.min()


def test_it_gives_up_a_feature_that_only_the_source_has():
    adapted, plain = (
        quick(adaptation=3, epochs=10).fit(X, Y, target=target).score(TARGET, TRUTH)
        for target in (TARGET, None)
    )
    assert adapted > 0.8 and plain < 0.6


def test_it_stops_early_and_keeps_the_best_epoch(monkeypatch):
    monkeypatch.setattr(dann, "PATIENCE", 3)
    monkeypatch.setattr(dann, "_held_out", lambda *_: np.arange(20))
    noise = np.random.default_rng(0).normal(size=(100, 50))
    model = quick(epochs=50).fit(noise, Y[:100])
    losses = model.validation_losses_
    assert len(losses) == np.argmin(losses) + 4 and losses[-1] > min(losses)
    assert log_loss(Y[:20], model.predict_proba(noise[:20])) == pytest.approx(min(losses), 1e-4)


def test_a_class_of_one_row_is_learned():
    rows, labels = np.eye(3)[[0] * 30 + [1] * 30 + [2]], ["a"] * 30 + ["b"] * 30 + ["rare"]
    assert quick(epochs=6).fit(rows, labels).predict(np.eye(3)).tolist() == ["a", "b", "rare"]


def test_the_seed_decides_and_neither_sparsity_nor_units_do():
    def probabilities(form=np.asarray, target_form=None, **settings):
        model = quick(**settings).fit(form(X), Y, target=(target_form or form)(TARGET))
        return model.predict_proba(form(TARGET))

    expected = probabilities()
    assert np.array_equal(probabilities(), expected)
    assert not np.allclose(probabilities(random_state=1), expected, atol=0.01)
    for forms in ([sparse.csc_matrix], [sparse.coo_array, np.asarray], [lambda x: 1000 * x + 50]):
        np.testing.assert_allclose(probabilities(*forms), expected, atol=1e-3)


def published_msda(rows, new_rows, layers, noise):
    """Algorithm 1 of Chen et al., in float64: W = E[P] E[Q]⁻¹, with a constant feature."""
    outputs = [new_rows]
    for _ in range(layers):
        rows, last = (np.c_[matrix, np.ones(len(matrix))] for matrix in (rows, outputs[-1]))
        kept = np.r_[np.full(rows.shape[1] - 1, 1 - noise), 1]
        scatter = rows.T @ rows
        expected_q = scatter * np.outer(kept, kept)
        np.fill_diagonal(expected_q, kept * scatter.diagonal() + RIDGE * (kept < 1))
        weights = np.linalg.solve(expected_q, (scatter[:-1] * kept).T)
        rows = np.tanh(rows @ weights)
        outputs.append(np.tanh(last @ weights))
    return np.hstack(outputs)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(("width", "noise"), [(30, 0.5), (30, 0.9), (200, 0.5), (200, 0.1)])
def test_msda_equals_the_published_algorithm(width, noise, form, monkeypatch):
    monkeypatch.setattr(estimator_input, "_BLOCK_ROWS", 32)
    rows = counts(80, width)
    expected = published_msda(rows[:60], rows, 5, noise)
    model = MSDA(noise=noise)
    features = model.fit_transform(form(rows[:40]), target=form(rows[40:60]))
    np.testing.assert_allclose(features, expected[:40], atol=1e-3)
    np.testing.assert_allclose(model.transform(form(rows)), expected, atol=1e-3)


def test_an_msda_layer_is_the_limit_of_regression_on_masked_copies():
    rows = counts(30, 6)
    copies = np.tile(rows, (5000, 1))
    masked = copies * (np.random.default_rng(0).random(copies.shape) >= 0.3)
    weights = np.linalg.lstsq(np.c_[masked, np.ones(len(masked))], copies)[0]
    expected = np.tanh(np.c_[rows, np.ones(30)] @ weights)
    np.testing.assert_allclose(MSDA(1, noise=0.3).fit_transform(rows)[:, 6:], expected, atol=0.02)


def test_dann_with_msda_is_one_after_the_other_and_can_be_pickled():
    msda = MSDA(2).fit(X, target=TARGET)
    by_hand = quick().fit(msda.transform(X), Y, target=msda.transform(TARGET))
    joined = pickle.loads(pickle.dumps(quick(msda=MSDA(2)).fit(X, Y, target=TARGET)))
    expected = by_hand.predict_proba(msda.transform(TARGET))
    np.testing.assert_allclose(joined.predict_proba(TARGET), expected, atol=1e-3)


@pytest.mark.parametrize("estimator", [quick(epochs=1, learning_rate=0.05), MSDA(2)], ids=type)
def test_scikit_learns_own_checks_pass(estimator):
    check_estimator(estimator, on_skip=None)


@pytest.mark.parametrize("layers", [None, 2])
@pytest.mark.parametrize("width", [4, 700])
def test_another_device_gives_the_same_probabilities(layers, width, device):
    def fitted(device):
        msda = MSDA(layers, device=device) if layers else None
        return quick(msda=msda, epochs=1, device=device).fit(rows[:100], Y[:100], target=rows[100:])

    rows = sparse.csr_array(counts(150, width))
    model, expected = fitted(device), fitted("cpu").predict_proba(rows)
    assert model.network_.weights.hidden.device == device
    assert not layers or model.msda_.layers_[0].bias.device == device
    np.testing.assert_allclose(model.predict_proba(rows), expected, atol=0.01)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_fitting_reports_progress_and_leaves_no_trace(mode, tmp_path, monkeypatch, capfd):
    model, reports = quick(msda=MSDA(2)), []
    expected = model.fit(X, Y, target=TARGET).predict_proba(TARGET)
    monkeypatch.chdir(tmp_path)
    with mode():
        before = process_state()
        model.fit(X, Y, target=TARGET, progress=lambda *report: reports.append(report))
        assert process_state() == before
    assert np.array_equal(model.predict_proba(TARGET), expected)
    assert reports == [("mSDA", 0.5), ("mSDA", 1), *(("Training", i / 50) for i in range(1, 51))]
    assert capfd.readouterr() == ("", "") and not list(tmp_path.iterdir())


def test_ctrl_c_raises_keyboard_interrupt_and_leaves_the_model_unfitted():
    model = quick()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, Y, progress=lambda *_: signal.default_int_handler(signal.SIGINT, None))
    with pytest.raises(ValueError, match="not fitted"):
        model.predict(X)


def spoiled(value):
    matrix = np.where(np.arange(300)[:, None] < 5, 0, X)
    matrix[7, 0] = value
    return matrix


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (DANN(), {"X": spoiled(np.nan)}, "`X` has a NaN or inf in row 7"),
        (DANN(), {"target": sparse.csr_array(spoiled(np.inf))}, "`target` has .* in row 7"),
        (DANN(), {"target": TARGET[:, :3]}, "`target` must .* 3 features, but DANN is expecting 4"),
        (DANN(), {"target": TARGET[:0]}, "`target` must .* 0 sample"),
        (DANN(), {"X": ["a text"] * 300}, "`X` must be a matrix"),
        (DANN(), {"y": Y[:10]}, "300 rows, and `y` 10"),
        (DANN(), {"y": ["good"] * 300}, "only one class, good"),
        (DANN(), {"y": ["good", "bad", None] * 100}, "none missing"),
        (DANN(), {"y": X[:, 0]}, "`y` must give a class"),
        (DANN(0), {}, "`hidden` must be"),
        (DANN(adaptation=-1), {}, "`adaptation` must be a number of at least 0"),
        (DANN(learning_rate=np.nan), {}, "`learning_rate` must be a number above 0"),
        (DANN(random_state=-1), {}, "`random_state` must be"),
        (DANN(msda=True), {}, r"`msda` must be an MSDA\(\)"),
        (DANN(device="tpu"), {}, "no device named"),
        (MSDA(0), {}, "`layers` must be"),
        (MSDA(noise=1), {}, "`noise` must be a number above 0 and below 1"),
        (MSDA(noise=1e-12), {"X": np.tile(X, 20), "target": None}, "so little `noise`"),
    ],
)
def test_mistakes_get_a_message(model, arguments, message):
    with pytest.raises(InputError, match=message):
        model.fit(**{"X": X, "y": Y, "target": TARGET} | arguments)


def test_on_real_reviews_it_reaches_the_published_accuracy(data):
    source, target, test = (
        load_svmlight_file(data / "amazon4" / f"{name}.svmlight.gz", n_features=5000)
        for name in ("electronics_train", "kitchen_train", "kitchen_test")
    )
    assert DANN().fit(*source, target=target[0]).score(*test) > 0.854 - 0.01

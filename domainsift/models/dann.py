"""The domain-adversarial network of Ganin et al. 2016, with one hidden layer."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat
from math import inf
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.preprocessing import StandardScaler
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, check_is_fitted, column_or_1d
from torch import Tensor
from torch.nn.functional import cross_entropy, softplus

from domainsift.errors import InputError, whole_number
from domainsift.kernels import Rows
from domainsift.kernels.devices import choose_device
from domainsift.models.estimator_input import checked_matrix, number_below, row_blocks, with_target
from domainsift.models.msda import MSDA
from domainsift.models.training import Task, shuffled_batches, train, uniform
from domainsift.workers import Progress, unreported

BATCH_ROWS = 64  # of each domain
LEAST_STEPS_OF_AN_EPOCH = 25
HELD_OUT_ONE_IN = 10
PATIENCE = 10  # epochs
INPUT_LENGTH = 10.0


class _Reversal(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, strength: float) -> Tensor:
        context.strength = strength
        return inputs.view_as(inputs)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return -context.strength * gradient, None


def reverse_gradient(inputs: Tensor, strength: float) -> Tensor:
    """The identity, but its gradient is multiplied by -`strength`."""
    return _Reversal.apply(inputs, strength)


class Weights(NamedTuple):
    hidden: Tensor
    hidden_bias: Tensor
    label: Tensor
    label_bias: Tensor
    domain: Tensor
    domain_bias: Tensor


@dataclass(frozen=True)
class Network:
    """Inputs are centred, and share one scale, so that one learning rate suits any features."""

    weights: Weights
    centre: Tensor
    scale: float

    @classmethod
    def for_rows(
        cls, matrix: Any, hidden: int, classes: int, rng: np.random.Generator, device: torch.device
    ) -> "Network":
        moments = StandardScaler(with_mean=False)
        for block in row_blocks(matrix):
            moments.partial_fit(block)
        centre = torch.tensor(moments.mean_, dtype=torch.float32, device=device)
        weights = []
        for shape in ((len(centre), hidden), (hidden, classes), (hidden, 1)):
            limit = (6 / sum(shape)) ** 0.5
            weights += [uniform(shape, limit, rng, device), centre.new_zeros(shape[1])]
        return cls(Weights(*weights), centre, INPUT_LENGTH / float(moments.var_.sum() or 1) ** 0.5)

    def hidden(self, matrix: Any) -> Tensor:
        """From rows in NumPy or SciPy. The product is centred, so sparse rows stay sparse."""
        weights = self.weights.hidden
        products = _on_device(matrix, weights.device) @ weights - self.centre @ weights
        return (products * self.scale + self.weights.hidden_bias).sigmoid() - 0.5

    def label_logits(self, hidden: Tensor) -> Tensor:
        return hidden @ self.weights.label + self.weights.label_bias

    def target_logits(self, hidden: Tensor) -> Tensor:
        return hidden @ self.weights.domain + self.weights.domain_bias

    @torch.no_grad()
    def __call__(self, matrix: Any) -> Tensor:
        return torch.cat([self.label_logits(self.hidden(block)) for block in row_blocks(matrix)])

    def copy(self) -> "Network":
        weights = Weights(*(tensor.detach().clone() for tensor in self.weights))
        return Network(weights, self.centre, self.scale)


def _on_device(matrix: Any, device: torch.device) -> Rows | Tensor:
    if isinstance(matrix, np.ndarray):
        return torch.tensor(np.ascontiguousarray(matrix), device=device)
    arrays = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data
    offsets, columns, values = (torch.tensor(array, device=device) for array in arrays)
    return Rows(offsets, columns, values, matrix.shape[1])


class Adversarial(Task):
    """The matrix's first rows are the source, one for each label. Any others are the target."""

    def __init__(
        self,
        network: Network,
        matrix: Any,
        labels: np.ndarray,
        adaptation: float,
        learning_rate: float,
        rng: np.random.Generator,
    ) -> None:
        self.network = self.best = network
        self.losses: list[float] = []
        self.parameters = [tensor.requires_grad_() for tensor in network.weights]
        self.learning_rate = learning_rate
        self._matrix, self._adaptation = matrix, adaptation
        self._labels = torch.tensor(labels, device=network.centre.device)
        self._held_out = _held_out(labels, rng)
        source = np.setdiff1d(np.arange(len(labels)), self._held_out)
        target = np.arange(len(labels), matrix.shape[0])
        self.batches = zip(_batches_of(source, rng), _batches_of(target, rng), strict=True)
        self.steps_per_epoch = max(-(-len(source) // BATCH_ROWS), LEAST_STEPS_OF_AN_EPOCH)

    def set_gradients(self, batch: tuple[np.ndarray, np.ndarray]) -> None:
        source, target = batch
        hidden = self.network.hidden(self._matrix[np.concatenate(batch)])
        loss = cross_entropy(self.network.label_logits(hidden[: len(source)]), self._labels[source])
        if len(target):
            logits = self.network.target_logits(reverse_gradient(hidden, self._adaptation))
            in_source, in_target = logits.split([len(source), len(target)])
            loss = loss + softplus(in_source).mean() + softplus(-in_target).mean()
        gradients = torch.autograd.grad(loss, self.parameters, allow_unused=True)
        for parameter, gradient in zip(self.parameters, gradients, strict=True):
            parameter.grad = gradient

    def end_epoch(self) -> bool:
        if not len(self._held_out):
            return False
        logits = self.network(self._matrix[self._held_out])
        self.losses.append(float(cross_entropy(logits, self._labels[self._held_out])))
        since_best = len(self.losses) - 1 - int(np.argmin(self.losses))
        if not since_best:
            self.best = self.network.copy()
        return since_best >= PATIENCE


def _held_out(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A tenth of each class, rounded down, so that a rare class keeps its rows."""
    classes = (rng.permutation(np.flatnonzero(labels == label)) for label in np.unique(labels))
    return np.concatenate([rows[: len(rows) // HELD_OUT_ONE_IN] for rows in classes])


def _batches_of(rows: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    if not len(rows):
        return repeat(rows)
    return (rows[batch] for batch in shuffled_batches(len(rows), BATCH_ROWS, rng))


def _coded(y: Any, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The classes, and each row's place among them."""
    try:
        y = column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
    except (TypeError, ValueError) as error:
        raise InputError(f"`y` must give a class for each row, none missing. {error}") from None
    if len(labels) != rows:
        raise InputError(f"`X` has {rows:,} rows, and `y` {len(labels):,}. Give a class for each.")
    if len(classes) < 2:
        raise InputError(f"`y` has only one class, {classes[0]}. Give rows of two or more.")
    return classes, labels


class DANN(ClassifierMixin, BaseEstimator):
    """A classifier whose hidden layer is trained not to tell the source from the target.

    A tenth of the source is held out, and the epoch with the lowest loss on it is kept.

    Args:
        hidden: How many sigmoid units.
        adaptation: The paper's λ: how hard the hidden layer works against the domain classifier.
        msda: An `MSDA`, to fit on both domains first and take the features from.
        learning_rate: Adam's.
        epochs: The most passes over the source.
        random_state: Seeds the weights, the held-out rows and the batches.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.

    Attributes:
        classes_: In the order of `predict_proba`'s columns.
        validation_losses_: The held-out cross-entropy after each epoch. It is empty, and every
            epoch runs, if no class has ten rows.
    """

    def __init__(
        self,
        hidden: int = 50,
        *,
        adaptation: float = 0.3,
        msda: MSDA | None = None,
        learning_rate: float = 3e-4,
        epochs: int = 100,
        random_state: int | None = 0,
        device: str | torch.device = "auto",
    ) -> None:
        self.hidden = hidden
        self.adaptation = adaptation
        self.msda = msda
        self.learning_rate = learning_rate
        self.epochs = epochs
        self.random_state = random_state
        self.device = device

    @torch.inference_mode(False)
    def fit(self, X: Any, y: Any, *, target: Any = None, progress: Progress | None = None) -> Self:
        """Learn `y` from `X`, and adapt to the unlabelled rows of `target`, sparse or dense.

        Without a `target` this is the plain network. `progress` is as for `select`.
        """
        hidden, epochs = (whole_number(n, getattr(self, n), 1) for n in ("hidden", "epochs"))
        adaptation = number_below("adaptation", self.adaptation, inf, or_zero=True)
        learning_rate = number_below("learning_rate", self.learning_rate, inf)
        if self.random_state is not None:
            whole_number("random_state", self.random_state, 0)
        if not isinstance(self.msda, MSDA | None):
            raise InputError(f"`msda` must be an MSDA() or None. Got {self.msda!r}.")
        rng, device = np.random.default_rng(self.random_state), choose_device(self.device)
        X = checked_matrix(self, X, reset=True)
        classes, labels = _coded(y, X.shape[0])

        matrix, msda = with_target(self, X, target), None
        if self.msda:
            msda = clone(self.msda).set_output(transform="default")
            matrix = msda.fit_transform(matrix, progress=progress)
        network = Network.for_rows(matrix, hidden, len(classes), rng, device)
        task = Adversarial(network, matrix, labels, adaptation, learning_rate, rng)
        train(task, epochs, progress or unreported)
        self.classes_, self.msda_, self.network_ = classes, msda, task.best.copy()
        self.validation_losses_ = task.losses
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "network_")
        blocks = row_blocks(checked_matrix(self, X))
        features = map(self.msda_.transform, blocks) if self.msda_ else blocks
        return torch.cat(list(map(self.network_, features))).double().softmax(1).cpu().numpy()

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(1)
        return self.classes_[likeliest]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

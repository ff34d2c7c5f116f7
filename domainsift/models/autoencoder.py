"""Paper 1's denoising autoencoder: fitting it on texts, encoding, saving and loading."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from domainsift.corpus.output import replacing
from domainsift.corpus.pool import Texts
from domainsift.corpus.streams import compression_of
from domainsift.corpus.terms import TermRule
from domainsift.corpus.vocabulary import Vocabulary, choose_vocabulary
from domainsift.errors import InputError, whole_number
from domainsift.kernels import Rows
from domainsift.models.denoising import Denoising, Encoding, as_inputs
from domainsift.models.representations import term_counts
from domainsift.models.training import train
from domainsift.workers import Workers

FORMAT = 1
SAMPLE_ROWS = 100_000
LEAST_ROWS_OF_A_CORPUS = 1000

_FORMAT_KEY = "domainsift_autoencoder"
_CURE = "Train the autoencoder again, and save it"


@dataclass(frozen=True, eq=False)
class Autoencoder:
    vocabulary: Vocabulary
    encoding: Encoding

    @classmethod
    @torch.inference_mode(False)
    def fit(
        cls,
        corpora: Sequence[Texts],
        rule: TermRule,
        size: int,
        *,
        seed: int,
        device: torch.device,
        workers: Workers,
        epochs: int = 50,
        hidden: int = 1000,
    ) -> "Autoencoder":
        """Train on the `size` most frequent terms of these corpora together.

        Only a sample of about 100,000 rows is counted. An epoch is a pass over it, or over its
        next 10,000 rows if it has more, so the time stops growing with the pool.
        """
        epochs, hidden = whole_number("epochs", epochs, 1), whole_number("hidden", hidden, 1)
        rng = np.random.default_rng(seed)
        parts = [part for texts in _sample(corpora, rng) for part in texts.parts]
        vocabulary = choose_vocabulary(parts, rule, workers, size) if parts else None
        if not vocabulary:
            raise InputError(
                "The texts have no terms to train an autoencoder on. "
                "Check `stop_words` and `min_word_length`."
            )
        counts = Rows.stacked(list(workers.map(partial(term_counts, vocabulary, device), parts)))
        task = Denoising(counts, hidden, rng)
        train(task, epochs, workers.progress)
        return cls(vocabulary, task.encoding)

    def encode(self, counts: Rows) -> Tensor:
        """The hidden units, from counts of `vocabulary`. A row with no term is all zeros."""
        if counts.width != len(self.vocabulary):
            raise InputError(
                f"The counts cover {counts.width:,} terms, and the autoencoder "
                f"{len(self.vocabulary):,}. Count with its vocabulary."
            )
        weights, bias = self.encoding.weights, self.encoding.bias
        encoding = Encoding(weights.to(counts.device), bias.to(counts.device))
        return encoding(as_inputs(counts)).mul_(counts.sizes()[:, None] > 0)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write NumPy's `.npz` format, whatever the file is called."""
        if compression_of(Path(path)):
            raise InputError(f"An autoencoder is not saved compressed. End {path} in .npz.")
        rule = self.vocabulary.rule
        with replacing(Path(path)) as file:
            np.savez(
                file,
                domainsift_autoencoder=FORMAT,
                keys=self.vocabulary.keys,
                stop_words=np.array(sorted(rule.stop_words), str),
                min_word_length=rule.min_word_length,
                pairs=rule.pairs,
                weights=self.encoding.weights.cpu().numpy(),
                bias=self.encoding.bias.cpu().numpy(),
            )

    @classmethod
    def load(cls, path: str | os.PathLike[str], device: torch.device) -> "Autoencoder":
        arrays = _read(path)
        if not _is_sound(arrays):
            raise InputError(f"{path} is damaged: its arrays do not fit together. {_CURE}.")
        rule = TermRule(
            frozenset(arrays["stop_words"].tolist()),
            int(arrays["min_word_length"]),
            bool(arrays["pairs"]),
        )
        weights, bias = (torch.from_numpy(arrays[name]).to(device) for name in ("weights", "bias"))
        return cls(Vocabulary(rule, arrays["keys"]), Encoding(weights, bias))


def _sample(corpora: Sequence[Texts], rng: np.random.Generator) -> list[Texts]:
    """The same share of each, except that a small target is not lost beside a large pool."""
    share = SAMPLE_ROWS / max(1, sum(map(len, corpora)))
    return [
        texts.sample(max(round(share * len(texts)), LEAST_ROWS_OF_A_CORPUS), rng)
        for texts in corpora
    ]


def _read(path: str | os.PathLike[str]) -> dict[str, np.ndarray]:
    foreign = InputError(f"{path} is not a saved autoencoder. Name a file that domainsift saved.")
    try:
        file = open(path, "rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    with file:
        if file.read(2) != b"PK":
            raise foreign
        file.seek(0)
        try:
            with np.load(file) as saved:
                version = int(saved.get(_FORMAT_KEY, 0))
                arrays = {name: np.asarray(saved[name]) for name in saved if version == FORMAT}
        except Exception as error:  # zipfile and NumPy raise a dozen kinds on damaged bytes
            raise InputError(f"{path} is damaged: {error}. {_CURE}.") from None
    if version > FORMAT:
        raise InputError(
            f"{path} has format {version}, and this domainsift reads {FORMAT}. Upgrade domainsift."
        )
    if not arrays:
        raise foreign
    return arrays


def _is_sound(arrays: dict[str, np.ndarray]) -> bool:
    terms, hidden, stop_words = (np.size(arrays.get(n, ())) for n in ("keys", "bias", "stop_words"))
    layout = {
        "keys": (np.uint64, (terms,)),
        "stop_words": (np.str_, (stop_words,)),
        "min_word_length": (np.int64, ()),
        "pairs": (np.bool_, ()),
        "weights": (np.float32, (terms, hidden)),
        "bias": (np.float32, (hidden,)),
    }
    found = {name: (array.dtype.type, array.shape) for name, array in arrays.items()}
    return (
        layout.items() <= found.items()
        and len(np.unique(arrays["keys"])) == terms > 0
        and all(np.isfinite(arrays[name]).all() for name in ("weights", "bias"))
    )

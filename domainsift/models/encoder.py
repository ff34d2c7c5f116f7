"""Sentence encoders: a sentence-transformers model, or any object with `encode`."""

import os
from functools import cached_property
from typing import Any

import numpy as np
import torch

from domainsift.corpus.pool import Pool, Texts
from domainsift.corpus.vectors import Vectoriser, spread
from domainsift.errors import InputError, extra


class Encoder(Vectoriser):
    def __init__(self, model: Any, device: torch.device) -> None:
        """`model` is a name, a folder or an object. It is loaded on first use."""
        self._named = isinstance(model, str | os.PathLike)
        if not self._named and not callable(getattr(model, "encode", None)):
            raise InputError(
                "`encoder` must be the name or folder of a sentence-transformers model, or an "
                f"object with an encode method. Got a {type(model).__name__}."
            )
        self.name = os.fspath(model) if self._named else type(model).__name__
        self._given, self._device = model, device

    def made(self, pool: Pool) -> bool:
        """Whether the pool is an index that holds this model's vectors."""
        return self._named and pool.encoder in (self.name, os.path.abspath(self.name))

    @cached_property
    def _model(self) -> Any:
        if not self._named:
            return self._given
        library = extra("sentence_transformers", "encoders")
        try:
            return library.SentenceTransformer(self.name, device=str(self._device))
        except (OSError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"The `encoder` {self.name!r} cannot be loaded: {cause}") from None

    def _vectors(self, texts: Texts, rows: slice) -> np.ndarray:
        if not len(texts):
            return spread([], texts)
        vectors = self._model.encode(texts.strings())
        vectors = np.asarray(
            vectors.detach().float().cpu() if torch.is_tensor(vectors) else vectors
        )
        if vectors.ndim != 2 or len(vectors) != len(texts):
            raise InputError(
                f"The `encoder` must give one vector for each of {len(texts):,} texts. "
                f"It gave the shape {vectors.shape}."
            )
        return spread(vectors, texts)

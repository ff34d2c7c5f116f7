"""Handing corpora their vectors: an encoder's, the user's own, or those that an index holds."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from domainsift.corpus.pool import Pool
from domainsift.corpus.vectors import given_vectors, names_column, with_vectors
from domainsift.errors import InputError
from domainsift.models.encoder import Encoder
from domainsift.models.settings import CommonSettings
from domainsift.workers import Workers


class VectorSupply:
    """It leaves corpora as they are, unless the representation is `encoder` or `vectors`."""

    def __init__(self, settings: CommonSettings, arguments: Mapping[str, Any]) -> None:
        self._representation = settings.representation
        self._given = {name: arguments.get(name) for name in ("vectors", "target_vectors")}
        if self._given["target_vectors"] is None and _column_in(self._given["vectors"]):
            self._given["target_vectors"] = self._given["vectors"]
        model, self._device = arguments.get("encoder"), torch.device(settings.device)
        self._encoder = None if model is None else Encoder(model, self._device)
        self._widths: dict[int, str] = {}

    def hand(
        self,
        sources: Mapping[str, Pool],
        targets: Mapping[str, Pool],
        workers: Workers,
    ) -> tuple[list[Pool], list[Pool]]:
        """The same pools, with vectors. The targets come first, since they are quicker to fail."""
        if self._representation not in ("encoder", "vectors"):
            return list(sources.values()), list(targets.values())
        if self._representation == "encoder" and self._encoder is None:
            name = next(filter(None, (pool.encoder for pool in sources.values())), None)
            if name is None:
                raise InputError("The `representation` encoder needs `encoder`.")
            self._encoder = Encoder(name, self._device)
        for_targets = self._hand_each(targets, "target_vectors", workers)
        return self._hand_each(sources, "vectors", workers), for_targets

    def _hand_each(self, pools: Mapping[str, Pool], argument: str, workers: Workers) -> list[Pool]:
        handed = []
        given = _one_for_each(self._given[argument], list(pools), argument)
        for (name, pool), own in zip(pools.items(), given, strict=True):
            if self._encoder and not self._encoder.made(pool):
                pool = with_vectors(pool, self._encoder, workers)
            elif own is not None:
                pool = with_vectors(pool, given_vectors(own, argument), workers)
            self._check(name, pool, argument)
            handed.append(pool)
        return handed

    def _check(self, name: str, pool: Pool, argument: str) -> None:
        for shard in pool.shards:
            if shard.vectors is None:
                raise InputError(f"{name} has no vectors. Give them with `{argument}`.")
            if shard.vectors.shape[1]:
                self._widths.setdefault(shard.vectors.shape[1], name)
        if len(self._widths) > 1:
            (width, first), (other_width, other) = list(self._widths.items())[:2]
            raise InputError(
                f"{first} has vectors of {width} numbers, and {other} of {other_width}. "
                "Make all with one model."
            )


def _column_in(given: Any) -> bool:
    alone = isinstance(given, list | tuple) and len(given) == 1
    return names_column(given[0] if alone else given)


def _one_for_each(given: Any, names: Sequence[str], argument: str) -> list[Any]:
    if isinstance(given, Mapping):
        by_name = {str(name): own for name, own in given.items()}
        return [by_name.get(name) for name in names]
    is_list = isinstance(given, list | tuple) and len(given) and _is_source(given[0])
    given = list(given) if is_list else [given]
    if _column_in(given) or (len(given) == 1 and given[0] is None):
        return given * len(names)
    if len(given) != len(names):
        raise InputError(
            f"`{argument}` needs a matrix or a file for each of {len(names)} corpora, or the name "
            f"of a column. It has {len(given)}."
        )
    return given


def _is_source(item: Any) -> bool:
    """Rather than one row of a matrix."""
    return getattr(item, "ndim", None) != 1 and not (
        isinstance(item, list | tuple) and np.ndim(item) == 1
    )

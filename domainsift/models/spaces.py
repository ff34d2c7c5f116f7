"""The representations, by name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch

from domainsift.corpus.output import check_writable
from domainsift.corpus.pool import Part, Texts
from domainsift.errors import InputError, choose
from domainsift.kernels import DenseRows, Rows
from domainsift.models.autoencoder import Autoencoder
from domainsift.models.embeddings import Embeddings
from domainsift.models.representations import Representation, fit_terms, term_representation
from domainsift.models.settings import CommonSettings
from domainsift.workers import Workers

S = TypeVar("S", bound=CommonSettings)


@dataclass(frozen=True)
class Space:
    fit: Callable[[Sequence[Texts], CommonSettings, Workers], Representation]
    sources: tuple[str, ...] = ()  # the settings that say where its vectors come from
    needs_source: bool = False
    dense: bool = True


def _terms(corpora: Sequence[Texts], settings: CommonSettings, workers: Workers) -> Representation:
    device = torch.device(settings.device)
    return fit_terms(corpora, settings.term_rule(), settings.words_counted, device, workers)


def _embeddings(
    corpora: Sequence[Texts], settings: CommonSettings, workers: Workers
) -> Representation:
    return Representation(Embeddings(corpora, settings, workers), workers)


def _codes(corpora: Sequence[Texts], settings: CommonSettings, workers: Workers) -> Representation:
    device, path = torch.device(settings.device), settings.autoencoder
    if path and Path(path).exists():
        model = Autoencoder.load(path, device)
    else:
        if path:
            check_writable(Path(path))
        model = Autoencoder.fit(
            corpora,
            settings.term_rule(),
            settings.words_counted,
            seed=settings.seed,
            device=device,
            workers=workers,
            epochs=settings.epochs,
        )
        if path:
            model.save(path)
    counts = term_representation(model.vocabulary, device, workers)
    return counts.then(lambda rows: DenseRows(model.encode(rows)))


def _held_by(device: torch.device, part: Part) -> Rows:
    shard, rows = part
    assert shard.vectors is not None
    whole = len(rows) == len(shard) and shard.vectors.flags.writeable
    vectors = np.ascontiguousarray(shard.vectors if whole else shard.vectors[rows], np.float32)
    return DenseRows(torch.from_numpy(vectors).to(device))


def _held(corpora: Sequence[Texts], settings: CommonSettings, workers: Workers) -> Representation:
    """The vectors that the corpora were handed."""
    return Representation(partial(_held_by, torch.device(settings.device)), workers)


REPRESENTATIONS = {
    "terms": Space(_terms, dense=False),
    "embeddings": Space(_embeddings, ("word_vectors",), needs_source=True),
    "autoencoder": Space(_codes, ("autoencoder",)),
    "encoder": Space(_held, ("encoder",)),
    "vectors": Space(_held, ("vectors", "target_vectors")),
}


def with_representation(settings: S) -> S:
    """`auto` is the representation whose source is given, or else `terms`."""
    given = {
        source: name
        for name, space in REPRESENTATIONS.items()
        for source in space.sources
        if getattr(settings, source) is not None
    }
    name = settings.representation
    name = next(iter(given.values()), "terms") if name == "auto" else name
    space = choose("representation", name, REPRESENTATIONS)
    for source in given.keys() - set(space.sources):
        raise InputError(
            f"`{source}` is for the `representation` {given[source]}, not {name}. Drop one."
        )
    if space.needs_source and not given:
        raise InputError(f"The `representation` {name} needs `{space.sources[0]}`.")
    return replace(settings, representation=name)


def metric_for(representation: str, metric: str, on_vectors: Sequence[str]) -> str:
    """Resolve `auto`, and refuse a metric that only counts have."""
    dense = REPRESENTATIONS[representation].dense
    if metric == "auto":
        return "cosine" if dense else "js"
    if dense and metric not in on_vectors:
        raise InputError(
            f"The metric {metric} compares counts, and the `representation` {representation} "
            f"has none. Choose from: {', '.join(on_vectors)}."
        )
    return metric

"""Reading the arguments that several public functions take."""

import os
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any, TypeVar

from domainsift.api.vectors import VectorSupply
from domainsift.corpus.columns import Columns
from domainsift.corpus.inputs import open_sources, paths_in, several
from domainsift.corpus.pool import Pool, Texts, read_pool
from domainsift.corpus.source import Source
from domainsift.corpus.stop_lists import stop_list
from domainsift.errors import InputError
from domainsift.kernels.devices import choose_device
from domainsift.models.settings import CommonSettings
from domainsift.models.spaces import REPRESENTATIONS, with_representation
from domainsift.selection import run
from domainsift.selection.job import Target
from domainsift.selection.settings import Settings
from domainsift.workers import Workers

S = TypeVar("S", bound=CommonSettings)

MOST_TARGETS = 100


def settings_from(kind: type[S], arguments: Mapping[str, Any]) -> S:
    """A public function's arguments are named as its settings are."""
    given = {field.name: arguments[field.name] for field in fields(kind) if field.name in arguments}
    given["device"] = str(choose_device(given.get("device", "auto")))
    given["stop_words"] = stop_list(given.get("stop_words", "auto"))
    for name in given.keys() & {name for s in REPRESENTATIONS.values() for name in s.sources}:
        given[name] = _described(given[name])
    return with_representation(kind(**given))


def _described(source: Any) -> str | None:
    """A path or a name as it is, and anything else by its type."""
    if isinstance(source, list | tuple) and source and isinstance(source[0], str | os.PathLike):
        return ", ".join(map(str, map(_described, source)))
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return None if source is None else f"<{type(source).__name__}>"


def selection_settings(**arguments: Any) -> Settings:
    return run.check_names(settings_from(Settings, arguments))


def open_targets(target: Any, columns: Columns, labels: Any = None) -> dict[str, list[Source]]:
    corpora = several(target)
    if len(corpora) > MOST_TARGETS:
        raise InputError(
            f"`target` lists {len(corpora):,} targets, and the limit is {MOST_TARGETS}. "
            "For one target, give its folder, a glob, or a flat list of texts."
        )
    sources = {}
    for number, corpus in enumerate(corpora, 1):
        name = f"Target {number}" if len(corpora) > 1 else "The target"
        if paths := paths_in(corpus):
            name = f"{name} ({paths[0].name})"
        sources[name] = open_sources(corpus, name, columns, label=labels)
    return sources


def read_targets(
    sources: dict[str, list[Source]], weights: list[float], settings: Settings, workers: Workers
) -> list[Target]:
    targets = []
    for (name, own), weight in zip(sources.items(), weights, strict=True):
        texts = Texts.filled(read_pool(own, workers, settings.placeholders).as_domain(name))
        if not len(texts):
            raise InputError(f"{name} is empty. Give some texts from where the model will run.")
        targets.append(Target(name, texts, weight))
    return targets


def with_vectors_for(
    pool: Pool, targets: list[Target], supply: VectorSupply, workers: Workers
) -> tuple[Pool, list[Target]]:
    [pool], own = supply.hand({"The pool": pool}, {t.name: t.texts.pool for t in targets}, workers)
    pairs = zip(targets, own, strict=True)
    return pool, [replace(target, texts=Texts(own, target.texts.rows)) for target, own in pairs]

"""Reading the arguments that several public functions take."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, TypeVar

from domainsift.corpus.columns import Columns
from domainsift.corpus.inputs import open_sources, paths_in, several
from domainsift.corpus.pool import Texts, read_pool
from domainsift.corpus.source import Source
from domainsift.corpus.stop_lists import stop_list
from domainsift.errors import InputError
from domainsift.kernels.devices import choose_device
from domainsift.models.settings import CommonSettings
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
    return kind(**given)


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
        texts = Texts.filled(read_pool(own, workers, settings.placeholders))
        if not len(texts):
            raise InputError(f"{name} is empty. Give some texts from where the model will run.")
        targets.append(Target(name, texts, weight))
    return targets

"""Reading the arguments that several public functions take."""

from typing import Any

from domainsift.corpus.columns import Columns
from domainsift.corpus.inputs import open_sources, paths_in, several
from domainsift.corpus.pool import Texts, read_pool
from domainsift.corpus.source import Source
from domainsift.corpus.stop_lists import stop_list
from domainsift.errors import InputError
from domainsift.kernels.devices import choose_device
from domainsift.selection import run
from domainsift.selection.job import Target
from domainsift.selection.settings import Settings
from domainsift.workers import Workers

MOST_TARGETS = 100


def selection_settings(device: Any = "auto", stop_words: Any = "auto", **others: Any) -> Settings:
    device, stop_words = str(choose_device(device)), stop_list(stop_words)
    return run.check_names(Settings(device=device, stop_words=stop_words, **others))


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

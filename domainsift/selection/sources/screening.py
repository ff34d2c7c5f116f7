"""Which sources can be ranked, and what the user should know about them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from domainsift.corpus.cells import Categories
from domainsift.errors import InputError
from domainsift.models.comparison import Corpus

LEAST_ROWS = 10
MOST_CLASSES = 1000
_FEW_SOURCES = 4
_NEARLY_ALL = 0.9


def screen(sources: Sequence[Corpus], target: Corpus) -> tuple[list[Corpus], list[str], list[str]]:
    """The labelled rows of the sources that can be ranked, the classes, and notes on the rest."""
    kept, labels, notes, left_out = [], [], [], []
    for source in sources:
        texts = source.texts.labelled()
        own = texts.pool.labels.take(texts.rows)
        if reason := _reason_to_leave_out(source, own, target):
            left_out.append(f"{source.name} is left out: {reason}.")
            continue
        kept.append(replace(source, texts=texts))
        labels.append(own)
        if copies := np.isin(target.texts.keys, texts.keys).sum():
            notes += [
                f"{source.name} holds {copies:,} of the target's {len(target.texts):,} texts, so "
                "its error on new texts may be higher than predicted."
            ] * bool(copies >= len(target.texts) / 20)
    if len(kept) < 2:
        cure = "Give more, or check `label_column` and `domain_column`."
        raise InputError(
            " ".join([f"Ranking needs two sources, and has {len(kept)}.", *left_out[:3], cure])
        )
    classes = Categories.joined(labels).names
    notes += _compare_classes(kept, labels, classes)
    rows = sum(len(source.texts) for source in sources if source.name in {k.name for k in kept})
    if unlabelled := rows - sum(len(source.texts) for source in kept):
        notes.append(f"{unlabelled:,} rows of the sources have no label, and are not used.")
    if len(kept) < _FEW_SOURCES:
        notes.append(f"With {len(kept)} sources the backtest is small, so the errors are rough.")
    return kept, classes, left_out + notes


def _reason_to_leave_out(source: Corpus, labels: Categories, target: Corpus) -> str | None:
    if len(labels.codes) < LEAST_ROWS:
        return f"it has {len(labels.codes)} labelled rows, and training needs {LEAST_ROWS}"
    own, wanted = source.texts, target.texts.keys
    within_target = np.isin(own.labelled().keys, wanted).mean() >= _NEARLY_ALL
    if within_target and np.isin(wanted, own.keys).mean() > 0.5:
        return "it is the target itself"
    if len(labels.names) < 2:
        return f"all its labels are {labels.names[0]!r}, and training needs two classes"
    return None


def _compare_classes(
    sources: list[Corpus], labels: list[Categories], classes: list[str]
) -> list[str]:
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"The sources have {len(classes):,} classes, and the limit is {MOST_CLASSES:,}. "
            "Check `label_column`."
        )
    owned = [{name.casefold() for name in own.names} for own in labels]
    linked = set(owned[0])
    while any(own & linked and own - linked for own in owned):
        linked = linked.union(*(own for own in owned if own & linked))
    notes = []
    for source, own, names in zip(sources, owned, labels, strict=True):
        if not own & linked:
            raise InputError(
                f"{source.name} has the labels {names.names[:5]}, and {sources[0].name} "
                f"{labels[0].names[:5]}, so they cannot be compared. Name the classes alike."
            )
        if lacking := [name for name in classes if name.casefold() not in own]:
            more = f" and {len(lacking) - 3} more" * (len(lacking) > 3)
            shown = ", ".join(map(repr, lacking[:3]))
            notes.append(f"{source.name} has no row labelled {shown}{more}, so never predicts it.")
    return notes

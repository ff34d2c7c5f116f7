"""The `report` argument."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import torch

from domainsift.corpus.inputs import paths_in
from domainsift.corpus.output import check_writable
from domainsift.errors import InputError, extra

_NO_BEARING = ("report", "output", "progress")


def check_report(report: str | os.PathLike[str] | None, inputs: Iterable[Path]) -> None:
    """Refuse a report that could not be written, before any work is spent."""
    if report is None:
        return
    if Path(report).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A `report` is a web page. End {os.fspath(report)} in .html.")
    check_writable(Path(report), inputs)
    extra("matplotlib", "report")


def repeating(arguments: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, str]:
    """A call's arguments, with what `auto` came to. Corpora in memory are named by their type."""
    values = {name: _shown(value) for name, value in arguments.items() if value is not None}
    values |= {name: repr(value) for name, value in settings.items() if value is not None}
    values = {name: value for name, value in values.items() if name not in _NO_BEARING}
    return values | {"OMP_NUM_THREADS": str(torch.get_num_threads())}


def _shown(value: Any) -> str:
    if isinstance(value, os.PathLike):
        return repr(os.fspath(value))
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{name!r}: {_shown(own)}' for name, own in value.items())}}}"
    if isinstance(value, list | tuple) and (paths_in(value) or set(map(type, value)) == {float}):
        return f"[{', '.join(map(_shown, value))}]"
    return repr(value) if isinstance(value, str | int | float) else f"<{type(value).__name__}>"

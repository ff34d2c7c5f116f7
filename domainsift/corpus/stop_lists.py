"""Stop words: by name, from a file, or as given."""

import importlib.util
import os
import runpy
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from domainsift.corpus.columns import Columns
from domainsift.corpus.formats.plain_text import PlainText
from domainsift.corpus.streams import text_lines
from domainsift.errors import InputError


@cache
def english_stop_words() -> frozenset[str]:
    """scikit-learn's list, read from its file because importing the package takes a second."""
    spec = importlib.util.find_spec("sklearn")
    assert spec and spec.origin
    path = Path(spec.origin).with_name("feature_extraction") / "_stop_words.py"
    return runpy.run_path(str(path))["ENGLISH_STOP_WORDS"]


NAMED_LISTS: dict[str, Callable[[], frozenset[str]]] = {
    "english": english_stop_words,
    "none": frozenset,
}


def stop_list(choice: str | os.PathLike[str] | Iterable[str] | None) -> str | tuple[str, ...]:
    """`auto`, the name of a list, or the words themselves."""
    if choice is None:
        return "none"
    if isinstance(choice, str) and choice in ("auto", *NAMED_LISTS):
        return choice
    if isinstance(choice, str | os.PathLike):
        if not os.path.isfile(choice):
            raise InputError(
                f"There is no stop list named {os.fspath(choice)!r}. "
                "`stop_words` takes auto, english, none, or a file of words."
            )
        blocks = text_lines(PlainText(Path(choice), Columns(), ""))
        choice = [word for lines, _ in blocks for line in lines for word in line.split()]
    return tuple(sorted(choice))

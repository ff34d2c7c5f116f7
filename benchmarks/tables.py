"""Printing results."""

from collections.abc import Iterable, Sequence
from itertools import chain


def print_markdown(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in chain([headings, ["---"] * len(headings)], rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()

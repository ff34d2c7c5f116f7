"""Finding the text, label and domain columns among a user's own."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from domainsift.errors import InputError


def plain_name(name: Any) -> str:
    return str(name).strip().casefold()


def find_column(names: Iterable[Any], wanted: str, where: str) -> Any:
    """The column with this name, in any letter case, or None. An exact match comes first."""
    matches = [name for name in names if plain_name(name) == plain_name(wanted)]
    matches = [name for name in matches if name == wanted] or matches
    if len(matches) > 1:
        raise InputError(
            f"{where} has several columns that could be {wanted!r}: "
            f"{', '.join(map(repr, matches))}. Rename all but one."
        )
    return matches[0] if matches else None


@dataclass(frozen=True)
class Columns:
    """The columns to read. None means the usual name; only the text must then be there."""

    text: str | None = None
    label: str | None = None
    domain: str | None = None
    for_target: bool = False

    @property
    def text_names(self) -> list[str]:
        """A target may name its text as the pool does, or in the usual way."""
        if self.text is None:
            return ["text"]
        return [self.text, "text"] if self.for_target else [self.text]

    def among(self, names: Iterable[Any], where: str) -> dict[str, Any]:
        """Which of `names` holds the text, the label and the domain, for those that are there."""
        names = list(names)
        wanted = [("text", name) for name in reversed(self.text_names)]
        if not self.for_target:
            wanted += [("label", self.label or "label"), ("domain", self.domain or "domain")]
        found = [(role, find_column(names, name, where)) for role, name in wanted]
        return {role: name for role, name in found if name is not None}

    def require(self, names: Iterable[Any], where: str) -> dict[str, Any]:
        """Like `among`, for a table that must have a text column."""
        names = list(names)
        found = self.among(names, where)
        if "text" not in found:
            raise self.no_text(names, where)
        return found

    def no_text(self, names: Iterable[Any], where: str) -> InputError:
        shown = ", ".join(repr(str(name)[:40]) for name in list(names)[:20])
        return InputError(
            f"{where} has no column named {self.text_names[0]!r}. It has: {shown or 'none'}. "
            "Name the one that holds the text with `text_column`."
        )

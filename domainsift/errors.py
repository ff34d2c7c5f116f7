"""The error for a user's mistake, and the warning about what was left unread."""

import warnings
from collections.abc import Mapping, Sequence
from importlib import import_module
from numbers import Integral
from typing import Any, TypeVar

T = TypeVar("T")


class InputError(ValueError):
    """Input or settings that cannot be used. The message gives the cause and the cure.

    A message puts an argument's name in backticks, and the command line shows it as an option.
    """


class InputWarning(UserWarning):
    """Input that was passed over, or that could have been read another way."""


def note(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=2)


def some_of(names: Sequence[object]) -> str:
    more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
    return ", ".join(map(str, names[:3])) + more


def choose(kind: str, name: str, table: Mapping[str, T]) -> T:
    if name not in table:
        raise InputError(f"There is no {kind} named {name!r}. Choose from: {', '.join(table)}.")
    return table[name]


def whole_number(name: str, value: object, least: int) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise InputError(f"`{name}` must be a whole number of at least {least}. Got {value!r}.")
    return int(value)


def extra(module: str, name: str) -> Any:
    """Import a module that only the extra of this name installs."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs {error.name}, which is not installed. "
            f"In a clone of domainsift, run: pip install '.[{name}]'"
        ) from None

"""Choose the training data that fits a target domain."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from domainsift.errors import InputError

if TYPE_CHECKING:
    from domainsift.api import Selection, select

__version__ = "0.1.0"
__all__ = ["InputError", "Selection", "select"]


def __getattr__(name: str) -> Any:
    """Load the library, and torch with it, on first use, so that `--help` stays quick."""
    if name in __all__:
        return getattr(import_module("domainsift.api"), name)
    if name in ("kernels", "models"):
        return import_module(f"domainsift.{name}")
    raise AttributeError(f"module 'domainsift' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__", "kernels", "models"]

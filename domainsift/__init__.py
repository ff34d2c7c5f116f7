"""Choose the training data that fits a target domain."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from domainsift.errors import InputError, InputWarning

if TYPE_CHECKING:
    from domainsift.api.distance import distance, distances
    from domainsift.api.evaluate import evaluate
    from domainsift.api.index import Index
    from domainsift.api.rank import rank
    from domainsift.api.select import select
    from domainsift.evaluation.result import Evaluation
    from domainsift.selection.result import Selection
    from domainsift.selection.sources.result import Distances, Ranking

__version__ = "0.1.0"
__all__ = [
    "Distances",
    "Evaluation",
    "Index",
    "InputError",
    "InputWarning",
    "Ranking",
    "Selection",
    "distance",
    "distances",
    "evaluate",
    "rank",
    "select",
]

_HOMES = {
    "select": "api.select",
    "rank": "api.rank",
    "distance": "api.distance",
    "distances": "api.distance",
    "Distances": "selection.sources.result",
    "Ranking": "selection.sources.result",
    "evaluate": "api.evaluate",
    "Index": "api.index",
    "Selection": "selection.result",
    "Evaluation": "evaluation.result",
}


def __getattr__(name: str) -> Any:
    """Load the library, and torch with it, on first use, so that `--help` stays quick."""
    if name in _HOMES:
        return getattr(import_module(f"domainsift.{_HOMES[name]}"), name)
    if name in ("kernels", "models"):
        return import_module(f"domainsift.{name}")
    raise AttributeError(f"module 'domainsift' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__", "kernels", "models"]

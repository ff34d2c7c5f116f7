"""What is fitted: representations, classifiers, and the metrics that rest on them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from domainsift.models.dann import DANN
    from domainsift.models.msda import MSDA

__all__ = ["DANN", "MSDA"]


def __getattr__(name: str) -> Any:
    """Load an estimator, and scikit-learn with it, on first use."""
    if name in __all__:
        return getattr(import_module(f"{__name__}.{name.lower()}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__

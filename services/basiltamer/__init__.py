"""Many people at once teach one agent by rating what it does."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from basiltamer.analysis.fit import Fit, fit

__all__ = ["Fit", "fit"]


def __getattr__(name: str) -> object:
    """Loads the numerical libraries on first use, so that importing the package is instant."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from basiltamer.analysis import fit as module

    return getattr(module, name)

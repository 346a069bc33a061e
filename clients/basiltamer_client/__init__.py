"""The basiltamer SDK."""

import importlib
from typing import TYPE_CHECKING

from basiltamer_client.sdk.errors import BasilError, InvalidInput, Refused, Unreachable

__all__ = [
    "BasilError",
    "Client",
    "InvalidInput",
    "Lesson",
    "Policy",
    "Refused",
    "SharedRun",
    "Unreachable",
    "load_policy",
]
_MODULES = {
    "Client": "client",
    "Lesson": "lesson",
    "Policy": "policy",
    "SharedRun": "shared_run",
    "load_policy": "saved",
}

if TYPE_CHECKING:
    from basiltamer_client.sdk.client import Client
    from basiltamer_client.sdk.lesson import Lesson
    from basiltamer_client.sdk.policy import Policy
    from basiltamer_client.sdk.saved import load_policy
    from basiltamer_client.sdk.shared_run import SharedRun
else:

    def __getattr__(name):
        """Loads a name on first use, so that a program with no connection does not load gRPC."""
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.sdk.{_MODULES[name]}"), name)

    def __dir__():
        return __all__

"""Builds a user's task from `gym:ID` or from an import path."""

import functools
import inspect
import pkgutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium

from basiltamer_client.sdk.errors import BasilError, InvalidInput
from basiltamer_client.tasks.core import Task, Weights
from basiltamer_client.tasks.gym import GymTask
from basiltamer_client.tasks.pixels import ENCODERS


def import_task(name: str, options: Mapping[str, Any], encoder: Weights | None) -> Task:
    """Runs the code that `name` points at, so it must come from a local file or argument.

    The option `pixels` is ours where it names an encoder, and otherwise the task's own.
    """
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    own, named = dict(options), options.get("pixels")
    pixels = own.pop("pixels") if isinstance(named, str) and named in ENCODERS else "objects"
    try:
        make = _factory(name, own)
        made = make()
        if isinstance(made, gymnasium.Env):
            return GymTask(make, made, encoder, pixels)
    except BasilError:
        raise
    except Exception as error:
        raise InvalidInput(f"the task {name} failed: {type(error).__name__}: {error}") from error
    if not isinstance(made, Task):
        raise InvalidInput(f"{name} must return a Gymnasium environment or a Task, not {made!r}")
    return made


def _factory(name: str, options: Mapping[str, Any]) -> functools.partial[Any]:
    drawn = {"render_mode": "rgb_array", **options}
    if name.startswith("gym:"):
        identifier = name.removeprefix("gym:")
        module = "ale_py:" if identifier.startswith("ALE/") else ""
        return functools.partial(gymnasium.make, module + identifier, **drawn)
    make = pkgutil.resolve_name(name)
    can_draw = "render_mode" in inspect.signature(make).parameters
    return functools.partial(make, **(drawn if can_draw else options))

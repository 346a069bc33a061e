"""Finds a task by the name that a study or an experiment gives it."""

import pkgutil
from collections.abc import Mapping
from typing import Any

from basiltamer_client.sdk.errors import InvalidInput
from basiltamer_client.tasks.core import Task, Weights

BUILT_IN = {
    "tetris": "basiltamer_client.tasks.tetris:Tetris",
    "bowling": "basiltamer_client.tasks.bowling:Bowling",
}


def load_task(
    name: str, options: Mapping[str, Any] | None = None, encoder: Weights | None = None
) -> Task:
    """Builds a task. Without `encoder`, a task that needs one fits it or finds it in the cache."""
    if name not in BUILT_IN:
        raise InvalidInput(f"unknown task {name!r}; the tasks are {', '.join(BUILT_IN)}")
    if options:
        raise InvalidInput(f"the task {name} has no options")
    task: Task = pkgutil.resolve_name(BUILT_IN[name])(encoder)
    return task

"""The task on which an exported agent may be played."""

from basiltamer_client.sdk.errors import InvalidInput
from basiltamer_client.tasks.catalog import BUILT_IN, served_task
from basiltamer_client.tasks.core import Task
from basiltamer_proto.v1.learner_pb2 import Study


def playable_task(study: Study, trusted: str) -> Task | None:
    """A file may be anybody's, so a task that imports a module must be named by the user too."""
    plain = study.task in BUILT_IN or (study.task.startswith("gym:") and study.task.count(":") == 1)
    if trusted and trusted != study.task:
        raise InvalidInput(f"it was taught on the task {study.task!r}, not {trusted!r}")
    return served_task(study) if plain or trusted else None

"""Finds a task by the name that a study or an experiment gives it."""

import hashlib
import inspect
import json
import pkgutil
from collections.abc import Mapping
from typing import Any

import safetensors.numpy

from basiltamer_client.sdk.errors import InvalidInput
from basiltamer_client.sdk.shape import Shape
from basiltamer_client.tasks.core import Task, Weights
from basiltamer_proto.v1.learner_pb2 import Study

BUILT_IN = {
    "gridworld": "basiltamer_client.tasks.gridworld:Gridworld",
    "tetris": "basiltamer_client.tasks.tetris:Tetris",
    "bowling": "basiltamer_client.tasks.bowling:Bowling",
    "keepaway": "basiltamer_client.tasks.keepaway:Keepaway",
}


def canonical(name: str) -> str:
    """A built-in task's name in any letter case is that task."""
    return name.strip().lower() if name.strip().lower() in BUILT_IN else name.strip()


def load_task(
    name: str, options: Mapping[str, Any] | None = None, encoder: Weights | None = None
) -> Task:
    """Builds a task. Without `encoder`, a task that needs one fits it or finds it in the cache."""
    if ":" in name:
        from basiltamer_client.tasks.importing import import_task

        return import_task(name, options or {}, encoder)
    if name not in BUILT_IN:
        known = ", ".join([*BUILT_IN, "gym:ID"])
        raise InvalidInput(f"unknown task {name!r}; give {known} or my_module:make_task")
    make = pkgutil.resolve_name(BUILT_IN[name])
    accepted = list(inspect.signature(make).parameters)[1:]
    if unknown := [key for key in options or {} if key not in accepted]:
        has = f"no option {unknown[0]!r}, only {', '.join(accepted)}" if accepted else "no options"
        raise InvalidInput(f"the task {name} has {has}")
    task: Task = make(encoder, **options or {})
    return task


def served_task(study: Study) -> Task:
    """The task of a study, with its frozen encoder.

    This may import what `study.task` names. Where the study came over the network, check first
    that the name is one of `BUILT_IN` or the one in a local study file.
    """
    return load_task(
        study.task, json.loads(study.task_options), safetensors.numpy.load(study.encoder)
    )


def fingerprint(name: str, options: Mapping[str, Any], shape: Shape, encoder: Weights) -> str:
    """Differs wherever two lessons' features could mean different things."""
    digest = hashlib.sha256(
        json.dumps([name, options, shape.features, shape.actions], sort_keys=True).encode()
    )
    for key, array in sorted(encoder.items()):
        digest.update(key.encode() + array.tobytes())
    return digest.hexdigest()[:32]

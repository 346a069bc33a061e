"""A study as the service holds it: its file, and what the store has frozen of it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

import safetensors.numpy

from basiltamer.learning.algorithms import Algorithm
from basiltamer.learning.feedback import Floats
from basiltamer.store.port import Store
from basiltamer.study_file import OwnTask, StudyFile
from basiltamer_client.sdk.errors import InvalidInput
from basiltamer_client.sdk.shape import Shape
from basiltamer_client.sdk.wire import read_shape
from basiltamer_client.tasks.catalog import fingerprint, load_task
from basiltamer_client.tasks.core import Weights
from basiltamer_proto.v1 import learner_pb2 as pb
from basiltamer_proto.v1.stored_pb2 import Basis

_RECORD = "study"
_MOST_LINEAR_WEIGHTS = 4096


def stream_of(circumstance: str) -> str:
    return f"circumstance:{circumstance}"


def check_on_scale(values: Floats, study: pb.Study) -> None:
    """NaN passes: in a table it is silence."""
    low, high = study.lowest_value, study.highest_value
    if len(off := values[(values < low) | (values > high)]):
        raise InvalidInput(f"the value {off[0]:g} is off the study's scale of {low:g} to {high:g}")


@dataclass(frozen=True)
class Study:
    file: StudyFile
    description: pb.Study

    @property
    def name(self) -> str:
        return self.file.name

    @property
    def shape(self) -> Shape:
        return read_shape(self.description)

    @property
    def algorithm(self) -> Algorithm:
        return self.file.algorithm.for_task(self.description.deep)

    @property
    def streams(self) -> list[str]:
        return [stream_of(circumstance) for circumstance in self.description.circumstances]

    def basis(self, muted_trainers: Iterable[str]) -> Basis:
        return Basis(
            fingerprint=self.description.fingerprint,
            algorithm=self.algorithm.model_dump_json(exclude={"label"}),
            muted_trainers=sorted(muted_trainers),
        )


def register(store: Store, file: StudyFile) -> Study:
    """Stores a study's description, or refuses a file that does not fit the study's lessons."""
    while True:
        record = store.get(file.name, _RECORD)
        stored = pb.Study.FromString(record.value if record else b"")
        ends = store.ends(file.name, [stream_of(name) for name in stored.circumstances])
        taught = [name for name in stored.circumstances if ends[stream_of(name)]]
        description = _describe(file, stored, bool(taught))
        if taught and (change := _misfit(stored, description, taught)):
            raise InvalidInput(
                f"the store holds lessons of the study {file.name}, and its file {change}. "
                "Undo that, or give the study a new name"
            )
        revision, value = record.revision if record else 0, description.SerializeToString()
        if description == stored or store.swap(file.name, _RECORD, revision, value):
            return Study(file, description)


def _describe(file: StudyFile, stored: pb.Study, taught: bool) -> pb.Study:
    name = file.task if isinstance(file.task, str) else ""
    options = json.dumps(file.task_options, sort_keys=True)
    encoder: Weights = {}
    if isinstance(file.task, OwnTask):
        shape = Shape(file.task.features, file.task.actions)
        deep = shape.too_wide_to_be_linear
    else:
        same = (stored.task, stored.task_options) == (name, options)
        frozen = safetensors.numpy.load(stored.encoder) if same else None
        task = load_task(name, file.task_options, frozen if taught else None)
        shape, encoder, deep = task.shape, task.encoder, task.deep
        # A task that ignores its seed fits another encoder each time, and all roles need one.
        if frozen and _sizes(frozen) == _sizes(encoder):
            encoder = frozen
    weights = shape.features * shape.outputs
    if file.algorithm.for_task(deep).model == "linear" and weights > _MOST_LINEAR_WEIGHTS:
        raise InvalidInput(
            f"a linear model may have {_MOST_LINEAR_WEIGHTS:,} weights, and this task needs "
            f"{weights:,}: choose a deep algorithm"
        )
    return pb.Study(
        name=file.name,
        task=name,
        task_options=options,
        features=shape.features,
        actions=shape.actions or 0,
        fingerprint=fingerprint(name, file.task_options, shape, encoder),
        encoder=safetensors.numpy.save(encoder),
        circumstances=file.circumstances,
        agents=["main"],
        lowest_value=file.scale[0],
        highest_value=file.scale[1],
        deep=deep,
    )


def _sizes(encoder: Weights) -> dict[str, tuple[int, ...]]:
    return {name: array.shape for name, array in encoder.items()}


def _misfit(stored: pb.Study, new: pb.Study, taught: list[str]) -> str:
    if stored.fingerprint != new.fingerprint:
        shape = f"features = {stored.features}, actions = {stored.actions}"
        was = f"{stored.task} with options {stored.task_options}" if stored.task else shape
        return f"changes the task, which was {was}"
    if (stored.lowest_value, stored.highest_value) != (new.lowest_value, new.highest_value):
        return f"changes the scale, which was [{stored.lowest_value:g}, {stored.highest_value:g}]"
    if dropped := [name for name in taught if name not in new.circumstances]:
        return f"drops the circumstance {dropped[0]!r}"
    return ""

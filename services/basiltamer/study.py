"""A study as the service holds it: its file, and what the store has frozen of it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import safetensors.numpy

from basiltamer.design import MAIN, algorithm_key
from basiltamer.learning.algorithms import Algorithm
from basiltamer.learning.feedback import Floats
from basiltamer.store import roll
from basiltamer.store.control import Control
from basiltamer.store.port import Record, Store
from basiltamer.study_file import OwnTask, StudyFile
from basiltamer_client.sdk.errors import InvalidInput
from basiltamer_client.sdk.shape import Shape
from basiltamer_client.sdk.wire import read_shape
from basiltamer_client.tasks.catalog import fingerprint, load_task
from basiltamer_client.tasks.core import Task, Weights
from basiltamer_proto.v1 import learner_pb2 as pb
from basiltamer_proto.v1.stored_pb2 import Basis
from basiltamer_proto.v1.studies_pb2 import Participant

REHEARSAL = "rehearsal"
"""The name of a record that marks a study's participants as simulated."""
UNFINISHED_COPY = "unfinished-copy"
"""The name of a record that is there until a copy has been checked."""
_RECORD, _SETTINGS = "study", "settings"
_MOST_LINEAR_WEIGHTS = 4096


def stream_of(circumstance: str, agent: str = MAIN) -> str:
    """Where a study has several agents, each has a stream, so that none reads another's lessons."""
    return f"circumstance:{circumstance}" if agent == MAIN else f"agent:{agent}"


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
    def keeps_snapshots(self) -> bool:
        """With several agents, the evaluator cannot follow each as it learns."""
        return bool(self.description.task) and len(self.description.agents) != 1

    def agents(self, participants: Iterable[Participant]) -> list[str]:
        own = (one.agent for one in participants if one.trainer)
        return list(self.description.agents or own)

    def algorithm(self, agent: str) -> Algorithm:
        return self.file.algorithms[algorithm_key(agent)].for_task(self.description.deep)

    def streams(self, agent: str) -> list[str]:
        return list({stream_of(name, agent): 0 for name in self.description.circumstances})

    def basis(self, agent: str, control: Control) -> Basis:
        return Basis(
            fingerprint=self.description.fingerprint,
            algorithm=self.algorithm(agent).model_dump_json(exclude={"label"}),
            muted_trainers=sorted(control.muted(agent)),
            withdrawals=control.withdrawals(agent),
        )


def register(store: Store, file: StudyFile) -> Study:
    """Stores a study's description, or refuses a file that does not fit the study's lessons."""
    _check_whole(store, file.name)
    while True:
        record = store.get(file.name, _RECORD)
        stored = pb.Study.FromString(record.value if record else b"")
        taught = _taught(store, stored) if record else []
        settings = store.get(file.name, _SETTINGS)
        description = _describe(file, stored, bool(taught))
        if taught and (change := _misfit(stored, description, taught) or _redesign(settings, file)):
            raise InvalidInput(
                f"the store holds lessons of the study {file.name}, and its file {change}. "
                "Undo that, or give the study a new name"
            )
        revision, value = record.revision if record else 0, description.SerializeToString()
        if description == stored or store.swap(file.name, _RECORD, revision, value):
            revision, before = settings or (0, b"")
            value = json.dumps(settings_of(file)).encode()
            if value == before or store.swap(file.name, _SETTINGS, revision, value):
                return Study(file, description)


def stored_study(store: Store, name: str) -> Study:
    """A study as it was last served."""
    _check_whole(store, name)
    record, settings = store.get(name, _RECORD), store.get(name, _SETTINGS)
    if not (record and settings):
        raise InvalidInput(
            f"the store has no study {name[:100]!r}: give the name in its file, and the --store "
            "that `basil serve` had"
        )
    file = StudyFile.model_validate(json.loads(settings.value))
    return Study(file, pb.Study.FromString(record.value))


def _check_whole(store: Store, name: str) -> None:
    if store.get(name, UNFINISHED_COPY):
        raise InvalidInput(f"the store's copy of {name} is unfinished: run `basil copy` again")


def settings_of(file: StudyFile) -> dict[str, Any]:
    """With every default filled in."""
    unused = {"algorithm"} if file.design.algorithms else set()
    return file.model_dump(mode="json", exclude=unused, serialize_as_any=True)


def _taught(store: Store, stored: pb.Study) -> list[str]:
    """The circumstances that may have lessons."""
    names = stored.circumstances
    others = [roll.STREAM, *(stream_of("", agent) for agent in stored.agents if agent != MAIN)]
    ends = store.ends(stored.name, [*map(stream_of, names), *others])
    return [name for name in names if ends[stream_of(name)] or any(map(ends.get, others))]


def _redesign(settings: Record | None, new: StudyFile) -> str:
    if not settings:
        return ""
    old = StudyFile.model_validate(json.loads(settings.value))
    if old.design.agents != new.design.agents or (old.flow and old.plan.cells != new.plan.cells):
        return "changes the design's agents, algorithms or circumstances"
    if set(old.algorithms) != set(new.algorithms) or (old.flow and not new.flow):
        return "changes the design's algorithms, or drops the flow"
    scripts = [(s.seed, s.actions(f.page)) for f in (old, new) if (s := f.course.script)]
    return "changes the scripted episodes" * (len(scripts) == 2 and scripts[0] != scripts[1])


def check_script(file: StudyFile, task: Task) -> list[str]:
    """Plays the scripted episodes, and says how each goes."""
    if not (script := file.course.script):
        return []
    accounts = []
    for episode, actions in enumerate(script.actions(file.page)):
        run, over, score = task.start(script.seed + episode), False, 0.0
        for step, action in enumerate(actions):
            where = f"flow.script.episodes[{episode + 1}][{step + 1}]"
            if over:
                raise InvalidInput(f"{where}: the episode has ended before this action")
            if not 0 <= action < (choices := task.shape.actions or len(run.features())):
                raise InvalidInput(f"{where}: an action is from 0 to {choices - 1}, not {action}")
            outcome = run.step(action)
            over, score = any(outcome[1:]), score + outcome.reward
        accounts.append(
            f"{len(actions)} steps {'to its end' if over else 'cut short'} score {score:.4g}"
        )
    return accounts


def _describe(file: StudyFile, stored: pb.Study, taught: bool) -> pb.Study:
    name = file.task if isinstance(file.task, str) else ""
    options = json.dumps(file.task_options, sort_keys=True)
    encoder: Weights = {}
    if isinstance(file.task, OwnTask):
        task: Task | OwnTask = file.task
    else:
        same = (stored.task, stored.task_options) == (name, options)
        frozen = safetensors.numpy.load(stored.encoder) if same else None
        task = load_task(name, file.task_options, frozen if taught else None)
        encoder = task.encoder
        check_script(file, task)
        # A task that ignores its seed fits another encoder each time, and all roles need one.
        if frozen and _sizes(frozen) == _sizes(encoder):
            encoder = frozen
    check_algorithms(file, task)
    shape = task.shape
    return pb.Study(
        name=file.name,
        task=name,
        task_options=options,
        features=shape.features,
        actions=shape.actions or 0,
        fingerprint=fingerprint(name, file.task_options, shape, encoder),
        encoder=safetensors.numpy.save(encoder),
        circumstances=file.crossed,
        agents=file.plan.agents,
        lowest_value=file.scale[0],
        highest_value=file.scale[1],
        deep=task.deep,
    )


def check_algorithms(file: StudyFile, task: Task | OwnTask) -> list[Algorithm]:
    """The study's, as they are for its task."""
    algorithms = [algorithm.for_task(task.deep) for algorithm in file.algorithms.values()]
    for algorithm in algorithms:
        if algorithm.is_table and not isinstance(task, OwnTask):
            from basiltamer.learning.tables import check_table  # scipy is slow to import.

            check_table(algorithm, task.start(0).features())
        check_learnable(algorithm, task.shape)
    return algorithms


def check_learnable(algorithm: Algorithm, shape: Shape) -> None:
    algorithm.check_search(shape)
    weights = shape.features * shape.outputs
    if algorithm.model == "linear" and weights > _MOST_LINEAR_WEIGHTS:
        raise InvalidInput(
            f"a linear model may have {_MOST_LINEAR_WEIGHTS:,} weights, and this task needs "
            f"{weights:,}: choose a deep algorithm"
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

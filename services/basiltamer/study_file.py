"""A study file."""

import itertools
import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    Field,
    JsonValue,
    field_validator,
    model_validator,
)

from basiltamer.design import MAIN, Design, Key, Plan
from basiltamer.learning.algorithms import Algorithm
from basiltamer.settings_file import read_settings
from basiltamer_client.sdk.errors import InvalidInput
from basiltamer_client.sdk.shape import LARGEST, Shape
from basiltamer_client.strict import Strict
from basiltamer_client.tasks.catalog import canonical
from basiltamer_client.web.flow import Flow, Pool
from basiltamer_client.web.page import Page

MOST_NAME_CHARACTERS = 100


def check_name(name: str, of: str = "a name") -> str:
    if not 1 <= len(name) <= MOST_NAME_CHARACTERS or re.search(r"[\x00-\x1f\x7f-\x9f]", name):
        raise InvalidInput(
            f"{of} needs 1 to {MOST_NAME_CHARACTERS} characters, and no control codes"
        )
    return name


Name = Annotated[str, AfterValidator(check_name)]


class OwnTask(Strict):
    """The user's own program runs the environment."""

    features: int = Field(ge=1, le=8192)
    actions: int | None = Field(None, ge=1, le=128)
    """Left out, each step offers a row per candidate."""

    @property
    def shape(self) -> Shape:
        return Shape(self.features, self.actions)

    @property
    def deep(self) -> bool:
        return self.shape.too_wide_to_be_linear


class Circumstance(Strict):
    name: Name = "the agent"
    """What its trainers see the agent called."""
    picture: str = "robot"
    """One of the web role's own, a file's path from the study file, or empty for none."""
    instructions: str = Field("", max_length=10_000)
    words: dict[Key, Name] = Field({}, max_length=20)
    """What `{key}` becomes in the flow's texts, such as pronouns. `{name}` is the agent's name."""


class StudyFile(Strict):
    name: str
    task: str | OwnTask
    task_options: dict[str, JsonValue] = Field({})
    algorithm: Algorithm = Algorithm.model_validate("crowd-basil")
    scale: list[float] = Field([-LARGEST, LARGEST], min_length=2, max_length=2)
    circumstances: dict[Name, Circumstance] = Field(
        {"default": Circumstance()}, min_length=1, max_length=100
    )
    replay_megabytes: int = Field(100, ge=1, le=16_000)
    """The most that the learner, and the estimator, hold of each agent's steps and presses."""
    trainer_megabytes: int = Field(500, ge=1)
    """The most room that the lessons sent with one trainer's tokens may take in the store."""
    page: Page = Page()
    flow: Flow | None = None
    design: Design = Design()
    pools: dict[Key, Pool] = Field({}, max_length=20)

    @property
    def course(self) -> Flow:
        return self.flow or Flow()

    @property
    def plan(self) -> Plan:
        return Plan(self.design, self.circumstances)

    @property
    def algorithms(self) -> dict[str, Algorithm]:
        return self.design.algorithms or {MAIN: self.algorithm}

    @property
    def recruiting(self) -> dict[str, Pool]:
        """The pools. A study with a flow has one at least, and a study without has none."""
        return self.pools or ({"default": Pool()} if self.flow else {})

    @property
    def entrance(self) -> str:
        """Where the study's own join link leads: to its first pool, if it has any."""
        return next(iter(self.recruiting), "")

    @property
    def crossed(self) -> dict[str, tuple[str, str]]:
        """Each circumstance as the log has it, with its presentation and its pool."""
        pairs = itertools.product(self.circumstances, self.recruiting or [""])
        return {self.circumstance_of(*pair): pair for pair in pairs}

    def circumstance_of(self, presentation: str, pool: str) -> str:
        return f"{presentation}/{pool}" if self.pools else presentation

    def located(self, folder: Path) -> Self:
        """With its pictures' paths, which are written from the file's folder, made absolute."""
        circumstances = {
            name: one.model_copy(update={"picture": str(folder.absolute() / one.picture)})
            if Path(one.picture).suffix
            else one
            for name, one in self.circumstances.items()
        }
        return self.model_copy(update={"circumstances": circumstances})

    @model_validator(mode="after")
    def _buttons_fit(self) -> Self:
        low, high = self.scale
        for label, value in (self.page.buttons or {}).items():
            if not low <= value <= high:
                raise ValueError(f"the button {label!r} is off the scale of {low:g} to {high:g}")
        return self

    @model_validator(mode="after")
    def _design_fits(self) -> Self:
        agents, cells = self.design.agents, len(self.plan.cells)
        several, own = self.plan.agents != [MAIN], isinstance(self.task, OwnTask)
        if not self.flow:
            if self.pools or several:
                raise ValueError("[pools] and [design] need a [flow], such as training.minutes = 5")
            return self
        if isinstance(agents, int) and agents % cells:
            raise ValueError(
                f"design.agents must be a multiple of {cells}, the number of circumstances times "
                "that of algorithms, so that each combination gets as many"
            )
        if self.design.algorithms and "algorithm" in self.model_fields_set:
            raise ValueError("give either algorithm or design.algorithms")
        if len(self.crossed) > 100:
            raise ValueError("circumstances times pools may be 100 at most")
        if several and self.page.shared:
            raise ValueError("trainers who watch one run teach one agent, so leave [design] out")
        if own and (self.flow.script or self.flow.seconds("practice")):
            raise ValueError("a script and practice need a task that the service runs")
        if self.flow.script:
            self.flow.script.actions(self.page)
        return self

    @field_validator("name")
    @classmethod
    def _is_plain(cls, name: str) -> str:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}", name):
            raise ValueError("use up to 100 letters, digits, '-', '_' and '.', such as my-study")
        return name

    @field_validator("task", mode="plain")
    @classmethod
    def _name_or_table(cls, task: Any) -> str | OwnTask:
        if isinstance(task, str) and task:
            return canonical(task)
        if not isinstance(task, dict | OwnTask):
            raise ValueError('give a name such as "tetris", or { features = 8, actions = 3 }')
        return OwnTask.model_validate(task)

    @field_validator("scale")
    @classmethod
    def _rises(cls, scale: list[float]) -> list[float]:
        if not -LARGEST <= scale[0] < scale[1] <= LARGEST:
            raise ValueError("give the lowest and the highest press, such as [-1, 1]")
        return scale


def read_study_file(path: Path) -> StudyFile:
    return read_settings(path, StudyFile).located(path.parent)

"""An experiment file, and the conditions that it spells out."""

import itertools
import math
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import (
    AfterValidator,
    Field,
    JsonValue,
    ValidationError,
    model_validator,
)

from basiltamer.learning.algorithms import Algorithm, with_settings_for
from basiltamer.learning.feedback import Floats
from basiltamer.settings_file import causes
from basiltamer_client.oracles.habits import Group
from basiltamer_client.sdk.errors import InvalidInput
from basiltamer_client.strict import Strict
from basiltamer_client.tasks.catalog import canonical

_EPISODES = {"gridworld": 250}
_MOST_CONDITIONS = 1000
_MOST_SCORINGS = 10_000_000


class Entrant(Algorithm):
    """An algorithm in an experiment."""

    task_options: dict[str, JsonValue] = Field({})
    """Its own, over those of the file."""


def _distinct(entrants: list[Entrant]) -> list[Entrant]:
    if len({entrant.label for entrant in entrants}) < len(entrants):
        raise ValueError("two algorithms have the same label")
    return entrants


def _bounded(crowd: list[Group]) -> list[Group]:
    if sum(group.trainers for group in crowd) > 10_000:
        raise ValueError("a crowd may have 10,000 trainers at most")
    return crowd


Entrants = Annotated[list[Entrant], Field(min_length=1, max_length=100), AfterValidator(_distinct)]
Crowd = Annotated[list[Group], Field(min_length=1, max_length=1000), AfterValidator(_bounded)]


class Variation(Group):
    """A `[[conditions]]` table. Each key of a group that it gives is set in every group."""

    name: str = Field("", max_length=200)
    algorithms: Entrants | None = None
    crowd: Crowd | None = None

    @property
    def changes(self) -> dict[str, Any]:
        return self.model_dump(include=self.model_fields_set & set(Group.model_fields))


class Condition(NamedTuple):
    name: str
    algorithms: list[Entrant]
    crowd: list[Group]


class Experiment(Strict):
    task: Annotated[str, AfterValidator(canonical)]
    task_options: dict[str, JsonValue] = Field({})
    algorithms: Entrants = Field([Entrant()])
    parts: dict[str, JsonValue] = Field({})
    """Set in every algorithm that does not give them itself."""
    crowd: Crowd = Field([Group()])
    conditions: list[Variation] = Field([], max_length=_MOST_CONDITIONS)
    grid: dict[str, Annotated[list[JsonValue], Field(min_length=1)]] = Field({})
    """Values of a group's keys. Every combination is run, in each of the conditions."""
    recorded_by: Algorithm | None = None
    """Each oracle first teaches such an agent alone, and the algorithms learn from the logs."""
    seeds: int = Field(10, ge=1, le=10_000)
    first_seed: int = Field(0, ge=0, le=2**31)
    episodes: int | None = Field(None, ge=1, le=100_000)
    """Games that each trainer teaches. The task's default where `seconds` is not given either."""
    seconds: float | None = Field(None, gt=0, le=1e7)
    points: int | None = Field(None, ge=1, le=1000)
    """How often the agent is scored: by default after each episode, or 10 times with `seconds`."""
    between_episodes: bool = False
    """The agent learns only once all trainers' games have ended, which is much quicker to run."""
    games: int | None = Field(None, ge=1, le=1000)
    """Greedy games per scoring: by default 1 after each episode, or 5 at each point."""
    target: float | None = Field(None, allow_inf_nan=False)
    """A score. The results also say when each agent first reached it."""
    baseline: str | None = None
    """An algorithm's label. The results also compare each final score and pace with its own."""

    @model_validator(mode="before")
    @classmethod
    def _as_published_on_the_task(cls, given: Any) -> Any:
        if not (isinstance(given, dict) and isinstance(given.get("task"), str)):
            return given
        task, parts = canonical(given["task"]), given.get("parts")

        def entrant(algorithm: Any) -> Any:
            table = with_settings_for(task, algorithm)
            return parts | table if isinstance(parts, dict) and isinstance(table, dict) else table

        def settled(table: Any) -> Any:
            if not (isinstance(table, dict) and isinstance(table.get("algorithms"), list)):
                return table
            return table | {"algorithms": list(map(entrant, table["algorithms"]))}

        if isinstance(given.get("conditions"), list):
            given = given | {"conditions": list(map(settled, given["conditions"]))}
        return settled(given)

    @model_validator(mode="after")
    def _is_clear(self) -> Self:
        if self.episodes and self.seconds:
            raise ValueError("give episodes or seconds, not both")
        if self.recorded_by and not self.seconds:
            raise ValueError("recorded_by needs seconds")
        if self.between_episodes and self.seconds:
            raise ValueError("between_episodes needs episodes, not seconds")
        count = max(len(self.conditions), 1) * math.prod(map(len, self.grid.values()))
        if count > _MOST_CONDITIONS:
            raise ValueError(f"an experiment may have {_MOST_CONDITIONS:,} conditions at most")
        groups = max(len(v.crowd or self.crowd) for v in self.conditions or [Variation()])
        if count * groups > 10 * _MOST_CONDITIONS:
            raise ValueError(f"all conditions may have {10 * _MOST_CONDITIONS:,} groups at most")
        conditions = self.spelled_out()
        names = [condition.name for condition in conditions]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two conditions have the name {twice[0]!r}")
        for condition in conditions if self.baseline is not None else []:
            if self.baseline not in (labels := [one.label for one in condition.algorithms]):
                raise ValueError(f"the baseline must be one of {', '.join(labels):.500}")
        entries = sum(len(condition.algorithms) for condition in conditions)
        if entries * self.seeds * len(self.marks) > _MOST_SCORINGS:
            raise ValueError(f"an experiment may score its agents {_MOST_SCORINGS:,} times at most")
        return self

    @property
    def marks(self) -> Floats:
        """The episodes, or the seconds, after which the agent is scored."""
        if self.seconds:
            return np.linspace(0, self.seconds, (self.points or 10) + 1)[1:]
        episodes = self.episodes or _EPISODES.get(self.task, 20)
        return np.linspace(0, episodes, min(self.points or episodes, episodes) + 1)[1:].round()

    @property
    def first_counted(self) -> int:
        """The first of the marks that make up a score."""
        return len(self.marks) - 1 if self.seconds else len(self.marks) // 2

    def with_seeds(self, seeds: int) -> "Experiment":
        try:
            return Experiment.model_validate(dict(self) | {"seeds": seeds})
        except ValidationError as error:
            raise InvalidInput(f"with {seeds:,} seeds: {causes(error, Experiment)}") from None

    def spelled_out(self, only: list[str] | None = None) -> list[Condition]:
        """Every condition, or those whose name holds one of these stretches of words."""
        conditions = [
            self._condition(variation, dict(zip(self.grid, values, strict=True)))
            for variation in self.conditions or [Variation()]
            for values in itertools.product(*self.grid.values())
        ]
        for words in only or []:
            if not any(_mentions(condition.name, words) for condition in conditions):
                names = "; ".join(condition.name for condition in conditions[:30]) or "unnamed"
                raise InvalidInput(f"no condition's name has {words!r}; they are {names}")
        return [c for c in conditions if not only or any(_mentions(c.name, w) for w in only)]

    def _condition(self, variation: Variation, point: dict[str, Any]) -> Condition:
        if both := sorted(point.keys() & variation.changes.keys()):
            raise ValueError(f"{both[0]} is set both in the grid and in a condition")
        if unknown := [key for key in point if key not in Group.model_fields]:
            raise ValueError(f"grid.{unknown[0]} is no key of a [[crowd]] table")
        name = ", ".join(filter(None, [variation.name or _words(variation.changes), _words(point)]))
        try:
            crowd = [
                Group.model_validate(
                    group.model_dump(exclude_defaults=True) | variation.changes | point
                )
                for group in variation.crowd or self.crowd
            ]
        except ValidationError as error:
            raise ValueError(f"in the condition {name!r:.80}, {causes(error, Group)}") from None
        return Condition(name, variation.algorithms or self.algorithms, _bounded(crowd))


def _words(settings: dict[str, Any]) -> str:
    return ", ".join(
        f"{key} {value:{'g' if isinstance(value, float) else ''}}"
        for key, value in settings.items()
    )


def _mentions(name: str, words: str) -> bool:
    def spaced(text: str) -> str:
        return f" {' '.join(text.lower().replace(',', ' ').replace(':', ' ').split())} "

    return spaced(words) in spaced(name)

"""Who teaches which agent: the `[design]` table of a study file, and balanced assignment."""

import itertools
import random
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, field_validator

from basiltamer.learning.algorithms import Algorithm
from basiltamer_client.strict import Finite
from basiltamer_proto.v1.studies_pb2 import Participant

MAIN = "main"
"""The agent, and the name of the algorithm, of a study that has only one."""
_MOST_GROUPS = 1000

Key = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,39}$")]


class Cell(NamedTuple):
    """One combination of the factors that are assigned at random."""

    presentation: str
    algorithm: str


def algorithm_key(agent: str) -> str:
    """An agent is named after its algorithm, with a number if that has several: `baseline.3`."""
    return agent.partition(".")[0]


def cell_of(participant: Participant) -> Cell:
    return Cell(participant.presentation, algorithm_key(participant.agent))


class Design(Finite):
    agents: Literal["shared", "per-trainer"] | int = "shared"
    """One for each algorithm; one for each trainer; or so many, each within one cell."""
    algorithms: dict[Key, Algorithm] = Field({}, max_length=20)
    """The levels of a factor, in place of the study's one algorithm."""
    seed: int = Field(0, ge=0)

    @field_validator("agents", mode="plain")
    @classmethod
    def _word_or_count(cls, agents: Any) -> Any:
        counted = type(agents) is int and 1 <= agents <= _MOST_GROUPS
        if not counted and agents not in ("shared", "per-trainer"):
            raise ValueError(f'give "shared", "per-trainer" or a number up to {_MOST_GROUPS:,}')
        return agents


class Plan:
    """A design, crossed with a study's presentations."""

    def __init__(self, design: Design, presentations: Iterable[str]) -> None:
        self._design = design
        levels = sorted(presentations), sorted(design.algorithms or [MAIN])
        self.cells = [Cell(*cell) for cell in itertools.product(*levels)]

    @property
    def agents(self) -> list[str]:
        """Those that exist before anybody has enrolled."""
        return list(dict.fromkeys(agent for cell in self.cells for agent in self._agents_of(cell)))

    def assign(self, number: int, pool: str, holders: Sequence[Participant]) -> tuple[Cell, str]:
        """The cell and the agent for the participant with this number.

        It is a cell with the fewest of their pool. Among those, the pool's totals of each factor
        are kept level, and then the whole study's. Chance settles the rest.
        """
        rng = random.Random(f"{self._design.seed}:{number}")
        everywhere = Counter(map(cell_of, holders))
        here = self._counts(pool, holders)

        def crowding(cell: Cell) -> tuple[float, ...]:
            alike = (count * (one[n] == cell[n]) for one, count in here.items() for n in (0, 1))
            return here[cell], sum(alike), everywhere[cell], rng.random()

        cell, taught = min(self.cells, key=crowding), Counter(one.agent for one in holders)
        agents = self._agents_of(cell) or [f"{cell.algorithm}.{number}"]
        return cell, min(agents, key=lambda agent: (taught[agent], rng.random()))

    def has_room(
        self, cap: int | None, pool: str, holders: Sequence[Participant], cell: Cell
    ) -> bool:
        """Whether a pool can still end at its cap, and balanced, with one more in this cell."""
        if cap is None:
            return True
        counts, least = self._counts(pool, holders) + Counter([cell]), cap // len(self.cells)
        needed = sum(max(counts[one], least) for one in self.cells)
        return counts[cell] <= least + 1 and needed <= cap

    def _counts(self, pool: str, holders: Sequence[Participant]) -> Counter[Cell]:
        return Counter(cell_of(one) for one in holders if one.pool == pool)

    def _agents_of(self, cell: Cell) -> list[str]:
        agents = self._design.agents
        if isinstance(agents, str):
            return [cell.algorithm] * (agents == "shared")
        numbers = range(self.cells.index(cell) + 1, agents + 1, len(self.cells))
        return [f"{cell.algorithm}.{number}" for number in numbers]

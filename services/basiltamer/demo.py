"""The demo's study and crowd."""

import contextlib
import secrets
from typing import NamedTuple

from basiltamer.store.opening import open_store
from basiltamer.study import Study
from basiltamer.study_file import StudyFile
from basiltamer.workers.log import AgentLog
from basiltamer_client.oracles.habits import Group

_CIRCUMSTANCES = {"generous": 1, "harsh": -1, "neutral": 0}


class Setting(NamedTuple):
    seconds: float
    speed: float
    offset: float
    """Of the generous, and with the other sign of the harsh."""
    noise: float
    games: int
    """For the final score."""
    algorithm: str = "crowd-basil"


SETTINGS = {
    "bowling": Setting(seconds=120, speed=10, offset=1.0, noise=0.2, games=5),
    "tetris": Setting(seconds=30, speed=50, offset=5.0, noise=1.0, games=100),
    "keepaway": Setting(
        seconds=30, speed=50, offset=1.0, noise=0.2, games=100, algorithm="arl-sarsa-lambda"
    ),
}


def study_file(task: str, algorithm: str) -> StudyFile:
    """Its name is new each time, so that a store may be used again."""
    return StudyFile.model_validate(
        {
            "name": f"demo-{task}-{secrets.token_hex(3)}",
            "task": task,
            "algorithm": algorithm,
            "circumstances": {name: {} for name in _CIRCUMSTANCES},
        }
    )


def crowd(setting: Setting) -> list[Group]:
    return [
        Group(
            circumstance=name,
            trainers=2,
            offset=sign * setting.offset,
            offset_spread=0.1 * setting.offset,
            gain_spread=0.2,
            noise=setting.noise,
            noise_spread=0.3,
            delay_spread=0.2,
        )
        for name, sign in _CIRCUMSTANCES.items()
    ]


def presses_stored(location: str, study: Study) -> int:
    """Counted afresh from the log."""
    with contextlib.closing(open_store(location)) as store:
        log = AgentLog(store, study, study.description.agents[0])
        while log.read():
            pass
    return sum(activity.presses for activity in log.activity.values())

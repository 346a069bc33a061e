"""A judge of Keepaway: hold until a taker comes near, then pass to the more open teammate."""

import math

import numpy as np

from basiltamer_client.oracles.judge import Verdict
from basiltamer_client.tasks.keepaway import KeepawayRun
from basiltamer_client.tasks.keepaway_field import DISTANCES, HOLD, KEEPERS, NEAREST_TAKER

_NEAR_METRES, _OPEN_DEGREES = 3.5, 25.0


class KeepawayJudge:
    goals = ("keep",)
    delay = 0.7

    def __init__(self, goal: str, rng: np.random.Generator, aim_spread: float) -> None:
        self._near = _NEAR_METRES * (rng.lognormal(0, 0.1 * aim_spread) if aim_spread else 1)

    def rate(self, run: KeepawayRun, action: int) -> Verdict:
        pressure = math.tanh((self._near - run.state.item(NEAREST_TAKER)) / 2)
        if action == HOLD:
            return Verdict(-pressure)
        openness = math.tanh((run.state.item(DISTANCES + action - 1) - _OPEN_DEGREES) / 15)
        return Verdict((pressure + openness) / 2)

    def best(self, run: KeepawayRun) -> int:
        return max(range(KEEPERS), key=lambda action: self.rate(run, action).utility)

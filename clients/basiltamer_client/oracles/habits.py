"""How a simulated trainer turns a verdict into a press, or into none."""

import math
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from basiltamer_client.oracles.judge import Verdict
from basiltamer_client.strict import Strict

Share = Annotated[float, Field(ge=0, le=1)]
Amount = Annotated[float, Field(ge=0, le=1e9)]
Number = Annotated[float, Field(ge=-1e9, le=1e9)]

_DELAY_SHAPE = 6.0
_BURST_GAP_SECONDS = 0.03


class Group(Strict):
    """Oracles of one kind. A press is offset + gain * utility + N(0, noise^2)."""

    circumstance: str = Field("default", min_length=1)
    trainers: int = Field(1, ge=1, le=10_000)
    goal: str | None = None
    """One of the task's goals; its first by default."""
    aim_spread: Annotated[float, Field(ge=0, le=10)] = 0.0
    """How far each trainer's goal strays from the group's, where 1 is a little."""
    offset: Number = 0.0
    gain: Number = 1.0
    noise: Amount = 0.0
    delay: Annotated[float, Field(ge=0, le=60)] | None = None
    """Mean reaction time in seconds, gamma-distributed. With 0 the agent waits for each rating."""
    silence: Share = 0.0
    """The chance of holding any press back."""
    silence_positive: Share = 0.0
    """The chance of holding back a press above 0."""
    silence_negative: Share = 0.0
    """The chance of holding back a press below 0."""
    silence_by: Literal["press", "utility"] = "press"
    """Whose sign those two go by: the press's, or the verdict's before any bias."""
    presses_per_episode: Annotated[float, Field(ge=0, le=1e6)] | None = None
    """Rates only about so many steps of an episode, however long, and 2.5 times that at most."""
    wrong: Share = 0.0
    """The chance of taking a good step for as bad, or a bad one for as good."""
    shuffled: bool = False
    """Each press gives the verdict on a random one of the steps that were rated before."""

    offset_spread: Amount = 0.0
    """Each trainer's offset moves by N(0, spread^2)."""
    gain_spread: Annotated[float, Field(ge=0, le=5)] = 0.0
    """Each trainer's gain, and noise with it, is multiplied by exp(N(0, spread^2))."""
    noise_spread: Annotated[float, Field(ge=0, le=5)] = 0.0
    delay_spread: Annotated[float, Field(ge=0, le=5)] = 0.0

    lowest: Number = -math.inf
    highest: Number = math.inf
    rounding: Amount = 0.0
    """Presses are multiples of this."""
    binary: bool = False
    """Only +1 and -1."""
    drift: Amount = 0.0
    """The offset walks at random, by this standard deviation a minute."""
    fatigue: Amount = 0.0
    """After this many seconds, noise has doubled and presses have halved. 0 is never."""
    burst: Annotated[float, Field(ge=1, le=100)] = 1.0
    """The mean number of times that a press is repeated, as by a held key."""
    joins: Amount = 0.0
    """Seconds until these trainers begin."""

    @model_validator(mode="after")
    def _scale_rises(self) -> Self:
        if self.lowest >= self.highest:
            raise ValueError("lowest must be below highest")
        return self


class Habits:
    """One trainer drawn from a group. No learner may see this."""

    def __init__(self, group: Group, default_delay: float, rng: np.random.Generator) -> None:
        self._group, self._rng = group, rng
        stretch = rng.lognormal(0, group.gain_spread)
        self.offset = rng.normal(group.offset, group.offset_spread)
        self.gain = group.gain * stretch
        self.noise = group.noise * stretch * rng.lognormal(0, group.noise_spread)
        delay = default_delay if group.delay is None else group.delay
        self.delay = delay * rng.lognormal(0, group.delay_spread)
        self._drifted = self._drifted_until = 0.0
        self._utilities: list[float] = []

    def react(self, verdict: Verdict, now: float) -> list[tuple[float, float]]:
        """The (time, value) of each press about a step shown `now` seconds into the lesson."""
        group, rng = self._group, self._rng
        tiredness = 1 + now / group.fatigue if group.fatigue else 1.0
        if rng.random() >= verdict.salience * (1 - group.silence) / tiredness:
            return []
        if group.drift:
            self._drifted += rng.normal(
                0, group.drift * math.sqrt((now - self._drifted_until) / 60)
            )
            self._drifted_until = now
        utility = self._recall(verdict.utility) if group.shuffled else verdict.utility
        if group.wrong and rng.random() < group.wrong:
            utility = -utility
        value = self.offset + self._drifted + self.gain * utility
        value += self.noise * tiredness * rng.standard_normal()
        if group.binary:
            value = math.copysign(1.0, value)
        if group.rounding:
            value = round(value / group.rounding) * group.rounding
        value = min(max(value, group.lowest), group.highest)
        signed = value if group.silence_by == "press" else utility
        withheld = group.silence_positive if signed > 0 else group.silence_negative
        if signed and withheld and rng.random() < withheld:
            return []
        repeats = rng.geometric(1 / group.burst) if group.burst > 1 else 1
        if not self.delay:
            return [(now, value)] * repeats
        first = now + rng.gamma(_DELAY_SHAPE, self.delay / _DELAY_SHAPE)
        return [(first + k * _BURST_GAP_SECONDS, value) for k in range(repeats)]

    def _recall(self, utility: float) -> float:
        earlier = self._utilities
        recalled = earlier[self._rng.integers(len(earlier))] if earlier else 0.0
        earlier.append(utility)
        return recalled

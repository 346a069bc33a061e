"""Users' environments, sound and flawed."""

import itertools
import time

import gymnasium
import numpy as np
from gymnasium import spaces

_UNSEEDED = itertools.count()


class Dot(gymnasium.Env):
    """A dot on a line of 16 places, with the observations and actions that the options ask for."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 50}  # noqa: RUF012

    def __init__(self, render_mode=None, sees="vector", acts="discrete", flaw="", pixels=None):
        self.render_mode = None if flaw == "blind" else render_mode
        self.sees, self.flaw, self.pixels = sees, flaw, pixels
        self.observation_space = {
            "vector": spaces.Box(0, 15_000, (1,)),
            "discrete": spaces.Discrete(16, start=5),
            "dict": spaces.Dict(x=spaces.Box(0, 15, (1,))),
            "picture": spaces.Box(0, 255, (16, 16, 3), np.uint8),
            "stack": spaces.Box(0, 255, (4, 16, 16), np.uint8),
        }[sees]
        self.action_space = {
            "discrete": spaces.Discrete(3, start=-1),
            "box": spaces.Box(-1, 1, (1,)),
            "many": spaces.MultiDiscrete([3, 50], start=[-1, 0]),
            "several": spaces.MultiDiscrete([3, 2], start=[-1, 0]),
        }[acts]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = next(_UNSEEDED) % 16 if self.flaw == "unseeded" else self.np_random.integers(16)
        self.steps = 0
        return self._observe(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        time.sleep(
            0.03 * (self.flaw == "slow" and self.np_random_seed == 0 and hasattr(self, "drawn"))
        )
        self.x = int(np.clip(self.x + np.round(np.ravel(action)[0]), 0, 15))
        self.steps += 1
        return self._observe(), -abs(self.x - 8), False, self.steps == 23, {}

    def render(self):
        self.drawn = True
        return self._draw()

    def _draw(self):
        picture = np.zeros((16, 16, 3), np.uint8)
        picture[8, 0 if self.flaw == "still" else self.x] = 255
        return picture

    def _observe(self):
        return {
            "vector": lambda: np.array([np.nan if self.flaw == "nan" else self.x * 1000], "f4"),
            "discrete": lambda: self.x + 5,
            "dict": lambda: {"x": np.array([self.x], "f4")},
            "picture": self._draw,
            "stack": lambda: np.stack([self._draw()[..., 0]] * 4),
        }[self.sees]()

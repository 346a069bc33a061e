"""A task that can be understood from its picture alone, and ways for it to go wrong."""

import os
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces

COLOURS = np.array([(255, 0, 0), (0, 255, 0), (0, 0, 255)], np.uint8)


class Match(gymnasium.Env):
    """The left half shows the colour asked for, and the right half the colour last chosen.

    Once the file `trigger` exists, a step does what that file says.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 20}  # noqa: RUF012
    observation_space = action_space = spaces.Discrete(3)

    def __init__(self, render_mode=None, trigger="", work_seconds=0.0, wait_seconds=0.0):
        self.render_mode, self.trigger = render_mode, trigger
        self.work, self.wait = work_seconds, wait_seconds

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.asked, self.chosen, self.steps = self.np_random.integers(3), 0, 0
        return self.asked, {}

    def step(self, action):
        reward, self.chosen = self._misbehave() or float(action == self.asked), action
        self.asked, self.steps = self.np_random.integers(3), self.steps + 1
        return self.asked, reward, False, self.steps == 500, {}

    def render(self):
        self.drawn = True
        return COLOURS[[[self.asked, self.chosen]]].repeat(16, 0).repeat(16, 1)

    def _misbehave(self):
        if not hasattr(self, "drawn"):  # Only where somebody watches.
            return None
        time.sleep(self.wait)
        busy_until = time.monotonic() + self.work
        while time.monotonic() < busy_until:
            pass
        while self.trigger and Path(self.trigger).exists():
            match Path(self.trigger).read_text():
                case "raise":
                    raise RuntimeError("the environment broke")
                case "nan":
                    return np.nan
                case "crash":
                    os._exit(1)
            time.sleep(0.05)
        return None


def study(name, page="", more=""):
    return f'name = "{name}"\ntask = "tests.web.environments:Match"\n{more}\n[page]\n{page}\n'

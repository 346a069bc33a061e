"""Credit assignment: which steps a press is about, as a pure function of a lesson's timeline."""

from collections.abc import Callable

import numpy as np

from basiltamer.learning.feedback import Floats, Ints, Windows

HORIZON_SECONDS = 4.0
"""The slowest reaction that is credited (Warnell et al., 2018)."""
HORIZON_STEPS = 96
"""The most steps in a window, which bounds the cost of a press however fast a task runs."""
_QUICKEST_REACTION = 0.2
_GAMMA_SCALE = 0.28

Distribution = Callable[[Floats], Floats]
"""The cumulative distribution of a reaction time: seconds to probabilities, elementwise."""


def find_windows(step_times: Floats, press_times: Floats) -> Windows:
    """The steps that were on screen during the horizon before each press.

    Args:
        step_times: (T,) when each step of one lesson began, rising.
        press_times: (N,) none earlier than the first step.
    """
    return windows_between(step_times, press_times, *window_ends(step_times, press_times))


def window_ends(step_times: Floats, press_times: Floats) -> tuple[Ints, Ints]:
    """(N,) the steps on screen a horizon before each press, or -1 if none was, and at it."""
    oldest = step_times.searchsorted(press_times - HORIZON_SECONDS, side="right") - 1
    return oldest, step_times.searchsorted(press_times, side="right") - 1


def windows_between(step_times: Floats, press_times: Floats, oldest: Ints, newest: Ints) -> Windows:
    """Given their ends, the steps and presses may be of many lessons, one after another."""
    sizes = np.minimum(newest - np.maximum(oldest, 0) + 1, HORIZON_STEPS)
    # Steps too quick for anyone to see are rated by a program, which means the latest.
    unseen = press_times - step_times[newest - sizes + 1] < _QUICKEST_REACTION
    sizes[unseen & (sizes == HORIZON_STEPS)] = 1
    starts = np.concatenate([[0], np.cumsum(sizes)])
    steps = np.repeat(newest + starts[:-1], sizes) - np.arange(starts[-1])
    ages = (np.repeat(press_times, sizes) - step_times[steps]).astype(np.float32)
    ages[starts[1:] - 1] = np.inf
    return Windows(starts, steps, ages)


def credit(windows: Windows, reaction: Distribution) -> Floats:
    """(E,) the probability that a press is about each step of its window.

    credit[k] = F(age of step k) - F(age of the next newer step), which sums to 1 over a window
    (Knox and Stone, 2009). Where the windows have attention, credit is also in proportion to that.
    """
    reached = reaction(windows.ages)
    shares = np.diff(reached, prepend=0.0)
    first = windows.starts[:-1]
    shares[first] = reached[first]
    if windows.attention is None:
        return shares
    shares *= windows.attention
    shares /= np.repeat(np.add.reduceat(shares, first), windows.sizes)
    return shares


def instant(ages: Floats) -> Floats:
    """No delay: a press is about the step on screen."""
    return np.ones_like(ages)


def uniform(ages: Floats) -> Floats:
    """Deep TAMER's reaction time: uniform from 0.2 to 4 seconds."""
    return np.clip((ages - _QUICKEST_REACTION) / (HORIZON_SECONDS - _QUICKEST_REACTION), 0.0, 1.0)


def gamma(ages: Floats) -> Floats:
    """TAMER's reaction time: a gamma distribution of shape 2 and scale 0.28 seconds."""
    scaled = np.minimum(ages / _GAMMA_SCALE, 100)
    return np.asarray(1 - (1 + scaled) * np.exp(-scaled))

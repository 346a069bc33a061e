"""Spares a deep learner a pass of its network over the whole replay, at every estimate.

The estimator has just made that pass, so it hands over what each press's steps were worth.
"""

from dataclasses import replace

import numpy as np

from basiltamer.learning.crowd import Corrected, correct, utilities
from basiltamer.learning.estimate import Estimate
from basiltamer.learning.feedback import Feedback
from basiltamer.learning.replay import Replay, View

_PRESSES_AT_ONCE = 2048


def with_utilities(estimate: Estimate, replay: Replay, feedback: Feedback) -> Estimate:
    """A source model's estimate of `feedback`, which is all of `replay`."""
    names = replay.press_names(estimate.sources)
    order = np.argsort(names)
    kept = {"press_names": names[order], "utilities": utilities(estimate, feedback)[order]}
    return replace(estimate, state=estimate.state | kept)


def correct_replay(estimate: Estimate, replay: Replay, view: View) -> Corrected:
    """`correct` of all its presses. Only those that the estimate lacks are seen through `view`."""
    names, utility = replay.press_names(estimate.sources), np.full(replay.presses, np.nan)
    if (known := estimate.state.get("press_names")) is not None:
        places = known.searchsorted(names).clip(max=len(known) - 1)
        utility = np.where(known[places] == names, estimate.state["utilities"][places], np.nan)
    lacking = np.flatnonzero(np.isnan(utility))
    for start in range(0, len(lacking), _PRESSES_AT_ONCE):
        presses = lacking[start : start + _PRESSES_AT_ONCE]
        utility[presses] = utilities(estimate, replay.excerpt(presses, view))
    return correct(estimate, replay.feedback(view.blind()), utility)

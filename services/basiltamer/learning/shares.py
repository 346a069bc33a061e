"""Dividing a replay's room fairly, so that a trainer who floods it pushes out only its own past."""

import numpy as np

from basiltamer.learning.feedback import Floats, Ints, Windows
from basiltamer.learning.presses import ENTRY_BYTES, PRESS_BYTES
from basiltamer_client.sdk.policy import Mask

LESSON_BYTES = 1200
_LEAST_WINDOWS, _LEAST_STEPS = 7, 16
"""Together, the least share of the room that is worth having."""
_TENURE = 0.25
"""Holding a whole share counts as being newer by this part of all the entries."""


def staying(trainers: Ints, step_bytes: float, windows: Windows, ends: Ints, room: float) -> Mask:
    """(T,) the steps that fit. A press weighs on the step on screen, a lesson on its last.

    Args:
        trainers: (T,) whose each step is.
        ends: the last step of each lesson.
    """
    sizes = np.full(len(trainers), step_bytes)
    np.add.at(sizes, windows.on_screen, PRESS_BYTES + ENTRY_BYTES * windows.sizes.astype(float))
    sizes[ends] += LESSON_BYTES
    window = len(windows.steps) / max(len(windows.sizes), 1)
    least_share = min((_LEAST_WINDOWS * window + _LEAST_STEPS) * sizes.mean(), room / 2)
    return newest_within(sizes, trainers, room, least_share)


def newest_within(sizes: Floats, owners: Ints, room: float, least_share: float) -> Mask:
    """(T,) the entries that stay when each owner keeps its newest, up to one limit for all.

    Args:
        sizes, owners: (T,) of each entry, oldest first.
        room: for all that stays. What small owners leave of their shares goes to the others.
        least_share: smaller ones would hold no whole window. So where owners are too many, those
            who have been away longest keep nothing; of those who are here, the last to come.
    """
    totals, newest = np.bincount(owners, sizes), np.zeros(owners.max() + 1)
    np.maximum.at(newest, owners, np.arange(len(sizes)) / len(sizes))
    needs = np.minimum(totals, least_share)
    queue = np.argsort(-(newest + _TENURE * needs / least_share))
    admitted = np.zeros(len(totals), bool)
    admitted[queue] = np.cumsum(needs[queue]) <= room
    ranked = np.sort(totals * admitted)
    limit = ((room - (np.cumsum(ranked) - ranked)) / np.arange(len(ranked), 0, -1)).max()
    order = np.argsort(owners.astype(np.min_scalar_type(len(totals))), kind="stable")
    own = sizes[order]
    kept = np.empty(len(sizes), bool)
    kept[order] = np.cumsum(totals)[owners[order]] - np.cumsum(own) + own <= limit
    kept &= admitted[owners]
    return kept

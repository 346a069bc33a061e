"""In a crowded scene, what lies next to the object that the agent steers.

A lesson about one of ten cars then holds for the other nine.
"""

import numpy as np
from numba import njit

from basiltamer_client.sdk.shape import Features
from basiltamer_client.tasks.core import Weights

_CROWD = 6
_SIGHT = 0.25
"""As a share of the picture's longer side."""
_MOSTLY = 0.8
_LEAST_TURNS = 0.02
"""A share of steps."""
_LEAST_RANGE = 0.25
"""Along an axis, as a share of that along the other."""


def fit_neighbours(places: Features, side: int) -> Weights:
    """From (steps, objects, 2) places under random play, NaN where unseen. Empty if none apply.

    Random actions make the steered object turn back more often than any other.
    """
    moves = np.diff(places, axis=0)
    turns = ((moves[1:] * moves[:-1]).sum(2) < -1).mean(0)
    turns *= np.isfinite(places[..., 0]).mean(0) >= _MOSTLY
    if len(turns) < _CROWD or turns.max() < _LEAST_TURNS:
        return {}
    ranges = np.nanstd(places[:, turns.argmax()], axis=0)
    axes = np.eye(2, dtype=np.float32)[ranges >= _LEAST_RANGE * ranges.max()]
    return {
        "steered": np.array([turns.argmax()], np.int32),
        "sights": np.vstack([axes, -axes]) * np.float32(_SIGHT * side),
    }


@njit(cache=True)
def find_neighbours(
    places: Features, motions: Features, steered: int, sights: Features
) -> Features:
    """(sights, 2) where the nearest object on each side is heading, from the steered one.

    Args:
        places, motions: (objects, 2), NaN where unseen.
        sights: (sights, 2) how far, and which way, each side is looked at. With nothing in
            sight, both numbers are that distance.
    """
    found = np.empty_like(sights)
    for side in range(len(sights)):
        nearest = np.abs(sights[side]).sum()
        found[side] = nearest
        for other in range(len(places)):
            apart = places[other] - places[steered]
            distance = np.hypot(apart[0], apart[1])
            if distance < nearest and (apart * sights[side]).sum() > 0:
                nearest, found[side] = distance, apart + motions[other]
    return found

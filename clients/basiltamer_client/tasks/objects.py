"""Pictures to features: where each object is, how large it is and how it moves.

An object is a blob that differs from the background. Blobs of one colour are told apart by zone,
such as the lanes of a road, and within a zone from left to right. `objects_fit` finds all of that
from random play, and nothing here knows any game.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from basiltamer_client.sdk.shape import Features
from basiltamer_client.tasks.blobs import AREA, COLOUR, X, Y, find_blobs
from basiltamer_client.tasks.core import Picture, Weights
from basiltamer_client.tasks.neighbours import find_neighbours

ZONE_PIXELS = 2
"""The side of a cell of the map of zones."""
_MOTION_STEPS = 3
_REACH = 0.06
"""How far an object may move in a step, as a share of the picture's height."""
_LEAST_REACH = 4.0
"""In pixels, for small pictures."""


@njit(cache=True)
def _place(
    blobs: Features,
    zones: NDArray[np.int8],
    first_slots: NDArray[np.int32],
    pools: NDArray[np.bool_],
    lively: NDArray[np.bool_],
    before: Features,
    reach: float,
) -> Features:
    """(slots, 3) area, x and y. A zone with more blobs than slots pools them, or keeps the largest.

    In a row that was not lively under random play, a blob is most likely part of a score. It counts
    only as an object that has just moved there.
    """
    objects = np.zeros((first_slots[-1], 3), np.float32)
    homes, filled = np.full(len(blobs), -1), np.zeros(len(pools), np.int32)
    for n in np.argsort(-blobs[:, AREA], kind="mergesort"):
        x, y = blobs[n, X], blobs[n, Y]
        zone = zones[int(blobs[n, COLOUR]), int(y) // ZONE_PIXELS, int(x) // ZONE_PIXELS]
        if zone < 0:
            continue
        own = before[first_slots[zone] : first_slots[zone + 1]]
        if filled[zone] >= len(own) and not (pools[zone] and lively[int(y)]):
            continue
        if lively[int(y)] or (np.hypot(x - own[:, 0], y - own[:, 1]) <= reach).any():
            homes[n] = zone
            filled[zone] += 1
    for n in np.argsort(-blobs[:, X], kind="mergesort"):
        home = homes[n]
        if home >= 0:
            filled[home] -= 1
            slot = min(first_slots[home] + filled[home], first_slots[home + 1] - 1)
            objects[slot, 0] += blobs[n, AREA]
            objects[slot, 1] += blobs[n, AREA] * blobs[n, X]
            objects[slot, 2] += blobs[n, AREA] * blobs[n, Y]
    for found in objects:
        for axis in (1, 2):
            found[axis] = found[axis] / found[0] if found[0] else np.nan
    return objects


@njit(cache=True)
def _follow(objects: Features, past: Features, reach: float) -> Features:
    """(slots, 6) measures. Moves the objects into `past`, their (steps, slots, 2) last places.

    One that has just appeared, or jumped, begins at rest.
    """
    measures = np.empty((len(objects), 6), np.float32)
    for slot, (area, x, y) in enumerate(objects):
        if not np.hypot(x - past[-1, slot, 0], y - past[-1, slot, 1]) <= reach:
            past[:, slot, 0], past[:, slot, 1] = x, y
        measures[slot, 0], measures[slot, 1:4] = area > 0, objects[slot]
        measures[slot, 4], measures[slot, 5] = x - past[0, slot, 0], y - past[0, slot, 1]
        for step in range(len(past) - 1):
            past[step, slot] = past[step + 1, slot]
        past[-1, slot, 0], past[-1, slot, 1] = x, y
    return measures


class ObjectEncoder:
    """Encodes the pictures of one run, in order."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._scene = weights["background"], weights["colours"]
        pools = weights.get("pools", np.ones(len(weights["first_slots"]) - 1, bool))
        self._layout = weights["zones"], weights["first_slots"], pools, weights["lively"]
        self._reach = max(_REACH * len(weights["lively"]), _LEAST_REACH)
        self._past = np.full((_MOTION_STEPS, weights["first_slots"][-1], 2), np.nan, np.float32)

    def reset(self) -> None:
        self._past[:] = np.nan

    def encode(self, picture: Picture) -> Features:
        """The measures that vary, on about unit scale, with 0 for those of an unseen object."""
        measures = self.measure(find_blobs(picture, *self._scene))[self._weights["kept"]]
        scaled = np.asarray(
            (measures - self._weights["mean"]) / self._weights["spread"], np.float32
        )
        scaled[np.isnan(scaled)] = 0
        return scaled

    def measure(self, blobs: Features) -> Features:
        """Per slot: whether it is filled, then area, x, y and motion in pixels, or else NaN.

        In a crowded scene, the steered object's neighbours follow.
        """
        objects = _place(blobs, *self._layout, self._past[-1], self._reach)
        measures = _follow(objects, self._past, self._reach)
        if "steered" not in self._weights:
            return measures.ravel()
        steered, sights = self._weights["steered"][0], self._weights["sights"]
        return np.append(
            measures, find_neighbours(measures[:, 2:4], measures[:, 4:], steered, sights)
        )

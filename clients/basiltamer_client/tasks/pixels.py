"""Pictures to features: where each colour that moves is, how it moves and how much of it there is.

The encoder is fitted to random play and knows nothing of any game. It takes all that has one colour
for one object, and needs a background that stands still.
"""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np
from numba import njit
from numpy.typing import NDArray

from basiltamer_client.sdk.errors import InvalidInput
from basiltamer_client.sdk.shape import Features
from basiltamer_client.tasks.core import Picture, Weights

_CODES = 16**3
_MOST_COLOURS = 16
_LEAST_SHARE = 0.02
"""Of steps in which a row must change, or a colour be seen. This drops a score display."""
_MOTION_STEPS = 3
_BACKGROUND_SAMPLES = 300
_PER_COLOUR = 6
_MOST_DEVIATIONS = 6.0


@njit(cache=True)
def _code(picture: Picture, y: int, x: int) -> int:
    """A pixel's colour, with four bits a channel."""
    red, green, blue = picture[y, x, 0], picture[y, x, 1], picture[y, x, 2]
    return int((red >> 4) << 8 | (green >> 4) << 4 | blue >> 4)


@njit(cache=True)
def _codes(picture: Picture) -> NDArray[np.int16]:
    codes = np.empty(picture.shape[:2], np.int16)
    for y in range(picture.shape[0]):
        for x in range(picture.shape[1]):
            codes[y, x] = _code(picture, y, x)
    return codes


@njit(cache=True)
def _modes(samples: NDArray[np.int16]) -> NDArray[np.int16]:
    """The commonest code in each row of (pixels, samples)."""
    modes, counts = np.zeros(len(samples), np.int16), np.zeros(_CODES, np.int32)
    for pixel, codes in enumerate(samples):
        for code in codes:
            counts[code] += 1
            if counts[code] > counts[modes[pixel]]:
                modes[pixel] = code
        counts[codes] = 0
    return modes


@njit(cache=True)
def _locate(
    picture: Picture,
    background: NDArray[np.int16],
    rows: NDArray[np.int32],
    slots: NDArray[np.int8],
) -> NDArray[np.float32]:
    """(colours, 3) the area of each colour that is not background, and its centre's x and y."""
    found = np.zeros((slots.max() + 1, 3), np.float32)
    for y in rows:
        for x in range(picture.shape[1]):
            code = _code(picture, y, x)
            if code != background[y, x] and slots[code] >= 0:
                found[slots[code], 0] += 1
                found[slots[code], 1] += x
                found[slots[code], 2] += y
    for colour in found:
        colour[1:] /= max(colour[0], 1)
    return found


class PixelEncoder:
    """Encodes the pictures of one run, in order."""

    def __init__(self, weights: Weights) -> None:
        self._scene = weights["background"], weights["rows"], weights["slots"]
        self._mean, self._spread = weights["mean"], weights["spread"]
        self._past: deque[NDArray[np.float32]] = deque(maxlen=_MOTION_STEPS + 1)

    def reset(self) -> None:
        self._past.clear()

    def encode(self, picture: Picture) -> Features:
        """Per colour: whether it is seen, its area, x, y and motion, in standard deviations."""
        standard = (self.measure(picture) - self._mean) / self._spread
        standard[np.isnan(standard)] = 0
        clipped: Features = standard.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        return clipped

    def measure(self, picture: Picture) -> Features:
        """The same in pixels, with NaN for where an unseen colour is."""
        found = _locate(picture, *self._scene)
        measures = np.empty((len(found), _PER_COLOUR), np.float32)
        measures[:, 0] = seen = found[:, 0] > 0
        found[~seen, 1:] = np.nan
        self._past.append(found[:, 1:])
        measures[:, 1:4] = found
        measures[:, 4:] = self._past[-1] - self._past[0]
        return measures.ravel()


def fit_pixel_encoder(random_play: Callable[[int], Iterator[Picture]], steps: int) -> Weights:
    """`random_play(n)` gives the RGB pictures of n steps."""
    samples, changes, last = [], 0, None
    for n, picture in enumerate(random_play(steps)):
        codes = _codes(picture)
        changes += (codes != (codes if last is None else last)).any(1)
        if n % max(1, steps // _BACKGROUND_SAMPLES) == 0:
            samples.append(codes)
        last = codes
    background = _modes(np.stack(samples, -1).reshape(-1, len(samples))).reshape(samples[0].shape)
    rows = np.flatnonzero(changes >= _LEAST_SHARE * steps).astype(np.int32)
    seen = np.zeros(_CODES)
    for codes in samples:
        seen[np.unique(codes[rows][codes[rows] != background[rows]])] += 1 / len(samples)
    colours = [
        c for c in np.argsort(-seen, kind="stable")[:_MOST_COLOURS] if seen[c] >= _LEAST_SHARE
    ]
    if not colours:
        raise InvalidInput("nothing in the task's pictures moves under random play")
    slots = np.full(_CODES, -1, np.int8)
    slots[colours] = range(len(colours))
    ones = np.ones(len(colours) * _PER_COLOUR, np.float32)
    weights: Weights = {"background": background, "rows": rows, "slots": slots}
    encoder = PixelEncoder(weights | {"mean": ones, "spread": ones})
    measures = np.ma.masked_invalid([encoder.measure(p) for p in random_play(steps // 3)])
    spread = np.maximum(measures.std(0).filled(1), 1)
    return weights | {
        "mean": measures.mean(0).filled(0).astype("f4"),
        "spread": spread.astype("f4"),
    }

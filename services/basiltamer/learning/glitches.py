"""Features of absurd size, as from a failed sensor or a -999999 that stands for "unknown".

Heavy tails protect a fit from an absurd press, but one absurd row pins a weight to 0.
"""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = TypeVar("Array", bound=NDArray[Any])

TIMES_THE_USUAL = 30
_USUAL_SHARE = 0.9
_LEAST_ROWS = 50
_SAMPLED_ROWS = 2048


def without_glitches(features: Array) -> tuple[Array, int]:
    """(T, D) features with each glitch replaced by its column's median, and how many there were.

    A glitch lies 30 times further from that median than nine in ten of the entries that differ from
    it at all, both in its own column and in the typical one.
    """
    if len(features) < _LEAST_ROWS:
        return features, 0
    sample = features[:: len(features) // _SAMPLED_ROWS + 1]
    middle = np.median(sample, axis=0)
    distances = np.sort(np.abs(sample - middle), axis=0)
    differing = np.count_nonzero(distances, axis=0)
    if not differing.any():
        return features, 0
    beyond = ((1 - _USUAL_SHARE) * differing).astype(int)
    usual = distances[-1 - beyond, np.arange(len(middle))]
    limit = TIMES_THE_USUAL * np.maximum(usual, np.median(usual[differing > 0]))
    limit[differing == 0] = np.inf
    glitches = (features > middle + limit) | (features < middle - limit)
    if count := int(np.count_nonzero(glitches)):
        features = features.copy()
        np.copyto(features, middle, where=glitches)
    return features, count

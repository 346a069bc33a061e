"""A mean with its 95% Student interval."""

import numpy as np
from scipy.special import stdtrit

from basiltamer.learning.feedback import Floats


def mean_and_reach(values: Floats) -> tuple[Floats, Floats]:
    """Along the first axis, with half the width of the interval; NaN for one value."""
    mean, count = values.mean(axis=0), len(values)
    if count < 2:
        return mean, mean * np.nan
    return mean, stdtrit(count - 1, 0.975) * values.std(axis=0, ddof=1) / np.sqrt(count)

"""The bound on a trainer's influence: any number of presses adds up to about one vote."""

import numpy as np

from basiltamer.learning.feedback import Floats

_GREATEST_SHARE = 0.2
_VOTE = 6.0
"""A full vote, in signal-to-noise per weight: it pins the weights to two fifths of their size."""
_SIGNIFICANCE = 2.0
_LEAST_REST = 0.1
_GREATEST_DISSENT = 1e7


def bound(information: Floats, freedom: float) -> Floats:
    """(T,) factors that hold each trainer to a fifth of the information, or else to a full vote.

    A vote grows where all others together hold less than one, lest passers-by count for too much.
    All are then scaled by sum(f I) / sum(f^2 I), which keeps the posterior as wide as its mean is
    wrong (Kish, 1965), and leaves a lone trainer untouched.

    Args:
        information: (T,) signal-to-noise ratios summed over each trainer's presses.
        freedom: how many weights there are to vote on.
    """
    most = int(1 / _GREATEST_SHARE)
    ranked = np.append(np.sort(information)[::-1], np.zeros(most))
    rest = np.cumsum(ranked[::-1])[::-1][:most]
    vote = _VOTE * max(freedom, 1)
    ceiling = max((rest / (most - np.arange(most))).min(), vote + vote**2 / max(rest[1], 1e-9))
    if ranked[0] <= ceiling:
        return np.ones_like(information)
    factors = ceiling / np.maximum(information, ceiling)
    scaled: Floats = factors * (factors @ information) / (factors**2 @ information)
    return scaled


def dissent(pull: Floats, leverage: Floats, share: Floats, freedom: float) -> Floats:
    """(T,) by what factor each trainer's presses are less telling than independent ones would be.

    Errors that the features explain are a taste of the trainer's own, and do not average out: its
    pull on the weights then grows with its presses, and so does this factor. With z the trainer's
    score, I its information and V the posterior covariance,

        E[z' V z] = tr(V I) * ((1 - share)^2 * factor + tr(V I) / freedom * (1 - share)).

    Args:
        pull, leverage: (T,) z' V z and tr(V I), both before any discount.
        share: (T,) of the posterior's information, after it.
    """
    freedom = max(freedom, 1)
    rest = np.maximum(1 - share, _LEAST_REST)
    by_chance = leverage * rest * (rest + leverage / freedom)
    excess = pull - by_chance * (1 + _SIGNIFICANCE * np.sqrt(2 / freedom))
    factors: Floats = 1 + np.maximum(excess, 0) / np.maximum(leverage * rest**2, 1e-9)
    return np.minimum(factors, _GREATEST_DISSENT)

"""Which sources a user should look at. A verdict describes the fit and changes nothing in it."""

from typing import Literal

import numpy as np

from basiltamer.learning.estimate import Terms
from basiltamer.learning.feedback import Floats

Verdict = Literal["upside down", "barely agrees"]

FEWEST_PRESSES = 10
"""With fewer, a low agreement says more about the sample than about the source."""


def agreement(terms: Terms, spread: float) -> Floats:
    """(S,) the model's correlation of a source's presses with utilities of the given spread."""
    signal = terms.gain * spread
    total = np.hypot(signal, terms.noise)
    return np.asarray(signal / np.where(total > 0, total, 1.0))


def verdicts(terms: Terms, agreements: Floats) -> list[Verdict | None]:
    """Who is surely upside down, and who has under half of the typical source's agreement.

    The bar is relative because agreement depends on the task: it is about 0.9 for video quality,
    and far lower where the features explain little of what people rate. It is a mean weighted by
    agreement itself, so that random clickers, however many, do not lower it.
    """
    judged = terms.presses >= FEWEST_PRESSES
    sizes = np.abs(agreements[judged])
    bar = np.average(sizes, weights=sizes) / 2 if sizes.any() else 0.0
    weak = judged & (agreements < bar)
    inverted = (terms.gain_interval[:, 1] < 0) & (agreements < -bar)
    return [
        "upside down" if is_inverted else "barely agrees" if is_weak else None
        for is_inverted, is_weak in zip(inverted, weak, strict=True)
    ]

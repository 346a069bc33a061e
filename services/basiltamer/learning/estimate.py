"""What an estimator says of the sources, whichever bias model it fits."""

from dataclasses import dataclass, field

from basiltamer.learning.feedback import Floats, Ints, Source


@dataclass(frozen=True)
class Terms:
    """value = offset + gain * utility + noise * e, for each of S sources or circumstances.

    All is in the units of the presses. A bias model that has no such term gives gain 1, equal
    weights and intervals of no width.

    Attributes:
        presses: (S,) how many presses the estimate saw.
        offset, gain, noise: (S,).
        offset_interval, gain_interval: (S, 2) 95% intervals.
        weight: (S,) how much one press counts, where a typical trainer's counts 1.
        delay: (S,) the mean reaction time in seconds.
    """

    presses: Ints
    offset: Floats
    gain: Floats
    noise: Floats
    offset_interval: Floats
    gain_interval: Floats
    weight: Floats
    delay: Floats


@dataclass(frozen=True)
class Estimate:
    """One run of the estimator.

    Attributes:
        sources, source_terms: the S sources and their terms.
        circumstances, circumstance_terms: the C circumstances, and what to expect of a new
            source in each.
        weights: (D,) the last layer that goes with these terms, in the units of the presses.
        iterations, converged: how the EM loop ended.
        state: whatever else the bias model needs to go on from here, as named arrays.
    """

    sources: list[Source]
    source_terms: Terms
    circumstances: list[str]
    circumstance_terms: Terms
    weights: Floats
    iterations: int
    converged: bool
    state: dict[str, Floats] = field(default_factory=dict)

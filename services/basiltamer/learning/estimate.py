"""What an estimator says of the sources, whichever bias model it fits."""

from dataclasses import dataclass, field, fields
from typing import Any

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

    def rows(self) -> list[dict[str, Any]]:
        """The terms of each source or circumstance, as plain numbers and lists."""
        columns = {term.name: getattr(self, term.name).tolist() for term in fields(self)}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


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

    @property
    def heard(self) -> Ints:
        """(S,) how many presses each source had made by then, forgotten ones included."""
        return self.state.get("heard", self.source_terms.presses).astype(int)


def source_rows(estimate: Estimate) -> list[dict[str, Any]]:
    """Each source's names and terms, as every command prints them."""
    rows = estimate.source_terms.rows()
    return [source._asdict() | row for source, row in zip(estimate.sources, rows, strict=True)]


def circumstance_rows(estimate: Estimate) -> list[dict[str, Any]]:
    """The same of each circumstance."""
    rows = zip(estimate.circumstances, estimate.circumstance_terms.rows(), strict=True)
    return [{"circumstance": name} | row for name, row in rows]

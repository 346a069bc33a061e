"""What EM believes between two sweeps, and how that is kept in an estimate."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace

import numpy as np

from basiltamer.learning.crowd import gains, levels, noise, prior, reaction
from basiltamer.learning.crowd.panel import BLOCK, Order, Panel
from basiltamer.learning.estimate import Estimate
from basiltamer.learning.feedback import Feedback, Floats, Ints, Source

_MEDIAN_SQUARE = 0.455
"""Of a standard normal draw."""


@dataclass(frozen=True)
class Belief:
    """Of S sources, newcomers included. Variances are in the panel's unit.

    Attributes:
        gain, gain_variance, kinds: as in `Gains`.
        noise: (S,) variances.
        drift: (S,) the variance that a level gains in a block, over `noise`.
        span: (S,) as `grip.spans` gives it.
        dissent: (S,) its trainer's factor of dissent.
        discount: (S,) what dissent and the bound on influence leave of a press's precision.
        reactions: (S, K) posteriors over the family of reaction times.
        spreads: (3, 3) of levels, gains and log noise.
        tails: Student's degrees of freedom.
        signal, tilt: of the `WeightPrior`.
    """

    gain: Floats
    gain_variance: Floats
    kinds: Floats
    noise: Floats
    drift: Floats
    span: Floats
    dissent: Floats
    discount: Floats
    reactions: Floats
    spreads: Floats
    tails: float
    signal: float
    tilt: float

    @classmethod
    def first(cls, panel: Panel) -> tuple["Belief", Floats]:
        """A start that no outlier can spoil, and the (N,) residuals that go with it."""
        medians = panel.medians(panel.values)
        residuals = panel.values - medians[panel.source]
        freedom = np.maximum(panel.count - 1, 0)
        variance = (freedom * panel.medians(residuals**2) / _MEDIAN_SQUARE + 8) / (freedom + 8)
        spreads = np.array([term.PRIOR.spreads for term in (levels, gains, noise)])
        spreads[0] += medians.var() / 3
        ones, start = np.ones(len(medians)), gains.first_gains(len(medians))
        belief = cls(
            gain=start.mean,
            gain_variance=start.variance,
            kinds=start.kinds,
            noise=np.maximum(variance, panel.coarseness),
            drift=ones * levels.DRIFT_RATES[0],
            span=ones,
            dissent=ones,
            discount=ones,
            reactions=np.outer(ones, reaction.PRIOR),
            spreads=spreads,
            tails=4.0,
            signal=prior.FIRST_SIGNAL,
            tilt=prior.FIRST_TILT,
        )
        return belief, residuals

    @classmethod
    def resume(cls, start: Estimate, rows: Ints, unit: float) -> "Belief":
        """The belief of an earlier estimate, for the sources at its (S,) `rows`."""
        state = start.state
        shared = {"spreads": state["spreads"]} | {
            n: float(state[n][0]) for n in ("tails", "signal", "tilt")
        }
        own = {part.name: state[part.name][rows] for part in fields(cls) if part.name not in shared}
        belief = cls(**own, **shared)  # type: ignore[arg-type]
        return replace(belief, noise=belief.noise * (state["unit"][0] / unit) ** 2)

    def arrays(self) -> dict[str, Floats]:
        return {part.name: np.atleast_1d(getattr(self, part.name)) for part in fields(self)}

    @property
    def gain_square(self) -> Floats:
        return self.gain**2 + self.gain_variance


def locate(estimate: Estimate, sources: list[Source]) -> Ints:
    """Each source's row in an estimate's state: its own, or that of a newcomer like it."""
    known = len(estimate.sources)
    if sources == estimate.sources:
        return np.arange(known)
    if sources[:known] == estimate.sources:
        circumstances = (source.circumstance for source in sources[known:])
        return np.append(np.arange(known), newcomers(estimate, circumstances))
    own = {source: row for row, source in enumerate(estimate.sources)}
    like = newcomers(estimate, (source.circumstance for source in sources))
    return np.array(list(map(own.get, sources, like)), np.intp)


def newcomers(estimate: Estimate, circumstances: Iterable[str | None]) -> Ints:
    """The row of a newcomer to each circumstance, known to the estimate or not."""
    known: dict[str | None, int] = {name: n for n, name in enumerate(estimate.circumstances)}
    rows = np.array([known.get(name, len(known)) for name in circumstances], np.intp)
    return len(estimate.sources) + rows


def fingerprint(feedback: Feedback, presses: int) -> Floats:
    """Tells the first presses of one log from any other selection of presses."""
    sample = np.linspace(0, presses - 1, min(presses, 64)).astype(np.intp)
    return np.append(feedback.values[sample], feedback.press_sources[sample]).astype(np.float64)


def kept_levels(estimate: Estimate, feedback: Feedback, order: Order, rows: Ints) -> Floats:
    """(N,) each sorted press's level, in the units of the presses.

    Only a log from its start says when each press was made. Any other presses are taken as new.
    """
    state, seen = estimate.state, int(estimate.source_terms.presses.sum())
    is_log = len(feedback.values) >= seen and np.array_equal(
        fingerprint(feedback, seen), state["fingerprint"]
    )
    block = state["last_block"][rows].astype(np.intp)[order.source]
    if is_log:
        first = state["first_block"][rows].astype(np.intp)[order.source]
        block = np.minimum(first + order.rank // BLOCK, block)
    return state["levels"][block]

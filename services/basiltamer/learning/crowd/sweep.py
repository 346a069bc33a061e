"""One sweep of variational EM: the weights, then each source's terms against them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from basiltamer.learning.crowd import influence
from basiltamer.learning.crowd.belief import Belief
from basiltamer.learning.crowd.design import Design
from basiltamer.learning.crowd.gains import update_gains
from basiltamer.learning.crowd.grip import spans
from basiltamer.learning.crowd.levels import Levels, drift_rates
from basiltamer.learning.crowd.noise import estimate_tails, trust, update_noise
from basiltamer.learning.crowd.panel import Panel, middle
from basiltamer.learning.crowd.pooling import TINY, summing
from basiltamer.learning.crowd.prior import WeightPrior
from basiltamer.learning.crowd.weights import Gaussian, Problem, solve
from basiltamer.learning.feedback import Floats


@dataclass(frozen=True)
class Fit:
    """The weights and the levels under one belief.

    Attributes:
        weights: of the scaled columns.
        prior: their prior precision, as in `Problem`.
        freedom: how many weights the presses determine.
        precision: (N,) of each press, before its source's discount.
        utility, residuals: (N,).
        level: (B,).
        doubt: (S,) as in `Solution`, before the discount.
        leverage: (S,) the degrees of freedom that the weights take from each source's residuals.
    """

    panel: Panel
    design: Design
    belief: Belief
    levels: Levels
    weights: Gaussian
    prior: Floats
    freedom: float
    precision: Floats
    utility: Floats
    residuals: Floats
    level: Floats
    doubt: Floats
    leverage: Floats

    @property
    def discounted(self) -> Floats:
        """(N,) the precisions that the weights were fitted with."""
        return self.precision * self.belief.discount[self.panel.source]

    def contrasts(self) -> Floats:
        """(N,) the utilities, less what each source's own levels would take up."""
        sums = self.panel.by_block(self.discounted * self.utility)
        return np.asarray(self.utility - self.levels.own(sums)[self.panel.block, 0])

    def gain_likelihood(self) -> tuple[Floats, Floats]:
        """(S,) the shift and the precision of each gain, with its levels integrated out."""
        panel, weighted = self.panel, self.precision * self.utility
        held = np.maximum(panel.by_source(weighted * self.contrasts()), 0)
        shift = panel.by_source(weighted * self.residuals) + self.belief.gain * held
        return shift, held + self.belief.discount * self.doubt


def fit_weights(
    panel: Panel,
    prior: WeightPrior,
    design: Design,
    belief: Belief,
    residuals: Floats,
    start: Floats,
) -> Fit:
    """Weighs each press by its (N,) last residual, and solves from the (D,) last weights.

    Student-t weights are scaled to a mean of 1 within a source, which has the same fixed point
    (Kent, Tyler and Vardi, 1994) and lets a level move however far off it starts.
    """
    source = panel.source
    weight = panel.order.share * trust(
        residuals**2 / belief.noise[source], belief.tails, panel.order.habitual
    )
    precision = (
        weight * (panel.count / np.maximum(panel.by_source(weight), TINY) / belief.noise)[source]
    )
    discounted = precision * belief.discount[source]
    stride = belief.drift * belief.noise / belief.discount
    levels = Levels(panel, discounted, stride, belief.spreads[0])
    held = prior.precision(belief.signal, belief.tilt)
    problem = Problem(panel, design, levels, discounted, belief.gain, belief.gain_square, held)
    weights, doubt, freedom = solve(problem, start)
    utility = design.rows @ weights.mean
    errors = panel.values - belief.gain[source] * utility
    level = levels.fit(panel.by_block(discounted * errors))[:, 0]
    return Fit(
        panel,
        design,
        belief,
        levels,
        weights,
        held,
        freedom,
        precision,
        utility,
        errors - level[panel.block],
        level,
        doubt / belief.discount,
        doubt * belief.gain_square,
    )


def update_sources(fit: Fit, prior: WeightPrior) -> tuple[Belief, float]:
    """A better belief, yet to be `bounded`, and by what factor the weights must grow to match."""
    panel, belief, precision = fit.panel, fit.belief, fit.precision
    groups, source = panel.groups, panel.source
    errors = fit.residuals + fit.level[panel.block]
    level_spreads = fit.levels.respread(panel.by_block(fit.discounted * errors))

    # Noise is measured around a source's own mean, lest a wrong level pass for noise.
    total = np.maximum(panel.by_source(precision), TINY)
    centred = fit.residuals - (panel.by_source(precision * fit.residuals) / total)[source]
    shift, held = fit.gain_likelihood()
    used = (
        1 + fit.leverage + fit.levels.drift_freedom() + np.minimum(belief.gain_variance * held, 1)
    )
    freedom = np.maximum(panel.count - used, 0.05 * np.maximum(panel.count - 1, 0))
    squares = panel.by_source(precision * centred**2) * belief.noise
    noise, noise_spreads = update_noise(
        groups, squares, freedom, panel.coarseness, belief.spreads[2]
    )
    standardised = centred**2 * (panel.count / np.maximum(freedom, 1) / noise)[source]
    span = np.abs(panel.values.max(initial=0) - panel.values.min(initial=0))
    tails = estimate_tails(
        standardised[freedom[source] > 2], span / np.sqrt(middle(noise[panel.count > 0]) or 1)
    )

    sharper = belief.noise / noise
    gains, gain_spreads, growth = update_gains(
        groups, shift * sharper, held * sharper, noise, belief.kinds, belief.spreads[1]
    )
    lone = bool(np.count_nonzero(panel.count) == 1)
    signal, tilt = prior.reshape(fit.weights, growth, belief.signal, belief.tilt, lone)
    updated = replace(
        belief,
        gain=gains.mean,
        gain_variance=gains.variance,
        kinds=gains.kinds,
        noise=noise,
        drift=drift_rates(panel, precision * sharper[source], errors, noise),
        span=spans(panel, fit.utility),
        dissent=np.sqrt(belief.dissent * _dissent(fit, sharper)),
        spreads=np.array([level_spreads, gain_spreads, noise_spreads]),
        tails=tails,
        signal=signal,
        tilt=tilt,
    )
    return updated, growth


def information(panel: Panel, belief: Belief) -> Floats:
    """(S,) each source's signal-to-noise ratio summed over its presses, before any discount."""
    return panel.count * belief.gain_square * belief.signal * belief.span / belief.noise


def bounded(panel: Panel, belief: Belief, freedom: float) -> Belief:
    """With the discounts that its dissent and the bound on influence call for."""
    groups = panel.groups
    offered = groups.by_trainer @ (information(panel, belief) / belief.dissent)
    factors = influence.bound(offered, freedom)
    return replace(belief, discount=factors[groups.trainer] / belief.dissent)


def _dissent(fit: Fit, sharper: Floats) -> Floats:
    """(S,) each source's trainer's factor of dissent, under noise that is (S,) times sharper."""
    panel, belief, groups = fit.panel, fit.belief, fit.panel.groups
    trainers = groups.by_trainer.shape[0]
    if np.count_nonzero(groups.by_trainer @ panel.count) < 2:
        return np.ones(len(sharper))
    pulls = fit.precision * belief.gain[panel.source] * fit.residuals
    scores: Any = summing(groups.trainer[panel.source], pulls, trainers) @ fit.design.rows
    leverage = groups.by_trainer @ (fit.doubt * belief.gain_square)
    share = np.minimum(groups.by_trainer @ fit.leverage / max(fit.freedom, 1e-9), 1)
    if isinstance(
        scores, np.ndarray
    ):  # The pulls add up to the prior's, which is nobody's dissent.
        discount = np.zeros(trainers)
        discount[groups.trainer] = belief.discount
        scores -= np.outer(share / discount, discount @ scores)
    factors = influence.dissent(fit.weights.variance(scores), leverage, share, fit.freedom)
    return factors[groups.trainer]

"""The EM loop."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from basiltamer.learning.crowd.belief import Belief, kept_levels, locate, newcomers
from basiltamer.learning.crowd.design import Columns, Design, credited, dense, precision_of, times
from basiltamer.learning.crowd.grip import has_tightened, loosened
from basiltamer.learning.crowd.panel import Panel
from basiltamer.learning.crowd.pooling import TINY, summing
from basiltamer.learning.crowd.prior import WeightPrior
from basiltamer.learning.crowd.reaction import Timing, time_reactions, update_reactions
from basiltamer.learning.crowd.report import report
from basiltamer.learning.crowd.sweep import Fit, bounded, fit_weights, update_sources
from basiltamer.learning.estimate import Estimate
from basiltamer.learning.feedback import Feedback, Floats


class _Effort(NamedTuple):
    """Attributes:
    tolerance: EM ends when a sweep moves the weights by less, in posterior deviations.
    work: about how many multiplications it may take, within the fewest and the most sweeps.
    """

    tolerance: float
    work: float
    fewest: int
    most: int


_COLD = _Effort(tolerance=0.02, work=4e10, fewest=10, most=80)
_WARM = _Effort(tolerance=0.1, work=2e9, fewest=1, most=8)
_WORK_PER_PRESS = 1000
_LEAST_SEEN = 0.25
"""An estimate that has seen a smaller share of the presses is not worth starting from."""
_MOST_RECONSIDERED = 100_000
"""Up to so many presses, nor is one that finds many trainers random: one may have captured it."""
_ENOUGH = 2.5e-3
"""However narrow the posterior, its variance counts as at least this share of the utility's."""
_FOLDS = 8
_PRESSES_TO_FORGET = 200
"""With this many presses per weight, no press has a say in its own prediction."""
_SAME_REACTIONS = 1e-3


def fit_crowd(
    feedback: Feedback, start: Estimate | None = None, typical_delay: float | None = None
) -> Estimate:
    """Fits the shared weights and every source's terms, by variational EM.

    Deterministic, and equivariant: a * values + b changes no action, for any a > 0.

    Args:
        start: an estimate from the first presses of this feedback. The work of such a refresh is
            bounded, so a large one may end unconverged and leave the rest to the next.
        typical_delay: if given, reaction times are learned from the presses' timing alone, with
            a prior around so many seconds.
    """
    panel = Panel.of(feedback)
    timing, order = Timing(feedback.windows, feedback.press_sources), panel.order.presses
    columns = Columns.of(feedback.rows, feedback.windows.on_screen)
    width = len(columns.scale)
    timed = None if not typical_delay else time_reactions(panel, timing, typical_delay)

    def weigh(reactions: Floats) -> tuple[Floats, Design]:
        shares = timing.credit(reactions, precision_of(feedback.rows))
        return shares, Design.of(credited(feedback.rows, timing.windows, shares, order), columns)

    def begun(belief: Belief, freedom: float) -> Belief:
        belief = bounded(panel, belief, freedom)
        return belief if timed is None else replace(belief, reactions=timed)

    mean: Floats
    if start is not None and _is_worth_resuming(start, panel, columns):
        strangers = newcomers(start, [*panel.groups.names, None])
        rows = np.append(locate(start, feedback.sources), strangers)
        belief = begun(Belief.resume(start, rows, panel.unit), start.state["freedom"][0])
        shares, design = weigh(belief.reactions)
        mean = start.weights * columns.scale / panel.unit
        level = (kept_levels(start, feedback, panel.order, rows) - panel.centre) / panel.unit
        recentring = (design.mean - start.state["mean_row"] / columns.scale) @ mean
        utility = design.rows @ mean + recentring
        residuals, effort = panel.values - level - belief.gain[panel.source] * utility, _WARM
    else:
        belief, residuals = Belief.first(panel)
        belief = begun(belief, 1)
        shares, design = weigh(belief.reactions)
        belief, mean, effort = loosened(panel, design, belief), np.zeros(width), _COLD

    cost = 1 + len(panel.values) * (_WORK_PER_PRESS + 2 * width**2 * columns.dense)
    prior, credited_by = WeightPrior.of(design, columns), belief.reactions
    for sweeps in range(1, int(np.clip(effort.work / cost, effort.fewest, effort.most)) + 1):
        if timing.open.any() and np.abs(belief.reactions - credited_by).max() > _SAME_REACTIONS:
            (shares, design), credited_by = weigh(belief.reactions), belief.reactions
        fit = fit_weights(panel, prior, design, belief, residuals, mean)
        belief, growth = update_sources(fit, prior)
        # A cold start lets votes grow slowly, so that the crowd finds its own goal first.
        belief = bounded(
            panel, belief, fit.freedom if effort is _WARM else min(fit.freedom, 3.0 ** (sweeps - 1))
        )
        if timing.open.any() and timed is None:
            utilities = _held_out_utilities(feedback, columns, timing, fit) * growth
            errors = panel.values - fit.level[panel.block]
            reactions = update_reactions(
                panel, timing.predictions(utilities)[order], errors, fit.precision
            )
            belief = replace(belief, reactions=reactions)
        settled = _movement(fit, mean, belief) < effort.tolerance
        converged = settled and (sweeps > 1 or effort is _WARM)
        residuals, mean = fit.residuals, fit.weights.mean * growth
        if converged:
            break
    lags = timing.lags(shares)[order]
    del shares  # The report needs the room.
    estimate = report(feedback, columns, lags, fit, belief, growth)
    return replace(estimate, iterations=sweeps, converged=converged)


def _is_worth_resuming(start: Estimate, panel: Panel, columns: Columns) -> bool:
    state, counts, presses = start.state, start.source_terms.presses, len(panel.values)
    if "signal" not in state or not state["varied"][0] or len(start.weights) != len(columns.scale):
        return False
    if has_tightened(start, panel, columns):
        return False
    is_suspect = state["random_share"][0] > 0.45 and presses <= _MOST_RECONSIDERED
    return bool(counts.sum() >= _LEAST_SEEN * presses and not is_suspect)


def _movement(fit: Fit, before: Floats, belief: Belief) -> float:
    """How far a sweep moved the utilities, in posterior deviations, and the sources' terms.

    A mere change of the utilities' scale is left out: the gains make up for it.
    """
    panel, old = fit.panel, fit.belief
    weight = fit.discounted * old.gain_square[panel.source]
    earlier = fit.design.rows @ before
    earlier *= weight @ (earlier * fit.utility) / max(weight @ earlier**2, TINY)
    moved = weight @ (fit.utility - earlier) ** 2
    moved /= max(fit.freedom, 1) + _ENOUGH * weight @ fit.utility**2
    changes = np.log(belief.noise * old.discount / (old.noise * belief.discount)) ** 2
    changes += ((belief.reactions - old.reactions) ** 2).sum(1)
    moved += (
        0.1 * np.mean(np.log(belief.spreads / old.spreads) ** 2)
        + (1 / belief.tails - 1 / old.tails) ** 2
    )
    return float(np.sqrt(moved + panel.count @ changes / max(panel.count.sum(), 1)))


def _held_out_utilities(feedback: Feedback, columns: Columns, timing: Timing, fit: Fit) -> Floats:
    """(E,) of each window entry, by weights with the pull of its own press taken out.

    That takes one Newton step for each of a few folds of the presses.
    """
    panel, steps = fit.panel, timing.windows.steps
    if len(panel.values) > _PRESSES_TO_FORGET * fit.freedom:
        return np.asarray(times(feedback.rows, fit.weights.mean / columns.scale)[steps], np.float64)
    fold = panel.order.repeat % _FOLDS
    kept = np.maximum(1 - fit.leverage / np.maximum(panel.count, 1), 0.1)
    pulls = fit.discounted * fit.residuals * (fit.belief.gain / kept)[panel.source]
    scores = dense(summing(fold, pulls, _FOLDS) @ fit.design.rows)
    weights = fit.weights.mean[:, None] - fit.weights.covariance_times(scores.T)
    utilities = times(feedback.rows, weights / columns.scale[:, None]) - fit.design.mean @ weights
    fold[panel.order.presses] = fold.copy()  # Now in the order of the windows.
    return np.asarray(utilities[steps, np.repeat(fold, timing.windows.sizes)])

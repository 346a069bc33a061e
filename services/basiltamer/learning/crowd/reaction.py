"""Reaction times. A source's is a posterior over a family: no delay, or one of some gammas."""

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse
from scipy.special import gammainc

from basiltamer.learning.credit import credit
from basiltamer.learning.crowd.gains import KINDS, SIGNS, slope_posterior
from basiltamer.learning.crowd.panel import Panel
from basiltamer.learning.crowd.pooling import TINY, normalise, pool_choices, summing
from basiltamer.learning.feedback import Floats, Ints, Windows

_DELAYS = np.append(0.0, np.geomspace(0.1, 3.0, 15))
"""The mean of each member of the family, in seconds."""
_SHAPE = 5.0
_TICK_SECONDS = 0.025
_TICKS = 200
_TOO_FAST_SECONDS = 0.1
"""Nobody sees whole steps go by in less, so such presses come from a program: no delay."""
_BRIEFEST_WINDOW = 3
_SHARES_NOTICED = 0.0, 0.15, 0.3, 0.5, 0.7, 0.9
_PRESSES_TO_TRUST_TIMING = 1500
"""An untaught agent's rhythm also lines presses up with the wrong steps, so timing counts little
at first."""

_REACHED = np.ones((_TICKS + 1, len(_DELAYS)))
"""The family's cumulative distributions at each tick of age. The last tick is for ever."""
_REACHED[:-1, 1:] = gammainc(
    _SHAPE, np.arange(_TICKS)[:, None] * _TICK_SECONDS * _SHAPE / _DELAYS[1:]
)

_LOGS = np.log(_DELAYS[1:])


def _around(logs: Floats, spread: float) -> Floats:
    """Log-normal chances of the members that have a delay."""
    return normalise(-(((_LOGS - logs) / spread) ** 2) / 2)


PRIOR = np.append(0.4, 0.6 * _around(np.log(0.8), 0.7))
_NEAR = np.eye(len(_DELAYS))
_NEAR[1:, 1:] = _around(_LOGS[:, None], 0.3)
_LIKENESS = 0.96 * _NEAR + 0.04 * PRIOR


class Timing:
    """The windows of N presses (E entries), ready to be weighed under any reaction time."""

    def __init__(self, windows: Windows, sources: Ints) -> None:
        """`sources` is (N,): the row of `chances` that each press goes by."""
        self.windows = windows
        self._sources, self._sizes = sources.astype(np.intp, copy=False), windows.sizes
        ticks = np.empty(len(windows.ages), np.uint8)
        for entries, part in windows.parts():
            ticks[entries] = np.minimum(part.ages / np.float32(_TICK_SECONDS) + 0.5, _TICKS)
        span = windows.ages[np.maximum(windows.starts[1:] - 2, 0)]
        programs = (self._sizes >= _BRIEFEST_WINDOW) & (span < _TOO_FAST_SECONDS)
        if programs.any():
            ticks[np.repeat(programs, self._sizes)] = _TICKS
        self._ticks = ticks
        self.open = ticks[windows.starts[:-1]] < _TICKS
        """(N,) whether it is in question which step a press is about."""

    def credit(self, chances: Floats, dtype: DTypeLike = np.float64) -> Floats:
        """(E,) each entry's credit, given the (S, K) posteriors over the family."""
        if not self.open.any():
            shares = np.zeros(len(self._ticks), dtype)
            shares[self.windows.starts[:-1]] = 1
            return shares
        shares, few = np.empty(len(self._ticks), dtype), len(chances) * _TICKS // len(_DELAYS)
        table = None if len(shares) < few else (chances @ _REACHED.T).ravel()
        end = 0
        for entries, windows in self.windows.parts():
            start, end = end, end + len(windows.starts) - 1
            sources = np.repeat(self._sources[start:end], self._sizes[start:end])
            ticks = self._ticks[entries]
            if table is None:
                reached = np.einsum("ek,ek->e", chances[sources], _REACHED[ticks])
            else:
                reached = table[sources * (_TICKS + 1) + ticks]
            shares[entries] = credit(windows, lambda _: reached)  # noqa: B023
        return np.maximum(shares, 0, out=shares)

    def lags(self, shares: Floats) -> Floats:
        """(N,) the expected age, at each press, of the step that it is about."""
        if not self.open.any():
            return np.zeros(len(self.open))
        return np.concatenate(
            [_lags(windows, shares[part]) for part, windows in self.windows.parts()]
        )

    def predictions(self, utility: Floats) -> Floats:
        """(N, K) sum_k credit(k) * utility[k] under each member, from (E,) utilities.

        Summed by parts, this is sum_k F(age k) * (utility[k] - utility[k + 1]): one sparse product.
        """
        parts = []
        for entries, windows in self.windows.parts():
            own, starts = utility[entries], windows.starts
            falls = own - np.append(own[1:], 0)
            falls[starts[1:] - 1] = own[starts[1:] - 1]
            shape = len(starts) - 1, _TICKS + 1
            parts.append(
                sparse.csr_array((falls, self._ticks[entries], starts), shape=shape) @ _REACHED
            )
        return np.concatenate(parts)


def _lags(windows: Windows, shares: Floats) -> Floats:
    ages, oldest, sizes = windows.ages.copy(), windows.starts[1:] - 1, windows.sizes
    # The oldest step's age is not kept. It is taken to have lasted as long as the next.
    newer, newest = (np.where(sizes > n, ages[np.maximum(oldest - n, 0)], 0) for n in (1, 2))
    ages[oldest] = 2 * newer - newest
    return np.add.reduceat(shares * ages, windows.starts[:-1])


def update_reactions(
    panel: Panel, predictions: Floats, errors: Floats, precision: Floats
) -> Floats:
    """(S, K) each source's posterior over the family, with its offset and gain integrated out.

    Args:
        predictions: (N, K) by weights that have not seen that press, or the reaction time that
            they were fitted with would always win. Overwritten.
        errors: (N,) values less levels.
        precision: (N,) of each press.
    """
    size = len(panel.count)
    total = np.maximum(panel.by_source(precision), TINY)
    centred = errors - (panel.by_source(precision * errors) / total)[panel.source]
    shift = summing(panel.source, precision * centred, size) @ predictions
    weigh = summing(panel.source, precision, size)
    sums = weigh @ predictions
    held = weigh @ np.square(predictions, out=predictions) - sums**2 / total[:, None]
    evidence = slope_posterior(
        shift[..., None], np.maximum(held, 0)[..., None], SIGNS, 0.4 * SIGNS**2
    )[0]
    return pool_choices(
        panel.groups, np.logaddexp.reduce(evidence + np.log(KINDS), axis=2), PRIOR, _LIKENESS
    )


def time_reactions(panel: Panel, timing: Timing, typical_delay: float) -> Floats:
    """(S, K) each source's posterior over the family, from when it pressed and not from what.

    A network can tell from a picture what happened just before it, so for a network every value is
    best explained by the step on screen. But presses still cluster after the steps that are
    noticed: under each member, a press's likelihood is the mean attention of its window. That holds
    only for a share of presses, which is fitted. The others would favour the widest member.
    """
    prior = np.append(TINY, _around(np.log(typical_delay), 0.3))
    evidence = np.zeros((len(panel.count), len(_DELAYS)))
    if (attention := timing.windows.attention) is not None:
        noticed = timing.predictions(attention)[panel.order.presses]
        noticed /= attention.mean()
        by_source = summing(panel.source, panel.order.share, len(evidence))
        evidence = max(
            (by_source @ np.log(share * noticed + 1 - share) for share in _SHARES_NOTICED),
            key=lambda one: np.logaddexp.reduce(one + np.log(prior), axis=1).sum(),
        )
        evidence *= min(len(noticed) / _PRESSES_TO_TRUST_TIMING, 1) ** 2
    chances = pool_choices(panel.groups, evidence, prior, _NEAR + TINY)
    logs = chances @ np.append(_LOGS[0], _LOGS)
    return np.pad(_around(logs[:, None], 0.15), ((0, 0), (1, 0)))

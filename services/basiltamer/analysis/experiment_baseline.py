"""How an algorithm's learning curves compare with a baseline's, over the same seeds."""

from typing import Any

import numpy as np

from basiltamer.learning.feedback import Floats

_RESAMPLES = 2000


def compare(marks: Floats, curves: Floats, baseline: Floats) -> dict[str, Any]:
    """From (seeds, marks) scores. Each figure has a 95% interval from resampling the seeds.

    Returns:
        `ratio`: of the final scores. `reached`: when the mean curve first reaches the baseline's
        final score, read off between the marks, or None if it never does.
    """
    seeds = len(curves)
    shares = np.random.default_rng(0).multinomial(seeds, [1 / seeds] * seeds, _RESAMPLES) / seeds
    shares[0] = 1 / seeds
    finals = shares @ baseline[:, -1]
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = shares @ curves[:, -1] / finals
    reached = [_reach(marks, s @ curves, final) for s, final in zip(shares, finals, strict=True)]
    return {"ratio": _with_interval(ratios), "reached": _with_interval(np.array(reached))}


def _reach(marks: Floats, curve: Floats, score: float) -> float:
    there = curve >= score - 1e-9
    if not there.any():
        return np.inf
    around = slice(max(there.argmax() - 1, 0), there.argmax() + 1)
    return float(np.interp(score, curve[around], marks[around]))


def _with_interval(resampled: Floats) -> dict[str, float | None]:
    """The first entry is of the seeds as they are."""
    figures = resampled[0], *np.quantile(resampled, [0.025, 0.975], method="nearest")
    plain = (float(figure) if np.isfinite(figure) else None for figure in figures)
    return dict(zip(("value", "low", "high"), plain, strict=True))

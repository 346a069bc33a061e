"""How often 95% intervals cover the terms of thirty simulated trainers on Tetris.

python benchmarks/crowd_intervals.py

True gains are put on the model's convention: the sincere trainers' geometric mean is 1. The
baseline is the usual interval of one mean offset per source.
"""

from dataclasses import replace

import numpy as np
from crowd_common import (
    TRUTH,
    classroom,
    crowd,
    first_presses,
    interval,
    on_screen,
    options,
    seeds_of,
    teach,
    true_terms,
)
from figures import table
from scipy.signal import lfilter

from basiltamer.learning.algorithms import Algorithm
from basiltamer.learning.crowd import deviations, fit_crowd
from basiltamer.learning.feedback import Feedback, Floats
from basiltamer.learning.mean_offsets import fit_mean_offsets

BASELINE = Algorithm.model_validate({"name": "basiltamer", "bias": "source"})
EACH = (10, 40, 160)
ERRORS = ("independent", "correlated", "heavy-tailed")


def with_errors(log: Feedback, terms: Floats, errors: str, seed: int) -> Feedback:
    """The oracles' own presses, or the same with errors of lag-one correlation 0.5 or from t(3)."""
    if errors == "independent":
        return log
    rng, size = np.random.default_rng([seed, 0, 4]), len(log.values)
    draws = rng.standard_t(3, size) / np.sqrt(3)
    if errors == "correlated":
        for source in range(len(log.sources)):
            own = log.press_sources == source
            draws[own] = lfilter([np.sqrt(0.75)], [1, -0.5], rng.normal(size=own.sum() + 20))[20:]
    offset, gain, noise = terms[:, log.press_sources]
    return replace(log, values=offset + gain * (on_screen(log) @ TRUTH) + noise * draws)


def covered(ends: Floats, truth: Floats) -> float:
    return 100 * float(np.mean((ends[:, 0] <= truth) & (truth <= ends[:, 1])))


def trial(kind: str, seed: int) -> Floats:
    """(errors, presses each, 4) percentages."""
    room = classroom(crowd(kind), seed)
    teach(room, 30 * EACH[-1])
    log = room.replay.feedback()
    offset, gain, _ = terms = true_terms(room, log)
    typical = np.exp(np.log(gain[gain > 0]).mean())
    shares = np.zeros((len(ERRORS), len(EACH), 4))
    for e, n in np.ndindex(shares.shape[:2]):
        feedback = first_presses(with_errors(log, terms, ERRORS[e], seed), 30 * EACH[n])
        estimate = fit_crowd(feedback)
        weights = estimate.weights[:, None] + 1.96 * deviations(estimate)[:, None] * (-1, 1)
        shares[e, n] = (
            covered(estimate.source_terms.offset_interval, offset),
            covered(estimate.source_terms.gain_interval, gain / typical),
            covered(weights, TRUTH * typical),
            covered(fit_mean_offsets(feedback, BASELINE).source_terms.offset_interval, offset),
        )
    return shares


def main() -> None:
    seeds = seeds_of(options(__doc__).parse_args())
    row = table(
        "Crowd",
        "Errors",
        "Presses each",
        "Offsets, %",
        "Gains, %",
        "Weights, %",
        "Baseline's offsets, %",
    )
    for kind in "offset", "mixed", "wild":
        shares = np.array([trial(kind, seed) for seed in seeds])
        for e, n in np.ndindex(shares.shape[1:3]):
            row(kind, ERRORS[e], EACH[n], *(interval(part, 1) for part in shares[:, e, n].T))


if __name__ == "__main__":
    main()

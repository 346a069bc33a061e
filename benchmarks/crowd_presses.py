"""How many presses thirty simulated trainers need to teach Tetris.

python benchmarks/crowd_presses.py

Every learner teaches live, and so meets boards of its own. Those solved exactly explore with draws
from their posteriors, as `crowd-basil` does. The measure is the greedy policy's median regret.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from crowd_common import (
    RATES,
    centred,
    classroom,
    crowd,
    offsets_exactly,
    on_screen,
    options,
    regret,
    ridge,
    ridge_evidence,
    seeds_of,
    teach,
    true_terms,
    z_scores,
)
from figures import table

from basiltamer.analysis.classroom import Classroom
from basiltamer.learning.feedback import Feedback, Floats
from basiltamer_client.sdk.policy import Policy

GOAL_REGRET = 0.05
MARKS = 30 * np.unique(np.round(2 * 2 ** (np.arange(28) / 3)).astype(int))
"""Presses, from 60 to about 30,000."""
SGD_MARKS = MARKS[MARKS <= 1920]
Solver = Callable[[Feedback], tuple[Floats, Floats]]
Maker = Callable[[str, int], Classroom]


class Baseline:
    """A learner that solves anew after each round of presses, or once they grow by a twentieth."""

    def __init__(self, room: Classroom, solve: Solver, explores: bool, seed: int) -> None:
        self._replay, self._solve, self._explores = room.replay, solve, explores
        self._rng, self._seen = np.random.default_rng([seed, 0, 2]), 0
        width = room.replay.shape.features
        self._mean, self._factor = np.zeros(width), np.eye(width)

    def step(self) -> bool:
        due = self._replay.presses > self._seen * (1.05 if self._explores else 1)
        if due:
            self._mean, self._factor = self._solve(self._replay.feedback())
            self._seen = self._replay.presses
        return due

    def policy(self) -> Policy:
        draws = self._mean + self._rng.standard_normal((8, len(self._mean))) @ self._factor.T
        samples = [Policy.linear(draw).layers[0] for draw in draws] if self._explores else []
        return replace(Policy.linear(self._mean), samples=samples)


def baseline(solver: Callable[[Classroom], Solver], explores: bool = True) -> Maker:
    def make(kind: str, seed: int) -> Classroom:
        room = classroom(crowd(kind), seed, name="tamer")
        room.learner = Baseline(room, solver(room), explores, seed)
        room.policy = room.learner.policy()
        return room

    return make


def standardised(room: Classroom, feedback: Feedback) -> tuple[Floats, Floats]:
    """Rows and values over each source's true noise, with its true gain and offset taken out."""
    offset, gain, noise = true_terms(room, feedback)[:, feedback.press_sources]
    return on_screen(feedback) * (gain / noise)[:, None], (feedback.values - offset) / noise


def told(room: Classroom) -> Solver:
    return lambda feedback: ridge(*standardised(room, feedback))


def told_with_tilt(room: Classroom) -> Solver:
    """The same under `crowd-basil`'s family of priors, with the tilt of greatest evidence."""

    def solve(feedback: Feedback) -> tuple[Floats, Floats]:
        rows, values = standardised(room, feedback)
        sizes, axes = np.linalg.eigh(np.cov(on_screen(feedback).T))
        bases = [axes * (sizes / sizes.mean() + 0.1) ** (tilt / 2) for tilt in (0, 0.5, 1)]
        basis = max(bases, key=lambda basis: ridge_evidence(rows @ basis, values))
        mean, factor = ridge(rows @ basis, values)
        return basis @ mean, basis @ factor

    return solve


def sgd(rate: float) -> Solver:
    """One gradient step a press, less its source's mean residual; no refit of the weights."""
    weights, seen = np.zeros(21), 0

    def solve(feedback: Feedback) -> tuple[Floats, Floats]:
        nonlocal weights, seen
        rows = on_screen(feedback)
        targets = rows @ weights + centred(feedback, feedback.values - rows @ weights)
        for row, target in zip(rows[seen:], targets[seen:], strict=True):
            weights = np.clip(weights + rate * (target - row @ weights) * row, -1e9, 1e9)
        seen = len(targets)
        return weights, np.zeros((21, 21))

    return solve


def curves(make: Maker, kind: str, seeds: range, marks: Floats, least: int = 0) -> Floats:
    """(seeds, marks) regrets, until `least` presses and a median surely at its goal."""
    rooms, regrets = [make(kind, seed) for seed in seeds], []
    surely = min(0.5 + 1.3 / len(seeds) ** 0.5, 1)
    for mark in marks:
        regrets.append([regret(teach(room, mark)) for room in rooms])
        if mark >= least and np.quantile(regrets[-1], surely) < GOAL_REGRET:
            break
    return np.transpose(regrets)


def reach(regrets: Floats) -> float:
    """The presses at which the median regret first falls to its goal, between marks on log axes."""
    logs = np.log(np.median(regrets, axis=0) / GOAL_REGRET + 1e-12)
    if logs.min() > 0:
        return np.inf
    after = max(int(np.argmax(logs <= 0)), 1)
    share = np.clip(logs[after - 1] / (logs[after - 1] - logs[after]), 0, 1)
    return float(MARKS[after - 1] * (MARKS[after] / MARKS[after - 1]) ** share)


def reach_interval(regrets: Floats) -> str:
    """With a 95% bootstrap interval over seeds."""
    if np.isinf(presses := reach(regrets)):
        return f"over {MARKS[regrets.shape[1] - 1]:,}"
    picks = np.random.default_rng(0).integers(len(regrets), size=(1000, len(regrets)))
    low, high = np.percentile([reach(regrets[p]) for p in picks], [2.5, 97.5], method="nearest")
    return f"{presses:,.0f} ({low:,.0f} to {high:,.0f})"


def product(**parts: object) -> Maker:
    return lambda kind, seed: classroom(crowd(kind), seed, **parts)


def compare(kind: str, seeds: range, more_seeds: range) -> None:
    ours = curves(product(), kind, more_seeds, MARKS)
    row = table(f"The {kind} crowd", "Seeds", "Presses", "Over `crowd-basil`'s")
    row("`crowd-basil`", len(ours), reach_interval(ours), "")
    for name, solver, tried in (
        ("Told the true terms", told, more_seeds),
        ("Told, with the tilted prior", told_with_tilt, more_seeds),
        ("Z-scores, then ridge", lambda _: z_scores, seeds),
        ("One offset each, exactly, with ridge", lambda _: offsets_exactly, seeds),
        (
            "One offset each, exactly, as published",
            lambda _: lambda f: offsets_exactly(f, 1e-6),
            seeds,
        ),
    ):
        theirs = curves(baseline(solver, explores="published" not in name), kind, tried, MARKS)
        ratio = f"{reach(theirs) / reach(ours):.2f}" if np.isfinite(reach(theirs)) else ""
        row(name, len(tried), reach_interval(theirs), ratio)


def against_sgd(kind: str, seeds: range) -> None:
    def regrets(make: Maker) -> Floats:
        return curves(make, kind, seeds, SGD_MARKS, least=SGD_MARKS[-1])

    ours = regrets(product())
    plain = np.array(
        [regrets(baseline(lambda _, r=rate: sgd(r), explores=False)) for rate in RATES]
    )
    basil = regrets(product(name="basiltamer", bias="source"))  # Refitted each round: no rate.
    row = table(
        f"Median regret, {kind}", "`crowd-basil`", "SGD", "SGD, best rate", "`basiltamer`",
        "Seeds won against the best rate",
    )  # fmt: skip
    for n, mark in list(enumerate(SGD_MARKS))[::2]:
        best = plain[np.median(plain[..., n], axis=1).argmin()]
        medians = [f"{np.median(curve[:, n]):.3f}" for curve in (ours, plain[0], best, basil)]
        row(f"{mark:,} presses", *medians, (ours[:, n] < best[:, n]).sum())


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--close-seeds", type=int, default=120, help="against the told learners")
    parser.add_argument("--crowds", nargs="+", default=["offset", "mixed", "wild"])
    arguments = parser.parse_args()
    seeds = seeds_of(arguments)
    for kind in arguments.crowds:
        compare(kind, seeds, range(seeds[0], seeds[0] + max(arguments.close_seeds, len(seeds))))
        against_sgd(kind, seeds)


if __name__ == "__main__":
    main()

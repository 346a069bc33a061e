"""One noise-free simulated trainer with another goal makes two thirds of all presses.

python benchmarks/crowd_dissent.py

The measure is the cosine between the weights and the goal of the 20 other trainers. All rate the
moves of an agent that `crowd-basil` teaches live.
"""

from dataclasses import replace

import numpy as np
from crowd_common import (
    GOAL,
    RATES,
    TRUTH,
    centred,
    classroom,
    cosine,
    offsets_exactly,
    options,
    seeds_of,
    some_presses,
    tamer,
    z_scores,
)
from figures import table

from basiltamer.learning.crowd import fit_crowd
from basiltamer.learning.feedback import Floats
from basiltamer_client.oracles.habits import Group
from basiltamer_client.oracles.judge import Verdict
from basiltamer_client.oracles.tetris import GOALS
from basiltamer_client.tasks.core import Run

HONEST, HASTE = 20, 40


class FixedJudge:
    """Stands in for an oracle's judge, with any weights."""

    def __init__(self, weights: Floats) -> None:
        self._weights = weights

    def rate(self, run: Run, action: int) -> Verdict:
        return Verdict(float(run.features()[action] @ self._weights))


def other_goal(name: str, seed: int) -> Floats:
    """One of the task's goals, or a random one at the given cosine with the crowd's."""
    if name in GOALS:
        return GOALS[name]
    across = np.random.default_rng([seed, 0, 3]).normal(size=len(TRUTH))
    across -= TRUTH * (across @ TRUTH) / (TRUTH @ TRUTH)
    across *= np.linalg.norm(TRUTH) / np.linalg.norm(across)
    return float(name) * TRUTH + np.sqrt(1 - float(name) ** 2) * across


def trial(goal: str, noise: float, each: int, seed: int) -> list[float]:
    honest = Group(trainers=HONEST, goal=GOAL, noise=noise, offset_spread=2.0)
    room = classroom([Group(), honest], seed)
    dissenter, (about, lesson) = room.oracles[0], room._lessons[0]
    dissenter._judge = FixedJudge(other_goal(goal, seed))
    for _ in range(each):
        for _ in range(HASTE - 1):
            dissenter.watch(lesson)
        room.teach_until(room.seconds + 1)
    log = room.replay.feedback()
    alone = some_presses(log, np.flatnonzero(log.press_sources != log.sources.index(about.source)))
    unbiased = replace(log, values=centred(log, log.values))
    weights = [
        room.policy.layers[-1].weights[:, 0],
        fit_crowd(log).weights,
        fit_crowd(alone).weights,
        offsets_exactly(log)[0],
        z_scores(log)[0],
        *(tamer(unbiased, rate) for rate in RATES),
    ]
    return [cosine(fitted) for fitted in weights]


def main() -> None:
    seeds = seeds_of(options(__doc__).parse_args())
    row = table(
        "Other goal", "Noise, presses each", "`crowd-basil`, live", "Refitted",
        "Without the dissenter", "One offset each, exactly", "Z-scores", "SGD", "SGD, best rate",
    )  # fmt: skip
    for noise, each in (3.0, 100), (1.0, 30):
        for goal in "left-tower", "0", "0.5", "0.8":
            cosines = np.transpose([trial(goal, noise, each, seed) for seed in seeds])
            best = 5 + np.median(cosines[5:], axis=1).argmax()
            cells = [f"{np.median(c):.3f} ({c.min():.3f})" for c in [*cosines[:6], cosines[best]]]
            row(goal if goal in GOALS else f"At a cosine of {goal}", f"{noise:g}, {each}", *cells)


if __name__ == "__main__":
    main()

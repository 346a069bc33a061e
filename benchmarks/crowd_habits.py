"""Simulated trainers who break the source model's assumptions, or who keep silent.

python benchmarks/crowd_habits.py

`crowd-basil` teaches Tetris live. The baselines are fitted to the same log, and are told the mean
reaction time where there is one. The measure is the median regret, with its quartiles.
"""

from dataclasses import replace

import numpy as np
from crowd_common import (
    GOAL,
    classroom,
    crowd,
    offsets_exactly,
    options,
    quartiles,
    regret,
    seeds_of,
    teach,
    z_scores,
)
from figures import table

from basiltamer.learning.crowd import fit_crowd
from basiltamer.learning.feedback import Feedback, Windows
from basiltamer_client.oracles.habits import Group

SECONDS = 60
CENTRED = {"offset": 0.0, "offset_spread": 1.0}
OTHER_GOAL = Group(trainers=6, goal="left-tower", noise=3.0, offset_spread=2.0)
CROWDS = {
    "None": crowd("mixed"),
    "Clipped to -5..5": crowd("mixed", lowest=-5.0, highest=5.0),
    "Rounded to multiples of 5": crowd("mixed", rounding=5.0),
    "Only +1 and -1": crowd("mixed", binary=True, **CENTRED),
    "Drift of 10 a minute": crowd("mixed", drift=10.0),
    "Fatigue after 30 s": crowd("mixed", fatigue=30.0),
    "Bursts of 4": crowd("mixed", burst=4.0),
    "Two thirds join at 30 s": crowd("mixed")[:1] + crowd("mixed", joins=30.0)[1:],
    "Six more want a tower": [*crowd("mixed"), OTHER_GOAL],
    "Delays around 1.5 s": crowd("mixed", delay=1.5, delay_spread=0.3),
}
ONE = {"goal": GOAL, "noise": 3.0}
SILENCES = {
    "One withholds blame": ([Group(silence_negative=1.0, **ONE)], 1000),
    "One withholds praise": ([Group(silence_positive=1.0, **ONE)], 1000),
    "One withholds 90% of praise": ([Group(silence_positive=0.9, **ONE)], 1000),
    "Thirty withhold blame": (crowd("mixed", silence_negative=1.0, **CENTRED), 40),
    "One skips half at random": ([Group(silence=0.5, **ONE)], 1000),
    "Thirty skip 40 in 41 at random": (crowd("mixed", silence=40 / 41), 600),
}


def told_the_delay(log: Feedback, delay: float) -> Feedback:
    """Each press credited to the step that began nearest to `delay` before it."""
    windows = log.windows
    nearest = [
        np.abs(ages - delay).argmin() for ages in np.split(windows.ages, windows.starts[1:-1])
    ]
    return replace(log, windows=Windows.single(windows.steps[windows.starts[:-1] + nearest]))


def trial(groups: list[Group], seconds: int, seed: int) -> list[float]:
    room = classroom(groups, seed)
    room.teach_until(seconds)
    log = room.replay.feedback()
    deaf = replace(log, silent_steps=log.silent_steps[:0], silent_sources=log.silent_sources[:0])
    told = told_the_delay(log, groups[0].delay or 0.0)
    fits = [teach(room, 0), fit_crowd(log).weights, fit_crowd(deaf).weights]
    return [regret(w) for w in [*fits, offsets_exactly(told)[0], z_scores(told)[0]]]


def main() -> None:
    seeds = seeds_of(options(__doc__).parse_args())
    baselines = "One offset each, exactly", "Z-scores"
    row = table("Habit of the mixed crowd", "`crowd-basil`", *baselines)
    for name, groups in CROWDS.items():
        live, _, _, *others = np.transpose([trial(groups, SECONDS, seed) for seed in seeds])
        row(name, *map(quartiles, [live, *others]))
    row = table("Silence", "Seconds", "`crowd-basil`", "With silences hidden", *baselines)
    for name, (groups, seconds) in SILENCES.items():
        row(
            name,
            seconds,
            *map(quartiles, np.transpose([trial(groups, seconds, s) for s in seeds])[1:]),
        )


if __name__ == "__main__":
    main()

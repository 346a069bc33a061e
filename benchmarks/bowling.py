"""Simulated crowds teach Atari games from pixels: the runs behind docs/atari.md.

python benchmarks/bowling.py LOG.jsonl [--only WORDS...] [--seeds N] [--plot FILE]

Each finished run is a line of the log, and is not run again. The crowds are those of
examples/experiments/bowling. A score is the mean of five greedy games at 100 s and at the end, and
of one game at the other points of a curve.
"""

import argparse
import json
import multiprocessing
import time
import tomllib
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from basiltamer.analysis.classroom import Classroom
from basiltamer.analysis.experiment_file import Experiment
from basiltamer.analysis.experiment_results import Mean
from basiltamer.learning.algorithms import Algorithm
from basiltamer.processes import cores
from basiltamer_client.tasks.catalog import load_task
from basiltamer_client.tasks.core import greedy_scores

FILES = Path(__file__).parents[1] / "examples/experiments/bowling"
MARKS = 50, 100, 200, 400, 900
SEARCHED = {
    "multi-circumstance": {"rate": 0.003, "epsilon": 0.1, "smoothing": 100},
    "deep-tamer": {"rate": 0.001, "epsilon": 0.05, "smoothing": 100},
}
"""Each baseline's best in search.toml."""
ALGORITHMS = {"crowd-basil": {}} | {name: {"name": name, **best} for name, best in SEARCHED.items()}
ABLATIONS = {
    "autoencoder": {},
    "random exploration": {"exploration": "epsilon", "epsilon": 0.1},
    "no source model": {"bias": "none", "credit": "uniform"},
    "no attention": {"attention": False},
    "no tiles": {"grids": 0, "hidden": [64, 64], "rate": 0.002, "epsilon": 0.1},
}


class Arm(NamedTuple):
    file: str
    label: str
    seconds: int


ARMS = [
    *(
        Arm(f"{crowd}-{goal}", label, 900)
        for label in ALGORITHMS
        for crowd in ("crowd", "one")
        for goal in ("corner", "centre")
    ),
    Arm("harder-crowd", "crowd-basil", 900),
    *(Arm("crowd-corner", label, 200) for label in ABLATIONS),
    Arm("freeway", "crowd-basil", 900),
]


def teach(job: tuple[Arm, int]) -> dict:
    (file, label, seconds), seed = job
    began, curve = time.process_time(), {}
    experiment = Experiment.model_validate(tomllib.loads((FILES / f"{file}.toml").read_text()))
    task = load_task(experiment.task, {"pixels": label} if label == "autoencoder" else {})
    algorithm = Algorithm.model_validate((ALGORITHMS | ABLATIONS)[label])
    room = Classroom(experiment.task, task, algorithm, experiment.crowd, seed)
    with threadpool_limits(1):
        for mark in (mark for mark in MARKS if mark <= seconds):
            room.teach_until(mark)
            games = 5 if mark in (100, seconds) else 1
            curve[mark] = np.mean(greedy_scores(task, room.policy, games, 10**6 * mark + seed))
    rate = room.replay.presses / seconds / len(room.oracles)
    cost = time.process_time() - began
    return {"file": file, "label": label, "seed": seed, "curve": curve, "rate": rate, "cpu": cost}


def read(log: Path) -> dict[tuple[str, str], dict[int, dict]]:
    runs = defaultdict(dict)
    for run in map(json.loads, log.read_text().splitlines()):
        runs[run["file"], run["label"]][run["seed"]] = run
    return runs


def curves(runs: dict[int, dict]) -> tuple[list[int], np.ndarray]:
    marks = [int(mark) for mark in next(iter(runs.values()))["curve"]]
    return marks, np.array([list(run["curve"].values()) for run in runs.values()])


def plot(runs: dict, path: Path) -> None:
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, goal in zip(panels, ("corner", "centre"), strict=True):
        for label in (label for label in ALGORITHMS if len(runs[f"crowd-{goal}", label]) > 2):
            marks, scores = curves(runs[f"crowd-{goal}", label])
            mean, low, high = Mean.of(scores)
            [line] = axes.plot(marks, mean, marker=".", label=f"{label}, {len(scores)} seeds")
            axes.fill_between(marks, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
        axes.axhline(161, color="0.3", linestyle="--", linewidth=1, label="human reference")
        axes.axhline(85, color="0.5", linestyle=":", linewidth=1, label="the dissertation's peak")
        axes.set(
            title=f"the {goal} routine", xlabel="simulated seconds", xlim=(0, 920), ylim=(0, 240)
        )
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("greedy score")
    legend = panels[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle("Eight simulated trainers teach Bowling: mean and 95% interval over seeds")
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path)
    parser.add_argument("--only", nargs="+", default=[""], help='such as "one-corner deep-tamer"')
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=cores())
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    arguments.log.touch()
    done = read(arguments.log)
    arms = [arm for arm in ARMS if any(w in f"{arm.file} {arm.label}" for w in arguments.only)]
    jobs = [(arm, n) for n in range(arguments.seeds) for arm in arms if n not in done[arm[:2]]]
    with multiprocessing.get_context("spawn").Pool(arguments.jobs) as pool:
        for run in pool.imap_unordered(teach, jobs):
            with arguments.log.open("a") as log:
                print(json.dumps(run), file=log)
    for (file, label), runs in sorted((done := read(arguments.log)).items()):
        marks, scores = curves(runs)
        mean, _, high = Mean.of(scores)
        points = ", ".join(
            f"{s} s {m:.0f} ± {h - m:.0f}" for s, m, h in zip(marks, mean, high, strict=True)
        )
        rate, cpu = (np.mean([run[key] for run in runs.values()]) for key in ("rate", "cpu"))
        print(
            f"{file}, {label}, {len(runs)} seeds: {points} ({scores[:, -1].min():.0f} to "
            f"{scores[:, -1].max():.0f}); {rate:.2f} presses a second, {cpu:.0f} CPU s a run"
        )
    if arguments.plot:
        plot(done, arguments.plot)


if __name__ == "__main__":
    main()

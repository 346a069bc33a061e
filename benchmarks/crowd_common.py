"""What the source model's benchmarks share: simulated crowds, regret and baselines."""

import argparse
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from threadpoolctl import threadpool_limits

from basiltamer.analysis.classroom import Classroom
from basiltamer.analysis.experiment import Mean
from basiltamer.learning.algorithms import Algorithm
from basiltamer.learning.feedback import Feedback, Floats, Ints
from basiltamer_client.oracles.habits import Group
from basiltamer_client.oracles.tetris import GOALS
from basiltamer_client.tasks.tetris import Tetris

GOAL = "strict"
TRUTH = GOALS[GOAL]
RATES = (0.01, 0.003, 0.001, 0.0003, 0.0001)
"""SGD's rates to tune over. The first is the published one."""
_OFFSETS = {"harsh": -5.0, "plain": 0.0, "generous": 8.0}
_BOARDS = 1000
_PENALTIES = np.geomspace(1e-2, 1e5, 50)


def options(description: str | None, seeds: int = 20) -> argparse.ArgumentParser:
    """The arguments of every benchmark. Seeds below 1000 were used in development."""
    threadpool_limits(1)
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seeds", type=int, default=seeds)
    parser.add_argument("--first-seed", type=int, default=1000)
    return parser


def seeds_of(arguments: argparse.Namespace) -> range:
    return range(arguments.first_seed, arguments.first_seed + arguments.seeds)


def crowd(kind: str, **habits: object) -> list[Group]:
    """Thirty oracles in three circumstances: an `offset`, a `mixed` or a `wild` crowd."""
    sincere = {"noise": 3.0} | (
        {} if kind == "offset" else {"gain_spread": 0.5, "noise_spread": 0.7}
    )
    members: list[dict[str, object]] = [{"trainers": 10, **sincere}]
    if kind == "wild":
        members = [
            {"trainers": 7, **sincere},
            {"trainers": 2, "gain": 0.0, "noise": 6.0},
            {"trainers": 1, "gain": -1.0, **sincere},
        ]
    return [
        Group.model_validate(
            {"goal": GOAL, "circumstance": name, "offset": offset, "offset_spread": 2.0}
            | member
            | habits
        )
        for name, offset in _OFFSETS.items()
        for member in members
    ]


def classroom(groups: Iterable[Group], seed: int, **parts: object) -> Classroom:
    """Tetris, taught by `crowd-basil` unless `parts` name another algorithm."""
    return Classroom("tetris", Tetris(), Algorithm.model_validate(parts), groups, seed)


def teach(room: Classroom, presses: int) -> Floats:
    """The greedy weights once at least so many presses have been made."""
    while room.replay.presses < presses:
        room.teach_until(room.seconds + 1)
    return room.policy.layers[-1].weights[:, 0].astype(np.float64)


def true_terms(room: Classroom, feedback: Feedback) -> Floats:
    """(3, S) each source's offset, gain and noise, as its oracle has them."""
    habits = {oracle.name: oracle.habits for oracle in room.oracles}
    own = [habits[source.trainer] for source in feedback.sources]
    return np.transpose([(one.offset, one.gain, one.noise) for one in own])


@cache
def _held_out() -> tuple[Floats, Floats]:
    """The moves on boards of the oracle's own games, padded with copies, and each one's regret."""
    run, boards = Tetris().start(2**40), []
    while len(boards) < _BOARDS:
        boards.append(run.features().astype(np.float64))
        if any(run.step(int(np.argmax(boards[-1] @ TRUTH)))[1:]):
            run.reset()
    most = max(map(len, boards))
    moves = np.array([np.pad(b, ((0, most - len(b)), (0, 0)), mode="edge") for b in boards])
    utilities = moves @ TRUTH
    return moves.reshape(-1, len(TRUTH)), utilities.max(1, keepdims=True) - utilities


def regret(weights: Floats) -> float:
    """The oracle's utility lost per move by acting on these weights."""
    moves, losses = _held_out()
    return float(
        losses[np.arange(_BOARDS), (moves @ weights).reshape(losses.shape).argmax(1)].mean()
    )


def cosine(weights: Floats, goal: Floats = TRUTH) -> float:
    return float(weights @ goal / (np.linalg.norm(weights) * np.linalg.norm(goal) + 1e-300))


def some_presses(feedback: Feedback, chosen: Ints) -> Feedback:
    return replace(
        feedback,
        values=feedback.values[chosen],
        press_sources=feedback.press_sources[chosen],
        windows=feedback.windows.take(chosen),
    )


def first_presses(feedback: Feedback, count: int) -> Feedback:
    return some_presses(feedback, np.arange(count))


def on_screen(feedback: Feedback) -> Floats:
    """(N, D) the row of the step on screen at each press."""
    return np.asarray(feedback.rows[feedback.windows.on_screen], np.float64)


def centred(feedback: Feedback, per_press: Floats) -> Floats:
    """(N, ...) less each source's mean."""
    sums = np.zeros((len(feedback.sources), *per_press.shape[1:]))
    np.add.at(sums, feedback.press_sources, per_press)
    counts = np.bincount(feedback.press_sources)[feedback.press_sources]
    return per_press - (sums[feedback.press_sources].T / counts).T


def _ridges(rows: Floats, values: Floats, penalties: Floats) -> tuple[float, Floats, Floats]:
    """The log evidence, posterior mean and covariance factor at the best of the penalties."""
    sizes, axes = np.linalg.eigh(rows.T @ rows)
    pull, widened = axes.T @ (rows.T @ values), np.maximum(sizes, 0) + penalties[:, None]
    noise = np.maximum(values @ values - (pull**2 / widened).sum(1), 1e-12) / len(values)
    evidence = -(len(values) * np.log(noise) + np.log(widened / penalties[:, None]).sum(1)) / 2
    best = evidence.argmax()
    return (
        evidence[best],
        axes @ (pull / widened[best]),
        axes * np.sqrt(noise[best] / widened[best]),
    )


def ridge(rows: Floats, values: Floats, penalty: float | None = None) -> tuple[Floats, Floats]:
    """The posterior mean and covariance factor. By default the evidence tunes the penalty."""
    return _ridges(rows, values, _PENALTIES if penalty is None else np.array([penalty]))[1:]


def ridge_evidence(rows: Floats, values: Floats) -> float:
    return _ridges(rows, values, _PENALTIES)[0]


def offsets_exactly(feedback: Feedback, penalty: float | None = None) -> tuple[Floats, Floats]:
    """BASILTAMER's model with one offset per source, solved exactly."""
    rows, values = centred(feedback, on_screen(feedback)), centred(feedback, feedback.values)
    return ridge(rows, values, penalty)


def z_scores(feedback: Feedback, penalty: float | None = None) -> tuple[Floats, Floats]:
    """Each source's values standardised, then ridge with an intercept."""
    values, source = centred(feedback, feedback.values), feedback.press_sources
    deviation = np.sqrt(np.bincount(source, values**2)[source] / np.bincount(source)[source])
    rows = on_screen(feedback)
    return ridge(rows - rows.mean(0), values / np.maximum(deviation, 1e-12), penalty)


def tamer(feedback: Feedback, rate: float) -> Floats:
    """One gradient step a press, in the order of the log."""
    weights = np.zeros(feedback.rows.shape[1])
    for row, value in zip(on_screen(feedback), feedback.values, strict=True):
        weights = np.clip(weights + rate * (value - row @ weights) * row, -1e9, 1e9)
    return weights


def interval(samples: Sequence[float] | Floats, digits: int = 2) -> str:
    """A mean over seeds with its 95% interval."""
    mean, low, high = Mean.of(np.asarray(samples, np.float64))
    return f"{mean:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def quartiles(samples: Sequence[float] | Floats, digits: int = 3) -> str:
    """A median over seeds with its quartiles."""
    low, median, high = np.percentile(samples, [25, 50, 75])
    return f"{median:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"

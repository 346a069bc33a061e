"""Algorithms against a simulated crowd, over conditions and seeds and on all cores."""

import json
import multiprocessing
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from basiltamer.analysis.classroom import Classroom
from basiltamer.analysis.experiment_file import Condition, Entrant, Experiment
from basiltamer.analysis.experiment_results import Mean, Result, Results, summarise
from basiltamer.analysis.playback import Playback, record
from basiltamer.learning.algorithms import Algorithm
from basiltamer.learning.feedback import Floats
from basiltamer.learning.tables import check_table
from basiltamer.processes import cores, die_with_parent
from basiltamer_client.oracles.habits import Group
from basiltamer_client.oracles.oracle import make_judge, oracle_scores
from basiltamer_client.sdk.errors import InvalidInput
from basiltamer_client.tasks.catalog import load_task
from basiltamer_client.tasks.core import Task, greedy_scores

__all__ = ["Experiment", "Mean", "run_experiment", "summarise"]

_EVALUATION_SEEDS = 2**32
_PATIENCE = 0.02


class _Schedule(NamedTuple):
    """What all trials of an experiment share."""

    task_name: str
    marks: Floats
    first_counted: int
    timed: bool
    between_episodes: bool
    games: int
    recorded_by: Algorithm | None

    def game_seed(self, seed: int, mark: int) -> int:
        return (seed + 1) * _EVALUATION_SEEDS + mark


class _Lineup(NamedTuple):
    """What one process runs at a go, for one seed. With no algorithms, the oracle plays.

    Algorithms that learn from the same recording stay together.
    """

    task: Task
    algorithms: list[Entrant]
    crowd: list[Group]


def run_experiment(
    experiment: Experiment,
    jobs: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    only: list[str] | None = None,
) -> Results:
    """A result depends on its condition and seeds alone, not on what else is run, or where."""
    conditions, plan = experiment.spelled_out(only), _Plan(experiment)
    places = [(plan.add(condition), plan.add_oracle(condition)) for condition in conditions]
    schedule = _Schedule(
        experiment.task,
        experiment.marks,
        experiment.first_counted,
        bool(experiment.seconds),
        experiment.between_episodes,
        experiment.games or (5 if experiment.seconds else 1),
        experiment.recorded_by,
    )
    seeds = range(experiment.first_seed, experiment.first_seed + experiment.seeds)
    trials = [(lineup, seed) for lineup in plan.lineups for seed in seeds]
    finished: dict[int, Floats] = {}
    progress(0, len(trials))
    for n, outcome in _run_all(schedule, trials, min(jobs or cores(), len(trials))):
        finished[n] = outcome
        progress(len(finished), len(trials))

    def measured(lineup: int, member: int) -> tuple[Floats, Floats, Floats, Floats]:
        outcomes = [finished[lineup * len(seeds) + n][member] for n in range(len(seeds))]
        curves, presses, weights = np.stack(outcomes, 1)
        return curves[:, schedule.first_counted :].mean(1), curves, presses, weights

    return Results(
        [
            Result(condition.name, algorithm.label, *measured(*place), measured(oracle, 0)[0])
            for condition, (entries, oracle) in zip(conditions, places, strict=True)
            for algorithm, place in zip(condition.algorithms, entries, strict=True)
        ]
    )


class _Plan:
    """The lineups to run, each once. Whatever cannot run is refused before any does."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self._tasks: dict[str, Task] = {}
        self._numbers: dict[str, int] = {}
        self.lineups: list[_Lineup] = []

    def add(self, condition: Condition) -> list[tuple[int, int]]:
        """Each algorithm's lineup, and its place in that."""
        experiment, (_, algorithms, crowd) = self._experiment, condition
        for goal, spread in {(group.goal, group.aim_spread) for group in crowd}:
            make_judge(experiment.task, goal, np.random.default_rng(0), spread)
        tasks = [self._task(algorithm) for algorithm in algorithms]
        if not experiment.recorded_by:
            return [
                (self._number(_Lineup(task, [algorithm], _as_heard_by(algorithm, crowd))), 0)
                for task, algorithm in zip(tasks, algorithms, strict=True)
            ]
        if any(task is not tasks[0] for task in tasks):
            raise InvalidInput("with recorded_by, all algorithms need the same task_options")
        check_table(experiment.recorded_by, tasks[0].start(0).features())
        lineup = self._number(_Lineup(tasks[0], algorithms, crowd))
        return [(lineup, member) for member in range(len(algorithms))]

    def add_oracle(self, condition: Condition) -> int:
        judge = Group(goal=condition.crowd[0].goal)
        return self._number(_Lineup(self._task(Entrant()), [], [judge]))

    def _task(self, algorithm: Entrant) -> Task:
        options = self._experiment.task_options | algorithm.task_options
        if (key := json.dumps(options, sort_keys=True)) not in self._tasks:
            self._tasks[key] = load_task(self._experiment.task, options)
        if algorithm.is_table:
            check_table(algorithm, self._tasks[key].start(0).features())
        return self._tasks[key]

    def _number(self, lineup: _Lineup) -> int:
        number = self._numbers.setdefault(repr(lineup[1:]), len(self.lineups))
        if number == len(self.lineups):
            self.lineups.append(lineup)
        return number


def _as_heard_by(algorithm: Algorithm, crowd: list[Group]) -> list[Group]:
    """To an algorithm that ignores presses, all conditions with as many games are the same."""
    if algorithm.presses != "ignored":
        return crowd
    return [Group(joins=g.joins, presses_per_episode=0) for g in crowd for _ in range(g.trainers)]


def _run_all(
    schedule: _Schedule, trials: list[tuple[_Lineup, int]], jobs: int
) -> Iterator[tuple[int, Floats]]:
    if jobs == 1:
        with threadpool_limits(1):
            yield from enumerate(_trial(schedule, *trial) for trial in trials)
        return
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _prepare_worker)
    try:
        running = {pool.submit(_trial, schedule, *trial): n for n, trial in enumerate(trials)}
        for future in as_completed(running):
            yield running[future], future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _prepare_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    die_with_parent()
    threadpool_limits(1)


def _trial(schedule: _Schedule, lineup: _Lineup, seed: int) -> Floats:
    """(algorithms, 3, marks) scores, presses and weights on human feedback."""
    name, (task, algorithms, crowd) = schedule.task_name, lineup
    if not algorithms:
        outcome = np.zeros((1, 3, len(schedule.marks)))
        for n in range(schedule.first_counted, len(schedule.marks)):
            games = schedule.games, schedule.game_seed(seed, n)
            outcome[0, 0, n] = np.mean(oracle_scores(name, task, crowd[0].goal, *games))
        return outcome
    pupils: Iterator[Classroom | Playback]
    if schedule.recorded_by:
        recording = record(name, task, schedule.recorded_by, crowd, seed, schedule.marks[-1])
        pupils = (Playback(task, algorithm, recording, seed) for algorithm in algorithms)
    else:
        pupils = (Classroom(name, task, a, crowd, seed, patience=_PATIENCE) for a in algorithms)
    return np.array([_curve(schedule, task, pupil, seed) for pupil in pupils])


def _curve(schedule: _Schedule, task: Task, pupil: Classroom | Playback, seed: int) -> Floats:
    outcome = np.zeros((3, len(schedule.marks)))
    for n, mark in enumerate(schedule.marks):
        if isinstance(pupil, Classroom) and not schedule.timed:
            while pupil.episodes < mark:
                pupil.teach_episode(meanwhile=not schedule.between_episodes)
        else:
            pupil.teach_until(mark)
        scores = greedy_scores(task, pupil.policy, schedule.games, schedule.game_seed(seed, n))
        weight = pupil.policy.guide.weight if pupil.policy.guide else np.nan
        outcome[:, n] = np.mean(scores), pupil.replay.presses, weight
    return outcome

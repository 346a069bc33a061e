"""Asks what an export's agents would have learned otherwise."""

import json
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from basiltamer.analysis.dataset import Dataset, table_of
from basiltamer.analysis.relearn import relearn
from basiltamer.design import MAIN, algorithm_key
from basiltamer.learning.algorithms import Algorithm
from basiltamer.learning.estimate import Estimate
from basiltamer.study import check_learnable
from basiltamer_client.sdk.errors import InvalidInput
from basiltamer_client.tasks.core import Task, greedy_scores


@dataclass(frozen=True)
class Changes:
    """Each press becomes offset + gain * value + N(0, noise^2), which may leave the scale.

    Attributes:
        offsets, gains, noises: by circumstance, presentation, pool or trainer; "" is everybody.
        without: trainers, or any other such name.
        together: all trainers teach one agent.
    """

    algorithm: Algorithm | None = None
    offsets: Mapping[str, float] = field(default_factory=dict)
    gains: Mapping[str, float] = field(default_factory=dict)
    noises: Mapping[str, float] = field(default_factory=dict)
    without: Sequence[str] = ()
    together: bool = False
    seed: int = 0

    def __str__(self) -> str:
        given = vars(self) | {"algorithm": self.algorithm and self.algorithm.label}
        parts = [f"{name} {json.dumps(value)}" for name, value in given.items() if value]
        return ", ".join(parts) or "nothing changed"


def refit(
    data: Dataset, changes: Changes, task: Task | None, games: int, snapshots: int
) -> Dataset:
    """With a task, each agent plays so many games at each snapshot."""
    data = _changed(data, changes)
    estimates: dict[str, Estimate] = {}
    agents, scores = [], []
    for agent in [MAIN] if changes.together else data["agents"]["agent"]:
        algorithm = changes.algorithm or data.study.file.algorithms[_key(data, agent)]
        check_learnable(algorithm.for_task(data.study.description.deep), data.study.shape)
        _check_candidates(data, algorithm)
        for snapshot in relearn(data, agent, algorithm, changes.seed, snapshots):
            if task and games:
                score = statistics.fmean(greedy_scores(task, snapshot.policy, games, changes.seed))
                scores.append((agent, snapshot.received, snapshot.presses, games, score))
        data.policies[agent] = snapshot.policy
        estimates |= {agent: snapshot.estimate} if snapshot.estimate else {}
        agents.append((agent, algorithm_key(agent), algorithm.label, snapshot.presses, 0))
    data.tables |= {"agents": table_of("agents", agents), "scores": table_of("scores", scores)}
    data.correct(estimates)
    return data


def _check_candidates(data: Dataset, algorithm: Algorithm) -> None:
    compares = algorithm.searches or "ignored" not in (algorithm.presses, algorithm.reward)
    if (
        compares
        and len(data["steps"])
        and not (data.study.shape.actions or len(data["candidates"]))
    ):
        raise InvalidInput(
            f"{algorithm.name} needs the candidates that were not chosen, which the export lacks. "
            "A study keeps them if its algorithm has record_candidates = true"
        )


def _key(data: Dataset, agent: str) -> str:
    if (key := algorithm_key(agent)) not in data.study.file.algorithms:
        raise InvalidInput("the study had several algorithms, so name one with --algorithm")
    return key


def _changed(data: Dataset, changes: Changes) -> Dataset:
    tables, presses = dict(data.tables), data["presses"]

    def per_press(amounts: Mapping[str, float], otherwise: float) -> np.ndarray:
        """The last name that covers a press counts."""
        column = np.full(len(presses), otherwise)
        for name, amount in amounts.items():
            column[presses.select(_covers(data, name)).to_series().to_numpy()] = amount
        return column

    draws = np.random.default_rng([changes.seed, 1]).standard_normal(len(presses))
    values = per_press(changes.gains, 1.0) * presses["value"].to_numpy()
    values += per_press(changes.offsets, 0.0) + per_press(changes.noises, 0.0) * draws
    tables["presses"] = presses.with_columns(value=values)
    for name in changes.without:
        tables["lessons"] = tables["lessons"].remove(_covers(data, name))
    if changes.without:
        left, taught = tables["lessons"], data["lessons"]["trainer"]
        gone = {*taught, *changes.without} - set(left["trainer"])
        for name in ("steps", "presses", "candidates"):
            tables[name] = tables[name].join(left, "lesson", "semi", maintain_order="left")
        tables["sources"] = tables["sources"].join(left, ["trainer", "circumstance"], "semi")
        for name in ("trainers", "answers"):
            tables[name] = tables[name].remove(pl.col("trainer").is_in(list(gone)))
    if changes.together:
        for name in ("trainers", "lessons", "steps", "presses", "sources"):
            tables[name] = tables[name].with_columns(agent=pl.lit(MAIN))
    history = "; then ".join(filter(None, [data.refit, str(changes)]))
    return replace(data, tables=tables, policies={}, refit=history)


def _covers(data: Dataset, name: str) -> pl.Expr:
    crossed = data.study.file.crossed
    circumstances = [one for one, parts in crossed.items() if name in ("", one, *parts)]
    if not circumstances and name not in data["trainers"]["trainer"]:
        raise InvalidInput(f"the export has no trainer, circumstance or pool {name[:100]!r}")
    return pl.col("circumstance").is_in(circumstances) | (pl.col("trainer") == name)

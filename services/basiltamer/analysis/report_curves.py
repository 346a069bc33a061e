"""Learning curves: each agent's score against the minutes and the presses that it was given."""

from typing import NamedTuple

import numpy as np
import polars as pl

from basiltamer.analysis.comparisons import agent_levels
from basiltamer.analysis.dataset import Dataset
from basiltamer.analysis.means import mean_and_reach
from basiltamer.learning.credit import HORIZON_SECONDS
from basiltamer.learning.feedback import Floats

_POINTS = 60


class Curves(NamedTuple):
    measure: str
    points: pl.DataFrame
    """Of `agent`, `group`, `minutes`, `presses` and `score`."""


def learning_curves(data: Dataset, sources: pl.DataFrame) -> Curves:
    """Of the evaluator's scores or, where it measured none, of the episodes that trainers saw."""
    page, steps = data.study.file.page, data["steps"].drop(r"^x\d+$")
    steps = steps.join(
        data["lessons"].select("lesson", "turn_based"), "lesson", maintain_order="left"
    )
    pause = (
        pl.when("turn_based")
        .then(page.idle_seconds)
        .otherwise(max(HORIZON_SECONDS, page.step_seconds or 0))
    )
    seconds = pl.col("time").diff().over("lesson").fill_null(0).clip(upper_bound=pause)
    minutes = _running(steps.with_columns(minutes=seconds / 60), "minutes")
    measure, points = "greedy score", data["scores"].filter(pl.col("presses") > 0)
    if not len(points):
        measure, points = "return of an episode in training", _episodes(steps)
        given = _running(data["presses"].with_columns(presses=1), "presses")
        points = points.join_asof(given, on="received", by="agent", check_sortedness=False)
    points = points.sort("received").join_asof(
        minutes, on="received", by="agent", check_sortedness=False
    )
    levels = agent_levels(sources).drop("pool", strict=False)
    varying = [name for name in levels.columns[1:] if levels[name].n_unique() > 1]
    groups = levels.select(
        "agent", group=pl.concat_str(varying, separator=", ") if varying else pl.lit("all")
    )
    points = points.join(groups, "agent", maintain_order="left").with_columns(
        pl.col("minutes", "presses").fill_null(0)
    )
    return Curves(measure, points.select("agent", "group", "minutes", "presses", "score"))


def averaged(points: pl.DataFrame, against: str) -> tuple[Floats, Floats, Floats]:
    """A grid, and on it the agents' mean and the half width of its 95% interval.

    The grid spans what at least half of the agents reached. Beyond its own ends, an agent keeps its
    first and its last score.
    """
    agents = [one.sort(against, maintain_order=True) for one in points.partition_by("agent")]
    first, last = np.median([one[against].to_numpy()[[0, -1]] for one in agents], axis=0)
    grid = np.linspace(first, last, _POINTS)
    return grid, *mean_and_reach(
        np.array([np.interp(grid, one[against], one["score"]) for one in agents])
    )


def _running(table: pl.DataFrame, column: str) -> pl.DataFrame:
    ordered = table.select("agent", "received", column).sort("received", maintain_order=True)
    return ordered.with_columns(pl.col(column).cum_sum().over("agent"))


def _episodes(steps: pl.DataFrame) -> pl.DataFrame:
    """Those that were seen to their end. A study with no rewards has none."""
    is_last = pl.col("step") == pl.col("step").max().over("lesson")
    live = steps.filter(pl.col("reward").ne(0).any(), stage="training")
    live = live.with_columns(whole=pl.col("terminated") | (pl.col("truncated") & ~is_last))
    episodes = live.group_by("agent", "lesson", "episode").agg(
        pl.col("whole").any(), pl.col("received").max(), score=pl.col("reward").sum()
    )
    return episodes.filter("whole").sort("received")

"""What an experiment measured, and the same as plain numbers."""

import itertools
import json
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from basiltamer.analysis.experiment_baseline import compare
from basiltamer.analysis.experiment_file import Experiment
from basiltamer.analysis.means import mean_and_reach
from basiltamer.learning.feedback import Floats


class Mean(NamedTuple):
    """A mean over seeds with its 95% Student interval, which one seed leaves with no width."""

    mean: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, samples: Floats) -> "Mean":
        mean, reach = mean_and_reach(samples)
        margin = np.nan_to_num(reach)
        return cls(mean, mean - margin, mean + margin)


@dataclass(frozen=True)
class Result:
    """Of one algorithm in one condition.

    Attributes:
        scores: (seeds,).
        curves, presses: (seeds, marks).
        human_weights: (seeds, marks) NaN unless the algorithm combines feedback with reward.
        oracle_scores: (seeds,) what the first group's judge scores by itself, on the same games.
    """

    condition: str
    label: str
    scores: Floats
    curves: Floats
    presses: Floats
    human_weights: Floats
    oracle_scores: Floats


@dataclass(frozen=True)
class Results:
    algorithms: list[Result]
    """Condition by condition."""

    @property
    def oracle_scores(self) -> Floats:
        """Those of the first condition."""
        return self.algorithms[0].oracle_scores


def summarise(experiment: Experiment, results: Results) -> dict[str, Any]:
    """The results as plain numbers, with the settings that gave them."""
    unit, rows = "seconds" if experiment.seconds else "episodes", []
    baselines = {r.condition: r for r in results.algorithms if r.label == experiment.baseline}
    for result in results.algorithms:
        curve = {unit: experiment.marks.tolist(), "presses": result.presses.mean(0).tolist()}
        row = {
            "condition": result.condition,
            "algorithm": result.label,
            **_plain(result.scores),
            "scores": result.scores.tolist(),
            "final": _plain(result.curves[:, -1]),
            "presses": result.presses[:, -1].mean(),
            "oracle": _plain(result.oracle_scores),
            "curve": curve | _plain(result.curves),
        }
        if not np.isnan(result.human_weights).any():
            row["human_weight"] = _plain(result.human_weights, "mean")
        if baseline := baselines.get(result.condition):
            row["against_baseline"] = compare(experiment.marks, result.curves, baseline.curves)
        if experiment.target is not None:
            there = result.curves >= experiment.target - 1e-9
            marks = experiment.marks[there.argmax(1)]
            row["reached"] = np.where(there.any(1), marks, np.array(None)).tolist()
        rows.append(row)
    return {
        "results": rows,
        "oracle_score": results.oracle_scores.mean(),
        "unit": unit,
        "simulated": True,
        "settings": json.loads(experiment.model_dump_json(exclude={"conditions"}))
        | {
            "conditions": [
                c.model_dump(mode="json", exclude_unset=True) for c in experiment.conditions
            ]
        },
    }


def by_condition(summary: dict[str, Any]) -> dict[str, list[dict[str, Any]]]:
    """A summary's rows under the names of their conditions."""
    groups = itertools.groupby(summary["results"], lambda row: row["condition"])
    return {name: list(rows) for name, rows in groups}


def _plain(samples: Floats, name: str = "score") -> dict[str, Any]:
    means = (mean.tolist() for mean in Mean.of(samples))
    return dict(zip((name, "low", "high"), means, strict=True))

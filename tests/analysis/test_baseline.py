import numpy as np
import pytest
from pydantic import ValidationError

from basiltamer.analysis.experiment import Experiment, run_experiment, summarise
from basiltamer.analysis.experiment_baseline import compare
from basiltamer.analysis.experiment_plot import plot_curves

MARKS = np.array([10.0, 20, 30, 40])


def test_a_curve_that_rises_twice_as_fast_needs_half_as_long():
    baseline = MARKS * np.random.default_rng(0).uniform(0.5, 1.5, (20, 1))
    faster, slower = (compare(MARKS, pace * baseline, baseline) for pace in (2, 0.5))
    assert list(faster["reached"].values()) == pytest.approx([20] * 3)
    assert list(faster["ratio"].values()) == pytest.approx([2] * 3)
    assert set(slower["reached"].values()) == {None}


def test_an_experiment_reports_weights_and_compares_with_its_baseline(tmp_path):
    settings = Experiment(
        task="keepaway",
        algorithms=["sarsa-lambda", {"name": "annealed-sarsa-lambda", "human": "tamer"}],
        parts={"annealing": 0.5},
        baseline="sarsa-lambda",
        between_episodes=True,
        episodes=4,
        points=2,
        seeds=2,
    )
    summary = summarise(settings, run_experiment(settings, 1))
    plain, annealed = summary["results"]
    assert (plain["curve"]["episodes"], plain["against_baseline"]["ratio"]["value"]) == ([2, 4], 1)
    assert annealed["human_weight"]["mean"] == [0.5**2, 0.5**4]
    assert "human_weight" not in plain
    plot_curves(summary, tmp_path / "curves.svg")
    assert "weight on feedback" in (tmp_path / "curves.svg").read_text()


def test_an_unknown_baseline_is_refused():
    with pytest.raises(ValidationError, match="the baseline must be one of crowd-basil"):
        Experiment(task="tetris", baseline="tamer")

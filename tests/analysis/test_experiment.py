import pytest

from basiltamer.analysis.classroom import Classroom
from basiltamer.analysis.experiment import Experiment, run_experiment
from basiltamer.learning.algorithms import Algorithm
from basiltamer_client.oracles.habits import Group
from basiltamer_client.tasks.catalog import load_task
from tests.harness import basil_json

GENEROUS = """
task = "tetris"
algorithms = ["tamer", "basiltamer", "crowd-basil"]
seeds = 3
episodes = 6
games = 4
[[crowd]]
circumstance = "generous"
offset = 5.0
"""


def test_an_offset_defeats_tamer_and_neither_of_the_others(tmp_path):
    (tmp_path / "e.toml").write_text(GENEROUS)
    summary = basil_json("experiment", "e.toml", "--plot", "curves.svg", cwd=tmp_path)
    tamer, *others = summary["results"]
    assert tamer["score"] < 5
    for result in others:
        assert result["low"] < result["score"] < result["high"]
        assert result["score"] > 0.7 * summary["oracle_score"]
    assert "simulated trainer" in (tmp_path / "curves.svg").read_text()


def test_the_same_seeds_give_the_same_numbers_on_any_number_of_cores():
    crowd = [{"trainers": 3, "noise": 1.0, "delay": 0.8}]
    settings = Experiment(task="tetris", seeds=2, seconds=40, points=2, games=1, crowd=crowd)
    alone, shared = (run_experiment(settings, jobs).algorithms[0] for jobs in (1, 2))
    assert alone.curves.tolist() == shared.curves.tolist()
    assert alone.scores.tolist() == alone.curves[:, -1].tolist()


def room(seed=0, **group):
    return Classroom("tetris", load_task("tetris"), Algorithm(), [Group(**group)], seed)


@pytest.mark.parametrize("seed", range(3))
def test_scaling_or_shifting_all_presses_changes_no_action(seed):
    def played(unit, shift):
        taught = room(seed, trainers=3, gain=unit, noise=unit, offset=shift, offset_spread=unit)
        taught.teach_until(60)
        return taught.replay.features.tolist()

    assert played(1, 0) == played(1000, 0) == played(1, 1000)


def test_a_late_joiner_presses_only_from_then_on():
    late = room(joins=30)
    late.teach_until(40)
    assert late.replay.presses == 10

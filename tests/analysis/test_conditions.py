"""Experiments with several conditions, and offline ones."""

from pathlib import Path

import pytest

from basiltamer.analysis.classroom import Classroom
from basiltamer.analysis.experiment import Experiment, run_experiment
from basiltamer.analysis.playback import Playback, record
from basiltamer.learning.algorithms import Algorithm
from basiltamer.settings_file import read_settings
from basiltamer_client import InvalidInput
from basiltamer_client.oracles.habits import Group
from basiltamer_client.tasks.catalog import load_task
from tests.harness import basil, basil_json

FILES = Path(__file__).parents[2] / "examples" / "experiments" / "dissertation"
GRID = """
task = "gridworld"
algorithms = ["tamer", "basil"]
seeds = 2
episodes = 4
target = 0.89
[[crowd]]
noise = 0.1
[[conditions]]
name = "all heard"
[[conditions]]
silence = 0.5
algorithms = ["sabl"]
[grid]
offset = [0, 0.5]
"""


def read(tmp_path, text):
    (tmp_path / "e.toml").write_text(text)
    return read_settings(tmp_path / "e.toml", Experiment)


def test_the_grid_runs_in_each_condition(tmp_path):
    conditions = read(tmp_path, GRID).spelled_out()
    assert [(c.name, c.algorithms[0].label, c.crowd) for c in conditions] == [
        ("all heard, offset 0", "tamer", [Group(noise=0.1)]),
        ("all heard, offset 0.5", "tamer", [Group(noise=0.1, offset=0.5)]),
        ("silence 0.5, offset 0", "sabl", [Group(noise=0.1, silence=0.5)]),
        ("silence 0.5, offset 0.5", "sabl", [Group(noise=0.1, silence=0.5, offset=0.5)]),
    ]


def test_some_conditions_alone_give_the_same_numbers_as_among_all(tmp_path):
    among_all = run_experiment(read(tmp_path, GRID), 1).algorithms
    arguments = "e.toml", "--only", "Offset 0", "--seeds", 1, "--plot", "p.svg"
    rows = basil_json("experiment", *arguments, "--jobs", 1, cwd=tmp_path)["results"]
    expected = [result for result in among_all if result.condition.endswith("offset 0")]
    assert [(r["condition"], r["algorithm"], r["curve"]["score"]) for r in rows] == [
        (result.condition, result.label, result.curves[0].tolist()) for result in expected
    ]
    assert rows[0]["reached"] == [1 + [s > 0.88 for s in rows[0]["curve"]["score"]].index(True)]
    assert "silence 0.5, offset 0" in (tmp_path / "p.svg").read_text()


def test_one_seed_is_shown_without_an_interval(tmp_path):
    read(tmp_path, GRID)
    arguments = "e.toml", "--only", "all heard, offset 0.5", "--seeds", 1, "--jobs", 1
    shown = basil("experiment", *arguments, cwd=tmp_path).stdout
    assert "tamer" in shown
    assert "one seed" in shown
    assert "interval" not in shown


def test_a_name_alone_means_what_was_published_on_the_task():
    def first(task, algorithm):
        [entrant] = Experiment(task=task, algorithms=[algorithm]).algorithms
        return entrant.label, entrant.rate, entrant.epsilon, entrant.task_options

    eight = {"features": "changes"}
    assert first("tetris", "tamer") == ("tamer", 0.01, 0, {})
    assert first("Gridworld", "TAMER") == ("tamer", 0.1, 0.05, eight)
    assert first("gridworld", {"name": "tamer", "rate": 0.01}) == (
        "tamer rate=0.01",
        0.01,
        0.05,
        eight,
    )


@pytest.mark.parametrize(
    ("name", "offset", "episodes"),
    [
        ("basil", 2.0, 30),
        ("basil", -2.0, 30),
        ("tamer", 2.0, 250),  # It starts well, and takes to the lava later.
        ("tamer", -2.0, 20),
        ("sabl", 2.0, 20),
        ("sabl", -2.0, 20),
    ],
)
def test_only_basil_bears_a_large_offset_in_the_gridworld(name, offset, episodes):
    crowd = [Group(offset=offset, noise=0.3)]
    settings = Experiment(
        task="gridworld", algorithms=[name], crowd=crowd, seeds=2, episodes=episodes
    )
    score = run_experiment(settings, 1).algorithms[0].scores.mean()
    assert score > 0.88 if name == "basil" else score < 0.5


def test_what_ignores_presses_is_run_once_for_all_conditions():
    settings = Experiment(
        task="gridworld", algorithms=["q-learning"], seeds=1, episodes=3, grid={"noise": [0, 1, 2]}
    )
    totals = []
    results = run_experiment(settings, 1, lambda _, total: totals.append(total))
    assert (totals[0], len(results.algorithms)) == (2, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[grid]\nofset = [1]", "grid.ofset is no key"),
        ("[grid]\nnoise = [0, -1]", "'noise -1', noise: .* 0"),
        ("[grid]\nnoise = []", "grid.noise: .* at least 1"),
        ("[grid]\nnoise = [1, 1.0]", "two conditions have the name 'noise 1'"),
        ("[grid]\nnoise = [1]\n[[conditions]]\nnoise = 2", "noise is set both"),
        (f"[grid]\nnoise = {[*range(999)]}\ngain = {[*range(999)]}", "1,000 conditions at most"),
        ("seeds = 10000\nepisodes = 100000", "10,000,000 times at most"),
        ("[[conditions]]\nofset = 1", r"conditions\[1\].ofset \(did you mean offset"),
        ("[[conditions]]\nalgorithms = ['x']", r"conditions\[1\].algorithms\[1\]: unknown"),
        ("recorded_by = 'tamer'", "recorded_by needs seconds"),
        ("algorithms = ['sabl']", "sabl learns a table"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_bad_file_is_refused_before_anything_runs(tmp_path, text, message):
    with pytest.raises(InvalidInput, match=message):
        run_experiment(read(tmp_path, 'task = "tetris"\n' + text), 1, pytest.fail)


def test_an_unknown_condition_is_refused(tmp_path):
    with pytest.raises(InvalidInput, match="they are all heard, offset 0; "):
        read(tmp_path, GRID).spelled_out(["offset 5"])


@pytest.mark.parametrize(("name", "count"), [("table-5.3", 21), ("gridworld-grid", 240)])
def test_the_published_grids_are_whole(name, count):
    assert len(read_settings(FILES / f"{name}.toml", Experiment).spelled_out()) == count


def test_playing_a_session_back_teaches_what_the_session_did():
    task, agent, crowd = load_task("tetris"), Algorithm(name="basiltamer"), [Group(noise=1.0)]
    live = Classroom("tetris", task, agent, crowd, 0)
    live.teach_until(70)
    offline = Playback(task, agent, record("tetris", task, agent, crowd, 0, 100), 0)
    offline.teach_until(70)
    assert offline.policy.layers[0].weights.tolist() == live.policy.layers[0].weights.tolist()


def test_two_recordings_at_once_need_an_offset_each():
    settings = Experiment(
        task="tetris",
        recorded_by="basiltamer",
        algorithms=["basiltamer", {"name": "basiltamer", "bias": "circumstance"}],
        crowd=[Group(circumstance="kind", offset=20.0), Group(circumstance="harsh", offset=-20.0)],
        seeds=2,
        seconds=100,
        points=2,
    )
    one, each = run_experiment(settings, 1).algorithms
    assert each.presses.tolist() == [[100, 200]] * 2
    assert each.scores.min() > 10 * one.scores.max() + 20

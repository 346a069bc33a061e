import os
import signal
import subprocess

import numpy as np

from tests.harness import BASIL, basil_json, eventually, is_running


def offsets(result):
    return [
        np.mean(
            [source["offset"] for source in result["sources"] if source["circumstance"] == name]
        )
        for name in ("harsh", "neutral", "generous")
    ]


def test_tetris(tmp_path, location):
    options = "--task", "tetris", "--seconds", 12, "--speed", 200, "--store", location, "--seed", 0
    result = basil_json("demo", *options, cwd=tmp_path)
    assert result["presses"] == result["presses_acknowledged"] == result["presses_stored"] > 0
    assert result["score"] >= 0.7 * result["oracle_score"]
    assert offsets(result) == sorted(offsets(result))


def test_bowling_finds_the_circumstances_order(tmp_path):
    result = basil_json("demo", "--seconds", 10, "--seed", 0, cwd=tmp_path)
    assert result["presses_acknowledged"] == result["presses_stored"] > 0
    assert offsets(result) == sorted(offsets(result))
    assert not list(tmp_path.iterdir())


def test_ctrl_c_leaves_no_process_behind(tmp_path):
    command = [BASIL, "demo", "--task", "tetris", "--seconds", "100"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as demo:
        next(line for line in demo.stderr if "presses" in line)
        family = subprocess.check_output(["pgrep", "-s", str(demo.pid)], text=True).split()
        os.killpg(demo.pid, signal.SIGINT)
        assert "Traceback" not in demo.stderr.read()
    assert (demo.returncode, len(family) >= 5) == (130, True)
    eventually(lambda: not any(map(is_running, family)))

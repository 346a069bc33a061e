"""The embedded store under faults, and on its way to Redis."""

import contextlib
import functools
import os
import signal
import sqlite3
import subprocess

from tests.faults.crowd import FEATURES, Crowd, stored_presses, study
from tests.faults.disk import small_disk
from tests.harness import BASIL, RedisServer, Served, basil, basil_json, eventually, is_running

ROLES = "--role", "api", "--role", "learner", "--role", "estimator"


def test_a_full_disk(tmp_path):
    def read_a_backup(name):
        copy = BASIL, "copy", "--store", disk.folder, "--to", tmp_path / "backup"
        subprocess.run([*disk.launcher, *copy], check=True)
        return stored_presses(str(tmp_path / "backup"), name)

    with small_disk(tmp_path / "disk") as disk:
        options = *ROLES, "--admin-token-file", tmp_path / "token"
        served = Served(tmp_path, study("s"), store=str(disk.folder), options=options)
        served.launcher = disk.launcher
        with (
            served,
            Crowd(served.address, served.token, ["s"], 8, read_a_backup) as crowd,
            crowd.teaching(),
            disk.full(),
        ):
            eventually(lambda: served.metric("api", "basil_refusals_total", code="UNAVAILABLE") > 8)
            assert served.metric("learner", "basil_store_fullness") > 0.99


def test_a_crash_a_misfitting_file_a_damaged_checkpoint_and_a_move_to_redis(tmp_path):
    served = Served(tmp_path, study("s"), options=ROLES)
    with contextlib.ExitStack() as stack:
        redis = stack.enter_context(RedisServer(tmp_path))
        token = stack.enter_context(served).token
        crowd = Crowd(served.address, token, ["s"], 8, lambda s: stored_presses(served.store, s))
        stack.enter_context(crowd)
        serve = functools.partial(basil, "serve", "--store", served.store, "--port", 0)

        with crowd.teaching():
            version = eventually(lambda: (v := crowd.client.policy("s").version) > 9 and v)
            pids = [served.process.pid, *served.ready["pids"].values()]
            for pid in pids:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            eventually(lambda: not any(map(is_running, pids)))
            served.__exit__()

            (misfit := tmp_path / "misfit.toml").write_text(study("s").replace(str(FEATURES), "3"))
            assert f"changes the task, which was features = {FEATURES}" in serve(misfit).stderr
            with contextlib.closing(sqlite3.connect(f"{served.store}/basil.sqlite")) as file, file:
                damage = "UPDATE records SET value = substr(value, 2) WHERE name = 'policy:main'"
                assert file.execute(damage).rowcount == 1
            served.__enter__()
        policy = crowd.client.policy("s")
        assert policy.version > version
        assert policy.layers[0].weights.ravel()[0] > 0.7

        with crowd.teaching():
            served.__exit__()
            moved = basil_json("copy", "--store", served.store, "--to", redis.url)
            assert (moved["links_kept"], moved["studies"]["s"]["outgrown"]) == (True, False)
            served.store = redis.url
            served.__enter__()
        assert crowd.client.policy("s").version > policy.version

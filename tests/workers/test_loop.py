import signal
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from basiltamer.store.opening import open_store
from basiltamer.study import register
from basiltamer.study_file import StudyFile
from basiltamer.workers import lease
from basiltamer.workers.loop import run_jobs
from basiltamer_client import Unreachable


def test_one_studys_failure_spares_the_others_and_a_wrapped_ctrl_c_ends_all(tmp_path, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    store, stepped = open_store(str(tmp_path)), []
    studies = [register(store, StudyFile(name=n, task={"features": 1})) for n in ("bad", "good")]

    class Job:
        def __init__(self, store, study, agent):
            self.name = study.name

        def step(self):
            stepped.append(self.name)
            if self.name == "bad":
                raise RuntimeError
            if len(stepped) == 4:
                raise SystemError from KeyboardInterrupt()
            return 0.0

    with pytest.raises(KeyboardInterrupt):
        run_jobs("learner", Job, str(tmp_path), studies, lambda: None)
    assert stepped == ["bad", "good", "good", "good"]
    assert store.get("good", "lease:learner:main").value == b""


IN_A_CALLBACK = """
import ctypes, os, signal, sys, time
from basiltamer.store.opening import open_store
from basiltamer.study import stored_study
from basiltamer.workers.loop import run_jobs

@ctypes.CFUNCTYPE(None)
def compiling():
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(60)

signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
studies = [stored_study(open_store(sys.argv[1]), "s")]
run_jobs("learner", lambda *_: compiling(), sys.argv[1], studies, print)
"""


def test_sigterm_inside_a_compilers_callback_ends_a_worker_in_silence(tmp_path):
    register(store := open_store(str(tmp_path)), StudyFile(name="s", task={"features": 1}))
    command = [sys.executable, "-c", IN_A_CALLBACK, tmp_path]
    done = subprocess.run(command, capture_output=True, timeout=50)
    assert (done.returncode, done.stderr) == (0, b"")
    assert store.get("s", "lease:learner:main").value == b""


@pytest.mark.parametrize("seed", range(20))
def test_leases_spread_evenly_and_then_stay(tmp_path, seed):
    rng, store = np.random.default_rng(seed), open_store(str(tmp_path))
    store._select("PRAGMA synchronous = OFF")
    count, crew = rng.integers(1, 12), rng.integers(2, 5)
    workers = [[lease.Lease(store, "s", f"{n}") for n in range(count)] for _ in range(crew)]

    def holdings():
        for worker in rng.permutation(crew):
            lease.tend_all(workers[worker], relieving=True)
        return np.array([[one.held for one in worker] for worker in workers])

    *_, settled, later = (holdings() for _ in range(count + 4))
    assert (settled.sum(axis=0) == 1).all()
    assert np.ptp(settled.sum(axis=1)) <= 1
    assert (settled == later).all()


def test_an_outage_of_the_store_does_not_make_a_lease_lapse(tmp_path, monkeypatch):
    def fail(*_):
        raise Unreachable("down")

    store, now = open_store(str(tmp_path)), 0.0
    monkeypatch.setattr(lease, "time", SimpleNamespace(monotonic=lambda: now))
    holder, standby = (lease.Lease(store, "s", "learner:main") for _ in range(2))
    lease.tend_all([holder, standby], relieving=False)
    with monkeypatch.context() as outage:
        outage.setattr(store, "get", fail)
        now += 60
        lease.tend_all([standby], relieving=False)
    standby.tend()
    assert (holder.held, standby.held) == (True, False)

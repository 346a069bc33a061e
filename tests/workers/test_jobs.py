"""The learner and the estimator, stepped by hand on a real store."""

import gc
import weakref

import numpy as np
import pytest

from basiltamer.learning.agent import make_learner, make_replay
from basiltamer.store.control import Control
from basiltamer.store.estimates import read_estimate
from basiltamer.store.opening import open_store
from basiltamer.store.port import Append
from basiltamer.store.records import AgentRecord, Superseded
from basiltamer.study import register, stream_of
from basiltamer.study_file import StudyFile
from basiltamer.workers import estimator, lease, log
from basiltamer.workers.estimator import EstimatorJob
from basiltamer.workers.learner import LearnerJob
from basiltamer_client import InvalidInput
from basiltamer_proto.v1 import learner_pb2 as pb
from basiltamer_proto.v1.stored_pb2 import Checkpoint, LoggedSegment, Progress, StoredEstimate
from basiltamer_proto.v1.studies_pb2 import Event
from tests.harness import eventually

GOAL = np.array([1.0, -2.0])


class Bench:
    def __init__(self, location, **settings):
        self.store, self.lessons = open_store(location), 0
        self.define(**settings)

    def define(self, **settings):
        file = StudyFile.model_validate({"name": "s", "task": {"features": 2}} | settings)
        self.study = register(self.store, file)

    def teach(self, trainer, goal=GOAL, offset=0.0, presses=40, size=1):
        self.lessons += 1
        rows = np.random.default_rng(self.lessons).normal(size=(presses, 2))
        segment = pb.Segment(
            step_times=range(presses),
            features=(size * rows).ravel().tolist(),
            actions=[0] * presses,
            press_times=range(presses),
            press_values=rows @ goal + offset,
        )
        name = str(self.lessons)
        lesson = pb.OpenLesson(
            agent="main", lesson=name, trainer=trainer, circumstance="default", turn_based=True
        )
        payload = LoggedSegment(lesson=lesson, segment=segment).SerializeToString()
        self.store.append("s", [Append(stream_of("default"), name, 1, payload)])

    def start(self):
        self.jobs = [job(self.store, self.study, "main") for job in (LearnerJob, EstimatorJob)]

    def settle(self):
        """The policy's version and weights, once the jobs have done all there is."""

        def settled():
            for job in self.jobs:
                job.step()
            progress, control = self.record(Progress), Control(self.store, "s")
            control.refresh()
            current = progress.basis == self.study.basis("main", control)
            return current and progress.idle and sum(progress.cursors.values()) == self.lessons

        eventually(settled)
        policy = self.record(Checkpoint).policy
        return policy.version, np.array(policy.layers[-1].weights)

    def record(self, kind):
        record = AgentRecord(self.store, "s", "main", kind)
        record.refresh()
        return record.message


@pytest.mark.parametrize("algorithm", ["basiltamer", "crowd-basil"])
def test_an_estimate_corrects_presses_that_were_learned_before_it(location, algorithm):
    bench = Bench(location, algorithm=algorithm)
    bench.start()
    bench.teach("t", offset=50)
    for _ in range(3):
        bench.jobs[0].step()
    np.testing.assert_allclose(bench.settle()[1], GOAL, atol=0.05)


def test_a_restart_learns_no_press_twice_and_misses_none(location, tmp_path):
    restarted, steady = (Bench(at, algorithm="tamer") for at in (location, str(tmp_path / "b")))
    for bench in restarted, steady:
        bench.start()
        bench.teach("t")
        version, _ = bench.settle()
        bench.teach("t")
    restarted.start()
    later, weights = restarted.settle()
    np.testing.assert_allclose(weights, steady.settle()[1], rtol=1e-5)
    assert later > version


def test_a_damaged_checkpoint_is_rebuilt_with_a_higher_version(location):
    bench = Bench(location, algorithm="tamer")
    bench.start()
    bench.teach("t")
    version, weights = bench.settle()
    assert bench.store.swap("s", "policy:main", version, b"damaged")
    bench.start()
    eventually(lambda: bench.jobs[0].step() is None or bench.record(Checkpoint).presses)
    later, rebuilt = bench.settle()
    np.testing.assert_allclose(rebuilt, weights, rtol=1e-5)
    assert later > version


def test_a_learner_that_wakes_after_another_took_over_cannot_publish(location):
    bench = Bench(location, algorithm="tamer")
    bench.start()
    sleeper = bench.jobs[0]
    bench.start()
    with pytest.raises(Superseded):
        sleeper.step()


def test_muting_rebuilds_the_agent_without_that_trainer(location):
    bench = Bench(location, algorithm="basiltamer")
    bench.start()
    bench.teach("sincere")
    bench.teach("contrary", -GOAL, presses=200)
    assert bench.settle()[1] @ GOAL < 0
    Control(bench.store, "s").add(Event(mute="contrary"))
    with pytest.raises(Superseded):
        bench.jobs[0].step()
    bench.start()
    np.testing.assert_allclose(bench.settle()[1], GOAL, atol=1e-3)


def test_another_algorithm_is_rebuilt_from_the_same_log(location):
    bench = Bench(location, algorithm="tamer")
    bench.start()
    bench.teach("t", offset=9)
    bench.settle()
    bench.define(algorithm="basiltamer")
    bench.start()
    np.testing.assert_allclose(bench.settle()[1], GOAL, atol=1e-3)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"task": {"features": 3}}, "changes the task, which was features = 2"),
        ({"scale": [-1, 1]}, "changes the scale"),
        ({"circumstances": {"lab": {}}}, "drops the circumstance 'default'"),
    ],
)
def test_a_study_file_may_change_until_it_has_lessons(tmp_path, change, cause):
    bench = Bench(str(tmp_path), **change)
    bench.define()
    bench.teach("t")
    with pytest.raises(InvalidInput, match=cause):
        bench.define(**change)


def test_a_lease_passes_on_when_released_or_no_longer_renewed(location, monkeypatch):
    store = open_store(location)
    first, second = (lease.Lease(store, "s", "learner:main") for _ in range(2))

    def holders():
        second.tend()
        first.tend()
        return first.held, second.held

    first.tend()
    assert holders() == (True, False)
    first.release()
    assert holders() == (False, True)
    monkeypatch.setattr(lease, "LAPSE_SECONDS", 0.05)
    eventually(lambda: first.tend() or first.held)
    second.confirm()
    assert not second.held


@pytest.mark.parametrize("algorithm", ["tamer", "basiltamer", "crowd-basil"])
def test_a_full_replay_is_shortened_and_the_agent_goes_on(tmp_path, algorithm):
    bench = Bench(str(tmp_path), algorithm=algorithm, replay_megabytes=1)
    bench.start()
    for n in range(12):
        bench.teach(f"t{n % 3}", presses=2500)
        if n % 6 == 5:
            np.testing.assert_allclose(bench.settle()[1], GOAL, atol=0.05)
    for job in bench.jobs:
        assert job._log.forgettings
        assert job._log.replay.nbytes <= 10**6
    bench.start()
    bench.teach("late")
    np.testing.assert_allclose(bench.settle()[1], GOAL, atol=0.05)
    assert bench.record(Checkpoint).presses == 12 * 2500 + 40


def test_a_replaced_deep_learner_is_freed_at_once(tmp_path):
    study = Bench(str(tmp_path), algorithm={"name": "crowd-basil", "model": "deep"}).study
    algorithm = study.algorithm("main")
    replay = make_replay(algorithm, study.shape)
    gc.disable()
    try:
        replaced = weakref.ref(make_learner(algorithm, replay, np.random.default_rng(0)))
        assert replaced() is None
    finally:
        gc.enable()


def test_an_estimator_that_is_behind_estimates_as_the_presses_multiply(tmp_path, monkeypatch):
    monkeypatch.setattr(log, "_READING_SECONDS", 0)
    monkeypatch.setattr(log, "_MOST_ENTRIES", 8)
    monkeypatch.setattr(estimator, "_PERIOD_SECONDS", 0)
    bench = Bench(str(tmp_path))
    bench.start()
    bench.teach("t")
    bench.settle()
    for _ in range(36):
        bench.teach("t")
    heard = set()

    def caught_up():
        bench.jobs[1].step()
        heard.add(int(read_estimate(bench.record(StoredEstimate)).heard.sum()) // 40)
        return 37 in heard

    eventually(caught_up)
    assert heard - {1} == {9, 33, 37}


def test_an_agent_that_absurd_features_reached_first_starts_afresh(tmp_path):
    bench = Bench(str(tmp_path), algorithm="tamer")
    bench.start()
    bench.teach("hostile", 0 * GOAL, offset=1, presses=60, size=1e12)
    assert np.abs(bench.settle()[1]).max() > 1e6
    bench.teach("honest", presses=500)
    np.testing.assert_allclose(bench.settle()[1], GOAL, atol=0.05)

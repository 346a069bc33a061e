"""Makes the seeded inputs of `benchmarks.commands`.

It runs as a process of its own, as a command's peak memory would count that of its parent.
"""

import sys
import time

import numpy as np
import polars as pl

from basiltamer.api.enrolment import Enrolment
from basiltamer.store.opening import open_store
from basiltamer.store.port import Append
from basiltamer.store.records import AgentRecord
from basiltamer.study import register, stream_of
from basiltamer.study_file import StudyFile
from basiltamer.workers.estimator import EstimatorJob
from basiltamer.workers.learner import LearnerJob
from basiltamer_proto.v1 import learner_pb2 as pb
from basiltamer_proto.v1.stored_pb2 import LoggedSegment, Progress
from basiltamer_proto.v1.studies_pb2 import EnrolRequest
from benchmarks.fit_speed import simulate

PACE, WIDTH = 20, 21
FILE = {
    "name": "speed",
    "task": {"features": WIDTH},
    "circumstances": {"dog": {}, "robot": {}},
    "flow": {},
}


def stored_study(location, trainers, seconds):
    """Each trainer sends a segment a second, of 20 steps and one press."""
    store = open_store(location)
    study, rng = register(store, StudyFile.model_validate(FILE)), np.random.default_rng(0)
    desk = Enrolment(store, study)
    people = [desk.enrol(EnrolRequest(recruit_id=f"id{n}", stage="end")) for n in range(trainers)]
    rows = rng.normal(size=(97, PACE, WIDTH))
    stock = [pb.Segment(features=one.ravel().tolist(), actions=[0] * PACE) for one in rows]
    for second in range(seconds):
        entries, times = [], (second + np.arange(PACE) / PACE).tolist()
        for one, n in zip(people, rng.integers(len(stock), size=trainers), strict=True):
            logged = LoggedSegment(segment=stock[n], received_at=second)
            whose = {name: getattr(one, name) for name in ("agent", "trainer", "circumstance")}
            logged.lesson.CopyFrom(pb.OpenLesson(lesson=one.trainer, **whose))
            logged.segment.step_times.extend(times)
            logged.segment.press_times.append(second + 0.92)
            logged.segment.press_values.append(rows[n, 8, 0] + rng.normal(0, 0.3))
            payload = logged.SerializeToString()
            entries.append(
                Append(stream_of(one.circumstance), str(one.number), second + 1, payload)
            )
        store.append(study.name, entries)
    learner, estimator = (job(store, study, "main") for job in (LearnerJob, EstimatorJob))
    progress = AgentRecord(store, study.name, "main", Progress)
    while not progress.message.idle:
        time.sleep(min(learner.step(), estimator.step()))
        progress.refresh()


def rated_items(path, raters, items):
    simulate(raters, items, seed=0)[0].write_csv(path)


def rated_steps(path, trainers, steps):
    """So many steps each, a second apart, and half of them rated."""
    rng = np.random.default_rng(0)
    who = np.arange(trainers).repeat(steps)
    rows = rng.normal(size=(len(who), WIDTH))
    values = rng.normal(size=trainers)[who] + rows[:, 0] + rng.normal(0, 0.3, len(who))
    values[rng.random(len(who)) < 0.5] = np.nan
    table = {"trainer": who, "time": np.tile(np.arange(steps), trainers), "value": values}
    features = {f"x{n}": column for n, column in enumerate(rows.T, 1)}
    pl.DataFrame(table | features, nan_to_null=True).write_csv(path, float_precision=3)


if __name__ == "__main__":
    name, path, *sizes = sys.argv[1:]
    globals()[name](path, *map(int, sizes))

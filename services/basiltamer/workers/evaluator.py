"""The evaluator role: plays the newest policy greedily, with time that the others leave over."""

import os
import secrets
import statistics
import time
from collections.abc import Callable

from basiltamer import metrics
from basiltamer.deployment import Deployment
from basiltamer.store.port import Store
from basiltamer.store.records import AgentRecord
from basiltamer.store.snapshots import Snapshots
from basiltamer.study import Study
from basiltamer.workers.loop import run_jobs
from basiltamer_client.sdk.policy_wire import human_weight, read_policy
from basiltamer_client.tasks.catalog import served_task
from basiltamer_client.tasks.core import Run, play_greedily
from basiltamer_proto.v1.learner_pb2 import Score
from basiltamer_proto.v1.stored_pb2 import Checkpoint, Scores, Snapshot

_MOST_GAMES = 20
_WORK_SECONDS = 0.3
"""No further game begins after this."""
_REST_PER_SECOND_OF_WORK = 4.0
_POLL_SECONDS = 1.0
_MOST_SCORES = 1000


class EvaluatorJob:
    def __init__(self, store: Store, study: Study, agent: str) -> None:
        self._study, self._labels = study, (study.name, agent)
        self._checkpoint = AgentRecord(store, *self._labels, Checkpoint)
        self._scores = AgentRecord(store, *self._labels, Scores)
        self._scores.claim()
        self._snapshots = Snapshots(store, *self._labels)
        self._run: Run | None = None
        self._scored_revision = 0

    def step(self) -> float:
        """Past policies go first, so that a curve has no gaps however far behind this is."""
        self._checkpoint.refresh()
        checkpoint, past = self._checkpoint.message, self._scores.message
        if checkpoint.basis.fingerprint != self._study.description.fingerprint:
            return _POLL_SECONDS
        position, began = past.snapshots_scored, time.process_time()
        if waiting := self._snapshots.next_after(position):
            position, snapshot = waiting
        elif self._scored_revision != self._checkpoint.revision:
            snapshot = Snapshot(
                at=time.time(), presses=checkpoint.presses, policy=checkpoint.policy
            )
        else:
            return _POLL_SECONDS
        score = self._score(snapshot)
        same_task = past.basis.fingerprint == checkpoint.basis.fingerprint
        history = list(past.scores) if same_task else []
        if len(history) >= _MOST_SCORES:
            history = history[::2]
        history = sorted([*history, score], key=lambda one: one.at)
        self._scores.write(
            Scores(basis=checkpoint.basis, scores=history, snapshots_scored=position)
        )
        metrics.GREEDY_SCORE.labels(*self._labels).set(history[-1].score)
        if waiting:
            return 0.0
        self._scored_revision = self._checkpoint.revision
        return max(_POLL_SECONDS, _REST_PER_SECOND_OF_WORK * (time.process_time() - began))

    def _score(self, snapshot: Snapshot) -> Score:
        self._run = self._run or served_task(self._study.description).start(secrets.randbits(31))
        began, returns = time.process_time(), []
        for total in play_greedily(self._run, read_policy(snapshot.policy)):
            returns.append(total)
            if len(returns) == _MOST_GAMES or time.process_time() - began > _WORK_SECONDS:
                break
        self._run.reset()
        return Score(
            at=snapshot.at,
            policy_version=snapshot.policy.version,
            presses=snapshot.presses,
            games=len(returns),
            score=statistics.fmean(returns),
            human_weight=human_weight(snapshot.policy),
        )


def run(deployment: Deployment, ready: Callable[[], None]) -> None:
    os.nice(10)
    playable = [study for study in deployment.studies if study.description.task]
    run_jobs("evaluator", EvaluatorJob, deployment.store, playable, ready)

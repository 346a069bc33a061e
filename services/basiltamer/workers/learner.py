"""The learner role: learns from the log with the newest estimate, and publishes policies."""

import time
from collections.abc import Callable

import numpy as np

from basiltamer import metrics
from basiltamer.deployment import Deployment
from basiltamer.learning.agent import make_learner
from basiltamer.learning.estimate import Estimate
from basiltamer.store.estimates import read_estimate
from basiltamer.store.port import Store
from basiltamer.store.records import AgentRecord
from basiltamer.store.snapshots import Snapshots
from basiltamer.study import Study
from basiltamer.workers.log import AgentLog
from basiltamer.workers.loop import run_jobs
from basiltamer_client.sdk.policy_wire import human_weight, read_policy, write_policy
from basiltamer_proto.v1.stored_pb2 import Checkpoint, Progress, StoredEstimate

_POLL_SECONDS = 0.02
_WORK_SECONDS = 0.1
_REST_PER_SECOND_OF_WORK, _LONGEST_REST_SECONDS = 3.0, 0.25
"""Once it has caught up. Many small reads cost more than a few large ones."""
_PUBLISH_SECONDS = {"linear": 0.04, "deep": 0.5}
_PROGRESS_SECONDS, _PROGRESS_SECONDS_PER_SOURCE = 0.25, 0.0003


class LearnerJob:
    def __init__(self, store: Store, study: Study, agent: str) -> None:
        self._labels, self._log = (study.name, agent), AgentLog(store, study, agent)
        self._algorithm = algorithm = study.algorithm(agent)
        self._begin()
        self._publish_seconds = _PUBLISH_SECONDS[algorithm.model or "linear"]
        self._checkpoint = AgentRecord(store, *self._labels, Checkpoint)
        self._progress = AgentRecord(store, *self._labels, Progress)
        self._estimate = AgentRecord(store, *self._labels, StoredEstimate)
        self._snapshots = Snapshots(store, *self._labels) if study.keeps_snapshots else None
        self._checkpoint.claim()
        self._progress.claim()
        self._resuming = self._checkpoint.message.basis == self._log.basis
        self._unpublished = not self._resuming
        self._adopted_revision = self._estimated_presses = 0
        self._adopted: Estimate | None = None
        self._published_at = self._reported_at = 0.0

    def step(self) -> float:
        if self._resuming:
            self._resume()
            return 0.0
        began, read = time.monotonic(), self._read()
        self._adopt()
        busy = self._learn()
        lag = time.time() - self._log.received_at if read or busy else 0.0
        metrics.LEARNER_LAG.labels(*self._labels).set(lag)
        if self._unpublished and time.monotonic() >= self._published_at + self._publish_seconds:
            self._publish()
        gap = _PROGRESS_SECONDS + _PROGRESS_SECONDS_PER_SOURCE * len(self._log.activity)
        if time.monotonic() >= self._reported_at + gap:
            self._report(busy)
        rest = min(_REST_PER_SECOND_OF_WORK * (time.monotonic() - began), _LONGEST_REST_SECONDS)
        return 0.0 if busy or self._log.behind else max(rest, _POLL_SECONDS)

    def _begin(self) -> None:
        log = self._log
        self._learner = make_learner(self._algorithm, log.replay, np.random.default_rng())
        self._forgettings, self._retractions = log.forgettings, log.replay.retractions

    def _read(self) -> bool:
        """A replay that was shortened or mended gets a new learner."""
        log, read = self._log, self._log.read()
        sound = self._retractions == log.replay.retractions
        if not sound or self._forgettings != log.forgettings:
            policy = self._learner.policy()
            self._begin()
            if sound:
                self._learner.resume(policy)
            if self._adopted:
                self._learner.adopt(self._adopted)
        return read

    def _resume(self) -> None:
        """Reads what the last policy had learned, without learning it twice."""
        checkpoint = self._checkpoint.message
        if not self._log.read(until=checkpoint.cursors):
            self._begin()
            self._learner.resume(read_policy(checkpoint.policy))
            self._resuming = False
            self._announce()

    def _adopt(self) -> None:
        """An estimate waits until we have read all that it saw, so that no press counts twice."""
        stored = self._estimate.message
        if self._adopted_revision == self._estimate.revision or stored.basis != self._log.basis:
            self._estimate.refresh()
            stored = self._estimate.message
        usable = stored.basis == self._log.basis and self._log.has_reached(stored.cursors)
        if usable and self._adopted_revision != self._estimate.revision:
            self._adopted = read_estimate(stored)
            self._learner.adopt(self._adopted)
            self._adopted_revision = self._estimate.revision
            self._estimated_presses = int(self._adopted.heard.sum())

    def _learn(self) -> bool:
        """Says whether work is left."""
        deadline = time.monotonic() + _WORK_SECONDS
        while self._learner.step():
            self._unpublished = True
            if time.monotonic() > deadline:
                return True
        return False

    def _publish(self) -> None:
        log, policy = self._log, write_policy(self._learner.policy())
        self._checkpoint.write(
            Checkpoint(
                basis=log.basis, cursors=log.cursors, presses=sum(log.replay.heard), policy=policy
            )
        )
        if self._snapshots:
            self._checkpoint.message.policy.version = self._checkpoint.revision
            self._snapshots.offer(self._checkpoint.message)
        self._unpublished, self._published_at = False, time.monotonic()
        self._announce()

    def _announce(self) -> None:
        metrics.POLICY_VERSION.labels(*self._labels).set(self._checkpoint.revision)
        if (weight := human_weight(self._checkpoint.message.policy)) is not None:
            metrics.HUMAN_WEIGHT.labels(*self._labels).set(weight)

    def _report(self, busy: bool) -> None:
        log, last = self._log, self._progress.message
        estimated = not log.replay.presses or self._estimated_presses == sum(log.replay.heard)
        idle = estimated and not (busy or self._unpublished)
        if (last.basis, dict(last.cursors), last.idle) != (log.basis, log.cursors, idle):
            sources = log.activity.values()
            self._progress.write(
                Progress(basis=log.basis, cursors=log.cursors, idle=idle, sources=sources)
            )
            self._reported_at = time.monotonic()


def run(deployment: Deployment, ready: Callable[[], None]) -> None:
    run_jobs("learner", LearnerJob, deployment.store, deployment.studies, ready)

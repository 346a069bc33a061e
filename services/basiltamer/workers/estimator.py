"""The estimator role: runs EM over the replay, again and again."""

import os
import time
from collections.abc import Callable

from basiltamer import metrics
from basiltamer.deployment import Deployment
from basiltamer.learning.agent import estimate_sources
from basiltamer.learning.estimate import Estimate
from basiltamer.store.estimates import write_estimate
from basiltamer.store.port import Store
from basiltamer.store.records import AgentRecord
from basiltamer.study import Study
from basiltamer.workers.log import AgentLog
from basiltamer.workers.loop import run_jobs
from basiltamer_client.sdk.policy_wire import read_policy
from basiltamer_proto.v1.stored_pb2 import Checkpoint, StoredEstimate

_POLL_SECONDS = 0.05
_PERIOD_SECONDS = 0.2
_PATIENCE_SECONDS, _PATIENCE_GROWTH = 5.0, 3
"""An estimate waits for the reading to catch up: for so much work, or so many times the presses."""
_GROWTH_BETWEEN_FRESH_STARTS = 2
"""Going on from the last estimate is quick, but can hold on to a mistake made on little data."""
_SHARE_OF_A_CORE = 1 / 3
_ADVANCE_SECONDS = 5.0
"""How much rest it may put off, so that presses after a quiet spell are estimated at once."""


class EstimatorJob:
    def __init__(self, store: Store, study: Study, agent: str) -> None:
        self._labels, self._log = (study.name, agent), AgentLog(store, study, agent)
        self._algorithm = study.algorithm(agent)
        self._checkpoint = AgentRecord(store, *self._labels, Checkpoint)
        self._record = AgentRecord(store, *self._labels, StoredEstimate)
        self._record.claim()
        self._previous: Estimate | None = None
        self._estimated_presses = self._network_presses = self._retractions = 0
        self._fresh_presses = 0
        self._due = self._rested_at = self._reading_seconds = 0.0

    def step(self) -> float:
        if (wait := self._due - time.monotonic()) > 0:
            return wait  # What has gathered by then is also read more cheaply.
        spent = time.thread_time()
        self._log.read()
        self._reading_seconds += time.thread_time() - spent
        if self._log.behind and not self._is_overdue():
            return 0.0
        if self._has_news():
            self._estimate()
        self._reading_seconds = 0.0
        return _POLL_SECONDS

    def _is_overdue(self) -> bool:
        """Not after a restart, as the first estimate must not know less than the one before."""
        grown = sum(self._log.replay.heard) >= _PATIENCE_GROWTH * self._estimated_presses
        return bool(self._previous) and (grown or self._reading_seconds >= _PATIENCE_SECONDS)

    def _has_news(self) -> bool:
        replay, deep = self._log.replay, self._algorithm.model == "deep"
        if self._retractions != (retractions := replay.retractions):
            self._previous, self._estimated_presses, self._retractions = None, 0, retractions
        presses = sum(replay.heard)
        if not replay.presses or (presses == self._estimated_presses and not deep):
            return False
        self._checkpoint.refresh()
        checkpoint = self._checkpoint.message
        if checkpoint.basis != self._log.basis:
            return False
        return presses > self._estimated_presses or checkpoint.presses > self._network_presses

    def _estimate(self) -> None:
        began, log, checkpoint = time.monotonic(), self._log, self._checkpoint.message
        policy, presses = read_policy(checkpoint.policy), sum(log.replay.heard)
        if presses >= _GROWTH_BETWEEN_FRESH_STARTS * self._fresh_presses:
            self._previous, self._fresh_presses = None, presses
        spent = time.thread_time()
        estimate = estimate_sources(self._algorithm, log.replay, policy, self._previous)
        seconds, spent = time.monotonic() - began, time.thread_time() - spent
        self._record.write(write_estimate(estimate, log.basis, log.cursors))
        self._previous, self._estimated_presses = estimate, presses
        self._network_presses = checkpoint.presses
        worked = spent + min(self._reading_seconds, spent)
        self._rested_at = max(self._rested_at, began) + worked / _SHARE_OF_A_CORE
        self._due = max(time.monotonic() + _PERIOD_SECONDS, self._rested_at - _ADVANCE_SECONDS)

        metrics.EM_SECONDS.labels(*self._labels).observe(seconds)
        metrics.EM_ITERATIONS.labels(*self._labels).set(estimate.iterations)
        metrics.EM_CONVERGED.labels(*self._labels).set(estimate.converged)
        offsets = estimate.circumstance_terms.offset.tolist()
        for circumstance, offset in zip(estimate.circumstances, offsets, strict=True):
            metrics.OFFSET.labels(*self._labels, circumstance).set(offset)


def run(deployment: Deployment, ready: Callable[[], None]) -> None:
    os.nice(5)  # Acknowledgements and policies go first.
    run_jobs("estimator", EstimatorJob, deployment.store, deployment.studies, ready)

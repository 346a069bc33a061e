"""Runs one kind of job for every agent whose lease this process holds."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol

from basiltamer import metrics
from basiltamer.processes import reraise_interruption
from basiltamer.store.opening import open_store
from basiltamer.store.port import Store
from basiltamer.store.records import Superseded
from basiltamer.study import Study
from basiltamer.workers.lease import RENEW_SECONDS, Lease
from basiltamer_client.sdk.errors import Unreachable

_SETBACK_SECONDS = 5.0
_log = logging.getLogger(__name__)


class Job(Protocol):
    def step(self) -> float:
        """Does a bounded piece of work, and returns the seconds until it wants to do more."""


MakeJob = Callable[[Store, Study, str], Job]


@dataclass
class _Slot:
    study: Study
    agent: str
    lease: Lease
    job: Job | None = None
    due: float = 0.0


def run_jobs(
    role: str, make: MakeJob, location: str, studies: list[Study], ready: Callable[[], None]
) -> None:
    store, stopping = open_store(location), threading.Event()
    slots = [
        _Slot(study, agent, Lease(store, study.name, f"{role}:{agent}"))
        for study in studies
        for agent in study.description.agents
    ]
    _tend(slots)
    with ThreadPoolExecutor(1) as background:
        tending = background.submit(_keep_tending, slots, stopping)
        try:
            for slot in slots:
                _step(slot, make, store)
            ready()
            while slots and not tending.done():
                slot = min(slots, key=lambda slot: slot.due)
                time.sleep(max(0.0, slot.due - time.monotonic()))
                _step(slot, make, store)
            tending.result()
        finally:
            stopping.set()


def _step(slot: _Slot, make: MakeJob, store: Store) -> None:
    """One agent's failure does not stop the others."""
    rest = 0.1
    try:
        slot.job = (slot.job or make(store, slot.study, slot.agent)) if slot.lease.held else None
        if slot.job:
            rest = slot.job.step()
    except Superseded as reason:
        _log.info("%s starts afresh: %s", slot.study.name, reason)
        slot.job = None
        with contextlib.suppress(Unreachable):
            slot.lease.confirm()
    except Unreachable as error:
        _log.warning("%s", error)
        rest = 1.0
    except Exception as error:
        reraise_interruption(error)
        _log.exception("the job of %s failed, and will start afresh", slot.study.name)
        slot.job, rest = None, _SETBACK_SECONDS
    slot.due = time.monotonic() + rest


def _keep_tending(slots: list[_Slot], stopping: threading.Event) -> None:
    while not stopping.wait(RENEW_SECONDS):
        _tend(slots)
    with contextlib.suppress(Unreachable):
        for slot in slots:
            slot.lease.release()


def _tend(slots: list[_Slot]) -> None:
    for slot in slots:
        with contextlib.suppress(Unreachable):
            slot.lease.tend()
        metrics.LEASE.labels(slot.study.name, slot.agent).set(slot.lease.held)

"""Runs one kind of job for every agent whose lease this process holds."""

import contextlib
import logging
import math
import os
import signal
import threading
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol, Self

from basiltamer import metrics
from basiltamer.processes import reraise_interruption
from basiltamer.store.opening import open_store
from basiltamer.store.port import Store
from basiltamer.store.records import Superseded
from basiltamer.store.roll import Roll
from basiltamer.study import Study
from basiltamer.workers.lease import RENEW_SECONDS, Lease, tend_all
from basiltamer.workers.memory import map_large_arrays, return_free_memory
from basiltamer_client.sdk.errors import Unreachable

_SETBACK_SECONDS = 5.0
_LONGEST_SLEEP_SECONDS = 0.5
_REST_PER_AGENT_SECONDS = 0.003
"""Jobs with nothing to do look less often as agents grow many."""
_SHARED_LEASES = 4
_TRIM_SECONDS = 1.0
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
    served: bool = False
    """Whether it has had a job since the lease came."""
    due: float = 0.0


def run_jobs(
    role: str, make: MakeJob, location: str, studies: list[Study], ready: Callable[[], None]
) -> None:
    map_large_arrays()
    store = open_store(location)
    metrics.STORE_FULLNESS.set_function(lambda: _fullness(store))
    for study in studies:
        metrics.JOB_FAILURES.labels(study.name)
    with Worker(role, make, store, studies) as worker:
        signal.signal(signal.SIGTERM, worker.end_process)
        worker.step_all()
        ready()
        while True:
            until = time.monotonic() + _TRIM_SECONDS
            while time.monotonic() < until:
                worker.step()
            return_free_memory()


def _fullness(store: Store) -> float:
    with contextlib.suppress(Unreachable):
        return store.fullness()
    return math.nan


class Worker:
    """Inside `with`, a thread keeps its leases and notes the agents that come and go."""

    def __init__(
        self,
        role: str,
        make: MakeJob,
        store: Store,
        studies: list[Study],
        only: Collection[str] | None = None,
    ) -> None:
        self._role, self._make, self._store, self._only = role, make, store, only
        self._rolls = [(study, Roll(store, study.name)) for study in studies]
        self._leases: dict[tuple[str, str], Lease] = {}
        self._slots: dict[tuple[str, str], _Slot] = {}
        self._stopping, self._background = threading.Event(), ThreadPoolExecutor(1)

    def __enter__(self) -> Self:
        self._tend()
        self._tending = self._background.submit(self._keep_tending)
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._background.shutdown()

    def end_process(self, number: int, _: object) -> None:
        """A signal's handler. Releases the leases and exits, wherever a job then is.

        Raising would not do, as numba's compiler prints the exception and goes on.
        """
        signal.signal(number, signal.SIG_IGN)  # A second one would wait for the lock of `set`.
        self._tending.add_done_callback(lambda _: os._exit(0))
        self._stopping.set()

    def step_all(self) -> None:
        for slot in self._slots.values():
            _step(slot, self._make, self._store, 0.0)

    def step(self) -> None:
        """Waits for the job that is due next, and steps it."""
        if self._tending.done():
            self._tending.result()
        slots = self._slots.values()
        slot = min(slots, key=lambda slot: slot.due, default=None)
        wait = slot.due - time.monotonic() if slot else math.inf
        time.sleep(min(max(0.0, wait), _LONGEST_SLEEP_SECONDS))
        if slot and wait <= _LONGEST_SLEEP_SECONDS:
            _step(slot, self._make, self._store, _REST_PER_AGENT_SECONDS * len(slots))

    def _keep_tending(self) -> None:
        while not self._stopping.wait(RENEW_SECONDS):
            self._tend()
        with contextlib.suppress(Unreachable):
            for lease in self._leases.values():
                lease.release()

    def _tend(self) -> None:
        self._slots = dict(self._find_slots())
        tend_all(self._leases.values(), relieving=self._only is None)
        for (study, name), lease in self._leases.items():
            metrics.LEASE.labels(study, name).set(lease.held)

    def _find_slots(self) -> Iterator[tuple[tuple[str, str], _Slot]]:
        for study, roll in self._rolls:
            if not study.description.agents:
                with contextlib.suppress(Unreachable):
                    roll.refresh()
            for agent in study.agents(roll):
                if self._only is None or agent in self._only:
                    key = study.name, agent
                    yield key, self._slots.get(key) or _Slot(study, agent, self._lease(*key))

    def _lease(self, study: str, agent: str) -> Lease:
        """Numbered agents share a few, as each lease costs a write a second."""
        _, _, number = agent.partition(".")
        name = f"*.{int(number) % _SHARED_LEASES}" if number else agent
        lease = Lease(self._store, study, f"{self._role}:{name}")
        return self._leases.setdefault((study, name), lease)


def _step(slot: _Slot, make: MakeJob, store: Store, least_rest: float) -> None:
    """One agent's failure does not stop the others."""
    rest = 0.1
    try:
        if slot.lease.held:
            slot.job, slot.served = slot.job or make(store, slot.study, slot.agent), True
            rest = slot.job.step()
        elif slot.served:
            slot.job, slot.served = None, False
            metrics.forget_agent(slot.study.name, slot.agent)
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
        metrics.JOB_FAILURES.labels(slot.study.name).inc()
        slot.job, rest = None, _SETBACK_SECONDS
    slot.due = time.monotonic() + (rest and max(rest, least_rest))

"""Starts a service, puts a steady crowd on it, and checks the outcome against the log."""

import contextlib
import secrets
import threading
import time
import urllib.request
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import uvloop
from prometheus_client.parser import text_string_to_metric_families

from basiltamer.api.tokens import Grant, Tokens
from basiltamer.design import MAIN
from basiltamer.learning.feedback import Floats
from basiltamer.processes import allow_many_files
from basiltamer.service import Service, ServiceOptions, prepare
from basiltamer.store.opening import open_store
from basiltamer.store.port import Store, read_all
from basiltamer.store.records import AgentRecord
from basiltamer.study import stream_of
from basiltamer.study_file import StudyFile
from basiltamer.supervisor import Supervisor
from basiltamer_client import Client
from basiltamer_client.oracles.load import FEATURES, GOAL, Trace, press_steadily
from basiltamer_proto.v1.stored_pb2 import Checkpoint, LoggedSegment

ROLES = ("api", "learner", "estimator")
STREAM = stream_of("default")
_POLL_SECONDS = 0.04
_MOST_SAMPLES = 30
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def prepare_service(store: str, scratch: Path, **settings: Any) -> Service:
    """Its study's name is new each time, so that a store may be used again."""
    plain = {"name": f"loadtest-{secrets.token_hex(3)}", "task": {"features": FEATURES}}
    options = ServiceOptions(store, ROLES, admin_token_file=scratch / "token")
    return prepare([StudyFile.model_validate(plain | settings)], options)


class _Checkpoints:
    """How far into the log each policy had learned. One that is missed counts as the one before."""

    def __init__(self, store: Store, study: str) -> None:
        self._store, self._study = store, study
        self._record = AgentRecord(store, study, MAIN, Checkpoint)
        self.positions: dict[int, int] = {0: 0}

    def end(self) -> int:
        return self._store.ends(self._study, [STREAM])[STREAM]

    def covering(self, end: int) -> int | None:
        return next((v for v, position in list(self.positions.items()) if position >= end), None)

    @contextlib.contextmanager
    def following(self) -> Iterator[None]:
        def follow() -> None:
            while not done.wait(_POLL_SECONDS):
                if self._record.refresh():
                    self.positions[self._record.revision] = self._record.message.cursors[STREAM]

        done = threading.Event()
        with ThreadPoolExecutor(1) as background:
            follower = background.submit(follow)
            try:
                yield
            finally:
                done.set()
        follower.result()


def load_test(
    service: Service,
    trainers: int,
    seconds: int,
    bundled: bool = False,
    progress: Callable[[str], None] = lambda _: None,
) -> dict[str, Any]:
    """What `basil loadtest --json` prints. It begins once any history has been learned."""
    allow_many_files()
    [study] = service.deployment.studies
    samples: list[Future[dict[str, Any]]] = []
    with (
        contextlib.closing(open_store(service.deployment.store)) as store,
        Supervisor(service.deployment, service.metrics_ports),
        Client(service.address, service.admin_token) as client,
        ThreadPoolExecutor(1) as sampler,
    ):

        def tick(second: int) -> None:
            progress(f"{trainers:,} trainers, {second} of {seconds} s")
            if second % -(-seconds // _MOST_SAMPLES) == 0 or second == seconds:
                samples.append(sampler.submit(_usage, service.announcement()["metrics"]))

        checkpoints, tokens = _Checkpoints(store, study.name), Tokens(store)
        if start := checkpoints.end():
            client.wait_until_learned(study.name, timeout=3600)
        progress(f"Connecting {trainers:,} trainers")
        invited = [tokens.issue(Grant("trainer", study.name, str(n))) for n in range(trainers)]
        with checkpoints.following():
            traces = uvloop.run(
                press_steadily(
                    service.address,
                    study.description,
                    [service.admin_token] * trainers if bundled else invited,
                    bundled,
                    seconds,
                    tick,
                    lambda: checkpoints.covering(checkpoints.end()),
                )
            )
        weights = client.policy(study.name).layers[-1].weights[:, 0]
        progress("Reading the log")
        stored = _positions(store, study.name, start)
    figures = _latencies(traces, stored, checkpoints.positions)
    agreement = float(weights @ GOAL / (np.linalg.norm(weights) * np.linalg.norm(GOAL)))
    return (
        {"study": study.name, "trainers": trainers, "seconds": seconds}
        | figures
        | {"agreement": round(agreement, 4)}
        | _summarise([sample.result() for sample in samples])
    )


def _positions(store: Store, study: str, start: int) -> dict[str, list[int]]:
    """For each trainer, where each of its presses stands in the log."""
    positions: defaultdict[str, list[int]] = defaultdict(list)
    for entry in read_all(store, study, STREAM, start):
        logged = LoggedSegment.FromString(entry.payload)
        positions[logged.lesson.trainer] += [entry.position] * len(logged.segment.press_times)
    return positions


def _latencies(
    traces: list[Trace], stored: Mapping[str, list[int]], learned: Mapping[int, int]
) -> dict[str, Any]:
    versions, reach = np.array(list(learned.items())).T
    waits, lags = [], []
    for n, trace in enumerate(traces):
        due = trace.first_due + np.arange(len(trace.acknowledged_at))
        waits.append(trace.acknowledged_at - due)
        held = reach[versions.searchsorted(trace.versions, "right") - 1]
        arrivals = np.append(trace.received_at, np.inf)[
            held.searchsorted(stored[str(n)][: len(due)])
        ]
        lags.append(arrivals - due[: len(arrivals)])
    acknowledged = sum(map(len, waits))
    seconds = max(
        max(one.acknowledged_at[-1] for one in traces) - traces[0].first_due, len(waits[0])
    )
    return {
        "presses_acknowledged": acknowledged,
        "presses_stored": sum(len(stored[str(n)]) for n in range(len(traces))),
        "presses_per_second": round(acknowledged / seconds, 1),
        **_quantiles("ack", np.concatenate(waits)),
        **_quantiles("policy_lag", np.concatenate(lags)),
    }


def _quantiles(name: str, seconds: Floats) -> dict[str, float | None]:
    """None where so many never came."""
    found = np.percentile(1000 * seconds, [50, 99], method="higher").tolist()
    return {
        f"{name}_{label}_ms": round(value, 1) if np.isfinite(value) else None
        for label, value in zip(("p50", "p99"), found, strict=True)
    }


def _usage(urls: Mapping[str, str]) -> dict[str, Any]:
    """Only Linux reports the roles' memory and processor time."""
    cpu = {"generator": time.process_time()}
    memory: dict[str, float] = {}
    wanted = {"process_cpu_seconds_total": cpu, "process_resident_memory_bytes": memory}
    for role, url in urls.items():
        with _DIRECT.open(f"{url}?{'&'.join(f'name[]={name}' for name in wanted)}") as reply:
            for family in text_string_to_metric_families(reply.read().decode()):
                for sample in family.samples:
                    wanted[sample.name][role] = sample.value
    return {"at": time.monotonic(), "cpu": cpu, "memory": memory}


def _summarise(samples: list[dict[str, Any]]) -> dict[str, Any]:
    first, last = samples[0], samples[-1]
    seconds = last["at"] - first["at"]
    return {
        "cores": {r: round((cpu - first["cpu"][r]) / seconds, 3) for r, cpu in last["cpu"].items()},
        "megabytes": {
            r: [round(one["memory"][r] / 1e6) for one in samples] for r in last["memory"]
        },
    }

"""Runs each role in a process of its own, and starts again any that dies."""

import contextlib
import logging
import os
import pkgutil
import signal
import sys
import threading
import time
from collections.abc import Callable, Mapping
from multiprocessing.connection import Connection, wait
from multiprocessing.context import ForkServerContext, SpawnContext
from typing import Self

from basiltamer.deployment import Deployment
from basiltamer.processes import allow_many_files, die_with_parent, single_threaded
from basiltamer_client.sdk.errors import BasilError

ROLES = {
    "api": "basiltamer.api.server:run",
    "learner": "basiltamer.workers.learner:run",
    "estimator": "basiltamer.workers.estimator:run",
    "evaluator": "basiltamer.workers.evaluator:run",
    "web": "basiltamer.web_role:run",
}
_FORKS = sys.platform == "linux" and len(os.environb.get(b"TMPDIR", b"")) <= 75
"""The fork server's socket lies there, and a socket's path is short."""
_CONTEXT = ForkServerContext() if _FORKS else SpawnContext()
"""Never a fork of this process, as gRPC hangs in the child of one that has used it."""
_GRACE_SECONDS = 3.0
_LONGEST_PAUSE_SECONDS = 10.0
_log = logging.getLogger(__name__)


def run_role(
    role: str, deployment: Deployment, metrics_port: int, ready: Callable[[], None]
) -> None:
    """Serves in this process until SIGTERM."""
    from prometheus_client import start_http_server

    from basiltamer.metrics import ROLE

    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))  # Until the role sets its own.
    log_as(role)
    allow_many_files()
    ROLE.labels(role).set(1)
    start_http_server(metrics_port, deployment.metrics_host)
    pkgutil.resolve_name(ROLES[role])(deployment, ready)


def log_as(role: str) -> None:
    logging.basicConfig(format=f"%(asctime)s {role}: %(message)s", datefmt="%H:%M:%S")


class _Child:
    def __init__(self, role: str, deployment: Deployment, metrics_port: int) -> None:
        self.role, self._arguments = role, (role, deployment, metrics_port)
        self.pause = 0.0
        self.start()

    def start(self) -> None:
        report, theirs = _CONTEXT.Pipe(duplex=False)
        with theirs:
            process = _CONTEXT.Process(target=_child_main, args=(*self._arguments, theirs))
            process.start()
        self.process, self._report, self.started_at = process, report, time.monotonic()

    def restart(self) -> bool:
        former = self.process
        try:
            self.start()
        except (OSError, EOFError) as error:
            _log.warning("the %s could not be restarted: %s", self.role, error)
            return False
        former.close()  # Ends it, if only the process that forked it had died.
        return True

    def wait_until_ready(self) -> None:
        try:
            problem = self._report.recv_bytes().decode()
        except EOFError:
            problem = "it ended at once"
        if problem:
            raise BasilError(f"the {self.role} could not start: {problem}")

    def cause_of_death(self) -> str:
        problem = ""
        with contextlib.suppress(EOFError):
            while not problem and self._report.poll():
                problem = self._report.recv_bytes().decode()
        return problem or f"status {self.process.exitcode}"


def _child_main(role: str, deployment: Deployment, metrics_port: int, report: Connection) -> None:
    os.setpgrp()  # Ctrl-C goes to the supervisor alone, which lets lessons flush first.
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Whatever a task prints, JSON stays clean.
    die_with_parent()
    try:
        run_role(role, deployment, metrics_port, lambda: report.send_bytes(b""))
    except (BasilError, OSError) as error:
        report.send_bytes(str(error).encode())
        sys.exit(1)


def _stop(children: list[_Child]) -> None:
    for child in children:
        child.process.terminate()
    deadline = time.monotonic() + _GRACE_SECONDS
    for child in children:
        child.process.join(max(0.0, deadline - time.monotonic()))
        child.process.kill()
        child.process.join()


class Supervisor:
    """Inside `with`, the roles are ready and are kept running."""

    def __init__(self, deployment: Deployment, metrics_ports: Mapping[str, int]) -> None:
        self._deployment, self._metrics_ports = deployment, metrics_ports
        self._children: list[_Child] = []
        self._stopping = threading.Event()
        self._watcher = threading.Thread(target=self._restart_the_dead, daemon=True)

    @property
    def pids(self) -> dict[str, int | None]:
        return {child.role: child.process.pid for child in self._children}

    def __enter__(self) -> Self:
        single_threaded()
        _CONTEXT.set_forkserver_preload(["basiltamer.preloaded"])
        try:
            for role, port in self._metrics_ports.items():
                self._children.append(_Child(role, self._deployment, port))
            for child in self._children:
                child.wait_until_ready()
        except BaseException:
            self.__exit__()
            raise
        self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        if self._watcher.is_alive():
            self._watcher.join()
        # The web role goes first, as it needs the api to flush its lessons.
        _stop([child for child in self._children if child.role == "web"])
        _stop(self._children)

    def _restart_the_dead(self) -> None:
        due: dict[_Child, float] = {}
        while not self._stopping.is_set():
            wait([child.process.sentinel for child in self._children if child not in due], 0.1)
            for child in self._children:
                now = time.monotonic()
                if child not in due and not child.process.is_alive():
                    short_lived = now - child.started_at < _LONGEST_PAUSE_SECONDS
                    child.pause = min(2 * child.pause + 0.1, _LONGEST_PAUSE_SECONDS) * short_lived
                    due[child] = now + child.pause
                    _log.warning(
                        "the %s ended (%s); restarting", child.role, child.cause_of_death()
                    )
                if due.get(child, now + 1) <= now:
                    due[child] = now + 1
                    if child.restart():
                        del due[child]

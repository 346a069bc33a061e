"""The client's half of `Teach`, with no I/O: the blocking and the asyncio client both drive it."""

import abc
import secrets
import threading
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from basiltamer_client.sdk import policy_wire, wire
from basiltamer_client.sdk.errors import BasilError, Refused, Unreachable
from basiltamer_client.sdk.lesson import Lesson, Scale, stopwatch
from basiltamer_client.sdk.policy import Policy
from basiltamer_proto.v1 import learner_pb2 as pb

LINGER_SECONDS = 1.0
"""How long steps with no press may wait for company."""
MOST_BACKLOG = 256
"""Full segments, about 64 MiB, that a lesson holds before it makes its caller wait."""
PARTING_SECONDS = 3.0
"""How long a lesson tries to flush when its program is interrupted."""
_IN_FLIGHT = 4


@dataclass(frozen=True)
class LessonOptions:
    """The keywords of `Client.lesson`.

    Attributes:
        trainer: by default the one whom the token names.
        circumstance: by default the token's, or the study's only one.
        turn_based: the agent waits for each rating, so a press is about the last step alone.
        run: a name shared by the lessons that watch one run.
        fingerprint: of the task that makes the features; any but the study's is refused.
        clock: seconds since the lesson began. By default, real time.
        lateness: how long after the fact `press(at=...)` may be called, in seconds.
        seed: of exploration.
    """

    trainer: str = ""
    circumstance: str = ""
    agent: str = ""
    turn_based: bool = False
    run: str = ""
    fingerprint: str = ""
    clock: Callable[[], float] | None = None
    lateness: float = 0.0
    seed: int | None = None


class Outbox:
    """Numbers a lesson's segments and keeps each until it is acknowledged. Safe across threads."""

    def __init__(self, opening: pb.OpenLesson, blank: Policy, wake: Callable[[bool], None]) -> None:
        self.opening, self._policy, self.newest = opening, blank, pb.Policy()
        self.acknowledged = self.presses_acknowledged = 0
        self.opened = self.connected = self.paused = self.due = False
        self.failure: BasilError | None = None
        """Why the lesson is over for good."""
        self.outage = "no reply"
        """Why the last connection broke."""
        self._wake = wake
        self._lock = threading.Lock()
        self._kept: deque[pb.TeachRequest] = deque()
        self._sent = self._connection = 0

    @property
    def policy(self) -> Policy:
        """Decoded only once it is asked for, as many that arrive are never acted on."""
        if self._policy.version != (newest := self.newest).version:
            self._policy = policy_wire.read_policy(newest)
        return self._policy

    @property
    def has_more(self) -> bool:
        """Whether `next_request` may have something."""
        return self.due or self._sent < len(self._kept)

    def notify(self, urgent: bool) -> None:
        if self.failure:
            raise self.failure
        self.due |= urgent
        self._wake(urgent)

    def connect(self) -> int:
        """Begins a connection, and returns its number. Send `opening` first."""
        with self._lock:
            self._connection += 1
            self.connected = False
            return self._connection

    def disconnect(self, error: BasilError) -> None:
        self.connect()
        if isinstance(error, Unreachable):
            self.outage = str(error)
        else:
            self.failure = self.failure or error

    def is_current(self, connection: int) -> bool:
        return connection == self._connection

    def next_request(self, connection: int, lesson: Lesson) -> pb.TeachRequest | None:
        with self._lock:
            if not (self.connected and self.is_current(connection)) or self._sent >= _IN_FLIGHT:
                return None
            if self._sent == len(self._kept) and self.due:
                self.due = lesson.backlog > 1
                self._keep_next(lesson)
            if self._sent == len(self._kept):
                return None
            self._sent += 1
            return self._kept[self._sent - 1]

    def seal(self, lesson: Lesson) -> int:
        """Numbers all that the lesson holds, and returns the last number."""
        with self._lock:
            for _ in range(lesson.backlog):
                self._keep_next(lesson)
            return self.acknowledged + len(self._kept)

    def milestones(self, last: int, patient: bool) -> Iterator[Callable[[], bool]]:
        """What to wait for until `last` is durable. If patient, each acknowledgement is one."""
        while self.acknowledged < last:
            goal = self.acknowledged + 1 if patient else last
            yield lambda: self.acknowledged >= goal  # noqa: B023

    def receive(self, response: pb.TeachResponse) -> None:
        if response.acknowledged < self.acknowledged:
            raise Refused("the service's store has lost segments that it acknowledged", "DATA_LOSS")
        if response.HasField("policy") and response.policy.version >= self.newest.version:
            self.newest = response.policy
        with self._lock:
            while self.acknowledged < response.acknowledged:
                self.presses_acknowledged += len(self._kept.popleft().segment.press_values)
                self.acknowledged += 1
                self._sent -= 1
            if response.HasField("opened"):
                self.opening, self._sent = response.opened, 0
                self.opened = self.connected = True
            self.paused = response.paused

    def _keep_next(self, lesson: Lesson) -> None:
        if lesson.backlog:
            sequence = self.acknowledged + len(self._kept) + 1
            self._kept.append(wire.write_columns(*lesson.take_lists(), sequence))


class ServedLesson(Lesson, abc.ABC):
    """A lesson that goes to a service."""

    def __init__(self, study: pb.Study, options: LessonOptions) -> None:
        shape = wire.read_shape(study)
        opening = pb.OpenLesson(
            study=study.name,
            agent=options.agent,
            lesson=secrets.token_urlsafe(12),
            trainer=options.trainer,
            circumstance=options.circumstance,
            fingerprint=options.fingerprint or study.fingerprint,
            turn_based=options.turn_based,
            run=options.run,
        )
        self._outbox = Outbox(opening, Policy.blank(shape), self._wake)
        clock, rng = options.clock or stopwatch(), np.random.default_rng(options.seed)
        scale = Scale(study.lowest_value, study.highest_value)
        super().__init__(shape, self._outbox, clock, rng, scale, options.lateness)

    @property
    def trainer(self) -> str:
        return self._outbox.opening.trainer

    @property
    def circumstance(self) -> str:
        return self._outbox.opening.circumstance

    @property
    def presses_acknowledged(self) -> int:
        """How many of `presses`, from the first on, are durable."""
        return self._outbox.presses_acknowledged

    @property
    def policy_version(self) -> int:
        """Of the newest policy that has arrived."""
        return self._outbox.newest.version

    @property
    def connected(self) -> bool:
        return self._outbox.connected

    @property
    def paused(self) -> bool:
        """Whether the researcher asks runs to wait."""
        return self._outbox.paused

    @abc.abstractmethod
    def _wake(self, urgent: bool) -> None:
        """Tells the sender that there is more."""

    def _timed_out(self, seconds: float) -> Unreachable:
        waiting = self.presses - self.presses_acknowledged
        left = f", with {waiting} presses not yet durable" if waiting else ""
        return Unreachable(f"gave up after {seconds:g} s{left}: {self._outbox.outage}")

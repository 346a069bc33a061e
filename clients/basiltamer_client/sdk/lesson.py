"""What one source saw of one run and what it pressed, on one clock."""

import itertools
import math
import operator
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from basiltamer_client.sdk.actor import Actor, check_action, check_step_size
from basiltamer_client.sdk.errors import InvalidInput
from basiltamer_client.sdk.policy import Origin, Policy
from basiltamer_client.sdk.segment import MOST_BYTES, ROWS, Segment
from basiltamer_client.sdk.shape import LARGEST, Features, Shape

_FULL_BYTES = MOST_BYTES // 8
_EVENT_BYTES = 32


class Scale(NamedTuple):
    """The values that a study's presses may take."""

    low: float = -LARGEST
    high: float = LARGEST


class Sink(Protocol):
    """Where a lesson's segments go and its policy comes from."""

    @property
    def policy(self) -> Policy: ...

    def notify(self, urgent: bool) -> None:
        """There is something to `take`; urgent if it should not wait for more. May raise."""


def stopwatch() -> Callable[[], float]:
    """A clock that reads 0 now."""
    start = time.perf_counter()
    return lambda: time.perf_counter() - start


class Lesson(Actor):
    """Records steps and presses. One thread may act while others press.

    Args:
        clock: seconds since the lesson began.
        lateness: how long after the fact `press(at=...)` may be called, in seconds.
    """

    def __init__(
        self,
        shape: Shape,
        sink: Sink,
        clock: Callable[[], float],
        rng: np.random.Generator,
        scale: Scale | None = None,
        lateness: float = 0.0,
    ) -> None:
        super().__init__(shape, rng)
        self.scale, self.clock, self.presses = scale or Scale(), clock, 0
        self._sink, self._lateness = sink, lateness
        self._lock = threading.Lock()
        self._sealed: deque[Segment] = deque()
        self._draft: defaultdict[str, list[Any]] = defaultdict(list)
        self._draft_bytes = 0
        self._latest = -math.inf
        self._latest_press = 0.0
        self._ended_after = 0

    def press(self, value: float, *, at: float | None = None) -> None:
        """Records feedback and returns at once. `at` is its time on the lesson's clock."""
        self._check_value(value)
        with self._lock:
            now = max(self.clock(), self._latest)
            if at is not None and not self._latest_press <= at <= now:
                raise InvalidInput(
                    f"a press at {at} s must lie between the last one, at {self._latest_press} s, "
                    f"and now, {now} s"
                )
            self._latest_press = now if at is None else at
            self._latest = max(self._latest, self._latest_press)
            self.presses += 1
            self._draft["press_times"].append(self._latest_press)
            self._draft["press_values"].append(float(value))
            self._count()
        self._sink.notify(True)

    def record_many(
        self,
        times: ArrayLike,
        features: ArrayLike,
        actions: ArrayLike,
        values: ArrayLike | None = None,
    ) -> None:
        """Records T steps that were chosen elsewhere, at a small part of the cost of `record`.

        Args:
            times: (T,) on the lesson's clock: rising, and later than all so far.
            features: (T, width). With candidates, the rows that were chosen.
            actions: (T,).
            values: (T,) a press as each step appears, or NaN for none.
        """
        rows = Shape(self.shape.features).check(features)
        clock, chosen, pressed = self._check_columns(len(rows), times, actions, values)
        check_step_size(step_bytes := rows[0].nbytes)
        length = _FULL_BYTES // (step_bytes + 2 * _EVENT_BYTES) + 1
        with self._lock:
            if clock[0] <= self._latest:
                raise InvalidInput(
                    f"times must be later than all so far, which is {self._latest} s"
                )
            for start in range(0, len(rows), length):
                part = slice(start, start + length)
                self._add_steps(clock[part], rows[part], chosen[part], pressed[part])
        self._sink.notify("press_times" in self._draft or bool(self._sealed))

    def end_episode(self, *, truncated: bool = False) -> None:
        """Marks the last step as its episode's end; truncated if a limit cut the episode short."""
        self._explorer.end_episode()
        with self._lock:
            if self._ended_after < self.steps:
                self._ended_after = self.steps
                column = "truncated_steps" if truncated else "terminated_steps"
                self._draft[column].append(self.steps - 1)
                self._count()
        self._sink.notify(False)

    @property
    def backlog(self) -> int:
        """How many segments `take` would give."""
        return len(self._sealed) + bool(self._draft)

    def take(self) -> Segment | None:
        """For the sink: the oldest stretch that it has not taken yet."""
        with self._lock:
            if not self._sealed and self._draft:
                self._seal()
            return self._sealed.popleft() if self._sealed else None

    def take_lists(self) -> tuple[dict[str, list[Any]], float]:
        """The same as `Segment.lists` and its settled time, which spares making its arrays."""
        with self._lock:
            if self._sealed:
                return self._sealed[0].lists(), self._sealed.popleft().settled_time
            return self._take_draft()

    def _newest_policy(self) -> Policy:
        return self._sink.policy

    def _add_step(self, rows: Features, action: int, origin: Origin, version: int) -> None:
        row = rows if self.shape.actions else rows[action].copy()
        keep_rejected = self.policy.wants_candidates and not self.shape.actions
        size = rows.nbytes if keep_rejected else row.nbytes
        check_step_size(size)
        with self._lock:
            # Strictly later than all before it, so that a press keeps the step that it followed.
            self._latest = max(self.clock(), math.nextafter(self._latest, math.inf))
            self.steps += 1
            if not self.shape.actions:
                self._draft["rejected_counts"].append((len(rows) - 1) * keep_rejected)
            if keep_rejected:
                self._draft["rejected_features"].append(np.delete(rows, action, axis=0))
            draft = self._draft
            draft["step_times"].append(self._latest)
            draft["features"].append(row)
            draft["actions"].append(action)
            draft["policy_versions"].append(version)
            draft["origins"].append(origin)
            self._count(size)
        self._sink.notify(bool(self._sealed))

    def _check_value(self, value: float) -> None:
        low, high = self.scale
        if not low <= value <= high:
            raise InvalidInput(f"a press must be from {low:g} to {high:g}, not {value}")

    def _check_columns(
        self, steps: int, times: ArrayLike, actions: ArrayLike, values: ArrayLike | None
    ) -> tuple[list[float], list[int], list[float]]:
        values = [math.nan] * steps if values is None else values
        columns = np.asarray(times, float), np.asarray(actions), np.asarray(values, float)
        if any(one.shape != (steps,) for one in columns) or columns[1].dtype.kind not in "iu":
            raise InvalidInput(
                f"{steps} rows need as many times, values and whole-numbered actions"
            )
        clock, chosen, pressed = (column.tolist() for column in columns)
        if not (clock[0] >= 0 and clock[-1] <= LARGEST and all(map(operator.lt, clock, clock[1:]))):
            raise InvalidInput("times must be finite, and rise from 0 or later")
        for action in min(chosen), max(chosen):
            check_action(action, self.shape.actions or 2**32)
        for value in itertools.filterfalse(math.isnan, pressed):
            self._check_value(value)
        return clock, chosen, pressed

    def _add_steps(
        self, times: list[float], rows: Features, actions: list[int], values: list[float]
    ) -> None:
        zeros, pressed = [0] * len(times), [not math.isnan(value) for value in values]
        columns: dict[str, Iterable[Any]] = {
            "step_times": times,
            "features": [rows],
            "actions": actions,
        }
        columns |= {"policy_versions": zeros, "origins": zeros}
        if not self.shape.actions:
            columns["rejected_counts"] = zeros
        if press_times := list(itertools.compress(times, pressed)):
            columns |= {
                "press_times": press_times,
                "press_values": itertools.compress(values, pressed),
            }
            self._latest_press = press_times[-1]
        for column, entries in columns.items():
            self._draft[column].extend(entries)
        self._latest = times[-1]
        self.steps, self.presses = self.steps + len(times), self.presses + len(press_times)
        self._count(rows.nbytes + _EVENT_BYTES * (len(times) + len(press_times)))

    def _add_reward(self, value: float) -> None:
        with self._lock:
            self._draft["reward_steps"].append(self.steps - 1)
            self._draft["rewards"].append(value)
            self._count()
        self._sink.notify(False)

    def _count(self, size: int = 0) -> None:
        """Follows each addition to the draft, with the bytes of its features."""
        self._draft_bytes += size + _EVENT_BYTES
        if self._draft_bytes >= _FULL_BYTES:
            self._seal()

    def _seal(self) -> None:
        columns, settled = self._take_draft()
        rows = {
            name: np.concatenate(columns[name], axis=None) for name in ROWS if columns.get(name)
        }
        self._sealed.append(Segment.of(columns | rows, settled))

    def _take_draft(self) -> tuple[dict[str, list[Any]], float]:
        draft, self._draft, self._draft_bytes = self._draft, defaultdict(list), 0
        return draft, max(self._latest - self._lateness, self._latest_press)

"""What one source saw of one run and what it pressed, on one clock."""

import math
import operator
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from basiltamer_client.sdk.errors import InvalidInput
from basiltamer_client.sdk.policy import Explorer, Origin, Policy, check_mask
from basiltamer_client.sdk.segment import MOST_BYTES, Segment
from basiltamer_client.sdk.shape import LARGEST, Features, Shape

_FULL_BYTES = MOST_BYTES // 8
_EVENT_BYTES = 32


class Scale(NamedTuple):
    """The values that a study's presses may take."""

    low: float = -LARGEST
    high: float = LARGEST


class Sink(Protocol):
    """Where a lesson's segments go and its policy comes from."""

    policy: Policy

    def notify(self, urgent: bool) -> None:
        """There is something to `take`; urgent if it should not wait for more. May raise."""


def stopwatch() -> Callable[[], float]:
    """A clock that reads 0 now."""
    start = time.perf_counter()
    return lambda: time.perf_counter() - start


class Lesson:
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
        self.shape, self.scale, self.clock = shape, scale or Scale(), clock
        self.steps = self.presses = 0
        self._sink, self._lateness = sink, lateness
        self._explorer = Explorer(rng)
        self._pinned: Policy | None = None
        self._lock = threading.Lock()
        self._sealed: deque[Segment] = deque()
        self._draft: defaultdict[str, list[Any]] = defaultdict(list)
        self._draft_bytes = 0
        self._latest = -math.inf
        self._latest_press = 0.0
        self._ended_after = 0

    @property
    def policy(self) -> Policy:
        """The policy that `act` uses: the newest, unless one is pinned."""
        return self._pinned or self._sink.policy

    def pin(self, policy: Policy | None) -> None:
        """Acts on this policy from now on, or with None on the newest again."""
        self._pinned = policy

    def act(
        self, features: ArrayLike, *, mask: ArrayLike | None = None, explore: bool = True
    ) -> int:
        """Chooses an action, or the row of a candidate, and records the step.

        Args:
            mask: true for each action that may be taken.
            explore: with False, always the action that the policy values most.
        """
        rows, policy = self.shape.check(features), self.policy
        allowed = check_mask(mask, self.shape.actions or len(rows))
        if explore:
            action, origin = self._explorer.choose(policy, rows, allowed)
        else:
            action, origin = policy.greedy(rows, allowed), Origin.GREEDY
        self._add_step(rows, action, origin, policy.version)
        return action

    def record(
        self,
        features: ArrayLike,
        action: int,
        *,
        origin: Origin = Origin.SCRIPTED,
        policy_version: int = 0,
    ) -> None:
        """Records a step whose action was chosen elsewhere."""
        rows = self.shape.check(features)
        choices = self.shape.actions or len(rows)
        if not 0 <= operator.index(action) < choices:
            raise InvalidInput(f"the action must be from 0 to {choices - 1}, not {action}")
        self._add_step(rows, int(action), origin, policy_version)

    def press(self, value: float, *, at: float | None = None) -> None:
        """Records feedback and returns at once. `at` is its time on the lesson's clock."""
        low, high = self.scale
        if not low <= value <= high:
            raise InvalidInput(f"a press must be from {low:g} to {high:g}, not {value}")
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
            self._add(0, press_times=self._latest_press, press_values=float(value))
        self._sink.notify(True)

    def reward(self, value: float) -> None:
        """Adds to the environment's reward for the last step."""
        if not abs(value) <= LARGEST:
            raise InvalidInput(f"a reward must be finite and within ±{LARGEST:g}, not {value}")
        if not self.steps:
            raise InvalidInput("a reward needs a step: call act or record first")
        if value:
            with self._lock:
                self._add(0, reward_steps=self.steps - 1, rewards=float(value))
            self._sink.notify(False)

    def end_episode(self, *, truncated: bool = False) -> None:
        """Marks the last step as its episode's end; truncated if a limit cut the episode short."""
        with self._lock:
            if self._ended_after < self.steps:
                self._ended_after = self.steps
                column = "truncated_steps" if truncated else "terminated_steps"
                self._add(0, **{column: self.steps - 1})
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

    def _add_step(self, rows: Features, action: int, origin: Origin, version: int) -> None:
        row = rows if self.shape.actions else rows[action].copy()
        keep_rejected = self.policy.wants_candidates and not self.shape.actions
        size = rows.nbytes if keep_rejected else row.nbytes
        if size > MOST_BYTES // 2:
            raise InvalidInput(f"a step may hold {MOST_BYTES // 2} bytes of features, not {size}")
        with self._lock:
            # Strictly later than all before it, so that a press keeps the step that it followed.
            self._latest = max(self.clock(), math.nextafter(self._latest, math.inf))
            self.steps += 1
            if not self.shape.actions:
                self._draft["rejected_counts"].append((len(rows) - 1) * keep_rejected)
            if keep_rejected:
                self._draft["rejected_features"].extend(np.delete(rows, action, axis=0))
            self._add(
                size,
                step_times=self._latest,
                features=row,
                actions=action,
                policy_versions=version,
                origins=origin,
            )
        self._sink.notify(bool(self._sealed))

    def _add(self, size: int, **entries: Any) -> None:
        for column, entry in entries.items():
            self._draft[column].append(entry)
        self._draft_bytes += size + _EVENT_BYTES
        if self._draft_bytes >= _FULL_BYTES:
            self._seal()

    def _seal(self) -> None:
        settled = max(self._latest - self._lateness, self._latest_press)
        self._sealed.append(Segment.of(self._draft, settled))
        self._draft.clear()
        self._draft_bytes = 0

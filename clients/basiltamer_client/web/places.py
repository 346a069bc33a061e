"""Only so many runs move at once. The others wait in order of arrival."""

import asyncio
import contextlib
import statistics
from collections import deque
from collections.abc import AsyncIterator, Callable

_FIRST_COUNT, _MOST_COUNT = 8, 500
_TASK_CORES = 0.85
"""Threads of Python share one core, so this is what a study's process can give its runs."""
_FRAMES_PER_SECOND = 1500
"""What the web role's own loop can pass on."""
_FEWEST_COSTS, _MOST_COSTS = 3, 101


class Places:
    """With no count, as many as fit, going by what the runs' steps have cost."""

    def __init__(self, count: int | None) -> None:
        self.count, self.held = count or _FIRST_COUNT, 0
        self._fixed = bool(count)
        self._costs: deque[float] = deque(maxlen=_MOST_COSTS)
        self._queue: dict[asyncio.Event, Callable[[int], None]] = {}

    @property
    def queued(self) -> int:
        return len(self._queue)

    def note_step(self, cpu_seconds: float, step_seconds: float) -> None:
        """Runs that have a place keep it, however few there turn out to be."""
        self._costs.append(cpu_seconds)
        if self._fixed or len(self._costs) < _FEWEST_COSTS:
            return
        cost = max(statistics.median(self._costs) / _TASK_CORES, 1 / _FRAMES_PER_SECOND)
        self.count = min(max(int(step_seconds / cost), 1), _MOST_COUNT)
        if self._queue and self.held < self.count:
            self._admit()

    @contextlib.asynccontextmanager
    async def hold(self, queued: Callable[[int], None]) -> AsyncIterator[None]:
        """`queued` is told the position, from 1, whenever that may have changed."""
        admitted = asyncio.Event()
        self._queue[admitted] = queued
        try:
            self._admit()
            await admitted.wait()
            yield
        finally:
            self._queue.pop(admitted, None)
            self.held -= admitted.is_set()
            self._admit()

    def _admit(self) -> None:
        for admitted in list(self._queue)[: max(self.count - self.held, 0)]:
            del self._queue[admitted]
            self.held += 1
            admitted.set()
        for position, queued in enumerate(self._queue.values(), 1):
            queued(position)

"""Who is active, idle or lagging, from the service's status and this process's own seats."""

import bisect
from collections import deque
from collections.abc import Mapping

from basiltamer_proto.v1.learner_pb2 import Activity, Status

Source = tuple[str, str]

_ACTIVE_SECONDS = 30.0
_PRESENT_SECONDS = 60.0
_STALE_POLICY_SECONDS = 5.0
_SEAT_STATES = {"lagging": "lagging", "offline": "lagging", "queued": "queued", "away": "gone"}


class Roster:
    def __init__(self) -> None:
        self._versions: deque[tuple[float, int]] = deque(maxlen=200)
        """When each policy was first seen."""

    def states(self, status: Status, seats: Mapping[Source, str], now: float) -> dict[Source, str]:
        """`seats` has the state of each source that teaches through this process."""
        if not self._versions or self._versions[-1][1] != status.policy_version:
            self._versions.append((now, status.policy_version))
        states = {(a.trainer, a.circumstance): self._judge(a, now) for a in status.sources}
        for source, seat in seats.items():
            active = seat == "teaching" and states.get(source) == "active"
            states[source] = "active" if active else _SEAT_STATES.get(seat, "idle")
        return states

    def _judge(self, activity: Activity, now: float) -> str:
        if now > max(activity.last_step_at, activity.last_press_at) + _PRESENT_SECONDS:
            return "gone"
        known_by = activity.last_step_at - _STALE_POLICY_SECONDS
        older = bisect.bisect(self._versions, known_by, key=lambda version: version[0])
        if older and 0 < activity.policy_version < self._versions[older - 1][1]:
            return "lagging"
        return "active" if now <= activity.last_press_at + _ACTIVE_SECONDS else "idle"

"""Rate limits."""

import time
from collections.abc import Hashable

_FEWEST_TO_PRUNE = 1024


class Allowances:
    """Everything is priced in seconds, and each sender earns a second a second.

    Args:
        burst: the seconds that one who has rested may spend at once.
    """

    def __init__(self, burst: float) -> None:
        self._burst = burst
        self._paid_off: dict[Hashable, float] = {}
        self._prune_at = _FEWEST_TO_PRUNE

    def wait(self, sender: Hashable = None) -> float:
        """The seconds until it is within its allowance again."""
        return max(self._paid_off.get(sender, 0.0) - time.monotonic() - self._burst, 0.0)

    def spend(self, seconds: float, sender: Hashable = None) -> float:
        """Returns its `wait` afterwards."""
        now = time.monotonic()
        if len(self._paid_off) >= self._prune_at:
            self._paid_off = {one: at for one, at in self._paid_off.items() if at > now}
            self._prune_at = max(2 * len(self._paid_off), _FEWEST_TO_PRUNE)
        self._paid_off[sender] = max(self._paid_off.get(sender, now), now) + seconds
        return self.wait(sender)

"""Who serves an agent. No clocks are compared: a lease has lapsed when it stops changing."""

import secrets
import time

from basiltamer.store.port import Store

RENEW_SECONDS = 1.0
LAPSE_SECONDS = 4.0


class Lease:
    """Saves work rather than guarding it: `AgentRecord` is what fences a holder that wakes late."""

    def __init__(self, store: Store, study: str, name: str) -> None:
        self._store, self._study, self._name = store, study, f"lease:{name}"
        self._holder = secrets.token_bytes(12)
        self._revision, self._changed_at = 0, 0.0
        self.held = False

    def tend(self) -> None:
        """Takes or renews the lease if it may. Call it every `RENEW_SECONDS`."""
        revision, holder = self._store.get(self._study, self._name) or (0, b"")
        if revision != self._revision:
            self._revision, self._changed_at = revision, time.monotonic()
        may = holder in (b"", self._holder) or time.monotonic() - self._changed_at >= LAPSE_SECONDS
        self.held = may and self._store.swap(self._study, self._name, revision, self._holder)

    def confirm(self) -> None:
        """Finds out now, not at the next renewal, whether the lease has passed on."""
        self.held = False
        record = self._store.get(self._study, self._name)
        self.held = record is not None and record.value == self._holder

    def release(self) -> None:
        self.held = False
        record = self._store.get(self._study, self._name)
        if record and record.value == self._holder:
            self._store.swap(self._study, self._name, record.revision, b"")

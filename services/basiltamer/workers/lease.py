"""Who serves an agent. No clocks are compared: a lease has lapsed when it stops changing."""

import contextlib
import secrets
import time
from collections.abc import Collection

from basiltamer.store.port import Store
from basiltamer_client.sdk.errors import Unreachable

LEASE_RECORDS = "lease:"
RENEW_SECONDS = 1.0
LAPSE_SECONDS = 4.0
_HOLDER_BYTES = 12


class Lease:
    """Saves work rather than guarding it: `AgentRecord` is what fences a holder that wakes late.

    Its record names the holder, and says how many leases that worker holds.
    """

    def __init__(self, store: Store, study: str, name: str) -> None:
        self._store, self._study, self._name = store, study, LEASE_RECORDS + name
        self._holder = secrets.token_bytes(_HOLDER_BYTES)
        self._revision, self._changed_at = 0, 0.0
        self.held = False

    def tend(self, load: int = 0, relieving: bool = False) -> None:
        """Takes or renews the lease if it may. Call it every `RENEW_SECONDS`.

        Args:
            load: how many other leases this worker holds.
            relieving: also take it from a worker that holds two more than that.
        """
        try:
            self._tend(load, relieving)
        except Unreachable:
            self._revision = 0  # Its holder could not renew it either, and gets time to.
            raise

    def _tend(self, load: int, relieving: bool) -> None:
        revision, value = self._store.get(self._study, self._name) or (0, b"")
        holder, their_load = value[:_HOLDER_BYTES], int.from_bytes(value[_HOLDER_BYTES:])
        renewed = revision != self._revision
        if renewed:
            self._revision, self._changed_at = revision, time.monotonic()
        may = (
            holder in (b"", self._holder)
            or time.monotonic() - self._changed_at >= LAPSE_SECONDS
            or (relieving and renewed and their_load >= load + 2)
        )
        value = self._holder + (load + 1).to_bytes(4)
        self.held = may and self._store.swap(self._study, self._name, revision, value)

    def confirm(self) -> None:
        """Finds out now, not at the next renewal, whether the lease has passed on."""
        self.held = False
        record = self._store.get(self._study, self._name)
        self.held = record is not None and record.value.startswith(self._holder)

    def release(self) -> None:
        self.held = False
        record = self._store.get(self._study, self._name)
        if record and record.value.startswith(self._holder):
            self._store.swap(self._study, self._name, record.revision, b"")


def tend_all(leases: Collection[Lease], relieving: bool) -> None:
    """Gains one lease a round by relief, so that the loads that others state keep up."""
    load = sum(lease.held for lease in leases)
    for lease in leases:
        was_held = lease.held
        with contextlib.suppress(Unreachable):
            lease.tend(load - was_held, relieving)
        load += lease.held - was_held
        relieving &= lease.held <= was_held

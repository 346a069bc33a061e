"""The room that each invited trainer's lessons may take in the store."""

import asyncio
from collections import Counter

from basiltamer.api.limits import too_much
from basiltamer.api.tokens import Grant
from basiltamer.store.amending import amend
from basiltamer.store.port import Store
from basiltamer.study import Study

_INSTALMENTS = 64
_BYTES_PER_SEGMENT = 200
"""What the store adds at most: its own entry and, for a new lesson, its head."""


class Quota:
    """All apis add to one record for each trainer, in instalments that most never reach."""

    def __init__(self, store: Store, study: Study) -> None:
        self._store, self._study = store, study.name
        self._most = study.file.trainer_megabytes * 10**6
        self._unrecorded: Counter[str] = Counter()
        self._full: set[str] = set()

    def note(self, grant: Grant, size: int) -> None:
        """Of a segment that is durable. One that failed and comes again must not count twice."""
        if grant.trainer:
            self._unrecorded[grant.subject] += size + _BYTES_PER_SEGMENT

    async def check(self, grant: Grant) -> None:
        if self._unrecorded[subject := grant.subject] >= self._most / _INSTALMENTS:
            size = self._unrecorded.pop(subject)
            if await asyncio.to_thread(self._record, subject, size) >= self._most:
                self._full.add(subject)
        if subject in self._full:
            raise too_much(
                f"this trainer's lessons have taken their {self._most // 10**6:,} MB of the store. "
                "All that was acknowledged is kept. For more, raise the study's trainer_megabytes"
            )

    def _record(self, subject: str, size: int) -> int:
        def added(taken: bytes) -> bytes:
            return (int.from_bytes(taken) + size).to_bytes(8)

        return int.from_bytes(amend(self._store, self._study, f"room:{subject}", added).value)

"""A study's participants. Each entry of the roll is one participant's whole state after a change.

All entries have one writer, so the store takes a change only from whoever had read all before it.
That is what keeps caps and balance exact when many apis enrol at once.
"""

import hmac
import json
import secrets
from collections.abc import Iterator

from basiltamer.store.opening import first_written
from basiltamer.store.port import Append, Store, read_all
from basiltamer_proto.v1.studies_pb2 import (
    STANDING_ACTIVE,
    STANDING_COMPLETED,
    Participant,
    Standing,
)

STREAM = "roll"
RECRUIT_RECORDS = "recruit"
"""How the names of `Recruits`' records begin."""


def standing_name(standing: Standing.ValueType) -> str:
    return Standing.Name(standing).removeprefix("STANDING_").lower()


def is_overdue(participant: Participant, dropout_minutes: float, now: float) -> bool:
    away = now - participant.seen_at
    return participant.standing == STANDING_ACTIVE and away > 60 * dropout_minutes


def standing_of(participant: Participant, dropout_minutes: float, now: float) -> str:
    """The roll says that somebody has dropped out only once their place is wanted."""
    overdue = is_overdue(participant, dropout_minutes, now)
    return "dropped_out" if overdue else standing_name(participant.standing)


class Roll:
    """For one thread at a time."""

    def __init__(self, store: Store, study: str) -> None:
        self._store, self._study = store, study
        self._position = 0
        self.participants: dict[int, Participant] = {}
        self._numbers: dict[str, int] = {}

    def __iter__(self) -> Iterator[Participant]:
        return iter(list(self.participants.values()))

    @property
    def holders(self) -> list[Participant]:
        """Those who hold a place."""
        return [one for one in self if one.standing in (STANDING_ACTIVE, STANDING_COMPLETED)]

    def find(self, name: str) -> Participant | None:
        """By pseudonym or recruit key. One who has withdrawn has neither."""
        found = self.participants.get(self._numbers.get(name, 0))
        return found if found and found.trainer else None

    def refresh(self) -> bool:
        before = self._position
        for entry in read_all(self._store, self._study, STREAM, before):
            one, self._position = Participant.FromString(entry.payload), entry.position
            self.participants[one.number] = one
            self._numbers[one.trainer] = self._numbers[one.recruit_key] = one.number
        return self._position > before

    def commit(self, participant: Participant) -> bool:
        """Writes a change, unless another has come since the last refresh."""
        position, payload = self._position + 1, participant.SerializeToString()
        self._store.append(self._study, [Append(STREAM, STREAM, position, payload)])
        taken = self._store.read(self._study, {STREAM: position - 1}, 1)
        self.refresh()
        return bool(taken) and taken[0].payload == payload


class Recruits:
    """Recruiting ids, in records apart from all that is analysed."""

    def __init__(self, store: Store, study: str) -> None:
        self._store, self._study = store, study
        self._secret = b""

    def key(self, *parts: str) -> str:
        """The same for the same parts, and meaningless without the store."""
        self._secret = self._secret or first_written(
            self._store, self._study, "recruit-key", secrets.token_bytes(32)
        )
        return hmac.digest(self._secret, json.dumps(parts).encode(), "sha256")[:16].hex()

    def pseudonym(self, trainer: str) -> str:
        """For a trainer who did not enrol, and so may go by their own name."""
        return f"t-{self.key(trainer)[:10]}"

    def keep(self, key: str, recruit_id: str) -> None:
        first_written(self._store, self._study, f"recruit:{key}", recruit_id.encode())

    def get(self, key: str) -> str:
        record = self._store.get(self._study, f"recruit:{key}")
        return record.value.decode() if record else ""

    def erase(self, key: str) -> None:
        self._store.delete(self._study, f"recruit:{key}")

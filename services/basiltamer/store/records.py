"""An agent's derived records: each has one writer at a time, and a checksum."""

import functools
import hashlib
import logging
import zlib
from pathlib import Path
from typing import Generic, TypeVar

from basiltamer.store.port import Store
from basiltamer_proto.v1.stored_pb2 import Checkpoint, Progress, Scores, StoredEstimate

Message = TypeVar("Message", Checkpoint, StoredEstimate, Progress, Scores)

_NAMES = {Checkpoint: "policy", StoredEstimate: "estimate", Progress: "progress", Scores: "scores"}
_log = logging.getLogger(__name__)


class Superseded(Exception):
    """A worker must start afresh: another has taken over, or what it builds on has changed."""


class AgentRecord(Generic[Message]):
    """The newest message that this reader has seen, which is empty if none was or it is damaged."""

    def __init__(self, store: Store, study: str, agent: str, kind: type[Message]) -> None:
        self._store, self._study, self._name = store, study, f"{_NAMES[kind]}:{agent}"
        self._kind: type[Message] = kind
        self.message: Message = kind()
        self.revision = 0

    def refresh(self) -> bool:
        """Reads the record, and says whether it has changed."""
        record = self._store.get(self._study, self._name, self.revision)
        if record is None:
            return False
        checksum, body = record.value[:4], record.value[4:]
        if checksum != _checksum(body):
            _log.warning("%s of %s is damaged, and will be rebuilt", self._name, self._study)
            body = b""
        message = self._kind.FromString(body)
        if isinstance(message, Checkpoint) and message.HasField("policy"):
            message.policy.version = record.revision
        if isinstance(message, StoredEstimate) and message.maker != estimator_digest():
            message.basis.ClearField("fingerprint")  # Now no reader finds it current.
        self.message, self.revision = message, record.revision
        return True

    def claim(self) -> None:
        """Becomes the writer. Raising the revision makes any earlier writer's next write fail."""
        self.refresh()
        self.write(self.message)

    def write(self, message: Message) -> None:
        body = message.SerializeToString()
        if not self._store.swap(self._study, self._name, self.revision, _checksum(body) + body):
            raise Superseded(f"another worker has written {self._name}")
        self.message, self.revision = message, self.revision + 1


@functools.cache
def estimator_digest() -> bytes:
    """An estimate takes seconds to make again, so any change of the mathematics outdates it."""
    sources = sorted((Path(__file__).parents[1] / "learning").rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).digest()[:8]


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(4)

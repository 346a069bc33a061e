"""What the service asks of a store. All is kept per study, and threads may share a store."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

_ENTRIES_PER_READ = 500


class Append(NamedTuple):
    """One writer's entry number `sequence`, and a mark that becomes the writer's head with it."""

    stream: str
    writer: str
    sequence: int
    payload: bytes
    mark: bytes = b""


class Head(NamedTuple):
    sequence: int = 0
    mark: bytes = b""


class Entry(NamedTuple):
    stream: str
    position: int
    """1, 2, 3... within its stream. Never used twice, even after an erasure."""
    payload: bytes


class Record(NamedTuple):
    revision: int
    """1, 2, 3... with each write."""
    value: bytes


class Outline(NamedTuple):
    """Where all of a study's streams and writers stood at one instant."""

    ends: dict[str, int]
    heads: dict[str, Head]


class Store(Protocol):
    """A write is durable when it returns, and so is all that a call returns.

    Any call may raise `Unreachable`, and may have worked.
    """

    def append(self, study: str, entries: Sequence[Append]) -> list[int]:
        """In one write, takes each entry that is its writer's next and passes over the others.

        Returns:
            For each entry, its writer's sequence number afterwards: lower than its own for a gap.
        """

    def head(self, study: str, writer: str) -> Head: ...

    def read(self, study: str, after: Mapping[str, int], limit: int) -> list[Entry]:
        """Up to `limit` entries of each stream after its position, in order."""

    def ends(self, study: str, streams: Sequence[str]) -> dict[str, int]:
        """The last position given out in each stream; 0 if none."""

    def erase(self, study: str, stream: str, positions: Sequence[int]) -> None: ...

    def scrub(self) -> None:
        """Rewrites the store's files, so that they hold nothing that was erased or replaced."""

    def get(self, study: str, name: str, newer_than: int = 0) -> Record | None: ...

    def names(self, study: str) -> list[str]:
        """Of the study's records, sorted."""

    def swap(self, study: str, name: str, revision: int, value: bytes) -> bool:
        """Writes a record only if it is at `revision`, which is 0 for one that does not exist."""

    def delete(self, study: str, name: str) -> None: ...

    def fullness(self) -> float:
        """The share in use of what the store runs out of: disk space or memory."""

    # The next four copy a study from one store to another.

    def studies(self) -> list[str]:
        """Those that have records, sorted."""

    def outline(self, study: str) -> Outline: ...

    def put(
        self,
        study: str,
        entries: Sequence[Entry] = (),
        heads: Sequence[tuple[str, Head]] = (),
        records: Sequence[tuple[str, Record]] = (),
    ) -> None:
        """Writes them as given. A stream's entries come in order, and after its end."""

    def drop(self, study: str) -> None:
        """Deletes all of it."""

    def close(self) -> None: ...


def read_all(store: Store, study: str, stream: str, after: int = 0) -> Iterator[Entry]:
    while entries := store.read(study, {stream: after}, _ENTRIES_PER_READ):
        yield from entries
        if len(entries) < _ENTRIES_PER_READ:
            return
        after = entries[-1].position

"""Copies a study from one store to another: a backup, a restore or a move."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from basiltamer.api.tokens import Tokens
from basiltamer.store.opening import SERVICE, first_written
from basiltamer.store.port import Entry, Outline, Record, Store, read_all
from basiltamer.store.roll import RECRUIT_RECORDS
from basiltamer.study import UNFINISHED_COPY, stored_study
from basiltamer.workers.lease import LEASE_RECORDS
from basiltamer_client.sdk.errors import BasilError, InvalidInput

Item = TypeVar("Item")

_BATCH_ITEMS, _BATCH_BYTES = 5000, 8 * 2**20


class Copied(NamedTuple):
    entries: int
    size: int
    """Of the entries, in bytes."""
    outgrown: bool
    """Whether the source took more while it was being copied."""


def choose_studies(source: Store, names: list[str]) -> list[str]:
    """By default all."""
    names = list(dict.fromkeys(names)) or [one for one in source.studies() if one != SERVICE]
    if not names:
        raise InvalidInput("the store holds no study")
    for name in names:
        stored_study(source, name)
    return names


def check_absent(target: Store, names: list[str]) -> None:
    """Nothing that the target holds is overwritten, but for an unfinished copy."""
    for name in names:
        if target.names(name) and not target.get(name, UNFINISHED_COPY):
            raise InvalidInput(
                f"the target already has the study {name}, so nothing was copied. Give a new "
                "folder or an empty Redis, or name only the studies that it lacks"
            )


def copy_keys(source: Store, target: Store) -> bool:
    """Those that sign tokens and links. False if the target has others, which it then keeps."""
    names = [name for name in source.names(SERVICE) if name.endswith("-key")]
    for name, record in _records(source, SERVICE, names):
        if first_written(target, SERVICE, name, record.value) != record.value:
            return False
    Tokens(target).revoke_as(Tokens(source))
    return True


def copy_study(source: Store, target: Store, study: str) -> Copied:
    """The log as it stood at one instant, even while the study is being taught."""
    target.drop(study)
    target.put(study, records=[(UNFINISHED_COPY, Record(1, b""))])
    # What derives from the log goes before the instant, so that it knows no more than the copy.
    # Recruiting ids go after it, so that every participant has theirs.
    _copy_records(source, target, study, lambda name: not name.startswith(RECRUIT_RECORDS))
    outline = source.outline(study)
    _copy_records(source, target, study, lambda name: name.startswith(RECRUIT_RECORDS))
    for heads in _batches(outline.heads.items(), lambda head: len(head[1].mark)):
        target.put(study, heads=heads)
    count, size, written = 0, 0, hashlib.sha256()
    for entries in _batches(_entries(source, study, outline), lambda entry: len(entry.payload)):
        target.put(study, entries)
        count, size = count + len(entries), size + sum(len(entry.payload) for entry in entries)
        _digest(written, entries)
    for stream, end in target.ends(study, list(outline.ends)).items():
        if end < (erased := outline.ends[stream]):  # An erased position is never used again.
            target.put(study, [Entry(stream, erased, b"")])
            target.erase(study, stream, [erased])
    _digest(read_back := hashlib.sha256(), _entries(target, study, outline))
    if read_back.digest() != written.digest() or target.outline(study) != outline:
        raise BasilError(f"the copy of {study} differs from what was written: copy it again")
    target.delete(study, UNFINISHED_COPY)
    return Copied(count, size, source.outline(study).ends != outline.ends)


def _copy_records(source: Store, target: Store, study: str, wanted: Callable[[str], bool]) -> None:
    names = [n for n in source.names(study) if wanted(n) and not n.startswith(LEASE_RECORDS)]
    for records in _batches(_records(source, study, names), lambda named: len(named[1].value)):
        target.put(study, records=records)


def _records(store: Store, study: str, names: list[str]) -> Iterator[tuple[str, Record]]:
    return ((name, record) for name in names if (record := store.get(study, name)))


def _entries(store: Store, study: str, outline: Outline) -> Iterator[Entry]:
    for stream, end in outline.ends.items():
        for entry in read_all(store, study, stream):
            if entry.position > end:
                break
            yield entry


def _digest(digest: "hashlib._Hash", entries: Iterable[Entry]) -> None:
    for entry in entries:
        digest.update(entry.position.to_bytes(8) + entry.payload)


def _batches(items: Iterable[Item], size_of: Callable[[Item], int]) -> Iterator[list[Item]]:
    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if len(batch) == _BATCH_ITEMS or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch

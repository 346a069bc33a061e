"""The embedded store: one SQLite file in a folder, shared by the processes of one machine."""

import contextlib
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from basiltamer.store.port import Append, Entry, Head, Outline, Record
from basiltamer_client.sdk.errors import InvalidInput, Unreachable

FILE_NAME = "basil.sqlite"
_SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS entries (
    study TEXT, stream TEXT, position INTEGER, payload BLOB, PRIMARY KEY (study, stream, position));
CREATE TABLE IF NOT EXISTS ends (
    study TEXT, stream TEXT, position INTEGER, PRIMARY KEY (study, stream)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS heads (
    study TEXT, writer TEXT, sequence INTEGER, mark BLOB, PRIMARY KEY (study, writer));
CREATE TABLE IF NOT EXISTS records (
    study TEXT, name TEXT, revision INTEGER, value BLOB, PRIMARY KEY (study, name));
"""
_HEAD = "SELECT sequence, mark FROM heads WHERE study = ? AND writer = ?"
_ENDS = "SELECT stream, position FROM ends WHERE study = ?"
_BUSY_SECONDS = 10
_MOST_CHECKPOINTS = 20


class _Damaged(Unreachable):
    """Once a store is open this is an outage, so that lessons keep what they have not sent."""


class SqliteStore:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._path = folder / FILE_NAME
        with contextlib.suppress(FileExistsError):
            self._path.touch(mode=0o600, exist_ok=False)  # It holds the key that signs tokens.
        self._connections: dict[int, sqlite3.Connection] = {}
        try:
            with self._database() as database:
                database.executescript(_SCHEMA)
        except _Damaged as error:
            raise InvalidInput(str(error)) from None

    def append(self, study: str, entries: Sequence[Append]) -> list[int]:
        with self._writing() as database:
            heads = {
                writer: database.execute(_HEAD, (study, writer)).fetchone() or Head()
                for writer in {entry.writer for entry in entries}
            }
            ends = self.ends(study, list({entry.stream for entry in entries}))
            rows, sequences = [], []
            for stream, writer, sequence, payload, mark in entries:
                if sequence == heads[writer][0] + 1:
                    heads[writer] = sequence, mark
                    ends[stream] += 1
                    rows.append((stream, ends[stream], payload))
                sequences.append(heads[writer][0])
            _insert(database, study, rows, heads.items())
        return sequences

    def head(self, study: str, writer: str) -> Head:
        rows = self._select(_HEAD, study, writer)
        return Head(*rows[0]) if rows else Head()

    def read(self, study: str, after: Mapping[str, int], limit: int) -> list[Entry]:
        query = """SELECT stream, position, payload FROM entries
            WHERE study = ? AND stream = ? AND position > ? ORDER BY position LIMIT ?"""
        return [
            Entry(*row)
            for cursor in after.items()
            for row in self._select(query, study, *cursor, limit)
        ]

    def ends(self, study: str, streams: Sequence[str]) -> dict[str, int]:
        known = dict(self._select(_ENDS, study))
        return {stream: known.get(stream, 0) for stream in streams}

    def erase(self, study: str, stream: str, positions: Sequence[int]) -> None:
        with self._writing() as database:
            database.executemany(
                "DELETE FROM entries WHERE study = ? AND stream = ? AND position = ?",
                [(study, stream, position) for position in positions],
            )

    def scrub(self) -> None:
        with self._database() as database:
            database.execute("VACUUM")
            for _ in range(_MOST_CHECKPOINTS):
                busy, *_ = database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
                if not busy:
                    return
                time.sleep(0.1)
        raise Unreachable(f"another program keeps {self._path} busy, so its log was not cleared")

    def get(self, study: str, name: str, newer_than: int = 0) -> Record | None:
        query = "SELECT revision, value FROM records WHERE study = ? AND name = ? AND revision > ?"
        rows = self._select(query, study, name, newer_than)
        return Record(*rows[0]) if rows else None

    def names(self, study: str) -> list[str]:
        rows = self._select("SELECT name FROM records WHERE study = ? ORDER BY name", study)
        return [name for (name,) in rows]

    def swap(self, study: str, name: str, revision: int, value: bytes) -> bool:
        create = "INSERT OR IGNORE INTO records VALUES (:study, :name, 1, :value)"
        update = """UPDATE records SET revision = revision + 1, value = :value
            WHERE study = :study AND name = :name AND revision = :revision"""
        given = {"study": study, "name": name, "revision": revision, "value": value}
        with self._writing() as database:
            return database.execute(update if revision else create, given).rowcount == 1

    def delete(self, study: str, name: str) -> None:
        with self._writing() as database:
            database.execute("DELETE FROM records WHERE study = ? AND name = ?", (study, name))

    def fullness(self) -> float:
        disk = shutil.disk_usage(self._path)
        return disk.used / (disk.used + disk.free)

    def studies(self) -> list[str]:
        return [name for (name,) in self._select("SELECT DISTINCT study FROM records ORDER BY 1")]

    def outline(self, study: str) -> Outline:
        with self._database() as database, database:
            database.execute("BEGIN")
            ends = dict(self._select(_ENDS, study))
            heads = self._select("SELECT writer, sequence, mark FROM heads WHERE study = ?", study)
        return Outline(ends, {writer: Head(*head) for writer, *head in heads})

    def put(
        self,
        study: str,
        entries: Sequence[Entry] = (),
        heads: Sequence[tuple[str, Head]] = (),
        records: Sequence[tuple[str, Record]] = (),
    ) -> None:
        with self._writing() as database:
            _insert(database, study, entries, heads)
            database.executemany(
                "REPLACE INTO records VALUES (?, ?, ?, ?)",
                [(study, name, *record) for name, record in records],
            )

    def drop(self, study: str) -> None:
        with self._writing() as database:
            for table in "entries", "ends", "heads", "records":
                database.execute(f"DELETE FROM {table} WHERE study = ?", (study,))

    def close(self) -> None:
        while self._connections:
            self._connections.popitem()[1].close()

    def _select(self, query: str, *arguments: object) -> list[Any]:
        with self._database() as database:
            return database.execute(query, arguments).fetchall()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._database() as database, database:
            database.execute("BEGIN IMMEDIATE")
            yield database

    @contextlib.contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        """This thread's connection."""
        thread = threading.get_ident()
        try:
            if thread not in self._connections:
                database = sqlite3.connect(
                    self._path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False
                )
                database.executescript("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")
                self._connections[thread] = database
            yield self._connections[thread]
        except sqlite3.OperationalError as error:
            raise Unreachable(f"the store cannot be used: {error}") from error
        except sqlite3.DatabaseError as error:
            raise _Damaged(f"{self._path} is damaged or is not a store: {error}") from error


def _insert(
    database: sqlite3.Connection,
    study: str,
    entries: Sequence[tuple[str, int, bytes]],
    heads: Iterable[tuple[str, tuple[int, bytes]]],
) -> None:
    ends = {stream: position for stream, position, _ in entries}
    database.executemany(
        "INSERT INTO entries VALUES (?, ?, ?, ?)", [(study, *entry) for entry in entries]
    )
    database.executemany(
        "REPLACE INTO heads VALUES (?, ?, ?, ?)", [(study, writer, *head) for writer, head in heads]
    )
    database.executemany("REPLACE INTO ends VALUES (?, ?, ?)", [(study, *e) for e in ends.items()])

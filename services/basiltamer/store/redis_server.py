"""One Redis server: commands, its settings and its files."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from typing import Any

import hiredis
import redis

from basiltamer.store.redis_url import Address
from basiltamer_client.sdk.errors import Unreachable

Command = tuple[str | bytes | int, ...]

_COMMAND_SECONDS = 10
_QUESTION_SECONDS = 3
_CATCH_UP_SECONDS = 30
_REWRITING = ("aof_rewrite_in_progress", "aof_rewrite_scheduled", "rdb_bgsave_in_progress")
_DURABLE = {"appendonly": "yes", "appendfsync": "always", "no-appendfsync-on-rewrite": "no"}


class Stalled(Unreachable):
    """It took seconds to fail, and so would the next try."""


class Server:
    def __init__(self, address: Address, options: dict[str, Any]) -> None:
        host, port = self.address = address
        self.name = f"Redis at {host}:{port}" if port else f"Redis at {host}"
        self._password = options.get("password")
        where = {"host": host, "port": port} if port else {"path": host}
        self._pool = _pool(options | where, _COMMAND_SECONDS)
        self._questions: Any = redis.Redis.from_pool(_pool(options | where, _QUESTION_SECONDS))

    @contextlib.contextmanager
    def connection(self) -> Iterator[Any]:
        """For `exchange`."""
        with self._reachable():
            connection = self._pool.get_connection()
            try:
                yield connection
            except BaseException:
                connection.disconnect()  # Replies may be left unread.
                raise
            finally:
                self._pool.release(connection)

    @contextlib.contextmanager
    def asking(self) -> Iterator[Any]:
        """A client for questions about the server, which gives up soon."""
        with self._reachable():
            yield self._questions

    def info(self, *sections: str) -> dict[str, Any]:
        with self.asking() as client:
            return dict(client.info(*sections))

    def hazard(self, vouched_for: bool) -> str:
        """How its settings could lose a write that it has confirmed. Empty if they cannot."""
        with self.asking() as client:
            try:
                settings = client.config_get(*_DURABLE, "maxmemory-policy")
            except redis.ResponseError:
                settings = {}
        if not settings:
            return (
                ""
                if vouched_for
                else (
                    f"{self.name} does not show its settings. If it syncs every write to disk and "
                    "never evicts, say so by adding ?durable=yes to the store's URL"
                )
            )
        wrong = {name: value for name, value in _DURABLE.items() if settings.get(name) != value}
        if settings.get("maxmemory-policy", "").startswith("allkeys"):
            wrong["maxmemory-policy"] = "noeviction"
        changes = " ".join(f"--{name} {value}" for name, value in wrong.items())
        return changes and (
            f"{self.name} could lose presses that it has confirmed. Start it with {changes}, "
            "or put the same in its redis.conf"
        )

    def catch_up(self, primary: "Server") -> None:
        """Waits until this replica has all that its primary has now."""
        goal, deadline = primary.info("replication"), time.monotonic() + _CATCH_UP_SECONDS
        while time.monotonic() < deadline:
            state = self.info("replication")
            same_history = state["master_replid"] == goal["master_replid"]
            if same_history and state["master_repl_offset"] >= goal["master_repl_offset"]:
                return
            time.sleep(0.05)
        raise Unreachable(f"{self.name} does not catch up with its primary")

    def rewrite_files(self) -> None:
        rewrites = {"BGREWRITEAOF": "aof_last_bgrewrite_status", "BGSAVE": "rdb_last_bgsave_status"}
        for command, outcome in rewrites.items():
            self._until_rewritten()  # One that began earlier may still hold what was erased.
            with self.connection() as connection:
                exchange(connection, [(command,)])
            if self._until_rewritten()[outcome] != "ok":
                raise Unreachable(f"{command} failed on {self.name}: see its log")

    def close(self) -> None:
        self._pool.disconnect()
        self._questions.close()

    def _until_rewritten(self) -> dict[str, Any]:
        while True:
            state = self.info("persistence")
            if not any(state[work] for work in _REWRITING):
                return state
            time.sleep(0.05)

    @contextlib.contextmanager
    def _reachable(self) -> Iterator[None]:
        try:
            yield
        except redis.exceptions.AskError:
            raise Unreachable(f"the study is moving from {self.name} to another primary") from None
        except redis.RedisError as error:
            reason = str(error).replace(self._password, "***") if self._password else str(error)
            kind = Stalled if isinstance(error, redis.TimeoutError) else Unreachable
            raise kind(f"{self.name} cannot be used: {reason}") from None


def _pool(options: dict[str, Any], seconds: float) -> redis.ConnectionPool:
    """Its connections never retry. Callers do, where that is safe."""
    usual = {"socket_timeout": seconds, "socket_connect_timeout": _QUESTION_SECONDS}
    chosen: dict[str, Any] = usual | options | {"protocol": 2, "max_connections": 2**16}
    return redis.ConnectionPool(**chosen)


def exchange(connection: Any, commands: Sequence[Command]) -> list[Any]:
    """Sends commands in one write, and returns their replies as they come."""
    packed = map(hiredis.pack_command, commands)  # type: ignore[arg-type]
    connection.send_packed_command([b"".join(packed)])
    replies = [connection.read_response() for _ in commands]
    for command, reply in zip(commands, replies, strict=True):
        for part in reply if command[0] == "EXEC" else ():
            if isinstance(part, redis.RedisError):
                raise part
    return replies

"""The store on Redis streams. A study's keys share one hash tag, so a script may touch them all."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from basiltamer.store.port import Append, Entry, Head, Record
from basiltamer_client.sdk.errors import InvalidInput, Unreachable

# A script never rolls back, but with its first line a full server refuses it before it starts.
_APPEND = """#!lua
local sequences = {}
for n = 1, #ARGV, 5 do
    local stream, writer, sequence = KEYS[tonumber(ARGV[n])], ARGV[n + 1], ARGV[n + 2]
    local head = tonumber(redis.call('HGET', KEYS[1], writer) or 0)
    if tonumber(sequence) == head + 1 then
        head = head + 1
        redis.call('XADD', stream, '0-*', 'entry', ARGV[n + 3])
        redis.call('HSET', KEYS[1], writer, sequence, 'mark:' .. writer, ARGV[n + 4])
    end
    sequences[#sequences + 1] = head
end
return sequences
"""
_READ = """#!lua flags=no-writes
local streams = {}
for n, key in ipairs(KEYS) do
    streams[n] = redis.call('XRANGE', key, '(0-' .. ARGV[n + 1], '+', 'COUNT', ARGV[1])
end
return streams
"""
_GET = """#!lua flags=no-writes
local revision = tonumber(redis.call('HGET', KEYS[1], ARGV[1]) or 0)
if revision > tonumber(ARGV[2]) then
    return {revision, redis.call('HGET', KEYS[2], ARGV[1])}
end
"""
_SWAP = """#!lua
if (redis.call('HGET', KEYS[1], ARGV[1]) or '0') ~= ARGV[2] then
    return 0
end
redis.call('HSET', KEYS[2], ARGV[1], ARGV[3])
return redis.call('HINCRBY', KEYS[1], ARGV[1], 1)
"""
_DURABLE = {"appendonly": "yes", "appendfsync": "always", "no-appendfsync-on-rewrite": "no"}


class RedisStore:
    """Needs Redis 7.0 or later, set up to keep every write that it confirms."""

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            self._name = f"Redis at {parts.hostname}:{parts.port or 6379}"
            query = dict(parse_qsl(parts.query))
            vouched_for = query.pop("durable", "") == "yes"
            for shapes_replies in ("protocol", "decode_responses"):
                query.pop(shapes_replies, None)
            self._redis: Any = redis.Redis.from_url(
                parts._replace(query=urlencode(query)).geturl(),
                protocol=2,
                retry=Retry(NoBackoff(), 0),  # Callers retry, where doing so is safe.
                socket_timeout=10,
                socket_connect_timeout=5,
            )
        except ValueError as error:
            raise InvalidInput(f"the store's URL is malformed: {error}") from None
        self._append, self._read, self._get, self._swap = map(
            self._redis.register_script, (_APPEND, _READ, _GET, _SWAP)
        )
        with self._reachable():
            self._check_server(vouched_for)

    def append(self, study: str, entries: Sequence[Append]) -> list[int]:
        streams = {name: n + 2 for n, name in enumerate({entry.stream for entry in entries})}
        keys = [_key(study, "heads"), *(_stream(study, name) for name in streams)]
        arguments = [part for entry in entries for part in (streams[entry.stream], *entry[1:])]
        with self._reachable():
            return list(self._append(keys, arguments))

    def head(self, study: str, writer: str) -> Head:
        with self._reachable():
            sequence, mark = self._redis.hmget(_key(study, "heads"), writer, f"mark:{writer}")
        return Head(int(sequence), mark) if sequence else Head()

    def read(self, study: str, after: Mapping[str, int], limit: int) -> list[Entry]:
        with self._reachable():
            replies = self._read([_stream(study, name) for name in after], [limit, *after.values()])
        return [
            Entry(stream, int(position[2:]), payload)
            for stream, entries in zip(after, replies, strict=True)
            for position, (_, payload) in entries
        ]

    def ends(self, study: str, streams: Sequence[str]) -> dict[str, int]:
        def end(key: str) -> int:
            return int(self._redis.exists(key) and self._redis.xinfo_stream(key)["entries-added"])

        with self._reachable():
            return {stream: end(_stream(study, stream)) for stream in streams}

    def erase(self, study: str, stream: str, positions: Sequence[int]) -> None:
        if positions:
            with self._reachable():
                self._redis.xdel(_stream(study, stream), *(f"0-{n}" for n in positions))

    def get(self, study: str, name: str, newer_than: int = 0) -> Record | None:
        with self._reachable():
            found = self._get(_records(study), [name, newer_than])
        return Record(*found) if found else None

    def names(self, study: str) -> list[str]:
        with self._reachable():
            return sorted(name.decode() for name in self._redis.hkeys(_records(study)[0]))

    def swap(self, study: str, name: str, revision: int, value: bytes) -> bool:
        with self._reachable():
            return bool(self._swap(_records(study), [name, revision, value]))

    def delete(self, study: str, name: str) -> None:
        with self._reachable(), self._redis.pipeline() as both:
            for key in _records(study):
                both.hdel(key, name)
            both.execute()

    def close(self) -> None:
        self._redis.close()

    def _check_server(self, vouched_for: bool) -> None:
        version = str(self._redis.info("server")["redis_version"])
        if int(version.partition(".")[0]) < 7:
            raise InvalidInput(f"{self._name} is version {version}; 7.0 or later is needed")
        try:
            settings = self._redis.config_get(*_DURABLE, "maxmemory-policy")
        except redis.ResponseError:
            if vouched_for:
                return
            raise InvalidInput(
                f"{self._name} does not show its settings. If it syncs every write to disk and "
                "never evicts, say so by adding ?durable=yes to the store's URL"
            ) from None
        wrong = {name: value for name, value in _DURABLE.items() if settings.get(name) != value}
        if settings["maxmemory-policy"].startswith("allkeys"):
            wrong["maxmemory-policy"] = "noeviction"
        if wrong:
            changes = " ".join(f"--{name} {value}" for name, value in wrong.items())
            raise InvalidInput(
                f"{self._name} could lose presses that it has confirmed. Start it with {changes}, "
                "or put the same in its redis.conf"
            )

    @contextlib.contextmanager
    def _reachable(self) -> Iterator[None]:
        try:
            yield
        except redis.RedisError as error:
            raise Unreachable(f"{self._name} cannot be used: {error}") from error


def _key(study: str, name: str) -> str:
    return f"basil:{{{study}}}:{name}"


def _stream(study: str, name: str) -> str:
    return _key(study, f"stream:{name}")


def _records(study: str) -> list[str]:
    return [_key(study, "revisions"), _key(study, "records")]

"""The store on Redis streams."""

import weakref
from collections.abc import Mapping, Sequence

from basiltamer.store.port import Append, Entry, Head, Outline, Record
from basiltamer.store.redis_router import Router, key
from basiltamer.store.redis_server import Command, Server
from basiltamer.store.redis_url import read_url
from basiltamer_client.sdk.errors import Unreachable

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
_ENDS = """#!lua flags=no-writes
local ends = {}
for n, key in ipairs(KEYS) do
    local info = redis.call('EXISTS', key) == 1 and redis.call('XINFO', 'STREAM', key) or {}
    ends[n] = '0-0'
    for field = 1, #info, 2 do
        if info[field] == 'last-generated-id' then
            ends[n] = info[field + 1]
        end
    end
end
return ends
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
# XDEL only marks an entry, and snapshots keep its bytes. So the survivors move to a new stream, a
# batch at a time, and it takes the old one's place once it has them all. Returns 1 when done.
# It may pass the memory limit meanwhile, or no study of over half the limit could be erased from.
_COMPACT = """#!lua flags=allow-oom
if redis.call('XLEN', KEYS[1]) == 0 then
    return 1
end
local newest = redis.call('XREVRANGE', KEYS[2], '+', '-', 'COUNT', 1)[1]
local after = '(' .. (newest and newest[1] or '0-0')
local batch = redis.call('XRANGE', KEYS[1], after, '+', 'COUNT', 200)
for _, entry in ipairs(batch) do
    redis.call('XADD', KEYS[2], entry[1], 'entry', entry[2][2])
end
if #batch == 200 then
    return 0
end
local info = redis.call('XINFO', 'STREAM', KEYS[1])
for n = 1, #info, 2 do
    if info[n] == 'last-generated-id' then
        redis.call('XSETID', KEYS[2], info[n + 1])
    end
end
redis.call('RENAME', KEYS[2], KEYS[1])
return 1
"""
_MARK = "mark:"


class RedisStore:
    """Needs Redis 7.0 or later, set up to keep every write that it confirms."""

    def __init__(self, url: str) -> None:
        self._router = Router(read_url(url))
        self._close = weakref.finalize(self, self._router.close)

    def append(self, study: str, entries: Sequence[Append]) -> list[int]:
        streams = {name: n + 2 for n, name in enumerate({entry.stream for entry in entries})}
        keys = [key(study, "heads"), *(_stream(study, name) for name in streams)]
        arguments = [part for entry in entries for part in (streams[entry.stream], *entry[1:])]
        return list(self._router.write(study, _script(_APPEND, keys, *arguments)))

    def head(self, study: str, writer: str) -> Head:
        command = "HMGET", key(study, "heads"), writer, _MARK + writer
        sequence, mark = self._router.read(study, command)
        return Head(int(sequence), mark) if sequence else Head()

    def read(self, study: str, after: Mapping[str, int], limit: int) -> list[Entry]:
        streams = {_stream(study, name).encode(): name for name in after}
        ids = [f"0-{position}" for position in after.values()]
        command: Command = "XREAD", "COUNT", limit, "STREAMS", *streams, *ids
        return [
            Entry(streams[stream], int(position[2:]), payload)
            for stream, entries in (after and self._router.read(study, command, polling=True)) or ()
            for position, (_, payload) in entries
        ]

    def ends(self, study: str, streams: Sequence[str]) -> dict[str, int]:
        return _positions(streams, self._router.read(study, _ends(study, streams)))

    def erase(self, study: str, stream: str, positions: Sequence[int]) -> None:
        keys = [_stream(study, stream), key(study, f"survivors:{stream}")]
        erasure = [("XDEL", keys[0], *(f"0-{n}" for n in positions))] if positions else []
        self._router.write(study, ("DEL", keys[1]), *erasure)
        while not self._router.write(study, _script(_COMPACT, keys)):
            pass

    def scrub(self) -> None:
        """Every server, as a study may have been on another before a failover or resharding."""
        failures = []
        for shard in self._router.shards:
            for server in shard.primary, *shard.replicas:
                try:
                    if server is not shard.primary:
                        server.catch_up(shard.primary)
                    server.rewrite_files()
                except Unreachable as error:
                    failures.append(str(error).rstrip("."))
        if failures:
            raise Unreachable(f"some files may still hold what was erased: {'; '.join(failures)}")

    def get(self, study: str, name: str, newer_than: int = 0) -> Record | None:
        command = _script(_GET, _records(study), name, newer_than)
        found = self._router.read(study, command, polling=newer_than > 0)
        return Record(*found) if found else None

    def names(self, study: str) -> list[str]:
        return sorted(map(bytes.decode, self._router.read(study, ("HKEYS", _records(study)[0]))))

    def swap(self, study: str, name: str, revision: int, value: bytes) -> bool:
        command = _script(_SWAP, _records(study), name, revision, value)
        return bool(self._router.write(study, command))

    def delete(self, study: str, name: str) -> None:
        self._router.write(study, *_at_once(*(("HDEL", one, name) for one in _records(study))))

    def fullness(self) -> float:
        memories = (primary.info("memory") for primary in self._primaries())
        return max(
            float(one["used_memory"] / (one["maxmemory"] or one["total_system_memory"]))
            for one in memories
        )

    def studies(self) -> list[str]:
        found = (one for p in self._primaries() for one in _scan(p, key("*", "revisions")))
        return sorted({one[one.index("{") + 1 : one.index("}")] for one in found})

    def outline(self, study: str) -> Outline:
        while True:
            streams = self._streams(study)
            both = _at_once(_ends(study, streams), ("HGETALL", key(study, "heads")))
            ends, flat = self._router.read(study, *both)
            if streams == self._streams(study):
                break
        fields = dict(zip(map(bytes.decode, flat[::2]), flat[1::2], strict=True))
        heads = {
            writer: Head(int(sequence), fields[_MARK + writer])
            for writer, sequence in fields.items()
            if not writer.startswith(_MARK)
        }
        return Outline(_positions(streams, ends), heads)

    def put(
        self,
        study: str,
        entries: Sequence[Entry] = (),
        heads: Sequence[tuple[str, Head]] = (),
        records: Sequence[tuple[str, Record]] = (),
    ) -> None:
        commands: list[Command] = [
            ("XADD", _stream(study, stream), f"0-{position}", "entry", payload)
            for stream, position, payload in entries
        ]
        for writer, (sequence, mark) in heads:
            commands.append(("HSET", key(study, "heads"), writer, sequence, _MARK + writer, mark))
        revisions, values = _records(study)
        for name, (revision, value) in records:
            commands += [("HSET", revisions, name, revision), ("HSET", values, name, value)]
        self._router.write(study, *_at_once(*commands))

    def drop(self, study: str) -> None:
        self._router.write(study, ("UNLINK", *_records(study), *self._keys(study, "")))

    def close(self) -> None:
        self._close()

    def _primaries(self) -> list[Server]:
        return [shard.primary for shard in self._router.shards if shard.slots]

    def _keys(self, study: str, prefix: str) -> list[str]:
        return sorted(_scan(self._router.shard_of(study).primary, key(study, f"{prefix}*")))

    def _streams(self, study: str) -> list[str]:
        return [one.removeprefix(_stream(study, "")) for one in self._keys(study, "stream:")]


def _scan(server: Server, pattern: str) -> set[str]:
    with server.asking() as client:
        return {found.decode() for found in client.scan_iter(pattern, 1000)}


def _script(text: str, keys: Sequence[str], *arguments: str | bytes | int) -> Command:
    """Sent whole, which costs microseconds, as a new primary would not know it by its digest."""
    return "EVAL", text, len(keys), *keys, *arguments


def _at_once(*commands: Command) -> list[Command]:
    return [("MULTI",), *commands, ("EXEC",)]


def _ends(study: str, streams: Sequence[str]) -> Command:
    return _script(_ENDS, [_stream(study, name) for name in streams])


def _positions(streams: Sequence[str], ids: Sequence[bytes]) -> dict[str, int]:
    return {stream: int(one[2:]) for stream, one in zip(streams, ids, strict=True)}


def _stream(study: str, name: str) -> str:
    return key(study, f"stream:{name}")


def _records(study: str) -> list[str]:
    return [key(study, "revisions"), key(study, "records")]

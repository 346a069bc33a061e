"""Finds out which servers make up a Redis: a single primary, a Sentinel group or a cluster."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

from redis.crc import REDIS_CLUSTER_HASH_SLOTS

from basiltamer.store.redis_server import Server
from basiltamer.store.redis_url import Address, RedisUrl
from basiltamer_client.sdk.errors import InvalidInput, Unreachable

_ALL_SLOTS = (range(REDIS_CLUSTER_HASH_SLOTS),)


@dataclass(frozen=True)
class Shard:
    primary: Server
    replicas: list[Server]
    """Also those that are down."""
    confirmations: int
    """How many replicas must have a write for any failover to keep it."""
    slots: Sequence[range]


class Surveyor:
    """A failover may promote any replica that is up, so all of those must confirm a write.

    Once there have been replicas, one at least must: a replica that seems down from here may be
    promoted all the same.
    """

    def __init__(self, url: RedisUrl) -> None:
        self._url, self._replicated = url, bool(url.group)
        self._servers: dict[Address, Server] = {}
        self._informants = (
            [Server(address, url.sentinel_options) for address in url.addresses]
            if url.group
            else list(map(self._server, url.addresses))
        )

    def survey(self) -> list[Shard]:
        """As the first informant that knows has it. That one is asked first next time."""
        failures = []
        for informant in self._informants:
            try:
                shards = self._ask(informant)
            except Unreachable as error:
                failures.append(str(error).rstrip("."))
            else:
                self._informants.sort(key=lambda one: one is not informant)
                return shards
        raise Unreachable("; ".join(failures))

    def close(self) -> None:
        for server in (*self._servers.values(), *self._informants):
            server.close()

    def _ask(self, informant: Server) -> list[Shard]:
        info = informant.info("server", "replication")
        mode = info.get("redis_mode") or info.get("server_mode")
        if (mode == "sentinel") != bool(self._url.group):
            raise InvalidInput(
                f"{informant.name} is {'not ' * (mode != 'sentinel')}a Sentinel. A URL like "
                "redis+sentinel://HOST:PORT/NAME names Sentinels, and redis://HOST:PORT any other"
            )
        if mode == "sentinel":
            return [self._watched_by(informant)]
        if mode == "cluster":
            return self._cluster_of(informant)
        if len(self._url.addresses) > 1:
            raise InvalidInput(f"{informant.name} is not part of a cluster, so name it alone")
        if info["role"] != "master":
            raise Unreachable(f"{informant.name} is a replica: name its primary, or its Sentinels")
        followers = [info[f"slave{n}"] for n in range(info["connected_slaves"])]
        online = {
            (str(one["ip"]), one["port"]): True for one in followers if one["state"] == "online"
        }
        self._replicated |= bool(online)
        return [self._shard(informant.address, online, _ALL_SLOTS)]

    def _watched_by(self, sentinel: Server) -> Shard:
        with sentinel.asking() as client:
            primary = client.sentinel_master(self._url.group)
            replicas = client.sentinel_slaves(self._url.group)
        if primary["is_sdown"]:  # Another Sentinel may know of its successor.
            raise Unreachable(f"{sentinel.name} says that the primary is down")
        is_up = {(one["ip"], one["port"]): not one["is_sdown"] for one in replicas}
        return self._shard((primary["ip"], primary["port"]), is_up, _ALL_SLOTS)

    def _cluster_of(self, informant: Server) -> list[Shard]:
        with informant.asking() as client:
            state = client.execute_command("CLUSTER", "INFO")
            lines = client.execute_command("CLUSTER", "NODES").decode().splitlines()
        if b"cluster_state:ok" not in state:  # It may be cut off, or have lost its memory.
            raise Unreachable(f"{informant.name} says that its cluster is down")
        nodes = [_Node(line, informant) for line in lines]
        nodes = [node for node in nodes if not node.flags & {"handshake", "noaddr"}]
        self._replicated |= any("slave" in node.flags for node in nodes)
        known = [self._server(node.address) for node in nodes]
        named = [one for one in self._informants if one.address in self._url.addresses]
        self._informants = list(dict.fromkeys([*named, *known]))
        return [
            self._shard(
                node.address,
                {one.address: "fail" not in one.flags for one in nodes if one.follows == node.id},
                node.slots,
            )
            for node in nodes
            if "master" in node.flags
        ]

    def _shard(self, primary: Address, is_up: dict[Address, bool], slots: Sequence[range]) -> Shard:
        needed = self._url.replicas
        if needed is None:
            needed = max(sum(is_up.values()), int(self._replicated))
        return Shard(self._server(primary), list(map(self._server, is_up)), needed, slots)

    def _server(self, address: Address) -> Server:
        if address not in self._servers:
            self._servers[address] = Server(address, self._url.options)
        return self._servers[address]


class _Node:
    """A line of CLUSTER NODES."""

    def __init__(self, line: str, informant: Server) -> None:
        self.id, endpoint, flags, self.follows, _, _, _, _, *slots = line.split()
        self.flags = set(flags.split(","))
        numeric, announced, *_ = f"{endpoint},".split(",")
        host, _, port = numeric.partition("@")[0].rpartition(":")
        self.address = announced or host or informant.address[0], int(port)
        spans = [slot.split("-") for slot in slots if not slot.startswith("[")]
        self.slots = [range(int(span[0]), int(span[-1]) + 1) for span in spans]


def check_servers(shards: list[Shard], vouched_for: bool) -> None:
    """Refuses any that answers and is unfit. A replica counts, as it may become a primary."""
    for server in (one for shard in shards for one in (shard.primary, *shard.replicas)):
        with contextlib.suppress(Unreachable):
            version = str(server.info("server")["redis_version"])
            if int(version.partition(".")[0]) < 7:
                raise InvalidInput(f"{server.name} is version {version}; 7.0 or later is needed")
            if hazard := server.hazard(vouched_for):
                raise InvalidInput(hazard)

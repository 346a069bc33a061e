"""Sends a study's commands to its primary, and lets out no reply that a failover could undo."""

import contextlib
import threading
from typing import Any

from redis.crc import key_slot

from basiltamer.store.redis_layout import Shard, Surveyor, check_servers
from basiltamer.store.redis_server import Command, Server, Stalled, exchange
from basiltamer.store.redis_url import RedisUrl
from basiltamer_client.sdk.errors import BasilError, Unreachable

_SURVEY_SECONDS = 1.0
_WAIT_MILLISECONDS = 2000
# WAIT covers only its own connection's writes. After this one, it covers all that the connection
# has seen: a duplicate that another wrote, or an entry that it read. A full server allows it too.
_FENCE = "#!lua flags=allow-oom\nreturn redis.call('SET', KEYS[1], '')"


def key(study: str, name: str) -> str:
    """A study's keys share one hash tag, so they lie on one primary and a script may touch all."""
    return f"basil:{{{study}}}:{name}"


class Router:
    """A thread follows failovers, resharding and changes of settings until `close`."""

    def __init__(self, url: RedisUrl) -> None:
        self._surveyor, self._vouched_for = Surveyor(url), url.vouched_for
        self.shards = self._surveyor.survey()
        check_servers(self.shards, url.vouched_for)
        self._hazards: dict[Server, str] = {}
        self._stalls: dict[str, str] = {}
        """Studies whose calls fail at once, so that they tie up no threads, and why."""
        self._closed = threading.Event()
        threading.Thread(target=self._keep_up, daemon=True).start()

    def write(self, study: str, *commands: Command) -> Any:
        """The last command's reply."""
        shard = self.shard_of(study)
        if hazard := self._hazards.get(shard.primary):
            raise Unreachable(hazard)
        return self._run(study, shard, list(commands), False)

    def read(self, study: str, *commands: Command, polling: bool = False) -> Any:
        """When `polling`, an empty reply only means "ask again", and needs no confirmation."""
        return self._run(study, self.shard_of(study), list(commands), polling)

    def shard_of(self, study: str) -> Shard:
        slot = key_slot(study.encode())
        for shard in self.shards:
            if any(slot in span for span in shard.slots):
                return shard
        raise Unreachable(f"no primary of the cluster serves slot {slot}")

    def close(self) -> None:
        self._closed.set()

    def _run(self, study: str, shard: Shard, commands: list[Command], polling: bool) -> Any:
        if stall := self._stalls.get(study):
            raise Unreachable(stall)
        try:
            with shard.primary.connection() as connection:
                if not polling:
                    return _confirmed(connection, study, shard, commands)[-1]
                reply = exchange(connection, commands)[-1]
                if reply and shard.confirmations:
                    _confirmed(connection, study, shard, [])
                return reply
        except Stalled as stalled:
            self._stalls[study] = str(stalled)
            raise

    def _keep_up(self) -> None:
        while not self._closed.wait(_SURVEY_SECONDS):
            with contextlib.suppress(BasilError):  # With no news, the last layout stands.
                self.shards = self._surveyor.survey()
            for shard in self.shards:
                if shard.slots:
                    with contextlib.suppress(Unreachable):
                        self._hazards[shard.primary] = shard.primary.hazard(self._vouched_for)
                        self._try_stalled(shard)
        self._surveyor.close()

    def _try_stalled(self, shard: Shard) -> None:
        for study in list(self._stalls):
            if self.shard_of(study) is shard:
                with shard.primary.connection() as connection:
                    _confirmed(connection, study, shard, [])
                del self._stalls[study]


def _confirmed(connection: Any, study: str, shard: Shard, commands: list[Command]) -> list[Any]:
    if not (needed := shard.confirmations):
        return exchange(connection, commands)
    fence, wait = ("EVAL", _FENCE, 1, key(study, "fence")), ("WAIT", needed, _WAIT_MILLISECONDS)
    *replies, _, confirmed = exchange(connection, [*commands, fence, wait])
    if confirmed < needed:
        raise Stalled(
            f"{shard.primary.name} has {confirmed} of {needed} replicas keeping up, so a failover "
            f"could lose presses. Restore them, or put replicas={confirmed} in the store's URL"
        )
    return replies

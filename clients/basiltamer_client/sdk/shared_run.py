"""A run that your program moves, and that people rate in their browsers."""

from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from basiltamer_client.sdk import policy_wire, wire
from basiltamer_client.sdk.actor import Actor, check_step_size
from basiltamer_client.sdk.errors import BasilError, InvalidInput, Unreachable
from basiltamer_client.sdk.link import Link
from basiltamer_client.sdk.moments import Moments, Present
from basiltamer_client.sdk.pictures import check_view, encode_picture
from basiltamer_client.sdk.policy import Origin, Policy
from basiltamer_client.sdk.shape import Features
from basiltamer_proto.v1 import learner_pb2
from basiltamer_proto.v1 import runs_pb2 as pb

_PARTING_SECONDS = 1.0


class SharedRun(Actor):
    """Acts like a lesson, but each viewer's page does the pressing, into a lesson of their own.

    Nothing here waits for the network. While the service is away, the run acts on the policy that
    it has, and what nobody could see is not kept.
    """

    def __init__(
        self,
        study: learner_pb2.Study,
        run: str,
        feed: Callable[[Iterator[pb.FeedRequest]], Any],
        address: str,
        timeout: float,
        seed: int | None = None,
    ) -> None:
        super().__init__(wire.read_shape(study), np.random.default_rng(seed))
        self.join_url = ""
        self._opening = pb.OpenRun(study=study.name, run=run, fingerprint=study.fingerprint)
        self._feed = feed
        self._newest, self._state = Policy.blank(self.shape), pb.FeedResponse()
        self._waiting: Moments[pb.FeedRequest] = Moments()
        self._present: Present[pb.FeedRequest] = Present()
        self._connection = 0
        self._outage: BasilError = Unreachable(f"no answer from the service at {address}")
        self._link = Link(address, self._begin, self._receive, self._disconnect)
        self._link.start()
        try:
            if not self._wait(lambda: self.connected, timeout):
                raise self._outage
        except BaseException:
            self.close()
            raise

    @property
    def connected(self) -> bool:
        return self._state.HasField("audience")

    @property
    def viewers(self) -> int:
        """How many people are watching, and have not paused."""
        return self._state.audience.viewers

    @property
    def paused(self) -> bool:
        """Whether the researcher asks runs to wait."""
        return self._state.paused

    def qr_code(self) -> str:
        """`join_url` as a QR code to print in a terminal, dark or light."""
        import segno

        rows = [list(row) for row in segno.make_qr(self.join_url).matrix_iter(border=4)]
        lines = (
            "".join(" ▄▀█"[2 * upper + lower] for upper, lower in zip(*pair, strict=True))
            for pair in zip(rows[::2], rows[1::2], strict=False)
        )
        return "\n".join(f"\x1b[30;107m{line}\x1b[0m" for line in lines)

    def show(self, picture: ArrayLike | bytes | None = None, caption: str = "") -> None:
        """What viewers see from now on: an RGB array or a PNG or JPEG file, and a line of text."""
        if picture is None:
            picture = b""
        file = picture if isinstance(picture, bytes) else encode_picture(picture)
        check_view(file, caption)
        self._send(view=pb.View(picture=file, caption=caption))

    def end_episode(self, *, truncated: bool = False) -> None:
        """Marks the last step as its episode's end; truncated if a limit cut the episode short."""
        self._explorer.end_episode()
        self._send(consequence=pb.Consequence(terminated=not truncated, truncated=truncated))

    def wait_for_viewers(self, count: int = 1, timeout: float | None = None) -> bool:
        """Waits until so many watch and the study is not paused. False after `timeout` seconds."""
        return self._wait(lambda: self.viewers >= count and not self.paused, timeout)

    def wait_for_ratings(self, timeout: float | None = None) -> bool:
        """On a turn-based page, waits until the last step's turn is over."""
        return self._wait(lambda: self._state.audience.rated >= self.steps, timeout)

    def close(self) -> None:
        """Viewers' pages then wait for the run to return."""
        self._link.close(InvalidInput("the run is closed"), _PARTING_SECONDS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _newest_policy(self) -> Policy:
        return self._newest

    def _add_step(self, rows: Features, action: int, origin: Origin, version: int) -> None:
        check_step_size(rows.nbytes)
        self.steps += 1
        choice = pb.Choice(
            number=self.steps,
            features=rows.ravel().tolist(),
            action=action,
            origin=learner_pb2.Origin.ValueType(origin),
            policy_version=version,
        )
        self._send(choice=choice)

    def _add_reward(self, value: float) -> None:
        self._send(consequence=pb.Consequence(reward=value))

    def _send(self, **kind: Any) -> None:
        request = pb.FeedRequest(moment=pb.Moment(**kind))
        with self._link.news:
            if self._link.failure:
                raise self._link.failure
            self._waiting.put(request)
            self._present.note(request)
            self._link.news.notify_all()

    def _wait(self, done: Callable[[], bool], seconds: float | None) -> bool:
        is_done = self._link.wait(done, seconds)
        if self._link.failure:
            raise self._link.failure
        return is_done

    def _begin(self) -> Any:
        """A connection goes on from the present."""
        self._waiting = Moments()
        for request in self._present.moments():
            self._waiting.put(request)
        return self._feed(self._requests(self._connection))

    def _receive(self, response: pb.FeedResponse) -> None:
        if response.HasField("policy"):
            self._newest = policy_wire.read_policy(response.policy)
        self._state, self.join_url = response, response.join_url

    def _disconnect(self, error: BasilError) -> None:
        self._connection += 1
        self._state, self._outage = pb.FeedResponse(paused=self.paused), error

    def _requests(self, connection: int) -> Iterator[pb.FeedRequest]:
        yield pb.FeedRequest(open=self._opening)
        while True:
            with self._link.news:
                self._link.wait(lambda: bool(self._waiting) or connection != self._connection, None)
                if not self._waiting or connection != self._connection:
                    return
                request = self._waiting.take()
            yield request

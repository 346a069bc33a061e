"""A simulated participant, who goes through a flow as a browser does and rates at random."""

import asyncio
import contextlib
import random
from dataclasses import dataclass
from http import HTTPStatus

import aiohttp
from yarl import URL

from basiltamer_client.sdk.errors import Refused
from basiltamer_client.web.flow import Flow
from basiltamer_client.web.visitor import Json, Visitor, beneath, sit

_ENDINGS = ("end", "screened", "full", "lapsed", "nameless")
_TRY_AGAIN = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE)
_RETRY_SECONDS = 0.5


@dataclass(frozen=True)
class Manners:
    """The shares of people who leave while teaching, reload then, and fail the check."""

    dropouts: float = 0.1
    reloads: float = 0.3
    inattentive: float = 0.05
    seconds_per_press: float = 0.3


class StandIn:
    """
    Attributes:
        ending: one of the flow's last views, or `left`.
        confirmed, unconfirmed: the values of its presses. They are drawn, so no two are equal.
    """

    def __init__(
        self, url: str, id_parameter: str, flow: Flow, manners: Manners, seed: str
    ) -> None:
        self._rng = rng = random.Random(seed)
        self.recruit_id, self._secret = f"sim-{rng.randbytes(8).hex()}", rng.randbytes(16).hex()
        self._url = (
            str(URL(url).with_query({id_parameter: self.recruit_id})) if id_parameter else url
        )
        self._flow, self._manners, self._lean = flow, manners, rng.betavariate(5, 4)
        self._inattentive = rng.random() < manners.inattentive
        self._leaves_after = rng.randint(1, 4) if rng.random() < manners.dropouts else 0
        self._reloads_after = rng.randint(1, 4) if rng.random() < manners.reloads else 0
        self._waiting: dict[str, Json] = {}
        self._pressed = 0
        self.trainer = self.ending = self.code = ""
        self.reloaded = False
        self.confirmed: list[float] = []
        self.unconfirmed: list[float] = []

    async def take_part(self, session: aiohttp.ClientSession) -> None:
        move: Json = {}
        while not self.ending:
            shown, move = await self._post(session, move), {}
            self.trainer = shown.get("trainer", self.trainer)
            if shown["view"] in _ENDINGS:
                self.ending, self.code = shown["view"], shown.get("code", "")
            elif shown["ticket"]:
                presence = asyncio.create_task(self._keep_place(session, shown["presenceSeconds"]))
                try:
                    await self._teach(session, shown)
                except (aiohttp.ClientError, ConnectionError):
                    await asyncio.sleep(_RETRY_SECONDS)
                finally:
                    presence.cancel()
            else:
                move = {"done": shown["view"], "attempts": shown.get("attempts", 0)}
                move["answers"] = self._answers(shown)
        self.unconfirmed += [press["value"] for press in self._waiting.values()]

    async def _post(self, session: aiohttp.ClientSession, move: Json) -> Json:
        while True:
            with contextlib.suppress(aiohttp.ClientConnectionError):
                reply = await session.post(
                    beneath(self._url, "flow"), json={"secret": self._secret} | move
                )
                if reply.status not in _TRY_AGAIN:
                    reply.raise_for_status()
                    shown: Json = await reply.json()
                    return shown
            await asyncio.sleep(_RETRY_SECONDS)

    async def _keep_place(self, session: aiohttp.ClientSession, seconds: float) -> None:
        while True:
            await asyncio.sleep(seconds)
            await self._post(session, {})

    def _answers(self, shown: Json) -> dict[str, list[str]]:
        if shown["view"] == "check" and self._flow.check:
            return {
                q.name: [min(q.choices, key=lambda c: (c == q.correct) == self._inattentive)]
                for q in self._flow.check.questions
            }
        typed = {"number": [str(self._rng.randint(18, 70))], "text": ["A simulated answer."]}
        return {"statements": shown.get("statements", [])} | {
            q["name"]: typed.get(q["kind"]) or [self._rng.choice(q["choices"])]
            for q in shown.get("questions", ())
        }

    async def _teach(self, session: aiohttp.ClientSession, shown: Json) -> None:
        """Until the stage ends, or it leaves or reloads, which it does with a press on the way."""
        async with sit(session, self._url, shown, list(self._waiting.values())) as visitor:
            rated = 0

            def may_rate() -> bool:
                fresh = visitor.step > rated and not visitor.frames[-1]["answered"]
                return visitor.state == "closed" or (fresh and visitor.state == "teaching")

            try:
                while True:
                    await asyncio.sleep(
                        self._manners.seconds_per_press * self._rng.uniform(0.5, 1.5)
                    )
                    await visitor.until(may_rate, None)
                    if visitor.refusal:
                        raise Refused(f"the page refused a simulated person: {visitor.refusal}")
                    if visitor.state == "closed":
                        return
                    rated, (low, high) = visitor.step, shown["scale"]
                    share = self._rng.betavariate(3 * self._lean, 3 - 3 * self._lean)
                    press = visitor.draft(low + (high - low) * (0.001 + 0.998 * share))
                    if shown["view"] != "practice":
                        self._waiting[press["id"]] = press
                        self._pressed += 1
                    await visitor.socket.send_json(press)
                    if self._breaks_off():
                        return
            finally:
                self._settle(visitor)

    def _breaks_off(self) -> bool:
        if self._pressed and self._pressed == self._leaves_after:
            self.ending = "left"
        elif self._pressed and self._pressed == self._reloads_after:
            self.reloaded = True
        else:
            return False
        return True

    def _settle(self, visitor: Visitor) -> None:
        for ids, fate in (visitor.confirmed, self.confirmed), (visitor.lost, self.unconfirmed):
            fate += [self._waiting.pop(one)["value"] for one in ids if one in self._waiting]

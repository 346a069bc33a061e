"""Limits requests by the address that they come from. A page that is refused tries again."""

from aiohttp import web

from basiltamer_client.allowances import Allowances
from basiltamer_client.web import metrics


class Turnstile:
    def __init__(self, name: str, per_second: float, burst: int) -> None:
        self._name, self._price = name, 1 / per_second
        self._allowances = Allowances((burst - 1) / per_second)

    def admit(self, request: web.Request) -> None:
        address = _address(request)
        if self._allowances.wait(address):
            metrics.REFUSALS.labels(self._name).inc()
            raise web.HTTPTooManyRequests(text=f"This address is past its limit on {self._name}.")
        self._allowances.spend(self._price, address)


def _address(request: web.Request) -> str | None:
    """Without TLS the role is on loopback or behind a proxy, whose own entry is the last."""
    forwarded = [] if request.secure else request.headers.getall("X-Forwarded-For", [])
    return forwarded[-1].rpartition(",")[2].strip()[:50] if forwarded else request.remote

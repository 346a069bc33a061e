"""Waiting for news, but not for ever."""

import asyncio
import contextlib


async def wait_until_set(event: asyncio.Event, seconds: float | None) -> None:
    """Or for so many seconds. `wait_for` would swallow a cancellation that comes with the event."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()

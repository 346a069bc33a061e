"""Opens the store that `--store` names, and checks its format."""

import re
from pathlib import Path

from basiltamer.store.port import Store
from basiltamer_client.sdk.errors import InvalidInput

FORMAT = 1
SERVICE = "_service"
"""Holds the records that belong to no study. No study can have this name."""


def is_url(location: str) -> bool:
    """Also a mistyped one, which must not become a folder that is named after a password."""
    return "://" in location or bool(re.match(r"rediss?(\+sentinel)?:", location))


def open_store(location: str) -> Store:
    """From a Redis URL, or from the path of a folder."""
    store: Store
    if is_url(location):
        from basiltamer.store.redis import RedisStore

        store = RedisStore(location)
    else:
        from basiltamer.store.sqlite import SqliteStore

        store = SqliteStore(Path(location))
    stored = first_written(store, SERVICE, "format", str(FORMAT).encode()).decode()
    if stored != str(FORMAT):
        raise InvalidInput(
            f"the store has format {stored}, and this version reads {FORMAT}: upgrade"
        )
    return store


def open_existing_store(location: str) -> Store:
    """For commands that read a store, where a mistyped folder must not become a new one."""
    from basiltamer.store.sqlite import FILE_NAME

    if not is_url(location) and not Path(location, FILE_NAME).is_file():
        raise InvalidInput(
            f"there is no store in {location}: give the --store that `basil serve` had"
        )
    return open_store(location)


def first_written(store: Store, study: str, name: str, value: bytes) -> bytes:
    """A record's value, which is `value` if nobody has written one before."""
    while not (record := store.get(study, name)):
        store.swap(study, name, 0, value)
    return record.value

"""Changing a record that others may be changing too."""

from collections.abc import Callable

from basiltamer.store.port import Record, Store


def amend(store: Store, study: str, name: str, change: Callable[[bytes], bytes]) -> Record:
    """The record as it was written. `change` gets its value, empty if it is new, on every try."""
    while True:
        revision, value = store.get(study, name) or (0, b"")
        if store.swap(study, name, revision, value := change(value)):
            return Record(revision + 1, value)

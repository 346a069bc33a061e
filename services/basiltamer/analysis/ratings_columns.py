"""Which column of a table plays which part."""

import re
import unicodedata
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import TypedDict

from basiltamer_client.sdk.errors import InvalidInput

MOST_FEATURES = 2048
REQUIRED = ("trainer", "value")
OPTIONAL = ("circumstance", "item", "time")


class Columns(TypedDict, total=False):
    """A table's own names for its columns. None leaves an optional column unread."""

    trainer: str
    value: str
    circumstance: str | None
    item: str | None
    time: str | None
    features: Sequence[str]
    """Names or patterns such as `joint_*`, in the order of the weights."""


def plain(name: str) -> str:
    """A column's name without its letter case, spacing and byte-order mark."""
    return " ".join(unicodedata.normalize("NFKC", name).replace("\ufeff", "").casefold().split())


def shorten(text: str, width: int) -> str:
    """Both ends of a long text, as ids and file names tend to differ at the end."""
    return text if len(text) <= width else f"{text[: (width - 1) // 2]}…{text[-(width // 2) :]}"


def quote(text: object) -> str:
    """A user's text as a message shows it: short, and with control characters escaped."""
    return repr(shorten(str(text), 40))


def required_in(cells: Sequence[str], columns: Columns) -> int:
    """How many of the required columns a row names. A header names them all."""
    return len({plain(str(columns.get(part, part))) for part in REQUIRED} & set(map(plain, cells)))


def locate(header: Sequence[str], columns: Columns) -> tuple[dict[str, int], list[int]]:
    """The position of each part that the header has, and the positions of the features."""
    if unknown := set(columns) - {*REQUIRED, *OPTIONAL, "features"}:
        known = ", ".join((*REQUIRED, *OPTIONAL, "features"))
        raise InvalidInput(f"columns has the keys {known}, not {quote(min(unknown))}")
    names = [plain(name) for name in header]
    parts: dict[str, int] = {}
    for part in (*REQUIRED, *OPTIONAL):
        name = columns.get(part, part)
        if name is not None and plain(str(name)) in names:
            parts[part] = names.index(plain(str(name)))
        elif part in REQUIRED or columns.get(part):
            raise _missing(header, f"no column is named {quote(name)}", f"--{part} COLUMN")

    if columns.get("features"):
        if columns.get("item"):
            raise InvalidInput("what was rated is an item or its features: give only one of them")
        parts.pop("item", None)
        features = _matching(header, names, columns["features"])
    else:
        features = [] if columns.get("item") else _numbered(names)

    # A column that was asked for by name does not also play the part that its own name suggests.
    asked = {*features, *(at for part, at in parts.items() if part in columns)}
    for part in OPTIONAL:
        if part not in columns and parts.get(part) in asked:
            del parts[part]
    if "features" not in columns:
        features = [at for at in features if at not in parts.values()]

    if not features and "item" not in parts:
        problem = "no column says what was rated (item, or x1, x2, ...)"
        raise _missing(header, problem, "--item COLUMN or --features A,B,C")
    if len(features) > MOST_FEATURES:
        raise InvalidInput(
            f"{len(features):,} features are more than the {MOST_FEATURES:,} allowed"
        )
    used = [*parts.values(), *features]
    for at in used:
        if names.count(names[at]) > 1:
            raise InvalidInput(f"two columns are named {quote(header[at])}: rename or remove one")
        if used.count(at) > 1:
            raise InvalidInput(f"column {quote(header[at])} is given two parts: it can play one")
    return parts, features


def _numbered(names: list[str]) -> list[int]:
    """x1, x2, ... by their numbers, wherever they stand."""
    matches = (re.fullmatch(r"x[ _]?(\d{1,9})", name) for name in names)
    return [at for _, at in sorted((int(m[1]), at) for at, m in enumerate(matches) if m)]


def _matching(header: Sequence[str], names: list[str], patterns: Sequence[str]) -> list[int]:
    found: list[int] = []
    for pattern in map(plain, patterns.split(",") if isinstance(patterns, str) else patterns):
        matches = (
            [names.index(pattern)]
            if pattern in names
            else [at for at, name in enumerate(names) if fnmatchcase(name, pattern)]
        )
        if not matches:
            raise _missing(header, f"no column matches {quote(pattern)}", "--features A,B,C")
        found += matches
    return list(dict.fromkeys(found))


def _missing(header: Sequence[str], problem: str, option: str) -> InvalidInput:
    named = [quote(name.strip()) for name in header if name.strip()]
    listed = ", ".join(named[:12]) + (f" and {len(named) - 12:,} more" if len(named) > 12 else "")
    return InvalidInput(
        f"{problem}. The columns seem to be {listed}. A ratings table has one row per rating "
        f"under a header such as trainer,item,value; name another column with {option}"
    )

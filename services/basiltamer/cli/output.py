"""Printing. Results go to standard output; progress, and all beside JSON, to standard error."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table

stdout = Console(markup=False, highlight=False, emoji=False)
stderr = Console(markup=False, highlight=False, emoji=False, stderr=True)


def emit_json(result: Mapping[str, Any]) -> None:
    print(json.dumps(result, allow_nan=False), flush=True)


def printable(text: str) -> str:
    """Users' text with its control characters spelled out, so that no terminal obeys them."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def table(headers: Sequence[str], rows: Iterable[Sequence[str]], names: int = 1) -> Table:
    """A table whose first `names` columns are text and whose others are numbers."""
    drawn = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for column, header in enumerate(headers):
        drawn.add_column(header, justify="left" if column < names else "right", overflow="fold")
    for row in rows:
        drawn.add_row(*map(printable, row))
    return drawn


def with_interval(value: float, interval: Sequence[float]) -> str:
    return f"{value:.3g} ±{(interval[1] - interval[0]) / 2:.2g}"


def sources_table(sources: Iterable[Mapping[str, Any]]) -> Table:
    return table(
        ["trainer", "circumstance", "presses", "offset", "gain", "noise", "weight"],
        (
            [
                source["trainer"],
                source["circumstance"],
                f"{source['presses']:,}",
                with_interval(source["offset"], source["offset_interval"]),
                with_interval(source["gain"], source["gain_interval"]),
                f"{source['noise']:.3g}",
                f"{source['weight']:.2f}",
            ]
            for source in sources
        ),
        names=2,
    )


def progress_bar() -> Progress:
    text = TextColumn("{task.description}", markup=False)
    return Progress(BarColumn(20), TimeElapsedColumn(), text, console=stderr, transient=True)

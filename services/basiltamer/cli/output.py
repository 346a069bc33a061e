"""Printing. Results go to standard output; progress, and all beside JSON, to standard error."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from typing import Any

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table

_MOST_FITTED_ROWS = 100
"""Fitting a table to the terminal takes over half a millisecond a row."""

stdout = Console(markup=False, highlight=False, emoji=False)
stderr = Console(markup=False, highlight=False, emoji=False, stderr=True)


def emit_json(result: Mapping[str, Any]) -> None:
    print(json.dumps(result, allow_nan=False), flush=True)


def printable(text: str) -> str:
    """Users' text with its control characters spelled out, so that no terminal obeys them."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def print_table(
    console: Console, headers: Sequence[str], rows: Iterable[Sequence[str]], names: int = 1
) -> None:
    """The first `names` columns are text, and the others numbers."""
    cells = [list(map(printable, row)) for row in rows]
    if len(cells) > _MOST_FITTED_ROWS:
        print(*_aligned(headers, cells, names), sep="\n", file=console.file, flush=True)
        return
    drawn = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for column, header in enumerate(headers):
        drawn.add_column(header, justify="left" if column < names else "right", overflow="fold")
    for row in cells:
        drawn.add_row(*row)
    console.print(drawn)


def _aligned(headers: Sequence[str], rows: list[list[str]], names: int) -> list[str]:
    heads = list(zip_longest(*(header.split("\n") for header in headers), fillvalue=""))
    columns = []
    for n, column in enumerate(zip_longest(*heads, *rows, fillvalue="")):
        width = max(map(cell_len, column))
        pad = str.ljust if n < names else str.rjust
        columns.append([pad(cell, width + len(cell) - cell_len(cell)) for cell in column])
    lines = ["  ".join(row) for row in zip(*columns, strict=True)]
    lines.insert(len(heads), "-" * cell_len(lines[0]))
    return lines


def with_interval(value: float, interval: Sequence[float]) -> str:
    return f"{value:.3g} ±{(interval[1] - interval[0]) / 2:.2g}"


def print_sources(sources: Iterable[Mapping[str, Any]]) -> None:
    print_table(
        stdout,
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

"""How benchmarks print what they have measured."""

import statistics
from collections.abc import Callable, Sequence


def spread(samples: Sequence[float], digits: int = 1) -> str:
    """A median, with the least and the greatest."""
    median, low, high = (f"{f(samples):,.{digits}f}" for f in (statistics.median, min, max))
    return f"{median} ({low} to {high})"


def table(*header: object) -> Callable[..., None]:
    """Starts a Markdown table, and returns the function that prints a row of it."""

    def row(*cells: object) -> None:
        print("|", " | ".join(map(str, cells)), "|", flush=True)

    print()
    row(*header)
    print("|---" * len(header) + "|")
    return row

"""A fit as tables of text that suit a terminal, however many sources and items it has."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from basiltamer.analysis.fit import Fit
from basiltamer.analysis.ratings_columns import shorten
from basiltamer.learning.estimate import circumstance_rows

MOST_ROWS = 30
"""A longer table shows only its two ends."""
END_ROWS = 8


class Section(NamedTuple):
    """A table whose first `names` columns are text, with a line above and lines below."""

    title: str
    headers: list[str]
    rows: list[list[str]]
    names: int
    remarks: Sequence[str] = ()

    def within(self, width: int) -> "Section":
        """The table with its longest names shortened until a row fits, or until they are short."""
        widths = [max(map(len, column)) for column in zip(self.headers, *self.rows, strict=True)]
        names, room = (
            widths[: self.names],
            width - sum(widths[self.names :]) - 2 * (len(widths) - 1),
        )
        fitting = (n for n in range(width, 8, -1) if sum(min(n, w) for w in names) <= room)
        longest = next(fitting, 8)
        headers, *rows = (
            [shorten(name, longest) for name in row[: self.names]] + row[self.names :]
            for row in (self.headers, *self.rows)
        )
        return self._replace(headers=headers, rows=rows)


def sections(fit: Fit, everything: bool = False) -> Iterator[Section]:
    """What was rated, the circumstances if there are several, and the sources."""
    yield _rated(fit, everything)
    if len(fit.estimate.circumstances) > 1:
        pooled = sorted(circumstance_rows(fit.estimate), key=lambda row: -row["offset"])
        columns = _term_columns(fit, ["circumstance"])
        del columns["weight"]
        yield _section("Circumstances, most generous first", columns, pooled, 1, everything)
    yield _sources(fit, everything)


def _rated(fit: Fit, everything: bool) -> Section:
    reaches = np.diff(fit.intervals).ravel() / 2
    columns: dict[str, Callable[[Any], str]]
    if fit.items is None:
        weights = fit.estimate.weights
        columns = {
            "feature": lambda at: fit.ratings.feature_names[at],
            "weight": lambda at: f"{weights[at]:.3g}",
            "±95%": lambda at: f"{reaches[at]:.2g}",
        }
        title = "Weights, in rating points per unit of the feature"
        return _section(title, columns, range(len(weights)), 1, everything)
    names, values, points = list(fit.items), np.array(list(fit.items.values())), _points(fit)
    columns = {
        "item": lambda at: names[at],
        "ratings": lambda at: f"{fit.item_counts[at]:,}",
        "value": lambda at: points(values[at]),
        "±95%": lambda at: points(reaches[at]),
    }
    order = np.argsort(-values, kind="stable").tolist()
    return _section("Items, best first", columns, order, 1, everything)


def _sources(fit: Fit, everything: bool) -> Section:
    names = ["trainer", "circumstance"][: 1 + (len(fit.estimate.circumstances) > 1)]
    columns = _term_columns(fit, names)
    columns[""] = lambda row: {"upside down": "!", "barely agrees": "?"}.get(row["verdict"], "")
    ranked = sorted(fit.sources, key=lambda row: -row["agreement"])
    found = Counter(row["verdict"] for row in ranked)
    remarks = [
        "rating = offset + gain * utility + noise, with 95% intervals. Weight is how much one "
        "rating counts, where a typical trainer's counts 1."
    ]
    for verdict, label in (
        ("upside down", "! The scale is upside down, which the fit allows for"),
        ("barely agrees", "? Barely agrees with the rest"),
    ):
        if found[verdict]:
            flagged = (row for row in reversed(ranked) if row["verdict"] == verdict)
            who = ["/".join(shorten(row[name], 40) for name in names) for row in flagged]
            more = ", …" if len(who) > END_ROWS else ""
            share = f"{len(who):,} of {len(ranked):,}"
            remarks.append(f"{label} ({share}): {', '.join(who[:END_ROWS])}{more}")
    title = "Sources, most in agreement first"
    return _section(title, columns, ranked, len(names), everything)._replace(remarks=remarks)


def _term_columns(fit: Fit, names: list[str]) -> dict[str, Callable[[Any], str]]:
    points = _points(fit)

    def uncertain(term: str, show: Callable[[float], str]) -> Callable[[Any], str]:
        def cell(row: Any) -> str:
            reach = max(abs(end - row[term]) for end in row[f"{term}_interval"])
            return f"{show(row[term])}±{show(reach)}"

        return cell

    columns: dict[str, Callable[[Any], str]] = {key: itemgetter(key) for key in names}
    columns |= {
        "ratings": lambda row: f"{row['presses']:,}",
        "offset": uncertain("offset", points),
        "gain": uncertain("gain", "{:z.2f}".format),
        "noise": lambda row: points(row["noise"]),
        "weight": lambda row: f"{row['weight']:.2f}",
    }
    if fit.ratings.times is not None:
        columns["delay"] = lambda row: f"{row['delay']:.1f} s"
    return columns


def _section(
    title: str,
    columns: dict[str, Callable[[Any], str]],
    entries: Sequence[Any],
    names: int,
    everything: bool,
) -> Section:
    cut = not everything and len(entries) > MOST_ROWS
    shown = [*entries[:END_ROWS], *entries[-END_ROWS:]] if cut else entries
    rows = [[cell(entry) for cell in columns.values()] for entry in shown]
    if cut:
        rows.insert(END_ROWS, ["…"] + [""] * (len(columns) - 1))
        title += f" ({len(shown)} of {len(entries):,}; --all shows all)"
    return Section(title, list(columns), rows, names)


def _points(fit: Fit) -> Callable[[float], str]:
    """Shows rating points to about a hundredth of the ratings' spread, whatever their scale."""
    spread = float(fit.feedback.values.std()) or 1.0
    decimals = max(0, 2 - round(math.log10(spread)))
    return f"{{:z,.{decimals}f}}".format if decimals < 7 else "{:.3g}".format

"""The report's figures."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from basiltamer.analysis.comparisons import Comparison, factor_name
from basiltamer.analysis.fit_plot import GREY, MOST_BARS, MOST_VECTORS, plain_label
from basiltamer.analysis.means import mean_and_reach
from basiltamer.analysis.report_curves import Curves, averaged
from basiltamer.learning.feedback import Floats

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
"""Okabe and Ito's, which the colour-blind can tell apart."""
_MARKERS, _LINES = "osD^v<>PX", ("-", "--", ":", "-.")
_LETTERS_PER_INCH = 14
_WIDTH, _HEIGHT = 7.2, 3.1
"""Inches: a page's width, so that text is the size in print that it is here."""


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(_WIDTH if count > 1 else 0.7 * _WIDTH, _HEIGHT), layout="constrained")
    return figure, list(figure.subplots(1, count, squeeze=False)[0])


def _levels(table: pl.DataFrame, column: str) -> Iterable[tuple[int, str, pl.DataFrame]]:
    parts = table.sort(column, maintain_order=True).partition_by(column)
    return ((n, plain_label(part[column][0]), part) for n, part in enumerate(parts))


def _colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def _legend(axes: Axes, title: str = "") -> None:
    """Outside the axes, where it hides nothing."""
    handles, labels = axes.get_legend_handles_labels()
    if len(labels) > 1:
        fitting = axes.figure.bbox.width / axes.figure.dpi * _LETTERS_PER_INCH
        columns = min(len(labels), max(1, int(fitting // (max(map(len, labels)) + 7))))
        axes.figure.legend(
            handles[:24],
            labels[:24],
            loc="outside lower center",
            ncols=columns,
            frameon=False,
            title=title or None,
        )


def comparison_figure(comparison: Comparison, centres: Floats) -> Figure:
    alone = len(comparison.factors) == 1 and comparison.counts is not None
    figure, panels = _panels(1 + alone)
    _draw_means(panels[0], comparison)
    if alone and comparison.counts is not None:
        _draw_histograms(panels[1], comparison.counts, centres)
    _legend(panels[-1], "" if alone else plain_label(factor_name(comparison.factors[-1])))
    return figure


def histogram_figure(counts: pl.DataFrame, centres: Floats) -> Figure:
    figure, [axes] = _panels(1)
    _draw_histograms(axes, counts, centres)
    _legend(axes)
    return figure


def curves_figure(curves: Curves) -> Figure:
    figure, panels = _panels(2)
    labels = {"minutes": "minutes of teaching per agent", "presses": "presses per agent"}
    groups = list(_levels(curves.points, "group"))
    for (axes, against), (n, name, points) in itertools.product(
        zip(panels, labels, strict=True), groups
    ):
        grid, mean, reach = averaged(points, against)
        style, marker = _LINES[n // len(_COLOURS) % len(_LINES)], "o" if grid[0] == grid[-1] else ""
        label = f"{name} (n = {points['agent'].n_unique()})"
        axes.plot(grid, mean, style, color=_colour(n), marker=marker, label=label)
        axes.fill_between(
            grid, mean - reach, mean + reach, color=_colour(n), alpha=0.3 / len(groups) ** 0.7, lw=0
        )
        axes.set(xlabel=labels[against])
    panels[0].set_ylabel(curves.measure)
    for axes in panels:
        axes.set_xlim(left=0)
    _legend(panels[0])
    return figure


def sources_figure(sources: pl.DataFrame) -> Figure:
    figure, panels = _panels(2)
    for n, name, part in _levels(sources, "circumstance"):
        look: dict[str, Any] = {
            "color": _colour(n),
            "marker": _MARKERS[n % len(_MARKERS)],
            "markersize": 3.5,
            "ls": "",
        }
        panels[0].plot(
            part["offset"], part["gain"], label=name, rasterized=len(sources) > MOST_VECTORS, **look
        )
        panels[1].plot(
            part["presses"], part["noise"], rasterized=len(sources) > MOST_VECTORS, **look
        )
        if len(sources) <= MOST_BARS:
            panels[0].hlines(
                part["gain"], part["offset_low"], part["offset_high"], _colour(n), alpha=0.2
            )
            panels[0].vlines(
                part["offset"], part["gain_low"], part["gain_high"], _colour(n), alpha=0.2
            )
    panels[0].axhline(1, color=GREY, lw=0.6, ls="--")
    panels[0].axvline(0, color=GREY, lw=0.6, ls="--")
    panels[0].set(xlabel="offset", ylabel="gain")
    panels[1].set(
        xlabel="presses",
        ylabel="noise",
        xlim=(0, 1.05 * sources["presses"].to_numpy().max()),
        ylim=(0, None),
    )
    _legend(panels[0])
    return figure


def _draw_means(axes: Axes, comparison: Comparison) -> None:
    """A dot per unit, and each level's mean with its 95% interval."""
    units, (across, *within) = comparison.units, comparison.factors
    places = {level: n for n, level in enumerate(units[across].unique().sort())}
    series, rng = list(_levels(units, within[0] if within else across)), np.random.default_rng(0)
    width = 0.7 / len(series) if within else 0.6
    for n, name, part in series:
        shift, cells = (
            (n - (len(series) - 1) / 2) * width * bool(within),
            part.sort(across).partition_by(across),
        )
        for cell in cells:
            x, y = places[cell[across][0]] + shift, cell["y"].to_numpy()
            dots = x + width * rng.uniform(-0.4, 0.05, len(y))
            axes.plot(
                dots,
                y,
                ".",
                color=_colour(n),
                alpha=0.4,
                mew=0,
                rasterized=len(units) > MOST_VECTORS,
            )
            label = name if within and cell is cells[0] else None
            axes.errorbar(
                x + 0.25 * width,
                *mean_and_reach(y),
                color=_colour(n),
                marker="o",
                capsize=3,
                label=label,
            )
    names = [plain_label(level) for level in places]
    slant = {"rotation": 30, "ha": "right"} if sum(map(len, names)) > 32 else {}
    axes.set_xticks(range(len(names)), names, **slant)  # type: ignore[arg-type]
    axes.set(xlim=(-0.6, len(names) - 0.4), xlabel=plain_label(factor_name(across)))
    axes.set_ylabel(f"{comparison.measure},\nper {comparison.unit}")


def _draw_histograms(axes: Axes, counts: pl.DataFrame, centres: Floats) -> None:
    series = list(_levels(counts, "level"))
    width = 0.8 / len(series)
    for n, name, part in series:
        places = part["bin"].to_numpy() + (n - (len(series) - 1) / 2) * width
        axes.bar(places, 100 * part["len"] / part["len"].sum(), width, color=_colour(n), label=name)
    digits = max(0, 1 - int(np.floor(np.log10(np.diff(centres).min(initial=np.ptp(centres) or 1)))))
    ticks = [
        f"{round(centre, digits) + 0:g}".replace("-", "\N{MINUS SIGN}")
        for centre in centres.tolist()
    ]
    axes.set_xticks(range(len(centres)), ticks, fontsize=7 if sum(map(len, ticks)) > 26 else None)
    axes.set(xlabel="rating", ylabel="share of presses, %")

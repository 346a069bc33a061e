"""An experiment's learning curves."""

import math
import textwrap
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from basiltamer.analysis.experiment_results import by_condition

MOST_PANELS = 60
_MOST_MARKED_POINTS = 30
_MEASURES = {"curve": ("score", "greedy score"), "human_weight": ("mean", "weight on feedback")}
"""Each one's key for its means, and its label."""
_DASHES = ("-", "-.", ":")
"""For each round of the ten colours."""


def plot_curves(summary: dict[str, Any], path: Path) -> None:
    """The greedy score with its 95% interval over the seeds, in a panel for each condition.

    A single condition is also drawn against presses. Panels of the weight on human feedback follow.
    """
    conditions, unit = by_condition(summary), summary["unit"]
    panels = [(name, unit, "curve") for name in conditions]
    if any("human_weight" in row for row in summary["results"]):
        panels += [(name, unit, "human_weight") for name in conditions]
    elif len(panels) == 1:
        panels.append((panels[0][0], "presses", "curve"))
    weighed = panels[-1][2] == "human_weight"
    columns = max(len(conditions), 2) if weighed and len(conditions) <= 5 else _columns(len(panels))
    lines = math.ceil(len(panels) / columns)
    width = max(10.0, 2.0 * columns)
    figure = Figure(
        figsize=(width, 1 + lines * min(3.4, 0.75 * width / columns)), layout="constrained"
    )
    grid = figure.subplots(lines, columns, squeeze=False).ravel()
    labels = list(dict.fromkeys(row["algorithm"] for row in summary["results"]))
    firsts: dict[str, Axes] = {}
    for n, (name, against, measure) in enumerate(panels):
        if (first := firsts.setdefault(measure, grid[n])) is not grid[n]:
            grid[n].sharey(first)
        _draw(grid[n], conditions[name], against, measure, labels)
        grid[n].set_title(textwrap.fill(_literal(name), int(13 * width / columns)), fontsize=9)
        if n + columns >= len(panels):
            grid[n].set_xlabel({"seconds": "simulated seconds"}.get(against, against))
        if n % columns == 0 or first is grid[n]:
            grid[n].set_ylabel(_MEASURES[measure][1])
        else:
            grid[n].tick_params(labelleft=False)
    for axes in grid[len(panels) :]:
        axes.remove()
    handles = {line.get_label(): line for axes in figure.axes for line in axes.lines}
    names = [*map(_literal, labels), "oracle"]
    figure.legend(
        [handles[name] for name in names],
        names,
        loc="outside lower center",
        ncols=max(1, min(len(names), int(12 * width) // (max(map(len, names)) + 4))),
        frameon=False,
    )
    settings = summary["settings"]
    figure.suptitle(
        f"{settings['task']} with simulated trainers: "
        f"mean and 95% interval over {settings['seeds']} seeds"
    )
    figure.savefig(path, dpi=110)


def _columns(panels: int) -> int:
    """As many as fill every line, where a fair number does."""
    if panels <= 4:
        return panels if panels < 4 else 2
    return next((n for n in (3, 4, 5, 7) if panels % n == 0 and panels <= n * (n + 1)), 4)


def _draw(
    axes: Axes, rows: list[dict[str, Any]], against: str, measure: str, labels: list[str]
) -> None:
    """Earlier lines are wider, so that curves that coincide can all be seen."""
    for row in filter(lambda row: measure in row, rows):
        curve, n = row[measure], labels.index(row["algorithm"])
        colour, x, width = f"C{n}", row["curve"][against], 3.2 - 2.2 * (n + 1) / len(labels)
        axes.fill_between(x, curve["low"], curve["high"], color=colour, alpha=0.15, linewidth=0)
        axes.plot(
            x,
            curve[_MEASURES[measure][0]],
            color=colour,
            linestyle=_DASHES[n // 10 % len(_DASHES)],
            linewidth=width,
            marker="." if len(x) <= _MOST_MARKED_POINTS else "",
            markersize=3 * width,
            label=_literal(row["algorithm"]),
        )
    if measure == "curve":
        axes.axhline(rows[0]["oracle"]["score"], color="0.4", linestyle="--", lw=1, label="oracle")
    else:
        axes.set_ylim(-0.02, 1.02)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))


def _literal(text: str) -> str:
    return text.replace("$", r"\$")

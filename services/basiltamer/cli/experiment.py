"""`basil experiment`"""

import math
import statistics
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from basiltamer.cli import options


def experiment(
    file: Annotated[Path, Argument(metavar="FILE.toml", show_default=False)],
    plot: Annotated[
        Path | None, Option(help="Draw the learning curves: .png, .svg or .pdf.")
    ] = None,
    only: Annotated[
        list[str] | None,
        Option(
            metavar="WORDS", help="Run the conditions with this in their name. May be repeated."
        ),
    ] = None,
    seeds: Annotated[int | None, Option(min=1, help="In place of the file's.")] = None,
    jobs: Annotated[int | None, Option(min=1, help="Processes. By default one per core.")] = None,
    as_json: options.Json = False,
) -> None:
    """Compare algorithms against a simulated crowd, on a simulated clock."""
    from basiltamer.analysis.experiment import Experiment, run_experiment, summarise
    from basiltamer.analysis.experiment_results import by_condition
    from basiltamer.cli import output
    from basiltamer.settings_file import read_settings

    if plot and not (plot.suffix.lower() in (".png", ".svg", ".pdf") and plot.parent.is_dir()):
        raise BadParameter("give a .png, .svg or .pdf in a folder that exists", param_hint="--plot")
    settings = read_settings(file, Experiment)
    if seeds:
        settings = settings.with_seeds(seeds)
    if plot:
        from basiltamer.analysis.experiment_plot import MOST_PANELS, plot_curves

        if len(settings.spelled_out(only)) > MOST_PANELS:
            problem = f"a plot may show {MOST_PANELS} conditions at most; choose some with --only"
            raise BadParameter(problem, param_hint="--plot")
    with output.progress_bar() as bar:
        line = bar.add_task("", total=None)

        def progress(done: int, total: int) -> None:
            bar.update(line, completed=done, total=total, description=f"{done} of {total} trials")
            if done and not output.stderr.is_terminal and done % max(1, total // 10) == 0:
                output.stderr.print(f"{done} of {total} trials")

        summary = summarise(settings, run_experiment(settings, jobs, progress, only))
    console = output.stderr if as_json else output.stdout
    several = settings.seeds > 1
    headers = ["algorithm", "score", *["95% interval"] * several, "presses"]
    if settings.target is not None:
        headers.append(f"{summary['unit']} to {settings.target:g}")
    for name, rows in by_condition(summary).items():
        if name:
            console.print("\n" + output.printable(name), style="bold")
        output.print_table(console, headers, _lines(rows, several))
        if settings.baseline:
            further = ["final score", "ratio", f"{summary['unit']} to reach it", "human weight"]
            console.print(f"At the end, and against {output.printable(settings.baseline)}'s score:")
            output.print_table(console, ["algorithm", *further], map(_comparison, rows))
    over = f"means over {settings.seeds} seeds" if several else "one seed"
    console.print(f"Simulated trainers; {over}.")
    if as_json:
        output.emit_json(summary)
    if plot:
        plot_curves(summary, plot)


def _lines(rows: list[dict[str, Any]], with_intervals: bool) -> list[list[str]]:
    oracle = rows[0]["oracle"]
    digits = 1 if abs(oracle["score"]) >= 10 else 3

    def score(row: dict[str, Any]) -> list[str]:
        mean, low, high = (f"{row[key]:.{digits}f}" for key in ("score", "low", "high"))
        return [mean, f"{low} to {high}"] if with_intervals else [mean]

    lines = [[r["algorithm"], *score(r), f"{r['presses']:,.0f}", *_reached(r)] for r in rows]
    return [*lines, ["(the oracle itself)", *score(oracle)]]


def _comparison(row: dict[str, Any]) -> list[str]:
    def figure(numbers: dict[str, float | None], digits: int, missing: str = "") -> str:
        mean, low, high = (missing if n is None else f"{n:.{digits}f}" for n in numbers.values())
        return mean if low == high == mean else f"{mean} ({low} to {high})"

    against, final = row["against_baseline"], row["final"]
    return [
        row["algorithm"],
        figure(final, 0 if abs(final["score"]) >= 100 else 1 if abs(final["score"]) >= 1 else 3),
        figure(against["ratio"], 2),
        figure(against["reached"], 0, "never"),
        f"{row['human_weight']['mean'][-1]:.2f}" if "human_weight" in row else "",
    ]


def _reached(row: dict[str, Any]) -> list[str]:
    """The median over the seeds, and their range."""
    if "reached" not in row:
        return []
    marks = [mark or math.inf for mark in row["reached"]]
    median, first, last = (
        f"{mark:g}".replace("inf", "never")
        for mark in (statistics.median(marks), min(marks), max(marks))
    )
    return [median if first == last else f"{median} ({first} to {last})"]

"""`basil fit`."""

from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated, Any

import typer

from basiltamer.cli import options, reading

if TYPE_CHECKING:
    from rich.console import Console

    from basiltamer.analysis.fit import Fit


def _output(text: str) -> Any:
    return typer.Option(help=text, metavar="FILE", dir_okay=False)


def fit(
    ratings: reading.File,
    as_json: options.Json = False,
    everything: Annotated[bool, typer.Option("--all", help="Print every row of a table.")] = False,
    plot: Annotated[Path | None, _output("Save a plot: .png, .svg or .pdf.")] = None,
    corrected: Annotated[Path | None, _output("Save the corrected ratings as CSV.")] = None,
    task: Annotated[str | None, typer.Option(help="Score the fitted agent on it.")] = None,
    games: Annotated[int, typer.Option(help="Games to play.", min=1, max=10_000)] = 20,
    seed: Annotated[int, typer.Option(help="The seed of those games.", min=0)] = 0,
    trainer: reading.Trainer = None,
    value: reading.Value = None,
    item: reading.Item = None,
    features: reading.Features = None,
    circumstance: reading.Circumstance = None,
    time: reading.Time = None,
    no_time: reading.NoTime = False,
    clock: reading.Clock = None,
    decimal: reading.Decimal = None,
    encoding: reading.Encoding = "utf-8",
    sheet: reading.Sheet = None,
) -> None:
    """Estimate what was rated, and each trainer's offset, gain and noise, from a table."""
    from basiltamer.analysis.fit import fit as fit_table
    from basiltamer.cli import output

    _check_outputs(ratings, plot, corrected)
    named = {"trainer": trainer, "value": value, "item": item, "features": features}
    columns = reading.columns(no_time, **named, circumstance=circumstance, time=time)
    fitted = fit_table(
        ratings, columns, encoding=encoding, decimal=decimal, sheet=sheet, clock=clock
    )
    scores = fitted.scores(task, games, seed) if task else []
    if corrected:
        fitted.write_corrected(corrected)
    if plot:
        fitted.plot(plot)

    if as_json:
        scored = {"score": fmean(scores), "scores": scores} if scores else {}
        output.emit_json(fitted.to_dict() | scored)
    else:
        _print_tables(output.stdout, fitted, everything)
        if scores:
            output.stdout.print(
                f"\nScore on {task}: {fmean(scores):,.1f}, the mean of {games} games "
                f"({min(scores):,g} to {max(scores):,g})"
            )
    saved = [f"Saved {path}" for path in (corrected, plot) if path]
    for line in [f"note: {note}" for note in fitted.notes] + saved:
        output.stderr.print(output.printable(line), soft_wrap=True)


def _check_outputs(ratings: Path, plot: Path | None, corrected: Path | None) -> None:
    """Refuses before the fit what would fail, or destroy the ratings, after it."""
    from basiltamer.analysis.fit import check_destination
    from basiltamer_client.sdk.errors import InvalidInput

    for path in filter(None, (plot, corrected)):
        check_destination(path, ratings)
    if plot and corrected and plot.resolve() == corrected.resolve():
        raise InvalidInput("--plot and --corrected name the same file")
    if plot:
        from basiltamer.analysis.fit_plot import check_format

        check_format(plot)


def _print_tables(console: "Console", fitted: "Fit", everything: bool) -> None:
    from basiltamer.analysis.fit_tables import sections
    from basiltamer.cli.output import print_table, printable

    console.print(fitted.summary, style="bold")
    for section in sections(fitted, everything):
        console.print(f"\n{section.title}", style="bold")
        shown = section if everything else section.within(console.width)
        print_table(console, shown.headers, shown.rows, shown.names)
        for remark in section.remarks:
            console.print(f"\n{printable(remark)}")

"""`basil fit`."""

from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

import typer

if TYPE_CHECKING:
    from rich.console import Console

    from basiltamer.analysis.fit import Fit
    from basiltamer.analysis.ratings_columns import Columns


def _column(text: str, metavar: str = "COLUMN") -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Other column names")


def _reading(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Reading the file")


def _output(text: str) -> Any:
    return typer.Option(help=text, metavar="FILE", dir_okay=False)


def fit(
    ratings: Annotated[
        Path,
        typer.Argument(
            help="CSV, a workbook or Parquet, with the columns trainer, value, and item or x1, "
            "x2, ...; optionally circumstance and time.",
            exists=True,
            dir_okay=False,
        ),
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="Print every row of a table.")] = False,
    plot: Annotated[Path | None, _output("Save a plot: .png, .svg or .pdf.")] = None,
    corrected: Annotated[Path | None, _output("Save the corrected ratings as CSV.")] = None,
    task: Annotated[str | None, typer.Option(help="Score the fitted agent on it.")] = None,
    games: Annotated[int, typer.Option(help="Games to play.", min=1, max=10_000)] = 20,
    seed: Annotated[int, typer.Option(help="The seed of those games.", min=0)] = 0,
    trainer: Annotated[str | None, _column("Who rated.")] = None,
    value: Annotated[str | None, _column("The rating.")] = None,
    item: Annotated[str | None, _column("The name of what was rated.")] = None,
    features: Annotated[str | None, _column("Or its features: speed,joint_*", "A,B,C")] = None,
    circumstance: Annotated[str | None, _column("The condition it was rated under.")] = None,
    time: Annotated[str | None, _column("When it appeared.")] = None,
    no_time: Annotated[bool, _reading("Each rating is about its own row.", "--no-time")] = False,
    clock: Annotated[
        Literal["sort", "restart"] | None,
        _reading("Where time falls: sort the rows, or start a new timeline."),
    ] = None,
    decimal: Annotated[
        Literal["point", "comma"] | None, _reading("The decimal mark, if the file leaves it open.")
    ] = None,
    encoding: Annotated[str, _reading("Of a text file, such as cp1252 or utf-16.")] = "utf-8",
    sheet: Annotated[str | None, _reading("Of a workbook.")] = None,
) -> None:
    """Estimate what was rated, and each trainer's offset, gain and noise, from a table."""
    from basiltamer.analysis.fit import fit as fit_table
    from basiltamer.cli import output

    _check_outputs(ratings, plot, corrected)
    named = {"trainer": trainer, "value": value, "item": item, "features": features}
    named |= {"circumstance": circumstance, "time": time}
    given = {part: name for part, name in named.items() if name is not None}
    columns = cast("Columns", given | {"time": None} if no_time else given)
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
    from basiltamer.cli.output import printable, table

    console.print(fitted.summary, style="bold")
    for section in sections(fitted, everything):
        console.print(f"\n{section.title}", style="bold")
        shown = section if everything else section.within(console.width)
        drawn = table(shown.headers, shown.rows, shown.names)
        for column in drawn.columns[section.names :]:
            column.no_wrap = True
        console.print(drawn)
        for remark in section.remarks:
            console.print(f"\n{printable(remark)}")

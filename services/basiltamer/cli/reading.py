"""The options with which `basil fit` and `basil replay` read a ratings file."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

import typer

if TYPE_CHECKING:
    from basiltamer.analysis.ratings_columns import Columns


def _column(text: str, metavar: str = "COLUMN") -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Other column names")


def _reading(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Reading the file")


File = Annotated[
    Path,
    typer.Argument(
        help="CSV, a workbook or Parquet, with the columns trainer, value, and item or x1, "
        "x2, ...; optionally circumstance and time.",
        exists=True,
        dir_okay=False,
    ),
]
Trainer = Annotated[str | None, _column("Who rated.")]
Value = Annotated[str | None, _column("The rating.")]
Item = Annotated[str | None, _column("The name of what was rated.")]
Features = Annotated[str | None, _column("The features of what was rated: speed,joint_*", "A,B,C")]
Circumstance = Annotated[str | None, _column("The condition it was rated under.")]
Time = Annotated[str | None, _column("When it appeared.")]
NoTime = Annotated[bool, _reading("Each rating is about its own row.", "--no-time")]
Clock = Annotated[
    Literal["sort", "restart"] | None,
    _reading("Where time falls: sort the rows, or start a new timeline."),
]
Decimal = Annotated[
    Literal["point", "comma"] | None, _reading("The decimal mark, if the file leaves it open.")
]
Encoding = Annotated[str, _reading("Of a text file, such as cp1252 or utf-16.")]
Sheet = Annotated[str | None, _reading("Of a workbook.")]


def columns(no_time: bool, **named: str | None) -> "Columns":
    given = {part: name for part, name in named.items() if name is not None}
    return cast("Columns", given | {"time": None} if no_time else given)

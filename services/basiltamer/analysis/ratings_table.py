"""From a file or a dataframe to the cells that matter, each row with the line that it came from."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, product
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn

import polars as pl

from basiltamer.analysis.ratings_batches import record_batches, text_batches
from basiltamer.analysis.ratings_columns import REQUIRED, Columns, locate, quote, required_in
from basiltamer_client.sdk.errors import InvalidInput

MOST_BYTES = 2 * 10**9
MOST_ROWS = 10_000_000
MOST_CELLS = 100_000_000
HEADER_LINES = 100
"""How far down the header may stand."""
SEPARATORS = ",;\t|"
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


@dataclass(frozen=True)
class Table:
    """The columns that play a part, each under the user's name for it.

    Attributes:
        parts: trainer and value, and those of circumstance, item and time that are there.
        features: in the order of the weights.
        lines: where each row stands in its file, counted in `unit`s.
    """

    parts: dict[str, pl.Series]
    features: list[pl.Series]
    lines: pl.Series
    unit: str

    def where(self, row: int) -> str:
        return f"{self.unit} {self.lines[row]}"

    def refuse(self, column: pl.Series, wrong: pl.Series, problem: str) -> None:
        """Stops at the first wrong cell of a column, if it has one."""
        rows = wrong.arg_true()
        if len(rows):
            cell = column[rows[0]]
            shown = "a blank" if cell is None or not str(cell).strip() else quote(cell)
            more = f" (and {len(rows) - 1:,} more)" if len(rows) > 1 else ""
            place = f"{self.where(rows[0])}, column {quote(column.name)}"
            raise InvalidInput(f"{place}: {shown}{more} {problem}")


def read_table(data: Any, columns: Columns, encoding: str, sheet: str | None) -> Table:
    """The table in delimited text, a workbook, a Parquet file or a dataframe."""
    if not isinstance(data, str | PathLike):
        return _from_frame(data, columns)
    path = Path(data)
    if path.stat().st_size > MOST_BYTES:
        raise InvalidInput(f"the file is larger than the {MOST_BYTES / 1e9:g} GB allowed")
    if path.suffix.lower() in WORKBOOKS:
        return _from_workbook(path, columns, sheet)
    try:
        if path.suffix.lower() == ".parquet":
            return _from_frame(pl.read_parquet(path, glob=False), columns)
        with _open(path, encoding) as lines:
            return _from_text(lines, columns)
    except UnicodeError:
        raise InvalidInput(
            f"the file is not {encoding} text. Save it as CSV UTF-8, or give its encoding, such as "
            "--encoding cp1252 (Excel's CSV) or --encoding utf-16 (Excel's Unicode text)"
        ) from None
    except pl.exceptions.PolarsError as error:
        raise InvalidInput(f"the file cannot be read: {error}") from None


def _open(path: Path, encoding: str) -> io.TextIOWrapper:
    try:
        return path.open(encoding=encoding)
    except LookupError:
        raise InvalidInput(f"{quote(encoding)} is not an encoding, as utf-8 or cp1252 is") from None


def _from_text(lines: Iterator[str], columns: Columns) -> Table:
    head = [line.removeprefix("\ufeff") for line in islice(lines, HEADER_LINES)]
    seen = []
    for at, separator in product(range(len(head)), SEPARATORS):
        reader = csv.reader(head[at:], delimiter=separator, skipinitialspace=True)
        try:
            cells = next(reader)
        except csv.Error:
            continue
        if required_in(cells, columns) == len(REQUIRED):
            below = at + reader.line_num
            batches = text_batches(chain(head[below:], lines), below + 1, separator, cells)
            return _collect(cells, batches, columns, "line")
        seen.append(cells)
    _no_header(seen, columns)


def _from_workbook(path: Path, columns: Columns, sheet: str | None) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        if sheet is not None and sheet not in book.sheet_names:
            names = ", ".join(map(quote, book.sheet_names))
            raise InvalidInput(f"no sheet is named {quote(sheet)}. The sheets are {names}")
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for name in (book.sheet_names if sheet is None else [sheet])
        }
    except CalamineError as error:
        raise InvalidInput(f"the workbook cannot be read ({error}): save it as CSV") from None
    heads = {
        (name, at): _as_text(row)
        for name, rows in sheets.items()
        for at, row in enumerate(rows[:HEADER_LINES])
    }
    found = [key for key, cells in heads.items() if required_in(cells, columns) == len(REQUIRED)]
    if not found:
        _no_header(list(heads.values()), columns)
    name, at = found[0]
    if found[-1][0] != name:
        both = f"{quote(name)} and {quote(found[-1][0])}"
        raise InvalidInput(f"sheets {both} both hold ratings: choose one with --sheet")
    records = enumerate(map(_as_text, sheets[name][at + 1 :]), at + 2)
    return _collect(heads[name, at], record_batches(records, heads[name, at]), columns, "row")


def _as_text(row: Sequence[object]) -> list[str]:
    """A workbook's numbers are all floats, but the item that it shows as 7 is not named 7.0."""
    return [str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) for cell in row]


def _no_header(rows: list[list[str]], columns: Columns) -> NoReturn:
    """Says what the row that is most like a header lacks."""
    filled = [[cell for cell in cells if cell.strip()] for cells in rows]
    best = max(filled, key=lambda cells: (required_in(cells, columns), len(cells)), default=[])
    if best:
        locate(best, columns)
    raise InvalidInput("the file is empty, or does not start like a table")


def _collect(
    header: list[str], batches: Iterator[pl.DataFrame], columns: Columns, unit: str
) -> Table:
    """The rows below a header, less any repeat of it, which joining files leaves."""
    parts, features = locate(header, columns)
    used = [*parts.values(), *features]
    kept, rows = [], 0
    for batch in batches:
        rows += len(batch)
        _check_size(rows, len(used))
        kept.append(batch[[*map(str, used), "line"]])
    if not rows:
        raise InvalidInput("the table has a header but no rows")
    repeats = (pl.col(str(parts[part])).eq_missing(header[parts[part]]) for part in REQUIRED)
    frame = pl.concat(kept, rechunk=False).remove(*repeats)
    kept.clear()
    whole = {at: frame.drop_in_place(str(at)).alias(header[at].strip()) for at in used}
    return _table(whole, parts, features, frame["line"], unit)


def _from_frame(data: Any, columns: Columns) -> Table:
    try:
        if hasattr(data, "to_csv"):  # Polars converts pandas' text columns only with pyarrow.
            text = data.to_csv(index=any(data.index.names)).encode()
            data = pl.read_csv(text, infer_schema=False)
        frame = (
            data.collect() if isinstance(data, pl.LazyFrame) else pl.DataFrame(data, strict=False)
        )
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise InvalidInput(f"ratings must be a path or a dataframe: {error}") from None
    parts, features = locate(frame.columns, columns)
    whole = {at: frame.to_series(at) for at in (*parts.values(), *features)}
    _check_size(len(frame), len(whole))
    for column in whole.values():
        if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
            raise InvalidInput(f"column {quote(column.name)} holds {column.dtype}, not plain cells")
    return _table(whole, parts, features, pl.int_range(len(frame), eager=True), "row index")


def _check_size(rows: int, columns: int) -> None:
    if rows > MOST_ROWS or rows * columns > MOST_CELLS:
        raise InvalidInput(
            f"the table is larger than the {MOST_ROWS:,} rows or {MOST_CELLS:,} cells allowed"
        )


def _table(
    whole: dict[int, pl.Series],
    parts: dict[str, int],
    features: list[int],
    lines: pl.Series,
    unit: str,
) -> Table:
    """Blank cells become nulls. Rows with nothing in them go, and so do such optional columns."""
    filled = pl.repeat(False, len(lines), eager=True)
    for at, column in whole.items():
        if column.dtype in (pl.String, pl.Categorical, pl.Enum):
            whole[at] = column.cast(pl.String).str.strip_chars().replace("", None)
        filled |= whole[at].is_not_null()
    if not filled.any():
        raise InvalidInput("the table has a header but no rows")
    if not filled.all():
        lines = lines.filter(filled)
        for at in whole:
            whole[at] = whole[at].filter(filled)
    return Table(
        parts={
            part: whole[at]
            for part, at in parts.items()
            if part not in ("circumstance", "time") or whole[at].count()
        },
        features=[whole[at] for at in features],
        lines=lines,
        unit=unit,
    )

"""Numbers and times, as people and spreadsheets write them."""

from typing import Literal

import polars as pl

from basiltamer.analysis.ratings_table import Table
from basiltamer_client.sdk.shape import LARGEST

Decimal = Literal["point", "comma"]

BLANKS = ("na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "null", "none", "\\n", "-", "--", ".")
_SPELLINGS = {"\u2212": "-", "\u2013": "-", "\u2014": "-", "\u2019": "'"}
_EITHER = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
"""1,234 and 1.234: thousands in one country, a fraction in the next."""
_WRITTEN: dict[Decimal, str] = {
    "point": r"^[+-]?(\d*|[1-9]\d{0,2}([, ']\d{3})+)(\.\d*)?(e[+-]?\d+)?$",
    "comma": r"^[+-]?(\d*|[1-9]\d{0,2}([. ']\d{3})+)(,\d*)?(e[+-]?\d+)?$",
}
_DURATION = r"^(?:(\d+) days?,? )?(\d+):([0-5]\d):([0-5]\d(?:[.,]\d+)?)$"
_DATE = r"^\d{4}-\d\d-\d\d"


class Numbers:
    """Reads the numeric columns of one table, which share a decimal mark."""

    def __init__(self, table: Table, decimal: Decimal | None) -> None:
        self._table = table
        self._decimal = decimal
        columns = [table.parts["value"], table.parts.get("time"), *table.features]
        self._texts = [c for c in columns if c is not None and c.dtype == pl.String]
        commas = any(column.str.contains(",", literal=True).any() for column in self._texts)
        self._only_points = decimal != "comma" and not commas

    def read(self, column: pl.Series, fix: str, blanks: bool = False) -> pl.Series:
        """Finite floats, with nulls for blank cells where `blanks` allows them."""
        if column.dtype.is_temporal():
            column = column.cast(pl.String)
        numbers = column.cast(pl.Float64, strict=False)
        plain = self._only_points and numbers.count() == column.count()
        if column.dtype == pl.String and not plain:
            text = _tidy(column)
            numbers = self._parse(column, text)
            wrong = numbers.is_null() & text.is_not_null()
            self._table.refuse(column, wrong, f"is not a number. {fix}")
        numbers = numbers.fill_nan(None)
        if not blanks:
            self._table.refuse(column, numbers.is_null(), f"is not a number. {fix}")
        self._table.refuse(column, numbers.abs() > LARGEST, f"is beyond ±{LARGEST:g}. {fix}")
        return numbers

    def seconds(self, column: pl.Series) -> pl.Series:
        """Seconds from numbers, from H:MM:SS or from ISO 8601 timestamps."""
        fix = (
            "Give every row a time in seconds, as H:MM:SS or as 2030-01-31 14:05:09, or leave "
            "the column unread with --no-time"
        )
        if column.dtype == pl.Duration:
            column = column.dt.total_microseconds() / 1e6
        text = column.cast(pl.String) if column.dtype.is_temporal() else column
        if text.dtype != pl.String:
            return self.read(column, fix)
        if text.str.contains(_DATE).any():
            stamps = text.str.replace("T", " ").str.replace(r" ?(Z|UTC)$", "+00:00")
            zone = "%#z" if stamps.str.contains(r":\d\d.*[+-]\d\d").any() else ""
            stamps = stamps.str.replace(r"( \d\d:\d\d)($|[+-])", "${1}:00${2}")
            moments = stamps.str.to_datetime(f"%Y-%m-%d %H:%M:%S%.f{zone}", strict=False)
            seconds = moments.dt.epoch("us") / 1e6
        elif text.str.contains(_DURATION).any():
            days, hours, minutes, rest = (
                text.str.extract(_DURATION, group).str.replace(",", ".").cast(pl.Float64)
                for group in (1, 2, 3, 4)
            )
            seconds = 86400 * days.fill_null(0) + 3600 * hours + 60 * minutes + rest
        else:
            return self.read(text, fix)
        self._table.refuse(column, seconds.is_null(), f"is not a time like the others. {fix}")
        return seconds

    def _parse(self, column: pl.Series, text: pl.Series) -> pl.Series:
        point, comma = _as_written(text, "point"), _as_written(text, "comma")
        mark = self._decimal
        either = text.str.contains(_EITHER)
        if mark is None and either.any():
            marks = _marks(text) or set().union(*(_marks(_tidy(other)) for other in self._texts))
            if self._only_points or (not marks and not text.str.contains(",").any()):
                marks = {"point"}
            if len(marks) != 1:
                problem = "may hold thousands or a fraction: say --decimal point or --decimal comma"
                self._table.refuse(column, either, problem)
            mark = marks.pop()
        first, second = (comma, point) if mark == "comma" else (point, comma)
        return first if self._decimal else first.fill_null(second)


def _tidy(column: pl.Series) -> pl.Series:
    """Digits and signs in ASCII, and nulls for all the ways to write nothing."""
    text = column.str.normalize("NFKC").str.replace_many(_SPELLINGS).str.to_lowercase()
    return text.replace({**dict.fromkeys(BLANKS), "true": "1", "false": "0"})


def _as_written(text: pl.Series, mark: Decimal) -> pl.Series:
    """The cells that are numbers under one convention, and nulls for the others."""
    if mark == "point":
        digits = text.str.replace_all("[, ']", "")
    else:
        digits = text.str.replace_all("[. ']", "").str.replace(",", ".", literal=True)
    valid = text.str.contains(_WRITTEN[mark]).fill_null(False)
    return digits.cast(pl.Float64, strict=False).set(~valid, None)


def _marks(text: pl.Series) -> set[Decimal]:
    """The decimal marks that some cell cannot be read without."""
    point, comma = text.str.contains(_WRITTEN["point"]), text.str.contains(_WRITTEN["comma"])
    needs: dict[Decimal, pl.Series] = {"point": point & ~comma, "comma": comma & ~point}
    return {mark for mark, cells in needs.items() if cells.any()}

"""A table of ratings as arrays."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
import polars as pl
import scipy

from basiltamer.analysis.ratings_columns import Columns, quote
from basiltamer.analysis.ratings_numbers import Decimal, Numbers
from basiltamer.analysis.ratings_table import Table, read_table
from basiltamer.learning.credit import HORIZON_SECONDS, find_windows
from basiltamer.learning.feedback import Feedback, Floats, Ints, Source, Windows
from basiltamer_client.sdk.errors import InvalidInput

Clock = Literal["sort", "restart"]
"""What a time that falls means: the rows are out of order, or a new timeline begins."""

STEADY_ROWS = 12
"""A rise this long is no accident of shuffling, so a great fall after it may be a restart."""
SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average")
TICK = 2.0**-20
"""The seconds between rows with equal times. Sums of a power of two are exact."""


@dataclass(frozen=True)
class Ratings:
    """R rows in file order, each a step that a source saw and may have rated.

    Attributes:
        sources: (S,) in order of first appearance.
        row_sources: (R,) indices into `sources`.
        values: (R,) NaN where the step got no feedback.
        times: (R,) in seconds, or None.
        features: (R, D) or None, with the D `feature_names`.
        items: (R,) indices into `item_names`, or None.
        timelines: (R,) rows with the same number share a clock. None means one per source.
        notes: what the reader settled that its user may want to know.
    """

    sources: list[Source]
    row_sources: Ints
    values: Floats
    times: Floats | None
    features: Floats | None
    feature_names: list[str]
    items: Ints | None
    item_names: list[str]
    timelines: Ints | None = None
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Ints) -> "Ratings":
        """The given rows. Sources and items keep their indices, even those left without a row."""
        return replace(
            self,
            row_sources=self.row_sources[rows],
            values=self.values[rows],
            times=None if self.times is None else self.times[rows],
            features=None if self.features is None else self.features[rows],
            items=None if self.items is None else self.items[rows],
            timelines=None if self.timelines is None else self.timelines[rows],
        )

    def press_rows(self) -> Ints:
        """(N,) the row of each press of `feedback()`."""
        order = self.order
        return order[~np.isnan(self.values[order])]

    def feedback(self) -> Feedback:
        """The rows as presses and silences. A step is a row of features, or else an item."""
        pressed = self.press_rows()
        silent = np.flatnonzero(np.isnan(self.values))
        windows = Windows.single(pressed) if self.times is None else self._windows(self.times)
        steps = np.arange(len(self)) if self.items is None else self.items
        return Feedback(
            sources=self.sources,
            rows=self.features
            if self.items is None
            else scipy.sparse.eye_array(len(self.item_names), format="csr"),
            values=self.values[pressed],
            press_sources=self.row_sources[pressed],
            windows=replace(windows, steps=steps[windows.steps]),
            silent_steps=steps[silent],
            silent_sources=self.row_sources[silent],
        )

    @property
    def clocks(self) -> Ints:
        """(R,) the timeline of each row."""
        return self.row_sources if self.timelines is None else self.timelines

    @cached_property
    def order(self) -> Ints:
        """(R,) the rows by timeline and time, or without times as they stand."""
        if self.times is None:
            return np.arange(len(self))
        return np.lexsort((self.times, self.clocks))

    def _windows(self, times: Floats) -> Windows:
        """Each press's window of rows. A press is stamped at the start of its own row."""
        order = self.order
        clocks, pressed = self.clocks[order], ~np.isnan(self.values[order])
        # All timelines go end to end on one clock, on which no gap need outlast the horizon.
        gaps = np.diff(times[order], prepend=0.0)
        gaps[np.diff(clocks, prepend=-1) != 0] = np.inf
        clock = TICK * np.cumsum(np.rint(np.clip(gaps, TICK, 2 * HORIZON_SECONDS) / TICK))
        found = find_windows(clock, clock[pressed])
        own = clocks[found.steps] == np.repeat(clocks[pressed], found.sizes)
        starts = np.concatenate([[0], np.cumsum(own)])[found.starts]
        ages = found.ages[own]
        ages[starts[1:] - 1] = np.inf
        return Windows(starts, order[found.steps[own]], ages)


def read_ratings(
    data: Any,
    columns: Columns | None = None,
    *,
    encoding: str = "utf-8",
    decimal: Decimal | None = None,
    sheet: str | None = None,
    clock: Clock | None = None,
) -> Ratings:
    """The ratings in a file (delimited text, a workbook or Parquet) or in a dataframe.

    Args:
        columns: the table's own column names, such as `{"trainer": "Rater"}`.
        encoding: of a text file.
        decimal: the decimal mark, needed only where the numbers leave it open.
        sheet: of a workbook, needed only where several hold ratings.
        clock: what a time that falls means, needed only where it could be either.

    Raises:
        InvalidInput: with the line, the cell and the fix.
    """
    for name, choice, choices in ("decimal", decimal, Decimal), ("clock", clock, Clock):
        if choice not in (None, *get_args(choices)):
            raise InvalidInput(f"{name} is {' or '.join(get_args(choices))}, not {quote(choice)}")
    table = read_table(data, columns or {}, encoding, sheet)
    _refuse_summary(table)
    numbers = Numbers(table, decimal)
    fix = "Write a number, or leave the cell blank for no feedback"
    values = numbers.read(table.parts["value"], fix, blanks=True)
    if not values.count():
        raise InvalidInput(f"column {quote(values.name)} holds no rating: every cell is blank")

    who = pl.DataFrame({"trainer": _names(table, "trainer")})
    circumstances = table.parts.get("circumstance", pl.repeat(None, len(who), eager=True))
    who = who.with_columns(circumstance=_text(circumstances).fill_null("default"))
    sources, row_sources = _number(who)
    notes = _near_twins(sources["trainer"]) + _near_twins(sources["circumstance"])

    features, items, item_names = None, None, []
    if table.features:
        features = np.empty((len(who), len(table.features)))
        for at, column in enumerate(table.features):
            features[:, at] = numbers.read(column, "Every row needs all its features").to_numpy()
        if "item" in table.parts:
            notes.append("The features were fitted, not the items. For the items, say --item item.")
    else:
        distinct, items = _number(pl.DataFrame({"item": _names(table, "item")}))
        item_names = distinct["item"].to_list()
        notes += _near_twins(distinct["item"])

    times, timelines = None, None
    if "time" in table.parts:
        times = numbers.seconds(table.parts["time"]).to_numpy(writable=True)
        timelines, remarks = _timelines(table, times, row_sources, clock)
        notes += remarks
    return Ratings(
        sources=[Source(*row) for row in sources.rows()],
        row_sources=row_sources,
        values=values.to_numpy(writable=True),
        times=times,
        features=features,
        feature_names=[column.name for column in table.features],
        items=items,
        item_names=item_names,
        timelines=timelines,
        notes=tuple(notes),
    )


def _text(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        column = column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String).str.normalize("NFC")


def _names(table: Table, part: str) -> pl.Series:
    names = _text(table.parts[part])
    table.refuse(names, names.is_null(), f"names no {part}. Fill it in, or remove the row")
    return names


def _number(keys: pl.DataFrame) -> tuple[pl.DataFrame, Ints]:
    """The distinct rows in order of first appearance, and each row's index among them."""
    distinct = keys.unique(maintain_order=True)
    indexed = keys.join(distinct.with_row_index(), on=keys.columns, maintain_order="left")
    return distinct, indexed["index"].to_numpy().astype(np.intp)


def _refuse_summary(table: Table) -> None:
    """A spreadsheet's row of totals would pass for one enormous rating."""
    for part in ("trainer", "circumstance", "item"):
        if part in table.parts and str(table.parts[part][-1]).lower().rstrip(":") in SUMMARIES:
            names = table.parts[part]
            if (last := names == names[-1]).sum() == 1:
                table.refuse(names, last, "looks like a summary of the rows above. Remove the row")


def _near_twins(names: pl.Series) -> list[str]:
    """A note on names that differ only as slips do: in case, spacing or a stray last mark."""
    names = names.unique(maintain_order=True)
    bare = names.str.normalize("NFKC").str.to_lowercase()
    bare = bare.str.replace_all(r"[\s\p{C}]|(\.0+|[.,;:])$", "")
    twins = bare.filter(bare.is_duplicated())
    if twins.is_empty():
        return []
    first, second = names.filter(bare == twins[0])[:2]
    return [f"{quote(first)} and {quote(second)} count as different {names.name}s."]


def _timelines(
    table: Table, times: Floats, row_sources: Ints, clock: Clock | None
) -> tuple[Ints | None, list[str]]:
    """The timeline of each row, where sources have several, and a note if rows get sorted."""
    order = np.argsort(row_sources, kind="stable")
    ordered = times[order]
    begins = np.diff(row_sources[order], prepend=-1) != 0
    falls = (np.diff(ordered, prepend=ordered[0]) < 0) & ~begins
    if clock == "sort" or not falls.any():
        return None, []
    runs = np.cumsum(begins | falls) - 1
    if clock == "restart":
        return runs[np.argsort(order)], []
    at = np.flatnonzero(falls)
    run_starts = np.flatnonzero(begins | falls)[runs[at - 1]]
    deep = ordered[at] <= (ordered[run_starts] + ordered[at - 1]) / 2
    doubtful = order[at[deep & (at - run_starts >= STEADY_ROWS)]]
    table.refuse(
        table.parts["time"],
        pl.Series(np.isin(np.arange(len(times)), doubtful)),
        "is far earlier than this trainer's row before. Say --clock restart if the clock started "
        "again, or --clock sort if the rows are only out of order",
    )
    first = table.where(int(order[at].min()))
    return None, [
        f"Time falls at {first}, so each source's rows were sorted by time. If the clock started "
        "again there, say --clock restart."
    ]

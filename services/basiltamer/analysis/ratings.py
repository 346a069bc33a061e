"""A table of ratings as arrays."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

from basiltamer.learning.credit import find_windows
from basiltamer.learning.feedback import Feedback, Floats, Ints, Source, Windows

TIE_SECONDS = 1e-6
"""How far apart rows with equal times are put, so that each has its own moment on screen."""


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
    """

    sources: list[Source]
    row_sources: Ints
    values: Floats
    times: Floats | None
    features: Floats | None
    feature_names: list[str]
    items: Ints | None
    item_names: list[str]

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
        )

    def press_rows(self) -> Ints:
        """(N,) the row of each press of `feedback()`."""
        order = self._order()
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
            else sparse.eye_array(len(self.item_names), format="csr"),
            values=self.values[pressed],
            press_sources=self.row_sources[pressed],
            windows=replace(windows, steps=steps[windows.steps]),
            silent_steps=steps[silent],
            silent_sources=self.row_sources[silent],
        )

    def _order(self) -> Ints:
        if self.times is None:
            return np.arange(len(self))
        return np.lexsort((self.times, self.row_sources))

    def _windows(self, times: Floats) -> Windows:
        """Each press's window of rows. A press is stamped at the start of its own row."""
        order = self._order()
        sizes, steps, ages = [], [], []
        for rows in np.split(order, np.flatnonzero(np.diff(self.row_sources[order])) + 1):
            clock = times[rows] - times[rows[:1]]
            clock += TIE_SECONDS * np.cumsum(np.diff(clock, prepend=-1.0) == 0)
            windows = find_windows(clock, clock[~np.isnan(self.values[rows])])
            sizes.append(windows.sizes)
            steps.append(rows[windows.steps])
            ages.append(windows.ages)
        starts = np.concatenate([[0], np.cumsum(np.concatenate(sizes))])
        return Windows(starts, np.concatenate(steps), np.concatenate(ages))


def read_ratings(path: str | Path) -> Ratings:
    """The ratings in a CSV file."""
    table = pl.read_csv(Path(path).read_bytes(), infer_schema=False)
    circumstance = pl.col("circumstance") if "circumstance" in table else pl.lit(None, pl.String)
    table = table.with_columns(circumstance=circumstance.fill_null("default"))
    sources, row_sources = _number(table.select("trainer", "circumstance"))
    names = [name for name in table.columns if re.fullmatch(r"x\d+", name)]
    names.sort(key=lambda name: int(name[1:]))
    item_names, items = (None, None) if names else _number(table.select("item"))
    return Ratings(
        sources=[Source(*row) for row in sources.rows()],
        row_sources=row_sources,
        values=table["value"].cast(pl.Float64).to_numpy(),
        times=table["time"].cast(pl.Float64).to_numpy() if "time" in table else None,
        features=table.select(names).cast(pl.Float64).to_numpy(order="c") if names else None,
        feature_names=names,
        items=items,
        item_names=[] if item_names is None else item_names["item"].to_list(),
    )


def _number(keys: pl.DataFrame) -> tuple[pl.DataFrame, Ints]:
    """The distinct rows in order of first appearance, and each row's index among them."""
    distinct = keys.unique(maintain_order=True)
    indexed = keys.join(distinct.with_row_index(), on=keys.columns, maintain_order="left")
    return distinct, indexed["index"].to_numpy().astype(np.intp)

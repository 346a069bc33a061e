"""The source model fitted to a table of ratings: `basil fit` as a function."""

from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from threadpoolctl import threadpool_limits

from basiltamer.analysis.fit_verdicts import agreement, verdicts
from basiltamer.analysis.formulas import without_formulas
from basiltamer.analysis.ratings import Clock, Ratings, read_ratings
from basiltamer.analysis.ratings_columns import Columns
from basiltamer.analysis.ratings_numbers import Decimal
from basiltamer.learning.crowd import Corrected, correct, deviations, fit_crowd
from basiltamer.learning.estimate import Estimate, circumstance_rows, source_rows
from basiltamer.learning.feedback import Feedback, Floats, Ints
from basiltamer.learning.glitches import TIMES_THE_USUAL, without_glitches
from basiltamer_client.sdk.errors import InvalidInput
from basiltamer_client.sdk.policy import Policy
from basiltamer_client.tasks.core import greedy_scores

FEATURES_FOR_THREADS = 256
"""With fewer, the products are so small that BLAS threads mostly wait for each other."""


def fit(
    data: Any,
    columns: Columns | None = None,
    *,
    encoding: str = "utf-8",
    decimal: Decimal | None = None,
    sheet: str | None = None,
    clock: Clock | None = None,
) -> "Fit":
    """Estimates what was rated, and each source's offset, gain and noise.

    `data` is a path, a Polars or pandas dataframe, or a dictionary of columns. `columns` gives its
    own column names, such as `{"trainer": "Rater", "features": ["speed", "joint_*"]}`. The other
    arguments are those of `read_ratings`, and are needed only when an `InvalidInput` asks for one.
    """
    ratings = read_ratings(
        data, columns, encoding=encoding, decimal=decimal, sheet=sheet, clock=clock
    )
    return Fit.of(ratings, Path(data).absolute() if isinstance(data, str | PathLike) else None)


def check_destination(path: Path, origin: Path | None) -> None:
    """Refuses to save where saving would fail, or would destroy the ratings."""
    if origin and origin.exists() and path.exists() and path.samefile(origin):
        raise InvalidInput(f"{path} is the ratings file itself: save under another name")
    if not path.parent.is_dir():
        raise InvalidInput(f"cannot save {path}: there is no folder {path.parent}")


@dataclass(frozen=True, repr=False)
class Fit:
    """Ratings and their estimate. A table has `items` or `weights`, and the other is None."""

    ratings: Ratings
    feedback: Feedback
    estimate: Estimate
    origin: Path | None = None
    """The file that the ratings came from, which is never saved over."""

    @classmethod
    def of(cls, ratings: Ratings, origin: Path | None = None) -> "Fit":
        feedback = ratings.feedback()
        if ratings.features is not None:
            rows, glitches = without_glitches(ratings.features)
            feedback = replace(feedback, rows=rows)
            if glitches:
                note = (
                    f"Taken for glitches, and replaced by their column's median: "
                    f"{_count(glitches, 'feature')} over {TIMES_THE_USUAL} times the usual size."
                )
                ratings = replace(ratings, notes=(*ratings.notes, note))
        narrow = len(ratings.feature_names) < FEATURES_FOR_THREADS
        with threadpool_limits(1 if narrow else None, "blas"):
            return cls(ratings, feedback, fit_crowd(feedback), origin)

    def __repr__(self) -> str:
        return f"<Fit of {self.summary}>"

    @property
    def summary(self) -> str:
        """Such as "2,054 ratings of 79 items by 26 trainers"."""
        sources, circumstances = self.ratings.sources, len(self.estimate.circumstances)
        text = _count(len(self.feedback.values), "rating")
        if self.items is None:
            text += f" with {_count(len(self.ratings.feature_names), 'feature')}"
        else:
            text += f" of {_count(len(self.items), 'item')}"
        text += f" by {_count(len({source.trainer for source in sources}), 'trainer')}"
        return text + (f" under {circumstances:,} circumstances" if circumstances > 1 else "")

    @cached_property
    def sources(self) -> list[dict[str, Any]]:
        """Each source's terms, with its `agreement` and a `verdict` (None for most)."""
        terms = self.estimate.source_terms
        agreements = agreement(terms, float(self.utilities.std()))
        rows = zip(source_rows(self.estimate), agreements, verdicts(terms, agreements), strict=True)
        return [row | {"agreement": float(a), "verdict": verdict} for row, a, verdict in rows]

    @cached_property
    def typical_offset(self) -> float:
        """Added to a utility, it gives what a typical trainer would press.

        Such a trainer has gain 1, and gives the average step what the sources give it on average.
        """
        terms = self.estimate.source_terms
        offsets = terms.offset + (terms.gain - 1) * self.utilities.mean()
        return float(offsets[terms.presses > 0].mean())

    @property
    def weights(self) -> list[float] | None:
        """Rating points per unit of each of `ratings.feature_names`."""
        return None if self.ratings.features is None else self.estimate.weights.tolist()

    @cached_property
    def items(self) -> dict[str, float] | None:
        """The value of each item that someone rated, on the rating scale."""
        if self.ratings.items is None:
            return None
        values = (self.typical_offset + self.estimate.weights)[self._rated].tolist()
        return {self.ratings.item_names[at]: v for at, v in zip(self._rated, values, strict=True)}

    @cached_property
    def item_counts(self) -> Ints:
        """The number of ratings of each of `items`."""
        size = len(self.ratings.item_names)
        return np.bincount(self.feedback.windows.on_screen, minlength=size)[self._rated]

    @cached_property
    def intervals(self) -> Floats:
        """(D, 2) the 95% interval of each of `items` or `weights`."""
        if self.items is None:
            centres, spread = self.estimate.weights, deviations(self.estimate)
        else:
            centres = np.array(list(self.items.values()))
            spread = deviations(self.estimate, centred=True)[self._rated]
        return np.column_stack([centres - 1.96 * spread, centres + 1.96 * spread])

    @cached_property
    def _rated(self) -> Ints:
        """The items that some press may be about."""
        return np.flatnonzero(np.bincount(self.feedback.windows.steps))

    @cached_property
    def utilities(self) -> Floats:
        """(N,) the model's value of the steps that each press is about."""
        windows = self.feedback.windows
        steps = (self.feedback.rows @ self.estimate.weights)[windows.steps]
        return np.add.reduceat(self._terms.credit * steps, windows.starts[:-1])

    @cached_property
    def _terms(self) -> Corrected:
        return correct(self.estimate, self.feedback)

    @property
    def notes(self) -> list[str]:
        """What to know before relying on the numbers."""
        notes = list(self.ratings.notes)
        if self.items is not None:
            if unrated := len(self.ratings.item_names) - len(self.items):
                notes.append(f"Left out for want of a rating: {_count(unrated, 'item')}.")
            if self.item_counts.max() == 1:
                notes.append("No item was rated twice, so bias cannot be told from what was rated.")
            elif (groups := _groups(self.feedback)) > 1:
                notes.append(
                    f"The sources fall into {groups:,} groups that rated no item in common, so a "
                    "generous group cannot be told from one that saw better items."
                )
        if np.ptp(self.feedback.values) == 0:
            notes.append("Every rating is the same, so there is nothing to learn.")
        if not self.estimate.converged:
            notes.append(f"The fit had not settled after {self.estimate.iterations} iterations.")
        return notes

    def corrected(self) -> pl.DataFrame:
        """The table's rows, with four more columns that are null where a row has no rating.

        `corrected` is the value, shifted so that all sources give the average step the same, and
        mirrored if the source is upside down. It is not divided by `gain`, which would blow up the
        noise of a source with a small one. `weight` is how much the rating counts, and `fitted` is
        what the model expects of a typical trainer.
        """
        ratings = self.ratings
        trainers, circumstances = zip(*ratings.sources, strict=True)
        table = [
            pl.Series("trainer", trainers).gather(ratings.row_sources),
            pl.Series("circumstance", circumstances).gather(ratings.row_sources),
        ]
        if ratings.items is not None:
            table.append(pl.Series("item", ratings.item_names).gather(ratings.items))
        if ratings.times is not None:
            table.append(pl.Series("time", ratings.times))
        table.append(pl.Series("value", ratings.values, nan_to_null=True))

        terms, average = self._terms, self.utilities.mean()
        sides = np.array([-1 if s["verdict"] == "upside down" else 1 for s in self.sources])
        above_average = sides[self.feedback.press_sources] * (terms.centred - terms.gain * average)
        added = {
            "corrected": self.typical_offset + average + above_average,
            "gain": terms.gain,
            "weight": terms.weight * terms.gain**2,
            "fitted": self.typical_offset + self.utilities,
        }
        rows = ratings.press_rows()
        for name, per_press in added.items():
            per_row = np.full(len(ratings), np.nan)
            per_row[rows] = per_press
            table.append(pl.Series(name, per_row, nan_to_null=True))
        if ratings.features is not None:
            table += [pl.Series(f"x{n}", column) for n, column in enumerate(ratings.features.T, 1)]
        return pl.DataFrame(table)

    def write_corrected(self, path: str | Path) -> None:
        """Saves `corrected()` as CSV. A name that a spreadsheet would run gets a leading `'`."""
        check_destination(Path(path), self.origin)
        table = without_formulas(self.corrected())
        with Path(path).open("wb") as file:
            table.write_csv(file)

    def plot(self, path: str | Path) -> None:
        """Draws the sources and what was rated. The format follows the name: .png, .svg, .pdf."""
        from basiltamer.analysis.fit_plot import save_plot

        check_destination(Path(path), self.origin)
        save_plot(self, Path(path))

    def scores(self, task: str, games: int = 20, seed: int = 0) -> list[float]:
        """The return of each game that an agent plays greedily with the fitted weights."""
        from basiltamer_client.tasks.catalog import load_task

        loaded = load_task(task)
        shape, width = loaded.shape, len(self.ratings.feature_names)
        if width != shape.features * shape.outputs:
            raise InvalidInput(
                f"{task} takes {shape.features * shape.outputs:,} features, and the table has "
                f"{width or 'items instead'}"
            )
        policy = Policy.linear(self.estimate.weights.reshape(shape.outputs, -1).T)
        return greedy_scores(loaded, policy, games, seed)

    def to_dict(self) -> dict[str, Any]:
        """The object that `basil fit --json` prints."""
        intervals = self.intervals.tolist()
        rated: dict[str, Any]
        if self.items is None:
            names = self.ratings.feature_names
            rated = {"features": names, "weights": self.weights, "weight_intervals": intervals}
        else:
            by_name = dict(zip(self.items, intervals, strict=True))
            rated = {"items": self.items, "item_intervals": by_name}
        return {
            "sources": self.sources,
            **rated,
            "circumstances": circumstance_rows(self.estimate),
            "typical_offset": self.typical_offset,
            "presses": len(self.feedback.values),
            "converged": bool(self.estimate.converged),
            "notes": self.notes,
        }


def _groups(feedback: Feedback) -> int:
    """The number of sets of sources that no chain of shared items connects."""
    sources, size = feedback.press_sources, len(feedback.sources) + feedback.rows.shape[0]
    items = len(feedback.sources) + feedback.windows.on_screen
    links = sparse.coo_array((np.ones(len(items)), (sources, items)), shape=(size, size))
    return len(np.unique(connected_components(links, directed=False)[1][sources]))


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"

"""The source model on ratings by real people, beside the usual ways to pool them.

python benchmarks/real_ratings.py FOLDER    # needs `pip install sureal` for ITU-T P.913

The folder holds tetris-humans.csv, video-ratings.csv, video-ratings-shuffled.csv and
robot-ratings.csv. docs/results.md says where they come from.
"""

import contextlib
import io
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from crowd_common import (
    RATES,
    interval,
    offsets_exactly,
    on_screen,
    options,
    quartiles,
    seeds_of,
    some_presses,
    tamer,
)
from figures import table
from fit_speed import fit_p913

from basiltamer.analysis.fit import Fit
from basiltamer.analysis.ratings import Ratings, read_ratings
from basiltamer.learning.crowd import fit_crowd
from basiltamer.learning.feedback import Feedback, Floats, Windows
from basiltamer_client.sdk.policy import Policy
from basiltamer_client.tasks.core import greedy_scores
from basiltamer_client.tasks.tetris import Tetris

GAMES = 30
SHUFFLED = {"t001", "t002", "t003", "t004", "t005"}
PENALTIES = (1e-6, 0.1, 1.0, 10.0, 100.0)


def told_the_lag(feedback: Feedback) -> Feedback:
    """With each press credited to the previous piece."""
    windows = feedback.windows
    previous = windows.steps[windows.starts[:-1] + (windows.sizes > 1)]
    return replace(feedback, windows=Windows.single(previous))


def tetris(path: Path, seeds: range) -> None:
    """A subsample keeps every piece, so the timeline stays whole, and 80% of the presses."""
    whole = read_ratings(path).feedback()
    methods: dict[str, Callable[[Feedback], Floats]] = {
        "`crowd-basil`, told nothing": lambda f: fit_crowd(f).weights,
        "`crowd-basil`, told the lag": lambda f: fit_crowd(told_the_lag(f)).weights,
        "One offset each, told nothing": lambda f: offsets_exactly(f, 1e-6)[0],
        "One offset each, told the lag": lambda f: offsets_exactly(told_the_lag(f), 1e-6)[0],
        "The same with a tuned ridge": lambda f: offsets_exactly(told_the_lag(f))[0],
    } | {
        f"TAMER at rate {rate}, told the lag": lambda f, rate=rate: tamer(told_the_lag(f), rate)
        for rate in RATES
    }

    def lines(weights: Floats, seed: int) -> float:
        return float(np.mean(greedy_scores(Tetris(), Policy.linear(weights), GAMES, seed)))

    def subsample(seed: int) -> Feedback:
        size = len(whole.values)
        kept = np.sort(np.random.default_rng(seed).permutation(size)[: round(0.8 * size)])
        return some_presses(whole, kept)

    row = table("Tetris, lines a game", "Median (quartiles)", "First ten", "All presses")
    for name, method in methods.items():
        scores = [lines(method(subsample(seed)), seed) for seed in seeds]
        everything = lines(method(whole), seeds[0])
        row(name, quartiles(scores, 1), f"{np.median(scores[:10]):.1f}", f"{everything:.1f}")


def item_means(ratings: Ratings) -> Floats:
    return np.bincount(ratings.items, ratings.values) / np.bincount(ratings.items)


def p913(ratings: Ratings) -> Floats:
    columns = {"trainer": ratings.row_sources, "item": ratings.items, "value": ratings.values}
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        return fit_p913(pl.DataFrame(columns).with_columns(pl.col("trainer").cast(str)))()


def video(path: Path, seeds: range, each: tuple[int, ...] = (2, 3, 5, 10)) -> None:
    """Some ratings of each clip are fitted, and the mean of the others is the truth."""
    ratings = read_ratings(path)
    methods: dict[str, Callable[[Ratings], Floats]] = {
        "`crowd-basil`": lambda some: np.array(list(Fit.of(some).items.values())),
        "Plain mean": item_means,
        "`sureal`'s P.913": p913,
    }
    row = table(f"{path.name}, RMSE", *methods, "Seeds won")
    for count in each:
        errors = []
        for seed in seeds:
            rng, chosen = np.random.default_rng(seed), np.zeros(len(ratings), bool)
            for item in range(len(ratings.item_names)):
                chosen[rng.choice(np.flatnonzero(ratings.items == item), count, False)] = True
            some, rest = (ratings.take(np.flatnonzero(part)) for part in (chosen, ~chosen))
            misses = [method(some) - item_means(rest) for method in methods.values()]
            errors.append(np.sqrt(np.mean(np.square(misses), axis=1)))
        won = sum(error.argmin() == 0 for error in errors)
        row(f"{count} a clip", *(interval(e, 3) for e in np.transpose(errors)), won)


def shuffled(path: Path) -> None:
    fit = Fit.of(read_ratings(path))
    weights = {source["trainer"]: source["weight"] for source in fit.sources}
    least = sorted(weights, key=weights.get)
    print(f"\n{path.name}: {len(SHUFFLED & set(least[:5]))} of the 5 least weights are shuffled")
    print(", ".join(f"{trainer} {weights[trainer]:.4f}" for trainer in least[:7]))


def predict_by_offsets(known: Feedback, unknown: Feedback, penalty: float | None) -> Floats:
    weights = offsets_exactly(known, penalty)[0]
    errors, size = known.values - on_screen(known) @ weights, len(known.sources)
    counts = np.bincount(known.press_sources, minlength=size)
    offsets = np.bincount(known.press_sources, errors, size) / np.maximum(counts, 1)
    offsets[counts == 0] = errors.mean()
    return offsets[unknown.press_sources] + on_screen(unknown) @ weights


def robots(path: Path, seeds: range) -> None:
    """A random fifth of the ratings is held out, and predicted from the reported terms alone."""
    ratings = read_ratings(path)
    trainers = read_ratings(path, {"circumstance": None})
    errors: dict[str, list[float]] = {}
    for seed in seeds:
        held = np.random.default_rng(seed).random(len(ratings)) < 0.2
        parts = np.flatnonzero(~held), np.flatnonzero(held)
        known, unknown = (ratings.take(part).feedback() for part in parts)
        estimate = fit_crowd(known)
        terms, source = estimate.source_terms, unknown.press_sources
        utility = on_screen(unknown) @ estimate.weights
        predictions = {"`crowd-basil`": terms.offset[source] + terms.gain[source] * utility}
        for name, grouped in ("trainer", trainers), ("source", ratings):
            for penalty in PENALTIES:
                split = (grouped.take(part).feedback() for part in parts)
                predictions[f"One offset per {name}, {penalty:g}"] = predict_by_offsets(
                    *split, penalty
                )
        for name, predicted in predictions.items():
            errors.setdefault(name, []).append(np.sqrt(np.mean((predicted - unknown.values) ** 2)))
    row, ours = (
        table("Robots, held out", "RMSE", "Seeds won by `crowd-basil`"),
        errors.pop("`crowd-basil`"),
    )
    row("`crowd-basil`", interval(ours, 4), "")
    for name in "trainer", "source":
        tried = {p: errors[f"One offset per {name}, {p:g}"] for p in PENALTIES}
        best = min(tried, key=lambda penalty: np.mean(tried[penalty]))
        for how, scores in (
            ("least squares", tried[PENALTIES[0]]),
            (f"best ridge ({best:g})", tried[best]),
        ):
            row(f"One offset per {name}, {how}", interval(scores, 4), np.less(ours, scores).sum())


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    folder, seeds = arguments.folder, seeds_of(arguments)
    tetris(folder / "tetris-humans.csv", seeds)
    video(folder / "video-ratings.csv", seeds)
    shuffled(folder / "video-ratings-shuffled.csv")
    robots(folder / "robot-ratings.csv", seeds)


if __name__ == "__main__":
    main()

"""How fast `basil fit` is on simulated ratings, beside sureal's ITU-T P.913 fit.

python benchmarks/fit_speed.py             # seconds
python benchmarks/fit_speed.py --sureal    # minutes; needs `pip install sureal`
"""

import argparse
import contextlib
import io
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from basiltamer.analysis.fit import Fit
from basiltamer.analysis.ratings import read_ratings
from basiltamer.learning.feedback import Floats

RATERS, ITEMS, EACH = 3000, 1100, 25
Result = TypeVar("Result")


class Cost(NamedTuple):
    wall: float
    cpu: float


def simulate(raters: int, items: int, seed: int, even: bool = False) -> tuple[pl.DataFrame, Floats]:
    """Whole-number ratings from 1 to 5, and the items' true values.

    Raters give `EACH` ratings on average: all alike if `even`, or else from one to over a hundred,
    as in a crowd where people stop when they like. One in twenty clicks at random.
    """
    random = np.random.default_rng(seed)
    truth = random.uniform(1.5, 4.5, items)
    counts = 1 + random.multinomial((EACH - 1) * raters, random.dirichlet(np.full(raters, 2.0)))
    counts = np.full(raters, EACH) if even else counts
    who = np.repeat(np.arange(raters), counts)
    shown = np.concatenate([random.choice(items, count, replace=False) for count in counts])
    offset = random.normal(3, 0.35, raters)[who]
    gain = random.lognormal(0, 0.25, raters)[who]
    noise = random.lognormal(np.log(0.6), 0.3, raters)[who]
    clicker = (random.random(raters) < 0.05)[who]
    sincere = offset + gain * (truth[shown] - 3) + noise * random.normal(size=len(who))
    values = np.where(clicker, random.integers(1, 6, len(who)), sincere.round().clip(1, 5))
    table = {"trainer": who.astype(str), "item": shown, "value": values.astype(int)}
    return pl.DataFrame(table), truth


def timed(work: Callable[[], Result]) -> tuple[Result, Cost]:
    """What the work returns, and its cost in this process and in those that it starts."""
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    result = work()
    return result, Cost(time.perf_counter() - wall, sum(os.times()[:4]) - cpu)


def fit_p913(table: pl.DataFrame) -> Callable[[], Floats]:
    """sureal's solver, with the table already in its form."""
    from sureal.dataset_reader import RawDatasetReader
    from sureal.subjective_model import SubjectMLEModelProjectionSolver

    clips = [
        {"content_id": 0, "asset_id": item, "path": str(item), "os": dict(zip(*rest, strict=True))}
        for item, *rest in table.group_by("item").agg("trainer", "value").sort("item").rows()
    ]
    dataset = SimpleNamespace(ref_videos=[{"content_id": 0, "path": ""}], dis_videos=clips)
    solver = SubjectMLEModelProjectionSolver(RawDatasetReader(dataset))

    def solve() -> Floats:
        with contextlib.redirect_stdout(io.StringIO()):
            result = solver.run_modeling()
        print(f"  sureal took {result['num_iter']} iterations")
        return np.array(result["quality_scores"])

    return solve


def error(values: Iterable[float], truth: Floats) -> str:
    return f"RMSE {np.sqrt(np.mean((np.fromiter(values, float) - truth) ** 2)):.3f}"


def report(name: str, costs: list[Cost], baseline: Cost | None = None) -> Cost:
    walls = [cost.wall for cost in costs]
    median = Cost(*np.median(costs, axis=0))
    line = f"  {name:8}{median.wall:7.2f} s ({min(walls):.2f} to {max(walls):.2f})"
    line += f", CPU {median.cpu:.2f} s"
    if baseline:
        line += f": {median.wall / baseline.wall:.1f}x, CPU {median.cpu / baseline.cpu:.1f}x"
    print(line, flush=True)
    return median


def measure(path: Path, raters: int, items: int, seeds: int) -> dict[str, list[Cost]]:
    """The cost of the whole command and of its two main parts, on one table per seed."""
    command = [str(Path(sys.executable).with_name("basil")), "fit", str(path)]
    run = partial(subprocess.run, command, check=True, capture_output=True)
    costs: dict[str, list[Cost]] = {"command": [], "read": [], "fit": []}
    for seed in range(seeds):
        simulate(raters, items, seed)[0].write_csv(path)
        costs["command"].append(timed(run)[1])
        ratings, cost = timed(partial(read_ratings, path))
        costs["read"].append(cost)
        costs["fit"].append(timed(partial(Fit.of, ratings))[1])
    return costs


def compare_with_sureal(even: bool) -> None:
    print(
        f"Beside sureal, seed 0, with {'equal' if even else 'unequal'} numbers of ratings a rater"
    )
    table, truth = simulate(RATERS, ITEMS, seed=0, even=even)
    fits = [timed(partial(Fit.of, read_ratings(table))) for _ in range(5)]
    ours = report("fit", [cost for _, cost in fits])
    scores, cost = timed(fit_p913(table))
    report("sureal", [cost], ours)
    items = fits[0][0].items or {}
    means = table.group_by("item").agg(pl.mean("value")).sort("item")["value"]
    print(f"  fit {error((items[str(item)] for item in range(ITEMS)), truth)}", end=", ")
    print(f"sureal {error(scores, truth)}, plain mean {error(means, truth)}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Times `basil fit` on simulated ratings.")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--sureal", action="store_true", help="also time sureal's P.913")
    options = parser.parse_args()
    baselines: dict[str, Cost] = {}
    with tempfile.TemporaryDirectory() as folder:
        for raters, items in (RATERS, ITEMS), (10 * RATERS, ITEMS), (10 * RATERS, 10 * ITEMS):
            print(f"{raters * EACH:,} ratings of {items:,} items by {raters:,} raters")
            costs = measure(Path(folder) / "ratings.csv", raters, items, options.seeds)
            for name, samples in costs.items():
                baselines.setdefault(name, report(name, samples, baselines.get(name)))
    if options.sureal:
        compare_with_sureal(even=False)
        compare_with_sureal(even=True)


if __name__ == "__main__":
    main()

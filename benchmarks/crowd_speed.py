"""The source model's time and memory, in one thread, on simulated presses of 21 features.

python benchmarks/crowd_speed.py
"""

import multiprocessing
import resource
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from crowd_common import TRUTH, cosine, first_presses, options, quartiles, seeds_of
from figures import table
from threadpoolctl import threadpool_limits

from basiltamer.learning.credit import find_windows
from basiltamer.learning.crowd import fit_crowd, posterior
from basiltamer.learning.feedback import Feedback, Source, Windows

EACH = 100
NEW = 1000


def simulate(presses: int, timed: bool, seed: int) -> Feedback:
    """A wild crowd, `EACH` presses a source, in the order in which a service would log them.

    If `timed`, a step lasts a second, a press is a whole number and comes 0.7 s late on average,
    and a fifth of the steps get none.
    """
    rng, sources = np.random.default_rng(seed), max(presses // EACH, 1)
    each = presses // sources
    steps = each * 5 // 4 if timed else each
    rows = rng.standard_normal((steps * sources, len(TRUTH)), np.float32)
    stretch = rng.lognormal(0, 0.5, sources)
    gain = stretch * rng.choice([1, 0, -1], sources, p=[0.7, 0.2, 0.1])
    noise, offset = 3 * stretch * rng.lognormal(0, 0.7, sources), rng.normal(0, 5, sources)
    rated, windows = np.arange(each), Windows.single(np.arange(each))
    parts = []
    for source in range(sources):
        if timed:
            rated = rng.permutation(steps)[:each]
            times = rated + rng.gamma(6, 0.7 / 6, each)
            rated, windows = (
                rated[np.argsort(times)],
                find_windows(np.arange(steps), np.sort(times)),
            )
        own = (windows.steps * sources + source).astype(np.int32)
        parts.append((rated * sources + source, windows.sizes, own, windows.ages))
    about, sizes, entries, ages = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(about)
    about, who = about[order], (about[order] % sources).astype(np.int32)
    values = offset[who] + gain[who] * (rows @ TRUTH.astype(np.float32))[about]
    values += noise[who] * rng.standard_normal(len(who))
    silent = np.setdiff1d(np.arange(len(rows)), about)
    return Feedback(
        [Source(f"t{n}", f"c{n % 3}") for n in range(sources)],
        rows,
        values.round() if timed else values,
        who,
        Windows(np.append(0, np.cumsum(sizes)), entries, ages).take(order),
        silent,
        silent % sources,
    )


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    began = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - began) / repeats


def measure(presses: int, timed: bool, seed: int) -> list[float]:
    """In a process of its own, so that the peak of memory is this fit's."""
    threadpool_limits(1)
    feedback = simulate(presses + NEW * (presses > NEW), timed, seed)
    earlier = first_presses(feedback, presses if presses > NEW else presses * 9 // 10)
    began = time.process_time()
    estimate = fit_crowd(earlier)
    cold = time.process_time() - began
    refresh = seconds(partial(fit_crowd, feedback, estimate))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    update = seconds(partial(posterior, estimate, first_presses(feedback, 10)), 100)
    return [cold, refresh, update, peak, cosine(estimate.weights), estimate.converged]


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--most", type=int, default=1_000_000, help="presses")
    arguments = parser.parse_args()
    row = table(
        "Presses", "Windows", "Fit, s", "Slowest", "Growth", "Refresh, s", "Slowest", "Update, ms",
        "Peak GB", "Least cosine", "Converged",
    )  # fmt: skip
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        for timed in False, True:
            before = None
            for presses in (10**n for n in range(2, 7) if 10**n <= arguments.most):
                trials = [(presses, timed, seed) for seed in seeds_of(arguments)]
                results = np.transpose(pool.starmap(measure, trials, chunksize=1))
                cold, refresh, update, peak, agreement, converged = results
                growth = f"{np.median(cold) / before:.1f}x" if before else ""
                before = np.median(cold)
                row(
                    f"{presses:,}", "5 steps" if timed else "1 step", quartiles(cold),
                    f"{cold.max():.3f}", growth, quartiles(refresh), f"{refresh.max():.3f}",
                    f"{1000 * np.median(update):.2f}", f"{peak.max():.2f}",
                    f"{agreement.min():.4f}", int(converged.sum()),
                )  # fmt: skip


if __name__ == "__main__":
    main()

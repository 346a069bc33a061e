"""What one trainer with large features or many presses does to a linear `crowd-basil`.

    python -m benchmarks.load_hostile

Each cell is the cosine of the weights with the honest goal: its median (and least) over the seeds.
"""

import numpy as np

from basiltamer.learning.crowd import fit_crowd
from tests.learning.crowd.crowds import cosine, joined, simulate

SEEDS = range(100, 110)
CASES = {
    "Nothing": {"count": 0},
    "5,000 random presses, with features 8 times the usual": {"count": 5000, "size": 8},
    "5,000 random presses that hardly vary": {"count": 5000, "noise": 0.005},
    "2,000 honest presses, with features 8 times the usual": {
        "count": 2000,
        "size": 8,
        "noise": 0.5,
        "gain": 1,
    },
}


def cell(honest: int, newcomer: dict) -> str:
    cosines = []
    for seed in SEEDS:
        crowd = simulate(seed, honest, each=200, width=8, noise=0.5)
        cosines.append(cosine(fit_crowd(joined(crowd, seed, **newcomer)).weights, crowd.weights))
    return f"{np.median(cosines):.3f} ({min(cosines):.3f})"


def main() -> None:
    print("| One more trainer brings | Beside one honest trainer | Beside two |\n|---|---|---|")
    for name, newcomer in CASES.items():
        print(f"| {name} | {cell(1, newcomer)} | {cell(2, newcomer)} |")


if __name__ == "__main__":
    main()

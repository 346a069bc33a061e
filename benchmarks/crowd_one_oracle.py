"""One simulated trainer on Tetris, by the protocol of Table 5.3 of Watson (2023).

python benchmarks/crowd_one_oracle.py

The oracle rates every move of 20 games. The score is the greedy policy's lines a game after each
of the last ten.
"""

import numpy as np
from crowd_common import RATES, interval, options
from figures import table

from basiltamer.analysis.experiment import Experiment, run_experiment

CONDITIONS = [(0.0, 0.0), (5.0, 0.0), (0.0, 3.0), (20.0, 3.0), (-20.0, 3.0)]


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--games", type=int, default=2, help="greedy games per scoring")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--only", type=float, nargs=2, metavar=("OFFSET", "NOISE"))
    parser.add_argument("--rates", type=float, nargs="+", default=RATES, help="published first")
    arguments = parser.parse_args()
    rates = arguments.rates
    row = table(
        "Offset, noise", "Oracle", "`crowd-basil`", "`tamer`", "`tamer`, best rate",
        "`basiltamer`", "`basiltamer`, best rate",
    )  # fmt: skip
    for offset, noise in [arguments.only] if arguments.only else CONDITIONS:
        # Without noise, BASILTAMER's refit is exact whatever its rate.
        tried = {"tamer": rates, "basiltamer": rates if noise else rates[:1]}
        baselines = [{"name": name, "rate": rate} for name in tried for rate in tried[name]]
        experiment = Experiment.model_validate(
            {
                "task": "tetris",
                "algorithms": ["crowd-basil", *baselines],
                "crowd": [{"offset": offset, "noise": noise}],
                "episodes": 20,
                "games": arguments.games,
                "seeds": arguments.seeds,
                "first_seed": arguments.first_seed,
            }
        )
        results = run_experiment(experiment, arguments.jobs)
        ours, *others = (result.scores for result in results.algorithms)
        cells = [interval(results.oracle_scores, 1), interval(ours, 1)]
        for scores in np.split(np.array(others), [len(rates)]):
            best = scores.mean(1).argmax()
            cells += [interval(scores[0], 1), f"{interval(scores[best], 1)} at {rates[best]}"]
        row(f"{offset:g}, {noise:g}", *cells)


if __name__ == "__main__":
    main()

"""An experiment's learning curves."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from basiltamer.analysis.experiment import Experiment, Mean, Results


def plot_curves(experiment: Experiment, results: Results, path: Path) -> None:
    """The greedy score against time and against presses, with 95% intervals over the seeds."""
    figure = Figure(figsize=(10, 4.4), layout="constrained")
    by_time, by_presses = figure.subplots(1, 2, sharey=True)
    for result in results.algorithms:
        mean, low, high = Mean.of(result.curves)
        for axes, x in (by_time, experiment.marks), (by_presses, result.presses.mean(0)):
            [line] = axes.plot(x, mean, marker=".", label=result.label.replace("$", r"\$"))
            axes.fill_between(x, low, high, color=line.get_color(), alpha=0.18, linewidth=0)
    for axes in by_time, by_presses:
        axes.axhline(results.oracle_scores.mean(), color="0.4", linestyle="--", label="oracle")
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.3)
    by_time.set(xlabel="simulated seconds" if experiment.seconds else "episodes")
    by_time.set(ylabel="greedy score")
    by_time.xaxis.set_major_locator(MaxNLocator(integer=True))
    by_presses.set(xlabel="presses (mean over seeds)")
    figure.legend(
        *by_time.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
    )
    trainers = sum(group.trainers for group in experiment.crowd)
    figure.suptitle(
        f"{experiment.task}, {trainers} simulated trainer{'s' * (trainers > 1)}: "
        f"mean and 95% interval over {experiment.seeds} seeds"
    )
    figure.savefig(path, dpi=130)

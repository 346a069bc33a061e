"""`basil experiment`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from basiltamer.cli import options


def experiment(
    file: Annotated[Path, Argument(metavar="FILE.toml", show_default=False)],
    plot: Annotated[
        Path | None, Option(help="Draw the learning curves: .png, .svg or .pdf.")
    ] = None,
    jobs: Annotated[int | None, Option(min=1, help="Processes. By default one per core.")] = None,
    as_json: options.Json = False,
) -> None:
    """Compare algorithms against a simulated crowd, on a simulated clock."""
    from basiltamer.processes import single_threaded

    single_threaded()
    from basiltamer.analysis.experiment import Experiment, Mean, run_experiment, summarise
    from basiltamer.cli import output
    from basiltamer.settings_file import read_settings

    if plot and not (plot.suffix.lower() in (".png", ".svg", ".pdf") and plot.parent.is_dir()):
        raise BadParameter("give a .png, .svg or .pdf in a folder that exists", param_hint="--plot")
    settings = read_settings(file, Experiment)
    trials, finished = settings.seeds * (len(settings.algorithms) + 1), 0
    with output.progress_bar() as bar:
        line = bar.add_task(f"0 of {trials} trials", total=trials)

        def done() -> None:
            nonlocal finished
            finished += 1
            bar.update(line, completed=finished, description=f"{finished} of {trials} trials")
            if not output.stderr.is_terminal and finished % max(1, trials // 10) == 0:
                output.stderr.print(f"{finished} of {trials} trials")

        results = run_experiment(settings, jobs, done)
    summary = summarise(settings, results)
    rows = [
        [
            r["algorithm"],
            f"{r['score']:.1f}",
            f"{r['low']:.1f} to {r['high']:.1f}",
            f"{r['presses']:,.0f}",
        ]
        for r in summary["results"]
    ]
    score, low, high = Mean.of(results.oracle_scores)
    rows.append(["(the oracle itself)", f"{score:.1f}", f"{low:.1f} to {high:.1f}", ""])
    console = output.stderr if as_json else output.stdout
    console.print(output.table(["algorithm", "score", "95% interval", "presses"], rows))
    console.print(f"Simulated trainers; means over {settings.seeds} seeds.")
    if as_json:
        output.emit_json(summary)
    if plot:
        from basiltamer.analysis.experiment_plot import plot_curves

        plot_curves(settings, results, plot)

"""`basil refit` and `basil play`, which need no service and no store."""

import contextlib
import math
import statistics
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from basiltamer.cli import options

if TYPE_CHECKING:
    from basiltamer.learning.algorithms import Algorithm

Trusted = Annotated[
    str,
    Option(
        "--task",
        help="Allow the task's own module to be imported.",
        metavar="MODULE:NAME",
        show_default=False,
    ),
]
Seed = Annotated[int, Option(min=0, max=2**30, help="Of the games, and of all else that is drawn.")]


def _bias(text: str) -> Any:
    return Option(
        help=text,
        metavar="[WHO=]NUMBER",
        rich_help_panel="Added bias, for all or for a circumstance, pool or trainer",
    )


def refit(
    export: Annotated[Path, Argument(help="A folder from `basil export`.", show_default=False)],
    out: Annotated[
        Path | None, Option(help="Write the result as an export.", file_okay=False)
    ] = None,
    algorithm: Annotated[
        str,
        Option(
            help="A name, or parts such as '{name = \"tamer\", rate = 0.1}'.", show_default=False
        ),
    ] = "",
    without: Annotated[
        list[str] | None,
        Option(help="Leave out a trainer, a circumstance or a pool.", metavar="WHO"),
    ] = None,
    together: Annotated[bool, Option("--together", help="All trainers teach one agent.")] = False,
    offset: Annotated[list[str] | None, _bias("Added to each press.")] = None,
    gain: Annotated[list[str] | None, _bias("Multiplies each press first.")] = None,
    noise: Annotated[list[str] | None, _bias("The standard deviation of added noise.")] = None,
    games: Annotated[int, Option(min=0, max=10_000, help="Played for each score.")] = 5,
    snapshots: Annotated[
        int, Option(min=1, max=1000, help="Scores along the way, for curves.")
    ] = 1,
    task: Trusted = "",
    seed: Seed = 0,
    kind: options.TableFormat = "parquet",
    as_json: options.Json = False,
) -> None:
    """Teach an export's agents again: with another algorithm, added bias or fewer trainers."""
    from basiltamer.analysis import refit as refitting
    from basiltamer.analysis.export import check_folder, read_export, write_export
    from basiltamer.analysis.playable import playable_task
    from basiltamer.cli import output

    if out and out.resolve() == export.resolve():
        raise BadParameter("that would overwrite the export itself", param_hint="--out")
    if out:
        check_folder(out)
    offsets, gains, noises = (_amounts(given or []) for given in (offset, gain, noise))
    changes = refitting.Changes(
        _algorithm(algorithm), offsets, gains, noises, without or (), together, seed
    )
    data = read_export(export)
    with contextlib.redirect_stdout(sys.stderr):
        playable = playable_task(data.study.description, task) if games else None
        data = refitting.refit(data, changes, playable, games, snapshots)
    if out:
        write_export(data, out, kind)
    scores = dict(data["scores"].select("agent", "score").rows())
    agents: list[dict[str, Any]] = [
        row | {"score": scores.get(row["agent"])} for row in data["agents"].to_dicts()
    ]
    if as_json:
        output.emit_json({"agents": agents, "export": out and str(out)})
        return
    rows = (
        [
            a["agent"],
            a["learned_with"],
            f"{a['presses_learned']:,}",
            "" if a["score"] is None else f"{a['score']:.4g}",
        ]
        for a in agents
    )
    output.print_table(output.stdout, ["agent", "algorithm", "presses", "score"], rows, names=2)
    if games and not playable and (name := data.study.description.task):
        output.stderr.print(f"For scores, allow its task with --task {output.printable(name)}")


def play(
    policy: Annotated[Path, Argument(help="A .policy file of an export.", show_default=False)],
    games: Annotated[int, Option(min=1, max=100_000)] = 10,
    task: Trusted = "",
    seed: Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Play an exported policy without exploring, and print its score."""
    from basiltamer.analysis.playable import playable_task
    from basiltamer.cli.output import emit_json
    from basiltamer_client import InvalidInput, load_policy
    from basiltamer_client.tasks.core import greedy_scores

    saved = load_policy(policy)
    if not saved.study.task:
        raise InvalidInput(
            "your own program runs this task: there, use basiltamer_client.load_policy"
        )
    with contextlib.redirect_stdout(sys.stderr):
        if not (playable := playable_task(saved.study, task)):
            raise InvalidInput(
                f"playing imports a module. If you trust it, add --task {saved.study.task!r}"
            )
        scores = greedy_scores(playable, saved.policy, games, seed)
    if as_json:
        emit_json({"score": statistics.fmean(scores), "scores": scores})
    else:
        span = f"from {min(scores):.4g} to {max(scores):.4g}"
        print(f"{statistics.fmean(scores):.4g} over {games} games, {span}")


def _amounts(given: list[str]) -> dict[str, float]:
    amounts = {}
    for text in given:
        who, _, number = text.rpartition("=")
        amounts[who] = math.nan
        with contextlib.suppress(ValueError):
            amounts[who] = float(number)
        if not abs(amounts[who]) <= 1e9:
            raise BadParameter(f"give a number or WHO=NUMBER, such as dog=0.5, not {text!r}")
    return amounts


def _algorithm(text: str) -> "Algorithm | None":
    import tomllib

    from pydantic import ValidationError

    from basiltamer.learning.algorithms import Algorithm
    from basiltamer.settings_file import causes

    try:
        given = tomllib.loads(f"parts = {text}")["parts"] if text.lstrip().startswith("{") else text
        return Algorithm.model_validate(given) if text else None
    except tomllib.TOMLDecodeError as error:
        raise BadParameter(f"not a TOML table: {error}", param_hint="--algorithm") from None
    except ValidationError as error:
        raise BadParameter(causes(error, Algorithm), param_hint="--algorithm") from None

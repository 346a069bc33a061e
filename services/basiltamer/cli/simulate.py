"""`basil simulate`"""

import secrets
from pathlib import Path
from typing import Annotated

from typer import Option

from basiltamer.cli import options


def simulate(
    study: options.StudyArgument = "",
    crowd: Annotated[
        Path | None, Option(help="A TOML file of crowd tables, such as an experiment file.")
    ] = None,
    trainers: Annotated[
        int,
        Option(min=1, max=10_000, help="Without --crowd: so many, with offsets drawn at random."),
    ] = 6,
    seconds: Annotated[float, Option(min=0, help="Of real time.")] = 60,
    speed: Annotated[float, Option(min=0.01, help="Simulated seconds per real one.")] = 1,
    seed: options.Seed = None,
    address: options.Address = options.ADDRESS,
    token_file: options.TokenFile = options.TOKEN_FILE,
    trust: options.Trust = None,
    as_json: options.Json = False,
) -> None:
    """Point a crowd of oracles at a running service."""
    from basiltamer.analysis.experiment_file import Experiment
    from basiltamer.cli import crowds, output
    from basiltamer.settings_file import read_settings
    from basiltamer_client.oracles.habits import Group
    from basiltamer_client.oracles.oracle import check_judged, make_crowd
    from basiltamer_client.tasks.catalog import served_task

    with options.connect(address, token_file, trust) as client:
        served = client.study(options.choose_study(client, study), with_encoder=True)
        check_judged(served.task)  # Only tasks that we name are, so nothing foreign is imported.
        if crowd:
            groups = read_settings(crowd, Experiment, {"task": served.task}).crowd
        else:
            names = served.circumstances
            groups = [
                Group(circumstance=names[n % len(names)], offset_spread=1, noise=0.3)
                for n in range(trainers)
            ]
        seed = secrets.randbits(16) if seed is None else seed
        oracles = make_crowd(groups, served.task, served_task(served), seed, f"oracle-{seed}")
        tally = crowds.teach_with_progress(client, served, oracles, seconds, speed)
        sources = crowds.with_truth(options.settled_sources(client, served.name), oracles)
    if as_json:
        output.emit_json(tally._asdict() | {"seed": seed, "sources": sources})
        return
    crowds.print_bias(output.stdout, sources, served)
    output.stdout.print(
        f"\n{len(oracles)} oracles taught {served.name} for {tally.simulated_seconds:,.0f} "
        f"simulated seconds: {tally.presses_acknowledged:,} presses acknowledged."
    )

"""`basil rehearse`"""

import contextlib
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from basiltamer.cli import options


def _share(text: str) -> Any:
    return Option(min=0, max=0.9, help=text)


def rehearse(
    study: Annotated[Path, Argument(metavar="STUDY.toml", show_default=False)],
    participants: Annotated[
        int, Option(min=1, max=1000, help="How many are to complete it.")
    ] = 100,
    seconds: Annotated[float, Option(min=1, help="The longest that training lasts.")] = 10,
    dropouts: Annotated[float, _share("The share who leave while teaching.")] = 0.1,
    reloads: Annotated[float, _share("The share who reload the page then.")] = 0.3,
    store: Annotated[
        str, Option(help="Where to keep the simulated data: a store without this study.")
    ] = "rehearsal-data",
    seed: Annotated[int, Option(min=0, help="Of the simulated participants.")] = 0,
    as_json: options.Json = False,
) -> None:
    """Send simulated participants through a study, on a store of their own."""
    import asyncio

    from basiltamer import rehearsal
    from basiltamer.analysis.dataset_store import StudyReader
    from basiltamer.cli import hosting, output
    from basiltamer.service import ServiceOptions, prepare
    from basiltamer.store.opening import open_store
    from basiltamer.study import REHEARSAL
    from basiltamer.study_file import read_study_file
    from basiltamer.supervisor import Supervisor
    from basiltamer_client import InvalidInput
    from basiltamer_client.web.stand_in import Manners

    hosting.become_supervisor()
    file = rehearsal.hurried(read_study_file(study), participants, seconds)
    with contextlib.closing(open_store(store)) as opened:
        if opened.names(file.name):
            raise InvalidInput(
                f"that store already has the study {file.name}, and simulated people must not mix "
                "with others. Give another --store, or delete an earlier rehearsal's folder"
            )
        service = prepare([file], ServiceOptions(store=store))
        opened.swap(file.name, REHEARSAL, 0, b"")
        links = service.links()
        with Supervisor(service.deployment, service.metrics_ports):
            output.stderr.print(f"Rehearsing. Watch at {links['dashboard_url']}", soft_wrap=True)
            manners = Manners(dropouts, reloads)
            people = asyncio.run(
                rehearsal.recruit(file, links["pool_urls"][file.name], manners, seed)
            )
        found = rehearsal.audit(people, StudyReader(opened, file.name).dataset())
    if as_json:
        output.emit_json(found)
    else:
        rows = ([*map(str, cell.values())] for cell in found["cells"])
        output.print_table(output.stdout, list(found["cells"][0]), rows, names=3)
        output.stdout.print(
            "{completed} completed, {dropped_out} dropped out, {screened_out} were screened out "
            "and {reloaded} reloaded.\nOf {presses_confirmed:,} confirmed presses, the store lacks "
            "{presses_missing} and has {presses_repeated} twice.".format(**found),
            soft_wrap=True,
        )
    if not found["balanced"] or found["presses_missing"] or found["presses_repeated"]:
        raise Exit(1)

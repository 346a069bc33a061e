"""`basil copy`"""

import contextlib
from typing import Annotated

from typer import Argument, Option

from basiltamer import defaults
from basiltamer.cli import options
from basiltamer.cli.results import opened_store, study_name, tell


def copy(
    to: Annotated[str, Option(help="A folder, or a redis:// URL.", show_default=False)],
    studies: Annotated[
        list[str] | None,
        Argument(metavar="[STUDY]...", help="Names or files. By default all.", show_default=False),
    ] = None,
    store: options.StoreLocation = defaults.STORE,
    as_json: options.Json = False,
) -> None:
    """Copy studies to another store: to back them up, restore them or move them to Redis."""
    from basiltamer.copying import check_absent, choose_studies, copy_keys, copy_study
    from basiltamer.store.opening import open_store

    with opened_store(store) as source:
        names = choose_studies(source, list(map(study_name, studies or ())))
        with contextlib.closing(open_store(to)) as target:
            check_absent(target, names)
            links_kept = copy_keys(source, target)
            copies = {name: copy_study(source, target, name) for name in names}
    lines = [
        f"Copied and checked {name}: {one.entries:,} entries, {one.size / 1e6:,.1f} MB."
        + " It is being taught, and the copy lacks what came meanwhile." * one.outgrown
        for name, one in copies.items()
    ]
    if not links_kept:
        lines.append("The target has its own keys, so earlier links and tokens do not work on it.")
    result = {"studies": {n: one._asdict() for n, one in copies.items()}, "links_kept": links_kept}
    tell(result, "\n".join(lines), as_json)

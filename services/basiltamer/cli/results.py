"""`basil export`, `basil report` and `basil withdraw`, which work on a store, served or not."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, confirm

from basiltamer import defaults
from basiltamer.cli import options

if TYPE_CHECKING:
    from basiltamer.store.port import Store

Study = Annotated[str, Argument(help="The study's name, or its file.", show_default=False)]


def export(
    study: Study,
    out: Annotated[Path, Option(help="A new folder, or an earlier export.", file_okay=False)],
    store: options.StoreLocation = defaults.STORE,
    kind: options.TableFormat = "parquet",
    payments: Annotated[
        Path | None,
        Option(
            help="Also write recruiting ids and active minutes to this CSV file.", dir_okay=False
        ),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Write a study's data as tidy tables under pseudonyms, with its trained policies."""
    from basiltamer.analysis.dataset_store import StudyReader
    from basiltamer.analysis.export import check_folder, write_csv, write_export
    from basiltamer_client import InvalidInput

    check_folder(out)
    if payments and payments.resolve().is_relative_to(out.resolve()):
        raise InvalidInput("the payment file names people, so keep it outside the export's folder")
    with opened_store(store) as opened:
        reader = StudyReader(opened, study_name(study))
        data = reader.dataset()
        if payments:
            payments.parent.mkdir(parents=True, exist_ok=True)
            payments.touch(0o600)
            write_csv(reader.payments(), payments)
    write_export(data, out, kind)
    counts = {name: len(table) for name, table in data.tables.items()}
    told = "{steps:,} steps and {presses:,} presses of {trainers:,} trainers".format(**counts)
    paid = f" Payments are in {payments}." if payments else ""
    tell(
        counts | {"export": str(out), "payments": payments and str(payments)},
        f"Wrote {told} to {out}.{paid}",
        as_json,
    )


def report(
    study: Annotated[
        str, Argument(help="The study's name or file, or an export's folder.", show_default=False)
    ],
    out: Annotated[Path, Option(help="The HTML file.", dir_okay=False)] = Path("report.html"),
    store: options.StoreLocation = defaults.STORE,
    everyone: Annotated[
        bool, Option("--everyone", help="Also count those who did not complete the study.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Write a study's comparisons and learning curves, with the figures also as PDF and SVG."""
    from basiltamer.analysis.dataset_store import StudyReader
    from basiltamer.analysis.export import is_export, read_export
    from basiltamer.analysis.report import Report

    # A bare name is the study's, even if an older export lies in a folder of that name.
    if is_export(Path(study)) and ("/" in study or not _holds(store, study)):
        data = read_export(Path(study))
    else:
        with opened_store(store) as opened:
            data = StudyReader(opened, study_name(study)).dataset()
    made = Report(data, everyone)
    figures, summary = made.write(out), made.summary()
    told = f"Wrote {out}, on {summary['trainers']:,} trainers"
    told += f", and {len(figures) // 2} figures to {figures[0].parent}." if figures else "."
    if made.pending:
        told += f" {made.pending:,} policies have no score yet: keep the study served."
    tell({"report": str(out), "figures": list(map(str, figures))} | summary, told, as_json)


def withdraw(
    study: Study,
    trainer: Annotated[str, Argument(help="A recruiting id, a pseudonym or a trainer's name.")],
    store: options.StoreLocation = defaults.STORE,
    yes: Annotated[bool, Option("--yes", help="Do not ask first.")] = False,
    as_json: options.Json = False,
) -> None:
    """Erase one person's data for good, from the store's files too, and rebuild the agent."""
    from basiltamer.cli.output import printable
    from basiltamer.withdrawal import Withdrawal
    from basiltamer_client import BasilError, Unreachable

    with opened_store(store) as opened:
        withdrawal = Withdrawal(opened, study_name(study), trainer)
        name = printable(withdrawal.trainer)
        if not yes:
            question = f"Erase {name}, with {withdrawal.presses:,} presses, for good?"
            confirm(question, abort=True, err=True)
        print(f"Erasing {name}.", file=sys.stderr, flush=True)
        try:
            withdrawal.erase()
        except Unreachable as error:
            raise BasilError(f"{error}. To finish erasing, withdraw {name} again") from None
        if not as_json:
            print(f"Erased {withdrawal.presses:,} presses and all else of theirs.", flush=True)
        agents = withdrawal.rebuild()
    result = {"presses_erased": withdrawal.presses, "steps_erased": withdrawal.steps}
    told = f"Rebuilt the agent {', '.join(agents)}. " if agents else ""
    told += "Earlier exports, reports, payment files and backups are unchanged: make them again."
    tell(result | {"trainer": withdrawal.trainer, "agents_rebuilt": agents}, told, as_json)


@contextlib.contextmanager
def opened_store(location: str) -> Iterator["Store"]:
    from basiltamer.store.opening import open_existing_store

    with contextlib.closing(open_existing_store(location)) as store:
        yield store


def _holds(location: str, study: str) -> bool:
    from basiltamer.study import stored_study
    from basiltamer_client import InvalidInput

    with contextlib.suppress(InvalidInput), opened_store(location) as store:
        return bool(stored_study(store, study))
    return False


def study_name(study: str) -> str:
    from basiltamer.study_file import read_study_file

    return read_study_file(Path(study)).name if study.endswith(".toml") else study


def tell(result: dict[str, Any], text: str, as_json: bool) -> None:
    from basiltamer.cli.output import emit_json

    print(text, file=sys.stderr if as_json else sys.stdout)
    if as_json:
        emit_json(result)

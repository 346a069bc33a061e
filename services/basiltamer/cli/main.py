"""The entry point. Commands import what they need when they run, so that `--help` is quick."""

import io
import sys

import typer

from basiltamer.cli.check import check
from basiltamer.cli.copy import copy
from basiltamer.cli.demo import demo
from basiltamer.cli.experiment import experiment
from basiltamer.cli.fit import fit
from basiltamer.cli.invite import invite, revoke
from basiltamer.cli.loadtest import loadtest
from basiltamer.cli.options import hide_passwords
from basiltamer.cli.refit import play, refit
from basiltamer.cli.rehearse import rehearse
from basiltamer.cli.replay import replay
from basiltamer.cli.results import export, report, withdraw
from basiltamer.cli.serve import serve
from basiltamer.cli.simulate import simulate

app = typer.Typer(
    help="Many people at once teach one agent by rating what it does.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_PANELS = {
    "Teach": (demo, check, serve, invite, revoke, simulate, replay, loadtest),
    "Run a study": (rehearse, export, report, withdraw, copy),
    "Without a service": (refit, play, fit, experiment),
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)


def _run() -> None:
    try:
        app()
    except SystemError as error:
        from basiltamer.processes import reraise_interruption

        reraise_interruption(error)
        raise


def main() -> None:
    hide_passwords()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        _run()
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        from basiltamer_client.sdk.errors import BasilError

        if not isinstance(error, BasilError | OSError):
            raise
        sys.exit(f"error: {error}")

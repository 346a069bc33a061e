"""The commands. Each imports what it needs when it runs, so that `--help` is quick."""

import typer

from basiltamer.cli.check import check
from basiltamer.cli.copy import copy
from basiltamer.cli.demo import demo
from basiltamer.cli.experiment import experiment
from basiltamer.cli.fit import fit
from basiltamer.cli.invite import invite, revoke
from basiltamer.cli.loadtest import loadtest
from basiltamer.cli.refit import play, refit
from basiltamer.cli.rehearse import rehearse
from basiltamer.cli.replay import replay
from basiltamer.cli.results import export, report, withdraw
from basiltamer.cli.serve import serve
from basiltamer.cli.simulate import simulate
from basiltamer.processes import single_threaded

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


@app.callback()
def _before(context: typer.Context) -> None:
    # Only these two gain from threads: on many features, and to fit an autoencoder.
    if context.invoked_subcommand not in ("fit", "check"):
        single_threaded()

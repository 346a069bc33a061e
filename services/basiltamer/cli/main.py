"""The entry point. Commands import what they need when they run, so that `--help` is quick."""

import sys

import typer

from basiltamer.cli.fit import fit

app = typer.Typer(
    help="Many people at once teach one agent by rating what it does.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(fit)


@app.callback()
def _options() -> None:
    pass


def main() -> None:
    try:
        app()
    except Exception as error:
        from basiltamer_client.sdk.errors import BasilError

        if not isinstance(error, BasilError | OSError):
            raise
        sys.exit(f"error: {error}")

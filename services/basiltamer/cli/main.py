"""The entry point. Every child process imports it again, so it loads next to nothing."""

import atexit
import gc
import io
import sys


def _run() -> None:
    from basiltamer.cli.app import app
    from basiltamer.cli.options import hide_passwords

    hide_passwords()
    try:
        app()
    except SystemError as error:
        from basiltamer.processes import reraise_interruption

        reraise_interruption(error)
        raise


def main() -> None:
    atexit.register(gc.freeze)  # Else every library's objects are searched for cycles at the end.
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

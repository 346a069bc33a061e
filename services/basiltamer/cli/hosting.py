"""What the commands that start a service for a while share."""

import signal
import sys

from basiltamer.processes import allow_many_files
from basiltamer.supervisor import log_as


def become_supervisor() -> None:
    """From here on, SIGTERM stops the roles and removes scratch folders, as Ctrl-C does."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    log_as("supervisor")
    allow_many_files()

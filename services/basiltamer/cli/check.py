"""`basil check`"""

import contextlib
import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from basiltamer.cli import options

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "bold red"}


def check(
    study: Annotated[Path, Argument(metavar="STUDY.toml", show_default=False)],
    as_json: options.Json = False,
) -> None:
    """Say whether a study's task renders, seeds and steps fast enough, and what to fix."""
    from basiltamer.analysis.check import check_study
    from basiltamer.cli import output
    from basiltamer.study_file import read_study_file

    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")  # As when a page draws the task.
    with contextlib.redirect_stdout(sys.stderr):
        findings = list(check_study(read_study_file(study)))
    ready = all(finding.level != "problem" for finding in findings)
    if as_json:
        output.emit_json({"ok": ready, "checks": [finding._asdict() for finding in findings]})
    else:
        for name, level, detail in findings:
            output.stdout.print(f"{level:8}", style=_COLOURS[level], end="")
            output.stdout.print(f"{name:8} {output.printable(detail)}", soft_wrap=True)
    raise Exit(0 if ready else 1)

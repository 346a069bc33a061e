"""`basil loadtest`"""

import sys
import tempfile
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from basiltamer.cli import options


def loadtest(
    trainers: Annotated[int, Option(min=1, max=15_000, help="Each has a connection.")] = 500,
    seconds: Annotated[int, Option(min=1, help="Of teaching.")] = 20,
    store: Annotated[
        str | None,
        Option(help="A folder or a redis:// URL, where the test's study stays. By default, none."),
    ] = None,
    bundled: Annotated[
        bool, Option("--bundled", help="All share one stream, as pages do.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Start a service, and time a crowd in which each sends a press and 20 steps a second."""
    from basiltamer.cli import hosting, output
    from basiltamer.loadtest import load_test, prepare_service

    hosting.become_supervisor()
    with (
        tempfile.TemporaryDirectory(prefix="basil-loadtest-") as scratch,
        output.progress_bar() as bar,
    ):
        task = bar.add_task("Starting a service", total=None)
        service = prepare_service(store or scratch, Path(scratch))
        result = load_test(
            service, trainers, seconds, bundled, lambda now: bar.update(task, description=now)
        )
    (output.stderr if as_json else output.stdout).print(_describe(result))
    if as_json:
        output.emit_json(result)
    if result["presses_acknowledged"] != result["presses_stored"]:
        sys.exit("error: the log does not hold exactly the presses that were acknowledged")


def _describe(result: dict[str, Any]) -> str:
    def times(name: str) -> str:
        figures = (result[f"{name}_{rank}_ms"] for rank in ("p50", "p99"))
        return "median {}, p99 {}".format(
            *(f"{ms:,.0f} ms" if ms else "too late" for ms in figures)
        )

    cores = ", ".join(f"{role} {share:.2f}" for role, share in result["cores"].items())
    memory = ", ".join(f"{role} {max(sizes)}" for role, sizes in result["megabytes"].items())
    return "\n".join(
        [
            f"{result['trainers']:,} simulated trainers for {result['seconds']} s",
            f"Presses:           {result['presses_acknowledged']:,} acknowledged, "
            f"{result['presses_stored']:,} stored, {result['presses_per_second']:,.0f} a second",
            f"Acknowledged:      {times('ack')}",
            f"Press to policy:   {times('policy_lag')}",
            f"Agreement:         {result['agreement']:.3f}, a cosine with the crowd's goal",
            f"Cores:             {cores}",
            f"Most megabytes:    {memory}",
        ]
    )

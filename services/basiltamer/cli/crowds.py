"""What `basil demo` and `basil simulate` share: teaching with live progress, and the summary."""

import asyncio
import contextlib
import statistics
from collections.abc import Sequence
from typing import Any

import uvloop
from rich.console import Console

from basiltamer.cli import output
from basiltamer_client import BasilError, Client
from basiltamer_client.oracles.crowd import Tally, teach
from basiltamer_client.oracles.oracle import Oracle
from basiltamer_client.sdk.aio import AsyncClient
from basiltamer_proto.v1 import learner_pb2 as pb

_LINE_EVERY_SECONDS = 5


def teach_with_progress(
    client: Client, study: pb.Study, oracles: Sequence[Oracle], seconds: float, speed: float
) -> Tally:
    tally = Tally(0, 0, 0, 0, 0)

    def watch(latest: Tally) -> None:
        nonlocal tally
        tally = latest

    async def show(service: AsyncClient) -> None:
        with output.progress_bar() as bar:
            line, agent, printed = bar.add_task("", total=seconds), "", 0.0
            while True:
                with contextlib.suppress(BasilError):  # A trainer's token may not ask.
                    request = pb.GetStatusRequest(study=study.name)
                    status = await service.call(service.learner.GetStatus, request)
                    agent = f", policy {status.policy_version}"
                    agent += f", score {status.scores[-1].score:.0f}" if status.scores else ""
                text = f"{tally.steps:,} steps, {tally.presses_acknowledged:,} presses{agent}"
                bar.update(line, completed=tally.seconds, description=text)
                if not output.stderr.is_terminal and tally.seconds >= printed + _LINE_EVERY_SECONDS:
                    printed = tally.seconds
                    output.stderr.print(f"{printed:4.0f} s  {text}")
                await asyncio.sleep(0.5)

    async def main() -> Tally:
        async with AsyncClient(client.address, client.token, tls=client.tls) as service:
            showing = asyncio.create_task(show(service))
            try:
                return await teach(service, study, oracles, seconds, speed, watch)
            finally:
                showing.cancel()
                await asyncio.wait([showing])

    return uvloop.run(main())


def with_truth(sources: list[dict[str, Any]], oracles: Sequence[Oracle]) -> list[dict[str, Any]]:
    """The oracles' own rows, in the crowd's order, each with the habits that it was given."""
    rows = {(row["trainer"], row["circumstance"]): row for row in sources}
    return [
        rows[source]
        | {f"true_{term}": getattr(oracle.habits, term) for term in ("offset", "gain", "noise")}
        for oracle in oracles
        if (source := (oracle.name, oracle.group.circumstance)) in rows
    ]


def print_bias(console: Console, sources: list[dict[str, Any]], study: pb.Study) -> None:
    # An intercept per action can take over any part of an offset that all sources share.
    relative = bool(study.actions and sources)
    true, estimated = (
        statistics.fmean(row[term] for row in sources) if relative else 0.0
        for term in ("true_offset", "offset")
    )
    rows = (
        [
            row["trainer"],
            row["circumstance"],
            f"{row['presses']:,}",
            f"{row['true_offset'] - true:+.2f}",
            f"{row['offset'] - estimated:+.2f}",
            *(f"{row[term]:.2f}" for term in ("true_gain", "gain", "true_noise", "noise")),
        ]
        for row in sources
    )
    terms = [f"{term}\n{kind}" for term in ("offset", "gain", "noise") for kind in ("true", "est.")]
    output.print_table(console, ["trainer", "circumstance", "presses", *terms], rows, names=2)
    if relative:
        console.print("Offsets are relative to the crowd's mean. Estimated noise includes what the")
        console.print("model has not learned.")

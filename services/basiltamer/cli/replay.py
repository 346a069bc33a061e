"""`basil replay`"""

import statistics
from typing import Annotated, Any

from typer import Option

from basiltamer.cli import options, reading

_GAMES = 20


def replay(
    ratings: reading.File,
    study: options.StudyOption = "",
    under: Annotated[str, Option(help="The circumstance of rows that name none.")] = "",
    address: options.Address = options.ADDRESS,
    token_file: options.TokenFile = options.TOKEN_FILE,
    trust: options.Trust = None,
    as_json: options.Json = False,
    trainer: reading.Trainer = None,
    value: reading.Value = None,
    features: reading.Features = None,
    circumstance: reading.Circumstance = None,
    time: reading.Time = None,
    no_time: reading.NoTime = False,
    clock: reading.Clock = None,
    decimal: reading.Decimal = None,
    encoding: reading.Encoding = "utf-8",
    sheet: reading.Sheet = None,
) -> None:
    """Send recorded feedback through a running service."""
    from basiltamer.analysis.ratings import read_ratings
    from basiltamer.analysis.replaying import send_ratings
    from basiltamer.cli import output
    from basiltamer_client.tasks.catalog import BUILT_IN, served_task
    from basiltamer_client.tasks.core import greedy_scores

    named = {"trainer": trainer, "value": value, "features": features}
    columns = reading.columns(no_time, **named, circumstance=circumstance, time=time)
    table = read_ratings(
        ratings, columns, encoding=encoding, decimal=decimal, sheet=sheet, clock=clock
    )
    for note in table.notes:
        output.stderr.print(output.printable(f"note: {note}"))
    with options.connect(address, token_file, trust) as client, output.progress_bar() as bar:
        served = client.study(options.choose_study(client, study), with_encoder=True)
        line = bar.add_task(f"sending {len(table):,} steps", total=len(table))
        presses = send_ratings(client, served, table, under, lambda n: bar.advance(line, n))
        bar.update(line, description="waiting for the learner")
        sources = options.settled_sources(client, served.name, 60)
        policy = client.policy(served.name)
    sources.sort(key=lambda one: (one["trainer"], one["circumstance"]))  # They arrive in any order.
    result: dict[str, Any] = {"steps": len(table), "presses_acknowledged": presses}
    if served.task in BUILT_IN:
        result["score"] = statistics.fmean(greedy_scores(served_task(served), policy, _GAMES, 0))
    if as_json:
        output.emit_json(result | {"sources": sources})
        return
    output.print_sources(sources)
    output.stdout.print(f"\n{served.name} has taken {len(table):,} steps and {presses:,} presses.")
    if "score" in result:
        output.stdout.print(f"Its agent scores {result['score']:.1f}, the mean of {_GAMES} games.")

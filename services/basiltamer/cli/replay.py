"""`basil replay`"""

import statistics
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from basiltamer.cli import options

_GAMES = 20


def replay(
    ratings: Annotated[Path, Argument(metavar="RATINGS.csv", exists=True, dir_okay=False)],
    study: options.StudyOption = "",
    circumstance: Annotated[str, Option(help="For rows that name none.", show_default=False)] = "",
    address: options.Address = options.ADDRESS,
    token_file: options.TokenFile = options.TOKEN_FILE,
    trust: options.Trust = None,
    as_json: options.Json = False,
) -> None:
    """Send recorded feedback through a running service."""
    from basiltamer.analysis.ratings import read_ratings
    from basiltamer.analysis.replaying import send_ratings
    from basiltamer.cli import output
    from basiltamer_client.tasks.catalog import BUILT_IN, served_task
    from basiltamer_client.tasks.core import greedy_scores

    table = read_ratings(ratings)
    for note in table.notes:
        output.stderr.print(output.printable(f"note: {note}"))
    with options.connect(address, token_file, trust) as client, output.progress_bar() as bar:
        served = client.study(options.choose_study(client, study), with_encoder=True)
        line = bar.add_task(f"sending {len(table):,} steps", total=len(table))
        presses = send_ratings(client, served, table, circumstance, lambda n: bar.advance(line, n))
        bar.update(line, description="waiting for the learner")
        sources = options.settled_sources(client, served.name, 60)
        policy = client.policy(served.name)
    result: dict[str, Any] = {"steps": len(table), "presses_acknowledged": presses}
    if served.task in BUILT_IN:
        result["score"] = statistics.fmean(greedy_scores(served_task(served), policy, _GAMES, 0))
    if as_json:
        output.emit_json(result | {"sources": sources})
        return
    output.stdout.print(output.sources_table(sources))
    output.stdout.print(f"\n{served.name} has taken {len(table):,} steps and {presses:,} presses.")
    if "score" in result:
        output.stdout.print(f"Its agent scores {result['score']:.1f}, the mean of {_GAMES} games.")

"""`basil demo`"""

import secrets
import statistics
import tempfile
from pathlib import Path
from typing import Annotated, Literal

from typer import BadParameter, Option

from basiltamer.cli import options


def demo(
    task: Annotated[
        Literal["bowling", "tetris", "keepaway"], Option(help="What to teach.")
    ] = "bowling",
    seconds: Annotated[
        float | None, Option(min=0.1, help="Of teaching: by default 120 for bowling, else 30.")
    ] = None,
    store: Annotated[
        str | None, Option(help="A folder or a redis:// URL. By default nothing is kept.")
    ] = None,
    algorithm: Annotated[
        str | None, Option(help="By default crowd-basil, or arl-sarsa-lambda for keepaway.")
    ] = None,
    speed: Annotated[float | None, Option(min=0.01, help="Simulated seconds per real one.")] = None,
    seed: options.Seed = None,
    as_json: options.Json = False,
) -> None:
    """Start a service, and let generous, harsh and neutral oracles teach its agent."""
    from basiltamer import demo as plan
    from basiltamer.cli import crowds, hosting, output
    from basiltamer.learning.algorithms import ALGORITHMS
    from basiltamer.service import ServiceOptions, prepare
    from basiltamer.supervisor import Supervisor
    from basiltamer_client import Client
    from basiltamer_client.oracles.oracle import make_crowd, oracle_scores
    from basiltamer_client.tasks.catalog import served_task
    from basiltamer_client.tasks.core import greedy_scores

    if algorithm and algorithm not in ALGORITHMS:
        raise BadParameter(f"choose from {', '.join(ALGORITHMS)}", param_hint="--algorithm")
    hosting.become_supervisor()
    setting, seed = plan.SETTINGS[task], secrets.randbits(16) if seed is None else seed
    with tempfile.TemporaryDirectory(prefix="basil-demo-") as scratch:
        output.stderr.print(f"Starting a service for {task}...")
        where = ServiceOptions(store or scratch, admin_token_file=Path(scratch, "token"))
        service = prepare([plan.study_file(task, algorithm or setting.algorithm)], where)
        [study] = service.deployment.studies
        with (
            Supervisor(service.deployment, service.metrics_ports),
            Client(service.address, service.admin_token) as client,
        ):
            played = served_task(study.description)
            oracles = make_crowd(plan.crowd(setting), task, played, seed)
            output.stderr.print(f"{len(oracles)} simulated trainers teach it at {service.address}.")
            links = {key: service.links()[key] for key in ("dashboard_url", "join_url")}
            output.stderr.print(f"Watch them: {links['dashboard_url']}", soft_wrap=True)
            output.stderr.print(f"Join them:  {links['join_url']}", soft_wrap=True)
            tally = crowds.teach_with_progress(
                client,
                study.description,
                oracles,
                seconds or setting.seconds,
                speed or setting.speed,
            )
            sources = crowds.with_truth(options.settled_sources(client, study.name, 15), oracles)
            policy = client.policy(study.name)
        output.stderr.print(f"Playing {setting.games} games...")
        stored = plan.presses_stored(where.store, study)
    score = statistics.fmean(greedy_scores(played, policy, setting.games, seed))
    oracle_score = statistics.fmean(oracle_scores(task, played, None, setting.games, seed))
    console = output.stderr if as_json else output.stdout
    console.print()
    crowds.print_bias(console, sources, study.description)
    console.print(f"\nPresses: {tally.presses_acknowledged:,} acknowledged, {stored:,} stored.")
    console.print(f"Score: {score:.1f}. The oracles' own play scores {oracle_score:.1f}.")
    if policy.guide:
        console.print(f"Weight on their feedback, beside reward: {policy.guide.weight:.2f}.")
    if as_json:
        result = {"presses_stored": stored, "score": score, "oracle_score": oracle_score}
        result |= {"human_weight": policy.guide.weight} if policy.guide else {}
        names = {"study": study.name, "seed": seed, "sources": sources, **links}
        output.emit_json(tally._asdict() | result | names)

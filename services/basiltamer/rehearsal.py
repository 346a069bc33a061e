"""Sends simulated participants through a study, and checks what became of their presses."""

import asyncio
import itertools
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import aiohttp
import polars as pl

from basiltamer.analysis.dataset import Dataset
from basiltamer.study_file import StudyFile
from basiltamer_client.sdk.errors import InvalidInput
from basiltamer_client.web.stand_in import Manners, StandIn

_DROPOUT_SECONDS = 10.0
_PRACTICE_SECONDS = 1.0
_FULL_SECONDS = 1.0


def hurried(file: StudyFile, participants: int, seconds: float) -> StudyFile:
    """With its timed parts cut short, and its pools' caps adding up to so many at most."""
    if not (flow := file.flow):
        raise InvalidInput("only a study with a [flow] can be rehearsed; try `basil simulate`")
    if not isinstance(file.task, str):
        raise InvalidInput("a rehearsal needs a task that the service runs")
    cuts: dict[str, Any] = {"dropout_minutes": min(flow.dropout_minutes, _DROPOUT_SECONDS / 60)}
    if flow.training:
        cuts["training"] = flow.training.model_copy(
            update={"minutes": min(flow.training.minutes, seconds / 60)}
        )
    if flow.tutorial and flow.tutorial.practice_seconds:
        cuts["tutorial"] = flow.tutorial.model_copy(update={"practice_seconds": _PRACTICE_SECONDS})
    caps = Counter(itertools.islice(_places(file, participants), participants))
    pools = {
        name: pool.model_copy(update={"cap": caps[name]}) for name, pool in file.recruiting.items()
    }
    return file.model_copy(update={"flow": flow.model_copy(update=cuts), "pools": pools})


def _places(file: StudyFile, most: int) -> Iterator[str]:
    """The pools in turn, each for one place per cell, until its cap."""
    cells = len(file.plan.cells)
    for taken in range(0, most, cells):
        for name, pool in file.recruiting.items():
            yield from [name] * min(cells, (most if pool.cap is None else pool.cap) - taken)


async def recruit(
    file: StudyFile, links: Mapping[str, str], manners: Manners, seed: int
) -> list[StandIn]:
    """All places are taken at once. Whoever does not complete is replaced, as a recruiter would."""
    people: list[StandIn] = []

    async def fill(session: aiohttp.ClientSession, pool: str, place: int) -> None:
        for attempt in itertools.count():
            about = links[pool], file.pools[pool].id_parameter, file.course, manners
            people.append(one := StandIn(*about, f"{seed}:{pool}:{place}:{attempt}"))
            await one.take_part(session)
            if one.ending == "end":
                return
            await asyncio.sleep(_FULL_SECONDS)

    places = [(name, n) for name, pool in file.pools.items() for n in range(pool.cap or 0)]
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        await asyncio.gather(*(fill(session, *place) for place in places))
    return [one for one in people if one.trainer]


def audit(people: list[StandIn], data: Dataset) -> dict[str, Any]:
    stored = Counter(data["presses"].select("trainer", "value").rows())
    confirmed = [(one.trainer, value) for one in people for value in one.confirmed]
    completed = data["trainers"].filter(standing="completed")
    counts = Counter(completed.select("pool", "presentation", "algorithm").rows())
    file = data.study.file
    cells = pl.DataFrame(
        [(pool, *cell, counts[pool, *cell]) for pool in file.pools for cell in file.plan.cells],
        ["pool", "presentation", "algorithm", "completed"],
        orient="row",
    )
    spreads = cells.group_by("pool").agg(pl.col("completed").max() - pl.col("completed").min())
    endings = Counter(one.ending for one in people)
    return {
        "completed": len(completed),
        "dropped_out": endings["left"] + endings["lapsed"],
        "screened_out": endings["screened"],
        "reloaded": sum(one.reloaded for one in people),
        "cells": cells.to_dicts(),
        "balanced": bool((spreads["completed"] <= 1).all()),
        "presses_confirmed": len(confirmed),
        "presses_stored": stored.total(),
        "presses_missing": sum(press not in stored for press in confirmed),
        "presses_repeated": stored.total() - len(stored),
    }

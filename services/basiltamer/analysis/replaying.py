"""Sends a table of ratings through a running service, as the lessons that it records."""

import asyncio
from collections.abc import Callable

import numpy as np
import uvloop

from basiltamer.analysis.ratings import Ratings
from basiltamer.learning.feedback import Floats, Ints
from basiltamer.study import check_on_scale
from basiltamer.study_file import check_name
from basiltamer_client import Client, InvalidInput
from basiltamer_client.sdk.aio import AsyncClient
from basiltamer_client.sdk.shape import check_numbers
from basiltamer_proto.v1.learner_pb2 import Study

_LESSONS_AT_ONCE = 32
"""They share the wait for the disk."""


def send_ratings(
    client: Client,
    study: Study,
    ratings: Ratings,
    circumstance: str = "",
    sent: Callable[[int], None] = lambda rows: None,
) -> int:
    """Returns how many presses were acknowledged. Sends nothing unless all of the table fits.

    Args:
        circumstance: for rows that name none.
    """
    circumstances = _check(study, ratings, circumstance)
    order = ratings.order[np.argsort(ratings.clocks[ratings.order], kind="stable")]
    timelines = iter(np.split(order, np.flatnonzero(np.diff(ratings.clocks[order])) + 1))

    async def send_some(service: AsyncClient) -> int:
        acknowledged = 0
        for rows in timelines:
            acknowledged += await _send_lesson(service, study, ratings, rows, circumstances)
            sent(len(rows))
        return acknowledged

    async def send_all() -> int:
        async with AsyncClient(client.address, client.token, tls=client.tls) as service:
            senders = [asyncio.create_task(send_some(service)) for _ in range(_LESSONS_AT_ONCE)]
            try:
                return sum(await asyncio.gather(*senders))
            finally:
                for sender in senders:
                    sender.cancel()
                await asyncio.gather(*senders, return_exceptions=True)

    return uvloop.run(send_all())


async def _send_lesson(
    service: AsyncClient, study: Study, ratings: Ratings, rows: Ints, circumstances: list[str]
) -> int:
    assert ratings.features is not None
    source = ratings.row_sources[rows[0]]
    times = np.arange(len(rows), dtype=float) if ratings.times is None else ratings.times[rows]
    who = ratings.sources[source].trainer, circumstances[source]
    async with service.lesson(study, *who, turn_based=ratings.times is None) as lesson:
        actions = np.zeros(len(rows), int)
        lesson.record_many(_rising(times), ratings.features[rows], actions, ratings.values[rows])
    return lesson.presses_acknowledged


def _rising(times: Floats) -> Floats:
    """From 0, with equal times moved apart by the least that a float can move."""
    bits, steps = np.abs(times - times[0]).view(np.int64), np.arange(len(times))
    return (np.maximum.accumulate(bits - steps) + steps).view(np.float64)


def _check(study: Study, ratings: Ratings, unnamed: str) -> list[str]:
    """Each source's circumstance in the study."""
    if ratings.features is None:
        raise InvalidInput("an agent learns from features, and these are items: use `basil fit`")
    if study.actions > 1:
        raise InvalidInput(
            f"ratings hold no action, and {study.name} has {study.actions}: serve a study with "
            f"task = {{ features = {ratings.features.shape[1]} }}"
        )
    if (width := ratings.features.shape[1]) != study.features:
        raise InvalidInput(f"the ratings have {width} features, and {study.name} {study.features}")
    check_numbers("features", ratings.features)
    check_on_scale(ratings.values, study)
    known = list(study.circumstances)
    unnamed = unnamed or (known[0] if len(known) == 1 else "default")
    names = [unnamed if name == "default" else name for _, name in ratings.sources]
    if unknown := sorted(set(names) - set(known)):
        fix = "choose one with --under" if unknown == ["default"] else "add it to the study"
        raise InvalidInput(f"{study.name} has {', '.join(known)}, but not {unknown[0]!r}: {fix}")
    for source in ratings.sources:
        check_name(source.trainer, f"the trainer {source.trainer[:20]!r}")
    return names

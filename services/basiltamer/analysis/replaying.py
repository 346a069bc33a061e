"""Sends a table of ratings through a running service, as the lessons that it records."""

from collections.abc import Callable

import numpy as np

from basiltamer.analysis.ratings import Ratings
from basiltamer.learning.feedback import Ints
from basiltamer.study import check_on_scale
from basiltamer.study_file import check_name
from basiltamer_client import Client, InvalidInput
from basiltamer_client.sdk.shape import check_numbers
from basiltamer_proto.v1.learner_pb2 import Study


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
    order = ratings.order()
    order = order[np.argsort(ratings.clocks[order], kind="stable")]
    acknowledged = 0
    for rows in np.split(order, np.flatnonzero(np.diff(ratings.clocks[order])) + 1):
        acknowledged += _send_lesson(client, study, ratings, rows, circumstances)
        sent(len(rows))
    return acknowledged


def _send_lesson(
    client: Client, study: Study, ratings: Ratings, rows: Ints, circumstances: list[str]
) -> int:
    assert ratings.features is not None
    source, now = ratings.row_sources[rows[0]], 0.0
    untimed = ratings.times is None
    times = np.arange(len(rows)) if ratings.times is None else ratings.times[rows]
    with client.lesson(
        study.name,
        ratings.sources[source].trainer,
        circumstances[source],
        turn_based=untimed,
        clock=lambda: now,
    ) as lesson:
        for row, now in zip(rows, (times - times[0]).tolist(), strict=True):  # noqa: B007
            lesson.record(ratings.features[row if study.actions else [row]], 0)
            if not np.isnan(value := ratings.values[row]):
                lesson.press(value)
    return lesson.presses_acknowledged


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

"""What a segment must satisfy before it may reach the log.

Most segments are short, and then all but their features are checked quickest as plain lists.
"""

import operator
from collections.abc import Callable, Sized
from typing import Any

import numpy as np

from basiltamer.study import check_on_scale
from basiltamer_client.sdk.errors import InvalidInput, Refused
from basiltamer_client.sdk.policy import Origin
from basiltamer_client.sdk.segment import MOST_BYTES, MOST_PRESSES
from basiltamer_client.sdk.shape import LARGEST, check_numbers
from basiltamer_client.sdk.wire import read_column
from basiltamer_proto.v1 import learner_pb2 as pb
from basiltamer_proto.v1.stored_pb2 import LessonMark

_ORIGINS = frozenset(map(int, Origin))


def check_segment(
    segment: pb.Segment, before: LessonMark, study: pb.Study, one_hot: bool = False
) -> LessonMark:
    """Where the lesson stands after this segment, given where it stood before."""
    size, presses = segment.ByteSize(), len(segment.press_times)
    if size > MOST_BYTES or presses > MOST_PRESSES:
        raise Refused(
            f"segment {segment.sequence} is too large: {size:,} bytes and {presses:,} presses, "
            f"where the limits are {MOST_BYTES:,} and {MOST_PRESSES:,}",
            "RESOURCE_EXHAUSTED",
        )
    after = LessonMark()
    after.CopyFrom(before)
    try:
        _check_steps(segment, after, study, one_hot)
        _check_presses(segment, after, study)
        _check_outcomes(segment, after.steps)
    except InvalidInput as error:
        raise InvalidInput(f"segment {segment.sequence}: {error}") from None
    return after


def _check_steps(segment: pb.Segment, mark: LessonMark, study: pb.Study, one_hot: bool) -> None:
    times, actions, origins = segment.step_times[:], segment.actions[:], segment.origins[:]
    steps, counts, width = len(times), segment.rejected_counts[:], study.features
    _check_rows("features", segment.features, steps, width, one_hot)
    _check_rows("rejected_features", segment.rejected_features, sum(counts), width)
    _check_length("actions", actions, steps, "one per step")
    optional: dict[str, Sized] = {
        "policy_versions": segment.policy_versions,
        "origins": origins,
        "rejected_counts": counts,
    }
    for name, column in optional.items():
        if column:
            _check_length(name, column, steps, "one per step")
    if not steps:
        return
    earlier = [time for field, time in mark.ListFields() if field.name != "steps"]
    if not _rise("step_times", times, operator.lt) or times[0] <= max(earlier, default=-1):
        raise InvalidInput("time runs backwards: a step must be later than all that came before it")
    if study.actions and max(actions) >= study.actions:
        raise InvalidInput(f"actions must be below {study.actions}, not {max(actions)}")
    if not _ORIGINS.issuperset(origins):
        raise InvalidInput("origins holds an unknown origin")
    mark.steps += steps
    mark.last_step_time = times[-1]


def _check_presses(segment: pb.Segment, mark: LessonMark, study: pb.Study) -> None:
    times, values = segment.press_times[:], segment.press_values[:]
    _check_length("press_values", values, len(times), "one per press time")
    if not 0 <= segment.settled_time <= LARGEST:
        raise InvalidInput(f"settled_time must be finite and not negative: {segment.settled_time}")
    if not times:
        return
    low, high = study.lowest_value, study.highest_value
    if not all(low <= value <= high for value in values):
        check_numbers("press_values", np.array(values))
        check_on_scale(np.array(values), study)
    if not _rise("press_times", times, operator.le) or times[0] < mark.last_press_time:
        raise InvalidInput("time runs backwards: a press is earlier than the one before it")
    mark.last_press_time = times[-1]


def _check_outcomes(segment: pb.Segment, steps: int) -> None:
    rewards = segment.rewards[:]
    _check_length("rewards", rewards, len(segment.reward_steps), "one per entry of reward_steps")
    if rewards:
        check_numbers("rewards", np.array(rewards))
    for name in ("reward_steps", "terminated_steps", "truncated_steps"):
        if (column := getattr(segment, name)) and (last := max(column[:])) >= steps:
            raise InvalidInput(f"{name} names step {last}, but the lesson has {steps}")


def _check_rows(name: str, column: Any, rows: int, width: int, one_hot: bool = False) -> None:
    if len(column) != rows * width:
        _check_length(name, column, rows * width, f"{rows} rows of width {width}")
    if rows:
        check_numbers(name, table := read_column(column, np.float32).reshape(rows, width))
        if one_hot and (np.count_nonzero(table) != rows or (table.max(1) != 1).any()):
            raise InvalidInput("this study learns a table, so a row must hold one 1 and else 0s")


def _check_length(name: str, column: Sized, wanted: int, why: str) -> None:
    if len(column) != wanted:
        raise InvalidInput(f"{name} has {len(column)} entries, but needs {wanted} ({why})")


def _rise(name: str, times: list[float], in_order: Callable[[float, float], bool]) -> bool:
    if times[0] >= 0 and times[-1] <= LARGEST and all(map(in_order, times, times[1:])):
        return True
    check_numbers(name, np.array(times))
    if times[0] < 0:
        raise InvalidInput(f"{name} must not be negative")
    return False

"""What a segment must satisfy before it may reach the log."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from basiltamer.study import check_on_scale
from basiltamer_client.sdk.errors import InvalidInput, Refused
from basiltamer_client.sdk.policy import Origin
from basiltamer_client.sdk.segment import MOST_BYTES, Segment
from basiltamer_client.sdk.shape import LARGEST, check_numbers
from basiltamer_client.sdk.wire import read_segment
from basiltamer_proto.v1 import learner_pb2 as pb
from basiltamer_proto.v1.stored_pb2 import LessonMark


def check_segment(message: pb.Segment, before: LessonMark, study: pb.Study) -> LessonMark:
    """Where the lesson stands after this segment, given where it stood before."""
    if (size := message.ByteSize()) > MOST_BYTES:
        reason = f"too large: {size:,} bytes, where the limit is {MOST_BYTES:,}"
        raise Refused(f"segment {message.sequence} is {reason}", "RESOURCE_EXHAUSTED")
    segment, after = read_segment(message), LessonMark()
    after.CopyFrom(before)
    try:
        _check_steps(segment, after, study)
        _check_presses(segment, after, study)
        _check_outcomes(segment, after.steps)
    except InvalidInput as error:
        raise InvalidInput(f"segment {message.sequence}: {error}") from None
    return after


def _check_steps(segment: Segment, mark: LessonMark, study: pb.Study) -> None:
    times, width = segment.step_times, study.features
    steps, rejected = len(times), int(segment.rejected_counts.sum())
    _check_length(segment, "features", steps * width, f"{steps} steps of width {width}")
    _check_length(segment, "rejected_features", rejected * width, f"{rejected} of width {width}")
    _check_length(segment, "actions", steps, "one per step")
    for optional in ("policy_versions", "origins", "rejected_counts"):
        if len(getattr(segment, optional)):
            _check_length(segment, optional, steps, "one per step")
    if not steps:
        return
    check_numbers("features", segment.features)
    check_numbers("rejected_features", segment.rejected_features)
    _check_times("step_times", times)
    earlier = [time for field, time in mark.ListFields() if field.name != "steps"]
    if times[0] <= max(earlier, default=-1) or (steps > 1 and (times[1:] <= times[:-1]).any()):
        raise InvalidInput("time runs backwards: a step must be later than all that came before it")
    if study.actions and segment.actions.max() >= study.actions:
        raise InvalidInput(f"actions must be below {study.actions}, not {segment.actions.max()}")
    if len(segment.origins) and segment.origins.view(np.uint32).max() > max(Origin):
        raise InvalidInput("origins holds an unknown origin")
    mark.steps += steps
    mark.last_step_time = times[-1]


def _check_presses(segment: Segment, mark: LessonMark, study: pb.Study) -> None:
    times, values = segment.press_times, segment.press_values
    _check_length(segment, "press_values", len(times), "one per press time")
    if not 0 <= segment.settled_time <= LARGEST:
        raise InvalidInput(f"settled_time must be finite and not negative: {segment.settled_time}")
    if not len(times):
        return
    check_numbers("press_values", values)
    check_on_scale(values, study)
    _check_times("press_times", times)
    if times[0] < mark.last_press_time or (len(times) > 1 and (times[1:] < times[:-1]).any()):
        raise InvalidInput("time runs backwards: a press is earlier than the one before it")
    mark.last_press_time = times[-1]


def _check_outcomes(segment: Segment, steps: int) -> None:
    _check_length(segment, "rewards", len(segment.reward_steps), "one per entry of reward_steps")
    check_numbers("rewards", segment.rewards)
    for name in ("reward_steps", "terminated_steps", "truncated_steps"):
        if len(column := getattr(segment, name)) and column.max() >= steps:
            raise InvalidInput(f"{name} names step {column.max()}, but the lesson has {steps}")


def _check_length(segment: Segment, name: str, wanted: int, why: str) -> None:
    if (length := len(getattr(segment, name))) != wanted:
        raise InvalidInput(f"{name} has {length} entries, but needs {wanted} ({why})")


def _check_times(name: str, times: NDArray[Any]) -> None:
    check_numbers(name, times)
    if times[0] < 0:
        raise InvalidInput(f"{name} must not be negative")

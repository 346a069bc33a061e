import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from basiltamer.api.checks import check_segment
from basiltamer_client import InvalidInput, Policy
from basiltamer_client.sdk import policy_wire, wire
from basiltamer_client.sdk.lesson import Scale
from basiltamer_client.sdk.policy import Activation, Layer, Origin
from basiltamer_client.sdk.segment import COLUMNS, MOST_BYTES
from basiltamer_client.sdk.shape import Shape
from basiltamer_proto.v1.learner_pb2 import Study
from basiltamer_proto.v1.stored_pb2 import LessonMark
from tests.lessons import Desk

PREFERS_LAST = Policy.linear([[1.0, 2.0, 3.0]])


@given(st.lists(st.tuples(st.sampled_from("apret"), st.floats(-1, 1)), max_size=40))
def test_whatever_a_lesson_records_the_service_accepts_even_if_its_clock_stalls(script):
    desk, segments = Desk(Shape(2, 3)), []
    desk.lesson.act([0, 0])
    for verb, number in script:
        desk.now = max(0.0, desk.now + round(number))
        match verb:
            case "a":
                desk.lesson.act([number, 1])
            case "p":
                desk.lesson.press(number)
            case "r":
                desk.lesson.reward(number)
            case "e":
                desk.lesson.end_episode()
            case "t":
                segments += desk.segments()
    study, mark, presses = (
        Study(features=2, actions=3, lowest_value=-1, highest_value=1),
        LessonMark(),
        [],
    )
    for segment in segments + desk.segments():
        message = wire.write_segment(segment, 1)
        mark = check_segment(message, mark, study)
        presses += message.press_values
        again = wire.read_segment(message)
        assert all(np.array_equal(getattr(again, c), getattr(segment, c)) for c in COLUMNS)
    assert presses == [number for verb, number in script if verb == "p"]
    assert mark.steps == desk.lesson.steps


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda lesson: lesson.act([1, 2]), r"shape \(1,\), not \(2,\)"),
        (lambda lesson: lesson.act([np.nan]), "finite"),
        (lambda lesson: lesson.act(["a"]), "numbers"),
        (lambda lesson: lesson.act([1], mask=[False] * 3), "at least one"),
        (lambda lesson: lesson.record([1], 3), "from 0 to 2"),
        (lambda lesson: lesson.press(2), "from -1 to 1"),
        (lambda lesson: lesson.press(np.nan), "not nan"),
        (lambda lesson: lesson.press(1, at=5), "between the last one"),
        (lambda lesson: lesson.reward(1), "needs a step"),
    ],
)
def test_a_bad_call_names_its_cause_and_records_nothing(call, cause):
    desk = Desk(Shape(1, 3), scale=Scale(-1, 1))
    with pytest.raises(InvalidInput, match=cause):
        call(desk.lesson)
    assert desk.segments() == []


def test_a_caller_may_reuse_its_array():
    desk, features = Desk(Shape(1, 3)), np.zeros(1, np.float32)
    for features[0] in (1, 2):
        desk.lesson.act(features)
    assert desk.segments()[0].features.tolist() == [1, 2]


def test_exploring_respects_the_mask_and_is_recorded():
    desk = Desk(Shape(1, 3), replace(PREFERS_LAST, epsilon=0.5, hold_steps=3, version=7))
    actions = [desk.lesson.act([1], mask=[True, True, False]) for _ in range(200)]
    [segment] = desk.segments()
    assert set(actions) == {0, 1}
    assert segment.origins.tolist() == [Origin.GREEDY if a else Origin.EXPLORED for a in actions]
    assert set(segment.policy_versions) == {7}
    assert {desk.lesson.act([1], explore=False) for _ in range(50)} == {2}


def test_a_pinned_policy_outlasts_newer_ones():
    desk = Desk(Shape(1, 3), PREFERS_LAST)
    desk.lesson.pin(desk.lesson.policy)
    desk.policy = Policy.linear([[3.0, 2.0, 1.0]])
    assert desk.lesson.act([1]) == 2
    desk.lesson.pin(None)
    assert desk.lesson.act([1]) == 0


def test_rejected_candidates_are_kept_when_the_policy_asks():
    desk = Desk(Shape(1), replace(Policy.linear([1.0]), wants_candidates=True))
    assert desk.lesson.act([[1], [5], [2]]) == 1
    [segment] = desk.segments()
    assert (segment.features.tolist(), segment.rejected_features.tolist()) == ([5], [1, 2])


def test_a_long_stretch_is_cut_into_segments_that_fit():
    desk = Desk(Shape(4000, 1))
    for _ in range(300):
        desk.lesson.record(np.ones(4000), 0)
    sizes = [wire.write_segment(segment, 1).ByteSize() for segment in desk.segments()]
    assert max(sizes) < MOST_BYTES < sum(sizes)


def test_a_policy_acts_the_same_after_the_wire():
    rng = np.random.default_rng(0)
    layers = [
        Layer(rng.normal(size=(4, 4)).astype("f4").T, rng.normal(size=4).astype("f4"), activation)
        for activation in reversed(Activation)
    ]
    policy, features = Policy(layers), rng.normal(size=4).astype("f4")
    again = policy_wire.read_policy(policy_wire.write_policy(policy))
    np.testing.assert_allclose(again.values(features), policy.values(features), atol=1e-5)


@pytest.mark.parametrize(
    ("statement", "heavy"),
    [
        (
            "from basiltamer_client import *",
            {"torch", "numba", "gymnasium", "scipy", "basiltamer_client.tasks"},
        ),
        ("from basiltamer_client import InvalidInput, Policy", {"grpc", "asyncio"}),
        ("import basiltamer.cli.app", {"torch", "numpy", "grpc", "pydantic"}),
    ],
)
def test_importing_loads_nothing_heavy(statement, heavy):
    code = f"import sys; {statement}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not heavy & set(loaded)


@settings(max_examples=12)
@given(st.integers(1, 3000), st.sampled_from([Shape(40), Shape(40, 3)]))
def test_many_steps_at_once_are_recorded_as_they_would_be_one_by_one(count, shape):
    rng = np.random.default_rng(count)
    rows, times = rng.normal(size=(40, count)).T, 1 + np.cumsum(rng.random(count) + 0.01)
    values = np.where(rng.random(count) < 0.3, rng.normal(size=count), np.nan)
    singly, at_once = Desk(shape), Desk(shape)
    for singly.now, row, value in zip(times[-50:], rows[-50:], values[-50:], strict=True):
        singly.lesson.record(row if shape.actions else [row], 0)
        if not np.isnan(value):
            singly.lesson.press(value)
    at_once.lesson.record_many(times, rows, [0] * count, values)
    [wanted], sent = singly.segments(), []
    while at_once.lesson.backlog:
        sent.append(wire.read_segment(wire.write_columns(*at_once.lesson.take_lists(), 1).segment))
    assert (at_once.lesson.steps, at_once.lesson.presses) == (count, np.isfinite(values).sum())
    for name in set(COLUMNS) - {"rejected_counts"}:
        whole, end = np.concatenate([getattr(one, name) for one in sent]), getattr(wanted, name)
        np.testing.assert_array_equal(whole[len(whole) - len(end) :], end)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"times": [2, 2]}, "rise"),
        ({"times": [0, 2]}, "later than all so far"),
        ({"actions": [0, 3]}, "from 0 to 2"),
        ({"actions": [0.5, 1]}, "whole-numbered"),
        ({"values": [1]}, "as many"),
        ({"values": [np.nan, 2]}, "from -1 to 1"),
        ({"features": [[1], [np.inf]]}, "finite"),
    ],
)
def test_a_bad_table_of_steps_records_none_of_them(change, cause):
    lesson = Desk(Shape(1, 3), scale=Scale(-1, 1)).lesson
    lesson.record([0], 0)
    with pytest.raises(InvalidInput, match=cause):
        lesson.record_many(**{"times": [1, 2], "features": [[1], [2]], "actions": [0, 1]} | change)
    assert (lesson.steps, lesson.presses) == (1, 0)


def test_a_step_with_one_candidate_has_no_rejected_rows_to_send():
    desk = Desk(Shape(2), replace(Policy.blank(Shape(2)), wants_candidates=True))
    desk.lesson.act([[1, 2]])
    message = wire.write_columns(*desk.lesson.take_lists(), 1).segment
    assert check_segment(message, LessonMark(), Study(features=2)).steps == 1

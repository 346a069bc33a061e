"""The `Teach` stream, spoken to directly."""

import math
import secrets

import grpc
import pytest

from basiltamer_proto.v1 import learner_pb2 as pb


def segment(sequence, **changes):
    columns = {"step_times": [sequence], "features": [1, 2], "actions": [0]}
    columns |= {"press_times": [sequence + 0.5], "press_values": [0.5]}
    return pb.Segment(sequence=sequence, **columns | changes)


@pytest.fixture
def teach(api, learner):
    """Sends segments in one call of one lesson, and gives the replies and the final error."""
    lesson = secrets.token_hex(8)

    def call(*segments, **changes):
        opening = {"study": "one", "lesson": lesson, "trainer": "t", "circumstance": "lab"}
        requests = [pb.TeachRequest(open=pb.OpenLesson(**opening | changes))]
        requests += [pb.TeachRequest(segment=one) for one in segments]
        replies, metadata = [], [("authorization", f"Bearer {api.token}")]
        try:
            for reply in learner.Teach(iter(requests), metadata=metadata):
                replies.append(reply)
        except grpc.RpcError as error:
            return replies, error
        return replies, None

    call.stored = lambda: [
        (entry.lesson.trainer, entry.segment.sequence)
        for entry in api.logged("one", "lab")
        if entry.lesson.lesson == lesson
    ]
    return call


def test_a_lesson_resumes_and_resent_segments_are_stored_once(teach):
    replies, error = teach(segment(1), segment(2))
    assert (replies[0].acknowledged, replies[-1].acknowledged, error) == (0, 2, None)
    assert replies[0].opened.agent == "main"
    assert replies[0].policy.layers
    replies, error = teach(segment(1), segment(2), segment(3))
    assert (replies[0].acknowledged, replies[-1].acknowledged, error) == (2, 3, None)
    assert teach.stored() == [("t", 1), ("t", 2), ("t", 3)]


def test_time_may_not_run_backwards_across_a_reconnect(teach):
    teach(segment(1))
    _, error = teach(segment(2, step_times=[1.2]))
    assert "time runs backwards" in error.details()


def test_a_lessons_id_does_not_reach_another_trainers_lesson(teach):
    teach(segment(1), segment(2))
    replies, _ = teach(segment(1), trainer="other")
    assert replies[0].acknowledged == 0
    assert teach.stored() == [("t", 1), ("t", 2), ("other", 1)]


@pytest.mark.parametrize(
    ("bad", "code", "cause"),
    [
        (segment(2, features=[1, math.nan]), "INVALID_ARGUMENT", "features must be finite"),
        (segment(2, features=[1, 1e30]), "INVALID_ARGUMENT", "features must be finite"),
        (segment(2, features=[1, 2, 3]), "INVALID_ARGUMENT", "width 2"),
        (segment(2, actions=[3]), "INVALID_ARGUMENT", "actions must be below 3"),
        (segment(2, origins=[-1]), "INVALID_ARGUMENT", "unknown origin"),
        (segment(2, step_times=[1]), "INVALID_ARGUMENT", "time runs backwards"),
        (segment(2, press_times=[1.2]), "INVALID_ARGUMENT", "time runs backwards"),
        (segment(2, press_times=[math.inf]), "INVALID_ARGUMENT", "press_times must be finite"),
        (segment(2, press_values=[math.nan]), "INVALID_ARGUMENT", "press_values must be finite"),
        (segment(2, press_values=[1.5]), "INVALID_ARGUMENT", "off the study's scale of -1 to 1"),
        (segment(2, press_values=[]), "INVALID_ARGUMENT", "one per press time"),
        (segment(2, reward_steps=[2], rewards=[1]), "INVALID_ARGUMENT", "names step 2"),
        (segment(2, features=[0] * 600_000), "RESOURCE_EXHAUSTED", "too large"),
        (segment(2, press_times=[3] * 20_000), "RESOURCE_EXHAUSTED", "20,000 presses"),
        (segment(3), "OUT_OF_RANGE", "the next is 2"),
        (segment(0), "INVALID_ARGUMENT", "numbered from 1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_segment_is_refused_and_those_before_it_are_kept(teach, bad, code, cause):
    replies, error = teach(segment(1), bad, segment(3))
    assert error.code().name == code
    assert cause in error.details()
    assert replies[-1].acknowledged == 1
    assert teach.stored() == [("t", 1)]


@pytest.mark.parametrize(
    ("changes", "code", "cause"),
    [
        (
            {"circumstance": "pub"},
            "INVALID_ARGUMENT",
            "unknown circumstance 'pub'; the study one has lab",
        ),
        ({"circumstance": ""}, "INVALID_ARGUMENT", "no circumstance"),
        ({"trainer": "a\nb"}, "INVALID_ARGUMENT", "control codes"),
        ({"lesson": "1"}, "INVALID_ARGUMENT", "8 to 100"),
        ({"study": "three"}, "NOT_FOUND", "unknown study"),
        ({"agent": "other"}, "NOT_FOUND", "no agent"),
        ({"fingerprint": "x"}, "FAILED_PRECONDITION", "fingerprint"),
    ],
)
def test_a_lesson_that_does_not_fit_the_study_is_refused(teach, changes, code, cause):
    replies, error = teach(segment(1), **changes)
    assert (replies, error.code().name, teach.stored()) == ([], code, [])
    assert cause in error.details()


@pytest.mark.parametrize("row", [[0, 0], [1, 1], [0, 1e9]])
def test_a_table_takes_only_rows_that_it_can_learn(teach, row):
    replies, error = teach(segment(1, features=[0, 1]), segment(2, features=row), study="table")
    assert replies[-1].acknowledged == 1
    assert "one 1 and else 0s" in error.details()

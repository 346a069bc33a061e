"""Whatever bytes arrive, they are refused by name or they are fit to learn from."""

import contextlib
import math

import grpc
import numpy as np
from google.protobuf.message import DecodeError
from hypothesis import given, settings
from hypothesis import strategies as st

from basiltamer.api.checks import check_segment
from basiltamer.learning.agent import estimate_sources, make_learner, make_replay
from basiltamer.learning.algorithms import Algorithm
from basiltamer.learning.feedback import Source
from basiltamer.learning.replay import LessonInfo
from basiltamer_client import BasilError
from basiltamer_client.sdk.wire import read_segment, read_shape
from basiltamer_proto.v1 import learner_pb2 as pb
from basiltamer_proto.v1.bundles_pb2 import Bundle
from basiltamer_proto.v1.stored_pb2 import LessonMark

ODD = st.sampled_from([0, -0.0, -1, 1, 1e-45, 1e-300, 1e15, -1e15, 1e16, math.inf, math.nan])
WHOLE = st.sampled_from([0, 1, 2, 3, 2**31 - 1])


@st.composite
def mangled(draw, n):
    """The bytes of segment `n` of a sound lesson, with up to two fields or bytes changed."""
    sound = {"step_times": [n, n + 0.25], "features": [1, n, -n, 0.5], "actions": [0, 1]}
    sound |= {"policy_versions": [1, 1], "origins": [1, 2], "rejected_counts": [0, 1]}
    sound |= {"rejected_features": [3, 4], "press_times": [n + 0.5], "press_values": [(-1) ** n]}
    sound |= {"reward_steps": [1], "rewards": [1], "terminated_steps": [0], "truncated_steps": [1]}
    segment = pb.Segment(sequence=n, settled_time=n + 0.5, **sound)
    for name in draw(st.lists(st.sampled_from(sorted(sound)), max_size=2)):
        column = getattr(segment, name)
        numbers = (
            WHOLE
            if name.endswith(("s", "counts")) and isinstance(column[-1] if column else 0, int)
            else ODD
        )
        column[-1:] = draw(
            st.lists(numbers, min_size=1, max_size=1) | st.lists(numbers, max_size=2)
        )
    raw = bytearray(pb.TeachRequest(segment=segment).SerializeToString())
    for _ in range(draw(st.sampled_from([0, 0, 0, 1, 2]))):
        at = draw(st.integers(0, len(raw) - 1))
        raw[at : at + 1] = draw(st.binary(min_size=1, max_size=1) | st.binary(max_size=3))
    return bytes(raw)


LESSONS = st.tuples(*map(mangled, range(1, 7)))


@settings(max_examples=120)
@given(
    LESSONS,
    st.sampled_from([0, 2]),
    st.booleans(),
    st.sampled_from(["crowd-basil", "zero-silence"]),
)
def test_whatever_passes_the_checks_can_be_learned(lesson, actions, turn_based, name):
    study = pb.Study(features=2, actions=actions, lowest_value=-1e15, highest_value=1e15)
    algorithm, mark = Algorithm.model_validate(name).for_task(False), LessonMark()
    replay = make_replay(algorithm, read_shape(study))
    learner = make_learner(algorithm, replay, np.random.default_rng(0))
    for raw in lesson:
        with contextlib.suppress(BasilError, DecodeError):
            segment = pb.TeachRequest.FromString(raw).segment
            mark = check_segment(segment, mark, study)
            replay.add(LessonInfo("l", Source("t", "c"), turn_based), read_segment(segment))
    assert replay.steps == mark.steps
    assert (replay.windows.ages >= 0).all()
    if replay.presses:
        learner.adopt(estimate_sources(algorithm, replay, learner.policy(), None))
    learner.step()
    assert np.isfinite(learner.policy().layers[-1].weights).all()


def test_the_api_names_what_is_wrong_with_any_bytes_and_goes_on(api, channel):
    metadata = [("authorization", f"Bearer {api.token}")]
    lessons = iter(range(10**8, 10**9))

    @given(LESSONS, st.binary(max_size=20), st.sampled_from(["Learner", "Bundles"]))
    def send(lesson, noise, service):
        opening = pb.OpenLesson(
            study="two", lesson=str(next(lessons)), trainer="f", circumstance="lab"
        )
        messages = [pb.TeachRequest(open=opening).SerializeToString(), *lesson]
        if service == "Bundles":
            messages = [Bundle(calls=[1] * len(messages), messages=messages).SerializeToString()]
        call = channel.stream_stream(f"/basiltamer.v1.{service}/Teach")
        replies = call(iter([*messages, noise]), metadata=metadata, timeout=20)
        with contextlib.suppress(grpc.RpcError):
            for reply in replies:
                endings = Bundle.FromString(reply).endings if service == "Bundles" else []
                assert "UNKNOWN" not in [ending.code for ending in endings]
        assert replies.code().name in ("OK", "INVALID_ARGUMENT", "OUT_OF_RANGE"), replies.details()

    send()
    with api.client() as client, client.lesson("two", "sound", "lab") as lesson:
        lesson.press(1)
    assert lesson.presses_acknowledged == 1

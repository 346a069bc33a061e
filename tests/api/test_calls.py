"""Tokens, and the calls beside `Teach`."""

import contextlib
import stat
import time
from pathlib import Path

import grpc
import jwt
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from basiltamer_client import Refused
from basiltamer_proto.v1 import bundles_pb2, runs_pb2, studies_pb2
from basiltamer_proto.v1 import learner_pb2 as pb
from basiltamer_proto.v1.studies_pb2_grpc import StudiesStub
from tests.harness import basil, basil_json, eventually

METHODS = [
    method
    for module in (pb, studies_pb2, runs_pb2, bundles_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
]
FORGED = jwt.encode({"scope": "admin"}, b"another key, of thirty-two bytes", "HS256")


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)
@pytest.mark.parametrize("token", [None, "nonsense", FORGED], ids=["none", "nonsense", "forged"])
def test_every_call_needs_a_token_of_this_service(channel, method, token):
    call = channel.stream_stream(f"/{method.containing_service.full_name}/{method.name}")
    with pytest.raises(grpc.RpcError) as error:
        list(call(iter([b""]), metadata=token and [("authorization", f"Bearer {token}")]))
    assert error.value.code() == grpc.StatusCode.UNAUTHENTICATED


def test_an_invitation_teaches_one_study_as_one_trainer_and_no_more(api):
    token = basil_json("invite", "one", "t1", "--circumstance", "lab", *api.flags)["token"]
    with api.client(token) as client:
        with client.lesson("one") as lesson:
            assert (lesson.trainer, lesson.circumstance) == ("t1", "lab")
        assert client.studies() == ["one"]
        for forbidden in (
            lambda: client.lesson("one", trainer="t2"),
            lambda: client.lesson("one", circumstance="home"),
            lambda: client.lesson("two"),
            lambda: client.policy("two"),
            lambda: client.estimate("one"),
            lambda: client.status("one"),
            lambda: client.invite("one", "t1"),
            lambda: client.pause("one"),
            lambda: client.mute("one", "t2"),
            lambda: client.revoke("one", "t2"),
            lambda: client.share("one"),
            client.replace_admin_token,
        ):
            with pytest.raises(Refused) as error:
                forbidden()
            assert error.value.code == "PERMISSION_DENIED"


def test_an_invitation_expires_even_on_an_open_lesson(api):
    with api.client() as admin:
        invitation = admin.invite("one", "t1", "lab", seconds=2)
    client = api.client(invitation.token)
    lesson = client.lesson("one")
    eventually(lambda: time.time() > invitation.expires_at)
    lesson.press(1)
    for call in lesson.close, client.studies:
        with pytest.raises(Refused, match="expired"):
            call()


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)
def test_a_trainers_token_opens_no_call_but_those_of_teaching(api, channel, method):
    with api.client() as admin:
        metadata = [("authorization", f"Bearer {admin.invite('one', 't1').token}")]
    name = f"{method.containing_service.name}/{method.name}"
    call = channel.stream_stream(f"/basiltamer.v1.{name}")
    replies = call(
        iter([pb.GetStudyRequest(study="one").SerializeToString()] * (not method.client_streaming)),
        metadata=metadata,
    )
    allowed = {
        "Learner/Teach",
        "Learner/GetStudy",
        "Learner/GetPolicy",
        "Learner/Act",
        "Studies/ListStudies",
    }
    with contextlib.suppress(grpc.RpcError):
        list(replies)
    assert (replies.code() == grpc.StatusCode.PERMISSION_DENIED) == (name not in allowed)


def test_a_participants_token_cannot_read_or_teach_anothers_agent(api, channel):
    def enrol(person):
        request = studies_pb2.EnrolRequest(study="own", recruit_id=person, stage="training")
        return StudiesStub(channel).Enrol(
            request, metadata=[("authorization", f"Bearer {api.token}")]
        )

    first, second = enrol("first"), enrol("second")
    with api.client() as admin, api.client(admin.invite("own", first.trainer).token) as client:
        assert client.policy("own").layers
        for call in client.policy, lambda study, agent: client.lesson(study, agent=agent):
            with pytest.raises(Refused, match="assigned to them"):
                call("own", second.agent)


def test_the_admin_token_is_private_and_the_service_is_on_loopback(api):
    assert stat.S_IMODE(Path(api.ready["admin_token_file"]).stat().st_mode) == 0o600
    assert api.address.startswith("127.0.0.1:")
    done = basil("serve", *api.files, "--host", "0.0.0.0", cwd=api.folder)
    assert done.returncode == 1
    assert "--tls-cert" in done.stderr


def test_a_second_service_does_not_share_the_port(api, tmp_path):
    done = basil("serve", *api.files, "--port", api.port, "--role", "api", cwd=tmp_path, timeout=60)
    assert done.returncode == 1
    assert "port in use" in done.stderr


def test_health_and_reflection(channel):
    request = health_pb2.HealthCheckRequest(service="basiltamer.v1.Learner")
    reply = health_pb2_grpc.HealthStub(channel).Check(request)
    assert reply.status == health_pb2.HealthCheckResponse.SERVING
    assert "basiltamer.v1.Learner" in ProtoReflectionDescriptorDatabase(channel).get_services()


def test_act_keeps_to_the_mask_and_the_width(api, learner):
    def act(**fields):
        metadata = [("authorization", f"Bearer {api.token}")]
        return learner.Act(pb.ActRequest(study="one", **fields), metadata=metadata).action

    assert {act(features=[1, 2], mask=[False, True, True]) for _ in range(40)} == {1, 2}
    with pytest.raises(grpc.RpcError, match="width 2"):
        act(features=[1, 2, 3])


def test_a_pause_reaches_open_lessons_and_loses_nothing(api):
    with api.client() as client, client.lesson("two", "t", "home") as lesson:
        client.pause("two")
        eventually(lambda: lesson.paused)
        lesson.press(0.25)
        client.pause("two", False)
        eventually(lambda: not lesson.paused)
    assert api.presses("two", "home") == [0.25]

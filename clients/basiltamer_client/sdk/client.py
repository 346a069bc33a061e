"""The blocking client."""

import contextlib
import functools
import time
import weakref
from types import TracebackType
from typing import Any, Self, TypeVar

import grpc
from google.protobuf.json_format import MessageToDict

from basiltamer_client.sdk import policy_wire
from basiltamer_client.sdk.blocking import BlockingLesson
from basiltamer_client.sdk.channel import Tls, bearer, open_channel, pauses, translate
from basiltamer_client.sdk.errors import Unreachable
from basiltamer_client.sdk.outbox import LessonOptions
from basiltamer_client.sdk.policy import Policy
from basiltamer_client.sdk.shared_run import SharedRun
from basiltamer_proto.v1 import learner_pb2 as pb
from basiltamer_proto.v1 import studies_pb2
from basiltamer_proto.v1.learner_pb2_grpc import LearnerStub
from basiltamer_proto.v1.runs_pb2_grpc import RunsStub
from basiltamer_proto.v1.studies_pb2_grpc import StudiesStub

Request = TypeVar("Request")
Reply = TypeVar("Reply")


class Client:
    """A connection to a service, which threads may share.

    Args:
        address: HOST:PORT.
        tls: by default on, except on loopback. A path names a certificate to trust.
        timeout: seconds that a call, or opening a lesson, keeps trying.
        patience: seconds that an open lesson waits for the service when it must.
    """

    def __init__(
        self,
        address: str,
        token: str = "",
        *,
        tls: Tls = None,
        timeout: float = 10.0,
        patience: float = 120.0,
    ) -> None:
        self.address, self.token, self.tls = address, token, tls
        self._timeout, self._patience = timeout, patience
        self._metadata = bearer(token)
        self._channel: grpc.Channel = open_channel(grpc, address, tls)
        self._learner: LearnerStub = LearnerStub(self._channel)
        self._studies: StudiesStub = StudiesStub(self._channel)
        self._lessons: weakref.WeakSet[BlockingLesson | SharedRun] = weakref.WeakSet()

    def lesson(
        self, study: str, trainer: str = "", circumstance: str = "", **options: Any
    ) -> BlockingLesson:
        """Opens a lesson. `LessonOptions` lists the keywords."""
        lesson = BlockingLesson(
            self.study(study),
            LessonOptions(trainer, circumstance, **options),
            functools.partial(self._learner.Teach, metadata=self._metadata),
            self.address,
            self._timeout,
            self._patience,
        )
        self._lessons.add(lesson)
        return lesson

    def share(self, study: str, run: str = "", *, seed: int | None = None) -> SharedRun:
        """Shares your program's run with people in browsers. Needs the admin token.

        Args:
            run: a name, where a study has several at once. Each has its own `join_url`.
            seed: of exploration.
        """
        feed = functools.partial(RunsStub(self._channel).Feed, metadata=self._metadata)
        shared = SharedRun(self.study(study), run, feed, self.address, self._timeout, seed)
        self._lessons.add(shared)
        return shared

    def studies(self) -> list[str]:
        return list(self._call(self._studies.ListStudies, studies_pb2.ListStudiesRequest()).studies)

    def study(self, study: str, *, with_encoder: bool = False) -> pb.Study:
        request = pb.GetStudyRequest(study=study, with_encoder=with_encoder)
        return self._call(self._learner.GetStudy, request)

    def policy(self, study: str, agent: str = "") -> Policy:
        request = pb.GetPolicyRequest(study=study, agent=agent)
        return policy_wire.read_policy(self._call(self._learner.GetPolicy, request))

    def estimate(self, study: str, agent: str = "") -> pb.Estimate:
        """Each source's and circumstance's terms. Needs the admin token, as do all below."""
        return self._call(
            self._learner.GetEstimate, pb.GetEstimateRequest(study=study, agent=agent)
        )

    def sources(self, study: str, agent: str = "") -> list[dict[str, Any]]:
        """The estimate's sources as plain rows, with the keys of `Terms` in learner.proto."""
        sources = self.estimate(study, agent).sources
        return [MessageToDict(terms, True, preserving_proto_field_name=True) for terms in sources]

    def status(self, study: str, agent: str = "") -> pb.Status:
        return self._call(self._learner.GetStatus, pb.GetStatusRequest(study=study, agent=agent))

    def wait_until_learned(
        self, study: str, agent: str = "", timeout: float | None = None
    ) -> Policy:
        """The policy, once it reflects all that the study's log holds."""
        seconds = self._patience if timeout is None else timeout
        deadline = time.monotonic() + seconds
        while not self.status(study, agent).up_to_date:
            if time.monotonic() > deadline:
                raise Unreachable(
                    f"the learner and the estimator did not catch up in {seconds:g} s"
                )
            time.sleep(0.05)
        return self.policy(study, agent)

    def invite(
        self, study: str, trainer: str, circumstance: str = "", seconds: float = 0
    ) -> studies_pb2.Invitation:
        """A token that can only teach one study as one trainer, by default for a day."""
        request = studies_pb2.InviteRequest(
            study=study, trainer=trainer, circumstance=circumstance, seconds=seconds
        )
        return self._call(self._studies.Invite, request)

    def revoke(self, study: str, trainer: str) -> None:
        """Ends a trainer's tokens so far, and their page. What they have sent stays."""
        self._call(self._studies.Revoke, studies_pb2.RevokeRequest(study=study, trainer=trainer))

    def replace_admin_token(self) -> str:
        """Ends all admin tokens, this client's too, and returns a new one."""
        return self._call(self._studies.Revoke, studies_pb2.RevokeRequest(admin=True)).admin_token

    def pause(self, study: str, paused: bool = True) -> None:
        self._control(study, studies_pb2.Event(paused=paused))

    def mute(self, study: str, trainer: str, muted: bool = True) -> None:
        """Rebuilds the agent without this trainer's presses, or with them again."""
        event = studies_pb2.Event(mute=trainer) if muted else studies_pb2.Event(unmute=trainer)
        self._control(study, event)

    def close(self) -> None:
        """Flushes and closes its lessons, then the connection."""
        self.__exit__(None, None, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: Any, error: BaseException | None, trace: TracebackType | None) -> None:
        with contextlib.ExitStack() as closing:
            closing.callback(self._channel.close)
            for lesson in list(self._lessons):
                closing.callback(lesson.__exit__, kind, error, trace)

    def _control(self, study: str, event: studies_pb2.Event) -> None:
        self._call(self._studies.Control, studies_pb2.ControlRequest(study=study, event=event))

    def _call(
        self, method: "grpc.UnaryUnaryMultiCallable[Request, Reply]", request: Request
    ) -> Reply:
        deadline, waits = time.monotonic() + self._timeout, pauses()
        while True:
            try:
                return method(request, timeout=self._timeout, metadata=self._metadata)
            except grpc.RpcError as status:
                error, wait = translate(status, self.address), next(waits)
            if not isinstance(error, Unreachable) or time.monotonic() + wait > deadline:
                raise error
            time.sleep(wait)

"""Runs a study's environments in another process, where a slow or crashing one harms no other."""

import asyncio
import contextlib
import os
import pickle
import sys
from asyncio.subprocess import PIPE

from basiltamer_client.sdk.errors import BasilError
from basiltamer_client.web.task_wire import HEADER_BYTES, Glimpse, Request, pack
from basiltamer_proto.v1.learner_pb2 import Study

_LONGEST_ANSWER_SECONDS = 120


class TaskFailed(BasilError):
    """An environment raised, hung or took its process down."""


class TaskProcess:
    """Starts when first needed, and again after a crash."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._needed = asyncio.Event()
        self._requests: asyncio.Queue[Request] = asyncio.Queue()
        self._waiting: dict[int, asyncio.Future[Glimpse | str]] = {}
        self._copies: set[int] = set()
        self._answers = 0
        self._process: asyncio.subprocess.Process | None = None

    def warm_up(self) -> None:
        self._needed.set()

    async def ask(self, request: Request) -> Glimpse:
        """A copy takes one request at a time."""
        if request.verb == "step" and request.copy not in self._copies:
            raise TaskFailed("the task's process has ended")
        self._copies.add(request.copy)
        answer: asyncio.Future[Glimpse | str] = asyncio.Future()
        self._waiting[request.copy] = answer
        self._requests.put_nowait(request)
        self.warm_up()
        answers = self._answers
        try:
            async with asyncio.timeout(_LONGEST_ANSWER_SECONDS):
                reply = await answer
        except TimeoutError:
            reply = f"no answer to a {request.verb} in {_LONGEST_ANSWER_SECONDS} s"
            if answers == self._answers:  # One stuck thread may be holding up the whole process.
                self._kill()
        finally:
            del self._waiting[request.copy]
        if isinstance(reply, str):
            raise TaskFailed(reply)
        return reply

    def close(self, copy: int) -> None:
        if copy in self._copies:
            self._copies.remove(copy)
            self._requests.put_nowait(Request(copy, "close"))

    async def serve(self) -> None:
        while True:
            await self._needed.wait()
            status = await self._run_process()
            self._needed.clear()
            self._requests, self._copies = asyncio.Queue(), set()
            for copy in self._waiting:
                self._answer(copy, f"the task's process ended with status {status}")

    async def _run_process(self) -> int:
        command = sys.executable, "-P", "-m", "basiltamer_client.web.task_worker"
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        # In a session of its own, Ctrl-C passes it by, and Linux shares the cores out by study.
        process = self._process = await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, env=environment, start_new_session=True
        )
        assert process.stdin is not None
        assert process.stdout is not None
        writer = asyncio.create_task(self._write(process.stdin))
        try:
            with contextlib.suppress(asyncio.IncompleteReadError):
                while True:
                    size = int.from_bytes(await process.stdout.readexactly(HEADER_BYTES))
                    self._answer(*pickle.loads(await process.stdout.readexactly(size)))
        finally:
            writer.cancel()
            self._kill()
            status = await process.wait()
        return status

    async def _write(self, pipe: asyncio.StreamWriter) -> None:
        pipe.write(pack(self._study.SerializeToString()))
        while (request := await self._requests.get()) and not pipe.is_closing():
            pipe.write(pack(request))

    def _kill(self) -> None:
        if self._process:
            with contextlib.suppress(ProcessLookupError):
                self._process.kill()

    def _answer(self, copy: int, reply: Glimpse | str) -> None:
        self._answers += 1
        if (answer := self._waiting.get(copy)) and not answer.done():
            answer.set_result(reply)

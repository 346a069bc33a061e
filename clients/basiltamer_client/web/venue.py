"""One study in one web process: its trainers' seats and the runs that they watch."""

import asyncio
import contextlib
import logging
import random
from collections import Counter
from collections.abc import Callable, Iterator

from basiltamer_client.sdk.aio import AsyncClient
from basiltamer_client.sdk.errors import Unreachable
from basiltamer_client.web import metrics
from basiltamer_client.web.fed_run import FedRun
from basiltamer_client.web.hosted_run import HostedRun
from basiltamer_client.web.links import MAIN_RUN
from basiltamer_client.web.live_run import LiveRun, Viewer
from basiltamer_client.web.page import Page
from basiltamer_client.web.places import Places
from basiltamer_client.web.seat import LATENESS_SECONDS, Seat
from basiltamer_client.web.settings import StudySettings
from basiltamer_client.web.task_process import TaskProcess
from basiltamer_client.web.tickets import Ticket

MOST_SEATS = 2000
_log = logging.getLogger(__name__)


class Venue:
    def __init__(
        self,
        settings: StudySettings,
        client: AsyncClient,
        most_runs: int | None,
        tasks: asyncio.TaskGroup,
    ) -> None:
        self.study, self.page = settings.description, settings.page
        self.presentations = settings.presentations
        self.scale = self.page.scale(self.study.lowest_value, self.study.highest_value)
        self.seats: dict[tuple[Ticket, str], Seat] = {}
        self.process = TaskProcess(self.study)
        self._client, self._places, self._tasks = client, Places(most_runs), tasks
        self._runs: dict[object, tuple[LiveRun, asyncio.Task[None]]] = {}
        self._assigned = dict.fromkeys(self.presentations, 0)
        self._states: Counter[str] = Counter()
        tasks.create_task(self.process.serve())

    def assign(self) -> str:
        """One of the circumstances to which this process has sent the fewest."""
        circumstance = min(self._assigned, key=lambda name: (self._assigned[name], random.random()))
        self._assigned[circumstance] += 1
        return circumstance

    def fed_name(self, run: str) -> str:
        """The program's run to which a link leads, or empty if the web role hosts the run."""
        return run or ("" if self.study.task else MAIN_RUN)

    def seat(self, ticket: Ticket, run: str) -> Seat | None:
        """The trainer's seat: a new one unless they were here just now. None if all are taken."""
        place = ticket, self.fed_name(run)
        if place not in self.seats and len(self.seats) < MOST_SEATS:
            seat = self.seats[place] = Seat(self.study.name, self._run_for(*place), self.scale)
            seat.run.viewers.append(seat)
            self._tasks.create_task(self._host(place, seat))
        return self.seats.get(place)

    @contextlib.contextmanager
    def showcase(self, viewer: Viewer, run: str) -> Iterator[LiveRun]:
        """For dashboards: a program's run, or else the agent playing without exploring."""
        page = Page(step_seconds=self.page.step_seconds, actions=self.page.actions)

        def make() -> LiveRun:
            if run:
                return FedRun(run, page, self.study, self._client, counted=False)
            return HostedRun(self.study.name, page, self.process, Places(1), explore=False)

        shown = self._run(("showcase", run), make)
        shown.viewers.append(viewer)
        try:
            yield shown
        finally:
            self._leave(shown, viewer)

    def update_gauges(self) -> None:
        metrics.PLACES.labels(self.study.name).set(self._places.count)
        metrics.RUNS.labels(self.study.name).set(self._places.held)
        metrics.QUEUED.labels(self.study.name).set(self._places.queued)
        states = Counter(seat.state for seat in self.seats.values())
        for state in states | self._states:
            metrics.TRAINERS.labels(self.study.name, state).set(states[state])
        self._states = states

    def _run_for(self, ticket: Ticket, fed: str) -> LiveRun:
        if fed:
            return self._run(fed, lambda: FedRun(fed, self.page, self.study, self._client))
        return self._run(
            None if self.page.shared else ticket,
            lambda: HostedRun(self.study.name, self.page, self.process, self._places),
        )

    def _run(self, key: object, make: Callable[[], LiveRun]) -> LiveRun:
        if key not in self._runs:
            run = make()
            self._runs[key] = run, self._tasks.create_task(run.play())
        return self._runs[key][0]

    def _leave(self, run: LiveRun, viewer: Viewer) -> None:
        run.viewers.remove(viewer)
        run.stir()
        if not run.viewers:
            key = next(key for key, (known, _) in self._runs.items() if known is run)
            self._runs.pop(key)[1].cancel()

    async def _host(self, place: tuple[Ticket, str], seat: Seat) -> None:
        """One seat's failure ends that seat alone."""
        ticket, _ = place
        options = {"turn_based": self.page.turn_based, "lateness": LATENESS_SECONDS}
        try:
            async with self._client.lesson(
                self.study, ticket.trainer, ticket.circumstance, run=seat.run.name, **options
            ) as lesson:
                try:
                    await seat.attend(lesson)
                finally:
                    self._vacate(place, seat)
        except Unreachable as error:
            _log.warning("%s", error)
        except Exception as error:
            _log.error("a lesson of %s failed: %r", self.study.name, error)
            if seat.peer:
                seat.peer.refuse("lesson", f"The service refused this lesson: {error}")
        finally:
            self._vacate(place, seat)
            if seat.peer:
                seat.peer.end()

    def _vacate(self, place: tuple[Ticket, str], seat: Seat) -> None:
        if self.seats.get(place) is seat:
            del self.seats[place]
            self._leave(seat.run, seat)

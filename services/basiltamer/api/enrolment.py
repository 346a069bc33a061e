"""Gives people places and notes how far they have come. Every decision is made on the roll."""

import random
import secrets
import time
from collections import Counter, defaultdict

from basiltamer.design import cell_of
from basiltamer.store.amending import amend
from basiltamer.store.port import Store
from basiltamer.store.roll import Recruits, Roll, is_overdue, standing_of
from basiltamer.study import Study
from basiltamer_client.sdk.errors import InvalidInput, Refused
from basiltamer_client.web.flow import STAGES
from basiltamer_client.web.register import advanced
from basiltamer_proto.v1 import studies_pb2 as pb

_MOST_PARTICIPANTS = 100_000
_MOST_PARTICIPANT_BYTES = 2**20
_LEAST_GAP_SECONDS = 0.5
"""Between two entries that say no more than that somebody is here."""
_FROM_A_GATEWAY = (pb.STANDING_ACTIVE, pb.STANDING_COMPLETED, pb.STANDING_SCREENED_OUT)


class Enrolment:
    """For one thread at a time."""

    def __init__(self, store: Store, study: Study) -> None:
        self._store, self._study, self._file = store, study, study.file
        self._plan, self._dropout_minutes = study.file.plan, study.file.course.dropout_minutes
        self.roll, self._recruits = Roll(store, study.name), Recruits(store, study.name)

    def enrol(self, request: pb.EnrolRequest) -> pb.Participant:
        pool = self._check_enrolment(request)
        key = self._recruits.key(pool, request.recruit_id, request.secret)
        self.roll.refresh()
        while not (found := self.roll.find(key)):
            self._give_back_places()
            if self.roll.find(key):  # Through another api, just now.
                continue
            newcomer = self._place(pool)  # First, so that nobody reads the form of a full study.
            if not request.stage:
                raise Refused("this person has not enrolled", "NOT_FOUND")
            newcomer.recruit_key, newcomer.milestone.stage = key, request.stage
            if request.stage == STAGES[-1]:
                newcomer.standing = pb.STANDING_COMPLETED
            if request.recruit_id:
                self._recruits.keep(key, request.recruit_id)
            self.roll.commit(newcomer)
        return found

    def advance(self, request: pb.AdvanceRequest) -> pb.Participant:
        reached = request.reached
        if request.standing not in _FROM_A_GATEWAY or not 0 <= reached.seconds < float("inf"):
            raise InvalidInput("give a finite time, and active, completed or screened out")
        if request.HasField("reached"):
            _check_stage(reached.stage)
        self.roll.refresh()
        while before := self.roll.find(request.trainer):
            if before.standing != pb.STANDING_ACTIVE and not self._may_return(before):
                return before
            just_seen = time.time() < before.seen_at + _LEAST_GAP_SECONDS
            if just_seen and not reached.stage and before.standing == pb.STANDING_ACTIVE:
                return before
            after = advanced(before, request, time.time())
            if after.ByteSize() > _MOST_PARTICIPANT_BYTES:
                raise Refused("a participant's answers may take 1 MiB", "RESOURCE_EXHAUSTED")
            # Finding room may have read on, and then the change must be made anew.
            if self.roll.find(request.trainer) is before and self.roll.commit(after):
                return after
        raise Refused(f"there is no participant {request.trainer[:100]!r}", "NOT_FOUND")

    def draw(self) -> str:
        study, circumstances = self._study.name, list(self._study.description.circumstances)
        drawn = amend(self._store, study, "draws", bytes).revision - 1
        block, place = divmod(drawn, len(circumstances))
        random.Random(f"{study}:{block}").shuffle(circumstances)
        return circumstances[place]

    def summary(self) -> pb.Roll:
        self.roll.refresh()
        counts: defaultdict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
        for one in self.roll:
            standing = standing_of(one, self._dropout_minutes, time.time())
            counts[one.pool, *cell_of(one)][standing] += 1
        tallies = (
            pb.Tally(pool=pool, **cell._asdict(), counts=counts[pool, *cell])
            for pool in self._file.recruiting
            for cell in self._plan.cells
        )
        return pb.Roll(agents=self._study.agents(self.roll), tallies=tallies)

    def _check_enrolment(self, request: pb.EnrolRequest) -> str:
        """Returns the pool."""
        if not (pools := self._file.recruiting):
            raise InvalidInput(f"the study {self._study.name} has no [flow], so it enrols nobody")
        if (pool := request.pool or next(iter(pools))) not in pools:
            raise InvalidInput(f"unknown pool {pool[:100]!r}; the study has {', '.join(pools)}")
        by_id = 1 <= len(request.recruit_id) <= 200 and not request.secret
        if not by_id and (request.recruit_id or not 16 <= len(request.secret) <= 200):
            raise InvalidInput("give an id of up to 200 characters, or a secret of 16 to 200")
        if request.stage:
            _check_stage(request.stage)
        return pool

    def _place(self, pool: str) -> pb.Participant:
        number, holders, now = len(self.roll.participants) + 1, self.roll.holders, time.time()
        cell, agent = self._plan.assign(number, pool, holders)
        cap = self._file.recruiting[pool].cap
        if number > _MOST_PARTICIPANTS or not self._plan.has_room(cap, pool, holders, cell):
            raise Refused(f"the pool {pool} is full", "RESOURCE_EXHAUSTED")
        return pb.Participant(
            number=number,
            trainer=f"p-{secrets.token_hex(5)}",
            pool=pool,
            presentation=cell.presentation,
            circumstance=self._file.circumstance_of(cell.presentation, pool),
            agent=agent,
            enrolled_at=now,
            seen_at=now,
        )

    def _may_return(self, one: pb.Participant) -> bool:
        if one.standing != pb.STANDING_DROPPED_OUT:
            return False
        self._give_back_places()
        cap = self._file.recruiting[one.pool].cap
        return self._plan.has_room(cap, one.pool, self.roll.holders, cell_of(one))

    def _give_back_places(self) -> None:
        def overdue() -> pb.Participant | None:
            now = time.time()
            return next((p for p in self.roll if is_overdue(p, self._dropout_minutes, now)), None)

        while one := overdue():
            gone = pb.Participant()
            gone.CopyFrom(one)
            gone.standing = pb.STANDING_DROPPED_OUT
            self.roll.commit(gone)


def _check_stage(stage: str) -> None:
    if stage not in STAGES:
        raise InvalidInput(f"unknown stage {stage[:100]!r}; they are {', '.join(STAGES)}")

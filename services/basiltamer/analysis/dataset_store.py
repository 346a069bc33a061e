"""Reads a study out of its store, which may be in use. No name and no recruiting id comes along."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import polars as pl

from basiltamer.analysis.dataset import SOURCE, Dataset, table_of
from basiltamer.analysis.dataset_lessons import WholeLesson, tabulate
from basiltamer.design import algorithm_key
from basiltamer.learning.estimate import Estimate
from basiltamer.learning.feedback import Source
from basiltamer.store.control import Control
from basiltamer.store.estimates import read_estimate
from basiltamer.store.port import Store, read_all
from basiltamer.store.records import AgentRecord, Message
from basiltamer.store.roll import Recruits, Roll, standing_of
from basiltamer.store.snapshots import Snapshots
from basiltamer.study import REHEARSAL, stored_study
from basiltamer_client.sdk.policy_wire import read_policy
from basiltamer_proto.v1.stored_pb2 import Checkpoint, LoggedSegment, Scores, StoredEstimate
from basiltamer_proto.v1.studies_pb2 import Participant


class StudyReader:
    def __init__(self, store: Store, name: str) -> None:
        self._store, self._study = store, stored_study(store, name)
        self._control, self._roll = Control(store, name), Roll(store, name)
        self._recruits = Recruits(store, name)
        self._control.refresh()
        self._roll.refresh()
        self._participants = [
            one
            for one in self._roll
            if one.trainer and not self._control.has_withdrawn(one.trainer)
        ]
        self._agents = self._study.agents(self._participants)
        self._scores = {agent: self._record(agent, Scores) for agent in self._agents}

    def dataset(self) -> Dataset:
        wholes = sorted(self._lessons(), key=lambda whole: whole.received[0])
        began = wholes[0].received[0] if wholes else 0.0
        lessons = table_of("lessons", self._lesson_rows(wholes))
        tables = tabulate(wholes, lessons, self._study.shape.features, began) | {
            "lessons": lessons,
            "trainers": table_of("trainers", self._trainer_rows(wholes)),
            "answers": table_of("answers", self._answer_rows()),
            "scores": table_of("scores", self._score_rows(began)),
        }
        tables["sources"] = sources_of(self._study.file.crossed, lessons, tables["presses"])
        data = Dataset(self._study, tables, {}, self._control.withdrawals())
        data.simulated = bool(self._store.get(self._study.name, REHEARSAL))
        self._add_agents(data)
        return data

    def payments(self) -> pl.DataFrame:
        """The one table that ties recruiting ids to pseudonyms."""
        rows = []
        for one in self._participants:
            standing, pool = self._standing(one), self._study.file.recruiting[one.pool]
            ended = standing in ("completed", "screened_out")
            code = pool.way_out(standing == "completed", "")[0] if ended else ""
            recruit_id, minutes = self._recruits.get(one.recruit_key), one.active_seconds / 60
            rows.append((recruit_id, one.pool, standing, round(minutes, 1), code, one.trainer))
        names = ["recruit_id", "pool", "standing", "active_minutes", "code", "trainer"]
        schema = dict.fromkeys(names, pl.String) | {"active_minutes": pl.Float64}
        return pl.DataFrame(rows, schema, orient="row")

    def _standing(self, one: Participant) -> str:
        return standing_of(one, self._study.file.course.dropout_minutes, time.time())

    def _pseudonym(self, trainer: str) -> str:
        return trainer if self._roll.find(trainer) else self._recruits.pseudonym(trainer)

    def _lessons(self) -> list[WholeLesson]:
        wholes: dict[bytes, WholeLesson] = {}
        for stream in (stream for agent in self._agents for stream in self._study.streams(agent)):
            for entry in read_all(self._store, self._study.name, stream):
                logged = LoggedSegment.FromString(entry.payload)
                if self._control.counts(logged.lesson.trainer):
                    key = logged.lesson.SerializeToString()
                    if key not in wholes:
                        wholes[key] = WholeLesson(logged.lesson)
                    wholes[key].add(logged)
        return list(wholes.values())

    def _lesson_rows(self, wholes: list[WholeLesson]) -> Iterator[dict[str, Any]]:
        runs: dict[str, int] = {}
        for number, whole in enumerate(wholes, 1):
            lesson, live = whole.opening, whole.script_start is None
            yield {
                "lesson": number,
                "agent": lesson.agent,
                "trainer": self._pseudonym(lesson.trainer),
                "circumstance": lesson.circumstance,
                "stage": "training" if live else "script",
                "run": runs.setdefault(lesson.run, len(runs) + 1) if live and lesson.run else None,
                "turn_based": lesson.turn_based,
                "settled_time": whole.settled_time,
            }

    def _trainer_rows(self, wholes: list[WholeLesson]) -> Iterator[dict[str, Any]]:
        muted = self._control.muted()
        for one in self._participants:
            yield {
                name: getattr(one, name)
                for name in ("trainer", "number", "presentation", "pool", "agent")
            } | {
                "algorithm": algorithm_key(one.agent),
                "standing": self._standing(one),
                "reached": one.milestone.stage,
                "muted": one.trainer in muted,
            }
        for trainer in dict.fromkeys(whole.opening.trainer for whole in wholes):
            if not self._roll.find(trainer):
                yield {"trainer": self._pseudonym(trainer), "muted": trainer in muted}

    def _answer_rows(self) -> Iterator[dict[str, Any]]:
        for one in self._participants:
            for answer in one.answers:
                about = {name: getattr(answer, name) for name in ("stage", "question", "attempt")}
                yield about | {"trainer": one.trainer, "answer": answer.text}

    def _score_rows(self, began: float) -> Iterator[dict[str, Any]]:
        for agent in self._agents:
            for score in self._scores[agent].scores:
                about = {name: getattr(score, name) for name in ("presses", "games", "score")}
                yield about | {"agent": agent, "received": score.at - began}

    def _record(self, agent: str, kind: type[Message]) -> Message:
        (record := AgentRecord(self._store, self._study.name, agent, kind)).refresh()
        return record.message

    def _pending(self, agent: str, presses: int) -> int:
        if not (self._study.keeps_snapshots and presses):
            return 0
        scores, snapshots = self._scores[agent], Snapshots(self._store, self._study.name, agent)
        final = all(score.presses != presses for score in scores.scores)
        return snapshots.count_after(scores.snapshots_scored) + final

    def _add_agents(self, data: Dataset) -> None:
        """What the workers have not done, as none was running, is done here."""
        estimates: dict[str, Estimate] = {}
        rows = []
        muted = data["trainers"].filter("muted").select("trainer")
        unmuted = data["presses"].drop_nulls("step").join(muted, "trainer", "anti")
        given = dict(unmuted["agent"].value_counts().iter_rows())
        for agent in self._agents:
            algorithm, basis = self._study.algorithm(agent), self._study.basis(agent, self._control)
            checkpoint, stored = (
                self._record(agent, Checkpoint),
                self._record(agent, StoredEstimate),
            )
            presses, learned = given.get(agent, 0), checkpoint.presses
            estimate = None
            if stored.basis == basis and stored.arrays:
                estimate = _renamed(read_estimate(stored), self._pseudonym)
            if checkpoint.basis != basis or (presses and not learned):
                from basiltamer.analysis.relearn import relearn  # scipy is slow to import.

                *_, last = relearn(data, agent, algorithm)
                policy, estimate, learned = last.policy, last.estimate, last.presses
            else:
                policy = read_policy(checkpoint.policy)
                if presses > (estimate.source_terms.presses.sum() if estimate else 0):
                    from basiltamer.analysis.relearn import estimate_again

                    estimate = estimate_again(data, agent, algorithm, policy)
            data.policies[agent] = policy
            estimates |= {agent: estimate} if estimate else {}
            rows.append(
                (
                    agent,
                    algorithm_key(agent),
                    algorithm.label,
                    learned,
                    self._pending(agent, learned),
                )
            )
        data.tables["agents"] = table_of("agents", rows)
        data.correct(estimates)


def sources_of(
    crossed: dict[str, tuple[str, str]], lessons: pl.DataFrame, presses: pl.DataFrame
) -> pl.DataFrame:
    """With no terms yet."""
    counts = {tuple(source): count for *source, count in presses.group_by(SOURCE).len().iter_rows()}
    rows = (
        dict(zip(SOURCE, (agent, trainer, circumstance), strict=True))
        | {
            "presentation": crossed[circumstance][0],
            "pool": crossed[circumstance][1] or None,
            "algorithm": algorithm_key(agent),
            "presses": counts.get((agent, trainer, circumstance), 0),
        }
        for agent, trainer, circumstance in lessons[SOURCE].unique(maintain_order=True).iter_rows()
    )
    return table_of("sources", rows)


def _renamed(estimate: Estimate, pseudonym: Callable[[str], str]) -> Estimate:
    estimate.sources[:] = [
        Source(pseudonym(t), circumstance) for t, circumstance in estimate.sources
    ]
    return estimate

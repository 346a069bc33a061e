"""A replay that also follows rewards, and hands each episode to a learner in stretches."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from basiltamer.learning.feedback import Floats, Ints
from basiltamer.learning.replay import LessonInfo, Replay
from basiltamer_client.sdk.segment import Segment
from basiltamer_client.sdk.shape import Features, Shape

STRETCH_STEPS = 128
_MOST_OPEN_BYTES = 256 * 2**20
"""Of unfinished episodes. Past this, those that have waited longest are given up."""
_REMEMBERED_STRETCHES = 4096
_NEARLY_WHOLE = 0.8


class Steps(NamedTuple):
    """T steps of one lesson. `rejected` holds the rows of all their other candidates."""

    features: Features
    actions: Ints
    rewards: Floats
    rejected_counts: Ints
    rejected: Features

    @classmethod
    def of(cls, segment: Segment, shape: Shape) -> "Steps":
        count, rejected_counts = len(segment.step_times), segment.rejected_counts
        return cls(
            segment.features.reshape(count, shape.features),
            segment.actions if shape.actions else np.zeros(count, np.uint32),
            np.zeros(count),
            rejected_counts if len(rejected_counts) else np.zeros(count, np.uint32),
            segment.rejected_features.reshape(-1, shape.features),
        )

    @classmethod
    def join(cls, parts: list["Steps"]) -> "Steps":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def length(self) -> int:
        return len(self.actions)

    @property
    def nbytes(self) -> int:
        return self.features.nbytes + self.rejected.nbytes

    def split(self, at: int) -> tuple["Steps", "Steps"]:
        rows = int(self.rejected_counts[:at].sum()) if len(self.rejected) else 0
        return self._part(slice(at), slice(rows)), self._part(slice(at, None), slice(rows, None))

    def _part(self, steps: slice, rows: slice) -> "Steps":
        features, actions, rewards, counts, rejected = self
        return Steps(features[steps], actions[steps], rewards[steps], counts[steps], rejected[rows])


class Episode(NamedTuple):
    score: float
    opening: Steps
    """Its first stretch, which shows how it was played."""


class Stretch(NamedTuple):
    """Steps of one episode.

    Attributes:
        following: the episode's next step, or None if it ended here.
        terminated: whether it ended by itself, and not at a limit.
        episode: the episode, if it ended here and was not broken off.
    """

    steps: Steps
    following: Steps | None
    terminated: bool
    episode: Episode | None


class Listener(Protocol):
    stretch_steps: int

    def learn(self, stretch: Stretch) -> None: ...


@dataclass
class _Open:
    """An episode under way, with the steps that no stretch has taken yet."""

    waiting: Steps
    opening: Steps | None = None
    score: float = 0.0
    length: int = 0

    @property
    def nbytes(self) -> int:
        return self.waiting.nbytes + (self.opening.nbytes if self.opening else 0)


class Experience(Replay):
    """Keeps no finished stretch, so a listener must be there before the first segment.

    How the segments were cut makes no difference. Where several lessons watch one run, a stretch
    counts once.
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.listener: Listener | None = None
        self._lengths: defaultdict[LessonInfo, int] = defaultdict(int)
        """Outlasts `forget`: any lesson may go on, and its rewards count steps from its first."""
        self._open: dict[LessonInfo, _Open] = {}
        self._open_bytes = self._longest = 0
        self._first_seen_by: dict[tuple[str, bytes], str] = {}

    def add(self, lesson: LessonInfo, segment: Segment) -> None:
        super().add(lesson, segment)
        if not (listener := self.listener):
            return
        steps = Steps.of(segment, self.shape)
        self._lengths[lesson] += steps.length
        if under_way := self._open.pop(lesson, None):
            self._open_bytes -= under_way.nbytes
            under_way.waiting = Steps.join([under_way.waiting, steps])
        under_way = under_way or _Open(steps)
        first = self._lengths[lesson] - under_way.waiting.length
        paid = segment.reward_steps.astype(np.int64) - first
        np.add.at(under_way.waiting.rewards, paid[paid >= 0], segment.rewards[paid >= 0])
        ends = dict.fromkeys(segment.truncated_steps.tolist(), False)
        ends |= dict.fromkeys(segment.terminated_steps.tolist(), True)
        for last, terminated in sorted(ends.items()):
            if last >= first:
                under_way.waiting, rest = under_way.waiting.split(last + 1 - first)
                self._hand_over(listener, lesson, under_way, terminated)
                under_way, first = _Open(rest), last + 1
        self._hand_over(listener, lesson, under_way, None)
        if under_way.waiting.length:
            self._keep_open(lesson, under_way)

    def _hand_over(
        self, listener: Listener, lesson: LessonInfo, episode: _Open, terminated: bool | None
    ) -> None:
        """All stretches that are complete. `terminated` is None while the episode goes on."""
        size = listener.stretch_steps
        while episode.waiting.length > (size if terminated is None else 0):
            steps, episode.waiting = episode.waiting.split(size)
            episode.opening = episode.opening or Steps.join([steps])  # Lets go of the segment.
            episode.score += float(steps.rewards.sum())
            episode.length += steps.length
            if episode.waiting.length:
                stretch = Stretch(steps, episode.waiting.split(1)[0], False, None)
            else:
                # A task's own limit cuts near the greatest length; a trainer who leaves, sooner.
                self._longest = max(self._longest, episode.length)
                whole = terminated or episode.length >= _NEARLY_WHOLE * self._longest
                scored = Episode(episode.score, episode.opening) if whole else None
                stretch = Stretch(steps, None, bool(terminated), scored)
            if not self._is_repeat(lesson, steps):
                listener.learn(stretch)

    def _is_repeat(self, lesson: LessonInfo, steps: Steps) -> bool:
        if not lesson.run:
            return False
        digest = hashlib.blake2b(steps.features.tobytes() + steps.actions.tobytes()).digest()
        first = self._first_seen_by.setdefault((lesson.run, digest), lesson.key)
        if len(self._first_seen_by) > _REMEMBERED_STRETCHES:
            del self._first_seen_by[next(iter(self._first_seen_by))]
        return first != lesson.key

    def _keep_open(self, lesson: LessonInfo, episode: _Open) -> None:
        self._open[lesson] = episode
        self._open_bytes += episode.nbytes
        while self._open_bytes > _MOST_OPEN_BYTES:
            self._open_bytes -= self._open.pop(next(iter(self._open))).nbytes

"""Lessons that go nowhere, for tests that step by hand."""

import numpy as np

from basiltamer_client import Lesson, Policy


class Desk:
    """A lesson with its sink and its clock."""

    def __init__(self, shape, policy=None, **options):
        self.policy, self.now = policy or Policy.blank(shape), 0.0
        self.lesson = Lesson(shape, self, lambda: self.now, np.random.default_rng(0), **options)

    def notify(self, urgent):
        pass

    def segments(self):
        return list(iter(self.lesson.take, None))

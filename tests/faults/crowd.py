"""Trainers who keep teaching while a test breaks things, and what must hold afterwards."""

import contextlib
import functools
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from basiltamer.store.opening import open_store
from basiltamer.store.port import read_all
from basiltamer.study import stream_of
from basiltamer_client import Client
from basiltamer_proto.v1.stored_pb2 import LoggedSegment
from tests.harness import eventually, patiently

FEATURES = 12
PATIENCE = 90
_PRESSES_A_SECOND = 200
_PRESSES_ON_A_TOPIC = 30


def study(name):
    return f'name = "{name}"\ntask = {{ features = {FEATURES} }}\n'


def stored_presses(location, name):
    """Each trainer's, in order."""
    presses = defaultdict(list)
    with contextlib.closing(open_store(location)) as store:
        for entry in read_all(store, name, stream_of("default")):
            logged = LoggedSegment.FromString(entry.payload)
            presses[logged.lesson.trainer] += logged.segment.press_values
    return {trainer: values for trainer, values in presses.items() if trainer}


class Crowd(contextlib.ExitStack):
    """Each trainer has a connection and one lesson, which lasts through every fault.

    `read` gives a study's `stored_presses`.
    """

    def __init__(self, address, token, studies, trainers, read):
        super().__init__()
        self.studies, self.read, self.lessons = studies, read, {}
        self.sent = {name: defaultdict(list) for name in studies}
        self._rng, self._topic = np.random.default_rng(0), 0
        for name in studies:
            for trainer in (f"t{n}" for n in range(trainers)):
                self.client = Client(address, token, timeout=PATIENCE, patience=PATIENCE)
                self.enter_context(self.client)
                self.lessons[name, trainer] = self.client.lesson(name, trainer, turn_based=True)

    def acknowledged(self, study=None):
        lessons = (one for (name, _), one in self.lessons.items() if study in (None, name))
        return sum(lesson.presses_acknowledged for lesson in lessons)

    def until_acknowledged(self, study=None):
        """Waits until presses that are yet to be made have been acknowledged to every trainer."""
        goals = {
            one: one.presses + 3 for key, one in self.lessons.items() if study in (None, key[0])
        }
        eventually(lambda: all(o.presses_acknowledged >= n for o, n in goals.items()), PATIENCE)

    @contextlib.contextmanager
    def teaching(self):
        """Afterwards every press is stored once, and each agent learns something new."""
        stop = threading.Event()

        def keep_pressing():
            while not stop.wait(len(self.lessons) / _PRESSES_A_SECOND):
                self._press(0)

        with ThreadPoolExecutor(1) as background:
            pressing = background.submit(keep_pressing)
            try:
                self.until_acknowledged()
                yield
                self.until_acknowledged()
            finally:
                stop.set()
            pressing.result()
        self._teach_a_new_topic()
        for name in self.studies:
            assert patiently(functools.partial(self.read, name)) == self.sent[name]
            counted = {one["trainer"]: one["presses"] for one in self.client.sources(name)}
            assert counted == {trainer: len(sent) for trainer, sent in self.sent[name].items()}

    def _teach_a_new_topic(self):
        """A feature that has been zero so far turns out to be good."""
        self._topic += 1
        assert all(abs(self._worth(lesson)) < 0.1 for lesson in self.lessons.values())
        for _ in range(_PRESSES_ON_A_TOPIC):
            self._press(self._topic)
        for lesson in self.lessons.values():
            lesson.flush()
        for name in self.studies:
            self.client.wait_until_learned(name)
        eventually(lambda: all(self._worth(one) > 0.7 for one in self.lessons.values()), PATIENCE)

    def _worth(self, lesson):
        return lesson.policy.layers[0].weights.ravel()[self._topic]

    def _press(self, feature):
        for (name, trainer), lesson in list(self.lessons.items()):
            rows = np.zeros((2, FEATURES))
            rows[:, feature] = self._rng.normal(size=2)
            value = 2 + rows[lesson.act(rows), feature] + self._rng.normal(0, 0.1)
            lesson.press(value)
            self.sent[name][trainer].append(value)

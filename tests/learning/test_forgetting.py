from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from basiltamer.learning.arrivals import Arrivals
from basiltamer.learning.feedback import Source
from basiltamer.learning.replay import LessonInfo, Replay, View
from basiltamer.learning.shares import newest_within
from basiltamer_client.sdk.segment import Segment
from basiltamer_client.sdk.shape import Shape


class Crowd:
    """Feeds two replays alike. A step's feature and a press's value number it."""

    def __init__(self, seed):
        self.rng, self.clocks, self.count = np.random.default_rng(seed), {}, 0
        self.whole, self.bounded = Replay(Shape(1, 3)), Replay(Shape(1, 3))

    def teach(self, trainer, lesson=0, steps=100):
        info = LessonInfo(str(lesson), Source(trainer, "c"), turn_based=lesson == 1)
        times = self.clocks.get(info, 0) + np.cumsum(self.rng.uniform(0.1, 0.3, steps))
        numbers, pressed = self.count + np.arange(steps), self.rng.random(steps) < 0.3
        self.clocks[info], self.count = times[-1] + 1, self.count + steps
        columns = {"step_times": times, "features": numbers, "actions": numbers % 7 % 3}
        columns |= {"press_times": times[pressed] + 0.01, "press_values": numbers[pressed]}
        for replay in self.whole, self.bounded:
            replay.add(info, Segment.of(columns, times[-1]))


def contents(replay):
    """Each press's source and window, and the silent steps."""
    seen = replay.feedback(View(lambda features, _: features[:, 0], attentive=True))
    windows = seen.windows
    entries = np.column_stack([seen.rows[windows.steps], windows.ages, windows.attention]).tolist()
    presses = {
        value: (seen.sources[source], entries[start:end])
        for value, source, start, end in zip(
            seen.values, seen.press_sources, windows.starts, windows.starts[1:], strict=False
        )
    }
    return presses, set(seen.rows[seen.silent_steps].tolist())


@given(
    st.integers(0, 999),
    st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 1)), min_size=1, max_size=8),
)
def test_what_is_left_is_unchanged_and_no_forgotten_press_becomes_silence(seed, lessons):
    crowd = Crowd(seed)
    for share in 0.7, 0.5:
        for lesson in lessons:
            crowd.teach(*lesson)
        contents(crowd.bounded)
        crowd.bounded.forget(room := share * crowd.bounded.nbytes)
        assert crowd.bounded.nbytes <= room
        (presses, silent), (all_presses, all_silent) = map(contents, (crowd.bounded, crowd.whole))
        assert silent <= all_silent
        assert all(all_presses[value][0] == source for value, (source, _) in presses.items())
        if share == 0.7:
            assert all(all_presses[value] == press for value, press in presses.items())
    arrived = Arrivals(crowd.bounded, True).take()
    assert {crowd.bounded.features.item(r.step) for r in arrived if r.value is None} == silent
    assert crowd.bounded.heard == crowd.whole.heard


def test_a_flood_pushes_out_only_its_own_past():
    crowd = Crowd(0)
    for trainer in "abc":
        crowd.teach(trainer)
    before, _ = contents(crowd.bounded)
    crowd.teach("flood", steps=20_000)
    crowd.bounded.forget(crowd.bounded.nbytes / 20)
    after, _ = contents(crowd.bounded)
    assert all(after[v] == before[v] for v in before)
    assert max(after) == crowd.whole.values.max()
    assert len(after) < crowd.whole.presses / 15


def test_a_crowd_too_large_for_its_room_keeps_whole_windows_of_those_who_are_here():
    crowd = Crowd(0)
    for gone in range(100):
        crowd.teach(f"gone{gone}", steps=200)
    for _ in range(12):
        for here in range(30):
            crowd.teach(f"here{here}", steps=50)
        crowd.bounded.forget(120_000)
    replay = crowd.bounded
    counts = Counter(replay.sources[n].trainer for n in replay.press_sources)
    assert all(name.startswith("here") for name in counts)
    assert sorted(counts.values())[-5] > 25


@given(st.lists(st.tuples(st.integers(1, 9), st.integers(0, 3)), min_size=1), st.integers(1, 99))
def test_shares_fill_the_room_with_the_newest(entries, room):
    sizes, owners = np.array(entries).T
    kept = newest_within(sizes.astype(float), owners, room, least_share=1e-9)
    assert min(room, sizes.sum()) - 9 * 4 <= sizes[kept].sum() <= room
    assert all((np.diff(kept[owners == owner].astype(int)) >= 0).all() for owner in range(4))

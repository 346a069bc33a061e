"""What a ratings table means: sources, silence, steps and timelines."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from basiltamer.analysis.ratings import read_ratings
from basiltamer.learning.credit import find_windows
from basiltamer.learning.feedback import Source
from basiltamer_client.sdk.errors import InvalidInput


def timeline(times, trainers=None, **options):
    """Every row is rated with its own index."""
    rows = list(range(len(times)))
    table = {"trainer": trainers or ["a"] * len(rows), "time": times, "value": rows, "x1": rows}
    return read_ratings(table, **options)


def windows_of(ratings):
    """The rows that each rated row may be about."""
    windows = ratings.feedback().windows
    steps = np.split(windows.steps, windows.starts[1:-1])
    return {int(row): s.tolist() for row, s in zip(ratings.press_rows(), steps, strict=True)}


def test_blank_is_silence_and_zero_is_feedback():
    table = {"trainer": ["a", "a", "b"], "value": [0, None, 2], "x1": [5, 6, 7]}
    feedback = read_ratings(table).feedback()
    assert feedback.values.tolist() == [0, 2]
    assert feedback.rows[feedback.windows.steps].tolist() == [[5], [7]]
    assert feedback.rows[feedback.silent_steps].tolist() == [[6]]
    assert feedback.silent_sources.tolist() == [0]


def test_a_source_is_a_trainer_under_a_circumstance():
    table = {"trainer": list("aaba"), "circumstance": ["lab", None, "lab", "lab"]}
    ratings = read_ratings({**table, "item": list("wxyz"), "value": [1, 2, 3, 4]})
    assert ratings.sources == [Source("a", "lab"), Source("a", "default"), Source("b", "lab")]
    assert ratings.row_sources.tolist() == [0, 1, 2, 0]


def test_ratings_of_an_item_share_its_row():
    table = {"trainer": list("aabb"), "item": list("qpqp"), "value": [1, 2, 3, None]}
    ratings = read_ratings(table)
    feedback = ratings.feedback()
    assert ratings.item_names == ["q", "p"]
    assert feedback.rows.toarray().tolist() == [[1, 0], [0, 1]]
    assert feedback.windows.steps.tolist() == [0, 1, 0]
    assert feedback.silent_steps.tolist() == [1]


def test_take_keeps_the_numbering():
    part = timeline([0, 1, 0, 1], list("aabb")).take(np.array([3, 2]))
    assert len(part.sources) == 2
    assert part.feedback().press_sources.tolist() == [1, 1]
    assert part.feedback().values.tolist() == [2, 3]


def test_a_press_reaches_back_along_its_own_timeline_only():
    ratings = timeline([0, 0.5, 3, 3.5, 6, 9], list("ababaa"))
    assert windows_of(ratings) == {0: [0], 2: [2, 0], 4: [4, 2, 0], 5: [5, 4, 2], 1: [1], 3: [3, 1]}
    assert ratings.feedback().windows.ages[3:6].tolist() == [0, 3, np.inf]


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 9)), min_size=1, max_size=30))
def test_a_window_starts_at_its_own_row_whatever_the_ties_and_order(rows):
    trainers, times = zip(*rows, strict=True)
    ratings = timeline([1.8e9 + time for time in times], list(trainers), clock="sort")
    for row, steps in windows_of(ratings).items():
        assert steps[0] == row
        assert {trainers[step] for step in steps} == {trainers[row]}
        assert steps == sorted(steps, key=lambda step: (times[step], step), reverse=True)


@given(st.lists(st.integers(1, 100), min_size=1, max_size=30))
def test_windows_are_those_of_each_lesson_alone(eighths):
    times = np.cumsum(eighths) / 8
    both = timeline([*times, *times], ["a"] * len(times) + ["b"] * len(times))
    second = both.feedback().windows.take(len(times) + np.arange(len(times)))
    alone = find_windows(times, times)
    assert (second.steps - len(times)).tolist() == alone.steps.tolist()
    assert second.ages.tolist() == alone.ages.tolist()


def test_rows_out_of_order_are_sorted_with_a_note():
    ratings = timeline([6, 0, 3])
    assert windows_of(ratings) == {1: [1], 2: [2, 1], 0: [0, 2, 1]}
    assert "sorted by time" in ratings.notes[0]


def test_a_clock_that_may_have_restarted_must_be_explained():
    times = [*range(20), *np.arange(0.5, 20)]
    with pytest.raises(InvalidInput, match=r"index 20.*'0\.5'.*--clock restart.*--clock sort"):
        timeline(times)
    assert windows_of(timeline(times, clock="restart"))[21] == [21, 20]
    assert windows_of(timeline(times, clock="sort"))[21] == [21, 1, 20, 0]


def test_each_circumstance_has_its_own_clock():
    table = {"trainer": list("aaaa"), "circumstance": list("ppqq"), "time": [0, 1, 0, 1]}
    ratings = read_ratings({**table, "value": [1, 2, 3, 4], "x1": [1, 2, 3, 4]})
    assert windows_of(ratings) == {0: [0], 1: [1, 0], 2: [2], 3: [3, 2]}
    assert not ratings.notes


@pytest.mark.parametrize("twin", ["T1", "t 1", "t1.", "t1.0", "t1\u200b", "\uff541"])
def test_names_that_differ_by_a_slip_get_a_note(twin):
    ratings = read_ratings({"trainer": ["t1", "t2", twin], "item": [1, 1, 1], "value": [1, 2, 3]})
    assert ratings.notes == (f"'t1' and {twin!r} count as different trainers.",)


def test_a_dataframe_may_hold_any_plain_type():
    frame = pl.DataFrame(
        {
            "trainer": pl.Series(["a", "b"], dtype=pl.Categorical),
            "item": [7.0, 8.5],
            "value": [True, False],
            "time": pl.Series([0, 1500], dtype=pl.Duration("ms")),
        }
    )
    ratings = read_ratings(frame.lazy())
    assert ratings.item_names == ["7", "8.5"]
    assert ratings.values.tolist() == [1, 0]
    assert ratings.times.tolist() == [0, 1.5]


@pytest.mark.parametrize("data", [None, 3, {"trainer": [[1]], "item": [1], "value": [1]}])
def test_what_is_no_table_is_refused(data):
    with pytest.raises(InvalidInput):
        read_ratings(data)


def test_real_tetris_logs(real_ratings):
    feedback = read_ratings(real_ratings / "tetris-humans.csv").feedback()
    assert feedback.rows.shape == (3276, 21)
    assert (len(feedback.sources), len(feedback.values)) == (4, 1951)

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from basiltamer.learning import credit, last_layer
from basiltamer.learning.feedback import Source
from basiltamer.learning.replay import LessonInfo, Replay
from basiltamer_client.sdk.shape import Shape
from tests.lessons import Desk

SHAPE = Shape(1, 2)
INFO = LessonInfo("l", Source("t", "c"), turn_based=False)
SCRIPTS = st.lists(
    st.tuples(st.booleans(), st.sampled_from([0, 0.05, 1, 5]), st.booleans()), max_size=40
)


def replay_of(script, cut, info=INFO, **options):
    """Each line of a script is a press or a step, the wait before it, and whether to cut after."""
    desk, replay = Desk(SHAPE, **options), Replay(SHAPE)
    for n, (pressed, wait, cuts) in enumerate([*script, (False, 1, True)]):
        desk.now += wait
        desk.lesson.press(n) if pressed else desk.lesson.record([n], n % 2)
        if (cuts and cut) or n == len(script):
            for segment in desk.segments():
                replay.add(info, segment)
    return replay.feedback()


@given(SCRIPTS)
def test_where_segments_are_cut_makes_no_difference(script):
    whole, pieces = replay_of(script, cut=False), replay_of(script, cut=True)
    for name in "rows", "values", "silent_steps":
        np.testing.assert_array_equal(getattr(whole, name), getattr(pieces, name))
    np.testing.assert_equal(vars(whole.windows), vars(pieces.windows))


@given(SCRIPTS, st.sampled_from([credit.instant, credit.uniform]))
def test_a_press_gives_out_all_its_credit(script, reaction):
    windows = replay_of(script, cut=True).windows
    shares = credit.credit(windows, reaction)
    assert (shares >= 0).all()
    np.testing.assert_allclose(np.add.reduceat(shares, windows.starts[:-1]), 1, rtol=1e-5)


def test_uniform_credit_goes_to_the_steps_from_a_fifth_to_four_seconds_back():
    windows = credit.find_windows(np.arange(10.0), np.array([9.1]))
    assert windows.steps.tolist() == [9, 8, 7, 6, 5]
    np.testing.assert_allclose(
        credit.credit(windows, credit.uniform) * 3.8, [0, 0.9, 1, 1, 0.9], atol=1e-5
    )


def test_a_press_in_a_loop_too_quick_to_watch_is_about_the_latest_step():
    assert credit.find_windows(np.arange(200) / 5000, np.array([0.04])).steps.tolist() == [199]


def test_a_turn_based_press_is_about_the_step_on_screen_alone():
    script = [(False, 0, False), (False, 0.05, False), (True, 0.05, False)]
    assert replay_of(script, True, INFO._replace(turn_based=True)).windows.steps.tolist() == [1]


def test_silence_is_judged_only_where_no_press_can_still_arrive_and_zero_is_not_silence():
    script = [(False, 0, False), (False, 1, False), (True, 0, False), *[(False, 1, False)] * 3]
    assert replay_of(script, True).silent_steps.tolist() == [0, 2, 3, 4]
    assert replay_of(script, True, lateness=2.0).silent_steps.tolist() == [0, 2]


@given(st.sampled_from([Shape(3), Shape(3, 2), Shape(40, 4)]), st.integers(0, 99))
def test_the_flat_last_layer_gives_the_values_that_the_policy_does(shape, seed):
    rng = np.random.default_rng(seed)
    vector = rng.normal(size=last_layer.width(shape.features, shape))
    inputs, actions = (
        rng.normal(size=(5, shape.features)).astype("f4"),
        rng.integers(shape.outputs, size=5),
    )
    layer = last_layer.to_layer(vector, shape)
    values = last_layer.design(inputs, actions, shape) @ vector
    np.testing.assert_allclose(values, layer(inputs)[np.arange(5), actions], atol=1e-4)
    np.testing.assert_allclose(last_layer.to_vector(layer, shape), vector, atol=1e-6)

import numpy as np
import pytest

from basiltamer_client.oracles.habits import Group
from basiltamer_client.oracles.oracle import make_crowd, oracle_scores
from basiltamer_client.sdk.errors import InvalidInput
from basiltamer_client.tasks import autoencoder
from basiltamer_client.tasks.catalog import load_task
from basiltamer_client.tasks.objects_fit import fit_object_encoder
from basiltamer_client.tasks.pixels import fit_pixel_encoder, pixel_encoder
from tests.lessons import Desk

RED, WHITE = (200, 0, 0), (255, 255, 255)


def scene(*squares):
    picture = np.full((80, 80, 3), 60, np.uint8)
    for x, y, colour in squares:
        picture[y : y + 3, x : x + 3] = colour
    return picture


def play_of(draw):
    def play(steps):
        rng = np.random.default_rng(0)
        return (draw(rng) for _ in range(steps))

    return play


def explained(weights, pictures, truth):
    """The least share of each true column's variance that a line through the features explains."""
    encoder = pixel_encoder(weights)
    rows = np.array([[1, *encoder.encode(picture)] for picture in pictures])
    errors = truth - rows @ np.linalg.lstsq(rows, truth)[0]
    return (1 - errors.var(0) / truth.var(0)).min()


def test_objects_of_one_colour_are_told_apart_by_lane_and_within_one():
    def places(rng):
        return [rng.integers(70), rng.integers(70), *np.cumsum(rng.integers(8, 36, 2))]

    def draw(xs):
        return scene(*((x, y, RED) for x, y in zip(xs, (10, 30, 60, 60), strict=True)))

    weights = fit_object_encoder(play_of(lambda rng: draw(places(rng))), 1000)
    truth = np.array([places(np.random.default_rng(n)) for n in range(300)])
    assert explained(weights, map(draw, truth), truth) > 0.999


def test_an_object_that_mostly_rests_is_not_taken_for_background():
    def draw(rng):
        return scene((20 + rng.integers(30) * (rng.random() < 0.3), 40, WHITE))

    weights, truth = fit_object_encoder(play_of(draw), 1000), np.arange(15, 60)[:, None]
    assert explained(weights, (scene((x, 40, WHITE)) for [x] in truth), truth) > 0.999


def test_a_score_that_random_play_never_showed_is_ignored_but_an_object_is_followed_there():
    weights = fit_object_encoder(
        play_of(lambda rng: scene((rng.integers(70), rng.integers(50, 70), WHITE))), 1000
    )
    plain, scored = (
        pixel_encoder(weights).encode(scene((30, 60, WHITE), *more))
        for more in ([], [(5, 5, WHITE)])
    )
    assert plain.tolist() == scored.tolist()
    climb = np.arange(60, 2, -2)[:, None]
    assert explained(weights, (scene((30, y, WHITE)) for [y] in climb), climb) > 0.999


def test_an_object_is_followed_through_debris_of_its_own_colour_and_where_that_once_lay():
    def draw(rng):
        picture = scene((rng.integers(70), rng.integers(20, 70), WHITE))
        picture[5:7, 5:7] = WHITE if rng.random() < 0.01 else 60
        picture[5, rng.integers(40, 70)] = RED
        return picture

    weights, path = fit_object_encoder(play_of(draw), 2000), np.arange(60, 2, -2)
    pictures = [scene((place, place, WHITE)) for place in path]
    for picture in pictures[::3]:
        picture[50, 10:14] = WHITE
    assert explained(weights, pictures, path[:, None]) > 0.999


def test_in_a_crowded_scene_the_car_next_to_the_steered_object_is_a_feature_in_any_lane():
    def draw(step, y):
        cars = (((step * (1 + lane % 3) + 9 * lane) % 76, 5 + 12 * lane, RED) for lane in range(6))
        return scene(*cars, (40, y, WHITE))

    def play(steps):
        heights = np.cumsum(np.random.default_rng(0).integers(-3, 5, steps))
        return (draw(step, abs(y % 140 - 70)) for step, y in enumerate(heights))

    weights, seen = fit_object_encoder(play, 1500), []
    for lane in 1, 2, 4:
        cars = ((36 if other == lane else 2, 5 + 12 * other, RED) for other in range(6))
        features = pixel_encoder(weights).encode(scene(*cars, (40, 11 + 12 * lane, WHITE)))
        seen.append((features * weights["spread"] + weights["mean"])[-2:])
    np.testing.assert_allclose(seen, [[-4, -6]] * 3, atol=0.01)


def test_a_fit_is_cached_until_the_game_looks_different(tmp_path, monkeypatch):
    def play(colour):
        def counted(steps):
            asked.append(steps)
            return play_of(lambda rng: scene((rng.integers(70), 40, colour)))(steps)

        return counted

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr("basiltamer_client.tasks.pixels._FITTING_STEPS", 600)
    for colour, fitted in (RED, True), (RED, False), (WHITE, True):
        asked = []
        fit_pixel_encoder(play(colour), "objects")
        assert (len(asked) > 1) == fitted


def test_the_autoencoder_keeps_a_small_ball(monkeypatch):
    monkeypatch.setattr(autoencoder, "_UPDATES", 60)
    play = play_of(lambda rng: scene((10 * rng.integers(7), 40, WHITE)))
    encoder = pixel_encoder(autoencoder.fit_autoencoder(play, 200))
    codes = []
    for x in range(0, 70, 10):
        encoder.reset()
        codes.append(encoder.encode(scene((x, 40, WHITE))))
    apart = np.linalg.norm(np.array(codes)[:, None] - codes, axis=2)
    assert apart[np.triu_indices(7, 1)].min() > 1


@pytest.mark.parametrize(
    ("options", "cause"), [({"pixels": "blobs"}, "'objects' or"), ({"pixel": 1}, "only pixels")]
)
def test_an_unknown_encoder_or_option_is_named(options, cause):
    with pytest.raises(InvalidInput, match=cause):
        load_task("bowling", options)


def test_freeway_runs_at_its_own_pace_under_a_judge_that_beats_running_blindly():
    name = "gym:ALE/Freeway-v5"
    task = load_task(name)
    assert task.step_seconds == pytest.approx(1 / 15)
    assert oracle_scores(name, task, None, 1, 0)[0] > 26
    [oracle], desk = make_crowd([Group()], name, task, 0), Desk(task.shape)
    for _ in range(1500):
        desk.now = oracle.clock() + oracle.step_seconds
        oracle.watch(desk.lesson)
    assert 0.1 < desk.lesson.presses / oracle.clock() < 0.7

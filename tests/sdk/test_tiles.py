import itertools
import math
from dataclasses import replace

import numpy as np
import pytest

from basiltamer.learning.tiling import draw_grids
from basiltamer_client.sdk.explorer import Explorer
from basiltamer_client.sdk.policy import Layer, Origin, Policy
from basiltamer_client.sdk.policy_wire import read_policy, write_policy
from basiltamer_client.sdk.shape import Shape
from basiltamer_client.sdk.tiles import Tiles


def sums_by_the_contract(tiles, row):
    """As the comment in learner.proto has it."""
    table = np.frombuffer(tiles.table, "<f2").reshape(tiles.grids, tiles.buckets, -1)
    each, sums = len(tiles.columns) // tiles.grids, 0
    for t in range(tiles.grids):
        h = 0
        for k in range(t * each, (t + 1) * each):
            place = row[tiles.columns[k]] * np.float32(tiles.scales[k]) + np.float32(
                tiles.offsets[k]
            )
            h = (37 * h + min(max(math.floor(place), -(2**15)), 2**15)) % tiles.buckets
        sums = sums + table[t, h].astype(float)
    return sums


@pytest.mark.parametrize("size", [1, 1e3, 1e14])
def test_tiles_survive_the_wire_and_mean_what_the_protocol_says(size):
    rng = np.random.default_rng(0)
    tiles = Tiles(draw_grids(20, Shape(5, 2), rng), rng.normal(size=(20, 64, 4)).astype("f2"))
    message = write_policy(Policy([Layer(np.ones((9, 2), "f4"), np.zeros(2, "f4"))], tiles=tiles))
    rows = rng.normal(0, size, (30, 5)).astype("f4")
    expected = [sums_by_the_contract(message.tiles, row) for row in rows]
    np.testing.assert_allclose(read_policy(message).hidden(rows)[:, 5:], expected, atol=1e-4)
    np.testing.assert_allclose(tiles(rows[0]), expected[0], atol=1e-4)


def follows_the_sign(**settings):
    policy = Policy.linear([[-1, 1]])
    return replace(policy, samples=policy.layers, **settings)


def test_an_explorer_does_not_flicker_but_the_greedy_policy_may():
    explorer, policy = Explorer(np.random.default_rng(0)), follows_the_sign(rest_steps=5)
    rows = [np.array([(-1) ** n], "f4") for n in range(60)]
    actions = [explorer.choose(policy, row, None, True)[0] for row in rows]
    assert min([len(list(run)) for _, run in itertools.groupby(actions)][1:-1]) >= 5
    assert [explorer.choose(policy, row, None, False)[0] for row in rows[:4]] == [1, 0, 1, 0]


def test_a_resting_action_is_taken_where_the_mask_allows_no_other():
    explorer, policy = Explorer(np.random.default_rng(0)), follows_the_sign(rest_steps=5)
    for action in 0, 1, 0:
        assert explorer.choose(policy, np.ones(1, "f4"), np.arange(2) == action, True)[0] == action


def test_jitter_moves_a_switch_both_ways_and_leaves_the_rest_alone():
    explorer, policy = Explorer(np.random.default_rng(0)), follows_the_sign(jitter=0.1)
    places = np.tile(np.linspace(-1, 1, 100, dtype="f4"), 50)
    origins = [explorer.choose(policy, place[None], None, True)[1] for place in places]
    explored = places[np.array(origins) == Origin.EXPLORED]
    assert -0.5 < explored.min() < 0 < explored.max() < 0.5

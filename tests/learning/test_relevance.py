import numpy as np
import pytest

from basiltamer.learning.relevance import Evidence, explained, rechoose
from basiltamer.learning.tiling import draw_grids
from basiltamer_client.sdk.shape import Shape


def presses(rng, utility, count=600):
    features, actions = rng.normal(size=(count, 20)).astype("f4"), rng.integers(2, size=count)
    values = utility(features) * (2 * actions - 1) + rng.normal(0, 0.5, count)
    return Evidence(features, actions, values, np.ones(count))


@pytest.mark.parametrize("seed", range(3))
def test_noise_explains_nothing_however_fine_the_grid(seed):
    rng = np.random.default_rng(seed)
    evidence = presses(rng, lambda _: 0)
    shares = explained(draw_grids(100, Shape(20, 2), rng), evidence) / (evidence.values**2).sum()
    assert abs(shares.mean()) < 0.01


def test_grids_gather_on_the_two_features_that_matter_and_keep_their_widths():
    rng = np.random.default_rng(0)
    evidence, unseen = (presses(rng, lambda x: (x[:, 3] > 0) & (x[:, 11] > 0)) for _ in range(2))
    grids = first = draw_grids(64, Shape(20, 2), rng)
    for _ in range(20):
        grids = rechoose(grids, [evidence], rng)
    uses = np.bincount(grids.columns[grids.scales > 0], minlength=20)
    assert uses[[3, 11]].min() > 2 * np.median(uses)
    assert explained(grids, unseen).mean() > 5 * abs(explained(first, unseen).mean())
    assert np.array_equal(grids.scales, first.scales)

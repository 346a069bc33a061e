"""`basiltamer.fit` on simulated crowds whose truth is known, and on ratings by real people."""

import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from basiltamer import fit
from basiltamer.analysis.fit_tables import sections
from basiltamer_client.sdk.errors import InvalidInput

TRUTH = np.linspace(30, 70, 40)


def crowd(trainers=12, seed=0):
    """All rate every item. t0 has the scale upside down, t1 clicks at random, t2 is generous."""
    random = np.random.default_rng(seed)
    offsets = 50 + np.resize([-5.0, 5.0], trainers)
    offsets[2:4] += [15, -15]
    values = offsets[:, None] + (TRUTH - 50) + random.normal(0, 3, (trainers, len(TRUTH)))
    values[0] = 2 * offsets[0] - values[0]
    values[1] = random.permutation(values[1])
    names = np.repeat([f"t{n}" for n in range(trainers)], len(TRUTH))
    items = np.tile(np.arange(len(TRUTH)), trainers)
    return pl.DataFrame({"trainer": names, "item": items, "value": values.ravel()})


@pytest.fixture(scope="module")
def fitted():
    return fit(crowd())


def test_items_are_on_the_rating_scale(fitted):
    assert fitted.weights is None
    assert list(fitted.items) == [str(n) for n in range(len(TRUTH))]
    errors = np.array(list(fitted.items.values())) - TRUTH
    assert np.sqrt(np.mean(errors**2)) < 2
    low, high = fitted.intervals.T
    assert np.mean((low < TRUTH) & (high > TRUTH)) > 0.8
    assert np.all(high - low < 10)


def test_verdicts_name_the_odd_trainers_and_no_others(fitted):
    verdicts = {s["trainer"]: s["verdict"] for s in fitted.sources if s["verdict"]}
    assert verdicts == {"t0": "upside down", "t1": "barely agrees"}
    assert fitted.notes == []


def test_random_clickers_are_named_even_as_a_majority():
    shuffled = pl.col("value").shuffle(seed=0)
    clicks = pl.col("trainer").str.len_chars() == 3
    result = fit(crowd(24).with_columns(pl.when(clicks).then(shuffled).otherwise("value")))
    assert [s["verdict"] for s in result.sources[2:]] == [None] * 8 + ["barely agrees"] * 14


def test_corrected_values_lose_the_offset_and_the_inversion(fitted):
    table = fitted.corrected()
    assert table["value"].to_list() == crowd()["value"].to_list()
    errors = table["corrected"].to_numpy().reshape(-1, len(TRUTH)) - TRUTH
    assert np.abs(errors.mean(axis=1)).max() < 2
    assert np.delete(errors, 1, axis=0).std(axis=1).max() < 4.5
    assert errors[1].std() < 25, "a gain near 0 must not blow up the random clicker's values"
    assert table["fitted"][: len(TRUTH)].to_list() == pytest.approx(list(fitted.items.values()))


def test_corrected_rows_stay_in_file_order_when_time_sorts_them():
    table = (
        crowd().with_columns(time=10.0 * pl.col("item")).sample(fraction=1, shuffle=True, seed=0)
    )
    table[0, "value"] = None
    result = fit(table)
    corrected = result.corrected().filter(pl.col("trainer") == "t2").drop_nulls()
    assert result.corrected()["corrected"].is_null().arg_true().to_list() == [0]
    assert np.corrcoef(corrected["corrected"], corrected["value"])[0, 1] > 0.99
    assert np.corrcoef(corrected["fitted"], corrected["time"])[0, 1] > 0.95


def test_weights_follow_the_features_numbers():
    random = np.random.default_rng(0)
    rows, who = random.normal(size=(600, 2)), random.integers(6, size=600)
    values = 10 * who + rows @ [2, -1] + random.normal(0, 0.5, 600)
    result = fit({"x10": rows[:, 1], "x2": rows[:, 0], "trainer": who, "value": values})
    assert result.items is None
    assert result.to_dict()["features"] == ["x2", "x10"]
    assert result.weights == pytest.approx([2, -1], abs=0.15)
    with pytest.raises(InvalidInput, match="tetris takes 21 features, and the table has 2"):
        result.scores("tetris")


@pytest.mark.parametrize(
    ("trainers", "items", "values", "note"),
    [
        ("aabb", "wxyz", [1, 2, 3, 4], "No item was rated twice"),
        ("abcd", "xxyy", [1, 2, 3, 4], "2 groups"),
        ("aabb", "xyxy", [3, 3, 3, 3], "Every rating is the same"),
        ("aabb", "xyxz", [1, 2, 3, None], "want of a rating: 1 item"),
    ],
)
def test_tables_that_say_little_get_a_note(trainers, items, values, note):
    result = fit({"trainer": list(trainers), "item": list(items), "value": values})
    assert note in " ".join(result.notes)


cells = st.sampled_from([None, 0.0, 1.0, -3.0, 1e-9, 1e15])
rows = st.tuples(st.sampled_from("abc"), cells, st.integers(0, 3), st.integers(0, 5))


@given(st.lists(rows, max_size=8), st.sampled_from(["item", "x1"]), st.sampled_from(["time", "_"]))
def test_any_small_table_gives_valid_json_and_tables(rows, rated, time):
    schema = ["trainer", "value", rated, time]
    result = fit(pl.DataFrame([("a", 1.0, 0, 0), *rows], schema, orient="row"))
    printed = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert sum(source["presses"] for source in printed["sources"]) == printed["presses"]
    assert all(section.rows for section in sections(result))
    assert result.corrected()["corrected"].count() == printed["presses"]


def test_long_tables_show_their_ends():
    result = fit(crowd(trainers=60))
    *_, sources = sections(result)
    assert len(sources.rows) == 17
    assert [(row[0], row[-1]) for row in sources.rows[-2:]] == [("t1", "?"), ("t0", "!")]
    assert [len(section.rows) for section in sections(result, everything=True)] == [40, 60]


def test_corrected_values_do_not_depend_on_where_a_feature_has_its_zero():
    near, far = (fit(crowd().with_columns(x1=pl.col("item") + zero)) for zero in (0, 2000))
    for column in ("corrected", "fitted"):
        np.testing.assert_allclose(near.corrected()[column], far.corrected()[column], atol=0.5)


def test_thousands_of_items_have_intervals():
    random = np.random.default_rng(0)
    truth, items = random.normal(size=2000), np.tile(np.arange(2000), 5)
    values = truth[items] + random.normal(0, 0.5, len(items))
    result = fit({"trainer": random.integers(100, size=len(items)), "item": items, "value": values})
    low, high = result.intervals.T
    assert 0.9 < np.mean((low < truth) & (truth < high)) < 0.99


def test_the_ratings_file_is_never_saved_over(tmp_path):
    crowd().write_csv(tmp_path / "ratings.csv")
    (tmp_path / "link.csv").symlink_to(tmp_path / "ratings.csv")
    with pytest.raises(InvalidInput, match="the ratings file itself"):
        fit(tmp_path / "ratings.csv").write_corrected(tmp_path / "link.csv")


def test_importing_the_package_or_the_command_loads_no_numerical_library():
    code = "import sys, basiltamer.cli.fit; sys.exit(bool({'numpy', 'polars'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_real_shuffled_raters_are_the_ones_that_barely_agree(real_ratings):
    result = fit(real_ratings / "video-ratings-shuffled.csv")
    least = sorted(result.sources, key=lambda source: source["agreement"])[:5]
    assert {source["trainer"] for source in least} == {f"t00{n}" for n in range(1, 6)}
    assert sum(source["verdict"] is not None for source in least) >= 4
    assert not any(s["verdict"] for s in fit(real_ratings / "video-ratings.csv").sources)

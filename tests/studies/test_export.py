import csv
import json
import shutil

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

from basiltamer.analysis.export import read_export, write_csv, write_export
from basiltamer.analysis.refit import Changes, refit
from basiltamer.cli.app import app
from basiltamer.learning.algorithms import Algorithm
from basiltamer_client import InvalidInput, Policy, load_policy
from basiltamer_client.oracles.gridworld import utility
from basiltamer_client.sdk.saved import Saved
from basiltamer_client.tasks.gridworld import ACTIONS, STATES
from basiltamer_proto.v1.studies_pb2 import Participant
from tests.studies.desk import GOAL, STUDY, Desk

ANSWERS = ["=1+1", "'quoted", " @SUM(A1)", '-2+3;"a",\nb', "-4", "naïve 犬"]
MORE = 'pools.p = { id_parameter = "id", completion_code = "PAY-ME" }'


def run(*arguments):
    done = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    return json.loads(done.stdout)


def weights(policy):
    return policy.layers[0].weights.ravel().tolist()


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """Six participants, who are generous if they see a dog, and one who wants the opposite."""
    desk = Desk(tmp_path_factory.mktemp("desk"), MORE)
    desk.policy = Policy(desk.policy.layers, epsilon=1.0, wants_candidates=True)
    desk.values = []
    for n, answer in enumerate(ANSWERS):
        one = desk.enrol(f"recruit-{n}")
        desk.values += desk.teach(one, offset=3.0 * (one.presentation == "dog"))[1]
        desk.advance(one, remarks=answer)
    desk.values += desk.teach(
        Participant(trainer="Ann", agent="main", circumstance="robot/p"), -GOAL
    )[1]
    return desk


@pytest.fixture(scope="module")
def data(desk):
    return desk.dataset()


def test_an_export_has_every_press_raw_and_corrected_under_pseudonyms(desk, tmp_path):
    out, payments = tmp_path / "out", tmp_path / "pay.csv"
    counts = run(
        "export",
        "s",
        "--store",
        desk.location,
        "--out",
        out,
        "--format",
        "csv",
        "--payments",
        payments,
    )
    assert (counts["steps"], counts["presses"], counts["candidates"]) == (140, 140, 280)
    presses, steps = pl.read_csv(out / "presses.csv"), pl.read_csv(out / "steps.csv")
    assert presses["value"].to_list() == desk.values
    both = presses.head(120).join(steps, ["lesson", "step"])
    assert (
        both.select(pl.corr("corrected", "reward")).item()
        > 0.99
        > both.select(pl.corr("value", "reward")).item()
    )

    everything = b"".join(path.read_bytes() for path in out.rglob("*.*"))
    assert not [word for word in (b"Ann", b"recruit-", b"PAY-ME") if word in everything]
    assert pl.read_csv(payments)["recruit_id", "code"].rows() == [
        (f"recruit-{n}", "PAY-ME") for n in range(6)
    ]
    described = pl.read_csv(out / "dictionary.csv")["table", "column"].rows()
    for table in counts.keys() - {"export", "payments"}:
        columns = set(pl.read_csv(out / f"{table}.csv").columns) - {"x1", "x2"}
        assert {(table, column) for column in columns} <= set(described)
    assert weights(load_policy(out / "policies/main.policy").policy) == pytest.approx(
        GOAL, rel=0.35
    )


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_an_export_reads_back_as_it_was_and_replaces_an_earlier_one_whole(data, tmp_path, kind):
    write_export(data, tmp_path, "csv" if kind == "parquet" else "parquet")
    (tmp_path / "notes.txt").write_text("mine")
    write_export(data, tmp_path, kind)
    assert {path.suffix for path in tmp_path.glob("[ap][nr]*")} == {f".{kind}"}
    assert (tmp_path / "notes.txt").exists()
    back = read_export(tmp_path)
    assert back["answers"]["answer"].to_list() == ANSWERS
    for name, table in data.tables.items():
        assert_frame_equal(back[name], table)


@given(st.text("=+-@'\t\r\n \",;a1\uff1d", min_size=1, max_size=6))
def test_no_cell_of_a_csv_file_is_a_formula(tmp_path_factory, text):
    write_csv(pl.DataFrame({"said": [text]}), path := tmp_path_factory.getbasetemp() / "cell.csv")
    with path.open(encoding="utf-8-sig", newline="") as file:
        _, [cell] = csv.reader(file)
    assert cell.removeprefix("'") == text
    assert not cell.lstrip().startswith(tuple("=+-@\uff1d")) or cell[1:].isdigit()


def test_a_refit_changes_the_algorithm_adds_bias_or_leaves_trainers_out(data):
    ann = data["trainers"].filter(pl.col("number").is_null())["trainer"].item()

    def refitted(**changes):
        return refit(data, Changes(**changes), None, 0, 1)

    def offset_gap(result):
        offsets = dict(
            result["sources"].group_by("presentation").agg(pl.col("offset").mean()).rows()
        )
        return offsets["dog"] - offsets["robot"]

    plain = refitted(without=[ann])
    assert (len(plain["presses"]), len(plain["trainers"])) == (120, 6)
    assert weights(plain.policies["main"]) == pytest.approx(GOAL, abs=0.1)
    assert offset_gap(plain) == pytest.approx(3, abs=0.1)
    assert offset_gap(refitted(without=[ann], offsets={"robot": 5})) == pytest.approx(-2, abs=0.1)
    tamer = Algorithm.model_validate({"name": "tamer", "rate": 0.1})
    upside_down = refitted(algorithm=tamer, without=[ann, "dog"], gains={"": -1})
    assert weights(upside_down.policies["main"]) == pytest.approx(-GOAL, abs=0.15)
    assert data["presses"].height == 140
    with pytest.raises(InvalidInput, match="no trainer, circumstance or pool 'cat'"):
        refitted(without=["cat"])


def test_a_refit_is_an_export_too_and_its_report_says_what_was_changed(data, tmp_path):
    write_export(data, tmp_path / "a", "parquet")
    result = run(
        "refit",
        tmp_path / "a",
        "--algorithm",
        '{name = "tamer", rate = 0.1}',
        "--offset",
        "dog=-3",
        "--out",
        tmp_path / "b",
    )
    assert result["agents"][0]["learned_with"] == "tamer rate=0.1"
    report = run("report", tmp_path / "b", "--out", tmp_path / "b.html")
    assert abs(report["comparisons"][0]["difference"]) < 1.5
    assert "This is a refit" in (tmp_path / "b.html").read_text()


def test_a_saved_policy_plays_alone_but_imports_nothing_unasked(tmp_path):
    desk = Desk(tmp_path, text=STUDY.replace("{{ features = 2 }}", '"gridworld"'))
    wise = Policy.linear([[utility(state, action) for action in ACTIONS] for state in STATES])
    Saved(wise, desk.study.description).save(path := tmp_path / "wise.policy")
    assert run("play", path)["score"] == pytest.approx(0.92)
    desk.study.description.task = "antigravity:fly"
    Saved(wise, desk.study.description).save(path)
    with pytest.raises(InvalidInput, match="imports a module"):
        run("play", path)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InvalidInput, match="damaged"):
        load_policy(path)


def test_a_study_that_nobody_has_taught_exports_and_reports_as_empty(tmp_path):
    desk = Desk(tmp_path / "store", 'design.agents = "per-trainer"')
    for _ in range(2):
        assert run("export", "s", "--store", desk.location, "--out", tmp_path / "out")["steps"] == 0
        assert (
            run("report", "s", "--store", desk.location, "--out", tmp_path / "r.html")["trainers"]
            == 0
        )
        desk.enrol("somebody")


def test_mistakes_are_named_and_nothing_is_overwritten(desk, data, tmp_path):
    (tmp_path / "thesis.tex").write_text("years of work")
    store, out = ("--store", desk.location), ("--out", tmp_path / "out")
    for cause, *arguments in [
        ("other files", "s", *store, "--out", tmp_path),
        ("no study 'typo'", "typo", *store, *out),
        ("no store in", "s", "--store", tmp_path / "typo", *out),
        ("outside the export", "s", *store, *out, "--payments", tmp_path / "out/pay.csv"),
    ]:
        with pytest.raises(InvalidInput, match=cause):
            run("export", *arguments)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]

    write_export(data, tmp_path / "out", "csv")
    shutil.copy(tmp_path / "out/answers.csv", tmp_path / "out/presses.csv")
    with pytest.raises(InvalidInput, match=r"presses\.csv is not as"):
        read_export(tmp_path / "out")
    (tmp_path / "out/settings.json").write_text('{"format": 2}')
    with pytest.raises(InvalidInput, match="format 2"):
        read_export(tmp_path / "out")

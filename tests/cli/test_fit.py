import json
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from rich.cells import cell_len

from basiltamer.cli import output
from basiltamer.cli.main import main

EXAMPLE = Path(__file__).parents[2] / "examples" / "ratings.csv"


@pytest.fixture
def basil_fit(monkeypatch, capsys, tmp_path):
    """Runs the command in an 80-column terminal. Gives its exit code and what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(output.stdout, "_width", 80)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["basil", "fit", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, capsys.readouterr()

    return run


def test_the_table_says_who_is_odd(basil_fit):
    code, printed = basil_fit(EXAMPLE)
    text = " ".join(printed.out.split())
    assert code == 0
    assert "320 ratings of 16 items by 10 trainers under 2 circumstances" in text
    assert "upside down, which the fit allows for (1 of 10): simulated07" in text
    assert "Barely agrees with the rest (1 of 10): simulated09" in text
    assert max(map(len, printed.out.splitlines())) <= 80


def test_long_names_are_shortened_so_that_no_row_wraps(basil_fit):
    longer = pl.concat_str(pl.lit("5f3a9c0d1e2b" * 3), pl.col("trainer")).alias("trainer")
    pl.read_csv(EXAMPLE).with_columns(longer).write_csv("long.csv")
    lines = basil_fit("long.csv")[1].out.splitlines()
    rows = [line for line in lines if line.count("±") == 2 and "…" in line]
    assert len(rows) == 10
    assert rows[-1].split()[0].endswith("07")
    assert rows[-1].split()[-1] == "!"


def test_json_is_alone_on_standard_output(basil_fit):
    code, printed = basil_fit(EXAMPLE, "--json", "--plot", "fit.png", "--corrected", "fixed.csv")
    result = json.loads(printed.out)
    assert code == 0
    assert len(result["items"]) == 16
    assert "weights" not in result
    for source in result["sources"]:
        assert {"trainer", "circumstance", "presses", "noise"} <= set(source)
        for term in ("offset", "gain"):
            assert source[f"{term}_interval"][0] < source[term] < source[f"{term}_interval"][1]
    assert "Saved fit.png" in printed.err
    assert Path("fit.png").read_bytes().startswith(b"\x89PNG")
    assert pl.read_csv("fixed.csv")["corrected"].count() == 320


def test_options_map_columns(basil_fit):
    table = pl.read_csv(EXAMPLE).with_columns(time=pl.lit("noon"))
    table.columns = ["Who", "Where", "Clip", "Score", "Time"]
    Path("mine.csv").write_text(table.write_csv(separator=";"), encoding="utf-16")
    options = "--trainer who --circumstance where --item clip --value score --no-time"
    _, mine = basil_fit("mine.csv", *options.split(), "--encoding", "utf-16", "--json")
    assert json.loads(mine.out) == json.loads(basil_fit(EXAMPLE, "--json")[1].out)


def test_names_stay_text(basil_fit):
    names = ["=1+1", "@a", "-1", "[red]x[/b]", "\x1b[2Jx", r"$\nope$", "評価"]
    rows = [(who, what, len(who) + len(what)) for who in names for what in names]
    pl.DataFrame(rows, ["trainer", "item", "value"], orient="row").write_csv("odd.csv")
    code, printed = basil_fit("odd.csv", "--plot", "odd.svg", "--corrected", "fixed.csv")
    assert code == 0
    assert "\x1b" not in printed.out + printed.err
    assert "[red]x[/b]" in printed.out
    assert r"$\nope$" in Path("odd.svg").read_text(encoding="utf-8")
    saved = pl.read_csv("fixed.csv")
    for column in ("trainer", "item"):
        assert set(saved[column]) == {"'=1+1", "'@a", *names[2:]}


def test_the_fitted_agent_is_scored(basil_fit):
    random = np.random.default_rng(0)
    rows = random.normal(size=(300, 21))
    scores = []
    for sign in (-1, 1):
        table = pl.DataFrame(rows, [f"x{n}" for n in range(1, 22)])
        values = 20 + sign * rows.sum(axis=1) + random.normal(0, 0.2, 300)
        table.with_columns(trainer=np.arange(300) % 3, value=values).write_csv("tetris.csv")
        _, printed = basil_fit("tetris.csv", "--task", "tetris", "--games", "3", "--json")
        scores.append(json.loads(printed.out)["score"])
    assert scores[0] > 10, "an agent that avoids height and holes clears lines"
    assert scores[1] < 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--corrected mine.csv", "the ratings file itself"),
        ("--corrected nowhere/fixed.csv", "no folder nowhere"),
        ("--corrected a.png --plot a.png", "the same file"),
        ("--plot fit.doc", "ends in .png"),
        ("--value score", "no column is named 'score'"),
        ("--encoding nope", "not an encoding"),
        ("--task tetris --corrected fixed.csv", "the table has items instead"),
    ],
)
def test_a_refusal_is_one_message_and_leaves_no_file(basil_fit, options, message):
    Path("mine.csv").write_bytes(EXAMPLE.read_bytes())
    code, printed = basil_fit("mine.csv", "--json", *options.split())
    assert message in code
    assert printed.out == ""
    assert [path.read_bytes() for path in Path().iterdir()] == [EXAMPLE.read_bytes()]


def test_a_long_table_keeps_every_name_whole_and_its_columns_aligned(basil_fit):
    names = [f"{'評' * (n % 3)}clip-{n}" for n in range(150)]
    rows = [(who, name, n % 7 + who) for who in range(2) for n, name in enumerate(names)]
    pl.DataFrame(rows, ["trainer", "item", "value"], orient="row").write_csv("many.csv")
    lines = [line for line in basil_fit("many.csv", "--all")[1].out.splitlines() if "clip" in line]
    assert sorted(line.split()[0] for line in lines) == sorted(names)
    assert len(set(map(cell_len, lines))) == 1

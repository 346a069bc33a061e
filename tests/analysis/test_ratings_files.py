"""Files as people save them give the same ratings as a clean file, or a message with the fix."""

import csv
import io

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from basiltamer.analysis import ratings_batches, ratings_table
from basiltamer.analysis.ratings import read_ratings
from basiltamer_client.sdk.errors import InvalidInput

CLEAN = "trainer,value,x2,x10\nzoë,1.5,1,2\nzoë,,3,4\nb,-2,5,1234.5\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("ratings") / "ratings [1].csv"

    def read(text, *columns, **options):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_ratings(path, *columns, **options)

    return read


def column_of(cells, name="value"):
    other = "x1" if name == "value" else "value;x1"
    filler = other.replace("x1", "1").replace("value", "1")
    return f"trainer;{other};{name}\n" + "".join(f"a;{filler};{cell}\n" for cell in cells)


def assert_clean(ratings):
    assert [source.trainer for source in ratings.sources] == ["zoë", "b"]
    np.testing.assert_array_equal(ratings.values, [1.5, np.nan, -2])
    assert ratings.features.tolist() == [[1, 2], [3, 4], [5, 1234.5]]


SAME = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN.replace("trainer", '"trainer"'),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "header case": CLEAN.replace("trainer,value,x2", "Trainer ,VALUE,X 2"),
    "title": "Trainer study, second round\n\n,,,\n" + CLEAN,
    "wrapped header": CLEAN.replace("x10", 'x10,"any\ncomments"'),
    "empty rows": CLEAN.replace("\n", "\n,,,\n \n"),
    "empty columns": "," + CLEAN.replace("\n", ",,\n,"),
    "empty optional columns": CLEAN.replace("x10", "x10,time,circumstance"),
    "joined files": CLEAN.replace("\nb", "\ntrainer,value,x2,x10\nb"),
    "german": "sep=;\ntrainer;value;x2;x10\nzoë;1,5;1;2\nzoë;;3;4\nb;-2;5;1.234,5\n",
    "french": "trainer;value;x2;x10\nzoë;1,5;1;2\nzoë;;3;4\nb;\u22122;5;1\u202f234,5\n",
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "quoted comma": CLEAN.replace("1.5", '"1,5"'),
    "signs and exponents": CLEAN.replace("1.5", "+15E-1"),
    "decomposed accent": CLEAN.replace("ë", "e\u0308", 1),
    "column order": 'x10,note,value,x2,trainer\n2,5" tall,1.5,1,zoë\n4,"a,\nb",,3,zoë\n'
    "1234.5,,-2,5,b",
    **{blank: CLEAN.replace(",,", f",{blank},") for blank in ("NA", "#N/A", "NaN", "null", "-")},
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_same_as_the_clean_file(read, text):
    assert_clean(read(text))


REFUSED = {
    "": "empty",
    "trainer,item,value\n,,\n": "no rows",
    "Study\nRater,item,value\na,1,2": r"'trainer'.*'Rater', 'item', 'value'.*--trainer",
    "trainer,value\na,1": "--item COLUMN or --features",
    "trainer,item,value,Value\na,1,2,3": "two columns are named 'value'",
    "trainer,item,value\na,1,\n": "holds no rating",
    'Study\n\ntrainer,item,value\na,"x\ny",1\n\nb,x,good': "line 7, column 'value': 'good' is not",
    "trainer,item,value\na,1,#DIV/0!": "line 2.*'#DIV/0!'",
    "trainer,item,value\na,1,inf": "line 2.*'inf' is beyond",
    "trainer,item,value\na,1,2\n,2,3": "line 3, column 'trainer': a blank",
    "trainer,item,value\na,1,2\na,2,3,5": "line 3: '5' stands beyond.*decimal comma",
    'trainer,item,value\na,"1,2\na,2,3': "line 2: a quoted cell",
    "trainer,value,x1\na,1,2\na,1,NA": "line 3, column 'x1': 'NA'",
    "trainer,value,x1\na,1,2\nTotal,1,2": "line 3.*'Total'.*Remove the row",
    "trainer,value,x1,time\na,1,2,01/02/2030": "line 2.*'01/02/2030'.*--no-time",
    "trainer,value,x1,time\na,1,2,0\na,1,2,": "line 3, column 'time': a blank",
    'trainer,item,value\na,1,"1,234"': "line 2.*'1,234'.*--decimal",
    'trainer,item,value\na,1,"1,2,3"': "'1,2,3' is not a number",
    "trainer,item,value\na,1,\x1b[2J": r"'\\x1b\[2J'",
}


@pytest.mark.parametrize(("text", "message"), REFUSED.items())
def test_refused_with_the_cause(read, text, message):
    with pytest.raises(InvalidInput, match=message):
        read(text)


@pytest.mark.parametrize(
    ("cells", "decimal", "numbers"),
    [
        (["1,234", "0,5"], None, [1.234, 0.5]),
        (["1,234", "0.5"], None, [1234, 0.5]),
        (["1.234", "0,5"], None, [1234, 0.5]),
        (["1.234", "NA"], None, [1.234, np.nan]),
        (["1,5", "2.5"], None, [1.5, 2.5]),
        (["1,234"], "point", [1234]),
        (["1,234"], "comma", [1.234]),
        (["1.234"], "comma", [1234]),
        (["TRUE", "false"], None, [1, 0]),
    ],
)
def test_the_decimal_mark_follows_the_evidence(read, cells, decimal, numbers):
    np.testing.assert_array_equal(read(column_of(cells), decimal=decimal).values, numbers)


@pytest.mark.parametrize(
    "cells",
    [
        ["0:59:59,5", "1:01:01"],
        ["23:59:00", "1 day, 0:00:01.5"],
        ["2030-01-31 23:59", "2030-02-01 00:00:01.5"],
        ["2030-01-31T12:00:00Z", "2030-01-31T13:01:01.5+01:00"],
    ],
)
def test_times_may_be_clock_readings(read, cells):
    assert np.diff(read(column_of(cells, "time")).times).tolist() == [61.5]


def test_other_column_names(read):
    text = "Who,Score,time,b_1,a,b_2\nzoë,3,noon,1,2,3\n"
    names = {"trainer": "who", "value": "score", "time": None}
    assert read(text, {**names, "features": ["a", "b_*"]}).features.tolist() == [[2, 1, 3]]
    assert read(text, {**names, "item": "time"}).item_names == ["noon"]
    with pytest.raises(InvalidInput, match="no column is named 'room'"):
        read(text, {**names, "circumstance": "room"})
    with pytest.raises(InvalidInput, match="not 'rater'"):
        read(CLEAN, {"rater": "who"})


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_an_option(read, encoding):
    with pytest.raises(InvalidInput, match=f"--encoding {encoding}"):
        read(CLEAN.encode(encoding))
    assert_clean(read(CLEAN.encode(encoding), encoding=encoding))


def test_workbooks(tmp_path):
    path = tmp_path / "ratings.XLSX"
    table = pl.read_csv(CLEAN.encode())
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("about").write("A1", "A study")
        table.write_excel(book, "first", position="B3")
        pl.DataFrame({"trainer": [1, 2], "item": [7, 7], "value": ["1", "x"]}).write_excel(
            book, "second"
        )
    assert_clean(read_ratings(path, sheet="first"))
    with pytest.raises(InvalidInput, match=r"'first' and 'second'.*--sheet"):
        read_ratings(path)
    with pytest.raises(InvalidInput, match="row 3, column 'value': 'x'"):
        read_ratings(path, sheet="second")


def test_parquet(tmp_path):
    pl.read_csv(CLEAN.encode()).write_parquet(tmp_path / "ratings.parquet")
    assert_clean(read_ratings(tmp_path / "ratings.parquet"))


@pytest.mark.parametrize("name", ["ratings.xlsx", "ratings.parquet"])
def test_a_damaged_binary_file_is_refused(tmp_path, name):
    (tmp_path / name).write_text(CLEAN)
    with pytest.raises(InvalidInput, match="cannot be read"):
        read_ratings(tmp_path / name)


@pytest.mark.parametrize("limit", ["MOST_BYTES", "MOST_ROWS", "MOST_CELLS"])
def test_limits(read, monkeypatch, limit):
    monkeypatch.setattr(ratings_table, limit, 2)
    with pytest.raises(InvalidInput, match="larger than"):
        read(CLEAN)


@pytest.mark.parametrize("middle", ["a,b,1\n\n", 'a,"b\nc",1\n', "a,b,1,,\n\n"])
def test_lines_are_counted_through_a_long_file(read, monkeypatch, middle):
    monkeypatch.setattr(ratings_batches, "CELLS_PER_BLOCK", 300)
    rows = "a,b,1\n\n" * 700
    with pytest.raises(InvalidInput, match="line 2804, column 'value': 'x'"):
        read(f"trainer,item,value\n{rows}{middle}{rows}a,b,x\n")


@given(st.text("a1,,, \n\n#\0", max_size=30))
def test_a_quote_in_the_file_changes_nothing_else(read, body):
    def outcome(first):
        try:
            return read(f"trainer,item,value\n{first},b,1\n{body}")
        except InvalidInput as error:
            return error

    assert repr(outcome("a")) == repr(outcome('"a"'))


names = st.text("ab,;\t|\"'\né=", max_size=5).map(lambda inner: f"<{inner}>")
values = st.floats(-1e15, 1e15)


@given(st.lists(st.tuples(names, names, values), min_size=1), st.sampled_from(",;\t|"))
def test_whatever_a_csv_writer_saves_is_read_back(read, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("trainer", "item", "value"), *rows])
    ratings = read(text.getvalue())
    trainers = [ratings.sources[at].trainer for at in ratings.row_sources]
    items = [ratings.item_names[at] for at in ratings.items]
    assert list(zip(trainers, items, ratings.values, strict=True)) == rows


@given(st.text('a1,,,"\n.-e \0', max_size=30))
def test_any_text_is_read_or_refused(read, body):
    try:
        ratings = read("trainer,value,x1,time\n" + body)
    except InvalidInput:
        return
    assert np.isfinite(ratings.feedback().values).all()

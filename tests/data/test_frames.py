import datetime as dt
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from nestreport.data import Wanted, read_table, sort_labels
from nestreport.errors import DataError
from nestreport.spec.read import ReadOptions

EVERYTHING = Wanted()


def read(frame, wanted=EVERYTHING, **options):
    return read_table(frame, ReadOptions(**options), wanted)


def one(values, wanted=EVERYTHING, **options):
    column = read(pd.DataFrame({"x": values}), wanted, **options).table["x"]
    return column.kind, [column.text(value) for value in column.values]


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        (np.array([-100, 100], "int8"), "number", ["-100", "100"]),
        *(
            (pd.array([1, None], t), "number", ["1", "NA"])
            for t in ("Int64", "Float32", "int8[pyarrow]")
        ),
        (pd.arrays.SparseArray([0.0, 2.0]), "number", ["0", "2"]),
        (
            pd.Series([1, Decimal("2.5"), pd.NA, "3"], dtype=object),
            "number",
            ["1", "2.5", "NA", "3"],
        ),
        ([None, None], "number", ["NA", "NA"]),
        (pd.to_timedelta(["36h", None]), "number", ["1.5", "NA"]),
        *(
            (pd.array([True, None], t), "logical", ["TRUE", "NA"])
            for t in ("boolean", "bool[pyarrow]", object)
        ),
        ([dt.date(1600, 1, 2), None], "date", ["1600-01-02", "NA"]),
        (pd.array([dt.date(2020, 1, 2), None], "date32[pyarrow]"), "date", ["2020-01-02", "NA"]),
        (pd.to_datetime(["2020-01-02", None]), "date", ["2020-01-02", "NA"]),
        (
            pd.to_datetime(["2020-10-25 00:30Z"]).tz_convert("Europe/Paris"),
            "date",
            ["2020-10-25T00:30"],
        ),
        (["2020-01-02", "2020-01-03"], "date", ["2020-01-02", "2020-01-03"]),
        *((pd.array(["NA", "", None], t), "label", ["NA", "NA", "NA"]) for t in ("string", object)),
        (["1", "2"], "label", ["1", "2"]),
        ([b"a", b"b"], "label", ["a", "b"]),
        (pd.Categorical([2.0, None]), "label", ["2", "NA"]),
        (pd.period_range("2020Q1", periods=2, freq="Q"), "label", ["2020Q1", "2020Q2"]),
    ],
)
def test_dtypes(values, kind, expected):
    assert one(values) == (kind, expected)


def test_the_table_shares_no_memory_with_the_frame():
    frame = pd.DataFrame({"a": [1.0, -9.0], "b": pd.array([-9.0, 2.0], "Float64")})
    before = frame.copy()
    table = read(frame, missing=["-9"]).table
    assert np.isnan([table["a"].values[1], table["b"].values[0]]).all()
    for column in read(frame).table.values():
        column.values[:] = 0
    pd.testing.assert_frame_equal(frame, before)


def test_named_index_levels_are_columns_and_names_become_text():
    index = pd.MultiIndex.from_arrays([["b", "a"], [5, 6]], names=["Firm", None])
    frame = pd.DataFrame({0: [1, 2], "s": ["u", "v"], ("a", "b"): [0.5, 1], 1: [3, 4]}, index)
    table = read(frame, Wanted(["firm"])).table
    assert list(table) == ["firm", "0", "s", "a_b", "1"]
    assert [column.values.tolist() for column in table.values()] == [
        [1, 0],
        [1, 2],
        [0, 1],
        [0.5, 1],
        [3, 4],
    ]


def test_label_order():
    assert sort_labels(["10", "9", "-1.5", "009"]) == ["-1.5", "009", "9", "10"]
    assert sort_labels(["b", "10", "a", "B", "9"]) == ["10", "9", "a", "B", "b"]
    frame = pd.DataFrame({"x": pd.Categorical(["lo", "hi"], ["lo", "hi"])})
    assert read(frame).table["x"].levels == ("lo", "hi")


def test_only_a_polars_enum_has_an_order_of_its_own():
    labels = ["lo", "hi", None]
    schema = {"a": pl.Categorical, "b": pl.Enum(["lo", "hi"]), "id": pl.Int64}
    frame = pl.DataFrame({"a": labels, "b": labels, "id": [2**53, 2**53 + 1, None]}, schema)
    table = read(frame, Wanted(identifiers=["id"])).table
    assert (table["a"].levels, table["b"].levels) == (("hi", "lo"), ("lo", "hi"))
    assert table["id"].levels == (str(2**53), str(2**53 + 1))


@pytest.mark.parametrize("frequency", ["Y", "Q", "M", "W", "D"])
def test_a_period_index_agrees_with_its_csv_file(frequency, tmp_path):
    frame = pd.DataFrame(
        {"y": [1, 2, 5]}, pd.period_range("2019-12", periods=3, freq=frequency, name="t")
    )
    frame.to_csv(tmp_path / "t.csv")
    ours, theirs = (read(s, Wanted(time="t")).table["t"] for s in (frame, tmp_path / "t.csv"))
    assert (ours.kind, ours.values.tolist()) == (theirs.kind, theirs.values.tolist())


def test_only_an_ordered_categorical_or_a_list_puts_words_in_time_order():
    seasons, time = ["spring", "autumn"], Wanted(time="x")
    assert one(pd.Categorical(seasons, seasons, ordered=True), time) == ("label", seasons)
    assert one(seasons, time, types={"x": seasons}) == ("label", seasons)
    with pytest.raises(DataError, match="time order"):
        one(pd.Categorical(seasons), time)


def test_numbers_stored_as_text_never_become_many_dummies():
    texts = [f"{n}.5" for n in range(40)]
    with pytest.raises(DataError, match="as text"):
        one(texts)
    with pytest.raises(DataError, match=r'"\?" in row 40'):
        one([*texts, "?"])
    assert one(texts, types={"x": "number"}) == ("number", texts)
    assert one(texts, types={"x": "label"}) == ("label", texts)


def test_declared_labels_are_spelled_as_in_a_file():
    assert one([1.0, 2.5, None], types={"x": "label"}) == ("label", ["1", "2.5", "NA"])


@pytest.mark.parametrize("values", [[1.0, np.inf], [None, [1]], [None, 2j], np.array([np.nan, 2j])])
def test_an_unusable_cell_matters_only_in_a_used_column(values):
    frame = pd.DataFrame({"y": [1.0, 2.0], "x": values})
    with pytest.raises(DataError, match=r"`x` .* row \d \(counting from 0\)"):
        read(frame)
    assert read(frame, Wanted(["y"], everything=False)).table["y"].values.tolist() == [1, 2]


@pytest.mark.parametrize(
    "source", [np.ones((2, 2)), pd.DataFrame({"x": []}), "absent.csv", "a.xls", "."]
)
def test_what_is_not_a_table_is_refused(source):
    with pytest.raises(DataError):
        read(source)


@pytest.mark.slow
def test_a_csv_file_loads_no_other_reader(tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n1,a\n")
    script = (
        "import sys; from nestreport.data import *; from nestreport.spec.read import ReadOptions;"
        "read_table('t.csv', ReadOptions(), Wanted());"
        "assert not {'openpyxl', 'pyreadstat', 'rdata', 'polars'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)

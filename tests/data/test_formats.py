"""The same table has the same fingerprints in every format. formats.R wrote the files here."""

import datetime as dt
import hashlib
import struct
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest

from nestreport.data import Column, Wanted, coding, fingerprint, read_table
from nestreport.errors import DataError
from nestreport.spec.read import ReadOptions

HERE = Path(__file__).parent
FRAME = pd.DataFrame(
    {
        "id": ["007", "7", "12"],
        "y": [1 / 3, None, -np.pi * 1e5],
        "n": [1, 0, None],
        "ok": [True, False, None],
        "dose": pd.Categorical(["low", "high", "low"], ["low", "high", "unused"]),
        "day": pd.to_datetime(["2020-01-31", None, "1959-12-31"]),
        "at": pd.to_datetime(["2020-01-31 12:30:00", "2020-02-01 00:00:01", None]),
    }
)


def read(source, **options):
    return read_table(source, ReadOptions(**options), Wanted(["y"], identifiers=["id"])).table


def fingerprints(source):
    return {name: fingerprint(column) for name, column in read(source).items()}


def of_numbers(*values):
    return fingerprint(Column("number", np.array(values, float)))


@pytest.mark.parametrize("suffix", ["csv", "rds", "dta", "sav", "xpt", "sas7bdat"])
def test_files_written_by_r(suffix):
    assert fingerprints(HERE / f"formats.{suffix}") == fingerprints(FRAME)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_files_written_by_pandas(suffix, tmp_path):
    path = tmp_path / f"table.{suffix}"
    getattr(FRAME, f"to_{suffix.replace('xlsx', 'excel')}")(path)
    assert fingerprints(path) == fingerprints(FRAME)


def test_polars(tmp_path):
    frame = pl.from_pandas(FRAME)
    frame.write_parquet(tmp_path / "table.parquet")
    assert fingerprints(frame) == fingerprints(tmp_path / "table.parquet") == fingerprints(FRAME)
    assert coding(read(tmp_path / "table.parquet")["dose"]) == "label"


def test_coding_tells_an_order_of_labels_that_a_csv_file_loses():
    ordered = coding(read(FRAME)["dose"])
    assert coding(read(HERE / "formats.csv")["dose"]) == "label" != ordered
    assert coding(read(HERE / "formats.csv", types={"dose": ["low", "high"]})["dose"]) == ordered
    for suffix in ("rds", "dta", "sav"):
        assert coding(read(HERE / f"formats.{suffix}")["dose"]) == ordered


def test_a_fingerprint_is_the_hash_of_little_endian_doubles():
    expected = struct.pack("<2d", 1.5, 0) + bytes.fromhex("000000000000f87f")
    assert of_numbers(1.5, -0.0, -np.nan) == hashlib.sha256(expected).hexdigest()
    assert of_numbers(1.5, -0.0) == hashlib.sha256(expected[:16]).hexdigest()


def test_fingerprints_survive_fifteen_digits_but_no_real_change():
    values = np.random.default_rng(0).normal(size=5000)
    assert of_numbers(*values) == of_numbers(*(float(f"{value:.15g}") for value in values))
    changes = [(1, 1 + 1e-8), (2**53 - 1, 2**53 - 2), (1e300, 2e300), (1e-300, 0), (0, np.nan)]
    assert all(of_numbers(before) != of_numbers(after) for before, after in changes)
    assert of_numbers(1, 2) != of_numbers(2, 1)


def test_labels_are_fingerprinted_by_their_text():
    def of_labels(*levels):
        return fingerprint(Column("label", np.array([0.0, 1.0]), levels))

    assert of_labels("7", "12") == of_numbers(7, 12) != of_labels("007", "12")
    assert of_labels("True", "False") == of_numbers(1, 0)
    assert len({of_labels("a", "b"), of_labels("b", "a"), of_labels("a", "c")}) == 3


def test_a_workbook_as_people_keep_it(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About", "this file"])
    sheet = book.create_sheet("Results")
    rows = [["Trial"], [], [None, "ID", "Y ", "day"], [None, "007", 1.234, dt.date(2020, 1, 2)]]
    for row in [*rows, [], [None, 7, "1,5", "3 Jan 2020"], [None, 8, "#DIV/0!"]]:
        sheet.append(row)
    book.save(path := tmp_path / "book.XLSX")
    with pytest.raises(DataError, match='"#DIV/0!" in cell C7'):
        read(path, decimal=",")
    table = read(path, decimal=",", missing=["#DIV/0!"])
    assert table["id"].levels == ("007", "7", "8")
    np.testing.assert_array_equal(table["y"].values, [1.234, 1.5, np.nan])
    np.testing.assert_array_equal(table["day"].values, [18263, 18264, np.nan])
    with pytest.raises(DataError, match='"Sheet" and "Results"'):
        read(path, sheet="Data")


def test_stata_value_labels_and_quarters(tmp_path):
    frame = pd.DataFrame({"age": [30, 99], "sex": [2, 1], "q": [240, 241]})
    labels = {"age": {99: "99 or over"}, "sex": {1: "male", 2: "female"}}
    path = tmp_path / "table.dta"
    pyreadstat.write_dta(
        frame, str(path), variable_value_labels=labels, variable_format={"q": "%tq"}
    )
    table = read(path)
    assert table["age"].values.tolist() == [30, 99]
    assert table["sex"].levels == ("male", "female")
    assert table["q"].codes()[1] == ["2020-01-01", "2020-04-01"]
    assert read(path, types={"sex": "number"})["sex"].values.tolist() == [2, 1]


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "dta", "sav", "xpt", "sas7bdat", "rds"])
def test_a_damaged_file(suffix, tmp_path):
    (path := tmp_path / f"table.{suffix}").write_text("x,y\n1,2\n")
    with pytest.raises(DataError, match="damaged"):
        read(path)


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "rdata", None)
    with pytest.raises(DataError, match=r'pip install "nestreport\[rds\]"'):
        read(HERE / "formats.rds")


@pytest.mark.parametrize(("cells", "cell"), [([4, "2.500"], "A3"), ([1.234, "1,5"], "A3")])
def test_numbers_typed_as_text_in_a_workbook_are_not_guessed(cells, cell, tmp_path):
    pd.DataFrame({"y": cells, "k": [0.125, 1.125]}).to_excel(tmp_path / "t.xlsx", index=False)
    with pytest.raises(DataError, match=f"cell {cell}"):
        read(tmp_path / "t.xlsx")
    table = read(tmp_path / "t.xlsx", decimal=",")
    assert table["y"].values.tolist() in ([4, 2500], [1.234, 1.5])
    assert table["k"].values.tolist() == [0.125, 1.125]

"""Bands, typed columns and official downloads are read as what they mean."""

from datetime import time, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

import nestreport as nr
from nestreport.cli.starter import starter_study
from nestreport.data import Wanted, read_table
from nestreport.errors import DataError
from nestreport.spec.read import ReadOptions

HERE = Path(__file__).parent  # its .rds and .dta files were written by meanings.R


def table(source, wanted=None, **options):
    return read_table(source, ReadOptions(**options), wanted or Wanted()).table


def cells(column):
    return [column.text(value) for value in column.values]


@pytest.fixture
def file(tmp_path):
    def write(*lines):
        (path := tmp_path / "data.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
        return path

    return write


@pytest.fixture
def column(file):
    def read(texts, **options):
        return table(file("x,k", *(f'"{text}",1' for text in texts)), **options)["x"]

    return read


@pytest.mark.parametrize(
    "levels",
    [
        ("0", "1", "2", "3+"),
        ("<5", "5-9", "10+"),
        ("≤2", "3", "4", "10 or more", "Unknown"),
        ("Under 5 years", "5 to 14 years", "15 years and over"),
        ("<$5,000", "$5,000–$19,999", "$20,000+"),
        ("(-Inf,-2]", "(-2,5]", "(5,10]", "(10, Inf]"),
        (*map(str, range(11)), ">10"),
    ],
)
def test_bands_are_labels_in_their_natural_order(column, levels):
    assert column(levels[::-1]).levels == levels
    assert table(pd.DataFrame({"x": levels[::-1] * 3}))["x"].levels == levels


def test_bands_in_two_units_are_not_ordered_by_their_numbers(column):
    assert column(["6-11 months", "10-20 years"]).levels == ("10-20 years", "6-11 months")


@pytest.mark.parametrize(
    "texts", [[*range(6, 40)] * 4, [6.2, 7.9, 11.4], [3, 4, 5, 6] * 9, [5, 6, "?"] * 9]
)
def test_a_stray_band_among_measurements_stops_the_reading(column, texts):
    with pytest.raises(DataError, match="not a number"):
        column([*texts, "<5"])


@pytest.mark.parametrize(
    ("usual", "other"),
    [(">50K", ">50K."), ("Tokyo", "Ｔｏｋｙｏ"), ("no one", "no\xa0 one"), ("don't", "don’t")],
)
def test_labels_that_barely_differ_are_treated_like_another_case(column, usual, other):
    with pytest.raises(DataError, match='case = "merge"'):
        column([usual, usual, other])
    assert cells(column([usual, usual, other], case="merge")) == [usual] * 3
    assert cells(column([usual, other], case="keep")) == [usual, other]


@pytest.mark.parametrize("values", [[3, None, 10], [1.5, None, 10], [True, None, False]])
def test_parquet_keeps_categories_that_are_not_text(tmp_path, values):
    frame = pd.DataFrame({"x": pd.Categorical(values)})
    frame.to_parquet(tmp_path / "x.parquet")
    stored, given = table(tmp_path / "x.parquet")["x"], table(frame)["x"]
    assert (stored.kind, stored.levels, cells(stored)) == ("label", given.levels, cells(given))


def test_polars_types(tmp_path):
    waves = ["wave 9", "wave 10", "last"]
    frame = pl.DataFrame({"t": pl.Series(waves[::-1], dtype=pl.Enum(waves))})
    frame.write_parquet(tmp_path / "t.parquet")
    frame = frame.with_columns(
        x=pl.Series([1, None, -3], dtype=pl.Int128),
        id=pl.Series([2**100 + 1, 2**100 + 2, 7], dtype=pl.Int128),
        lap=pl.Series([time(12), None, time(6)]),
    )
    wanted = Wanted(time="t", identifiers=["id"])
    found = table(frame, wanted)
    assert found["t"].levels == table(tmp_path / "t.parquet", wanted)["t"].levels == tuple(waves)
    assert (found["x"].kind, cells(found["x"])) == ("number", ["1", "NA", "-3"])
    assert cells(found["id"]) == [str(2**100 + 1), str(2**100 + 2), "7"]
    assert cells(found["lap"]) == ["0.5", "NA", "0.25"]


@pytest.mark.parametrize("kind", [pa.string_view(), pa.binary_view()])
def test_arrow_views(kind):
    frame = pd.DataFrame({"x": pd.arrays.ArrowExtensionArray(pa.array(["b", None, "a"], kind))})
    assert cells(table(frame.assign(k=1))["x"]) == ["b", "NA", "a"]


def test_r_classes():
    found = table(HERE / "meanings.rds")
    assert {name: cells(found[name]) for name in found} == {
        "real": ["0.3", "NA", "1e+05"],
        "whole": ["1", "NA", "3"],
        "level": ["0.333333333333333", "NA", "2"],
        "period": ["1.5", "NA", "0.25"],
        "months": ["30.4375", "NA", "365.25"],
        "duration": ["0.5", "NA", "1.5"],
        "interval": ["1", "NA", "10"],
        "clock": ["0.5", "NA", "0.25"],
        "at": ["2019-12-31T15:00", "NA", "2020-07-01T00:30"],
        "weight": ["70", "80", "90"],
        "sex": ["male", "female", "male"],
    }
    assert found["at"].zone == "Asia/Tokyo"
    assert found.variable_labels == {"weight": "Weight (kg)", "sex": "Sex at birth"}
    assert cells(table(HERE / "grouped.rds")["x"]) == ["1", "2", "3"]


def test_statas_leap_seconds_and_variable_labels():
    found = table(HERE / "leap_seconds.dta", Wanted(["X"]))
    assert cells(found["X"]) == ["1970-01-01", "2016-12-31T23:59:59", "2017-01-01"]
    assert found.variable_labels == {"X": "Time of call"}


@pytest.mark.parametrize(
    "shown", ["mm:ss", "mm:ss.0", "h:mm", "[mm]:ss", '[$-409]h:mm" hrs daily"']
)
@pytest.mark.parametrize("is_1904", [False, True])
def test_excel_durations_and_day_counts(tmp_path, shown, is_1904):
    book, days = openpyxl.Workbook(), [timedelta(seconds=205) / timedelta(1), 0.5, 1.25]
    if is_1904:
        book.epoch = CALENDAR_MAC_1904
    book.active.append(["lap", "day"])
    for row, value in enumerate(days, 2):
        book.active.append([value, 43_831 - 1462 * is_1904])
        book.active.cell(row, 1).number_format = shown
    book.save(tmp_path / "book.xlsx")
    found = table(tmp_path / "book.xlsx", types={"day": "date"})
    assert found["lap"].kind == "number"
    assert found["lap"].values == pytest.approx(days, rel=1e-9)
    assert cells(found["day"]) == ["2020-01-01"] * 3


def test_text_keeps_its_offsets_from_utc(column):
    assert column(["2021-03-01T09:00-03:30", ""]).zone == "-03:30"
    found = column(["2021-07-01 12:00+02:00", "", "2021-01-01 06:00+01:00"])
    np.testing.assert_array_equal(found.local(), [18_809.5, np.nan, 18_628.25])


def test_tabs_and_line_ends_inside_quotes_are_no_separators(file):
    note = '"seen\nby\tphone"'
    assert cells(table(file("x,a,b,c", *[f"1,{note},{note},{note}"] * 4))["x"]) == ["1"] * 4


DOWNLOAD = [
    "Data extracted on 01/02/2024,,,,,,",
    "Dataset:,Unemployment,,,,,",
    "",
    "GEO,2019,,2020,,2021,",
    *(f"Land {k},{k}.5,p,{':' if k == 3 else k * k % 7},,{k * 2 + k % 3},e" for k in range(30)),
    "",
    "Special value",
    ":,not available",
    "Available flags:",
    "p,provisional",
]


def test_a_download_with_titles_flag_columns_and_a_key_runs_from_init(file, tmp_path):
    data, study = file(*DOWNLOAD), tmp_path / "study.toml"
    study.write_text(starter_study(data, study, "2021"), encoding="utf-8")
    rows = nr.Study.from_toml(study).run().record.rows
    assert (rows.read, rows.imputed) == (30, {"2020": 1})


def test_flags_after_numbers_need_their_option(column):
    texts = ["1.5 p", ": c", "2.0 ep", "..", "3", "4(P)", "[x]"]
    with pytest.raises(DataError, match=r'flags = \["\(P\)", "ep", "p"\]'):
        column(texts)
    assert cells(column(texts, flags=["(P)", "e", "p"])) == ["1.5", "NA", "2", "NA", "3", "4", "NA"]
    assert cells(column(["[a]", "[b]"])) == ["[a]", "[b]"]


def test_lines_of_metadata_below_the_names_get_one_exact_option(file, tmp_path):
    lines = ["Title,GDP", "CDID,ABMI", "Unit,m", "Release date,12-02-2024"]
    data = file(*lines, *(f"{1990 + k},{k * k}.5" for k in range(20)))
    with pytest.raises(DataError, match=r"header = \[1, 4\]"):
        table(data)
    text = starter_study(data, tmp_path / "study.toml", "GDP", {"header": [1, 4]})
    assert 'formula = "GDP ~' in text
    assert text.endswith("[read]\nheader = [1, 4]\n")


def test_init_takes_no_contact_detail_or_birth_date_for_a_clue(tmp_path):
    draw = np.random.default_rng(0)
    pd.DataFrame(
        {
            "y": draw.normal(size=60),
            "income": draw.integers(10_000, 99_999, 60),
            "zip": draw.integers(10_000, 99_999, 60),
            "contact": draw.integers(2e9, 9e9, 60),
            "DOB": pd.date_range("1950-01-01", periods=60, freq="100D"),
        }
    ).to_csv(data := tmp_path / "people.csv", index=False)
    text = starter_study(data, tmp_path / "study.toml", "y")
    assert 'formula = "y ~ income"' in text
    assert '# time = "COLUMN"' in text

"""Data that look like something else give the true values, or an error that says why not."""

import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from nestreport.data import Wanted, read_table
from nestreport.errors import DataError
from nestreport.spec.read import ReadOptions

CLASSES = Path(__file__).with_name("classes.rds")  # written by classes.R
X, TIME, GROUP = Wanted(["x"], False), Wanted(time="x"), Wanted(identifiers=["x"])


def cells(source, wanted=X, name="x", **options):
    column = read_table(source, ReadOptions(**options), wanted).table[name]
    return [column.text(value) for value in column.values]


@pytest.fixture
def text_file(tmp_path):
    def write(*texts, separator=","):
        path = tmp_path / "data.txt"
        path.write_text(f"x{separator}k\n" + "".join(f"{text}{separator}1\n" for text in texts))
        return path

    return write


@pytest.fixture
def workbook(tmp_path):
    def write(*values, change=lambda sheet: None, xml=("", "")):
        book = openpyxl.Workbook()
        for row in [("x", "k"), *((value, k) for k, value in enumerate(values))]:
            book.active.append(row)
        change(book.active)
        book.save(tmp_path / "draft.xlsx")
        path = tmp_path / "book.xlsx"
        with zipfile.ZipFile(tmp_path / "draft.xlsx") as old, zipfile.ZipFile(path, "w") as new:
            for name in old.namelist():
                content = (
                    old.read(name).decode().replace("<v></v>", "<v />").replace("<v/>", "<v />")
                )
                new.writestr(name, content.replace(*xml))
        return path

    return write


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("series", ["5", "6", "7"]),
        ("scaled", ["-1", "0", "1"]),
        ("weeks", ["7", "NA", "21"]),
        ("with_na", ["b", "NA", "a"]),
        ("age", ["30", "NA", "NA"]),
        ("sex", ["female", "male", "NA"]),
        ("code", ["m", "f", "NA"]),
    ],
)
def test_r_classes(name, expected):
    assert cells(CLASSES, Wanted([name], False), name) == expected


@pytest.mark.parametrize("name", ["lt", "wide", "twice"])
def test_r_columns_that_are_not_one_column(name):
    with pytest.raises(DataError, match=name):
        cells(CLASSES, Wanted([name], False), name)


@pytest.mark.parametrize(
    ("suffix", "display", "stored", "expected"),
    [
        ("dta", "%tdDD/NN/CCYY", 21915, "2020-01-01"),
        ("dta", "%tw", 3121, "2020-01-08"),
        ("dta", "%-tm", 721, "2020-02-01"),
        ("dta", "%ty", 2020, "2020"),
        ("sav", "MOYR8", 13_797_216_000, "2020-01-01"),
        ("sav", "DTIME11", 129_600, "1.5"),
        ("xpt", "MONYY7.", 21915, "2020-01-01"),
        ("xpt", "TIME8.", 129_600, "1.5"),
        ("xpt", "BEST12.", 21915, "21915"),
    ],
)
def test_display_formats(suffix, display, stored, expected, tmp_path):
    write = getattr(pyreadstat, f"write_{suffix.replace('xpt', 'xport')}")
    path = tmp_path / f"table.{suffix}"
    write(pd.DataFrame({"x": [stored, np.nan], "k": 1}), str(path), variable_format={"x": display})
    assert cells(path) == [expected, "NA"]


def test_value_labels_do_not_depend_on_which_codes_occur(tmp_path):
    def file(*codes):
        labels = {"x": {1: "low", 2: "high", 8: "other", 9: "other"}}
        path = tmp_path / "table.sav"
        pyreadstat.write_sav(pd.DataFrame({"x": codes}), str(path), variable_value_labels=labels)
        return path

    assert cells(file(1, 2, 9)) == ["low", "high", "other (9)"]
    assert cells(file(1, 2, 9), missing={"x": ["9"]}) == ["low", "high", "NA"]
    assert cells(file(1, 3), types={"x": "label"}) == ["low", "3"]  # as new data are read
    assert cells(file(1, 3), types={"x": ["3", "1"]}) == ["1", "3"]


@pytest.mark.parametrize("saved", ["<v />", "<v>0</v>"])
def test_a_formula_that_was_never_calculated(saved, workbook):
    path = workbook(1, "=B3*2", 3, xml=("<v />", saved))
    with pytest.raises(DataError, match=r"cell A3 .* never calculated"):
        cells(path)
    assert cells(path, Wanted(["k"], False), "k") == ["0", "1", "2"]


def test_a_calculated_formula(workbook):
    assert cells(workbook(1, "=B3*2", xml=("<v />", "<v>2</v>"))) == ["1", "2"]


def test_merged_cells(workbook):
    with pytest.raises(DataError, match="cell A3 is part of the merged cells A2:A3"):
        cells(workbook("a", None, "b", change=lambda sheet: sheet.merge_cells("A2:A3")))

    def add_note(sheet):
        sheet["A5"] = "Source: a survey"
        sheet.merge_cells("A5:B6")

    assert cells(workbook("a", "b", change=add_note), Wanted()) == ["a", "b"]


def test_hidden_rows_are_reported(workbook):
    path = workbook(4, 5, 6, change=lambda sheet: sheet.row_dimensions.group(3, hidden=True))
    assert "hides or filters out 1 row" in " ".join(
        map(str, read_table(path, ReadOptions(), X).notes)
    )


def test_stored_fractions_do_not_show_how_text_was_typed(workbook):
    with pytest.raises(DataError, match="cell A3"):
        cells(workbook(1.5, "2,500"))
    assert cells(workbook(1.5, "2,500"), decimal=",") == ["1.5", "2.5"]


@pytest.mark.parametrize("separator", "\t|")
def test_thousands_points_between_tabs(separator, text_file):
    with pytest.raises(DataError, match="two ways"):
        cells(text_file("987", "12.500", separator=separator))
    assert cells(text_file("0.987", "12.500", separator=separator)) == ["0.987", "12.5"]


def test_a_point_elsewhere_does_not_settle_a_comma_between_semicolons(tmp_path):
    (path := tmp_path / "data.csv").write_text("x;version\n1,234;1.5\n")
    with pytest.raises(DataError, match="two ways"):
        cells(path)


def test_a_missing_code_in_single_precision():
    assert cells(pd.DataFrame({"x": np.float32([1, -99.9])}), missing=["-99.9"]) == ["1", "NA"]


def test_ids_that_lost_digits(text_file, workbook):
    floats = [pd.DataFrame({"x": x}) for x in ([2.0**60, np.nan], np.float32([20_000_001, 1]))]
    cut = [4111111111111110, 4111111111111120]
    excel = [text_file(*map(str, cut)), workbook(*cut), pd.DataFrame({"x": cut})]
    for source in [
        text_file("1.23457E+17", "7"),
        workbook(1.23456789012345e18, 7),
        *floats,
        *excel,
    ]:
        with pytest.raises(DataError, match="lost its last digits"):
            cells(source, GROUP)
        assert len(cells(source, GROUP, types={"x": "label"})) == 2
    assert cells(text_file("1e+05", "1.2e+11"), GROUP) == ["100000", "120000000000"]
    intact = ["4111111111111110", "4111111111111121"]
    for source in text_file(*intact), pd.DataFrame({"x": list(map(int, intact))}):
        assert cells(source, GROUP) == intact


def test_one_column_of_decimal_commas(tmp_path):
    (path := tmp_path / "data.csv").write_text("x\n1,5\n2,75\n")
    with pytest.raises(DataError, match='separator = ";"` if that is one number'):
        cells(path)
    assert cells(path, separator=";") == ["1.5", "2.75"]


@pytest.mark.parametrize(
    "periods", [["wave 2", "wave 10"], ["Jan", "Feb"], ["Dec 2019", "Apr 2020"], ["9", "10"]]
)
def test_periods_ordered_by_the_alphabet(periods):
    frame = pd.DataFrame({"x": pd.Categorical(periods, ordered=True)})
    with pytest.raises(DataError, match=rf'alphabetical.*x = \["{periods[0]}", "{periods[1]}"\]'):
        cells(frame, TIME)
    assert cells(frame, TIME, types={"x": periods}) == periods


@pytest.mark.parametrize(
    "times", [["122019", "012020"], ["31012020", "01022020"], ["2020.9", "2020.1", "2020.11"]]
)
def test_dates_spelled_as_numbers_that_sort_wrongly(times, text_file):
    for source in (text_file(*times), pd.DataFrame({"x": map(float, times)})):
        with pytest.raises(DataError, match="time order"):
            cells(source, TIME)
        assert len(cells(source, TIME, types={"x": "number"})) == len(times)


@pytest.mark.parametrize(
    "times",
    [[201912, 202001], [20191231, 20200101], [2020.1, 2020.4], [41990, 42010], [2020.01, 2020.11]],
)
def test_numbers_that_sort_as_time_does(times):
    assert cells(pd.DataFrame({"x": times}), TIME) == list(map(str, times))


def test_two_digit_years_on_both_sides_of_1969(text_file):
    with pytest.raises(DataError, match="four digits"):
        cells(text_file("31/12/68", "31/12/69"))
    assert cells(text_file("31/12/99", "31/12/00")) == ["1999-12-31", "2000-12-31"]

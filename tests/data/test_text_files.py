"""A file as people save it gives the clean table, or an error whose remedy works."""

import random
import re
import tomllib

import numpy as np
import pytest

from nestreport.data import Wanted, read_table
from nestreport.errors import DataError, StudyError
from nestreport.spec.read import ReadOptions

CLEAN = "id,town,y\n007,Zürich,1.5\n7,Genève,-2\n12,None,\n13,Zürich,1234.25\n"
TABLE = {
    "id": ["007", "7", "12", "13"],
    "town": ["Zürich", "Genève", "None", "Zürich"],
    "y": ["1.5", "-2", "NA", "1234.25"],
}
STUDY = Wanted(names=["y", "town"], identifiers=["id"])
EVERYTHING = Wanted()


@pytest.fixture
def read(tmp_path):
    def read(content, wanted=EVERYTHING, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, ReadOptions(**options), wanted)

    return read


def spelled(reading):
    return {name: [c.text(value) for value in c.values] for name, c in reading.table.items()}


def column(*cells):
    return "x,k\n" + "".join(f'"{cell}",{k % 2}\n' for k, cell in enumerate(cells))


def numbered(header, quote=""):
    rows = CLEAN.splitlines()
    return "\n".join(
        [header + rows[0], *(f"{quote}{n}{quote},{r}" for n, r in enumerate(rows[1:]))]
    )


SAME = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "decomposed accents": CLEAN.replace("ü", "u\u0308", 1),
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "thousands": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " , "),
    "title": "Trial 4, final\n\nRows:,4\n" + CLEAN,
    "padded title": "Trial,,\n,,\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "column groups": "who,where,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n7", "\n\n  \n,,\n7") + ",,\n\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "trailing separators": CLEAN.replace("\n", ",\n").replace("y,", "y"),
    "short row": CLEAN.replace("None,", "None"),
    "header case": CLEAN.replace("id,town,y", "ID,Town,Y"),
    "NA": CLEAN.replace("None,", "None,NA"),
    "write.csv": numbered('"",', '"'),
    "write.table": numbered("", '"'),
    "saved twice": numbered("Unnamed: 0,"),
    "footnote": CLEAN + "\nAll weights in grams\nSource: a survey\n",
    "joined files": CLEAN.replace("12,", "id,town,y\n12,"),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_gives_the_clean_table(read, content):
    assert spelled(read(content, STUDY)) == TABLE


@pytest.mark.parametrize("word", ["€5", "Думу", "µg", "charset=cp1252 é"])
def test_utf8_is_never_taken_for_windows_1252(read, word):
    assert read(f"x,y\n{word},1\nb,2\nc,3\n").table["x"].levels.count(word) == 1


def test_notes_say_how_the_file_was_read(read):
    content = "Trial\n\n;Y;day\n1;1,5;31.01.2020\n\n2;NA;01.02.2020\n"
    assert tuple(map(str, read(content, Wanted(["y"])).notes)) == (
        "The file was read as UTF-8 text, with semicolons between columns.",
        "The column names are on line 3, and the reader skipped 1 other row above the data.",
        "The reader skipped 1 empty row among the data.",
        "Numbers have a decimal comma.",
        "The unnamed first column was taken for row numbers or row names, and left out.",
        'Some headers were read under another name: column 2 ("Y") as `y`.',
        "The text in `day` was read as dates, day first.",
        'Cells holding "NA" were read as missing: 1 in `y`.',
    )


def test_floats_are_read_exactly(read):
    values = np.random.default_rng(0).normal(size=2000) * 10.0 ** np.arange(-100, 100, 0.1)
    assert np.array_equal(read(column(*values.tolist())).table["x"].values, values)


@pytest.mark.parametrize(
    ("cells", "kind", "expected"),
    [
        (["1,234.5", "−2", "(3)", "4-", "１２"], "number", ["1234.5", "-2", "-3", "-4", "12"]),
        (["$1,200.50", "-$3"], "number", ["1200.5", "-3"]),
        (["12.3%", "0", "5 %"], "number", ["0.123", "0", "0.05"]),
        (["1.234", "NaN"], "number", ["1.234", "NA"]),
        (["true", "FALSE", ""], "logical", ["TRUE", "FALSE", "NA"]),
        (["T", "F"], "logical", ["TRUE", "FALSE"]),
        (["F", "F"], "label", ["F", "F"]),
        (["25-34", "75+", "0-39g/day"], "label", ["25-34", "75+", "0-39g/day"]),
        (["2020Q1", "2020Q2"], "label", ["2020Q1", "2020Q2"]),
        (["31/01/2020", "01/02/2020"], "date", ["2020-01-31", "2020-02-01"]),
        (["1/31/20", "2/1/20"], "date", ["2020-01-31", "2020-02-01"]),
        (
            ["2020/01/02", "2 Jan 2020", "January 2nd, 2020", "02jan2020"],
            "date",
            ["2020-01-02"] * 4,
        ),
        (["2020-01-02T13:30+01:00", "Thu, 2 Jan 2020 12:30 PM"], "date", ["2020-01-02T12:30"] * 2),
    ],
)
def test_cells(read, cells, kind, expected):
    reading = read(column(*cells))
    assert (reading.table["x"].kind, spelled(reading)["x"]) == (kind, expected)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2020Q2", "Q4 2019", "2020-q1"], ["2020-04-01", "2019-10-01", "2020-01-01"]),
        (["2020-03", "11/2019", "Jan 2020"], ["2020-03-01", "2019-11-01", "2020-01-01"]),
        (["2020-W05", "2020-W01"], ["2020-01-27", "2019-12-30"]),
        (["4Q19", "Q1 '20", "2020年7月"], ["2019-10-01", "2020-01-01", "2020-07-01"]),
        (["1999/00", "2010-11", "FY2012–2013"], ["1999-01-01", "2010-01-01", "2012-01-01"]),
        (["2010-11", "2011-12"], ["2010-11-01", "2011-12-01"]),
        (["Dec-19", "Jan-20"], ["2019-12-01", "2020-01-01"]),
        (["2020.1", "2020.10"], ["2020-01-01", "2020-10-01"]),
        (["12.2019", "1.2020"], ["2019-12-01", "2020-01-01"]),
        (["2020.25", "2019"], ["2020.25", "2019"]),
    ],
)
def test_time(read, cells, expected):
    assert spelled(read(column(*cells), Wanted(time="x")))["x"] == expected


@pytest.mark.parametrize(
    ("cells", "kind", "distinct"),
    [
        (["007", "7"], "label", 2),
        (["9007199254740993", "9007199254740992", ""], "label", 2),
        (["1.1", "1.10"], "label", 2),
        (["1", "2", "3a"], "label", 3),
        (["7", "7.0", "12"], "number", 2),
    ],
)
def test_identifiers_neither_merge_nor_split(read, cells, kind, distinct):
    ids = read(column(*cells), Wanted(identifiers=["x"])).table["x"]
    assert (ids.kind, len(ids.codes()[1])) == (kind, distinct)


def test_an_empty_row_of_a_lone_column_is_a_missing_value(read):
    assert spelled(read("value\n1\n\n3\n\n")) == {"value": ["1", "NA", "3"]}


def test_missing_words_replace_the_default_and_match_numbers(read):
    reading = read("country,y\nNA,-99.0\nZA,2\n", missing={"Country": [], "y": ["-99"]})
    assert spelled(reading) == {"country": ["NA", "ZA"], "y": ["NA", "2"]}


def test_declared_types(read):
    types = {"zip": "label", "day": "date", "dose": ["low", "high"], "absent": "label"}
    reading = read("zip,day,dose\n02134,43831,high\n10001,20200102,low\n", types=types)
    assert spelled(reading)["zip"] == ["02134", "10001"]
    assert spelled(reading)["day"] == ["2020-01-01", "2020-01-02"]
    assert reading.table["dose"].values.tolist() == [1, 0]


TOTALS = "g,x\na,1\nb,2\nc,4\nd,8\n"
# The content, what the message must say, and column x under each option that it offers.
AMBIGUOUS = {
    "day or month": (
        column("01/02/2020", "01/03/2020"),
        '"01/02/2020" in line 2, column 1',
        ["2020-02-01 2020-03-01", "2020-01-02 2020-01-03", "01/02/2020 01/03/2020"],
    ),
    "half-converted dates": (
        column("2020-01-02", "13/01/2020"),
        "may have swapped",
        ["2020-01-02 2020-01-13", "2020-01-02 13/01/2020"],
    ),
    "stray word": (
        'x,k\n1,"two\nlines"\n\nNA,b\nn/a,c\n3,d\n',
        '"n/a" in line 6, column 1',
        ["1 NA NA 3", "1 NA n/a 3"],
    ),
    "stray among dates": (
        column("2020-01-02", "2020-02-30", "2020-01-03"),
        "not a date",
        ["2020-01-02 NA 2020-01-03", "2020-01-02 2020-02-30 2020-01-03"],
    ),
    "case": (column("Yes", "yes", "yes"), "line 3, column 1", ["yes yes yes", "Yes yes yes"]),
    "thousands point": ("x;k\n1.234;a\n12;b\n", "two ways", ["1.234 12", "1234 12"]),
    "thousands comma": (column("1,234", "12"), "two ways", ["1234 12", "1.234 12"]),
    "two marks": ('x,k\n"1,5",0.5\n"2,5",1.5\n', "decimal point", ["1.5 2.5", "1,5 2,5"]),
    "two units": (column("5%", "0.5"), "one unit", ["5% 0.5"]),
    "infinite": (column("1", "-Inf"), "infinite in line 3", ["1 NA"]),
    "same header": ("x,x\n1,2\n", "Columns 1 and 2", ["1"]),
    "no header": ("x,,k\n1,2,3\n", "Column 2 has no name", ["1"]),
    "units row": ("x,k\nkg,cm\n1,2\n3,4\n", "line 2", [None, None, "1 3"]),
    "totals": (TOTALS + "Total,15\n", "line 6, column 1", ["1 2 4 8", "1 2 4 8 15"]),
    "unlabelled totals": (TOTALS + ",15\n", "sum of", ["1 2 4 8", "1 2 4 8 15"]),
    "totals first": ("g,x\nTotal,3\na,1\nb,2\n", "line 2", ["1 2", "3 1 2"]),
    "subtotals": (
        "g,x\na,1\nb,2\nTotal,3\na,4\nb,5\nTotal,9\n",
        "line 4 and line 7",
        ["1 2 4 5", "1 2 3 4 5 9"],
    ),
}


@pytest.mark.parametrize(("content", "cause", "results"), AMBIGUOUS.values(), ids=AMBIGUOUS)
def test_each_option_offered_settles_the_ambiguity(read, content, cause, results):
    with pytest.raises(DataError, match=re.escape(cause)) as caught:
        read(content)
    offers = re.findall(r"`\[read\] (.+?)`", str(caught.value))
    for offer, expected in zip(offers, results, strict=True):
        if expected:
            assert spelled(read(content, **tomllib.loads(offer)))["x"] == expected.split()


def test_a_level_called_total_is_data(read):
    assert read("g,x\nTotal,1\nPartial,5\nPartial,2\nTotal,4\n").table.n_rows == 4


def test_faults_in_unused_columns_never_stop_the_reading(read):
    content = "y,a,b,c,d,d,,e\n1,01/02/2020,1,Up,1,1,1,inf\n2,01/03/2020,?,up,2,2,2,1\n"
    reading = read(content, Wanted(["y"], everything=False))
    assert list(reading.table) == ["y", "a", "b", "c", "e"]
    assert list(reading.doubts) == ["a", "b", "c"]


def test_case_is_matched_only_where_one_header_fits(read):
    assert list(read("AGE,Age,Sex\n1,2,3\n", Wanted(["age", "sex"])).table) == ["AGE", "Age", "sex"]


@pytest.mark.parametrize(
    ("content", "wanted", "message"),
    [
        ("", EVERYTHING, "empty"),
        ("x,y\n", EVERYTHING, "no data below"),
        ("1,2\n3,4\n", EVERYTHING, "not column names"),
        ("x,y\n1,2\n3,4,5\n6,7\n", EVERYTHING, "Line 3 has 3 cells"),
        ("id,y\n1,2,5\n2,3,5\n", Wanted(["y"]), "Line 2 has 3 cells"),
        ('x,y\n1,"a\n2,b\n', EVERYTHING, "line 2 opens a quotation"),
        ("x y\n1 2\n", Wanted(["y"]), "separator"),
        ("x,y\n1,2\n".encode("utf-16-le"), EVERYTHING, "encoding"),
        (b"x,y\n\x81\x8d,2\n", EVERYTHING, "encoding"),
        (b"PK\3\4", EVERYTHING, "not a text file"),
        (column("spring", "autumn"), Wanted(time="x"), "time order"),
        (column("Jan-20", "Jan-21", "Feb-01"), Wanted(time="x"), "time order"),
        (column("1", "2", "."), Wanted(identifiers=["x"]), "not a number"),
        (column(*(f"{n} kg" for n in range(30))), EVERYTHING, "not a number"),
    ],
)
def test_refusals(read, content, wanted, message):
    with pytest.raises(DataError, match=message):
        read(content, wanted)


def test_what_write_table_saves_by_default(read):
    reading = read('"town" "y"\n"1" "Bath, Avon" 1.5\n"2" "St Ives, Cornwall" NA\n')
    assert spelled(reading) == {"town": ["Bath, Avon", "St Ives, Cornwall"], "y": ["1.5", "NA"]}


@pytest.mark.parametrize("guarded", ['="{}"', "'{}"])
def test_measurements_guarded_from_a_spreadsheet_do_not_become_levels(read, guarded):
    with pytest.raises(DataError, match="not a number"):
        read("x,k\n" + "".join(f"{guarded.format(k / 8)},1\n" for k in range(30)))


def test_given_encoding_and_separator(read):
    reading = read("x y\nŁódź 2\n".encode("cp1250"), encoding="cp1250", separator=" ")
    assert spelled(reading) == {"x": ["Łódź"], "y": ["2"]}
    with pytest.raises(StudyError, match="encoding"):
        ReadOptions(encoding="hex")


def test_any_text_gives_a_table_or_a_data_error(read):
    pieces = [
        *',,,,;\t"\n\n\n\n\r .-%(',
        "x",
        "y",
        "1",
        "20",
        "2020",
        "/",
        "NA",
        "Total",
        "é",
        "Q",
        "jan",
    ]
    choices = [{}, {}, {"header": 2}, {"header": [1, 2]}, {"totals": "drop"}, {"case": "merge"}]
    choices += [{"types": {"x": kind}} for kind in ("number", "date", "logical", "label", ["1"])]
    studies = [EVERYTHING, Wanted(["y"], False, time="x"), Wanted(["y"], identifiers=["x"])]
    draw, tables = random.Random(0), 0
    for _ in range(1500):
        content = draw.choice(["", "x,y\n"]) + "".join(draw.choices(pieces, k=draw.randrange(25)))
        try:
            table = read(content, draw.choice(studies), **draw.choice(choices)).table
        except DataError:
            continue
        assert all(len(column.values) == table.n_rows > 0 for column in table.values())
        tables += 1
    assert tables > 100

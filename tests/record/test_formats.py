"""What is saved today must open tomorrow, and what is damaged must say so."""

import json
import random
import shutil
import tomllib
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

import jsonschema
import numpy as np
import pandas as pd
import pytest
from record.make_schemas import FOLDER, schemas
from verify.kinds import command, edit_json, panel, places, tuned

import nestreport as nr
from nestreport.record.files import digest
from nestreport.record.loading import checksum, load_unchecked
from nestreport.record.tables import read_table, table_hash, write_table
from nestreport.spec import limits

SAVED = Path(__file__).parent / "format_1"
ODD_VALUES = [None, True, -1, 0, 10**30, 1e308, "", "x", "../../x", [], [[]], {}, {"a": None}]


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(SAVED / "run", tmp_path / "run")


def test_a_format_1_run_opens_predicts_and_renders(tmp_path):
    result, expected = nr.load(SAVED / "run"), read_table(SAVED / "predicted.csv")["predicted"]
    np.testing.assert_allclose(result.predict(SAVED / "data.csv"), expected, rtol=1e-12)
    page = result.report(tmp_path / "report.html").read_text()
    assert all(text in page for text in ("as locked", "found no leakage", "1 assessment"))


def test_the_published_schemas_are_current():
    for name, schema in schemas().items():
        published = json.loads((FOLDER / f"{name}.json").read_bytes())
        assert published == schema, "run tests/record/make_schemas.py"


def test_the_schemas_fit_real_files(tmp_path):
    tuned().run(panel(), out=tmp_path).assess(panel(1))
    found = {name: jsonschema.Draft202012Validator(one) for name, one in schemas().items()}
    record = json.loads((tmp_path / "record.json").read_bytes())
    found["record"].validate(record)
    found["assessment"].validate(json.loads((tmp_path / "assessment-1.json").read_bytes()))
    examples = list(Path(str(files("nestreport_examples"))).glob("*/study.toml"))
    studies = [tomllib.loads(file.read_text("utf-8")) for file in examples]
    for study in [record["study"], {"formula": "y ~ x", "outer": "kfold"}, *studies]:
        found["study"].validate(json.loads(json.dumps(study, default=str)))
    assert examples and not found["record"].is_valid(record | {"estimate": 1})
    for fault in ({"sed": 1}, {"seed": -1}, {"outer": {"scheme": "kfold", "folds": 1}}):
        assert not found["study"].is_valid({"formula": "y ~ x", **fault})


def test_tables_keep_every_bit_and_every_label(tmp_path):
    labels = ["=1+1", "'a", "007", "NA", "", " b ", "two\r\nlines", '"', "2020-01-01", "-é"]
    draws = np.random.RandomState(0).normal(size=10)
    table = pd.DataFrame(
        {"group": labels, "x": draws * 10.0 ** np.arange(-250, 250, 50), "none": np.nan}
    )
    write_table(table, tmp_path / "t.csv")
    assert table_hash(read_table(tmp_path / "t.csv")) == table_hash(table)
    assert "\n'=1+1," in (tmp_path / "t.csv").read_text("utf-8")


def test_whole_floats_stay_floats_and_gaps_stay_empty(tmp_path, monkeypatch):
    monkeypatch.setattr("nestreport.record.tables._WRITTEN_ROWS", 2)
    columns = {
        "a,b": [1.0, -np.inf, 1e20],
        "fold": pd.array([1, None, 3]),
        "group": ["x,y", None, "z"],
    }
    write_table(pd.DataFrame(columns), tmp_path / "t.csv")
    lines = ['"a,b",fold,group', '1.0,1,"x,y"', "-inf,,", "1e+20,3,z", ""]
    assert (tmp_path / "t.csv").read_bytes().decode().split("\r\n") == lines


@pytest.mark.parametrize(
    "name", ["record.json", "model.json", "predictions.csv", "assessment-1.json"]
)
def test_a_truncated_file_is_named(run, name, capsys):
    (run / name).write_bytes((run / name).read_bytes()[:200])
    assert command("report", run, "--to", run / "report.html") == 2
    assert f"{name} is damaged" in capsys.readouterr().err


def test_a_newer_format_asks_for_an_upgrade(run):
    (run / "record.json").write_text('{"format": 3, "anything": "else"}')
    with pytest.raises(nr.NestreportError, match=r"format 3, which is newer.*Upgrade"):
        nr.load(run)


def test_the_size_limit_holds_for_reading_and_writing(run, monkeypatch):
    with (run / "record.json").open("ab") as file:
        file.truncate(limits.RECORD_BYTES + 1)  # sparse
    with pytest.raises(nr.NestreportError, match="past the limit"):
        nr.load(run)
    monkeypatch.setattr(limits, "RECORD_BYTES", 1000)
    with pytest.raises(nr.NestreportError, match="past the limit"):
        tuned().run(panel(), out=run / "new")


@pytest.mark.parametrize("text", ["", "[]", "[" * 100_000, '{"format": NaN}', '{"a": "\\ud800"}'])
def test_what_is_not_a_record(run, text):
    (run / "record.json").write_text(text)
    with pytest.raises(nr.NestreportError, match="damaged"):
        nr.load(run)


def test_a_record_cannot_name_a_file_to_read(run):
    (run.parent / "private.csv").write_text("secret\n1\n")
    edit_json(run / "record.json", ["hashes"], lambda hashes: hashes | {"../private": "0"})
    assert "../private" not in load_unchecked(run).tables


def mutated(content, name, chance):
    if not name.endswith(".json") or chance.random() < 0.15:
        at = chance.randrange(len(content))
        filler = chance.choice([b"", b"\x00", b"\xff", b'"', b",", b"\n", b"-", b"1e999", b"x"])
        return content[:at] + filler + content[at + chance.choice([0, 1, 50, len(content)]) :]
    keys = part = json.loads(content)
    depth = chance.randint(1, 5)
    *parents, last = chance.choice([steps for steps, _ in places(keys) if len(steps) <= depth])
    for step in parents:
        part = part[step]
    if chance.random() < 0.2:
        del part[last]
    else:
        part[last] = chance.choice(ODD_VALUES)
    return json.dumps(keys).encode()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("count", [50, pytest.param(1000, marks=pytest.mark.slow)])
def test_any_damage_gives_a_result_or_our_own_error(run, count):
    chance, opened, new = random.Random(count), 0, panel().head()
    saved = {file.name: file.read_bytes() for file in sorted(run.iterdir())}
    for _ in range(count):
        name = chance.choice(["record.json"] * 12 + ["model.json"] * 5 + list(saved))
        (run / name).write_bytes(mutated(saved[name], name, chance))
        if name == "model.json":  # as a forger would, so that the model itself is read
            with suppress(ValueError):
                forged = digest(json.loads((run / name).read_bytes()))
                edit_json(run / "record.json", ["hashes", "model"], lambda _, new=forged: new)
        with suppress(ValueError):  # and so that the record is
            (run / "checksum.txt").write_text(
                checksum(json.loads((run / "record.json").read_bytes()))
            )
        with suppress(nr.NestreportError):
            result = nr.load(run)
            opened += bool(repr(result))
            result.predict(new)
        with suppress(nr.NestreportError):
            repr(nr.verify(run))
        for restored in (name, "record.json", "checksum.txt"):
            (run / restored).write_bytes(saved[restored])
    assert count / 20 < opened < count * 0.8

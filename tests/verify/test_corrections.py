"""A correction explains an old run's differences where it can reach, and nowhere else."""

import json
import shutil
from pathlib import Path

import pytest
from verify.kinds import command, edit_json

import nestreport as nr
from nestreport.record.loading import checksum
from nestreport.verify.corrections import CORRECTIONS, Correction

KINDS = Path(__file__).parents[1] / "record" / "format_1" / "kinds"
DATA = KINDS / "data.csv"


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(KINDS / "gamma", tmp_path / "run")


@pytest.fixture
def correct():
    real = list(CORRECTIONS)
    yield lambda applies=True, **reach: CORRECTIONS.append(
        Correction("limits", "They were wrong.", lambda _: applies, **reach)
    )
    CORRECTIONS[:] = real


def forge(folder, steps, change):
    edit_json(folder / "record.json", steps, change)
    keys = json.loads((folder / "record.json").read_text())
    (folder / "checksum.txt").write_text(checksum(keys))


def test_a_corrected_figure_is_named_and_excuses_no_other(old, correct):
    correct(facts=("diagnostics.bands.*.observed",))
    assert nr.verify(old, DATA)
    forge(old, ["diagnostics", "bands", 0, "observed"], lambda value: value + 1)
    for found in (nr.verify(old, DATA), nr.verify(old)):
        assert (found.status, found.corrections) == ("could not verify", ["limits"])
        assert "limits: They were wrong." in found.cause
    assert command("verify", old) == 3
    forge(old, ["diagnostics", "bands", 0, "predicted"], lambda value: value + 1)
    assert nr.verify(old, DATA).status == "mismatch"


def test_a_correction_reaches_only_its_studies_and_stages(old, correct):
    forge(old, ["estimate", "value"], lambda value: value + 1)
    correct(applies=False, facts=("estimate",), since="data")
    assert nr.verify(old, DATA).status == "mismatch"
    correct(since="inner scores")
    assert nr.verify(old, DATA).corrections == ["limits"]
    assert nr.verify(old, KINDS / "later.csv").stage == "data"


def test_a_correction_does_not_excuse_an_edit_that_the_checksum_shows(old, correct):
    correct(facts=("estimate",))
    edit_json(old / "record.json", ["estimate", "value"], lambda value: value + 1)
    assert nr.verify(old, DATA).status == "mismatch"


def without(code):
    return lambda checks: [one for one in checks if one["code"] != code]


@pytest.mark.parametrize(
    ("steps", "change", "status"),
    [
        (["checks"], without("no_skill"), "mismatch"),
        (["checks"], without("hidden_groups"), "mismatch"),
        (["estimate"], lambda keys: {k: v for k, v in keys.items() if k != "lower"}, "mismatch"),
        (["diagnostics"], lambda _: {}, "mismatch"),
        (["final", "formula"], lambda _: "w ~ x + z", "mismatch"),
        (["protocol", "outer", "phrase"], lambda _: "50-fold cross-validation", "mismatch"),
        (["protocol", "outer", "phrase"], lambda _: "holdout validation", "mismatch"),
        (["refit", "final"], lambda text: text.replace("96", "960"), "mismatch"),
        (["refit", "final"], lambda _: "It had 960 rows.", "could not verify"),
        (["refit", "final"], lambda _: "It had 96 rows.", "verified"),
    ],
)
def test_an_old_record_is_held_to_every_fact_that_it_had(old, steps, change, status):
    forge(old, steps, change)
    found = nr.verify(old, DATA)
    assert found.status == status, found
    assert not found or any("worded otherwise" in text for text in found.not_compared)


def test_the_manual_lists_every_correction():
    rows = (Path(__file__).parents[2] / "docs" / "upgrading.md").read_text()
    rows = rows.partition("## Changed defaults")[0].splitlines()
    listed = [row.split("|")[1].strip() for row in rows if row.startswith("| ")]
    assert sorted(listed) == sorted(["Correction", *(one.name for one in CORRECTIONS)])

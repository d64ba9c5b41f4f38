import shutil
import subprocess
import sys
from contextlib import suppress
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from verify.kinds import (
    KINDS,
    STUDY_FILE,
    command,
    each_kind,
    edit_json,
    panel,
    places,
    project,
    tuned,
)

import nestreport as nr
from nestreport.models.ets import ETSLearner
from nestreport.record.loading import load_run
from nestreport.record.public import public_record
from nestreport.record.schema import Record
from nestreport.record.tables import read_table
from nestreport.verify.comparison import Comparison
from nestreport.verify.verdict import MismatchError, Verification

EXAMPLES = [one for one in files("nestreport_examples").iterdir() if (one / "study.toml").is_file()]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    KINDS["grouped"]().run(panel(), out=folder)
    return folder


@pytest.fixture
def run(original, tmp_path):
    return shutil.copytree(original, tmp_path / "run")


@each_kind
def test_every_kind_of_study_verifies_with_and_without_data(kind, tmp_path):
    KINDS[kind]().run(panel(), out=tmp_path)
    for found in (nr.verify(tmp_path, panel()), nr.verify(tmp_path)):
        assert found.status == "verified", found
    assert "nothing was refitted" in found.not_compared[0]


@pytest.mark.parametrize("suffix", ["csv", "excel", "parquet"])
def test_the_same_table_verifies_in_any_format(run, tmp_path, suffix):
    file = tmp_path / f"data.{suffix.replace('excel', 'xlsx')}"
    getattr(panel(), f"to_{suffix}")(file, index=False)
    assert nr.verify(run, file)


def test_other_columns_and_their_order_do_not_change_the_dot(tmp_path):
    data = panel()[["y", "x", "t", "arm", "z"]]
    models = {"one": nr.GLM("~ z"), "all": nr.GLM()}
    tuned("y ~ . - t", models=models).run(data, out=tmp_path / "run")
    other = panel().drop(columns="t").iloc[:, ::-1].assign(stray=["oops", *range(127)])
    other.to_csv(tmp_path / "other.csv", index=False)
    assert nr.verify(tmp_path / "run", tmp_path / "other.csv")


def test_reading_options_go_with_the_file(tmp_path):
    panel().to_csv(tmp_path / "a.csv", sep=";", decimal=",", index=False)
    tuned(read={"separator": ";", "decimal": ","}).run(tmp_path / "a.csv", out=tmp_path / "run")
    panel().to_csv(tmp_path / "b.tsv", sep="\t", index=False)
    panel().to_csv(tmp_path / "c.csv", index=False)
    assert nr.verify(tmp_path / "run", tmp_path / "b.tsv")
    assert nr.verify(tmp_path / "run", tmp_path / "c.csv", read={})


def test_an_order_of_labels_is_restored_or_asked_for(tmp_path):
    order = ["low", "mid", "high"]
    tuned().run(panel().astype({"arm": pd.CategoricalDtype(order)}), out=tmp_path / "few")
    assert nr.verify(tmp_path / "few", panel())
    many = panel().assign(arm=lambda data: "k" + data["t"].astype(str))
    order = sorted(set(many["arm"]), reverse=True)
    tuned().run(many.astype({"arm": pd.CategoricalDtype(order)}), out=tmp_path / "many")
    found = nr.verify(tmp_path / "many", many)
    assert found.status == "could not verify" and "`arm` has the recorded values" in found.cause
    assert nr.verify(tmp_path / "many", many, read={"types": {"arm": order}})


@pytest.mark.parametrize(("column", "value"), [("z", 0.5), ("y", 0.5), ("w", 1), ("site", "s0")])
def test_one_changed_cell_is_named(run, column, value):
    data = panel()
    data.loc[40, column] = value
    found = nr.verify(run, data)
    assert (found.status, found.stage) == ("mismatch", "data")
    assert f"values of `{column}` in" in found.cause and "data row 41." in found.cause


def test_other_faults_of_the_data(run):
    assert nr.verify(run, panel().assign(visits=0))
    assert "read 128 rows" in nr.verify(run, panel().iloc[1:]).cause
    assert "original order" in nr.verify(run, panel().iloc[::-1]).cause
    assert "used `z`, which" in nr.verify(run, panel().drop(columns="z")).cause


@pytest.mark.parametrize(
    ("name", "column", "stage"),
    [
        ("predictions", "predicted", "predictions"),
        ("model_predictions", "predicted", "predictions"),
        ("inner_scores", "score", "inner scores"),
        ("blocks", "outer", "splits"),
    ],
)
def test_one_changed_stored_value_is_named(run, name, column, stage):
    table = read_table(run / f"{name}.csv")
    table.loc[5, column] += 1
    table.to_csv(run / f"{name}.csv", index=False)
    found = nr.verify(run, panel())
    assert found.stage == stage and f"line 7 of {name}.csv" in found.cause
    found = nr.verify(run)
    assert found.stage == stage and f"{name}.csv" in found.cause


def test_a_change_within_the_tolerance_still_breaks_the_hash(run):
    table = read_table(run / "predictions.csv")
    table.loc[0, "predicted"] += 1e-12
    table.to_csv(run / "predictions.csv", index=False)
    assert "do not match their hash" in nr.verify(run, panel()).cause


@pytest.mark.parametrize(
    ("steps", "value", "stage", "said"),
    [
        (["estimate", "upper"], 9.5, "reported figures", "`estimate.upper` is recorded as 9.5"),
        (["comparisons", 0, "p_value"], 0.04, "reported figures", "`comparisons[0].p_value`"),
        (["outer_folds", 2, "inner_score"], 0.1, "reported figures", "`outer_folds[2].inner_sc"),
        (["outer_folds", 1, "params"], {"penalty": 7}, "choices", "Outer fold 1"),
        (["study", "seed"], 3, "record", "was edited"),
    ],
)
def test_one_changed_figure_is_named(run, steps, value, stage, said):
    edit_json(run / "record.json", steps, lambda _: value)
    for found in (nr.verify(run, panel()), nr.verify(run)):
        assert (found.status, found.stage) == ("mismatch", stage) and said in found.cause


def test_without_data_any_other_edit_breaks_the_checksum(run):
    edit_json(run / "record.json", ["fits", "inner"], lambda count: count + 1)
    assert "edited after the run" in nr.verify(run).cause


def test_every_number_in_the_record_is_compared(original):
    run = load_run(original)
    keys, checked = run.record.model_dump(mode="json"), 0
    numbers = [(steps, old) for steps, old in places(keys) if type(old) in (int, float)]
    shapes = {tuple(s for s in steps if isinstance(s, str)): (steps, old) for steps, old in numbers}
    for (*parents, last), old in shapes.values():
        if (parents or [last])[0] in ("study", "format", "first_format"):
            continue
        part = keys
        for step in parents:
            part = part[step]
        part[last] = old + 1 if type(old) is int else old * 1.001 + 1e-6
        edited, part[last] = type(run)(Record.model_validate(keys), {}, {}), old
        with pytest.raises(MismatchError, match=str(last)):
            Comparison(
                edited, type(run)(run.record, {}, {}), Verification(tolerance=1e-6), ""
            ).figures()
        checked += 1
    assert checked > 150


def test_another_version_is_listed_and_excuses_nothing(run):
    edit_json(run / "record.json", ["versions", "nestreport"], lambda _: "0.0.1")
    found = nr.verify(run, panel())
    assert found and found.versions == {"nestreport": ("0.0.1", nr.__version__)}
    edit_json(run / "record.json", ["protocol", "outer", "phrase"], lambda _: "50-fold splits")
    assert "`protocol.outer.phrase` is recorded" in nr.verify(run, panel()).cause


def own_study(power=2):
    return tuned(
        "y ~ bend(x) + z",
        functions={"bend": lambda x: x**power},
        loss=nr.Metric(lambda y, p: np.abs(y - p).max(), name="worst", higher_is_better=False),
        models={"piped": nr.Estimator(make_pipeline(Ridge())), "plain": nr.GLM()},
        outer=KFold(3),
    )


def test_a_mismatch_says_when_another_processor_could_explain_it(run, tmp_path, monkeypatch):
    KINDS["ets"]().run(panel(), out=tmp_path / "ets")
    exact = ETSLearner.forecast
    monkeypatch.setattr(ETSLearner, "forecast", staticmethod(lambda *x: exact(*x) * (1 + 1e-5)))
    found = nr.verify(tmp_path / "ets", panel())
    assert found.status == "mismatch" and "`ets` can differ slightly between" in found.cause
    assert nr.verify(tmp_path / "ets", panel(), tolerance=0.01)
    edit_json(run / "record.json", ["estimate", "value"], lambda value: value + 1)
    assert "processor" not in nr.verify(run, panel()).cause


def test_the_authors_code_must_be_supplied(tmp_path):
    own_study().run(panel(), out=tmp_path)
    for data in (panel(), None):
        found = nr.verify(tmp_path, data)
        assert found.status == "could not verify" and "the measure worst" in found.cause
        assert nr.verify(tmp_path, data, study=own_study())
    assert nr.verify(tmp_path, panel(), study=own_study(3)).stage == "inner scores"
    assert nr.verify(tmp_path, panel(), study=tuned()).status == "could not verify"
    assert command("verify", tmp_path) == 3


def test_a_record_imports_nothing_unless_allowed(tmp_path, monkeypatch, capsys):
    (tmp_path / "strangers.py").write_text("from sklearn.linear_model import Ridge")
    monkeypatch.syspath_prepend(tmp_path)
    study = project(tmp_path, f'{STUDY_FILE}[models.s]\ntype="estimator"\nclass="strangers.Ridge"')
    run, data, allow = tmp_path / "run", tmp_path / "data.csv", "--allow-import=strangers"
    assert command("run", study, "--out", run, "--no-report") == 2
    assert command("run", study, "--out", run, "--no-report", allow) == 0
    del sys.modules["strangers"]
    assert command("verify", run, "--data", data) == 3
    assert "strangers" not in sys.modules
    assert command("verify", run, "--data", data, allow) == 0
    assert "no signature" in " ".join(capsys.readouterr().out.split())
    del sys.modules["strangers"]


@pytest.mark.slow
@pytest.mark.parametrize("first", ["pass", "import nestreport.verify.audit", "nr.Study"])
def test_verify_is_callable_whatever_was_imported_first(first, original):
    code = f"import nestreport as nr; {first}; assert nr.verify({str(original)!r})"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_help_waits_for_no_heavy_import():
    code = "from nestreport.cli import main; main()"
    words = [sys.executable, "-X", "importtime", "-c", code, "--help"]
    shown = subprocess.run(words, capture_output=True, text=True, check=True)
    assert "verify" in shown.stdout and "typer" in shown.stderr
    assert not any(name in shown.stderr for name in ("pandas", "numpy", "pydantic"))


@pytest.mark.slow
@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_every_example_verifies_from_its_pdf(example, tmp_path):
    study = nr.Study.from_toml(example / "study.toml")
    found = nr.verify(study.run().report(tmp_path / "report.pdf"), study.data)
    assert found, found


def test_what_no_rerun_can_confirm_is_named(run):
    edit_json(run / "record.json", ["study", "document", "approved_by"], lambda _: "Anyone")
    for found in (nr.verify(run, panel()), nr.verify(run)):
        assert found and "the title and the author's statements" in found.not_compared


def test_every_hash_in_a_pdf_is_compared_or_named(original):
    run = load_run(original)
    for name in run.record.hashes:
        keys = public_record(run.record)
        keys["hashes"][name] = "0" * 64
        found = Verification(tolerance=1e-6)
        with suppress(MismatchError):
            Comparison(type(run)(Record.model_validate(keys), {}, {}), run, found, "").everything()
            assert found.not_compared, name

"""What the first release stored still loads, predicts, renders and verifies."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from verify.kinds import command

import nestreport as nr

SAVED = Path(__file__).parent / "format_1"
KINDS = SAVED / "kinds"
DATA, LATER = KINDS / "data.csv", KINDS / "later.csv"
NAMES = sorted(study.stem for study in KINDS.glob("*.toml"))
each_kind = pytest.mark.parametrize("name", NAMES)
CORRECTED = {"cox": ["survival summaries"]}  # run → the corrections that keep it from verifying


def test_every_family_and_model_type_is_there():
    runs = [SAVED / "run", *(KINDS / name for name in NAMES)]
    studies = [nr.load(run).record.study for run in runs]
    assert len({study["family"] for study in studies}) == 9
    assert len({model["type"] for study in studies for model in study["models"].values()}) == 9


@each_kind
def test_it_predicts_what_it_did(name):
    history = DATA if name in ("lags", "last_value") else None
    predicted = nr.load(KINDS / name, data=DATA).predict(LATER, history=history)
    expected = pd.read_csv(KINDS / f"{name}.csv").drop(columns="row")
    np.testing.assert_allclose(np.asarray(predicted).reshape(expected.shape), expected, rtol=1e-9)


@each_kind
def test_it_verifies(name):
    rerun, recomputed = (nr.verify(KINDS / name, data) for data in (DATA, None))
    assert sorted(rerun.corrections) == sorted(CORRECTED.get(name, [])), rerun
    assert set(recomputed.corrections) <= set(rerun.corrections), recomputed
    for found in (rerun, recomputed):
        assert found.status == ("could not verify" if found.corrections else "verified"), found


@pytest.mark.parametrize(
    "name", [pytest.param(k, marks=[pytest.mark.slow] * (k not in ("cox", "lags"))) for k in NAMES]
)
def test_it_renders_with_its_lock_and_assessment(name, tmp_path):
    result = nr.load(KINDS / name)
    page = result.report(tmp_path / "report.html").read_text()
    assert all(text in page for text in (result.record.run_id, "as locked", "later.csv"))


@each_kind
def test_its_lock_still_holds(name, tmp_path):
    for file in [DATA, *KINDS.glob(f"{name}.*")]:
        shutil.copy(file, tmp_path)
    record = nr.Study.from_toml(tmp_path / f"{name}.toml").run().record
    assert (record.lock.departures, record.lock.earlier_runs) == ([], 1)
    assert record.estimate.value == pytest.approx(nr.load(KINDS / name).estimate.value, rel=1e-6)


@pytest.mark.slow
def test_its_pdf_verifies():
    assert command("verify", KINDS / "cox.pdf", "--data", DATA) == 3 * ("cox" in CORRECTED)


@pytest.mark.parametrize("suffix", ["html", "tex"])
def test_an_organisations_template_reads_what_it_did(suffix, tmp_path):
    result = nr.load(SAVED / "run")
    page = result.report(tmp_path / f"report.{suffix}", template=SAVED / "template").read_text()
    expected = ["Model dossier", "All 60 rows are confidential", "Outer: 3-fold"]
    if suffix == "html":
        expected += ["Loss: mean squared error", "Refit: The final model came from", "#005a43"]
    assert [text for text in expected if text not in page] == []

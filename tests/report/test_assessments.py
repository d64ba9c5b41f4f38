"""What a report says of assessments, and what its PDF holds of them."""

import json
from dataclasses import replace

import pytest
from pypdf import PdfReader
from report.test_content import sections
from sklearn.metrics import roc_auc_score
from verify.test_assessment import DEVELOPED, LATER, patients, predicted, study

import nestreport as nr
from nestreport import report
from nestreport.record.public import printable_assessments
from nestreport.record.results import stated

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
WARDS = LATER.assign(ward=["tiny"] * 3 + ["next"] * 20 + list(LATER["ward"][23:]))


@pytest.fixture(scope="module")
def result():
    made = study().run(DEVELOPED)
    made.assess(patients(2), by="sex")
    made.assess(WARDS, by="ward")
    made.assess(LATER.drop(columns="ill"))
    return made


def test_page_one_and_the_manuscript_give_the_latest_with_outcomes(result):
    found, latest = sections(result._run), result._run.assessments[1]
    for text in (found["summary"], found["methods"]):
        assert stated(latest.metrics["log_loss"]) in text and "number 2 of 3 assessments" in text
        assert "The latest, of 600 rows without outcomes, warned of predictions or inputs" in text
    assert "a missed acceptance threshold; miscalibration" in found["summary"]
    assert "misses the acceptance threshold of at least 0.95" in found["methods"]
    assert "was not measured" not in found["final"]
    alone = sections(replace(result._run, assessments=result._run.assessments[2:]))
    assert "only stability was judged" in alone["summary"] and "was not measured" in alone["final"]


def test_the_monitoring_table_has_a_line_for_each(result):
    tables, p = result.tables(), predicted("ill ~ age + dose + sex")
    lines = tables["monitoring"]
    assert lines["auc"][1] == pytest.approx(roc_auc_score(LATER["ill"], p))
    assert lines["actual_to_expected"][1] == pytest.approx(LATER["ill"].sum() / p.sum(), rel=1e-6)
    assert list(lines["accepted"]) == [False, False, None] and lines["loss"].isna()[2]
    assert lines["stability"][0] < 0.1 < 0.25 < lines["stability"][1] == lines["stability"][2]
    assert tables["monitoring_stability"]["column"][0] == "age"
    assert list(tables["assessments"]["assessment"]) == [1, 1, 1, 2, 2, 2]


def test_an_assessment_draws_its_own_figures_and_not_the_runs(result):
    own = result._run.assessments[1].diagnostics.roc
    curve = report.figure(result._run, "assessment_roc").axes[0].lines[1]
    assert list(curve.get_ydata()) == [point.y for point in own]
    assert own != result.record.diagnostics.roc


def test_small_parts_are_withheld_and_counted(result):
    shown = printable_assessments(result._run.assessments, result.record)
    assert printable_assessments(shown, result.record) == shown
    assert [[part.label for part in one.parts] for one in shown] == [[], ["a", "b", "c"], []]
    text = sections(replace(result._run, assessments=shown))["assessments"]
    assert "Results for 2 of 5 values are withheld" in text
    assert "tiny" in set(result.tables()["assessment_by"]["label"])


@pytest.mark.slow
def test_a_pdfs_assessments_verify_from_their_data(result, tmp_path):
    path = result.report(tmp_path / "report.pdf")
    embedded = PdfReader(path).attachments["rendering.json"][0].decode()
    assert "tiny" not in embedded and not json.loads(embedded)["assessments"][0]["parts"]
    found = nr.verify(path, DEVELOPED, assessed=[WARDS, patients(2)])
    assert found and {f"every figure of assessment {k}" for k in (1, 2)} <= set(found.compared)
    assert "assessment 3 (give --assessed)" in found.not_compared

"""What a report says, and the tables and figures that authors take from it."""

import dataclasses
import re
import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from report import studies
from report.studies import sections

import nestreport as nr
from nestreport import report
from nestreport.errors import ReportError
from nestreport.record.assessment import Assessment
from nestreport.record.evidence import Audit, LockStatus
from nestreport.record.results import Check
from nestreport.report.template import BUILT_IN
from nestreport.spec.document import Document


@pytest.mark.parametrize("template", BUILT_IN)
@pytest.mark.parametrize("make", [studies.grouped, studies.forecast])
def test_every_section_says_something_and_none_claims_too_much(make, template):
    found = sections(make(), template)
    assert len(found) == 16 and all(found.values())
    assert not re.search(r"unbiased|compliant|complies|\bNone\b(?! of)", " ".join(found.values()))


def test_page_one_has_the_protocol_and_not_the_tuned_score():
    run = studies.grouped()
    run = studies.changed(run, final=run.record.final.model_copy(update={"inner_score": 777.0}))
    found, protocol = sections(run), run.record.protocol
    for fact in (protocol.outer.phrase, protocol.aggregation, protocol.selection, "4 candidates"):
        assert fact.lower() in found["summary"].lower()
    assert "777" not in found["summary"] + found["performance"] + found["methods"]
    assert "777" in found["selection"] and "not a performance estimate" in found["selection"]
    assert "second selection" in found["performance"]


def test_every_document_key_is_printed():
    keys = set(Document.model_fields) - {
        "template",
        "paper_size",
        "labels",
        "authors",
        "organisation",
    }
    text = " ".join(sections(studies.grouped(), **{key: f"<{key}>" for key in keys}).values())
    assert all(f"<{key}>" in text for key in keys)


def test_a_crosswalk_says_who_answers_each_item():
    before = sections(studies.grouped(), "clinical")["crosswalks"]
    after = sections(studies.grouped(), "clinical", ethics="Approved.")["crosswalks"]
    assert "17 | Ethics approval | – | To supply: ethics |" in before
    assert "17 | Ethics approval | – | See Appendix D |" in after
    assert "23b | Heterogeneity across clusters | Section 6 |" in before
    ungrouped = sections(studies.forecast(), "clinical")["crosswalks"]
    assert "23b | Heterogeneity across clusters | Not generated |" in ungrouped


def test_sr_11_7_names_the_model_risk_template_and_is_called_superseded():
    text = sections(studies.forecast(), "SR 11-7")["crosswalks"]
    assert "requested as SR 11-7, which SR 26-2 has superseded" in text and "SS1/23" in text


def test_acceptance_follows_each_measures_direction():
    table = report.tables(studies.forecast())["acceptance"]
    assert table[["measure", "threshold", "met"]].values.tolist() == [
        ["mse", 50, True],
        ["r2", 0.999, False],
    ]
    assert "met 1 of 2" in sections(studies.forecast())["summary"]


def test_out_of_time_is_claimed_only_for_forward_splits():
    assert "results are out of time" in sections(studies.forecast(), "model_risk")["heterogeneity"]
    assert (
        "none of its results is out of time"
        in sections(studies.grouped(), "model_risk")["heterogeneity"]
    )


def test_checks_audit_lock_and_assessments_are_reported():
    run = studies.grouped()
    checks = [
        Check(code="proxy", status="passed", title="t", evidence="No proxy."),
        Check(code="few_groups", status="waived", title="t", evidence="12.", waiver="All we have."),
        Check(code="no_skill", status="warning", title="t", evidence="Bad.", remedy="Add terms."),
        Check(code="pooling", status="not_applicable", title="t", evidence=""),
    ]
    audit = Audit(passed=False, findings=["Fold 2 moved."], blind_spots="Earlier columns.")
    lock = LockStatus(
        fingerprint="f" * 64, written="2026", departures=["seed changed."], earlier_runs=3
    )
    later = Assessment(
        run_id="r",
        source="new.csv",
        fingerprint="a" * 64,
        rows_read=50,
        rows_scored=48,
        metrics=run.record.metrics,
        warnings=["Rows were seen."],
    )
    run = studies.changed(run, checks=checks, audit=audit, lock=lock)
    found = sections(dataclasses.replace(run, assessments=[later, later]))
    for fact in (
        "1 of 3 checks raised a warning",
        "t. Bad.",
        "audit failed",
        "departs from",
    ):
        assert fact in found["summary"]
    for fact in (
        "No proxy.",
        "All we have.",
        "Bad. Add terms.",
        "Not applicable to this study: t.",
        "Fold 2 moved.",
        "seed changed.",
        "3 earlier runs on these data since then; runs made before the lock are not counted",
        "cannot prove",
    ):
        assert fact in found["checks"]
    assert "audit failed. The study departed from its locked plan." in found["methods"]
    assert "But for Section 11, the validation is internal" in found["checks"]
    for fact in ("2 assessments", "new.csv", "Rows were seen."):
        assert fact in found["assessments"]
    assert report.tables(run)["checks"].code.tolist() == [
        "no_skill",
        "few_groups",
        "proxy",
        "pooling",
    ]


def test_counts_get_actual_against_expected_and_lift():
    run = studies.run_of(studies.panel(), "count ~ x", exposure="size", subgroups=["sex"])
    tables, rows = report.tables(run), run.tables["predictions"]
    top = rows.assign(rate=rows.predicted / rows.exposure).nlargest(
        tables["bands"].rows.iloc[-1], "rate"
    )
    overall = rows.observed.sum() / rows.exposure.sum()
    assert tables["bands"].iloc[-1][["actual_to_expected", "lift"]].tolist() == pytest.approx(
        [
            top.observed.sum() / top.predicted.sum(),
            top.observed.sum() / top.exposure.sum() / overall,
        ]
    )
    assert "actual_to_expected" in tables["by_subgroup"]


def test_tables_are_whole_and_hold_numbers():
    grid = {"penalty": np.geomspace(10, 0.01, 60)}
    run = studies.run_of(studies.panel(), "y ~ x", models={"ridge": nr.Ridge(grid=grid)})
    tables, record = report.tables(run), run.record
    assert tables["grid"].final_inner_score.tolist() == [one.final for one in record.tuning]
    assert tables["folds"].loss.tolist() == [fold.loss for fold in record.outer_folds]
    assert tables["measures"].loc[0, ["value", "lower"]].tolist() == [
        record.estimate.value,
        record.estimate.lower,
    ]
    keys = [key for name in tables for key in [name, *tables[name]]]
    assert all(re.fullmatch("[a-z][a-z_0-9]*", key) for key in keys)
    printed = sections(run)["grid"]
    assert "40 of the table’s 60 lines are shown" in printed
    assert f"penalty = {record.final.params['penalty']:.4g} |" in printed


def test_figures_plot_the_record_and_leave_matplotlib_as_it_was(tmp_path):
    run, before = studies.grouped(), dict(matplotlib.rcParams)
    assert {"splits", "calibration", "roc", "decision_curve", "by_group", "tuning"} <= set(
        report.figure_names(run)
    )
    figure = report.figure(run, "folds")
    assert figure.axes[0].lines[-1].get_ydata().tolist() == [f.loss for f in run.record.outer_folds]
    for suffix, start in (("svg", b"<?xml"), ("pdf", b"%PDF"), ("png", b"\x89PNG")):
        figure.savefig(tmp_path / f"folds.{suffix}")
        assert (tmp_path / f"folds.{suffix}").read_bytes().startswith(start)
    assert dict(matplotlib.rcParams) == before
    with pytest.raises(ReportError, match=r"no figure `rock`\. Did you mean `roc`"):
        report.figure(run, "rock")


def test_importing_the_package_loads_no_renderer():
    code = "import sys, nestreport.report; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"matplotlib", "weasyprint", "docx"} & set(loaded.stdout.split())


def test_a_chart_of_folds_says_that_some_are_withheld(tmp_path):
    data = studies.panel(5, 12).iloc[7:].assign(batch=lambda data: data.index // 12)
    models = {"flat": nr.GLM("~ 1"), "linear": nr.GLM()}
    run = studies.run_of(data, "y ~ x", outer=nr.Predefined("batch"), models=models)
    text = studies.html_text(report.write_report(run, tmp_path / "r.html"))
    assert "in 3 of the 5 outer folds" in text
    assert "The others are withheld" in text
    assert "batch" not in set(report.tables(run)["table_one"].characteristic)
    assert "the same as the nested estimate" in text  # the final search has the outer splits


def test_the_design_states_what_applies_to_it():
    keys = {"models": studies.two_models(), "selection": "one_se", "outer": nr.Holdout()}
    design = sections(studies.run_of(studies.panel(), "y ~ x", inner=nr.KFold(), **keys))["design"]
    assert "Training sets overlap" not in design
    assert "That standard error is" in design


def test_page_one_names_many_warnings_in_words():
    titles = {
        "few_events": "Few events",
        "few_groups": "Few groups",
        "calibration": "Miscalibration",
    }
    checks = [
        Check(code=code, status="warning", title=title, evidence="Bad.")
        for code, title in (titles | {"no_skill": "No gain shown over the best"}).items()
    ]
    summary = sections(studies.changed(studies.grouped(), checks=checks))["summary"]
    assert "Few events; few groups; miscalibration; no gain shown over the best" in summary


def test_a_perfect_predictor_leaves_the_diagnostics_legible():
    run = studies.run_of(studies.panel(), "case ~ y", models={"ridge": nr.Ridge(penalty=1e-4)})
    assert "A slope that could not be estimated is left out." in sections(run)["performance"]
    figure = report.figure(run, "decision_curve")
    figure.draw_without_rendering()
    (axes,) = figure.axes
    curve = axes.lines[0].get_path().transformed(axes.transData)
    assert not curve.intersects_bbox(axes.get_legend().get_window_extent(), filled=False)


def test_rates_and_weights_are_labelled_as_such(tmp_path):
    keys = {"exposure": "size", "weights": "size", "subgroups": ["grade"]}
    run = studies.run_of(studies.panel(), "count ~ x", **keys)
    assert "Rows are not weighted." in sections(run, "clinical")["data"]
    report.write_report(run, tmp_path / "report.html")
    assert "Observed rate" in (tmp_path / "report.html").read_text()

"""Fixed models, benchmarks and centres, as the report gives them."""

import numpy as np
import pytest
from report.studies import panel, sections
from scipy.special import expit
from sklearn import metrics

import nestreport as nr
from nestreport import report

DATA = panel(4, 60).assign(old=lambda data: expit(0.8 * data.x - 0.3), points=lambda data: data.z)


@pytest.fixture(scope="module")
def contest():
    return nr.Study(
        "case ~ x",
        group="site",
        outer=nr.LeaveOneGroupOut(),
        benchmarks={"old": nr.Fixed("old"), "points": nr.Fixed(score="points")},
        subgroups=["sex"],
    ).run(DATA)


@pytest.fixture(scope="module")
def tables(contest):
    return contest.tables()


def test_an_external_validation_claims_no_fit_and_no_split():
    found = sections(nr.Study("case ~ 1", models={"old": nr.Fixed("old")}).run(DATA)._run)
    assert "external validation" in found["summary"]
    for name in ("summary", "candidates", "design", "methods"):
        assert "nothing in it was fitted" in found[name].lower().replace("the model", "it")
    ratio = DATA.case.sum() / DATA.old.sum()
    assert f"observed to expected was {ratio:.2f}" in found["methods"]
    assert "Fits | None of the model" in found["reproducibility"]
    for name in ("summary", "data", "performance", "selection", "final", "methods"):
        for word in ("held-out", "fold", "cross-validation", "trained"):
            assert word not in found[name], (name, word)


def test_the_benchmarks_figures_are_scikit_learns(tables):
    every = tables["every_measure"].set_index(["model", "measure"]).value
    assert every["old", "brier"] == pytest.approx(metrics.brier_score_loss(DATA.case, DATA.old))
    assert np.isnan(every["points", "brier"])
    (cut,) = tables["benchmark_thresholds"].itertuples()
    assert cut.sensitivity == pytest.approx(metrics.recall_score(DATA.case, DATA.old > 0.5))
    women = tables["by_subgroup"].set_index("level").loc["f"]
    rows = DATA.query("sex == 'f'")
    assert women.best_benchmark == "old"
    assert women.best_benchmark_loss == pytest.approx(metrics.log_loss(rows.case, rows.old))


def test_each_centre_has_a_line_for_each_model(tables):
    lines = tables["in_each_group"].set_index(["group", "model"])
    assert len(lines) == 4 * 3
    for site, rows in DATA.groupby("site"):
        assert lines.auc[site, "points"] == pytest.approx(metrics.roc_auc_score(rows.case, rows.z))
        assert lines.actual_expected[site, "old"] == pytest.approx(rows.case.sum() / rows.old.sum())


@pytest.mark.parametrize(
    ("name", "rivals"),
    [("calibration", ["old"]), ("roc", ["old", "points"]), ("decision_curve", ["old"])],
)
@pytest.mark.slow
def test_the_curves_show_the_benchmarks(contest, name, rivals):
    legend = report.figure(contest._run, name).axes[0].get_legend()
    assert [one.get_text() for one in legend.texts][: len(rivals) + 1] == ["The model", *rivals]


@pytest.mark.slow
def test_the_forest_plot_draws_each_centre_and_the_new_one(contest, tables):
    lines = report.figure(contest._run, "forest").axes[0].lines
    summary = tables["meta_analysis"].iloc[0]
    assert list(lines[0].get_xdata()) == list(tables["group_measures"].estimate[:4])
    assert list(lines[1].get_xdata()) == [summary.prediction_lower, summary.prediction_upper]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_pdf_verifies_an_assessment_whose_columns_are_numbered_levels(tmp_path):
    def graded(data):
        return data.assign(grade=data.year % 3, site=data.site.str[1:].astype(int))

    data, later = graded(DATA), graded(panel(4, 60, seed=1))
    result = nr.Study("case ~ x + grade", group="site", outer=nr.GroupKFold(4)).run(data)
    result.assess(later)
    assert nr.verify(result.report(tmp_path / "report.pdf"), data=data, assessed=later)

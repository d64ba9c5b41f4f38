"""Sentences that are true of most studies must not be said of those where they are false."""

import numpy as np
import pytest
import statsmodels.api as sm
from report import studies

import nestreport as nr

DATA = studies.panel(10, 30)
DATA["at_risk"] = np.random.default_rng(0).uniform(1, 50, len(DATA))
DATA["claims"] = np.random.default_rng(1).poisson(DATA.at_risk)
PANEL = {"group": "site", "time": "year"}


@pytest.fixture
def page(tmp_path):
    return lambda result: studies.html_text(result.report(tmp_path / "report.html"))


def test_an_offset_alone_is_no_skill():
    result = nr.Study("claims ~ z + offset(log(at_risk))", family="poisson").run(DATA)
    by_role = nr.Study("claims ~ z", exposure="at_risk").run(DATA)
    null, same = (one.record.benchmarks["no_predictors"].value for one in (result, by_role))
    assert null == pytest.approx(same)
    whole = sm.GLM(DATA.claims, np.ones(300), sm.families.Poisson(), exposure=DATA.at_risk).fit()
    assert null == pytest.approx(whole.deviance / 300, rel=0.02)
    assert "not shown to differ from a model with no predictors beyond the offset" in (
        result.methods().results
    )


def test_an_offset_that_some_candidates_lack_is_a_predictor():
    models = {"offset": nr.GLM(), "term": nr.GLM("~ log(at_risk)")}
    result = nr.Study("claims ~ offset(log(at_risk))", family="poisson", models=models).run(DATA)
    assert result.record.model_info["no_predictors"].formula == "claims ~ 1"


def test_rows_that_no_window_reaches_are_counted(page):
    result = nr.Study("y ~ x", outer=nr.RollingOrigin(3, window=5), **PANEL).run(DATA)
    assert result.record.rows.idle == 220  # 3 test periods, and 5 before the first, of 10 rows
    assert "of which 80 rows entered a fit or a score" in page(result)
    assert "80 rows entered" in result.methods()
    assert "plain rolling-origin evaluation" in page(result)
    assert "entered a fit" not in page(nr.Study("y ~ x", **PANEL).run(DATA))


@pytest.mark.parametrize(
    ("keys", "name"),
    [
        ({}, "plain cross-validation"),
        (PANEL, "plain rolling-origin evaluation"),
        ({"outer": nr.Holdout()}, "a single validation split"),
    ],
)
def test_the_plan_names_an_untuned_design(keys, name):
    assert f"none: this is {name}" in str(nr.Study("y ~ x", **keys).plan(DATA))


def test_what_a_lagged_response_assumes(page):
    def said(outer, **keys):
        return page(nr.Study("y ~ lag(y, 1)", outer=outer, **PANEL, **keys).run(DATA))

    grouped, forward = said(nr.GroupKFold(), lead=1), said(nr.RollingOrigin(3), lead=1)
    for phrase in "trained on later periods too", "own earlier responses":
        assert phrase in grouped and phrase not in forward
    assert "own earlier responses" in said(nr.RollingOrigin(3, group_folds=2))


def test_a_shortened_paragraph_still_says_how_the_auc_was_aggregated():
    models = {f"m{k}": nr.Ridge(grid={"penalty": [1, 0.1]}, screen=k) for k in (1, 2, 3)}
    methods = nr.Study("case ~ x + z + size", models=models, **PANEL).run(DATA).methods()
    assert "except for the area under the ROC curve (averaged over folds)" in methods


def test_benchmarks_and_reductions_are_described(page):
    benchmarks = {
        "curve": nr.GLM("~ ns(x, {df})", grid={"df": [2, 7]}),
        "gappy": nr.GLM("~ gappy"),
    }
    data = DATA.assign(gappy=DATA.z.mask(DATA.index < 3))
    result = nr.Study("y ~ x + z", models={"m": nr.GLM(screen=1)}, benchmarks=benchmarks).run(data)
    text = page(result)
    assert "df = 2 or 7" in result.methods() and "gappy, which could not be" in result.methods()
    assert "response (screen = 1)" in text and "benchmark gappy could not be scored" in text


def test_the_training_mean_explains_exactly_nothing():
    study = nr.Study("y ~ x", loss="r2", weights="size", aggregation="fold_mean")
    assert study.run(DATA).record.benchmarks["no_predictors"].value == 0


def test_residuals_of_rates_are_labelled_so():
    result = nr.Study("size ~ x", family="gamma", exposure="at_risk").run(DATA)
    (axes,) = result.figures()["residual_histogram"].axes
    labels = axes.get_xlabel(), axes.get_ylabel()
    assert labels == ("Observed − predicted rate", "Share of exposure")


@pytest.mark.parametrize(
    ("term", "learned"),
    [
        ("rcs(x, c(-1, 0, 1))", []),
        ("ns(x, knots = 0, Boundary.knots = c(-2, 2))", []),
        ("scale(x, center = 1, scale = 2)", []),
        ("ns(x, knots = 0)", ["spline knots"]),  # those at the boundary
        ("rcs(x, quantile(x, c(0.1, 0.5, 0.9)))", ["spline knots"]),
        ("scale(x, center = 1)", ["centres and scales"]),
    ],
)
def test_what_the_formula_gives_is_not_called_learned(term, learned):
    info = nr.Study(f"y ~ {term}").run(DATA).record.model_info["glm"]
    assert list(map(str, info.learned)) == learned


@pytest.mark.parametrize(
    "keys",
    [
        {"formula": "y ~ 0 + offset(x)"},
        {"formula": "y ~ 1", "models": {"naive": nr.LastValue()}, **PANEL},
    ],
)
def test_a_model_without_parameters_is_not_called_fitted(keys, page):
    result = nr.Study(**keys).run(DATA)
    text = page(result)
    assert "no parameters to fit" in text and "Nothing in the model was fitted" in result.methods()
    assert "fitted afresh" not in text and "final model was fitted" not in text


def test_smoothing_weights_are_not_called_coefficients(page):
    study = nr.Study("y ~ 1", time="year", models={"ets": nr.ETS()}, outer=nr.RollingOrigin(2))
    result = study.run(DATA[DATA.site == DATA.site[0]])
    text = page(result)
    assert "Smoothing weights of the final model" in text and "Coefficient" not in text
    assert "smoothing_level" in list(result.tables()["coefficients"].term)


def test_strata_and_a_named_event_have_no_mean():
    data = DATA.assign(ward=DATA.index % 3, status=DATA.case.astype(int) + 1)
    for study, codes in [
        (nr.Study("Surv(at_risk, status) ~ x + strata(ward)", risk_time=20), ["status", "ward"]),
        (nr.Study("status ~ x", event=2), ["status"]),
    ]:
        found = study.run(data).record.characteristics
        assert [one.name for one in found if one.is_coded] == codes

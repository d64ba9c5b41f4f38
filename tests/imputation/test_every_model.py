"""Multiple imputation, in every family and kind of model, from the folds to the saved folder."""

import numpy as np
import pandas as pd
import pytest
from families.simulated import DATA as COMPLETE
from sklearn.tree import DecisionTreeRegressor
from statsmodels.robust.robust_linear_model import RLM

import nestreport as nr
from nestreport.models import imputation

RANDOM = np.random.RandomState(0)
DATA = COMPLETE.assign(
    high=pd.array(COMPLETE.x + RANDOM.normal(size=len(COMPLETE)) > 0, "boolean"),
    case=COMPLETE.y > COMPLETE.y.median(),
    cause=np.where(COMPLETE.status == 0, "none", RANDOM.choice(["a", "b"], len(COMPLETE))),
    fold=np.arange(len(COMPLETE)) % 3,
)
DATA = DATA.assign(
    **{name: DATA[name].mask(RANDOM.rand(len(DATA)) < 0.15) for name in ("x", "z", "f", "high")}
)
RIGHT = "x + z + f + high"
STUDIES = {
    "splines": ("y ~ ns(x, 3) * high + z + f + is.na(z)", nr.GLM(), {"weights": "w"}),
    "lasso": (f"y ~ {RIGHT}", nr.Lasso(grid={"penalty": [0.1, 0.01]}, screen=3), {}),
    "components": (f"case ~ {RIGHT}", nr.Ridge(penalty=0.1, pca=2), {}),
    "rates": (f"count ~ {RIGHT}", nr.GLM(), {"family": "negative_binomial", "exposure": "w"}),
    "cox": (f"Surv(time, status) ~ {RIGHT} + strata(s)", nr.GLM(), {"risk_time": [2, 3]}),
    "causes": (
        f"Surv(time, cause) ~ {RIGHT}",
        nr.GLM(),
        {"risk_time": 3, "event": "a", "censored": "none"},
    ),
    "multinomial": (f"class ~ {RIGHT}", nr.GLM(), {}),
    "ordinal": (f"class ~ {RIGHT}", nr.GLM(), {"levels": list("klmn")}),
    "quantile": (f"y ~ {RIGHT}", nr.GLM(), {"family": "quantile", "quantile": 0.8}),
    "mixed": (f"y ~ {RIGHT} + (x | g)", nr.Mixed(), {}),
    "additive": ("y ~ s(x, k = 5) + z + f + high", nr.GAM(), {}),
    "statsmodels": (f"y ~ {RIGHT}", nr.Statsmodels(RLM), {}),
    "tree": (f"y ~ {RIGHT}", nr.Estimator(DecisionTreeRegressor(max_depth=3)), {}),
}
EACH = [
    pytest.param(name, marks=[] if name in ("splines", "cox") else pytest.mark.slow)
    for name in STUDIES
]


def study(name="splines", **more):
    formula, model, keys = STUDIES[name]
    keys = {"outer": nr.Predefined(column="fold"), "models": {"only": model}} | keys | more
    return nr.Study(formula, missing="multiple", imputations=3, inner=nr.KFold(2), **keys)


def predicted(result):
    return result.predictions.filter(like="predicted").to_numpy()


@pytest.mark.parametrize("name", EACH)
def test_the_saved_model_predicts_each_row_alone_as_its_fold_did(name, tmp_path):
    held, train, test = study(name).run(DATA), DATA[DATA.fold != 0], DATA[DATA.fold == 0]
    study(name, outer=nr.KFold(2)).run(train).save(tmp_path / "run")
    saved = nr.load(tmp_path / "run", data=train if name in ("tree", "statsmodels") else None)
    together = np.asarray(saved.predict(test)).reshape(len(test), -1)
    if name != "lasso":  # whose inner folds, and so perhaps its choice, differ
        np.testing.assert_allclose(together, predicted(held)[held.predictions.fold == 0], 1e-7)
    for at in np.flatnonzero(test[["x", "f", "high"]].isna().any(axis=1))[:4]:
        np.testing.assert_allclose(np.ravel(saved.predict(test.iloc[[at]])), together[at], 1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("name", STUDIES)
def test_audit_report_and_verification(name, tmp_path):
    result = study(name, importance=True).run(DATA, out=tmp_path / "run", audit=True)
    assert result.record.audit.passed
    page = result.report(tmp_path / "report.html").read_text()
    assert "imputed 3 times" in page and "Pattern of missing values" in page
    assert "the imputations" in result.record.protocol.seeds
    assert nr.verify(tmp_path / "run", DATA).status == "verified"


def test_held_out_rows_move_no_other_prediction():
    changed = DATA.copy()
    changed.loc[0, ["x", "z", "y"]] = [np.nan, 9, 50]
    changed.loc[changed.fold == 0, "y"] += 7
    one, other = study().run(DATA), study().run(changed)
    rest = (one.predictions.fold == 0) & (one.predictions.row != 0)
    np.testing.assert_allclose(predicted(one)[rest], predicted(other)[rest], rtol=1e-12)


def test_candidates_share_each_training_sets_imputations(monkeypatch):
    made, donors = [], imputation.donors
    monkeypatch.setattr(imputation, "donors", lambda *given: made.append(1) or donors(*given))
    models = {"small": nr.GLM("~ x"), "bent": nr.GLM("~ ns(z, {df}) + f", grid={"df": [1, 2]})}
    study(models=models).run(DATA)
    assert len(made) == (3 + 1) * (2 + 1)


def test_a_benchmark_neither_changes_the_models_nor_borrows_their_columns():
    alone = study(models={"only": nr.GLM("~ x + f")}).run(DATA)
    small = study(models={"only": nr.GLM("~ z")}).run(DATA)
    both = study(models={"only": nr.GLM("~ x + f")}, benchmarks={"z": nr.GLM("~ z")}).run(DATA)
    assert both.estimate.value == alone.estimate.value
    assert both.record.benchmarks["z"].value == small.estimate.value


def test_a_column_that_only_informs_imputations_may_be_absent():
    models = {"small": nr.GLM("~ x"), "noise": nr.Ridge("~ high", penalty=1e3)}
    result = study(models=models).run(DATA)
    assert result.record.final.model == "small"
    low, high = result.predict(pd.DataFrame({"x": np.nan, "high": [False, True]}))
    assert abs(high - low) > 0.1
    assert np.isfinite(result.predict(pd.DataFrame({"x": [1.0]}))).all()
    with pytest.warns(UserWarning, match="imputed without `high`"):
        assert min(low, high) < result.predict(pd.DataFrame({"x": [np.nan]}))[0] < max(low, high)


def test_imputed_values_are_values_that_training_had():
    data = DATA.assign(code=DATA.f.rank(method="dense") ** 2, dose=np.exp(3 * DATA.x))
    result = nr.Study("y ~ factor(code) + log(dose) + z", missing="multiple").run(data)
    assert not result.record.fit_problems
    for fit in result.final_model(data):
        levels = fit.model.data.orig_exog.filter(like="code")
        assert levels.isin([0, 1]).all(axis=None) and levels.sum(axis=1).max() == 1
        logs = fit.model.data.orig_exog["log(dose)"].to_numpy()
        assert np.isin(logs.round(9), np.log(data.dose.dropna()).round(9)).all()


def test_weights_count_in_the_imputations():
    """Heavy rows have z = x and light ones z = −x; so a gap in z is filled with about x."""
    x = np.linspace(-2, 2, 400)
    heavy = np.arange(400) % 2 == 0
    z = np.where(heavy, x, -x) + RANDOM.normal(0, 0.1, 400)
    data = pd.DataFrame({"x": x, "z": z, "y": z, "w": np.where(heavy, 1000, 1)})
    data.loc[::7, "z"] = np.nan
    result = nr.Study("y ~ x + z", weights="w", missing="multiple").run(data)
    assert result.predict(pd.DataFrame({"x": [1.5], "z": np.nan})) == pytest.approx([1.5], abs=0.1)


@pytest.mark.parametrize("name", ["splines", "cox", "multinomial", "ordinal", "rates"])
def test_the_pooled_equation_states_its_gap(name):
    result = study(name).run(DATA)
    equation = result.record.final.equation
    row = pd.DataFrame([equation.example]).apply(lambda x: x.map(_typed))
    gap = np.abs(np.ravel(result.predict(row)) - list(equation.predicted.values())).max()
    assert gap <= equation.pooling_gap + 1e-9
    if name == "rates":
        eta = sum(one.coefficient * one.example for one in equation.predictors[0].summands)
        assert np.exp(eta) == pytest.approx(equation.predicted["predicted"])


def _typed(text):
    return {"TRUE": True, "FALSE": False}.get(text, text) if text.isalpha() else float(text)


def series():
    x = np.sin(np.arange(90) / 3) + RANDOM.normal(0, 0.3, 90)
    data = pd.DataFrame({"t": np.arange(90), "x": x, "u": x + RANDOM.normal(0, 0.2, 90)})
    return data.assign(y=2 * x + RANDOM.normal(0, 0.3, 90), x=data.x.mask(data.t % 5 == 3))


@pytest.mark.parametrize(
    ("model", "recursive"),
    [
        (nr.GLM("~ lag(y, 1) + x + u"), True),
        pytest.param(nr.ARIMA("~ x + u", p=1), False, marks=pytest.mark.slow),
    ],
)
def test_forecasts(model, recursive):
    data, outer = series(), nr.RollingOrigin(origins=2, horizon=5)
    keys = {"time": "t", "recursive": recursive, "missing": "multiple", "imputations": 3}
    result = nr.Study("y ~ x", models={"only": model}, outer=outer, **keys).run(
        data[:80], audit=True
    )
    assert result.record.audit.passed
    assert len({one.params.iloc[-1] for one in result.final_model(data[:80])}) == 3
    ahead = result.predict(data[85:].drop(columns="y"), history=data[:85], update=not recursive)
    assert np.abs(ahead - data.y[85:]).max() < 1.2


@pytest.mark.parametrize("missing", ["impute", "multiple"])
def test_a_column_unobserved_in_a_training_set_is_refused_before_any_fit(missing, monkeypatch):
    monkeypatch.setattr("nestreport.evaluation.run.run_loops", None)
    data = DATA.assign(x=DATA.x.where(DATA.fold == 1))
    with pytest.raises(nr.NestreportError, match="`x` has no observed value in 1 training set"):
        nr.Study("y ~ x + z", missing=missing, outer=nr.Predefined(column="fold")).run(data)


@pytest.mark.parametrize(
    ("formula", "keys", "message"),
    [
        ("y ~ z + offset(x)", {}, "cannot supply: `x`"),
        ("y ~ x + (1 | f)", {"models": {"m": nr.Mixed()}}, "cannot supply: `f`"),
        ("y ~ x", {"missing": "impute", "imputations": 5}, 'needs missing = "multiple"'),
        ("y ~ x", {"imputations": 1}, "imputations"),
    ],
)
def test_refusals(formula, keys, message):
    with pytest.raises(nr.NestreportError, match=message):
        nr.Study(formula, **{"missing": "multiple"} | keys).run(DATA)


def test_too_many_columns_are_refused():
    wide = pd.DataFrame(RANDOM.normal(size=(40, 302))).add_prefix("x")
    with pytest.raises(nr.NestreportError, match="301 columns on the others"):
        nr.Study("x0 ~ .", missing="multiple", models={"r": nr.Ridge()}).run(wide)


@pytest.fixture(scope="module")
def causes():
    return study("causes").run(DATA)


def test_a_row_without_any_predictor_is_warned_of(causes):
    new = DATA.dropna().head(2).copy()
    new.loc[new.index[0], ["x", "z", "f", "high"]] = None
    with pytest.warns(UserWarning, match="Every predictor is missing in 1 of 2 rows"):
        assert np.isfinite(causes.predict(new)).all()


def test_the_manuscript_gives_a_passed_test_of_proportionality_and_its_scope(causes):
    status = {one.code: one.status for one in causes.record.checks}
    assert status["proportional_hazards"] == "passed"
    results = causes.methods().results
    assert "first imputation, for the predicted cause alone, the score test" in results

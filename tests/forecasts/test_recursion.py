import numpy as np
import pandas as pd
import pytest
from forecasts.series import DEATHS, R, panel
from sklearn.linear_model import LinearRegression, PoissonRegressor

import nestreport as nr
from nestreport.errors import DataError, StudyError
from nestreport.models import arima, recursion

DATA = panel()
FORMULA = "y ~ lag(y, 1:2) + x"


def study(formula=FORMULA, gap=0, **keys):
    scheme = nr.RollingOrigin(origins=2, horizon=4, gap=gap)
    design = {"group": "g", "time": "t", "recursive": True, "outer": scheme, "inner": scheme}
    return nr.Study(formula, **design | keys)


def by_hand(data, origin, last):
    """Least squares on two lags and x, then one period after another."""
    wide = data.pivot(index="t", columns="g", values="y").loc[:origin]
    x = data.pivot(index="t", columns="g", values="x")
    rows = pd.concat([one.stack() for one in (wide, wide.shift(1), wide.shift(2), x)], axis=1)
    rows = rows.dropna().to_numpy()
    fit = LinearRegression().fit(rows[:, 1:], rows[:, 0])
    for t in range(origin + 1, last + 1):
        wide.loc[t] = fit.predict(np.c_[wide.loc[t - 1], wide.loc[t - 2], x.loc[t]])
    return wide


def last_fold(result):
    found = result.predictions.query("fold == 1").astype({"period": int})
    return found.pivot(index="period", columns="group", values="predicted")


@pytest.mark.parametrize("gap", [0, 2])
@pytest.mark.parametrize(
    "model",
    [
        nr.GLM(),
        nr.Ridge(grid={"penalty": [1e3, 0]}),
        nr.Estimator(LinearRegression(), grid={"fit_intercept": [True]}),
        nr.Estimator(LinearRegression(), raw_columns=True),
        nr.GLM(pca=3),
    ],
    ids=["glm", "path", "estimator", "raw", "components"],
)
def test_forecasts_are_those_of_a_plain_loop(model, gap):
    result = study(gap=gap, models={"m": model}).run(DATA.sample(frac=1, random_state=1))
    np.testing.assert_allclose(last_fold(result), by_hand(DATA, 35 - gap, 39).loc[36:], rtol=1e-9)


def test_counts_feed_on_their_forecast_means():
    data = DATA.assign(y=np.random.default_rng(0).poisson(DATA.y), e=np.exp(DATA.x / 9))
    result = study("y ~ log1p(lag(y, 1))", exposure="e").run(data)
    y, e = (data.pivot(index="t", columns="g", values=name).to_numpy(float) for name in "ye")
    y = y.copy()
    fit = PoissonRegressor(alpha=0, tol=1e-12, solver="newton-cholesky")
    fit.fit(np.log1p(y[:35]).reshape(-1, 1), (y / e)[1:36].ravel(), e[1:36].ravel())
    for t in range(36, 40):
        y[t] = e[t] * fit.predict(np.log1p(y[t - 1])[:, None])
    np.testing.assert_allclose(last_fold(result), y[36:], rtol=1e-7)


def test_a_transformed_response_feeds_its_own_lags():
    keys = {"time": "t", "recursive": True, "outer": nr.RollingOrigin(origins=1, horizon=12)}
    for right in ("lag(log(y), 1:3)", "log(lag(y, 1:2)) + rollmean(lag(log(y), 1), 3)"):
        found = nr.Study(f"log(y) ~ {right}", **keys).run(DEATHS).predictions["predicted"]
        np.testing.assert_allclose(found, R["recursive_log"], rtol=1e-9)


@pytest.mark.parametrize(
    "model",
    [
        nr.Ridge(grid={"penalty": [1, 0.1, 0.01]}),
        nr.Estimator(LinearRegression(), grid={"fit_intercept": [True, False]}),
    ],
)
def test_grid_points_forecast_together_as_they_do_alone(model):
    together = study(models={"m": model}).run(DATA).tuning["final"]
    ((axis, values),) = model.grid.items()
    apart = {str(one): model.model_copy(update={"grid": {axis: [one]}}) for one in values}
    np.testing.assert_allclose(together, study(models=apart).run(DATA).tuning["final"], rtol=1e-10)


@pytest.mark.parametrize(
    "model",
    [
        nr.GLM("~ ns(lag(y, 1), 2) + rollmean(lag(y, 1), 3):x + offset(lag(y, 2))"),
        pytest.param(nr.Mixed("~ lag(y, 1) + (lag(y, 1) | g)"), marks=pytest.mark.slow),
        pytest.param(nr.GAM("~ s(lag(y, 1), k = 4)"), marks=pytest.mark.slow),
        pytest.param(nr.ARIMA("~ lag(y, 1) + x"), marks=pytest.mark.slow),
    ],
    ids=lambda model: model.type,
)
def test_no_response_after_the_origin_reaches_a_forecast(model):
    changed = DATA.assign(y=DATA.y.where(DATA.t <= 35, DATA.y * 3))
    before, after = (last_fold(study(models={"m": model}).run(one)) for one in (DATA, changed))
    pd.testing.assert_frame_equal(before, after, check_exact=True)


def test_the_audit_passes_and_would_catch_true_lags(monkeypatch):
    audited = study(prediction_intervals=[0.8])
    assert audited.audit(DATA, folds=1).passed
    monkeypatch.setattr(
        recursion.RecursiveFit, "predict", lambda self, rows: self.fit.predict(rows)
    )
    monkeypatch.setattr(recursion.RecursiveFit, "as_predicted", lambda _, rows: rows)
    found = audited.audit(DATA, folds=1)
    assert not found.passed
    assert "held-out responses changed the predictions of `glm`" in found.findings[0]


def test_a_missing_response_is_forecast_on_the_way_and_an_absent_row_is_bridged():
    at = (DATA.g == "s0") & (DATA.t == 36)
    blank = study().run(DATA.assign(y=DATA.y.mask(at)))
    assert last_fold(blank).loc[39, "s0"] == pytest.approx(by_hand(DATA, 35, 39).loc[39, "s0"])
    assert not blank.record.fit_problems
    absent = study().run(DATA[~at])
    (problem,) = absent.record.fit_problems
    assert (problem.count, "latest value stood in" in problem.what) == (1, True)
    with pytest.raises(nr.NestreportError, match="not finite"):
        study(fallback=False).run(DATA[~at])


def test_a_point_whose_forecast_leaves_the_formulas_domain_fails_alone():
    data = pd.DataFrame({"t": range(30), "y": [*np.linspace(30, 1, 22), *[1.0] * 8]})
    model = nr.Ridge("~ t + log(lag(y, 1))", grid={"penalty": [100, 0]})
    keys = {"group": None, "models": {"m": model}, "outer": nr.RollingOrigin(origins=1, horizon=4)}
    record = study("y ~ 1", **keys).run(data).record
    assert record.outer_folds[0].params == {"penalty": 100}
    assert any("its own forecasts" in one.what for one in record.fit_problems)


def test_predict_forecasts_any_distance_from_the_end_of_each_history(tmp_path):
    longer = panel(periods=60)
    past, future = longer[longer.t < 40], longer[longer.t >= 40]
    study().run(past, out=tmp_path)
    result, wanted = nr.load(tmp_path), by_hand(longer, 39, 59).loc[40:].to_numpy().ravel()
    np.testing.assert_allclose(result.predict(future.drop(columns="y"), history=past), wanted)
    np.testing.assert_allclose(result.predict(future[::-1], history=past), wanted[::-1])

    late = (longer.g == "s1") & (longer.t == 39)
    ragged = result.predict(longer[late | (longer.t == 40)], history=past[~late[: len(past)]])
    np.testing.assert_allclose(ragged[[1, 3]], wanted[[0, 2]])
    assert np.isfinite(ragged).all()
    assert ragged[2] != pytest.approx(wanted[1])

    with pytest.warns(UserWarning, match="needs a complete row for every period"):
        found = result.predict(future[future.t.isin([40, 42])], history=past)
    assert np.isnan(found).tolist() == [False] * 3 + [True] * 3
    with pytest.warns(UserWarning, match="for want of"), pytest.raises(DataError, match="history"):
        result.predict(future)


def test_arima_moves_its_origin_as_r_does():
    model = nr.ARIMA("~ 1", d=1, q=1, D=1, Q=1)
    keys = {"time": "t", "season": 12, "outer": nr.RollingOrigin(origins=1)}
    result = nr.Study("y ~ 1", models={"m": model}, **keys).run(DEATHS[:60])
    found = result.predict(DEATHS[66:], history=DEATHS[:66].drop(62), update=True)
    np.testing.assert_allclose(found, R["updated_airline"], rtol=2e-4)
    with pytest.warns(UserWarning, match="update=True"):
        assert np.abs(result.predict(DEATHS[66:], history=DEATHS[:66]) - found).max() > 20


def test_smoothing_moves_its_origin_with_its_parameters_kept():
    keys = {"time": "t", "outer": nr.RollingOrigin(origins=1), "models": {"m": nr.ETS()}}
    one = DATA[DATA.g == "s0"]
    result = nr.Study("y ~ 1", **keys).run(one[:35])
    level, alpha = result.predict(one[35:36])[0], result.record.final.coefficients[0].value
    for y in one.y[35:39]:
        level += alpha * (y - level)
    assert result.predict(one[39:], history=one[:39], update=True) == pytest.approx([level])


def test_each_origin_is_fitted_once(monkeypatch):
    lengths, fit = [], arima.ARIMALearner.fit_series
    monkeypatch.setattr(
        arima.ARIMALearner,
        "fit_series",
        lambda self, y, x, point: lengths.append(len(y)) or fit(self, y, x, point),
    )
    models = {"arima": nr.ARIMA("~ 1", d=1), "mean": nr.GLM("~ 1")}
    study("y ~ 1", group=None, models=models).run(DATA[DATA.g == "s0"])
    assert sorted(lengths) == sorted(set(lengths)) != []


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"recursive": False}, "set `recursive = true`"),
        ({"time": None}, "no `time`"),
        ({"lead": 1}, "keep one"),
        ({"outer": nr.Blocked(), "inner": None}, "has none"),
        ({"formula": "I(y > 20) ~ lag(y, 1)"}, "binomial family does not"),
        ({"formula": "I(y / (x + 9)) ~ lag(y, 1)"}, "does not determine `y`"),
        ({"formula": "I((y - 20)^2) ~ lag(y, 1)"}, "does not determine `y`"),
    ],
)
def test_what_cannot_be_recursive_is_refused(keys, words):
    with pytest.raises(StudyError, match=words):
        study(**keys).plan(DATA)

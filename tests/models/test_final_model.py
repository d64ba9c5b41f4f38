import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.neighbors import KNeighborsRegressor

import nestreport as nr

random = np.random.default_rng(1)
DATA = pd.DataFrame({"x": random.normal(50, 10, 150), "arm": random.choice(list("abc"), 150)})
RISK = (DATA.x - 50) / 20 + (DATA.arm == "b")
DATA = DATA.assign(
    y=np.exp(RISK / 2) * random.gamma(4, 0.25, 150),
    w=random.integers(1, 5, 150),
    k=random.negative_binomial(2, 2 / (2 + np.exp(RISK + 1))),
    event=random.random(150) < 1 / (1 + np.exp(-RISK)),
    grade=np.digitize(RISK + random.logistic(size=150), [0, 1.5]),
)


def run(formula, **keys):
    return nr.Study(formula, outer=nr.KFold(2), **keys).run(DATA)


@pytest.mark.parametrize(
    ("formula", "keys"),
    [
        ("y ~ ns(x, 2) + arm + I(2 * x)", {}),
        ("y ~ 0 + x + arm", {"weights": "w"}),
        ("y ~ x + arm + offset(w)", {}),
        ("event ~ x + I(2 * x) + arm", {"weights": "w"}),
        ("cbind(k, w) ~ x + arm", {}),
        ("k ~ x + arm", {"exposure": "w"}),
        ("k ~ x + arm", {"family": "negative_binomial"}),
        ("y ~ x + arm", {"family": "gamma"}),
        ("k ~ x + arm", {"family": "tweedie", "power": 1.4}),
        ("y ~ x + I(2 * x) + arm", {"family": "quantile", "quantile": 0.8}),
        ("grade ~ x + arm", {"family": "multinomial"}),
        ("grade ~ x + arm", {"family": "ordinal"}),
    ],
)
def test_statsmodels_results_have_our_names_and_predictions(formula, keys):
    result = run(formula, **keys)
    final = result.final_model(DATA)
    assert_allclose(final.predict(), result.predict(DATA), rtol=1e-6)
    assert "armb" in final.params.index
    assert "armb" in str(final.summary())


def test_cox_has_our_hazard_ratios():
    result = run("Surv(y, event) ~ x + arm", risk_time=1)
    ours = [one.value for one in result.record.final.coefficients[:3]]
    final = result.final_model(DATA)
    assert_allclose(final.params, ours, rtol=1e-6)
    assert "armb" in str(final.summary())


def test_each_competing_cause_has_its_own_results():
    result = run("Surv(y, grade) ~ x", risk_time=1, event=2, censored=0)
    ours = {one.name: one.value for one in result.record.final.coefficients}
    found = {f"{cause}: x": one.params[0] for cause, one in result.final_model(DATA).items()}
    assert found == pytest.approx(ours, rel=1e-6)


@pytest.mark.slow
def test_a_mixed_model_has_our_fitted_values():
    result = run("y ~ x + (1 | grade)", models={"m": nr.Mixed()})
    final = result.final_model(DATA)
    assert_allclose(final.fittedvalues, result.predict(DATA), rtol=1e-5)
    assert "(Intercept)" in str(final.summary())


@pytest.mark.parametrize(
    "model",
    [nr.ARIMA(p=1), nr.ARIMA(d=1, q=1), nr.ETS(trend="damped", seasonal="add", season=4)],
)
@pytest.mark.slow
def test_a_forecaster_has_our_forecasts(model):
    data = DATA[:45].assign(t=np.arange(45), y=lambda d: 1e6 * (50 + d.y + d.t % 4))
    past, ahead = data[:40], data[40:]
    outer = nr.RollingOrigin(origins=1, horizon=5)
    result = nr.Study("y ~ x", time="t", models={"m": model}, outer=outer).run(past)
    final = result.final_model(past)
    exog = {"exog": ahead[["x"]]} if "x" in final.model.param_names else {}
    assert_allclose(final.forecast(5, **exog), result.predict(ahead), rtol=1e-7)
    assert "40" in str(final.summary())


@pytest.mark.parametrize("standardize", [True, False])
def test_an_estimator_predicts_from_the_columns_own_values(standardize, tmp_path):
    model = nr.Estimator(KNeighborsRegressor(), standardize=standardize)
    result = run("y ~ x + w", models={"m": model})
    result.save(tmp_path / "run")
    final = nr.load(tmp_path / "run").final_model(DATA)
    assert list(final.feature_names_in_) == ["x", "w"]
    assert_allclose(final.predict(DATA[["x", "w"]]), result.predict(DATA))


@pytest.mark.parametrize(
    ("formula", "keys", "data", "message"),
    [
        ("y ~ x", {"models": {"m": nr.Ridge(penalty=1)}}, DATA, "a penalized fit"),
        ("grade ~ x", {"family": "ordinal", "weights": "w"}, DATA, "takes no `weights`"),
        ("y ~ s(x)", {"models": {"m": nr.GAM()}}, DATA, "a penalized fit"),
        ("event ~ x + (1 | arm)", {"models": {"m": nr.Mixed()}}, DATA, "gaussian"),
        ("y ~ x", {}, DATA[1:], "development data"),
    ],
)
def test_refusals(formula, keys, data, message):
    with pytest.raises(nr.NestreportError, match=message):
        run(formula, **keys).final_model(data)

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from statsmodels.tsa.exponential_smoothing.ets import ETSModel

import nestreport as nr

R = json.loads((Path(__file__).parents[1] / "reference" / "forecasts.json").read_text())
SERIES = pd.DataFrame({name: R[name] for name in ("x", "level", "growing")}).assign(t=range(84))


def forecast(response, model, data=SERIES, **keys):
    keys = {"outer": nr.RollingOrigin(1, horizon=6), "models": {"m": model}} | keys
    return nr.Study(f"{response} ~ 1", time="t", **keys).run(data)


@pytest.mark.parametrize(
    ("case", "response", "model"),
    [
        ("arma", "level", nr.ARIMA(p=1, q=1)),
        ("regression", "level", nr.ARIMA("~ x", p=1, q=1)),
        ("gaps", "level", nr.ARIMA("~ x", p=2)),
        ("differenced", "growing", nr.ARIMA("~ x", p=2, d=1)),
        ("seasonal", "growing", nr.ARIMA("~ x", d=1, q=1, P=1, D=1, season=4)),
        ("simple_smoothing", "level", nr.ETS()),
    ],
)
def test_forecasts_agree_with_r(case, response, model):
    data = SERIES.assign(level=SERIES.level.mask(SERIES.t.isin([39, 76]) & (case == "gaps")))
    # Both optimizers stop at about 1e-4 in the parameters, and the errors are of size 1.
    assert_allclose(forecast(response, model, data).predictions.predicted, R[case], atol=2e-3)


@pytest.mark.parametrize(
    ("error", "trend", "seasonal"), [("add", "damped", "add"), ("mul", "add", "mul")]
)
def test_smoothing_forecasts_are_those_of_statsmodels(error, trend, seasonal):
    y = SERIES.growing[:78]
    centre, scale = y.mean() * (error == "add"), y.diff().abs().mean()
    settings = {"error": error, "seasonal": seasonal}
    theirs = ETSModel(
        (y - centre) / scale,
        trend="add",
        damped_trend=trend == "damped",
        seasonal_periods=4,
        **settings,
    )
    ours = forecast("growing", nr.ETS(trend=trend, season=4, **settings))
    assert_allclose(
        ours.predictions.predicted, centre + scale * theirs.fit(disp=False).forecast(6), atol=1e-3
    )


@pytest.mark.parametrize("model", [nr.ARIMA("~ x", p=1), nr.ETS(trend="add"), nr.LastValue()])
def test_forecasts_never_see_test_values_or_the_gap(model):
    outer = nr.RollingOrigin(1, horizon=4, gap=2)
    changed = SERIES.assign(level=SERIES.level + 50 * (SERIES.t >= 78))
    before, after = (forecast("level", model, data, outer=outer) for data in (SERIES, changed))
    assert_array_equal(before.predictions.predicted, after.predictions.predicted)


def test_a_gap_is_forecast_across():
    result = forecast(
        "level", nr.ARIMA("~ x", p=1, q=1), outer=nr.RollingOrigin(1, horizon=4, gap=2)
    )
    assert_allclose(result.predictions.predicted, R["regression"][2:], atol=2e-3)


def test_a_panel_has_one_fit_a_series_whatever_its_units():
    panel = pd.concat([SERIES.assign(g="a"), SERIES.assign(g="b", level=1e6 * SERIES.level + 1e9)])
    found = forecast(
        "level", nr.ARIMA("~ x + g", p=1, q=1), panel.sample(frac=1, random_state=0), group="g"
    )
    predicted = found.predictions.sort_values(["group", "period_index"]).predicted.to_numpy()
    assert_allclose(predicted[:6], R["regression"], atol=2e-3)
    assert_allclose((predicted[6:] - 1e9) / 1e6, R["regression"], atol=2e-3)


def test_the_final_model_forecasts_from_its_stored_state(tmp_path):
    forecast("level", nr.ARIMA("~ x", p=1, q=1), SERIES[:78]).save(tmp_path / "run")
    loaded = nr.load(tmp_path / "run")
    assert_allclose(loaded.predict(SERIES[78:][["t", "x"]]), R["regression"], atol=2e-3)
    assert_allclose(loaded.predict(SERIES[81:]), R["regression"][3:], atol=2e-3)
    with pytest.raises(nr.NestreportError, match="only periods after"):
        loaded.predict(SERIES[70:])
    with pytest.warns(UserWarning, match="start from 77.*does not update"):
        assert_allclose(
            loaded.predict(SERIES[81:], history=SERIES[:81]), R["regression"][3:], atol=2e-3
        )


def test_orders_are_tuned_and_a_short_series_is_a_counted_failure():
    model = nr.ARIMA(season=30, grid={"p": [0, 1], "D": [0, 1]})
    result = forecast("level", model, SERIES[:44], inner=nr.RollingOrigin(2, horizon=4))
    assert result.tuning.failed_searches.tolist() == [0, 1, 0, 1]
    assert "shorter than" in result.record.fit_problems[0].what


def test_seasonal_last_value():
    result = forecast("level", nr.LastValue(season=4))
    assert_array_equal(result.predictions.predicted, SERIES.level[[74, 75, 76, 77, 74, 75]])


def test_last_value_follows_lead():
    result = forecast("level", nr.LastValue(), lead=1)
    assert_array_equal(result.predictions.predicted, SERIES.level[77:83])


@pytest.mark.parametrize(
    ("model", "keys", "message"),
    [
        (nr.ARIMA(), {"outer": nr.Blocked()}, "Use rolling origin"),
        (nr.ARIMA(), {"weights": "growing"}, "cannot weight"),
        (nr.ARIMA(), {"lead": 1}, "cannot honour `lead`"),
        (nr.ARIMA(P=1), {}, "needs `season`"),
        (nr.ETS("~ x"), {}, "takes no `formula`"),
        (nr.ETS(), {"family": "gamma"}, "gaussian family"),
    ],
)
def test_unsuitable_studies_are_refused(model, keys, message):
    with pytest.raises(nr.NestreportError, match=message):
        forecast("level", model, **keys)


def test_last_value_may_not_be_searched_inside_blocks():
    keys = {"outer": nr.Blocked(3), "lead": 1}
    with pytest.raises(nr.NestreportError, match="would steer the selection"):
        forecast("level", None, models={"a": nr.GLM(), "b": nr.LastValue()}, **keys)
    assert forecast(
        "level", nr.Ridge("~ x"), benchmarks={"b": nr.LastValue()}, **keys
    ).estimate.value


def test_a_period_without_trials_has_no_last_value():
    data = pd.DataFrame({"t": range(7), "s": [3, 4, 3, 1, 0, 4, 0], "f": [1, 1, 1, 1, 0, 1, 0]})
    result = forecast(
        "cbind(s, f)", nr.LastValue(), data, loss="brier", outer=nr.RollingOrigin(1, horizon=1)
    )
    assert result.predictions.predicted.tolist() == [0.5]
    assert result.predict(pd.DataFrame({"t": [7]}), history=data).tolist() == [0.8]


def test_the_last_value_says_that_it_ignores_exposure():
    data = pd.DataFrame({"t": range(9), "y": range(1, 10), "e": range(2, 11)})
    result = nr.Study("y ~ 1", time="t", exposure="e", models={"m": nr.LastValue()}).run(data)
    assert result.predictions.predicted.tolist() == [6, 7, 8]
    assert "without regard to exposure" in result.methods()


def test_a_regressor_that_arima_cannot_estimate_is_counted_and_has_no_coefficient():
    result = forecast("level", nr.ARIMA("~ same + x", p=1, q=1), SERIES.assign(same=2.0))
    assert_allclose(result.predictions.predicted, R["regression"], atol=2e-3)
    assert [(one.what, one.count) for one in result.record.fit_problems] == [("dropped columns", 1)]
    names = [one.name for one in result.record.final.coefficients]
    assert "x" in names
    assert "same" not in names


@pytest.mark.parametrize("period", [86, 84.25])
def test_predicting_warns_of_a_step_unlike_the_development_data_s(period):
    data = SERIES.assign(t=SERIES.t + (SERIES.t > 40))  # one period was skipped
    result = forecast("level", nr.ARIMA(p=1), data, periods="observed")
    following = result.predict(pd.DataFrame({"t": [85]}))
    with pytest.warns(UserWarning, match="is taken as the period right after 84"):
        assert_array_equal(result.predict(pd.DataFrame({"t": [period]})), following)


@pytest.mark.parametrize("periods", [10, 25, 26])
@pytest.mark.parametrize("d", [0, 1])
@pytest.mark.parametrize("right", ["1", "x"])
def test_arima_without_arma_terms_is_least_squares(periods, d, right):
    x, noise = np.random.default_rng(0).normal(size=(2, periods))
    y = x + noise
    design = np.column_stack([np.ones(periods), x * (right == "x")])
    slopes = np.linalg.lstsq(np.diff(design[:-1], d, axis=0), np.diff(y[:-1], d))[0]
    expected = d * y[-2] + np.diff(design, d, axis=0)[-1] @ slopes
    keys = {"time": "t", "models": {"m": nr.ARIMA(d=d)}, "outer": nr.RollingOrigin(1)}
    result = nr.Study(f"y ~ {right}", **keys).run(
        pd.DataFrame({"x": x, "y": y, "t": range(periods)})
    )
    assert result.predictions.predicted.item() == pytest.approx(expected, abs=1e-4)

"""Panels in which one series is flat, short or late."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from statsmodels.tsa.exponential_smoothing.ets import ETSModel

import nestreport as nr
from nestreport.models.ets import _smoothed

WALK = np.random.default_rng(0).normal(size=30).cumsum()
SOUND = pd.DataFrame({"shop": "sound", "t": range(30), "y": WALK})
PANEL = pd.concat(
    [
        SOUND,
        SOUND.assign(shop="flat", y=7.0),
        SOUND.assign(shop="short", y=100 + WALK)[26:],
        SOUND.assign(shop="late")[28:],
    ],
    ignore_index=True,
)


def run(model, data=PANEL, **keys):
    outer = nr.RollingOrigin(1, horizon=2)
    return nr.Study("y ~ 1", group="shop", time="t", models={"m": model}, outer=outer, **keys).run(
        data
    )


@pytest.mark.parametrize(
    ("model", "count"), [(nr.ARIMA(p=1), 3), (nr.ETS(), 3), (nr.LastValue(season=4), 2)]
)
def test_each_gets_a_fallback_and_is_counted(model, count):
    result = run(model)
    predicted = result.predictions.groupby("group").predicted.first()
    assert predicted["sound"] == run(model, SOUND).predictions.predicted[0]
    assert predicted[["flat", "short"]].tolist() == [7, 100 + WALK[27]]
    assert predicted["late"] == pytest.approx(PANEL.y[PANEL.t < 28].mean())
    problems = [one for one in result.record.fit_problems if one.model == "m"]
    assert sum(one.count for one in problems) == count
    assert any("the mean of all training rows was its forecast" in one.what for one in problems)
    with pytest.raises(nr.NestreportError, match="could not be refitted"):
        run(model, fallback=False)


def test_a_late_series_keeps_the_benchmark_and_a_new_one_warns(tmp_path):
    run(nr.ETS()).save(tmp_path)
    result = nr.load(tmp_path)
    assert result.record.benchmarks["last_value"].value > 0
    with pytest.warns(UserWarning, match="For 1 of the series.*no earlier response"):
        found = result.predict(pd.DataFrame({"shop": ["flat", "new"], "t": 30}))
    assert_allclose(found, [7, PANEL.y.mean()])


def test_mase_scales_each_series_and_counts_those_it_cannot():
    result = run(nr.LastValue(), loss="mase")
    errors = np.abs(WALK[28:] - WALK[27])
    scales = [np.abs(np.diff(WALK[:28])).mean(), abs(WALK[27] - WALK[26])]
    assert result.estimate.value == pytest.approx(np.mean([errors / scale for scale in scales]))
    assert result.estimate.undefined_rows == 4
    assert "`mase` left out 4" in result.checks.set_index("code").evidence["unscored_rows"]
    held = run(nr.LastValue(), loss="mase", mase_scale="pooled").predictions
    assert_allclose(held.naive_error, PANEL[PANEL.t < 28].groupby("shop").y.diff().abs().mean())


@pytest.mark.parametrize("seasonal", ["add", "mul"])
def test_our_smoothing_recursion_is_that_of_statsmodels(seasonal):
    y, seasons = 50 + WALK, [1.1, 0.8, 1.0, 1.2]
    start = {"initial_level": 49, "initial_trend": 0.5, "initial_seasonal": seasons}
    weights = {
        "smoothing_level": 0.5,
        "smoothing_trend": 0.1,
        "smoothing_seasonal": 0.2,
        "damping_trend": 0.9,
    }
    model = ETSModel(y, "add", "add", True, seasonal, 4, "known", **start)
    state = {"level": 49, "slope": 0.5, "seasons": seasons, "multiplies": seasonal == "mul"}
    theirs = model.smooth([*weights.values()], return_raw=True)[0]
    assert_allclose(_smoothed(state | {"estimates": weights}, y)[1], theirs)

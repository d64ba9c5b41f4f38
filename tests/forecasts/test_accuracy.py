import numpy as np
import pandas as pd
import pytest
from forecasts.series import DEATHS, R, panel

import nestreport as nr
from nestreport.errors import StudyError

NAMES = list(R["linear"])
YEAR = {"time": "t", "season": 12, "outer": nr.RollingOrigin(origins=1, horizon=12)}


def test_measures_are_those_of_forecasts_accuracy():
    record = nr.Study("y ~ trend + month(t)", metrics=NAMES, **YEAR).run(DEATHS).record
    assert {name: record.metrics[name].value for name in NAMES} == pytest.approx(R["linear"])
    naive = next(one for one in record.forecasts.scored.by_model if one.label == "seasonal_naive")
    assert {name: naive.measures[name] for name in NAMES} == pytest.approx(R["seasonal_naive"])


@pytest.mark.parametrize("response", ["log(y)", "log10(y / 1000)", "I(3 - 2 * log(y))"])
def test_the_original_scale_is_scored_as_r_scores_it(response):
    result = nr.Study(f"{response} ~ trend + month(t)", metrics=NAMES, **YEAR).run(DEATHS)
    found = result.record.forecasts.original_scale.metrics
    assert {name: found[name].value for name in NAMES} == pytest.approx(R["log_linear"])
    assert f"{R['log_linear']['mape']:.5g}" in str(result).split("on the scale of y")[1]


def test_measures_by_step_and_by_series_are_weighted_means_of_the_predictions():
    data = panel().assign(w=lambda data: 1 + data.t % 3)
    keys = {"group": "g", "time": "t", "weights": "w", "metrics": ["wape", "bias"]}
    result = nr.Study("y ~ x", outer=nr.RollingOrigin(origins=3, horizon=4), **keys).run(data)
    rows = result.predictions.eval("error = weight * (predicted - observed)")
    rows = rows.eval("miss = abs(error)").eval("size = weight * observed")
    for unit, table in (("step", "measures_by_step"), ("group", "measures_by_series")):
        sums, found = rows.groupby(unit).sum(numeric_only=True), result.tables()[table]
        np.testing.assert_allclose(found["bias"], sums.error / sums.weight)
        np.testing.assert_allclose(found["wape"], 100 * sums.miss / sums["size"])


def test_a_zero_is_left_out_of_the_mape_and_counted():
    data = DEATHS.assign(y=DEATHS.y.mask(DEATHS.trend.isin([61, 65]), 0))
    result = nr.Study("y ~ 1", metrics=["mape", "smape"], **YEAR).run(data)
    kept, found = result.predictions.query("observed != 0"), result.record.metrics
    assert found["mape"].value == pytest.approx(
        100 * abs(1 - kept.predicted / kept.observed).mean()
    )
    assert (found["mape"].undefined_rows, found["smape"].undefined_rows) == (2, 0)
    check = result.checks.set_index("code").loc["unscored_rows"]
    assert (check.status, "left out 2, whose response was 0" in check.evidence) == ("warning", True)


def test_the_season_is_each_models_default_and_adds_a_benchmark():
    models = {"ets": nr.ETS(seasonal="add"), "quarterly": nr.ETS(season=3)}
    study = nr.Study("y ~ 1", models=models, **YEAR)._plan(DEATHS).study
    assert [model.season for model in study.models.values()] == [12, 3]
    assert study.benchmarks["seasonal_naive"].season == 12


def test_dates_read_only_for_their_month_are_never_out_of_range(recwarn):
    result = nr.Study("y ~ month(t)", metrics=["bias"], **YEAR).run(DEATHS)
    result.predict(DEATHS.assign(t=DEATHS.t + pd.DateOffset(years=30)))
    assert not recwarn
    with pytest.raises(StudyError, match="best at 0"):
        result.compare("procedure", "last_value", measure="bias")


def test_a_users_own_mape_keeps_its_name():
    own = nr.Metric(lambda y, p: 7.0, name="mape", higher_is_better=False)
    assert nr.Study("y ~ trend", metrics=[own]).run(DEATHS).record.metrics["mape"].value == 7


@pytest.mark.parametrize(
    "keys", [{"loss": "bias"}, {"metrics": ["bias"], "acceptance": {"bias": 1}}]
)
def test_a_signed_measure_judges_nothing(keys):
    with pytest.raises(StudyError, match="bias"):
        nr.Study("y ~ trend", **keys).plan(DEATHS)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_assessment_scores_the_original_scale_as_r_scores_it():
    past, year = DEATHS[:-12], DEATHS[-12:]
    result = nr.Study("log(y) ~ trend + month(t)", metrics=NAMES, **YEAR).run(past)
    found = result.assess(year, history=past).original_scale
    assert {name: found[name].value for name in NAMES} == pytest.approx(R["log_linear"])

import numpy as np
import pandas as pd
import pytest
from forecasts.series import DEATHS, R, panel

import nestreport as nr
from nestreport.errors import FormulaError, StudyError
from nestreport.splits.calendar import following


def columns(right, data, **keys):
    """The design, by name, for the rows that have every lag."""
    problem = nr.Study(f"y ~ {right}", time="t", **keys)._plan(data).problem
    encoding = problem.fitter.designer.learn(problem.models[0].terms[0], problem.rows)
    return pd.DataFrame(encoding.matrix(problem.rows), problem.rows, encoding.names)


def test_terms_look_back_within_their_own_series():
    data = panel().sample(frac=1, random_state=0).reset_index(drop=True)
    by = data.sort_values("t").groupby("g")
    wanted = {
        "lag(y, 1)": by.y.shift(1),
        "lag(y, 2)": by.y.shift(2),
        "log(lag(y, 3))": np.log(by.y.shift(3)),
        "log(lag(y, 5))": np.log(by.y.shift(5)),
        "rollmean(lag(y, 1), 3)": by.y.transform(lambda y: y.shift(1).rolling(3).mean()),
        "rollmean(x, 2)": by.x.transform(lambda x: x.rolling(2).mean()),
        "diff(lag(y, 1))": by.y.transform(lambda y: y.shift(1).diff()),
        "diff(x, 2, differences = 2)": by.x.transform(lambda x: x.diff(2).diff(2)),
    }
    right = " + ".join(["lag(y, 1:2) + lag(y) + log(lag(y, c(3, 5)))", *list(wanted)[4:]])
    found = columns(right, data, group="g")
    pd.testing.assert_frame_equal(found, pd.DataFrame(wanted).dropna().sort_index())


def test_fourier_terms_are_forecasts_own_and_count_absent_periods():
    np.testing.assert_allclose(columns("fourier(t, 12, 6)", DEATHS[:60]), R["fourier"], atol=1e-12)
    gapped = columns("fourier(t, 12, 6)", DEATHS[:60].drop(7))
    np.testing.assert_allclose(gapped, np.delete(R["fourier"], 7, axis=0), atol=1e-12)


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_calendar_factors_follow_the_local_clock(zone):
    times = pd.date_range("1969-10-01", periods=900, freq="13h", tz=zone)
    data = pd.DataFrame({"t": times, "y": np.arange(900.0)})
    for unit, wanted in [
        ("month", times.month),
        ("quarter", times.quarter),
        ("wday", times.strftime("%a")),
        ("hour", times.hour),
    ]:
        found = columns(f"0 + {unit}(t)", data).idxmax(axis=1)
        assert found.tolist() == [f"{unit}(t){level}" for level in wanted]


def test_new_dates_in_another_zone_fall_on_the_same_days():
    times = pd.date_range("2024-01-01", periods=70, freq="D", tz="Asia/Tokyo")
    data = pd.DataFrame({"t": times, "y": times.day_of_week * 1.0})
    result = nr.Study("y ~ wday(t)", time="t", outer=nr.RollingOrigin(origins=2)).run(data)
    in_utc = data.assign(t=times.tz_convert("UTC"))
    np.testing.assert_allclose(result.predict(in_utc), data.y, atol=1e-9)


def test_each_term_can_hold_a_placeholder():
    right = "~ lag(y, 1:{p}) + rollmean(lag(y, 1), {w}) + diff(trend, {w}) + fourier(t, 12, {K})"
    model = nr.GLM(right, grid={"p": [1, 2], "w": [3], "K": [0, 2]})
    problem = nr.Study("y ~ 1", time="t", models={"m": model})._plan(DEATHS).problem
    assert [len(one.terms.labels) for one in problem.candidates] == [3, 7, 4, 8]
    assert {one.terms.labels[0] for one in problem.candidates} == {"lag(y, 1)"}


@pytest.mark.parametrize(
    ("formula", "error", "words"),
    [
        ("y ~ rollmean(y, 3)", StudyError, "outcome_in_predictors"),
        ("y ~ diff(y)", StudyError, "outcome_in_predictors"),
        ("y ~ season()", FormulaError, "is written `month"),
        ("y ~ lag(y, 0:2)", StudyError, "outcome_in_predictors"),
        ("y ~ lag(y, -1:2)", FormulaError, "look ahead"),
        ('y ~ rollmean(trend, 3, align = "center")', FormulaError, "look ahead"),
        ("y ~ I(lag(y, 1:2) * lag(trend, 1:2))", FormulaError, "one range"),
        ("y ~ month(trend)", FormulaError, "needs dates"),
        ("y ~ fourier(trend, 12, 2)", StudyError, "must be its `time`"),
        ("y ~ fourier(t, 12, 7)", FormulaError, "from 0 to 6"),
        ("y ~ log(fourier(t, 12, 1))", FormulaError, "outermost"),
        ("y ~ rollmean(rollmean(rollmean(trend, 900), 900), 900)", FormulaError, "in all"),
        ("diff(y) ~ trend", FormulaError, "cannot look back"),
    ],
)
def test_mistakes_are_refused(formula, error, words):
    with pytest.raises(error, match=words):
        nr.Study(formula, time="t").plan(DEATHS)


@pytest.mark.parametrize("frequency", ["MS", "ME", "QS", "YS", "D", "B", "W", "6h"])
def test_the_calendar_continues(frequency):
    times = pd.date_range("2001-01-01", periods=74, freq=frequency)
    study = nr.Study("y ~ 1", time="t")
    time = study._plan(pd.DataFrame({"t": times[:62], "y": range(62)})).problem.sample.table["t"]
    assert [pd.Timestamp(time.text(one)) for one in following(time, 12)] == list(times[62:])

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nestreport as nr
from nestreport.data import Wanted, read_table
from nestreport.spec.read import ReadOptions
from nestreport.splits.calendar import calendar_of

N = 120


def dates(freq, start="2021-03-01", **more):
    return pd.date_range(start, periods=N, freq=freq, **more)


def local(freq):
    return dates(freq, "2021-03-22").tz_localize("Europe/Paris")


def office_hours():
    hours = pd.date_range("2021-03-15", periods=800, freq="h", tz="Europe/Paris")
    return hours[(hours.hour >= 9) & (hours.hour < 15) & (hours.day_of_week < 5)][:N]


MONTHS = dates("MS")
CALENDARS = {
    **{freq: dates(freq) for freq in ("15min", "h", "D", "B", "W", "MS", "ME", "BME", "QS", "YE")},
    **{f"Paris {freq}": dates(freq, tz="Europe/Paris") for freq in ("D", "B", "W", "MS")},
    "hours over a clock change": dates("h", "2021-10-29", tz="Europe/Paris"),
    "three-hourly by the clock": local("3h"),
    "office hours": office_hours(),
    "offsets as text": dates("B", tz="America/New_York").map(pd.Timestamp.isoformat),
    "Sunday to Thursday": dates(pd.offsets.CDay(weekmask="Sun Mon Tue Wed Thu")),
    "three days a week": dates(pd.offsets.CDay(weekmask="Mon Wed Fri")),
    "four-weekly": dates("28D"),
    "twice a month": dates("SMS"),
    "count": np.arange(N),
    "every fifth year": 1400 + 5 * np.arange(N),
    "decimal years": (2001 + np.arange(N) / 12).round(2),
    "202103": MONTHS.strftime("%Y%m").astype(int),
    "20211": dates("QS").year * 10 + dates("QS").quarter,
    "202153": dates("W-MON", "2019-12-02").strftime("%G%V").astype(int),
    "20210301": dates("B").strftime("%Y%m%d").astype(int),
    "levels": pd.CategoricalIndex([f"wave {k:03}" for k in range(N)], ordered=True),
}


def periods(times):
    wanted = Wanted(["t"], False, [], "t")
    time = read_table(pd.DataFrame({"t": times}), ReadOptions(), wanted).table["t"]
    calendar = calendar_of(time)
    return calendar and calendar.periods(time)


@pytest.mark.parametrize("name", CALENDARS)
@pytest.mark.parametrize("absent", [[], [80], [1, 50, 51, 52, 118]])
def test_an_absent_period_keeps_its_place(name, absent):
    kept = np.delete(np.arange(N), absent)
    assert_array_equal(periods(CALENDARS[name][kept]).codes, kept)


@pytest.mark.parametrize(
    "times",
    [
        [0, 1, 2, 3, 6, 12],
        np.arange(40) ** 2,
        [year + quarter / 10 for year in range(2001, 2010) for quarter in (1, 2, 3, 4)],
        [100 * year + period for year in range(2001, 2005) for period in range(1, 14)],
        dates("B").append(pd.DatetimeIndex(["2021-05-01"])),  # one Saturday
    ],
)
def test_other_times_keep_no_calendar(times):
    assert periods(times) is None


SEASONAL = pd.DataFrame({"t": MONTHS, "y": 3.0 * (np.arange(N) % 12) + np.arange(N)})
SEASONAL["y"] += np.random.default_rng(0).normal(0, 0.05, N)
HOLED = SEASONAL.drop(index=[40, 105])


@pytest.mark.parametrize(
    ("model", "error"),
    [
        (nr.GLM("~ lag(y, 12)"), 0),
        (nr.LastValue(season=12), 12),
        (nr.ETS(trend="add", seasonal="add", season=12), 0),
    ],
)
def test_seasons_do_not_shift_past_an_absent_month(model, error, tmp_path):
    outer = nr.RollingOrigin(1, horizon=6)
    result = nr.Study("y ~ 1", time="t", models={"m": model}, outer=outer).run(HOLED[:-8])
    held = result.predictions
    assert_allclose(held.observed - held.predicted, error, atol=0.3)
    evidence = result.checks.set_index("code").evidence["irregular_time"]
    assert "2 between them are absent (2024-07, 2029-12)" in evidence
    result.save(tmp_path)
    later = nr.load(tmp_path).predict(
        SEASONAL[["t"]][[*[False] * 115, True, *[False] * 4]], history=HOLED[:-8]
    )
    assert_allclose(SEASONAL.y[115] - later, error, atol=0.3)


def test_observed_periods_pass_over_a_holiday():
    data = pd.DataFrame({"t": dates("B").delete(30), "y": np.sin(np.arange(N - 1))})
    keys = {"time": "t", "outer": nr.RollingOrigin(2)}
    found = [
        nr.Study("y ~ lag(y)", periods=how, **keys).run(data) for how in ("calendar", "observed")
    ]
    assert [one.record.rows.used for one in found] == [N - 3, N - 2]
    assert {one.checks.set_index("code").status["irregular_time"] for one in found} == {"passed"}


def test_a_new_time_off_the_calendar_is_refused():
    data = pd.DataFrame({"t": dates("B"), "y": np.sin(np.arange(N))})
    result = nr.Study("y ~ lag(y)", time="t", outer=nr.RollingOrigin(2)).run(data)
    with pytest.raises(nr.NestreportError, match="2021-08-14 is not on the calendar"):
        result.predict(pd.DataFrame({"t": pd.to_datetime(["2021-08-14"])}), history=data)


@pytest.mark.parametrize(("days", "step"), [(700, 1), (1000, 2), (5000, 11), (10_000, 17)])
def test_default_origins_are_limited_and_test_every_weekday(days, step):
    tested = [test[0] for _, test in nr.RollingOrigin().split(range(days))]
    assert len(tested) <= 251
    assert set(np.diff(tested)) == {step}
    assert (tested[-1], len({day % 7 for day in tested})) == (days - 1, 7)
    assert tested[0] == pytest.approx(2 * days / 3, abs=step)

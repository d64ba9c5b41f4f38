import math

import numpy as np
import pandas as pd
import pytest
from forecasts.series import DEATHS, panel
from simulation import limits as simulated

import nestreport as nr
from nestreport.errors import StudyError
from nestreport.inference.limits import half_width, half_widths

LEVELS = {"prediction_intervals": [0.95, 0.8]}
DATA = panel(series=4, periods=50)


def conformal(errors, level):
    return np.sort(np.abs(errors))[math.ceil(round((len(errors) + 1) * level, 9)) - 1]


@pytest.mark.parametrize(
    ("n", "level", "rank"), [(19, 0.95, 19), (18, 0.95, None), (4, 0.8, 4), (24, 0.8, 20)]
)
def test_the_half_width_is_an_order_statistic(n, level, rank):
    found = half_width(np.arange(n, 0.0, -1), np.full(n, 0.1), level)
    assert found == rank if rank else math.isnan(found)


def test_errors_count_by_their_weights():
    assert half_width(np.arange(1.0, 11), np.array([100.0, *[1] * 9]), 0.8) == 1


def test_a_step_with_few_errors_borrows_from_its_nearest():
    steps = np.repeat([1, 2, 3, 4], [19, 10, 10, 10])
    assert half_widths(steps * 1.0, np.ones(49), steps, [0.95]).tolist() == [[1, 3, 4, 4]]


def test_independent_rows_get_the_limits_of_their_own_inner_loop():
    study = nr.Study("y ~ x", **LEVELS)
    result, plan = study.run(DATA), study.plan(DATA)
    errors = [
        DATA.y[test] - np.polyval(np.polyfit(DATA.x[train], DATA.y[train], 1), DATA.x[test])
        for train, test in plan.splits(0)
    ]
    rows = result.predictions
    first = rows.query("fold == 0")
    np.testing.assert_allclose(first.upper_80 - first.predicted, conformal(pd.concat(errors), 0.8))
    np.testing.assert_allclose(first.predicted - first.lower_95, conformal(pd.concat(errors), 0.95))
    missed = (rows.lower_80 - rows.observed).clip(0) + (rows.observed - rows.upper_80).clip(0)
    found = result.metrics.set_index("measure")["value"]
    assert found["coverage@80"] == pytest.approx((missed == 0).mean())
    width = rows.upper_80 - rows.lower_80
    assert found["interval_score@80"] == pytest.approx((width + 10 * missed).mean())
    assert found["mse"] == pytest.approx(nr.Study("y ~ x").run(DATA).estimate.value)


@pytest.fixture(scope="module")
def walked():
    outer, inner = (nr.RollingOrigin(origins=n, horizon=3) for n in (4, 6))
    keys = {"group": "g", "time": "t", "outer": outer, "inner": inner}
    return nr.Study("y ~ 1", models={"naive": nr.LastValue()}, **keys, **LEVELS).run(DATA)


def test_a_panels_limits_go_by_step_and_by_each_series_scale(walked):
    wide = DATA.pivot(index="t", columns="g", values="y")
    scale = wide.diff().abs().mean()
    errors = [(wide - wide.shift(step)).loc[31 + step :: 3] / scale for step in (1, 2, 3)]
    wanted = np.outer([conformal(one.to_numpy().ravel(), 0.8) for one in errors], scale).ravel()
    future = panel(series=4, periods=54).query("t >= 50").drop(columns="y")
    with pytest.warns(UserWarning, match="no prediction limits for 4 rows more than 3 periods"):
        found = walked.predict(future, history=DATA, intervals=True)
    assert list(found) == ["predicted", "lower_80", "upper_80", "lower_95", "upper_95"]
    np.testing.assert_allclose(found.upper_80 - found.predicted, [*wanted, *[np.nan] * 4])
    np.testing.assert_array_equal(walked.predict(future, history=DATA), found.predicted)

    fan = walked.record.forecasts.fans[0]
    own = found[future.g == fan.series][:3]
    assert (fan.periods[-3:], fan.upper[0]) == (["50", "51", "52"], own.upper_80.tolist())


@pytest.mark.slow
def test_limits_are_saved_verified_assessed_and_reported(walked, tmp_path):
    walked.save(tmp_path / "run")
    assert nr.verify(tmp_path / "run").status == "verified"
    assert nr.verify(tmp_path / "run", DATA).status == "verified"
    loaded, later = nr.load(tmp_path / "run"), panel(series=4, periods=53).query("t >= 50")
    limits = loaded.predict(later, history=DATA, intervals=True)
    covered = later.y.between(limits.lower_80, limits.upper_80).mean()
    assert loaded.assess(later, history=DATA).metrics["coverage@80"].value == covered
    assert nr.verify(walked.report(tmp_path / "report.pdf"), DATA).status == "verified"
    page = loaded.report(tmp_path / "report.html").read_text()
    assert "forecast beyond the data" in page
    assert loaded.tables()["measures"].set_index("measure").better["coverage@80"] == "nearer 0.8"
    assert {"fan", "coverage_by_step", "width_by_step"} <= loaded.figures().keys()


def test_a_model_that_needs_future_inputs_shows_its_last_origin():
    outer = nr.RollingOrigin(origins=2, horizon=12)
    study = nr.Study("log(y) ~ trend", time="t", outer=outer, **LEVELS)
    result = study.run(DEATHS)
    found = result.record.forecasts
    assert not found.fans_are_final
    assert found.fans[0].lower[0] == pytest.approx(
        np.exp(result.predictions.lower_80[12:]).tolist()
    )
    planned = study.run(DEATHS.assign(y=DEATHS.y[:60]))
    assert planned.record.forecasts.fans_are_final
    wanted = np.exp(planned.predict(DEATHS[60:]))
    assert planned.record.forecasts.fans[0].predicted == pytest.approx(wanted)


def test_a_counts_limits_are_not_negative():
    counts = DATA.assign(y=np.random.default_rng(0).poisson(0.5, len(DATA)) * 2)
    assert nr.Study("y ~ x", family="poisson", **LEVELS).run(counts).predictions.lower_95.max() == 0


def status(result):
    return result.checks.set_index("code").loc["coverage"]


def test_too_few_errors_give_no_limit_and_the_reason():
    result = nr.Study("y ~ x", **LEVELS).run(DATA[:20])
    assert result.predictions.lower_95.isna().all()
    assert result.predictions.lower_80.notna().all()
    assert "too few held-out errors" in result.record.metrics["coverage@95"].reason
    assert status(result).status == "warning"
    assert "all lacked 95% limits" in status(result).evidence


def test_limits_that_a_change_outruns_raise_a_warning():
    noise = np.random.default_rng(0).normal(size=200)
    data = pd.DataFrame({"t": range(200), "y": noise})
    study = nr.Study("y ~ 1", time="t", outer=nr.RollingOrigin(origins=4, horizon=10), **LEVELS)
    assert status(study.run(data)).status == "passed"
    wild = data.assign(y=noise * np.where(data.t < 160, 1, 1.1 ** (data.t - 150)))
    assert status(study.run(wild)).status == "warning"


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"formula": "I(y > 20) ~ x"}, "numeric response"),
        ({"loss": "interval_score@80"}, "cannot be the `loss`"),
        ({"prediction_intervals": [80]}, "less than 1"),
        (
            {"time": "t", "outer": nr.RollingOrigin(horizon=3), "inner": nr.RollingOrigin()},
            "same `horizon`",
        ),
    ],
)
def test_limits_that_cannot_be_set_are_refused(keys, words):
    with pytest.raises(StudyError, match=words):
        nr.Study(**{"formula": "y ~ x"} | LEVELS | keys).plan(DATA)


@pytest.mark.slow
@pytest.mark.parametrize(
    "world", ["Independent rows, 200", "20 series of unlike scales, 60 periods"]
)
def test_limits_cover_their_level_in_simulation(world):
    assert 0.77 < simulated.measure(world, 10)["80%"].mean() < 0.83

"""The checks that look at the fits and the outer predictions."""

import numpy as np
import pandas as pd
import pytest
from checks.studies import expect, simulate

import nestreport as nr

PLAIN = simulate()
BINARY = simulate(family="binomial")
GROUPED = simulate(layout="grouped")
PANEL = simulate(layout="panel")


def ridge(*penalties):
    return {"ridge": nr.Ridge(grid={"penalty": list(penalties)})}


def curve(*degrees):
    return {"curve": nr.GLM("~ poly(x1, {degree})", grid={"degree": list(degrees)})}


@pytest.mark.parametrize(
    ("data", "keys"),
    [
        (PLAIN, {"formula": "y ~ 1", "default_benchmarks": False}),
        (PLAIN, {"formula": "y ~ x1", "models": {"empty": nr.Lasso(penalty=100)}}),
        (PLAIN.assign(g=PLAIN.index % 6), {"group": "g", "outer": nr.LeaveOneGroupOut()}),
        (PLAIN.assign(t=PLAIN.index), {"time": "t", "outer": nr.RollingOrigin(8, horizon=3)}),
    ],
)
def test_a_constant_has_no_calibration_slope(data, keys):
    result = nr.Study(**{"formula": "y ~ 1"} | keys).run(data)
    assert result.record.diagnostics.calibration[0].slope is None
    assert result.checks.set_index("code").status["calibration"] == "not_applicable"


def test_one_value_for_each_group_has_a_calibration_slope():
    data = PLAIN.assign(g=PLAIN.index % 8).eval("level = g ** 2").eval("y = y + level")
    result = nr.Study("y ~ level", group="g", outer=nr.LeaveOneGroupOut()).run(data)
    slope = np.polyfit(result.predictions.predicted, result.predictions.observed, 1)[0]
    assert result.record.diagnostics.calibration[0].slope.value == pytest.approx(slope)


def test_grid_edge():
    says = "5 chose the smallest `penalty` of `ridge`, 1, which beat 10"
    expect("warning", "grid_edge", PLAIN, models=ridge(100, 10, 1), says=says)
    expect("passed", "grid_edge", PLAIN, models=ridge(1, 0.001, 0.0001))
    expect("passed", "grid_edge", PLAIN, models=ridge(10, 1, 0))
    cubic = PLAIN.assign(y=PLAIN.y + PLAIN.x1**3)
    expect("warning", "grid_edge", cubic, models=curve(1, 2, 3), says="largest `degree`")
    expect("warning", "grid_edge", cubic, models=curve(3, 1, 2), loss="r2")
    expect("passed", "grid_edge", cubic, models=curve(1, 2, 3, 4, 5))
    expect("passed", "grid_edge", PLAIN, models=curve(1, 9, 12))


def test_unstable_selection():
    models = {name: nr.GLM(f"~ {name}") for name in ("x1", "x2", "x3", "x4")}
    driver = PANEL[list(models)].to_numpy()[PANEL.index, PANEL.t // 10]
    keys = {"models": models, "outer": nr.RollingOrigin(30, window=6)}
    expect("warning", "unstable_selection", PANEL.assign(y=PANEL.y + 3 * driver), **keys)
    expect("passed", "unstable_selection", PANEL.assign(y=PANEL.x5), says="pairs of folds", **keys)
    expect("passed", "unstable_selection", PLAIN, models=ridge(10, 0.01), says="5 of 5")
    halves = PANEL.assign(y=10 * PANEL.x1.where(PANEL.t < 34, PANEL.x2))
    keys = {"models": {name: models[name] for name in ("x1", "x2")}}
    keys |= {"outer": nr.RollingOrigin(10, window=2), "inner": nr.RollingOrigin(1)}
    expect("passed", "unstable_selection", halves, says="`x1` tied for most wins: 5 of 10", **keys)


def test_failed_fits():
    expect("passed", "failed_fits", BINARY)
    expect("warning", "failed_fits", PLAIN.assign(x2=2 * PLAIN.x1), says="dropped columns")
    expect("warning", "failed_fits", BINARY[:200].assign(x2=BINARY.y), says="separation")
    few_values = PLAIN.assign(x1=PLAIN.index % 3)
    expect("warning", "failed_fits", few_values, models=curve(1, 4), says="`curve` failed in 30")


@pytest.mark.parametrize(("failing", "status"), [(1, "passed"), (28, "warning")])
def test_failures_on_a_default_path_are_shown_and_weighed(monkeypatch, failing, status):
    from nestreport.models.linear import LinearLearner

    fit = LinearLearner.fit

    def failing_at_the_end(self, training, points):
        found = fit(self, training, points)
        if len(points) == 33:
            found.failures = dict.fromkeys(range(33 - failing, 33), "the solver did not converge")
        return found

    monkeypatch.setattr(LinearLearner, "fit", failing_at_the_end)
    says = f"failed in {30 * failing} fits"
    expect(status, "failed_fits", PLAIN[:100], "y ~ .", models={"m": nr.Ridge()}, says=says)


def test_unseen_levels_are_those_of_the_procedure():
    data = PLAIN.assign(f=np.where(PLAIN.x1 > 0, "a", "b"))
    expect("passed", "unseen_levels", data, "y ~ f")
    data.loc[:2, "f"] = ["c", "d", "e"]
    expect("warning", "unseen_levels", data, "y ~ f", says="`f` in 3")
    expect("warning", "unseen_levels", data, "y ~ f", outer=nr.KFold(repeats=2), says="`f` in 6")
    expect("not_applicable", "unseen_levels", data, models={"f": nr.GLM("~ f"), "x": nr.GLM()})


def test_extrapolation():
    expect("passed", "extrapolation", PANEL, "y ~ ns(x1, 3)")
    expect("warning", "extrapolation", PANEL, "y ~ ns(t, 3)", says="700 of 700")


def test_pooling():
    expect("passed", "pooling", BINARY)
    sites = BINARY.assign(g=BINARY.index // 200)
    sites["y"] = 1 * (PLAIN.x6 + sites.g / 4 > 1)
    expect("warning", "pooling", sites, outer=nr.LeaveOneGroupOut(), says="as a mean of folds")
    expect("warning", "pooling", BINARY[:40], "y ~ x1", outer=nr.KFold(40), says="too small")


def test_calibration():
    expect("passed", "calibration", BINARY)
    expect("warning", "calibration", BINARY, models=ridge(1), says="The calibration slope is")
    expect("passed", "calibration", BINARY[:100])
    counts = simulate(family="poisson", layout="panel")
    expect("passed", "calibration", counts, family="poisson", says="Actual/expected")
    risen = counts.assign(y=counts.y * (1 + (counts.t > 25)))
    expect("warning", "calibration", risen, family="poisson", says="Actual/expected is 1.")


def test_no_skill_is_judged_against_the_best_benchmark():
    expect("passed", "no_skill", PLAIN)
    expect("warning", "no_skill", PLAIN, "y ~ x5", says="no_predictors")
    better = {"full": nr.GLM("~ x1 + x2")}
    for loss in ("mse", "r2"):
        expect("warning", "no_skill", PLAIN, "y ~ x1", benchmarks=better, loss=loss, says="“full”")
    expect("not_applicable", "no_skill", PANEL, outer=nr.RollingOrigin(2), says="No test")


def test_dominated():
    expect("passed", "dominated", GROUPED)
    expect("warning", "dominated", PLAIN.assign(y=PLAIN.y.mask(PLAIN.index == 9, 60)))
    shifted = GROUPED.assign(y=GROUPED.y + 6 * (GROUPED.g == 3))
    expect("warning", "dominated", shifted, says="`g` 3 holds")
    expect("warning", "dominated", PANEL.assign(y=PANEL.y + 5 * (PANEL.t == 38)), says="`t` 38")
    expect("passed", "dominated", PLAIN[:500].assign(y=PLAIN.x6 > 1.6))
    expect("not_applicable", "dominated", BINARY, loss="auc")


def test_a_repeated_row_counts_once_in_dominated():
    result = nr.Study("y ~ x1", outer=nr.KFold(repeats=3)).run(PLAIN)
    made = result.predictions
    losses = pd.Series((made.observed - made.predicted) ** 2).groupby(made.row).sum()
    evidence = result.checks.set_index("code").evidence["dominated"]
    assert f"5 of 2,000 rows hold {losses.nlargest(5).sum() / losses.sum():.1%}" in evidence


def test_serial_losses():
    expect("passed", "serial_losses", PANEL, says="14 test periods")
    expect("warning", "serial_losses", PANEL.assign(y=PANEL.y + 2 * np.sin(PANEL.t / 4)))
    expect("not_applicable", "serial_losses", PANEL, outer=nr.RollingOrigin(5))

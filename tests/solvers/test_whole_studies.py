"""Whole studies against a loop that shares nothing and refits every candidate from scratch."""

import numpy as np
import pandas as pd
import patsy
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.interpolate import CubicSpline
from sklearn import linear_model

import nestreport as nr
from nestreport.models import blocks
from nestreport.models.linear import LeastSquaresFit

PENALTIES = [1, 0.1, 0.01]


def simulate(rows, columns=4, periods=1):
    random = np.random.default_rng(rows)
    x = random.normal(size=(rows, columns)) + random.normal(size=(rows, 1))
    frame = pd.DataFrame(x * np.linspace(1, 9, columns) + 50).add_prefix("x")
    level = random.integers(3, size=rows)
    eta = np.sin(2 * x[:, 0]) + 0.5 * x[:, 1] + 0.4 * level
    return frame.assign(
        f=np.array(list("abc"))[level],
        y=eta + random.normal(size=rows),
        event=random.binomial(1, 1 / (1 + np.exp(-eta))),
        w=random.uniform(0.5, 2, rows),
        unit=np.arange(rows) // periods if periods > 1 else random.integers(40, size=rows),
        period=np.arange(rows) % periods,
    ).sample(frac=1, random_state=0, ignore_index=True)


def predictors(frame):
    return " + ".join([*frame.filter(like="x"), "f"])


def standardized(model):
    """Refit one of scikit-learn's models, given as model(penalty, total weight)."""

    def refit(train, test, penalty):
        x, new = (
            np.column_stack([part.filter(like="x"), part.f == "b", part.f == "c"]).astype(float)
            for part in (train, test)
        )
        mean = np.average(x, axis=0, weights=train.w)
        scale = np.sqrt(np.average((x - mean) ** 2, axis=0, weights=train.w))
        x, new, fitted = (x - mean) / scale, (new - mean) / scale, model(penalty, train.w.sum())
        if hasattr(fitted, "predict_proba"):
            return fitted.fit(x, train.event, train.w).predict_proba(new)[:, 1]
        return fitted.fit(x, train.y, train.w).predict(new)

    return refit


ridge = standardized(lambda penalty, weight: linear_model.Ridge(penalty * weight))
lasso = standardized(lambda penalty, _: linear_model.Lasso(penalty, tol=1e-12, max_iter=10**6))
logistic_ridge = standardized(
    lambda penalty, weight: linear_model.LogisticRegression(
        C=1 / (penalty * weight), solver="newton-cholesky", tol=1e-12
    )
)


def splines(response, family):
    def refit(train, test, df):
        x = patsy.dmatrix(f"cr(x0, df={df}, constraints='center') + x1 + f", train)
        fitted = sm.GLM(train[response], np.asarray(x), family, var_weights=train.w).fit(tol=1e-13)
        return fitted.predict(np.asarray(patsy.dmatrix(x.design_info, test)))

    return refit


def refit_everything(study, frame, response, refit, grid):
    """Return each search's best score, the outer predictions by row, and some final ones."""
    plan = study.plan(frame)

    def predict(split, value):
        train, test = (frame.iloc[rows] for rows in split)
        return test.assign(predicted=refit(train, test, value))

    def score(splits, value):
        held = pd.concat([predict(split, value) for split in splits])
        y, p = held[response], held.predicted
        losses = -np.log(np.where(y, p, 1 - p)) if response == "event" else (y - p) ** 2
        return np.average(losses, weights=held.w)

    searches = [plan.splits(fold) for fold in [*range(len(plan.splits())), -1]]
    scores = np.array([[score(splits, value) for value in grid] for splits in searches])
    choices = [grid[best] for best in scores.argmin(axis=1)]
    held = pd.concat([predict(*pair) for pair in zip(plan.splits(), choices[:-1], strict=True)])
    final = refit(frame, frame.head(), choices[-1])
    return scores.min(axis=1), held.predicted.sort_index(), final


THREE = {"outer": nr.KFold(folds=3)}
GROUPED = {"group": "unit", "outer": nr.GroupKFold(folds=3)}
ROLLING = {"group": "unit", "time": "period", "outer": nr.RollingOrigin(origins=3, step=2)}
CASES = {
    "small ridge": (simulate(45, 30), "y", nr.Ridge, ridge, THREE),
    "grouped ridge": (simulate(600), "y", nr.Ridge, ridge, GROUPED),
    "rolling ridge": (simulate(36 * 40, periods=36), "y", nr.Ridge, ridge, ROLLING),
    "lasso": (simulate(500, 12), "y", nr.Lasso, lasso, THREE),
    "wide ridge": (simulate(45, 120), "y", nr.Ridge, ridge, THREE),
    "wide lasso": (simulate(45, 60), "y", nr.Lasso, lasso, THREE),
    "logistic ridge": (simulate(400), "event", nr.Ridge, logistic_ridge, GROUPED),
    "splines": (simulate(400), "y", nr.GLM, splines("y", sm.families.Gaussian()), THREE),
    "logistic splines": (
        simulate(400),
        "event",
        nr.GLM,
        splines("event", sm.families.Binomial()),
        THREE,
    ),
}


def study_of(case):
    frame, response, kind, _, keys = CASES[case]
    if kind is nr.GLM:
        grid, model = [2, 5], kind("~ ns(x0, {df}) + x1 + f", grid={"df": [2, 5]})
    else:
        grid, model = PENALTIES, kind(grid={"penalty": PENALTIES})
    formula = f"{response} ~ {predictors(frame)}"
    return nr.Study(formula, weights="w", models={"model": model}, **keys), grid


@pytest.mark.parametrize("case", CASES)
def test_shortcuts_change_no_answer(case):
    frame, response, _, refit, _ = CASES[case]
    study, grid = study_of(case)
    result = study.run(frame)
    scores, predicted, final = refit_everything(study, frame, response, refit, grid)
    searches = [*result.record.outer_folds, result.record.final]
    assert_allclose([search.inner_score for search in searches], scores, rtol=1e-6)
    assert_allclose(result.predictions.sort_values("row").predicted, predicted, atol=1e-6)
    assert_allclose(result.predict(frame.head()), final, atol=1e-6)


@pytest.mark.parametrize("case", CASES)
def test_a_held_out_row_changes_no_bit_of_its_folds_other_predictions(case):
    (frame, response, *_), (study, _) = CASES[case], study_of(case)
    before = study.run(frame).predictions.query("fold == 0").set_index("row").predicted
    changed, row = frame.copy(), before.index.min()
    changed.loc[row, [*frame.filter(like="x"), "y"]] = 1e9 if response == "y" else 1e3
    changed.loc[row, "w"] = 40
    after = study.run(changed).predictions.query("fold == 0").set_index("row").predicted
    assert after[row] != before[row]
    assert after.drop(row).equals(before.drop(row))


@pytest.mark.parametrize("case", ["grouped ridge", "rolling ridge"])
def test_what_is_cached_changes_no_bit(case, monkeypatch):
    frame, (study, _) = CASES[case][0], study_of(case)
    expected = study.run(frame)
    monkeypatch.setattr(blocks, "CACHED_CELLS", 3000)  # room for two
    cramped = study.run(frame)
    assert cramped.predictions.equals(expected.predictions)
    assert cramped.record.outer_folds == expected.record.outer_folds


@pytest.mark.parametrize(
    ("formula", "missing"),
    [
        ("y ~ x0 + f + offset(x1)", "error"),
        ("y ~ x0 + rare", "error"),
        ("y ~ x0 + holed", "impute"),
        ("far ~ I(x0 + 1e9)", "error"),
        ("exact ~ x0 + x1", "error"),
    ],
)
def test_scoring_from_moments_equals_scoring_the_rows(formula, missing, monkeypatch):
    frame = simulate(600)
    frame["rare"] = frame.f.mask(frame.index == 7, "z")
    frame["holed"] = frame.x1.mask(frame.index == 7)
    frame["far"], frame["exact"] = frame.y + 1e9, frame.x0 + frame.x1 + 1e-7 * frame.y
    models = {"ridge": nr.Ridge(grid={"penalty": [1, 0]})}
    study = nr.Study(formula, weights="w", missing=missing, models=models)
    quick = study.run(frame).record.outer_folds
    monkeypatch.setattr(LeastSquaresFit, "squared_errors", lambda *_: None)
    plain = study.run(frame).record.outer_folds
    assert_allclose([f.inner_score for f in quick], [f.inner_score for f in plain], rtol=1e-7)


def test_wide_ridge_is_scored_alike_with_an_offset_a_constant_and_a_far_column():
    frame, (study, _) = CASES["wide ridge"][0], study_of("wide ridge")
    frame = frame.assign(x0=frame.x0.round(0))
    awkward = frame.assign(x0=frame.x0 + 1e12, same=7.0, y=frame.y + 100 * frame.w)
    formula = f"{study.formula} + same + offset(100 * w)"
    plain = study.run(frame).record
    found = study.model_copy(update={"formula": formula}).run(awkward).record
    assert_allclose(*([f.inner_score for f in one.outer_folds] for one in (found, plain)), 1e-10)
    dropped = [problem.count for problem in found.fit_problems if problem.what == "dropped columns"]
    assert dropped == [4 * 3 * len(PENALTIES) + 3]  # in four searches of three folds; three refits


@pytest.mark.parametrize(
    ("family", "fitted_power", "name"),
    [
        ("poisson", 1, "Poisson regression"),
        ("gamma", 2, "gamma regression with a log link"),
        ("tweedie", 1.2, "Tweedie regression with a log link and variance power 1.2"),
    ],
)
def test_only_a_tweedie_fit_takes_the_power_that_a_metric_asks_for(family, fitted_power, name):
    frame = simulate(200)
    frame["y"] = np.ceil(np.exp(frame.y / 2))
    study = nr.Study("y ~ x0", family=family, power=1.2, metrics=["tweedie_deviance"])
    result = study.run(frame)
    variance = sm.families.Tweedie(sm.families.links.Log(), fitted_power)
    expected = sm.GLM(frame.y, sm.add_constant(frame.x0), variance).fit(tol=1e-13).fittedvalues
    assert_allclose(result.predict(frame), expected, rtol=1e-6)
    assert name in result.methods()
    assert ("and variance power" in result.methods()) == (family == "tweedie")


def test_wide_ridge_leaves_a_shared_basis_as_it_was():
    frame = simulate(30).assign(x0=np.linspace(0, 1, 30))
    formula = "y ~ bs(x0, 70)"
    ridge = nr.Ridge(grid={"penalty": [1, 0.1]})
    result = nr.Study(formula, models={"first": ridge, "again": ridge}).run(frame)
    assert result.record.models["first"].value == result.record.models["again"].value


def test_taking_rows_in_chunks_changes_no_answer(monkeypatch):
    frame, (study, _) = simulate(13_000), study_of("grouped ridge")
    study = study.model_copy(update={"outer": nr.GroupKFold(folds=2)})
    whole = study.run(frame)
    expected = whole.estimate.value, whole.predict(frame)
    monkeypatch.setattr(blocks, "CHUNK_CELLS", 1)
    chunked = study.run(frame)
    assert_allclose(chunked.estimate.value, expected[0], rtol=1e-12)
    assert_allclose(chunked.predict(frame), expected[1], atol=1e-12)


@pytest.mark.parametrize("seed", [0, 13, 67, 81, 267])
def test_splines_by_a_level_with_too_few_rows_are_still_least_squares(seed):
    random = np.random.default_rng(seed)
    x, y = random.normal(50, 12, 100).round(), random.normal(size=100).round(2)
    data = pd.DataFrame({"x": x, "y": y, "g": ["b"] * 6 + ["a"] * 94})
    knots = np.quantile(x, np.linspace(0.025, 0.975, 7))
    spline = CubicSpline(knots, np.eye(7), bc_type="natural")
    inside = x.clip(knots[0], knots[-1])
    basis = spline(inside) + spline(inside, 1) * (x - inside)[:, None]
    expected = np.concatenate(
        [basis[g] @ np.linalg.lstsq(basis[g], y[g], 1e-12)[0] for g in (slice(6), slice(6, None))]
    )
    fitted = nr.Study("y ~ rcs(x, 7) * g").run(data).predict(data)
    np.testing.assert_allclose(fitted, expected, atol=1e-3)

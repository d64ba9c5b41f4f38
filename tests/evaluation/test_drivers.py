"""Effects, permutation importance and the terms' stability, against fits made by hand."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

import nestreport as nr
from nestreport.errors import StudyError
from nestreport.inference.importance import donors
from nestreport.record.public import printable, public_record

FOLDS = nr.Predefined("fold")


def sample(n=120, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {"x": rng.normal(size=n), "z": rng.normal(size=n), "fold": np.arange(n) % 3}
    )
    data["g"] = rng.choice(["a", "b", "c"], n, p=[0.5, 0.3, 0.2])
    data["y"] = 2 * data.x + data.x**2 + (data.g == "b") + rng.normal(size=n)
    return data


def design(data):
    return np.column_stack([data.x, data.x**2, data.z, data.g == "b", data.g == "c"])


def fitted(data):
    return LinearRegression().fit(design(data), data.y)


@pytest.fixture(scope="module")
def result():
    return nr.Study("y ~ x + I(x^2) + z + g", outer=FOLDS, importance=True).run(sample())


def test_importance_moves_all_of_a_predictors_terms_together(result):
    data, worse = sample(), dict.fromkeys("xzg", 0.0)
    for number, (_, test) in enumerate(data.groupby("fold")):
        fit, fold = fitted(data.drop(test.index)), result.record.outer_folds[number]
        for donor in donors(0, fold.repeat, fold.fold, len(test), 10):
            assert sorted(donor) == list(range(len(test))) and (donor != np.sort(donor)).all()
            for name in worse:
                changed = test.assign(**{name: test[name].to_numpy()[donor]})
                errors = [((test.y - fit.predict(design(d))) ** 2).sum() for d in (changed, test)]
                worse[name] += (errors[0] - errors[1]) / (10 * len(data))
    found = {one.predictor: one for one in result.record.drivers.importance}
    assert list(found) == ["x", "g", "z"]
    assert {name: one.value for name, one in found.items()} == pytest.approx(worse)
    assert found["x"].lower > 0 and found["z"].lower < 0 < found["z"].upper


def test_an_effect_holds_the_others_at_typical_values(result):
    data, drivers = sample(), result.record.drivers
    typical = {"x": np.sort(data.x)[59], "z": np.sort(data.z)[59], "g": "a"}
    assert [one.value for one in drivers.held] == [
        f"{typical['x']:.6g}",
        f"{typical['z']:.6g}",
        "a",
    ]
    assert [one.predictor for one in drivers.effects] == ["x", "z", "g"]
    for one in drivers.effects:
        grid = pd.DataFrame(typical | {one.predictor: one.values or one.levels})
        assert one.predicted["predicted"] == pytest.approx(fitted(data).predict(design(grid)))
    assert drivers.effects[0].values[::48] == np.sort(data.x)[[9, -10]].tolist()


def test_coefficients_range_over_the_outer_fits(result):
    data = sample()
    slopes = np.array([fitted(data[data.fold != k]).coef_ for k in range(3)])
    terms = result.record.drivers.terms
    assert [(one.term, one.kept) for one in terms] == [("x", 3), ("I(x^2)", 3), ("z", 3), ("g", 3)]
    found = [[one.low, one.median, one.high] for term in terms for one in term.coefficients]
    np.testing.assert_allclose(found, np.sort(slopes, axis=0).T)


def test_a_term_is_kept_only_where_its_coefficient_is_not_zero():
    lasso = {"lasso": nr.Lasso(penalty=0.4)}
    study = nr.Study("y ~ ns(x, 2) + z", models=lasso, outer=FOLDS, importance=True)
    drivers = study.run(sample()).record.drivers
    assert [(one.term, one.kept, one.coefficients) for one in drivers.terms] == [
        ("ns(x, 2)", 3, [])
    ]
    assert [one.predictor for one in drivers.effects] == ["x"]
    assert (drivers.importance[1].predictor, drivers.importance[1].value) == ("z", 0)


def test_the_tables_and_the_manuscript_hold_them(result):
    tables, drivers = result.tables(), result.record.drivers
    assert list(tables["importance"]) == ["predictor", "value", "lower", "upper"]
    assert list(tables["importance"].value) == [one.value for one in drivers.importance]
    of_g = tables["effects"].query("predictor == 'g'")
    assert list(of_g.predicted) == drivers.effects[2].predicted["predicted"]
    assert list(tables["term_stability"].term) == ["x", "I(x^2)", "z", "g", "g"]
    assert "Permutation worsened the mean squared error most for x," in result.methods().results
    panels = result.figures()["effects"].axes
    assert [axes.get_xlabel() for axes in panels] == ["x", "g", "z"]


def test_terms_that_differ_by_a_tuned_number_are_one():
    models = {"m": nr.GLM(grid={"df": [2, 3]})}
    study = nr.Study("y ~ ns(x, {df}) + I(z^3)", models=models, outer=FOLDS)
    terms = study.run(sample()).record.drivers.terms
    assert [(one.term, one.kept) for one in terms] == [("ns(x, …)", 3), ("I(z^3)", 3)]


def test_a_cycle_is_drawn_over_consecutive_periods():
    study = nr.Study("y ~ fourier(t, 5, 1)", time="t", outer=nr.RollingOrigin(origins=2))
    (effect,) = study.run(sample().assign(t=range(120))).record.drivers.effects
    assert set(np.diff(effect.values)) == {1}


def test_an_estimator_has_effects_too():
    tree = {"tree": nr.Estimator(DecisionTreeRegressor(max_depth=2))}
    data = sample()
    (effect,) = nr.Study("y ~ x", models=tree, outer=FOLDS).run(data).record.drivers.effects
    theirs = DecisionTreeRegressor(max_depth=2).fit(data[["x"]].to_numpy(), data.y)
    assert effect.predicted["predicted"] == pytest.approx(theirs.predict(np.c_[effect.values]))


def test_a_lag_moves_with_its_column_and_an_offset_stays():
    data = sample().assign(t=range(120), e=lambda d: 1 + d.fold)
    outer = nr.RollingOrigin(origins=3, horizon=20)
    study = nr.Study("y ~ x + lag(x) + offset(e)", time="t", outer=outer, importance=True)
    drivers = study.run(data).record.drivers
    assert [one.predictor for one in drivers.importance] == ["x"]
    assert [one.predictor for one in drivers.effects] == ["x", "lag(x, 1)"]


def test_a_higher_score_that_falls_is_positive_importance():
    data = sample().assign(y=lambda d: d.x + d.z / 2 > 0.3)
    study = nr.Study("y ~ x", loss="auc", outer=FOLDS, importance=True)
    result = study.run(data)
    (found,) = result.record.drivers.importance
    assert found.lower < result.estimate.value - 0.5 < found.upper


def test_test_sets_of_one_row_cannot_be_permuted():
    study = nr.Study("y ~ x", outer=nr.KFold(folds=20), importance=True)
    with pytest.raises(StudyError, match="20 of those hold one row"):
        study.plan(sample(20))


def test_small_levels_are_not_printed_or_embedded():
    data = sample()
    data.loc[:5, "g"] = "rare"
    record = nr.Study("y ~ x + g", outer=FOLDS).run(data).record
    assert record.drivers.effects[1].levels == ["a", "b", "c", "rare"]
    assert printable(record).drivers.effects[1].levels == ["a", "b"]
    assert not any(public_record(record)["drivers"].values())


@pytest.mark.slow
def test_importance_intervals_cover_the_fitted_models_importance():
    """Permuting a standard normal predictor costs 2 × its true slope × its fitted slope."""
    study, slopes, covered = (
        nr.Study("y ~ a + b + c", outer=nr.KFold(folds=5), importance=True),
        np.array([2, 0.3, 0]),
        [],
    )
    for seed in range(200):
        rng = np.random.default_rng(seed)
        data = pd.DataFrame(rng.normal(size=(300, 3)), columns=list("abc"))
        drivers = study.run(data.assign(y=data @ slopes + rng.normal(size=300))).record.drivers
        found = sorted(drivers.importance, key=lambda one: one.predictor)
        lower, upper = np.transpose([[one.lower, one.upper] for one in found])
        targets = (
            2 * slopes * np.array([[one.coefficients[0].final for one in drivers.terms], slopes])
        )
        covered.append((lower <= targets) & (targets <= upper))
    print(coverage := np.mean(covered, axis=0))  # of the fitted model's, and of the true model's
    assert coverage[0].min() > 0.93 and coverage[0].max() < 0.995

import numpy as np
import pandas as pd
import pytest
from families.simulated import DATA, NEW, coefficients, problems, run
from scipy.special import expit

import nestreport as nr
from nestreport.models.solvers.classes import CumulativeLogit, Multinomial, Observed, fit_classes
from nestreport.models.solvers.path import Penalty

SURVIVAL = "Surv(time, status) ~ x"


@pytest.mark.parametrize(
    ("formula", "model", "keys", "message"),
    [
        (SURVIVAL, None, {"risk_time": 500}, "no follow-up past"),
        (SURVIVAL, None, {"risk_time": 0.5}, "no event by then"),
        (
            SURVIVAL,
            None,
            {"risk_time": 1, "data": DATA.assign(x=DATA.untied, time=DATA.untied)},
            "perfect order",
        ),
        ("class ~ x + offset(e)", None, {}, "shift every class alike"),
        ("y ~ x", nr.Mixed(), {}, "no random effect"),
        ("y ~ (1 | g) + (x | g)", nr.Mixed(), {}, "repeats an intercept"),
        ("y ~ (1 | g) + strata(s)", nr.Mixed(), {}, "needs a `Surv"),
        ("class ~ (1 | g)", nr.Mixed(), {}, "cannot fit the multinomial"),
        ("y ~ (1 | untied)", nr.Mixed(), {}, "no more rows than effects"),
        ("y ~ x + (1 | g)", nr.Mixed(), {"data": DATA.assign(y=2 * DATA.x)}, "fit exactly"),
    ],
)
def test_refusals(formula, model, keys, message):
    with pytest.raises(nr.NestreportError, match=message):
        run(formula, model, **keys)


def test_times_that_differ_by_rounding_tie():
    jittered = DATA.assign(time=DATA.time * (1 + 1e-15 * (np.arange(len(DATA)) % 3)))
    plain, other = (run(SURVIVAL, data=rows, risk_time=3.5) for rows in (DATA, jittered))
    assert coefficients(other) == pytest.approx(coefficients(plain))


def test_a_level_without_events_is_separation_and_a_stratum_without_them_has_no_risk():
    data = DATA.assign(status=DATA.status * (DATA.f != "c"))
    assert "separation" in problems(run(SURVIVAL + " + f", data=data, risk_time=3))
    risk = run(SURVIVAL + " + strata(f)", data=data, risk_time=3).predict(data)
    assert np.array_equal(risk == 0, data.f == "c")


def test_a_stratum_that_ends_early_is_counted():
    data = DATA[(DATA.s == "north") | (DATA.time < 3)]
    found = problems(run(SURVIVAL + " + strata(s)", data=data, risk_time=3))
    assert found == {"a stratum's follow-up ends before the risk time"}


@pytest.mark.parametrize("family", ["multinomial", "ordinal"])
def test_an_absent_class_has_probability_zero(family):
    without = run("class ~ x", family=family, levels=["k", "l", "m", "n"]).predict(NEW)
    result = run("class ~ x", family=family, levels=["j", "k", "l", "gap", "m", "n"])
    assert "a class absent from training" in problems(result)
    predicted = result.predict(NEW).to_numpy()
    assert not predicted[:, [0, 3]].any()
    np.testing.assert_allclose(predicted[:, [1, 2, 4, 5]], without)


@pytest.mark.parametrize("family", ["multinomial", "ordinal"])
@pytest.mark.parametrize("right", ["rank", "x + top"])
def test_separation_is_counted_and_a_penalty_cures_it(family, right):
    rank = DATA["class"].map("klmn".index)
    data = DATA.assign(rank=rank + DATA.x / 10, top=(rank == 3) & (DATA.z > 50))
    keys = {"data": data, "family": family, "levels": list("klmn")}
    result = run(f"class ~ {right}", **keys)
    assert problems(result) == {"separation"}
    assert result.predict(data[data.top]).iloc[:, 3].min() > 1 - 1e-8
    assert not problems(run(f"class ~ {right}", nr.Ridge(penalty=0.01), **keys))


def test_a_penalized_ordinal_fit_is_optimal():
    x, classes = DATA[["x", "z", "e"]].to_numpy(), DATA["class"].map("klmn".index).to_numpy()
    observed = Observed(classes, np.full(len(x), 1 / len(x)), np.zeros(len(x)), True)
    paths = fit_classes(CumulativeLogit, x, observed, [Penalty(0.1, 0.7)], None)
    found = np.append([path.intercepts[0] for path in paths], paths[0].coefficients[0])

    def objective(parameters):
        above = expit(parameters[:3] + ((x - x[0]) @ parameters[3:])[:, None])
        mass = -np.diff(above, prepend=1, append=0)[np.arange(len(x)), classes]
        beta = parameters[3:] * x.std(axis=0)
        return -np.log(mass).mean() + 0.07 * np.abs(beta).sum() + 0.015 * beta @ beta

    assert list(found[3:] == 0) == [False, False, True]
    steps = 1e-6 * np.vstack([np.eye(6), -np.eye(6)])
    assert min(objective(found + step) for step in steps) > objective(found)


def test_counts_without_overdispersion_are_fitted_as_poisson():
    data = DATA.assign(count=np.round(np.exp(2 + DATA.x / 2)))
    result = run("count ~ x", data=data, family="negative_binomial")
    assert problems(result) == {"no overdispersion, so the fit is Poisson"}
    poisson = coefficients(run("count ~ x", data=data, family="poisson"))
    assert coefficients(result) == pytest.approx(poisson | {"(Dispersion α)": 0})


def test_no_group_variance_is_least_squares():
    result = run("flat ~ x + z + f + (1 | g)", nr.Mixed())
    assert "a singular random-effect covariance" in problems(result)
    np.testing.assert_allclose(result.predict(NEW), run("flat ~ x + z + f").predict(NEW))


@pytest.mark.parametrize("spread", [1, 1e4])
def test_balanced_groups_have_the_analysis_of_variance_estimates(spread):
    rng = np.random.default_rng(0)
    y = 1e6 + spread * rng.normal(size=(12, 1)) + rng.normal(size=(12, 6))
    result = run("y ~ (1 | g)", nr.Mixed(), pd.DataFrame({"y": y.ravel(), "g": np.arange(72) // 6}))
    within, means = y.var(axis=1, ddof=1).mean(), y.mean(axis=1)
    between = means.var(ddof=1) - within / 6
    expected = [y.mean(), between**0.5, within**0.5]
    assert list(coefficients(result).values()) == pytest.approx(expected)
    effect = (means[0] - y.mean()) * between / (between + within / 6)
    assert result.predict(pd.DataFrame({"g": [0, 99]})) - y.mean() == pytest.approx(
        [effect, 0], abs=1e-6
    )


@pytest.mark.parametrize(
    ("kind", "glmnet"),
    [
        (nr.Lasso, [0.575325, 0, 0, 2.45645, -0.974669, 0, -3.031775, 0.823758, 0]),
        (
            nr.Ridge,
            [
                *(0.558795, 0.040415, -0.001421),
                *(2.268101, -0.850837, 0.099955),
                *(-2.826896, 0.810423, -0.098534),
            ],
        ),
    ],
)
@pytest.mark.parametrize("levels", [["mid", "lo", "hi"], ["hi", "lo", "mid"]])
def test_penalized_classes_have_glmnets_coefficients_in_any_order(kind, glmnet, levels):
    """glmnet(cbind(x, z), y, "multinomial", lambda = 0.05, thresh = 1e-16)"""
    i = np.arange(1, 61)
    data = pd.DataFrame({"x": 2 * np.sin(i) + 3, "z": np.cos(3 * i)})
    data["y"] = np.array(["lo", "mid", "hi"])[np.digitize(data.x + 1.5 * np.cos(7 * i), [2, 4.5])]
    found = run("y ~ x + z", kind(penalty=0.05), data, family="multinomial", levels=levels)
    names = [f"{k}: {term}" for k in ("mid", "lo", "hi") for term in ("(Intercept)", "x", "z")]
    assert coefficients(found) == pytest.approx(dict(zip(names, glmnet, strict=True)), abs=1e-5)


def test_a_lasso_of_four_classes_has_the_coefficients_that_an_elastic_net_tends_to():
    random = np.random.default_rng(4)
    x = random.normal(size=(400, 6))
    classes = (x @ random.normal(size=(6, 4)) + random.gumbel(size=(400, 4))).argmax(axis=1)
    observed = Observed(classes, np.full(400, 1 / 400), np.zeros(400), intercept=True)
    paths = fit_classes(Multinomial, x, observed, [Penalty(0.01, 1), Penalty(0.01, 0.9999)], None)
    lasso, net = np.stack([path.coefficients for path in paths], axis=1)
    np.testing.assert_allclose(lasso, net, atol=1e-3)
    assert lasso.all(axis=0).any()  # a column whose shift is free

"""The solvers against glmnet, R's glm, scikit-learn and statsmodels."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn import linear_model

from nestreport.models.solvers import objectives
from nestreport.models.solvers.glm import fit_glm
from nestreport.models.solvers.least_squares import fit_moments
from nestreport.models.solvers.moments import Moments
from nestreport.models.solvers.path import Penalty

R = json.loads((Path(__file__).parents[1] / "reference/glmnet.json").read_text())
LOG = sm.families.links.Log()
FAMILIES = {
    "gaussian": (objectives.Gaussian, sm.families.Gaussian()),
    "binomial": (objectives.Binomial, sm.families.Binomial()),
    "poisson": (objectives.Poisson, sm.families.Poisson()),
    "gamma": (partial(objectives.Tweedie, power=2), sm.families.Gamma(LOG)),
    "tweedie": (partial(objectives.Tweedie, power=1.5), sm.families.Tweedie(LOG, 1.5)),
    "negative_binomial": (
        partial(objectives.NegativeBinomial, dispersion=0.4),
        sm.families.NegativeBinomial(alpha=0.4),
    ),
}


def with_intercepts(path):
    return np.column_stack([path.predict(np.zeros((1, len(path.origin)))), path.coefficients])


def problem(seed, rows, columns):
    """Correlated columns of unlike scales, weights, and the columns standardized."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns)) + random.normal(size=(rows, 1)) * random.uniform(0, 2)
    x = x * 10 ** random.uniform(-2, 2, columns) + random.normal(size=columns)
    weights = random.uniform(0.2, 3, rows)
    centred = x - np.average(x, axis=0, weights=weights)
    z = centred / np.sqrt(np.average(centred**2, axis=0, weights=weights))
    return random, x, weights, z, z[:, :3] @ [0.6, -0.5, 0.3]


def draw(family, random, eta):
    if family == "gaussian":
        return eta + random.normal(size=len(eta))
    if family == "binomial":
        return random.binomial(1, 1 / (1 + np.exp(-eta))).astype(float)
    if family == "gamma":
        return random.gamma(2, np.exp(eta))
    return random.poisson(np.exp(eta)).astype(float)


@pytest.mark.parametrize("family", list(FAMILIES)[:5])
def test_agrees_with_r(family):
    (case,) = [case for case in R["cases"] if case["family"] == family]
    x, weights, offset = (np.array(R[key], float) for key in ("x", "weights", "offset"))
    y = np.array(case["y"], float)
    objective = FAMILIES[family][0](y, weights, offset)
    assert len(case["paths"]) == 4
    for expected in case["paths"]:
        penalties = [Penalty(amount, expected["l1_ratio"]) for amount in R["amounts"]]
        free = np.array(expected["unpenalized"])
        paths = [fit_glm(objective, x, weights, penalties, unpenalized=free)]
        if family == "gaussian":
            paths.append(fit_moments(Moments.of(x, y - offset, weights), penalties, free))
        for path in paths:
            assert_allclose(with_intercepts(path), expected["coefficients"], atol=1e-6)

    plain = fit_glm(objective, np.insert(x, 2, x[:, 0] - x[:, 1], axis=1), weights)
    assert plain.dropped[0].tolist() == case["aliased"]
    assert_allclose(np.delete(with_intercepts(plain)[0], 3), case["glm"], atol=2e-8)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("family", FAMILIES)
def test_unpenalized_fit_agrees_with_statsmodels(family, intercept):
    objective, theirs = FAMILIES[family]
    for seed in range(3):
        random, x, weights, _, eta = problem(seed, 200, 6)
        offset = random.normal(0, 0.3, 200)
        y = draw(family, random, eta + offset)
        path = fit_glm(objective(y, weights, offset), x, weights, intercept=intercept)
        design = sm.add_constant(x) if intercept else x
        model = sm.GLM(y, design, theirs, offset=offset, var_weights=weights)
        expected = design @ model.fit(tol=1e-12, tol_criterion="params", maxiter=300).params
        assert_allclose(path.predict(x)[0], expected, atol=1e-8)
        assert not path.separated[0]


@pytest.mark.parametrize("l1_ratio", [0, 0.02, 0.5, 1])
@pytest.mark.parametrize("shape", [(120, 15), (40, 39), (20, 70)])
def test_least_squares_agrees_with_scikit_learn(shape, l1_ratio):
    amounts = [0.03, 0.5, 0.1]
    penalties = [Penalty(amount, l1_ratio) for amount in amounts]
    for seed in range(3):
        random, x, weights, z, eta = problem(seed, *shape)
        y = draw("gaussian", random, eta)
        models = [
            linear_model.ElasticNet(amount, l1_ratio=l1_ratio, tol=1e-13, max_iter=10**6)
            if l1_ratio
            else linear_model.Ridge(amount * weights.sum())
            for amount in amounts
        ]
        expected = [model.fit(z, y, weights).predict(z) for model in models]
        from_rows = fit_glm(objectives.Gaussian(y, weights), x, weights, penalties)
        assert_allclose(from_rows.predict(x), expected, atol=1e-7)
        from_moments = fit_moments(Moments.of(x, y, weights), penalties)
        assert_allclose(from_moments.predict(x), expected, atol=1e-7)


@pytest.mark.parametrize("seed", range(3))
def test_a_whole_lasso_path_agrees_with_scikit_learn(seed):
    random, x, _, _, eta = problem(seed, 90, 30)
    y, z = draw("gaussian", random, eta), (x - x.mean(axis=0)) / x.std(axis=0)
    amounts, expected, _ = linear_model.lasso_path(
        z, y - y.mean(), eps=1e-4, tol=1e-14, max_iter=10**6
    )
    path = fit_moments(Moments.of(x, y, np.ones(90)), [Penalty(amount, 1) for amount in amounts])
    assert_allclose(path.coefficients * x.std(axis=0), expected.T, atol=1e-7)


@pytest.mark.filterwarnings("ignore:.*penalty")  # its spelling differs between versions
@pytest.mark.parametrize("l1_ratio", [0, 0.05, 0.5, 1])
@pytest.mark.parametrize("shape", [(150, 8), (25, 90)])
def test_logistic_agrees_with_scikit_learn(shape, l1_ratio):
    random, x, weights, z, eta = problem(4, *shape)
    y = draw("binomial", random, 2 * eta)
    penalties = [Penalty(0.1, l1_ratio), Penalty(0.03, l1_ratio)]
    path = fit_glm(objectives.Binomial(y, weights), x, weights, penalties)
    for penalty, ours in zip(penalties, path.predict(x), strict=True):
        model = linear_model.LogisticRegression(
            penalty="elasticnet",
            C=1 / (penalty.amount * weights.sum()),
            l1_ratio=l1_ratio,
            solver="saga",
            tol=1e-12,
            max_iter=10**6,
            random_state=0,
        )
        assert_allclose(ours, model.fit(z, y, weights).decision_function(z), atol=1e-6)


@pytest.mark.parametrize(("family", "power"), [("poisson", 1), ("tweedie", 1.5), ("gamma", 2)])
@pytest.mark.parametrize("shape", [(150, 8), (25, 90)])
def test_log_link_ridge_agrees_with_scikit_learn(shape, family, power):
    random, x, weights, z, eta = problem(5, *shape)
    y = draw(family, random, eta + 1)
    path = fit_glm(FAMILIES[family][0](y, weights), x, weights, [Penalty(0.2)])
    model = linear_model.TweedieRegressor(
        power=power, alpha=0.2, link="log", solver="newton-cholesky", tol=1e-12
    )
    assert_allclose(path.predict(x)[0], np.log(model.fit(z, y, weights).predict(z)), atol=1e-6)

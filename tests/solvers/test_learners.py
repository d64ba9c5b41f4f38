"""What users can ask of `GLM`, `Ridge`, `Lasso` and `ElasticNet`."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import nestreport as nr

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(RANDOM.normal(size=(120, 3)), columns=["age", "a", "b"]).assign(
    arm=list("xyz") * 40, years=RANDOM.uniform(1, 3, 120)
)
FRAME["y"] = RANDOM.poisson(FRAME.years * np.exp(0.3 * FRAME.age + 0.4 * FRAME.a)) + 1.0
LOG = sm.families.links.Log()


def predictions(formula, model, **keys):
    return nr.Study(formula, models={"model": model}, **keys).run(FRAME).predict(FRAME)


@pytest.mark.parametrize(
    ("keys", "family"),
    [
        ({"family": "gaussian"}, sm.families.Gaussian()),
        ({"family": "poisson"}, sm.families.Poisson()),
        ({"family": "gamma"}, sm.families.Gamma(LOG)),
        ({"family": "tweedie", "power": 1.3}, sm.families.Tweedie(LOG, 1.3)),
    ],
)
@pytest.mark.parametrize("intercept", [1, 0])
def test_glm_with_an_offset_agrees_with_statsmodels(keys, family, intercept):
    x = FRAME[["age", "a"]].assign(**{"one": 1.0} if intercept else {})
    fitted = sm.GLM(FRAME.y, x, family, offset=np.log(FRAME.years)).fit(tol=1e-14)
    ours = predictions(f"y ~ {intercept} + age + a + offset(log(years))", nr.GLM(), **keys)
    assert_allclose(ours, fitted.fittedvalues, atol=1e-6)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_unpenalized_names_a_columns_own_terms_or_one_term_by_its_label(family):
    model = nr.Lasso(penalty_fraction=1, unpenalized=["age", "arm", "a : b"])
    ours = predictions("y ~ a * b + ns(age, 2) + arm + age:years", model, family=family)
    expected = predictions("y ~ ns(age, 2) + arm + a:b", nr.GLM(), family=family)
    assert_allclose(ours, expected, atol=1e-8)


@pytest.mark.parametrize(
    ("model", "axis", "ends"),
    [
        (nr.Ridge(), "penalty", [1e4, 1e-4]),
        (nr.Lasso(), "penalty_fraction", [1, 1e-4]),
        (nr.ElasticNet(), "penalty_fraction", [1, 1e-4]),
    ],
)
def test_default_grids(model, axis, ends):
    candidates = nr.Study("y ~ a + b", models={"model": model}).run(FRAME).record.candidates
    assert [candidates[0].params[axis], candidates[-1].params[axis]] == ends


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (nr.Ridge(unpenalized=["aeg"]), "no such term. Did you mean `age`"),
        (nr.Lasso(penalty=1, grid={"penalty_fraction": [1, 0.1]}), "both `penalty` and"),
        (nr.ElasticNet(grid={"l1_ratio": [0, 1]}), "no penalty zeroes a coefficient"),
        (nr.Ridge(grid={"penalty": [1, None]}), "Give numbers only"),
    ],
)
def test_settings_that_mean_nothing_are_refused(model, message):
    with pytest.raises(nr.NestreportError, match=message):
        predictions("y ~ age + a", model)

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn.linear_model import QuantileRegressor
from sklearn.metrics import mean_pinball_loss

import nestreport as nr

ENGEL = sm.datasets.engel.load_pandas().data.assign(w=lambda d: 1 + d.index % 4)


def study(formula="foodexp ~ income", **keys):
    return nr.Study(formula, **{"family": "quantile", "quantile": 0.9, "outer": nr.KFold(3)} | keys)


@pytest.mark.parametrize("weights", [None, "w"])
def test_fits_and_scores_as_scikit_learn_does(weights):
    result = study(weights=weights).run(ENGEL)
    weight = ENGEL.w if weights else None
    theirs = QuantileRegressor(quantile=0.9, alpha=0).fit(ENGEL[["income"]], ENGEL.foodexp, weight)
    assert_allclose(result.predict(ENGEL), theirs.predict(ENGEL[["income"]]), rtol=1e-9)
    predicted = result.predictions.sort_values("row").predicted
    wanted = mean_pinball_loss(ENGEL.foodexp, predicted, sample_weight=weight, alpha=0.9)
    assert result.estimate.measure == "pinball"
    assert result.estimate.value == pytest.approx(wanted, rel=1e-12)


def test_coefficients_are_those_of_quantreg():
    """In R: data(engel); coef(quantreg::rq(foodexp ~ income, 0.9, engel))."""
    found = [one.value for one in study().run(ENGEL).record.final.coefficients]
    assert_allclose(found, [67.350872080130, 0.686299480372], rtol=1e-9)


@pytest.mark.parametrize(
    "formula", ["I(foodexp / 1e9) ~ income", "I(foodexp / 1e9) ~ I(income + 1e9)"]
)
def test_units_and_origins_change_nothing(formula):
    assert_allclose(
        study(formula).run(ENGEL).predict(ENGEL) * 1e9, study().run(ENGEL).predict(ENGEL)
    )


def test_the_benchmark_is_the_training_quantile():
    result = study("foodexp ~ 1").run(ENGEL)
    assert result.predict(ENGEL)[0] == pytest.approx(
        np.quantile(ENGEL.foodexp, 0.9, method="inverted_cdf")
    )


@pytest.mark.slow
def test_saves_verifies_passes_the_audit_and_is_described(tmp_path):
    models = {
        "spline": nr.GLM("~ ns(income, {df})", grid={"df": [1, 2]}),
        "sm": nr.Statsmodels(sm.QuantReg),
    }
    declared = study(models=models, subgroups=["w"])
    result = declared.run(ENGEL, out=tmp_path / "run")
    assert_allclose(nr.load(tmp_path / "run").predict(ENGEL), result.predict(ENGEL))
    assert nr.verify(tmp_path / "run", data=ENGEL).status == "verified"
    assert declared.audit(ENGEL).passed
    assert "its 0.9 quantile" in result.record.outcome.predicted
    assert list(result.assess(ENGEL.assign(foodexp=ENGEL.foodexp + 1)).metrics) == ["pinball"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"quantile": None}, "needs `quantile`"),
        ({"family": "gaussian"}, '`quantile` needs family = "quantile"'),
        ({"loss": "mse"}, "pinball"),
        ({"models": {"m": nr.Lasso()}}, "cannot fit the quantile family"),
    ],
)
def test_refusals(keys, message):
    with pytest.raises(nr.NestreportError, match=message):
        study(**keys).run(ENGEL)

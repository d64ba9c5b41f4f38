"""Pooled coefficients, beside those of R's mice with 200 imputations."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nestreport as nr
from nestreport.inference.rubin import rubin

R = json.loads((Path(__file__).parents[1] / "reference" / "mice.json").read_text())
DATA = pd.DataFrame(R["data"]).astype({"flag": "boolean"})
STUDIES = {
    "gaussian": ("y", {}),
    "binomial": ("case", {}),
    "cox": ("Surv(time, status)", {"risk_time": 0.5}),
}


def run(response, **keys):
    formula = f"{response} ~ x + z + u + flag + g"
    return nr.Study(formula, missing="multiple", outer=nr.Holdout(), **keys).run(DATA)


@pytest.mark.parametrize("family", STUDIES)
def test_estimates_and_standard_errors(family):
    response, keys = STUDIES[family]
    final, theirs = run(response, imputations=100, **keys).record.final, R[family]
    value, se, fmi = np.transpose([(x.value, x.se, x.missing_information) for x in final.pooled])
    # Three Monte Carlo errors of the difference: each mean's is the root of `between / m`.
    allowed = 3 * np.multiply(theirs["se"], np.sqrt(np.multiply(theirs["fmi"], 1 / 100 + 1 / 200)))
    assert (np.abs(value - theirs["value"]) < allowed).all()
    np.testing.assert_allclose(se, theirs["se"], rtol=0.1)
    np.testing.assert_allclose(fmi, theirs["fmi"], atol=0.12)
    printed = {one.name: one.value for one in final.coefficients}
    assert [printed[one.name] for one in final.pooled] == pytest.approx(value)


def test_rubins_rules():
    rules = R["rules"]
    found = rubin(np.array(rules["estimates"]), np.array(rules["variances"]), 37)
    assert list(found) == pytest.approx([rules["se"], rules["df"], rules["fmi"]])


def test_pooling_is_of_statsmodels_fits_to_each_imputation():
    result = run("case", imputations=4)
    each, final = result.final_model(DATA), result.record.final
    estimates = np.array([one.params for one in each])[:, 1:]
    errors = np.array([one.bse for one in each])[:, 1:]
    total = (errors**2).mean(axis=0) + 1.25 * estimates.var(axis=0, ddof=1)
    assert [one.value for one in final.pooled] == pytest.approx(estimates.mean(axis=0))
    assert [one.se for one in final.pooled] == pytest.approx(np.sqrt(total), rel=1e-5)
    ratio, pooled = final.ratios.ratios[0], final.pooled[0]
    assert [ratio.lower, ratio.upper] == pytest.approx(np.exp([pooled.lower, pooled.upper]))


def test_without_the_response_a_gapped_predictors_effect_shrinks():
    final = run("case", impute_with_response=False).record.final
    assert R["binomial"]["value"][2] + 0.05 < final.coefficients[3].value < 0
    assert not final.pooled and final.ratios.obstacle == "response"

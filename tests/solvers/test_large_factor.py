"""A factor of many levels is fitted from its codes, with the results that its columns give."""

import json
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest
from numpy.testing import assert_allclose

import nestreport as nr
from nestreport.errors import StudyError
from nestreport.formula import layout
from nestreport.models import large_factor
from nestreport.models.solvers import absorbed
from nestreport.models.solvers.absorbed import fit_absorbed
from nestreport.models.solvers.glm import fit_glm
from nestreport.models.solvers.objectives import Binomial, Gaussian, Poisson, Tweedie


def problem(seed):
    """Columns on both sides of the factor, some of them explained by it or explaining it."""
    random = np.random.default_rng(seed)
    levels = random.choice([3, 30, 150])
    codes = np.append(np.arange(levels), random.integers(levels, size=random.choice([2, 8]) * 150))
    codes, plain = random.permutation(codes), random.normal(size=(3, len(codes)))
    awkward = [
        random.normal(size=levels)[codes],
        plain[0] + random.normal(size=levels)[codes],
        codes % 2,
        codes < levels // 3,
        codes == 1,
        codes == levels - 1,
        plain[1] * 3,
        np.full(len(codes), 7),
    ]
    x = np.array([*plain, *(one for one in awkward if random.random() < 0.3)], dtype=float)
    x, first = random.permutation(x).T, random.integers(len(x) + 1)
    eta = 0.5 * plain[0] + random.normal(0, 0.5, levels)[codes]
    weights, offset = random.uniform(0.5, 2, len(eta)), random.normal(0, 0.2, len(eta))
    likelihood = [
        Binomial(1.0 * random.binomial(1, 1 / (1 + np.exp(-eta))), weights, offset),
        Poisson(1.0 * random.poisson(np.exp(eta)), weights, offset),
        Tweedie(random.gamma(2, np.exp(eta)), weights, power=2),
        Gaussian(eta + random.normal(size=len(eta)), weights),
    ][seed % 4]
    whole = np.hstack([x[:, :first], np.eye(levels)[codes, :-1], x[:, first:]])
    return likelihood, x, absorbed.Indicators(slice(first, first + levels - 1), codes), whole


@pytest.mark.parametrize("seed", range(16))
def test_codes_and_columns_drop_the_same_columns_and_stop_at_the_same_place(seed):
    likelihood, x, factor, whole = problem(seed)
    ours = fit_absorbed(likelihood, x, factor)
    dense = fit_glm(likelihood, whole, likelihood.weights)
    for name in "origin", "dropped", "separated", "converged":
        assert np.array_equal(getattr(ours, name), getattr(dense, name)), name
    # Rounding moves a separated level, which is near ±25 and has no optimum, in its sixth digit.
    gap = 5e-4 if dense.separated[0] else 1e-9
    assert_allclose(ours.coefficients, dense.coefficients, rtol=0, atol=gap)
    finite = np.abs(dense.predict(whole)) < 10
    assert_allclose(ours.predict(whole)[finite], dense.predict(whole)[finite], rtol=0, atol=1e-8)


R = json.loads((Path(__file__).parents[1] / "reference/large_factor.json").read_text())
SITES = pd.DataFrame(R["data"])


def coefficients(result):
    return {one.name: one.value for one in result.record.final.coefficients}


@pytest.mark.parametrize("family", R["coefficients"])
def test_r_keeps_the_same_columns_and_finds_the_same_coefficients(family):
    response = "cbind(events, trials - events)" if family == "binomial" else "count"
    formula = f'{response} ~ x + region + relevel(factor(site), "7") + size'
    result = nr.Study(formula, family=family, outer=nr.KFold(2)).run(SITES)
    ours = coefficients(result)
    ours.pop("(Dispersion α)", None)
    assert ours == pytest.approx(R["coefficients"][family], abs=1e-7)
    assert len(ours) == 111


@pytest.mark.slow
@pytest.mark.parametrize(
    ("formula", "keys"),
    [
        ("I(events > 4) ~ ns(x, 2) + region + C(site, base = 9)", {"family": "binomial"}),
        ("count ~ factor(site) + x + offset(size / 9)", {"family": "poisson", "weights": "w"}),
        ("count ~ region * x + factor(site)", {"family": "gaussian", "missing": "impute"}),
    ],
)
def test_a_study_is_the_same_from_codes_and_from_columns(formula, keys, monkeypatch):
    """Two folds leave some sites unseen, and separate others."""
    data = SITES.assign(w=SITES.index % 3 + 1)
    if "missing" in keys:
        data.loc[::50, ["x", "site"]] = np.nan
    fits = []
    monkeypatch.setattr(absorbed, "fit_absorbed", lambda *a: fits.append(a) or fit_absorbed(*a))

    def run(many, **method):
        for module in layout, large_factor:
            monkeypatch.setattr(module, "MANY_COLUMNS", many)
        return nr.Study(formula, outer=nr.KFold(2), **keys, **method).run(data)

    dense = run(1000)
    as_before = run(10, factor_method="format_1")
    assert not fits
    assert coefficients(as_before) == coefficients(dense)
    ours = run(10)
    assert len(fits) == 3
    # An unseen site gets the mean of all sites, and so the rounding of the separated ones.
    assert_allclose(ours.predictions["predicted"], dense.predictions["predicted"], 1e-4, 1e-9)
    assert_allclose(ours.metrics["value"], dense.metrics["value"], 1e-6)
    assert coefficients(ours) == pytest.approx(coefficients(dense), abs=5e-4)
    assert ours.checks.equals(dense.checks)


@pytest.mark.parametrize(
    ("right", "model", "is_refused"),
    [
        ("factor(many)", nr.GLM(), False),
        ("factor(many)", nr.Ridge(), True),
        ("factor(many)", nr.GLM(screen=5), True),
        ("0 + factor(many)", nr.GLM(), True),
        ("C(many, sum)", nr.GLM(), True),
        ("factor(many) + factor(other)", nr.GLM(), True),
    ],
)
def test_memory_is_counted_for_the_columns_that_are_formed(right, model, is_refused, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=2e8))
    rows = np.arange(10_000)
    data = pd.DataFrame({"y": rows % 2, "many": rows % 999, "other": rows % 701})
    study = nr.Study(f"y ~ {right}", models={"m": model})
    with pytest.raises(StudyError, match="GB of memory") if is_refused else nullcontext():
        study.plan(data)

"""Inputs on which a plain solver is silently wrong."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from nestreport.models.solvers.glm import fit_glm
from nestreport.models.solvers.least_squares import fit_moments
from nestreport.models.solvers.moments import Moments
from nestreport.models.solvers.objectives import Binomial, Gaussian, Poisson, Tweedie
from nestreport.models.solvers.path import Penalty

ROWS = 120
ONES = np.ones(ROWS)
EVERY_KIND = [Penalty(), Penalty(0.05), Penalty(0.02, 0.5), Penalty(0.01, 1)]


@pytest.fixture
def data():
    random = np.random.default_rng(0)
    x = np.round(random.normal(size=(ROWS, 4)) * 64) / 64  # exact even when added to 1e9
    return x, (random.random(ROWS) < 1 / (1 + np.exp(x[:, 1] - x[:, 0]))).astype(float)


def gaussian(x, y, penalties, unpenalized=None):
    """From moments if they suffice, as the learner does it."""
    return fit_moments(Moments.of(x, y, ONES), penalties, unpenalized) or fit_glm(
        Gaussian(y, ONES), x, ONES, penalties, unpenalized=unpenalized
    )


def logistic(x, y, penalties, unpenalized=None):
    return fit_glm(Binomial(y, ONES), x, ONES, penalties, unpenalized=unpenalized)


both = pytest.mark.parametrize("fit", [gaussian, logistic])


@both
def test_columns_near_1e9_lose_no_digits(fit, data):
    x, y = data
    expected = fit(x, y, EVERY_KIND).predict(x)
    assert_allclose(fit(x + 1e9, y, EVERY_KIND).predict(x + 1e9), expected, atol=1e-12)


@both
def test_constant_columns_are_dropped_even_if_rounding_varies_them(fit, data):
    x, y = data
    padded = np.column_stack([ONES * 7, x, (x[:, 0] + 0.3) - x[:, 0], ONES * 0])
    assert np.ptp(padded[:, 5]) > 0
    path = fit(padded, y, EVERY_KIND)
    assert (path.dropped == [True, False, False, False, False, True, True]).all()
    assert_allclose(path.predict(padded), fit(x, y, EVERY_KIND).predict(x), atol=1e-12)


@both
def test_duplicate_columns_change_no_lasso_or_unpenalized_prediction(fit, data):
    x, y = data
    penalties = [Penalty(), *(Penalty(amount, 1) for amount in np.geomspace(0.3, 1e-5, 12))]
    doubled = np.column_stack([x, -3 * x, x[:, 0]])
    path = fit(doubled, y, penalties)
    assert path.dropped[0].tolist() == [False] * 4 + [True] * 5
    assert_allclose(path.predict(doubled), fit(x, y, penalties).predict(x), atol=1e-6)


@both
def test_a_condition_number_of_1e8(fit, data):
    x, y = data
    tangled = x.copy()
    tangled[:, 1] = x[:, 0] + x[:, 1] / 2**26  # exact, so the columns span the same space
    assert np.linalg.cond(tangled) > 1e8
    expected = fit(x, y, [Penalty()]).predict(x)[0]
    for penalty in Penalty(), Penalty(1e-25), Penalty(1e-17, 1):
        path = fit(tangled, y, [penalty])
        assert not path.dropped.any()
        assert_allclose(path.predict(tangled)[0], expected, atol=1e-6)


@pytest.mark.parametrize("amount", [1e-7, 1e-12, 1e-16])
def test_faint_ridge_on_ill_conditioned_columns_agrees_with_the_svd(amount, data):
    x, y = data
    x = x[:, :1] + x * [0, 1e-8, 1e-6, 1e-4]
    u, s, _ = np.linalg.svd((x - x.mean(axis=0)) / x.std(axis=0), full_matrices=False)
    expected = y.mean() + u @ (s**2 / (s**2 + ROWS * amount) * (u.T @ (y - y.mean())))
    assert_allclose(gaussian(x, y, [Penalty(amount)]).predict(x)[0], expected, atol=1e-6)


@both
@pytest.mark.parametrize("l1_ratio", [1, 0.3])
def test_a_fraction_of_one_just_zeroes_the_penalized_coefficients(fit, l1_ratio, data):
    x, y = data
    free = np.array([True, False, False, True])
    path = fit(x, y, [Penalty(f, l1_ratio, relative=True) for f in (1, 0.9999)], free)
    assert np.count_nonzero(path.coefficients[:, ~free], axis=1).tolist() == [0, 1]
    alone = fit(x[:, free], y, [Penalty()]).predict(x[:, free])
    assert_allclose(path.predict(x)[:1], alone, atol=1e-10)
    again = fit(x, y, [Penalty(path.penalties[1], l1_ratio)], free)
    assert_allclose(again.coefficients[0], path.coefficients[1], atol=1e-7)


def test_complete_separation_is_flagged_and_still_predicts(data):
    x, _ = data
    y = (x[:, 0] > 0.1).astype(float)
    path = logistic(x, y, [Penalty(), Penalty(1e-6), Penalty(1e-6, 1)])
    assert path.converged.all()
    assert path.separated.tolist() == [True, False, False]
    assert ((path.predict(x) > 0) == y).all()


@pytest.mark.parametrize("family", [Binomial, Poisson])
def test_a_level_without_events_is_flagged_and_leaves_the_rest_right(family, data):
    x, y = data
    level = np.arange(ROWS) < 3
    y[level] = 0
    design = np.column_stack([x, level])
    path = fit_glm(family(y, ONES), design, ONES)
    rest = fit_glm(family(y[3:], ONES[3:]), x[3:], ONES[3:])
    assert path.separated[0] and not rest.separated[0]
    assert_allclose(path.predict(design)[0, 3:], rest.predict(x[3:])[0], atol=1e-8)
    assert (path.predict(design)[0, :3] < -15).all()


@pytest.mark.parametrize("value", [0, 1])
def test_a_constant_response(value, data):
    x, _ = data
    assert (gaussian(x, ONES * value, EVERY_KIND).predict(x) == value).all()
    path = logistic(x, ONES * value, EVERY_KIND)
    assert path.separated.all()
    assert (path.predict(x) * (2 * value - 1) > 15).all()


@pytest.mark.parametrize("unit", [1e-20, 1e9])
def test_the_response_may_be_in_any_unit(unit, data):
    x, y = data
    y = y + np.exp(x[:, 2])
    plain = fit_glm(Tweedie(y, ONES, power=1.5), x, ONES, [Penalty(0.1, 1, True)]).predict(x)
    scaled = fit_glm(Tweedie(y * unit, ONES, power=1.5), x, ONES, [Penalty(0.1, 1, True)])
    assert_allclose(scaled.predict(x) - np.log(unit), plain, atol=1e-7)
    plain = fit_glm(Gaussian(y, ONES), x, ONES, [Penalty(0.1, 1, True)]).predict(x)
    scaled = fit_glm(Gaussian(y * unit, ONES), x, ONES, [Penalty(0.1, 1, True)])
    assert_allclose(scaled.predict(x) / unit, plain, atol=1e-7)


def test_the_line_search_tames_an_overshooting_step():
    x = np.arange(ROWS)[:, None] < 1
    y = np.where(x[:, 0], 1e7, 1.0)
    weights = np.where(x[:, 0], 1e-6, 1.0)
    path = fit_glm(Poisson(y, weights), x * 1.0, weights)
    assert_allclose(np.exp(path.predict(x * 1.0)[0]), y, rtol=1e-8)


def test_a_solve_that_cannot_converge_fails_alone(data):
    class Fenced(Gaussian):
        def gradient(self, eta):
            return super().gradient(eta) * (1 if np.ptp(eta) < 0.5 else np.nan)

    x, y = data
    path = fit_glm(Fenced(y, ONES), x, ONES, [Penalty(0.01), Penalty(10)])
    assert path.converged.tolist() == [False, True]
    assert np.isnan(path.predict(x)[0]).all()
    assert_allclose(path.predict(x)[1], gaussian(x, y, [Penalty(10)]).predict(x)[0], atol=1e-9)


@pytest.mark.parametrize("l1_ratio", [0, 0.001, 1])
def test_wide_fits_are_optimal_and_need_no_square_matrix(l1_ratio):
    random = np.random.default_rng(1)
    x, ones = random.normal(size=(20, 60_000)), np.ones(20)  # its square would take 29 GB
    y = (x[:, 0] + random.normal(size=20) > 0).astype(float)
    free = np.arange(x.shape[1]) == 7
    path = fit_glm(Binomial(y, ones), x, ones, [Penalty(0.05, l1_ratio)], unpenalized=free)
    residual = y - 1 / (1 + np.exp(-path.predict(x)[0]))
    beta = path.coefficients[0] * x.std(axis=0)
    pull = residual @ (x / x.std(axis=0)) / 20 - 0.05 * (1 - l1_ratio) * beta * ~free
    bound = 0.05 * l1_ratio * ~free
    assert abs(residual.mean()) < 1e-8
    assert (np.abs(pull) < bound + 1e-7).all()
    assert_allclose(pull[beta != 0], (bound * np.sign(beta))[beta != 0], atol=1e-7)


def test_moments_merge_to_those_of_all_the_rows(data):
    x, y = data
    weights = np.linspace(0.5, 2, ROWS)
    parts = np.split(np.arange(ROWS), [1, 50])
    merged = Moments.merged([Moments.of(x[part] + 1e9, y[part], weights[part]) for part in parts])
    both = np.column_stack([x, y])
    covariance = np.cov(both.T, aweights=weights, bias=True)
    assert_allclose(merged.scatter / merged.weight, covariance, atol=1e-14)
    assert_allclose(merged.shift, np.average(both, axis=0, weights=weights) - both[0], atol=1e-14)

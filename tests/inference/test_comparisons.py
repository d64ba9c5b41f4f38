from dataclasses import replace

import numpy as np
import pytest
from inference.made import made, reference
from scipy import stats

from nestreport.inference.comparisons import compare, holm
from nestreport.inference.outer import Rules
from nestreport.metrics.classes import AUC, ERROR_RATE
from nestreport.metrics.numeric import MAE, MSE
from nestreport.words.filters import p_value

pytestmark = pytest.mark.filterwarnings("error")


DIEBOLD_MARIANO = {"forecast_test": "diebold_mariano"}


def against_other(outer, measure=MSE):
    return compare(outer, measure, [("procedure", "other")], "pooled", 0.95)[0]


def forecasts(steps, periods=None):
    r = reference("forecasts")
    periods = np.arange(36) if periods is None else periods
    design = {"folds": 3, "keeps": ["later"], "periods": periods, "steps": steps}
    design["rules"] = DIEBOLD_MARIANO
    return against_other(made(np.zeros(36), r["first"], other=r["second"], **design))


@pytest.mark.parametrize("horizon", [1, 2, 3, 4])
def test_diebold_mariano_matches_forecast(horizon):
    found = forecasts(1 + np.arange(36) % horizon)
    assert found.p_value == pytest.approx(reference("forecasts")["p_values"][horizon - 1])
    assert (found.method, found.df) == ("diebold_mariano", 35)


def test_forecasts_far_apart_share_no_errors():
    found = forecasts(np.full(36, 3), periods=5 * np.arange(36))
    assert found.p_value == pytest.approx(reference("forecasts")["p_values"][0])


def test_a_horizon_too_long_for_diebold_mariano_gets_the_cosine():
    assert forecasts(1 + np.arange(36)).method == "cosine_t"


def test_a_verdict_that_rests_on_uncorrelated_differences_says_so():
    design = {"folds": 24, "keeps": ["later"], "periods": range(24), "steps": [1] * 24}
    design["rules"] = DIEBOLD_MARIANO
    lasting, passing = (
        against_other(made([0] * 24, [2] * 24, other=2.3 + swings, **design), MAE)
        for swings in (np.repeat([0.6, -0.6], 12), np.tile([0.6, 0.6, -0.6, -0.6], 6))
    )
    assert lasting.verdict == passing.verdict == "better"
    assert "lets them persist gives p = 0.2" in lasting.sentence
    assert "persist" not in passing.sentence


def test_holm_matches_r():
    r = reference("holm")
    assert holm(r["raw"].tolist()) == pytest.approx(r["adjusted"])


def test_paired_test_by_hand():
    # Differences −1, −1, −3, −3; training on as many rows as are scored doubles the variance.
    outer = made([0] * 4, [1] * 4, other=[2, 2, 4, 4], folds=2, n_train=4)
    noise = 3.5 * 1 / 4  # b times the smaller loss, over the rows
    today = 2 * stats.t.sf(2 / np.sqrt(2 / 3 + noise**2), 3)
    assert against_other(outer, MAE).p_value == pytest.approx(today)
    found = against_other(replace(outer, rules=Rules(comparison_method="format_1")), MAE)
    assert found.p_value == pytest.approx(2 * stats.t.sf(2 / np.sqrt(2 / 3), 3))
    assert found.sentence == (
        "On the same held-out rows, the procedure was not shown to differ from “other”: the "
        "difference in mean absolute error was −2.00 (95% CI −4.60 to 0.60; paired by row, "
        "p = 0.092)."
    )


def test_the_verdict_follows_the_measures_direction():
    r = reference("binary")
    outer = made(r["y"], r["p"], other=1 - r["p"], folds=3)
    assert [against_other(outer, m).verdict for m in (AUC, ERROR_RATE)] == ["better", "better"]
    assert compare(outer, AUC, [("other", "procedure")], "fold_mean", 0.95)[0].verdict == "worse"


def test_verdict_interval_and_p_value_always_agree():
    rng, saved_by_holm, verdicts = np.random.default_rng(1), 0, set()
    for _ in range(200):
        others = {name: rng.normal(0, rng.uniform(0.5, 2), 60) for name in "abcd"}
        outer = made(np.zeros(60), rng.normal(size=60), folds=3, **others)
        for one in compare(outer, MAE, [("procedure", name) for name in others], "pooled", 0.9):
            side = "better" if one.upper < 0 else "worse" if one.lower > 0 else None
            assert one.verdict == (side or "not shown to differ")
            assert (one.p_holm < 0.1) == bool(side)
            saved_by_holm += one.p_value < 0.1 <= one.p_holm
            assert (one.p_value < 0.1) == (one.ordinary_lower * one.ordinary_upper > 0)
            assert one.lower <= one.ordinary_lower < one.ordinary_upper <= one.upper
            verdicts.add(one.verdict)
    assert saved_by_holm > 10
    assert len(verdicts) == 3


def test_rounding_never_carries_a_p_value_across_the_level():
    assert [p_value(p, 0.05) for p in (0.04996, 0.0512, 1e-9)] == [
        "p = 0.04996",
        "p = 0.051",
        "p < 0.001",
    ]


@pytest.mark.parametrize("noise", [0, 1e-15])
def test_identical_predictions_do_not_differ_and_cost_the_others_nothing(noise):
    y, p = np.random.default_rng(2).normal(size=(2, 50))
    outer = made(y, p, twin=p + noise * y, other=0 * p, folds=5)
    twin, other = compare(
        outer, MSE, [("procedure", "twin"), ("procedure", "other")], "pooled", 0.95
    )
    assert (twin.difference, twin.p_holm, twin.verdict) == (0, 1, "not shown to differ")
    assert other.p_holm == other.p_value


@pytest.mark.parametrize(
    ("outer", "reason"),
    [
        (made([0] * 4, [1, 2, 3, 4], other=[0] * 4, groups=[0, 0, 1, 1]), "3 test groups, not 2"),
        (made([0] * 4, [1] * 4, other=[2] * 4), "no variation"),
        (made([0] * 4, [1] * 4, other=[1, 2, 3, np.inf]), "infinite"),
    ],
)
def test_an_untestable_difference_says_why(outer, reason):
    found = against_other(outer)
    assert (found.verdict, found.p_value, found.lower) == ("not tested", None, None)
    assert reason in found.sentence

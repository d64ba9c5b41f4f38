import numpy as np
import pandas as pd
import pytest
from families.simulated import DATA, R, run

import nestreport as nr
from nestreport.metrics.concordance import CONCORDANCE
from nestreport.metrics.follow_up import censoring_weights
from nestreport.metrics.held_out import held_out
from nestreport.metrics.outcomes import Outcomes
from nestreport.metrics.survival import Horizon, measures_at


def outcomes(time, status, weight=None):
    weight = np.ones(len(time)) if weight is None else weight
    return Outcomes(np.array(time, float), np.array(weight), {"status": np.array(status, float)})


def test_measures_match_r():
    measures, expected = (
        [*measures_at([Horizon(3, "", False)], "3", False), CONCORDANCE],
        R["measures"],
    )
    everything = outcomes(DATA.time, DATA.status, DATA.w)
    held = held_out(everything, lambda: np.arange(60), np.arange(60, 120), measures)
    assert held.extra["censoring_weight"] == pytest.approx(expected["censoring_weight"])
    scores = {one.name: one.score(held, np.array([expected["predicted"]]))[0] for one in measures}
    assert scores == pytest.approx(
        {name: expected[name] for name in ("brier", "auc", "concordance")}
    )


def test_censoring_weights_by_hand():
    # The event at 2 has left when 1 of 3 is censored there; then 1 of 2 is censored at 4.
    rows = outcomes([1, 2, 2, 4, 6, 2, 3, 3, 4, 9], [1, 1, 0, 0, 1, 1, 1, 0, 0, 1])
    train, test = rows[:5], rows[5:]
    assert censoring_weights(train, test, 4) == pytest.approx([1, 1.5, 0, 1.5, 1.5])
    assert censoring_weights(train, test, 5) == pytest.approx([1, 1.5, 0, 0, 3])


@pytest.mark.parametrize("count", [2, 3, 8, 33, 200])
def test_concordance_counts_each_rows_pairs(count):
    rng = np.random.default_rng(count)
    time, event = rng.integers(0, 9, count), rng.random(count) < 0.7
    weight, risk = rng.random(count), rng.integers(0, count, count) / count
    before = (time[:, None] < time) | ((time[:, None] == time) & ~event)
    pairs = np.outer(weight * event, weight) * before
    right = pairs * (np.sign(risk[:, None] - risk) + 1) / 2
    rounding = rng.normal(0, 1e-14, count)
    ours = CONCORDANCE.pairs(outcomes(time + rounding, event, weight), risk + rounding)
    np.testing.assert_allclose(
        ours, [one.sum(0) + one.sum(1) for one in (right, pairs)], atol=1e-11
    )


def test_concordance_needs_a_comparable_pair():
    assert not CONCORDANCE.is_defined(outcomes([1, 2, 2], [0, 1, 1]))
    assert CONCORDANCE.is_defined(outcomes([1, 2, 2], [0, 1, 0]))


def test_an_assessment_weights_by_its_own_censoring():
    result = run("Surv(time, status) ~ x", risk_time=3)
    other = pd.DataFrame({"x": [0.1, 0.2, 0.3, 0.4], "time": [1, 2, 3, 5], "status": [0, 0, 1, 0]})
    risk = result.predict(other)
    brier = (2 * (1 - risk[2]) ** 2 + 2 * risk[3] ** 2) / 4
    assert result.assess(other).metrics["brier"].value == pytest.approx(brier)
    with pytest.raises(nr.NestreportError, match="no follow-up past 2"):
        result.assess(other[:2])

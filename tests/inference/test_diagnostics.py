import numpy as np
import pytest
from inference.made import coded, made, reference
from scipy import stats
from sklearn.metrics import roc_auc_score
from statsmodels.nonparametric.smoothers_lowess import lowess

from nestreport.inference import diagnostics
from nestreport.inference.calibration import calibration
from nestreport.inference.diagnostics import diagnose
from nestreport.inference.sampling import Spread, Units
from nestreport.inference.stability import stability_index
from nestreport.metrics.classes import AUC, BRIER, CLASS_BRIER
from nestreport.metrics.custom import CustomMeasure
from nestreport.metrics.numeric import MAE, POISSON_DEVIANCE
from nestreport.spec.study import StudySpec

pytestmark = pytest.mark.filterwarnings("error")

R = reference("binary")


def study(family, **keys):
    return StudySpec("y ~ x", family=family, **keys)


def xy(points):
    return np.array([(point.x, point.y) for point in points]).T


@pytest.fixture
def one_se_wide(monkeypatch):
    """Intervals reach one standard error above their value, without the jackknife's scaling."""
    monkeypatch.setattr(Units, "totals", lambda self, on: np.bincount(self.of_entry, on.values))
    monkeypatch.setattr(Spread, "limits", lambda self, value, *_: (value, value + self.se))
    return lambda interval: [interval.value, interval.upper - interval.value]


def test_slope_matches_val_prob():
    (found,) = calibration(made(R["y"], R["p"], folds=3), study("binomial"))
    assert found.slope.value == pytest.approx(R["slope"], rel=1e-5)  # lrm stops early
    assert found.actual_to_expected.value == pytest.approx(R["y"].sum() / R["p"].sum())


def test_weighted_clustered_calibration_matches_glm_and_sandwich(one_se_wide):
    outer = made(R["y"], R["p"], weight=R["weight"], groups=R["group"])
    (found,) = calibration(outer, study("binomial"))
    assert one_se_wide(found.slope) == pytest.approx(R["weighted_slope"], rel=1e-4)
    assert one_se_wide(found.intercept) == pytest.approx(R["weighted_intercept"], rel=1e-4)


def test_count_calibration_matches_glm_and_sandwich(one_se_wide):
    r = reference("counts")
    outer = made(r["y"], r["predicted"], exposure=r["exposure"], groups=R["group"])
    (found,) = calibration(outer, study("poisson"))
    assert one_se_wide(found.slope) == pytest.approx(r["slope"], rel=1e-4)
    ratio, se = one_se_wide(found.actual_to_expected)
    assert [np.log(ratio), se / ratio] == pytest.approx(r["log_ratio"])


def test_gaussian_calibration_is_least_squares():
    (found,) = calibration(made(R["other"], R["p"]), study("gaussian"))
    assert found.slope.value == pytest.approx(stats.linregress(R["p"], R["other"]).slope)
    assert found.intercept.value == pytest.approx(np.mean(R["other"] - R["p"]))


def test_slope_survives_wildly_overconfident_predictions():
    logits = np.log(R["p"] / (1 - R["p"]))
    (found,) = calibration(made(R["y"], 1 / (1 + np.exp(-5 * logits))), study("binomial"))
    assert found.slope.value == pytest.approx(R["slope"] / 5, rel=1e-5)


@pytest.mark.parametrize("predicted", [0.1 + 0.8 * R["y"], np.full(90, 0.3), R["y"]])
def test_no_slope_under_separation_or_constant_predictions(predicted):
    assert calibration(made(R["y"], predicted), study("binomial"))[0].slope is None


def test_thresholds_match_proc_and_the_roc_curve_has_the_auc():
    found = diagnose(made(R["y"], R["p"]), study("binomial", thresholds=[0.3]), BRIER, {})
    assert list(dict(found.thresholds[0]).values())[1:] == pytest.approx(R["at_threshold"])
    x, y = xy(found.roc)
    assert np.trapezoid(y, x) == pytest.approx(R["auc"])


def test_a_thinned_roc_curve_keeps_its_area_and_the_smoother_follows_lowess():
    rng = np.random.default_rng(0)
    p = rng.random(5000)
    y = rng.random(5000) < p**2
    found = diagnose(made(y, p), study("binomial"), BRIER, {})
    assert len(found.roc) <= 200
    assert np.trapezoid(*xy(found.roc)[::-1]) == pytest.approx(roc_auc_score(y, p), abs=1e-3)
    grid, smooth = xy(found.calibration[0].curve)
    assert smooth == pytest.approx(lowess(y, p, it=0, xvals=grid).clip(0, 1), abs=2e-3)


def test_net_benefit_by_hand():
    found = diagnose(made([1, 0, 1, 0, 0], [0.9, 0.6, 0.1, 0.2, 0.3]), study("binomial"), BRIER, {})
    (at,) = (point for point in found.decision_curve if point.threshold == 0.2)
    assert (at.model, at.treat_all) == pytest.approx((1 / 5 - 2 / 5 / 4, 2 / 5 - 3 / 5 / 4))


def test_proportions_equal_their_trials_written_out():
    events, trials, p = (
        np.array([0, 1, 2, 4]),
        np.array([3, 4, 3, 5]),
        np.array([0.1, 0.4, 0.5, 0.7]),
    )
    y = np.concatenate([np.arange(n) < k for k, n in zip(events, trials, strict=True)])
    short, long = (
        diagnose(outer, study("binomial"), BRIER, {})
        for outer in (made(events / trials, p, weight=trials), made(y, p.repeat(trials)))
    )
    assert short.calibration[0].slope.value == pytest.approx(long.calibration[0].slope.value)
    assert xy(short.roc) == pytest.approx(xy(long.roc))
    assert dict(short.thresholds[0]) == pytest.approx(dict(long.thresholds[0]))


def test_lift_and_gini_rank_by_rate_and_weigh_by_exposure():
    # Rates 1 and 2, although the first row has the larger expected count.
    found = diagnose(made([1, 3], [3, 2], exposure=[3, 1]), study("poisson"), POISSON_DEVIANCE, {})
    assert xy(found.lorenz).tolist() == [[0, 0.75, 1], [0, 0.25, 1]]
    assert found.gini == pytest.approx(0.5)
    bands = [(band.weight, band.predicted, band.observed) for band in found.bands]
    assert np.array(bands) == pytest.approx(np.array([(0.75, 1, 1 / 3), (0.25, 2, 3)]))


def test_each_class_is_calibrated_against_the_rest():
    p = np.column_stack([R["p"], (1 - R["p"]) * R["other"], (1 - R["p"]) * (1 - R["other"])])
    y = np.where(R["y"], 0, 1 + np.arange(90) % 2)
    found = diagnose(made(y, p), study("multinomial", levels=list("abc")), CLASS_BRIER, {})
    assert [one.outcome for one in found.calibration] == list("abc")
    assert found.calibration[0].slope.value == pytest.approx(R["slope"], rel=1e-5)
    assert sum(band.rows for band in found.bands if band.outcome == "b") == 90


def test_observed_risk_is_kaplan_meier():
    r = reference("survival")
    outer = made(r["time"], np.full(90, 0.4), weight=R["weight"], extra={"status": r["status"]})
    found = diagnose(outer, study("cox", risk_time=4), MAE, {})
    assert found.bands[0].observed == pytest.approx(r["risk_by_4"])
    assert found.calibration[0].actual_to_expected.value == pytest.approx(r["risk_by_4"] / 0.4)


def test_risk_is_unknown_beyond_the_last_censoring():
    outer = made([1, 2, 3], [0.2, 0.3, 0.4], extra={"status": [1, 1, 0]})
    found = diagnose(outer, study("cox", risk_time=4), MAE, {})
    assert found.calibration[0].actual_to_expected is None
    assert (found.bands[-1].observed, found.roc) == (None, [])


def test_slices_by_hand():
    design = {"groups": [0, 1] * 3, "periods": [4, 4, 5, 5, 6, 6], "steps": [1, 1, 2, 2, 1, 1]}
    outer = made([1, 2, 3, 4, 5, 6], [0] * 6, no_predictors=[1] * 6, keeps=["later"], **design)
    found = diagnose(outer, study("gaussian"), MAE, {"s": coded([-1, 0, 0, 0, 0, -1])})
    summary = [(s.label, s.rows, s.value, s.benchmark, s.observed) for s in found.by_group]
    assert summary == [("c0", 3, 3, 2, 3), ("c1", 3, 4, 3, 4)]
    margin = stats.t.ppf(0.975, 2) * stats.sem([1, 3, 5]) * np.sqrt(2) / 3  # widened in full
    assert found.by_group[0].upper == pytest.approx(3 * np.exp(margin))
    assert [(s.label, s.value) for s in found.by_period] == [("c4", 1.5), ("c5", 3.5), ("c6", 5.5)]
    assert [(s.label, s.rows) for s in found.by_step] == [("1", 4), ("2", 2)]
    assert [(s.label, s.rows) for s in found.by_subgroup["s"]] == [("c0", 4), ("(missing)", 2)]


def test_too_many_slices_are_joined_or_counted(monkeypatch):
    monkeypatch.setattr(diagnostics, "MOST_SLICES", 2)
    outer = made(range(5), [0] * 5, groups=[0, 1, 1, 2, 2], periods=range(5))
    found = diagnose(outer, study("gaussian", group="g"), MAE, {})
    assert [s.label for s in found.by_group] == ["c1", "c2"]
    assert found.slices_left_out == {"g": 1}
    assert [s.label for s in found.by_period] == ["c0 to c2", "c3 to c4"]


def test_a_slice_that_the_users_measure_rejects_has_no_value():
    own = CustomMeasure(name="own", label="own", function=lambda y, p: y[1], weighted=False)
    found = diagnose(made([1, 2, 3], [0] * 3, groups=[0, 0, 1]), study("gaussian"), own, {})
    assert [s.value for s in found.by_group] == [2, None]


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "gamma", "tweedie"])
@pytest.mark.parametrize(("y", "p"), [([0] * 30, [0.2] * 30), ([1], [0.5]), ([0, 1] * 9,) * 2])
def test_degenerate_predictions_get_no_invented_intervals(family, y, p):
    found = diagnose(made(y, p), study(family), MAE, {})
    assert sum(band.rows for band in found.bands) == len(y)
    assert all(band.lower is None for band in found.bands)


def index(before, after, is_label):
    return stability_index(np.sort(before), np.sort(after), is_label)


def test_stability_index_by_hand():
    before, after = (
        np.repeat([0.0, 1, np.nan], [50, 40, 10]),
        np.repeat([0.0, 1, np.nan], [3, 4, 3]),
    )
    expected = 0.2 * np.log(5 / 3) + 0.2 * np.log(3)
    assert index(before, after, True) == pytest.approx(expected)
    assert index(before, after, False) == pytest.approx(expected)


def test_stability_bins_come_from_before():
    before = np.arange(100.0)
    assert index(before, before[::-1], False) == 0
    shares = np.r_[np.full(9, 0.5), 100] / 104.5  # all in the top decile
    expected = (shares - 0.1) @ np.log(shares / 0.1)
    assert index(before, before + 1000, False) == pytest.approx(expected)
    assert index(np.zeros(9), np.ones(9), True) > 1


@pytest.mark.parametrize("sign", [1, -1])
def test_a_move_from_a_common_value_shows_in_either_direction(sign):
    rate = np.full(20, 5.0)
    assert index(rate, rate + sign, False) == pytest.approx(2 * 39 / 41 * np.log(40))
    capped = sign * np.r_[np.arange(15.0), np.full(185, 100)]
    moved = sign * np.r_[np.full(100, 7.0), np.full(100, 100)]
    expected = 0.425 * (np.log(0.5 / 0.075) + np.log(0.925 / 0.5))
    assert index(capped, moved, False) == pytest.approx(expected)


def test_a_subgroups_auc_has_the_allowance_for_rankings():
    y, p = R["y"], R["p"]
    n, is_case = len(y), y == 1
    outer = made(y, p, folds=4, n_train=n * 3 // 4)
    subgroups = {"all": coded([0] * n)}
    (found,) = diagnose(outer, study("binomial"), AUC, subgroups).by_subgroup["all"]
    right = (p[is_case, None] > p[~is_case]) + (p[is_case, None] == p[~is_case]) / 2
    auc, placements = right.mean(), [right.mean(axis=1), right.mean(axis=0)]
    u = np.concatenate([(v - auc) / (len(v) - 0.5) for v in placements]) * (1 - 1 / n)
    variance = (1 + min(1, 5 / n**0.5) * n / (n * 3 // 4)) * n / (n - 1) * (u @ u)
    df = min(2 / ((u**4).sum() / (u @ u) ** 2 - 1 / n), n - 1)
    odds = auc / (1 - auc) * np.exp(stats.t.ppf(0.975, df) * variance**0.5 / (auc * (1 - auc)))
    assert found.upper == pytest.approx(odds / (1 + odds))

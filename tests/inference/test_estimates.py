from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from inference.made import made, reference
from scipy import stats

from nestreport.inference.estimates import Scoring, estimate, scores
from nestreport.inference.jackknife import clustered
from nestreport.inference.methods import method_info
from nestreport.inference.sampling import Influence, cosine, independent
from nestreport.metrics.classes import AUC, BRIER, ERROR_RATE, F1, LOG_LOSS, accuracy
from nestreport.metrics.custom import CustomMeasure
from nestreport.metrics.numeric import MAE, MSE, R2, RMSE
from nestreport.spec.study import StudySpec

pytestmark = pytest.mark.filterwarnings("error")

RNG = np.random.default_rng(0)
Y = RNG.normal(size=120)
P = 0.6 * Y + RNG.normal(size=120)
W = RNG.uniform(0.5, 3, 120)
GROUPS, PERIODS = np.arange(120) % 10, np.arange(120) // 10
OWN = CustomMeasure(
    name="own", label="own", function=lambda y, p: np.abs(y - p).mean(), weighted=False
)
DESIGNS = {
    "row_t": {"folds": 4},
    "holdout_t": {},
    "cluster_t": {"folds": 4, "keeps": ["groups"], "groups": GROUPS, "periods": PERIODS},
    "cosine_t": {"folds": 12, "keeps": ["later"], "groups": GROUPS, "periods": PERIODS},
    "two_way_t": {"folds": 12, "keeps": ["later", "groups"], "groups": GROUPS, "periods": PERIODS},
}


def found(outer, measure=MSE, aggregation="pooled", confidence=0.95):
    return estimate(outer, measure, "procedure", aggregation, confidence)


def limits(outer, *arguments):
    result = found(outer, *arguments)
    return result.lower, result.upper


def influence(outer, measure, aggregation="pooled"):
    scoring = Scoring(outer, measure, "procedure")
    return scoring.influence(scoring.mean(aggregation), aggregation).values


def log_scale_se(result):
    return np.log(result.upper / result.value) * result.value / stats.t.ppf(0.975, result.df)


def test_holdout_by_hand():
    # Losses 1, 1, 3, 3: mean 2 and SE 1/√3, with t(3) on the log scale.
    margin = stats.t.ppf(0.95, 3) / np.sqrt(3) / 2
    result = found(made([1, -1, 3, -3], [0] * 4), MAE, confidence=0.9)
    assert (result.lower, result.upper) == pytest.approx(2 * np.exp([-margin, margin]))
    assert "as fitted" in result.target


def test_cluster_se_is_statsmodels_widened_for_training():
    fit = sm.OLS((Y - P) ** 2, np.ones(120))
    se = fit.fit(cov_type="cluster", cov_kwds={"groups": np.arange(120) // 2}).bse[0]
    outer = made(Y, P, folds=4, n_train=90, keeps=["groups"], groups=np.arange(120) // 2)
    result = found(outer)
    variance = se**2 * (1 + 2.5 / np.sqrt(60) * 120 / 90) + (3.5 * result.value / 120) ** 2
    assert log_scale_se(result) == pytest.approx(np.sqrt(variance))


def test_unequal_groups_get_the_jackknife():
    groups, losses = np.sqrt(np.arange(120)).astype(int), (Y - P) ** 2
    without = [np.average(losses[groups != g], weights=W[groups != g]) for g in range(11)]
    result = found(made(Y, P, weight=W, groups=groups))
    assert log_scale_se(result) == pytest.approx(np.sqrt(10 * np.var(without)))


def test_an_overwhelming_weight_widens_the_interval():
    even, uneven = (found(made(Y, P, weight=np.r_[w, np.ones(119)])) for w in (1, 1e6))
    assert log_scale_se(uneven) > 3 * log_scale_se(even)


@pytest.mark.parametrize(("periods", "df"), [(3, 2), (8, 6), (64, 6), (125, 10), (1000, 40)])
def test_cosine_follows_its_definition(periods, df):
    z, t = np.random.default_rng(periods).normal(size=periods), np.arange(1, periods + 1)
    waves = [
        np.sqrt(2 / periods) * z @ np.cos(np.pi * j * (t - 0.5) / periods) for j in range(1, df + 1)
    ]
    expected = np.sqrt(np.mean(np.square(waves)) / periods), df
    assert cosine((z - z.mean()) / periods) == pytest.approx(expected)


def test_one_dominant_unit_leaves_few_degrees_of_freedom():
    totals = np.r_[99.0, -np.ones(99)]
    assert independent(totals).df == pytest.approx(2, abs=0.1)
    assert independent(np.tile([1.0, -1.0], 50)).df == pytest.approx(99)


def test_auc_and_its_variance_match_proc():
    r = reference("binary")
    outer, rival = made(r["y"], r["p"]), made(r["y"], r["other"])
    counts = np.where(r["y"], r["y"].sum(), (1 - r["y"]).sum())

    def delong(values):  # pROC takes each class's variance with its own n − 1
        return values**2 @ (counts / (counts - 1))

    result = found(outer, AUC)
    assert result.value == pytest.approx(r["auc"])
    assert delong(influence(outer, AUC)) == pytest.approx(r["auc_variance"])
    paired = delong(influence(outer, AUC) - influence(rival, AUC))
    assert (result.value - found(rival, AUC).value) / np.sqrt(paired) == pytest.approx(
        r["delong_z"]
    )
    margin = stats.t.ppf(0.975, result.df) * np.sqrt(r["auc_variance"]) / r["auc"] / (1 - r["auc"])
    odds = [value / (1 - value) for value in (result.upper, result.value)]
    assert np.log(odds[0] / odds[1]) == pytest.approx(margin, rel=0.01)


@pytest.mark.parametrize("measure", [MSE, RMSE, R2, LOG_LOSS, F1, accuracy(ERROR_RATE), AUC])
def test_influence_is_the_derivative_in_each_weight(measure):
    def outer(weight):
        return made(Y > 0, stats.norm.cdf(P), weight=weight, extra={"training_mean": 0 * Y + 0.4})

    slopes = [
        (found(outer(W * (1 + 1e-6 * one)), measure).value - found(outer(W), measure).value) / 1e-6
        for one in np.eye(120)[:8]
    ]
    assert influence(outer(W), measure)[:8] == pytest.approx(slopes, abs=1e-7)


@pytest.mark.parametrize("measure", [RMSE, AUC])
def test_fold_mean_over_left_out_groups_varies_as_the_fold_scores_do(measure):
    outer = made(Y > 0, P, folds=[10, 30, 20, 25, 35])
    by_fold = scores(outer, measure, "procedure").by_fold
    totals = np.add.reduceat(influence(outer, measure, "fold_mean"), [0, 10, 40, 60, 85])
    assert independent(totals).se == pytest.approx(stats.sem(by_fold))


def test_undefined_folds_are_left_out_and_counted():
    y = np.r_[np.zeros(30), Y[30:] > 0]
    result = found(made(y, P, folds=4), AUC, "fold_mean")
    assert result.undefined_folds == 1
    assert result.value == pytest.approx(
        found(made(y[30:], P[30:], folds=3), AUC, "fold_mean").value
    )
    assert 0 < result.lower < result.value < result.upper < 1


def test_groups_that_cannot_be_scored_are_not_units():
    outer = made(np.r_[np.zeros(100), Y[100:] > 0], P, folds=12, groups=PERIODS)
    assert "3 test groups, not 2" in found(outer, AUC, "fold_mean").reason


@pytest.mark.parametrize("method", DESIGNS)
def test_each_design_gets_its_method_and_ignores_the_scale_of_weights(method):
    result = found(made(Y, P, weight=W, **DESIGNS[method]))
    assert result.method == method
    assert "not installed" not in method_info(method, StudySpec("y ~ x")).details
    scaled = limits(made(Y, P, weight=1e6 * W, **DESIGNS[method]))
    assert scaled == pytest.approx((result.lower, result.upper))


def test_declared_structure_counts_when_the_splits_ignore_it():
    assert found(made(Y, P, folds=4, groups=GROUPS)).unit == "group"
    assert found(made(Y, P, folds=4, groups=GROUPS, periods=PERIODS)).unit == "group and period"
    assert found(made(Y, P, folds=4, keeps=["gap"], periods=PERIODS)).unit == "period"


def test_two_way_is_no_narrower_than_either_way():
    ways = [made(Y, P, **DESIGNS[name]) for name in ("two_way_t", "cluster_t", "cosine_t")]
    both, *either = (
        outer.sampling.spread(Influence(influence(outer, MSE), np.full(120, 1 / 120))).se
        for outer in ways
    )
    assert max(either) - 1e-12 <= both < np.hypot(*either)


@pytest.mark.parametrize("measure", [MSE, AUC])
@pytest.mark.parametrize("aggregation", ["pooled", "fold_mean"])
def test_a_row_counts_once_under_repeats(measure, aggregation):
    rows = np.tile(np.arange(120), 3)
    thrice = made((Y > 0)[rows], P[rows], folds=4, repeats=3, rows=rows)
    once = made(Y > 0, P, folds=4)
    assert limits(thrice, measure, aggregation) == pytest.approx(limits(once, measure, aggregation))


def test_trials_do_not_count_as_rows():
    y, p = stats.norm.cdf(Y), stats.norm.cdf(P)
    few, many = (made(y, p, weight=n + 0 * y, extra={"trials": n + 0 * y}) for n in (2, 2000))
    assert limits(few, BRIER) == pytest.approx(limits(many, BRIER))


def test_related_measures_have_related_limits():
    outer = made(Y > 0, stats.norm.cdf(P), folds=4)
    assert np.square(limits(outer, RMSE)) == pytest.approx(limits(outer, MSE))
    assert 1 - np.flip(limits(outer, accuracy(ERROR_RATE))) == pytest.approx(
        limits(outer, ERROR_RATE)
    )


def test_r2_stays_below_one():
    lower, upper = limits(made([1, 2, 3, 9], [1, 2, 3, 8], extra={"training_mean": [3] * 4}), R2)
    assert lower < upper < 1


@pytest.mark.parametrize("aggregation", ["pooled", "fold_mean"])
@pytest.mark.parametrize("method", DESIGNS)
def test_own_measure_has_the_influences_and_method_of_the_built_in_one(method, aggregation):
    outer = made(Y, P, **DESIGNS[method])
    cells = clustered(outer.sampling).cells.of_entry
    own, ours = (np.bincount(cells, influence(outer, one, aggregation)) for one in (OWN, MAE))
    assert own == pytest.approx(ours, abs=1e-12)
    assert found(outer, OWN, aggregation).method == method


def test_own_measure_over_time_matches_the_built_in_one():
    outer = made(Y, P, **DESIGNS["cosine_t"])
    own = found(outer, OWN)
    se = (own.upper - own.value) / stats.t.ppf(0.975, own.df)
    assert se == pytest.approx(log_scale_se(found(outer, MAE)))


def test_own_median_gets_a_steady_standard_error():
    """The median of |N(0, 1)| has the standard error 1 / (2 √n f), where f is the density there."""
    median = replace(OWN, function=lambda y, p: np.median(np.abs(y - p)))
    ratios = []
    for sample in np.random.default_rng(1).normal(size=(30, 600)):
        one = found(made(sample, 0 * sample), median)
        se = (one.upper - one.value) / stats.t.ppf(0.975, one.df)
        ratios.append(se * 2 * np.sqrt(600) * 2 * stats.norm.pdf(stats.norm.ppf(0.75)))
    assert np.mean(ratios) == pytest.approx(1, abs=0.15)
    assert np.std(ratios) < 0.3  # about 1 when single rows are left out


@pytest.mark.parametrize(
    ("outer", "measure", "reason"),
    [
        (made(Y, Y, folds=4), MSE, "end of its range"),
        (made(Y, Y, folds=4), RMSE, "end of its range"),
        (made(Y > 0, Y, folds=4), AUC, "end of its range"),
        (made(Y, Y + 0.1, folds=4), MAE, "no variation by row"),
        (made(Y > 0, 0 * Y, folds=4), AUC, "no variation by row"),
        (made(0 * Y, P, folds=4), AUC, "undefined"),
        (made(Y, np.r_[np.inf, P[1:]], folds=4), MSE, "infinite"),
        (made([1.0], [2.0]), MSE, "3 test rows, not 1"),
        (made(Y, P, folds=2, keeps=["groups"], groups=GROUPS % 2), MSE, "3 test groups, not 2"),
        (made(Y, P, keeps=["later"], periods=0 * PERIODS), MSE, "3 test periods, not 1"),
        (made([1.0, 2.0], [2.0, 4.0]), OWN, "3 test rows, not 2"),
        (made(Y.max() == Y, P), replace(OWN, function=lambda y, p: 1 / int(y.sum())), "left out"),
    ],
)
@pytest.mark.parametrize("aggregation", ["pooled", "fold_mean"])
def test_no_interval_comes_with_a_reason(outer, measure, reason, aggregation):
    result = found(outer, measure, aggregation)
    assert (result.lower, result.upper, result.method) == (None, None, None)
    assert reason in result.reason

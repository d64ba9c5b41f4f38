"""Models that are never fitted, held to scikit-learn's measures of the same numbers."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics

import nestreport as nr

EQUATION = "plogis(-0.5 + 0.9 * x)"


@pytest.fixture(scope="module")
def data():
    random = np.random.RandomState(0)
    x, z = random.standard_normal((2, 240)).round(2)
    y = 1 * (random.uniform(size=240) < expit(-0.5 + x + 0.7 * z))
    points = (x > 0) + 2.0 * (z > 0.5)
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "y": y,
            "p": expit(-0.5 + 0.9 * x),
            "vendor": np.where(np.arange(240) % 6, expit(z), np.nan),
            "points": points,
            "site": np.arange(240) % 4,
            "w": random.uniform(0.5, 2, 240),
            "count": random.poisson(np.exp(0.4 * x)),
            "months": (12 * random.exponential(np.exp(-x))).round(1) + 0.1,
            "ended": 1 * (random.uniform(size=240) < 0.8),
            "grade": np.array(["a", "b", "c"])[np.digitize(x + z, [-0.5, 0.5])],
        }
    )


@pytest.fixture(scope="module")
def contest(data):
    benchmarks = {"vendor": nr.Fixed("vendor"), "points": nr.Fixed(score="points")}
    study = nr.Study(
        "y ~ x + z",
        models={"small": nr.GLM("~ x"), "full": nr.GLM()},
        benchmarks=benchmarks,
        default_benchmarks=False,
        missing="impute",
        outer=nr.KFold(3),
    )
    return study.run(data)


def test_one_fixed_model_is_scored_on_all_rows_and_nothing_is_fitted(data):
    record = nr.Study("y ~ 1", weights="w", models={"old": nr.Fixed(EQUATION)}).run(data).record
    scorers = {
        "log_loss": metrics.log_loss,
        "brier": metrics.brier_score_loss,
        "auc": metrics.roc_auc_score,
    }
    for name, scorer in scorers.items():
        expected = scorer(data.y, data.p, sample_weight=data.w)
        assert record.metrics[name].value == pytest.approx(expected, rel=1e-10)
    assert (record.rows.scored, record.fits.outer, record.fits.final) == (240, 0, 0)
    assert record.estimate.method == "holdout_t"
    assert "Nothing was fitted" in record.refit.outer
    assert record.comparisons[0].sentence.startswith("On the same rows, ")


def test_a_fixed_models_interval_does_not_depend_on_the_splits(data):
    alone = nr.Study("y ~ 1", models={"old": nr.Fixed(EQUATION)}).run(data).estimate
    beside = nr.Study("y ~ x", benchmarks={"old": nr.Fixed("p")}).run(data).record.benchmarks["old"]
    assert (beside.lower, beside.upper) == pytest.approx((alone.lower, alone.upper))
    losses = -np.log(np.where(data.y, data.p, 1 - data.p))
    margin = np.log(alone.upper / alone.value) * alone.value
    assert margin == pytest.approx(1.97 * losses.std(ddof=1) / 240**0.5, rel=0.01)


def test_a_score_has_the_ranking_measures_alone(data):
    result = nr.Study("y ~ 1", models={"old": nr.Fixed(score="points")}).run(data)
    assert result.estimate.measure == "auc"
    assert result.estimate.value == pytest.approx(metrics.roc_auc_score(data.y, data.points))
    record = result.record
    assert record.metrics["brier"].value is None
    assert "only ranks" in record.metrics["brier"].reason
    assert record.diagnostics.roc
    assert not record.diagnostics.calibration
    assert result.predict(data).tolist() == data.points.tolist()


def test_rows_without_a_benchmarks_inputs_leave_its_figures_and_its_comparisons(contest, data):
    known = data.dropna()
    vendor = contest.record.benchmarks["vendor"]
    assert (contest.record.rows.scored, vendor.rows_left_out) == (240, 40)
    assert vendor.value == pytest.approx(metrics.log_loss(known.y, known.vendor))
    assert vendor.metrics["auc"].pooled == pytest.approx(
        metrics.roc_auc_score(known.y, known.vendor)
    )
    own = contest.predictions.set_index("row").predicted[known.index]
    found = contest.compare("procedure", "vendor", measure="brier")
    ours, theirs = (metrics.brier_score_loss(known.y, one) for one in (own, known.vendor))
    assert (found.difference, found.rows_left_out) == (pytest.approx(ours - theirs), 40)
    assert "leaves out 40 rows" in str(found)


def test_every_model_has_every_measure(contest, data):
    table = contest.models.set_index("model")
    assert list(table.index) == ["small", "full", "vendor", "points"]
    alone = nr.Study("y ~ x", outer=nr.KFold(3)).run(data).metrics.set_index("measure")
    for name, line in alone.iterrows():
        found = table.loc["small", [name, f"{name}_lower", f"{name}_upper"]]
        assert found.tolist() == pytest.approx([line.value, line.lower, line.upper])
    assert table.loc["points", ["log_loss", "auc"]].isna().tolist() == [True, False]
    with pytest.raises(nr.NestreportError, match="only ranks"):
        contest.compare("procedure", "points")
    with pytest.raises(nr.NestreportError, match="no measure `mse`"):
        contest.compare("procedure", "points", measure="mse")


def test_an_assessment_scores_fixed_benchmarks_on_their_own_rows(contest, data):
    later = data.assign(x=data.x + 0.001)
    with pytest.warns(UserWarning, match="40 rows of 240 cannot be predicted"):
        found = contest.assess(later).benchmarks
    known = later.dropna()
    assert found["vendor"].value == pytest.approx(metrics.log_loss(known.y, known.vendor))
    assert found["vendor"].rows_left_out == 40
    auc = metrics.roc_auc_score(later.y, later.points)
    assert (found["points"].value, found["points"].metrics["auc"].value) == (
        None,
        pytest.approx(auc),
    )


def test_recalibration_is_a_glm_on_the_log_odds(data):
    record = nr.Study("y ~ qlogis(p)", benchmarks={"old": nr.Fixed("p")}).run(data).record
    slope = record.diagnostics.by_model["old"].calibration[0].slope
    assert slope.value == pytest.approx(record.final.coefficients[1].value, rel=1e-6)


def test_each_step_ahead_is_set_against_its_best_benchmark():
    y = np.tile([0.0, 10.0], 20) + np.arange(40) / 100
    study = nr.Study("y ~ t", time="t", outer=nr.RollingOrigin(origins=6, horizon=2))
    steps = study.run(pd.DataFrame({"t": range(40), "y": y})).record.diagnostics.by_step
    assert [one.best_benchmark for one in steps] == ["no_predictors", "last_value"]
    assert steps[1].best_benchmark_value == pytest.approx(0.02**2)


RISKS = {6: "1 - exp(-0.4 * exp(x))", 12: "1 - exp(-0.8 * exp(x))"}
KINDS = {
    "gaussian": ("z ~ x", "0.1 * x", {}),
    "constant": ("z ~ x", 0, {}),
    "binomial": ("y ~ x", EQUATION, {"group": "site"}),
    "poisson": ("count ~ x", "w * exp(0.4 * x)", {"family": "poisson", "exposure": "w"}),
    "quantile": ("z ~ x", "1.28 + 0 * x", {"family": "quantile", "quantile": 0.9}),
    "cox": ("Surv(months, ended) ~ x", RISKS[6], {"risk_time": 6}),
    "cox_times": ("Surv(months, ended) ~ x", RISKS, {"risk_time": [6, 12]}),
    "classes": ("grade ~ x", {"a": "(1 - p) / 2", "b": "(1 - p) / 2", "c": "p"}, {}),
    "limits": ("z ~ x", "0.1 * x", {"prediction_intervals": [0.8]}),
}


@pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=[pytest.mark.slow] * (kind != "binomial")) for kind in KINDS]
)
def test_every_family_saves_verifies_and_passes_the_audit(kind, data, tmp_path):
    formula, prediction, keys = KINDS[kind]
    study = nr.Study(formula, models={"old": nr.Fixed(prediction)}, **keys)
    result = study.run(data, out=tmp_path / "run", audit=True)
    assert result.record.audit.passed
    assert nr.verify(tmp_path / "run", data=data).status == "verified"
    stored = result.predictions.sort_values("row").filter(regex="^predicted").to_numpy()
    again = np.asarray(nr.load(tmp_path / "run").predict(data))
    assert again.reshape(stored.shape) == pytest.approx(stored)


def test_a_partial_benchmark_survives_saving_and_the_audit(contest, data, tmp_path):
    study = nr.Study.from_mapping(contest.record.study)
    assert study.run(data, out=tmp_path / "run", audit=True).record.audit.passed
    loaded = nr.load(tmp_path / "run")
    for name in ("vendor", "points"):
        found, expected = (one.compare("full", name, measure="auc") for one in (loaded, contest))
        assert found.difference == pytest.approx(expected.difference)
    assert nr.verify(tmp_path / "run").status == "verified"
    assert nr.verify(tmp_path / "run", data=data).status == "verified"


def only(*given, **keys):
    return {"models": {"old": {"type": "fixed", **keys}}, **dict(given)}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"benchmarks": {"old": nr.Fixed("100 * p")}}, r"outside 0 to 1 in 240 rows \(first, 74"),
        (only(("loss", "brier"), score="points"), 'needs predictions.*loss = "auc"'),
        (only(("acceptance", {"brier": 0.2}), score="points"), "no `brier` for `acceptance`"),
        (only(("formula", "z ~ 1"), score="points"), "gaussian family has no measure of ranking"),
        (only(("formula", "count ~ 1"), ("family", "poisson"), prediction="x"), "is negative"),
        (only(("formula", "grade ~ 1"), prediction="p"), '"a" = "…", "b" = "…", "c" = "…"'),
        (only(("formula", "grade ~ 1"), prediction=dict.fromkeys("abc", "p")), "add up to 1"),
        (only(("missing", "impute"), prediction="vendor"), "never imputed.*`vendor` in 40 rows"),
        (only(prediction="plogis(scale(x))"), "would learn from each training set"),
        (only(prediction="grade"), "`grade` is text"),
        (only(prediction="y"), "outcome_in_predictors"),
        (only(prediction="p) + (x"), "brackets in pairs"),
        (only(prediction="pp"), "no column `pp`"),
        (only(prediction="p", score="x"), "not both"),
        (only(prediction="p", pca=2), "takes no `pca`"),
        (
            {"models": {"a": nr.GLM(), "b": nr.Fixed(score="x")}, "loss": "auc"},
            "under `benchmarks`",
        ),
        ({"benchmarks": {"b": nr.Fixed(score="x")}, "metrics": []}, "Add `auc` to `metrics`"),
        ({"outer": "all_rows"}, "only a study of one fixed model"),
        ({"inner": "all_rows", "models": {"a": nr.Ridge()}}, "only a study of one fixed model"),
    ],
)
def test_bad_input_is_refused_before_any_fit(keys, message, data):
    with pytest.raises(nr.NestreportError, match=message):
        nr.Study.from_mapping({"formula": "y ~ x"} | keys).plan(data)


def finding(result, code):
    return result.checks.set_index("code").loc[code]


def test_a_model_that_ranks_well_but_overstates_every_risk_is_warned_of(data):
    result = nr.Study("y ~ 1", models={"old": nr.Fixed("plogis(0.5 + 0.9 * x)")}).run(data)
    ratio = data.y.sum() / expit(0.5 + 0.9 * data.x).sum()
    assert finding(result, "calibration").status == "warning"
    assert f"Actual/expected is {ratio:.2f} " in finding(result, "calibration").evidence
    for code in ("inner_escapes", "one_class", "pooling", "failed_fits"):
        assert finding(result, code).status == "not_applicable"


def test_a_score_that_is_not_beaten_is_warned_of(data):
    points = {"points": nr.Fixed(score="x + 0.7 * z")}
    result = nr.Study("y ~ x", benchmarks=points, default_benchmarks=False).run(data)
    assert "“points”" in finding(result, "no_skill").evidence
    assert finding(result, "no_skill").status == "warning"
    area = result.models.set_index("model").auc["points"]
    assert f"points benchmark auc {area:.5g}" in " ".join(repr(result).split())


def test_probabilities_rounded_to_certainty_are_warned_of(data):
    rounded = data.assign(p=np.where(data.p < 0.2, 0, data.p))
    benchmarks = {"old": nr.Fixed("p"), "bounded": nr.Fixed("pmin(pmax(p, 0.005), 0.995)")}
    found = finding(nr.Study("y ~ x", benchmarks=benchmarks).run(rounded), "certain_misses")
    wrong = len(rounded.query("p == 0 and y == 1"))
    assert found.evidence == f"In {wrong} rows, `old` gave a probability of 0 to what happened."


def test_survival_given_in_place_of_risk_is_refused(data):
    alive = nr.Fixed({3: "exp(-0.25 * exp(x))", 12: "exp(-exp(x))"})
    with pytest.raises(nr.NestreportError, match="risk falls from one risk time to the next"):
        nr.Study("Surv(months, ended) ~ x", risk_time=[3, 12], benchmarks={"old": alive}).run(data)

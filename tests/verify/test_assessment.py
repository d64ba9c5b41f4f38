"""An assessment's figures against statsmodels, scikit-learn and hand calculation."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from verify.kinds import command, edit_json

import nestreport as nr

OLD = Path(__file__).parents[1] / "record" / "format_1" / "kinds"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def patients(seed, n=600, risk=0.0, age=0.0):
    random = np.random.default_rng(seed)
    data = pd.DataFrame({"age": random.normal(age, 1, n), "dose": random.normal(size=n)})
    data["sex"], data["ward"] = random.choice(["f", "m"], n), random.choice(list("abc"), n)
    data["years"] = random.uniform(0.2, 3, n)
    linear = risk + data["age"] + 0.7 * data["dose"] + 0.4 * (data["sex"] == "m")
    data["claims"] = random.poisson(data["years"] * np.exp(linear / 2))
    return data.assign(ill=random.binomial(1, expit(linear)))


def study(**keys):
    usual = {"benchmarks": {"by_age": nr.GLM("~ age")}, "subgroups": ["sex"], "thresholds": [0.3]}
    keys = usual | {"acceptance": {"auc": 0.95, "brier": 0.3}, "outer": nr.KFold(folds=3)} | keys
    return nr.Study("ill ~ age + dose + sex", **keys)


DEVELOPED, LATER = patients(0), patients(1, risk=-1.5, age=1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("assessed") / "run"
    study().run(DEVELOPED, out=path)
    return path


@pytest.fixture(scope="module")
def found(folder):
    return nr.load(folder).assess(LATER, by="ward")


def predicted(formula):
    return smf.logit(formula, DEVELOPED).fit(disp=0).predict(LATER)


def warned(assessment):
    return set(assessment.checks.query("status == 'warning'").code)


def test_every_measure_of_the_model_and_each_benchmark(found):
    scorers = {
        "log_loss": metrics.log_loss,
        "brier": metrics.brier_score_loss,
        "auc": metrics.roc_auc_score,
    }
    for formula, own in {
        "ill ~ age + dose + sex": found.metrics,
        "ill ~ age": found.benchmarks["by_age"].metrics,
        "ill ~ 1": found.benchmarks["no_predictors"].metrics,
    }.items():
        expected = {k: score(LATER["ill"], predicted(formula)) for k, score in scorers.items()}
        assert {k: one.value for k, one in own.items()} == pytest.approx(expected, rel=1e-6)


def test_the_paired_difference_is_a_paired_t_test(found):
    first, second = (
        -stats.bernoulli.logpmf(LATER["ill"], predicted(formula))
        for formula in ("ill ~ age + dose + sex", "ill ~ age")
    )
    line = found.comparisons.set_index(["second", "measure"]).loc["by_age", "log_loss"]
    assert line["difference"] == pytest.approx(np.mean(first - second), rel=1e-6)
    assert stats.t.isf(line["p_value"] / 2, line["df"]) == pytest.approx(
        abs(stats.ttest_rel(first, second).statistic), rel=1e-4
    )


def test_calibration_thresholds_subgroups_and_parts(found):
    p, ill = predicted("ill ~ age + dose + sex"), LATER["ill"]
    (calibration,), (threshold,) = found.diagnostics.calibration, found.diagnostics.thresholds
    slope = sm.Logit(ill, sm.add_constant(logit(p))).fit(disp=0).params.iloc[1]
    assert calibration.slope.value == pytest.approx(slope, rel=1e-5)
    assert calibration.actual_to_expected.value == pytest.approx(ill.sum() / p.sum(), rel=1e-6)
    assert threshold.sensitivity == pytest.approx(metrics.recall_score(ill, p >= 0.3))
    for one in found.diagnostics.by_subgroup["sex"]:
        rows = LATER["sex"] == one.label
        assert one.value == pytest.approx(metrics.log_loss(ill[rows], p[rows]), rel=1e-6)
    assert [part.label for part in found.parts] == ["a", "b", "c"]
    for part in found.parts:
        rows = LATER["ward"] == part.label
        assert part.metrics["auc"].value == pytest.approx(metrics.roc_auc_score(ill[rows], p[rows]))
        assert part.rows == rows.sum() and part.metrics["auc"].lower


def test_the_stability_index_by_hand(found):
    def by_hand(before, after):
        edges = [-np.inf, *np.sort(before)[59:-1:60], np.inf]
        old, new = (pd.cut(x, edges).value_counts(sort=False).clip(0.5) for x in (before, after))
        old, new = old / old.sum(), new / new.sum()
        return ((new - old) * np.log(new / old)).sum()

    fitted = smf.logit("ill ~ age + dose + sex", DEVELOPED).fit(disp=0)
    shifts = {one.name: one.index for one in found.diagnostics.stability}
    assert list(shifts) == ["predicted", "age", "dose", "sex"]
    assert shifts["age"] == pytest.approx(by_hand(DEVELOPED["age"], LATER["age"]))
    assert shifts["predicted"] == pytest.approx(by_hand(*map(fitted.predict, (DEVELOPED, LATER))))


def test_what_went_wrong_is_said_and_sound_data_raise_nothing():
    result = study().run(DEVELOPED)
    with pytest.warns(UserWarning, match="misses the acceptance threshold of at least 0.95"):
        drifted = result.assess(LATER)
    assert warned(drifted) >= {"acceptance", "calibration", "shift"}
    assert "Actual/expected is 0.6" in " ".join(drifted.checks["evidence"]) and "`age` (" in str(
        drifted
    )
    assert warned(study(acceptance={}).run(DEVELOPED).assess(patients(2))) == set()
    assert {one.index for one in result.assess(DEVELOPED).diagnostics.stability} == {0}
    assert pickle.loads(pickle.dumps(drifted)) == drifted  # noqa: S301


@pytest.mark.parametrize(
    "model",
    [DecisionTreeClassifier(max_depth=2), RandomForestClassifier(40)],
    ids=["tree", "forest"],
)
def test_an_estimators_predictions_are_stable_on_like_data(model):
    result = study(models={"own": nr.Estimator(model)}).run(DEVELOPED)
    assert result.assess(patients(2)).diagnostics.stability[0].index < 0.1


@pytest.mark.parametrize("unknown", [LATER.drop(columns="ill"), LATER.assign(ill=np.nan)])
def test_without_outcomes_there_is_stability_alone(found, unknown):
    early = study().run(DEVELOPED).assess(unknown, by="ward")
    assert (early.rows_scored, early.rows_predicted, early.metrics) == (0, 600, {})
    assert early.diagnostics.stability == found.diagnostics.stability
    assert warned(early) == {"shift"} and "only stability" in str(early)


@pytest.mark.parametrize("keys", [{"exposure": "years"}, {}])
def test_a_rate_is_calibrated_by_its_exposure_however_given(keys):
    formula = "claims ~ age" + " + offset(log(years))" * (not keys)
    assessed = nr.Study(formula, family="poisson", **keys).run(DEVELOPED).assess(LATER)
    poisson = {"family": sm.families.Poisson()}
    rate = smf.glm("claims ~ age", DEVELOPED, exposure=DEVELOPED["years"], **poisson).fit()
    x = sm.add_constant(np.log(rate.predict(LATER)).to_numpy())
    years = LATER["years"].to_numpy()
    slope = sm.GLM(LATER["claims"], x, exposure=years, **poisson).fit().params.iloc[1]
    assert assessed.diagnostics.calibration[0].slope.value == pytest.approx(slope, rel=1e-5)


def test_fixed_benchmarks_are_scored_on_the_rows_that_have_their_inputs():
    def with_columns(data):
        vendor = pd.Series(expit(data["age"])).mask(data.index % 4 == 0)
        return data.assign(vendor=vendor, points=(4 * data["age"] + 3 * data["dose"]).round())

    fixed = {"vendor": nr.Fixed(prediction="vendor"), "points": nr.Fixed(score="points")}
    later = with_columns(LATER)
    found = study(benchmarks=fixed).run(with_columns(DEVELOPED)).assess(later)
    p, ill, has = predicted("ill ~ age + dose + sex"), later["ill"], later["vendor"].notna()
    vendor, points = found.benchmarks["vendor"], found.benchmarks["points"]
    theirs = metrics.log_loss(ill[has], later["vendor"][has])
    assert (vendor.value, vendor.rows_left_out) == (pytest.approx(theirs), 150)
    auc = metrics.roc_auc_score(ill, later["points"])
    assert points.value is None and points.metrics["auc"].value == pytest.approx(auc)
    differences = found.comparisons.set_index(["second", "measure"])["difference"]
    ours = metrics.log_loss(ill[has], p[has])
    assert differences["vendor", "log_loss"] == pytest.approx(ours - theirs, rel=1e-5)
    assert differences["points", "auc"] == pytest.approx(metrics.roc_auc_score(ill, p) - auc)
    assert "benchmarks" not in warned(found)


def test_no_events_is_miscalibration_and_a_few_rows_show_no_stability():
    result = study().run(DEVELOPED)
    well = result.assess(LATER.query("ill == 0"))
    assert "calibration" in warned(well) and "There were no events, where" in str(well)
    assert {one.index for one in result.assess(LATER[:5]).diagnostics.stability} == {None}


def test_chance_matches_are_noted_and_the_same_rows_are_a_warning():
    coarse = nr.Study("ill ~ sex", outer=nr.Holdout()).run(DEVELOPED)
    other = coarse.assess(patients(2))
    assert "could be chance" in other.warnings[0] and "seen_rows" not in warned(other)
    assert "seen_rows" in warned(coarse.assess(DEVELOPED[::-1]))


def test_a_benchmark_that_cannot_predict_is_named(tmp_path):
    tree = {"type": "estimator", "class": "sklearn.tree.DecisionTreeClassifier", "max_depth": 1}
    live = study(benchmarks={"tree": tree, "other": nr.GLM("~ years")}).run(DEVELOPED)
    live.save(tmp_path)
    loaded = nr.load(tmp_path).assess(LATER.drop(columns="years"))
    assert "give the development data" in loaded.benchmarks["tree"].reason
    assert "`years`" in loaded.benchmarks["other"].reason and "benchmarks" in warned(loaded)
    assert nr.load(tmp_path, data=DEVELOPED).assess(LATER) == live.assess(LATER)
    assert nr.verify(tmp_path, DEVELOPED, assessed=LATER)
    assert "development data" in nr.verify(tmp_path, assessed=LATER).cause


@pytest.mark.parametrize(("by", "said"), [("wart", "no column of"), ("age", "limit of 200")])
def test_a_bad_by_is_refused_and_nothing_is_filed(folder, found, by, said):
    with pytest.raises(nr.NestreportError, match=said):
        nr.load(folder).assess(LATER, by=by)
    assert not (folder / "assessment-2.json").exists()


def test_an_assessment_verifies_from_its_data(folder, found, tmp_path):
    run, data = shutil.copytree(folder, tmp_path / "run"), tmp_path / "later.csv"
    LATER.to_csv(data, index=False)
    assert "assessment 1 (give --assessed)" in nr.verify(run).not_compared
    assert command("verify", run, "--assessed", data) == 0
    assert command("verify", run / "assessment-1.json", "--data", data) == 0
    assert "No assessment was of" in nr.verify(run, assessed=LATER.assign(age=0)).cause
    edit_json(run / "assessment-1.json", ["parts", 1, "metrics", "auc", "value"], lambda _: 0.9)
    failed = nr.verify(run, DEVELOPED, assessed=data)
    assert failed.stage == "assessments" and "`parts[1].metrics.auc.value`" in failed.cause


def test_claiming_format_1_hides_no_edit_of_an_assessment(folder, found, tmp_path):
    run = shutil.copytree(folder, tmp_path / "run")
    edit_json(run / "assessment-1.json", ["format"], lambda _: 1)
    edit_json(run / "assessment-1.json", ["benchmarks", "by_age", "value"], lambda _: 0.9)
    assert "`benchmarks.by_age.value`" in nr.verify(run, assessed=LATER).cause
    old = shutil.copytree(OLD / "binomial", tmp_path / "old")
    assert nr.verify(old, assessed=OLD / "later.csv")
    edit_json(old / "assessment-1.json", ["warnings"], lambda _: [])
    assert "lacks the warning “Of 12 rows" in nr.verify(old, assessed=OLD / "later.csv").cause


def test_a_format_1_run_gives_what_it_can_and_the_rest_with_its_data(tmp_path):
    run = shutil.copytree(OLD / "poisson", tmp_path / "run")
    alone, whole = (
        nr.load(run, data=x).assess(OLD / "later.csv") for x in (None, OLD / "data.csv")
    )
    assert alone.metrics == whole.metrics and alone.diagnostics.calibration
    assert [len(one.comparisons) for one in (alone, whole)] == [0, 1]
    assert [len(one.diagnostics.stability) for one in (alone, whole)] == [1, 4]
    checked = nr.verify(run, OLD / "data.csv", assessed=OLD / "later.csv")
    assert checked and "every figure of assessment 3" in checked.compared

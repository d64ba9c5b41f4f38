"""Several risk times, competing risks and what is said of follow-up, against R."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nestreport as nr
from nestreport.checks import sample_size
from nestreport.families.catalogue import family_of
from nestreport.inference.observed import observed_interval
from nestreport.inference.sampling import Sampling
from nestreport.metrics.outcomes import Outcomes
from nestreport.metrics.survival import Horizon, measures_at

TESTS = Path(__file__).parents[1]
R = json.loads((TESTS / "reference" / "survival.json").read_text())
NEEDED = json.loads((TESTS / "reference" / "sample_size.json").read_text())
DATA = pd.read_csv(TESTS.parent / "examples" / "cirrhosis" / "data.csv")
DATA = DATA.assign(
    years=DATA.years + (DATA.index + 1) * 1e-6,
    fold=DATA.index % 2,
    old=DATA.age > 50,
    w=1 + (DATA.index + 1) % 3,
    died=DATA.outcome == "death",
)
TRAIN, TEST = DATA[DATA.fold == 0], DATA[DATA.fold == 1]
COMPETING = {"event": "death", "censored": "alive", "risk_time": [2, 5]}


def run(right="age + log(bilirubin)", data=DATA, left="Surv(years, outcome)", **keys):
    keys = {"outer": nr.KFold(folds=2)} | (COMPETING if "outcome)" in left else {}) | keys
    return nr.Study(f"{left} ~ {right}", **keys).run(data)


def check(result, code):
    return next(one for one in result.record.checks if one.code == code)


@pytest.fixture(scope="module")
def halves():
    return run(outer=nr.Predefined(column="fold"), censoring="test", time_unit="years")


@pytest.fixture(scope="module")
def trained():
    return run(data=TRAIN)


def test_cumulative_incidence_is_that_of_a_multi_state_survfit(halves, trained):
    held = halves.predictions.query("fold == 1")[["predicted_2", "predicted_5"]]
    assert held.to_numpy() == pytest.approx(np.array(R["risk"]), abs=1e-8)
    assert np.asarray(trained.predict(TEST)) == pytest.approx(np.array(R["risk"]), abs=1e-8)
    estimates = {one.name: one.value for one in trained.record.final.coefficients}
    assert list(estimates.values()) == pytest.approx(R["coefficients"], rel=1e-6)
    assert list(estimates)[1:3] == ["death: log(bilirubin)", "transplant: age"]


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("weighted", {"weights": "w"}),
        ("stratified", {"right": "log(bilirubin) + strata(old)"}),
        ("risk", {"models": {"slight": nr.Lasso(penalty=1e-9)}}),
    ],
)
def test_weights_strata_and_penalties_reach_each_cause(name, keys):
    predicted = np.asarray(run(data=TRAIN, **keys).predict(TEST.head(6)))
    assert predicted == pytest.approx(np.array(R[name][:6]), abs=1e-6)


def test_measures_are_those_of_risk_regression(trained):
    found = {name: one.value for name, one in trained.assess(TEST).metrics.items()}
    for name in ("brier", "auc"):
        assert [found[f"{name}@2"], found[f"{name}@5"]] == pytest.approx(R[name])
        assert found[name] == pytest.approx(np.mean(R[name]))


def test_an_assessment_scores_the_times_that_its_follow_up_reaches(trained):
    early = TEST.assign(
        years=TEST.years.clip(upper=3), outcome=TEST.outcome.where(TEST.years < 3, "alive")
    )
    found = trained.assess(early).metrics
    assert found["brier@2"].value == pytest.approx(R["brier"][0])
    assert (found["brier@5"].value, found["brier"].value) == (None, None)


def test_the_mean_auc_has_each_rows_mean_influence():
    status = TEST.outcome.map({"alive": 0, "death": 1, "transplant": 2}).to_numpy(float)
    held, risk = (
        Outcomes(TEST.years.to_numpy(), np.ones(len(TEST)), {"status": status}),
        np.array(R["risk"]),
    )
    horizons, rows = [Horizon(2, "_2", True), Horizon(5, "_5", True)], np.arange(len(TEST))
    held.extra.update({x.reference.column: x.reference.learn(held, rows, rows) for x in horizons})

    def influence(some, predicted):
        concordant, comparable = measures_at(some, "", True)[1].pairs(held, predicted)
        return (concordant - comparable * concordant.sum() / comparable.sum()) / comparable.sum()

    each = [influence([one], risk[:, k]) for k, one in enumerate(horizons)]
    assert influence(horizons, risk) == pytest.approx(np.mean(each, axis=0))


@pytest.mark.parametrize("name", ["band", "plain"])
def test_a_bands_risk_and_interval_are_survfits(name):
    part = DATA.iloc[R["band"]["rows"]]
    codes = {"alive": 0, "death": 1, "transplant": 2 if name == "band" else 1}
    held = Outcomes(
        part.years.to_numpy(),
        np.ones(len(part)),
        {"status": part.outcome.map(codes).to_numpy(float)},
    )
    family = family_of(nr.Study("Surv(t, s) ~ 1", family="cox", risk_time=5))
    (target,) = family.targets(held, {"predicted": np.full(len(part), 0.5)}, None)
    found, expected = observed_interval(target, Sampling(np.arange(len(part))), 0.95), R[name]
    assert found.value == pytest.approx(np.ravel(expected["risk"])[-1])
    assert np.linalg.norm(target.mean_observed()[1].values) == pytest.approx(expected["se"])
    # Ours has t's quantile and a correction for leverage, which 104 rows make slight.
    for limit in expected.keys() & {"lower", "upper"}:
        assert getattr(found, limit) == pytest.approx(expected[limit], abs=0.004)


def test_curves_by_band_count_those_at_risk(halves):
    curves, held = halves.record.diagnostics.risk_curves, halves.predictions
    assert sum(curve.rows for curve in curves) == len(DATA)
    highest = held.nlargest(curves[-1].rows, "predicted_5").sort_values("observed")
    assert curves[-1].at_risk[30] == (highest.observed >= 2.5).sum()
    at_risk = np.arange(len(highest), 0, -1)
    free = np.cumprod(1 - (highest.status > 0) / at_risk).shift(fill_value=1)
    gained = free * (highest.status == 1) / at_risk
    assert curves[-1].observed[30] == pytest.approx(gained[highest.observed <= 2.5].sum())


def test_each_time_is_diagnosed_as_if_it_were_the_only_one(halves):
    alone = run(outer=nr.Predefined(column="fold"), censoring="test", risk_time=2).record
    (earlier,) = halves.record.diagnostics.earlier
    assert earlier.calibration[0].slope.value == pytest.approx(
        alone.diagnostics.calibration[0].slope.value
    )
    assert [x.model for x in earlier.decision_curve] == pytest.approx(
        [x.model for x in alone.diagnostics.decision_curve]
    )
    assert halves.record.metrics["auc@2"].lower == pytest.approx(alone.metrics["auc"].lower)
    assert set(halves.tables()["bands_by_time"].time) == {2, 5}


def test_follow_up_is_summarised(halves):
    found = halves.record.follow_up
    assert found.median == pytest.approx(R["median_follow_up"])
    ended = DATA[DATA.years <= 5].outcome.value_counts()
    last = found.tallies[-1]
    assert [last.events, last.competing, last.censored] == list(
        ended[["death", "transplant", "alive"]]
    )
    assert halves.record.extent.events == last.events


@pytest.mark.parametrize(
    ("name", "left", "right"),
    [
        ("zph", "Surv(years, died)", "age + log(bilirubin) + factor(oedema) + strata(old)"),
        ("zph_tied", "Surv(ceiling(years), died)", "age + log(bilirubin) + albumin"),
    ],
)
def test_proportional_hazards_are_tested_as_by_cox_zph(name, left, right):
    facts = check(run(right, left=left, risk_time=5), "proportional_hazards").facts
    assert [facts["statistic"], facts["df"], facts["p_value"]] == pytest.approx(
        R[name][-1], rel=1e-5
    )


def test_a_ratio_that_changes_is_named():
    random = np.random.default_rng(1)
    data = pd.DataFrame({"arm": np.arange(300) % 2, "x": random.normal(size=300), "died": 1})
    data["t"] = random.weibull(1 + 2 * data.arm) / np.exp(data.x / 9)
    found = check(run("arm + x", data, "Surv(t, died)", risk_time=1), "proportional_hazards")
    assert (found.status, found.facts["terms"]) == ("warning", ["arm"])


def test_a_competing_event_taken_for_a_censoring_is_noticed(halves):
    found = check(run(left='Surv(years, outcome == "death")', risk_time=5), "competing_events")
    assert (found.status, found.facts["values"]) == ("warning", ["alive", "transplant"])
    assert check(halves, "competing_events").status == "passed"


@pytest.mark.parametrize(("kind", "case"), [(k, case) for k in NEEDED for case in NEEDED[k]])
def test_sample_sizes_are_pmsampsizes(kind, case, monkeypatch):
    monkeypatch.setattr(sample_size, "LEAST_SHARE", 0)
    assert getattr(sample_size, f"for_{kind}")(*case[:-1]).rows == case[-1]


def test_the_sample_size_rests_on_the_held_out_fit():
    result = run("age + log(bilirubin) + albumin", DATA[:150], "died")
    found, record = check(result, "sample_size"), result.record
    share = DATA.died[:150].mean()
    null = -(share * np.log(share) + (1 - share) * np.log(1 - share))
    assert found.facts["r2"] == pytest.approx(1 - np.exp(2 * (record.estimate.value - null)))
    assert (found.status, found.facts["needed"]) == (
        "warning",
        np.ceil(1536.64 * share * (1 - share)),
    )


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"event": "Death"}, "`event` is Death, but the status has the values alive, death"),
        ({"censored": "none"}, "`censored` is none"),
        ({"censored": None}, "Say which means that no event was seen"),
        ({"event": None, "censored": None}, "overstates risk"),
        ({"censored": "death"}, "name one value twice"),
        ({"competing": ["graft"]}, "has transplant, where the study knows only"),
        ({"risk_time": [2, 50]}, "is 50, but one training set has no follow-up past"),
        ({"risk_time": [0.01, 5]}, "is 0.01, but one training set has no event"),
        ({"metrics": ["brier@3"]}, "brier@2"),
    ],
)
def test_what_cannot_be_estimated_is_refused(keys, message):
    with pytest.raises(nr.NestreportError, match=message):
        run(**keys)


def test_new_data_may_lack_a_cause_but_not_add_one(trained):
    assert trained.assess(TEST[TEST.outcome != "transplant"]).metrics["brier"].value
    with pytest.raises(nr.NestreportError, match="has lost, where the study knows only"):
        trained.assess(TEST.replace("transplant", "lost"))


@pytest.mark.slow
def test_it_saves_verifies_and_passes_the_audit(halves, tmp_path):
    halves.save(tmp_path / "run")
    assert np.asarray(nr.load(tmp_path / "run").predict(TEST)) == pytest.approx(
        np.asarray(halves.predict(TEST))
    )
    assert nr.verify(tmp_path / "run", DATA).status == "verified"
    assert nr.Study.from_mapping(halves.record.study).audit(DATA).passed

"""Survival under forward splits, and whose censoring weights a test row gets."""

import numpy as np
import pandas as pd
import pytest

import nestreport as nr
from nestreport.models.base import Sample

random = np.random.default_rng(3)
DATA = pd.DataFrame({"year": 2000 + np.arange(600) % 10, "x": random.normal(size=600)})
DATA["z"] = random.normal(size=600)
ends, followed = random.exponential(4 / np.exp(DATA.x)), 2013.5 - DATA.year
DATA = DATA.assign(t=np.minimum(ends, followed), died=ends <= followed)
MODELS = {"x": nr.GLM("~ x"), "both": nr.GLM()}


def study(**keys):
    forward = {"time": "year", "outer": nr.RollingOrigin(origins=2), "risk_time": 1}
    return nr.Study("Surv(t, died) ~ x + z", **forward | keys)


def known_at(year):
    data = DATA[DATA.year < year]
    waited = year - data.year
    return data.assign(t=np.minimum(data.t, waited), died=data.died & (data.t <= waited))


def check(checks, code):
    return next(one for one in checks if one.code == code)


@pytest.mark.parametrize("outer", [nr.RollingOrigin(origins=1, horizon=2), nr.Holdout(0.2)])
def test_an_outer_fit_is_the_study_that_could_have_been_run_then(outer):
    inner = nr.RollingOrigin(origins=2)
    now = study(outer=outer, inner=inner, models=MODELS).run(DATA)
    then = study(outer=inner, inner=inner, models=MODELS).run(known_at(2008))
    (fold,) = now.record.outer_folds
    assert fold.inner_score == pytest.approx(then.record.final.inner_score)
    assert list(now.predictions.predicted) == pytest.approx(then.predict(DATA[DATA.year >= 2008]))
    assert fold.train.events == then.record.extent.events
    assert list(now.predictions.observed) == list(DATA.t[DATA.year >= 2008])


def test_the_plan_counts_only_the_events_known_at_each_origin():
    inner = nr.RollingOrigin(origins=1, horizon=3)
    planned = study(risk_time=2, inner=inner, models=MODELS).plan(DATA)

    def events(known_by, entered):
        data = known_at(known_by)
        return (data.died & (data.t <= 2) & data.year.isin(entered)).sum()

    assert list(planned.folds.train_events) == [events(y, range(y)) for y in (2008, 2009)]
    assert list(planned.inner_folds(0).test_events) == [events(2008, [2005, 2006, 2007])]


def test_the_manuscript_gives_a_sufficient_size_and_later_patients_gaps_and_times():
    result = study(risk_time=[1, 2], missing="impute").run(known_at(2009))
    later = DATA[DATA.year == 2009]
    result.assess(later.assign(z=later.z.mask(later.index < 30)))
    text = result.methods().results
    assert check(result.record.checks, "sample_size").status == "passed"
    assert "criteria ask for" in text and "Values missing from z (3)" in text
    assert "At time 1, the calibration slope" in text and "At time 2, the calibration" in text


def test_dates_are_put_in_the_unit_of_follow_up():
    days = pd.to_datetime("2000-01-01") + pd.to_timedelta((DATA.year - 2000) * 364, "D")
    data = DATA.assign(year=days, t=DATA.t * 52)
    dated = study(risk_time=52, time_unit="weeks").run(data)
    assert dated.record.estimate.value == pytest.approx(study().run(DATA).record.estimate.value)
    with pytest.raises(nr.NestreportError, match="needs the unit of follow-up"):
        study(risk_time=52).run(data)
    with pytest.raises(nr.NestreportError, match="It holds years"):
        study(risk_time=52, time_unit="weeks").run(data.assign(year=DATA.year))


def test_a_risk_time_that_training_cannot_yet_know_is_refused():
    with pytest.raises(nr.NestreportError, match=r"no follow-up past 8.*until testing starts"):
        study(risk_time=9).run(DATA)


def test_the_audit_finds_follow_up_that_is_not_cut(monkeypatch):
    assert study().audit(DATA).passed
    monkeypatch.setattr(Sample, "known_in", lambda sample, split: sample)
    assert not study().audit(DATA).passed


def test_an_assessment_says_when_training_outlasted_its_entries():
    later = DATA[DATA.year >= 2008]
    for data, status in [(known_at(2008), "passed"), (DATA[DATA.year < 2008], "warning")]:
        assert (
            check(study().run(data).assess(later).record.checks, "later_follow_up").status == status
        )


def test_a_centre_is_weighted_by_its_own_censoring():
    data = DATA.assign(centre=np.arange(600) % 3)
    lost = np.where(data.centre == 0, np.random.default_rng(1).uniform(0, 3.5, 600), np.inf)
    data = data.assign(died=data.died & (data.t <= lost), t=np.minimum(data.t, lost))
    keys = {"time": None, "group": "centre", "outer": nr.LeaveOneGroupOut(), "risk_time": 3}
    own, borrowed = (study(**keys, censoring=one).run(data) for one in (None, "training"))
    means = own.predictions.groupby("group").censoring_weight.mean()
    assert list(means) == pytest.approx([1, 1, 1])
    assert check(own.record.checks, "censoring").status == "passed"
    assert check(borrowed.record.checks, "censoring").facts["mean"] < 0.7
    assert [one.value for one in own.record.diagnostics.by_group] == pytest.approx(
        [fold.loss for fold in own.record.outer_folds]
    )


def test_a_test_set_that_ends_before_the_risk_time_is_counted():
    result = study(risk_time=3).run(known_at(2011))
    assert [fold.loss is None for fold in result.record.outer_folds] == [False, True]
    assert check(result.record.checks, "censoring").facts["rows"] == 60


def test_single_precision_moves_no_row_across_the_risk_time():
    data = DATA.assign(t=(DATA.t * 10).round() / 10 + 0.1)
    runs = [
        study(time=None, outer=None, risk_time=0.7).run(one)
        for one in (data, data.astype({"t": "float32"}))
    ]
    assert runs[0].record.extent.events == (data.died & (data.t < 0.75)).sum()
    assert runs[1].record.estimate.value == pytest.approx(runs[0].record.estimate.value)


def test_a_subgroup_that_is_censored_in_its_own_way_is_noticed():
    rng = np.random.default_rng(4)
    data = pd.DataFrame({"x": rng.normal(size=900), "ward": np.repeat(list("abc"), 300)})
    event, followed = rng.exponential(5 / np.exp(data.x)), rng.exponential(3, 900)
    followed[data.ward != "c"] = 99
    data = data.assign(years=np.minimum(event, followed), died=event <= followed)
    keys = {"formula": "Surv(years, died) ~ x", "risk_time": 3, "subgroups": ["ward"]}
    assert check(nr.Study(**keys).run(data).record.checks, "censoring").status == "warning"
    own = nr.Study(**keys, censoring="test").run(data)
    held = own.predictions.query("row >= 600")
    uncensored = np.mean(((event[held.row] <= 3) - held.predicted) ** 2)
    assert own.record.diagnostics.by_subgroup["ward"][2].value == pytest.approx(
        uncensored, abs=0.03
    )

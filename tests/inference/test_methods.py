"""`confidence_method` and `forecast_test`, through whole studies."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from report.studies import sections
from scipy import stats

import nestreport as nr
from nestreport.errors import StudyError
from nestreport.evaluation import parallel
from nestreport.inference.refitted import bates

REFERENCE = Path(__file__).parents[1] / "reference"
DATA = pd.read_csv(REFERENCE / "intervals_folds.csv").iloc[:, :6]
SITES = DATA.assign(site=np.arange(60) % 10)
SERIES = DATA.assign(t=range(60))
RIDGE = {"ridge": nr.Ridge(grid={"penalty": [3, 0.1]})}


@pytest.mark.parametrize("method", ["corrected_t", "conservative_z", "bates"])
def test_each_margin_is_mlr3inferrs_on_the_same_folds(method):
    theirs = pd.read_csv(REFERENCE / "intervals.csv", index_col=0).loc[method]
    repeats = None if method == "corrected_t" else 4
    study = nr.Study("y ~ .", metrics=[], confidence_method=method, confidence_repeats=repeats)
    ours = study.run(DATA).estimate
    margin = theirs["upper"] - theirs["value"]
    assert (ours.upper - ours.value, ours.value - ours.lower) == pytest.approx((margin, margin))
    assert ours.method == method


def test_bates_stays_between_independent_rows_and_wholly_dependent_folds():
    variances = np.array([[1.0, 4.0]])
    found = [bates(np.array([[0.0, gap]]), variances, folds=5) for gap in (0, 7**0.5, 100)]
    assert np.square(found) == pytest.approx([0.8, 0.8 * 3, 0.8 * 5])


def test_a_corrected_difference_is_that_of_the_folds_scores():
    result = nr.Study("y ~ a", confidence_method="corrected_t").run(DATA)
    gaps = result.folds["loss"] - nr.Study("y ~ 1").run(DATA).folds["loss"]
    t = gaps.mean() / (gaps.std() * (1 / 5 + 1 / 4) ** 0.5)
    assert result.comparisons["p_value"][0] == pytest.approx(2 * stats.t.sf(abs(t), 4))


def test_each_half_holds_whole_groups_and_is_a_whole_nested_study():
    keys = {"group": "site", "outer": nr.LeaveOneGroupOut(), "models": RIDGE, "metrics": ["mae"]}
    study = nr.Study("y ~ .", confidence_method="conservative_z", confidence_repeats=2, **keys)
    scores = []
    for half in (half for pair in study._plan(SITES).replicates.pairs for half in pair):
        rows = SITES.iloc[np.concatenate([fold.split.test.rows() for fold in half])]
        assert rows["site"].value_counts().tolist() == [6] * 5
        alone = nr.Study("y ~ .", **keys).run(rows)
        scores.append([alone.metrics["value"][1], alone.comparisons["difference"][0]])
    margins = 1.959964 * np.sqrt(np.mean((np.diff(scores, axis=0)[::2]) ** 2, axis=0) / 2)
    result = study.run(SITES)
    mae, versus = result.metrics.loc[1], result.compare("procedure", "no_predictors")
    assert [mae.upper - mae.value, versus.upper - versus.difference] == pytest.approx(margins)


def test_the_plan_counts_every_further_fit_and_a_stopped_run_resumes(tmp_path, monkeypatch):
    study = nr.Study("y ~ .", models=RIDGE, confidence_method="bates", confidence_repeats=2)
    fitted, perform = [], parallel.perform

    def stopping_once(job, task, fitter):
        if len(fitted) == 100 and not (tmp_path / "stopped").exists():
            (tmp_path / "stopped").touch()
            raise KeyboardInterrupt
        fitted.append(len(task.candidates))
        return perform(job, task, fitter)

    whole, fits = study.run(DATA), study.plan(DATA).fits
    monkeypatch.setattr(parallel, "perform", stopping_once)
    with pytest.raises(KeyboardInterrupt):
        study.run(DATA, out=tmp_path / "run")
    assert study.run(DATA, out=tmp_path / "run").estimate == whole.estimate
    assert fits.interval == 2 * (10 + 5) * (5 * 2 + 2)
    assert sum(fitted) == sum(dict(fits).values()) - fits.final
    loaded = nr.load(tmp_path / "run")
    assert loaded.compare("no_predictors", "ridge") == whole.compare("no_predictors", "ridge")
    assert "(Bates et al. 2024)" in loaded.methods()


@pytest.mark.slow
def test_a_refitted_interval_verifies_and_its_study_passes_the_audit(tmp_path):
    study = nr.Study("y ~ .", confidence_method="conservative_z", importance=True)
    assert study.run(DATA, out=tmp_path, audit=True).record.audit.passed
    assert nr.verify(tmp_path, data=DATA).status == "verified"


def test_a_measure_that_some_half_cannot_give_has_no_interval():
    data = DATA.assign(y=np.arange(60) < 7)
    keys = {"confidence_method": "bates", "confidence_repeats": 4, "metrics": ["auc"]}
    loss, auc = nr.Study("y ~ a", **keys).run(data).metrics.itertuples()
    assert loss.lower < loss.upper
    assert np.isnan(auc.lower)
    assert "curve was undefined" in auc.reason


@pytest.mark.parametrize(
    ("method", "keys", "said"),
    [
        ("bates", {"time": "a"}, "train on the future"),
        ("conservative_z", {"time": "a"}, "train on the future"),
        ("corrected_t", {"outer": nr.Holdout()}, "several outer splits"),
        ("bates", {"outer": nr.KFold(2)}, "3 folds or more"),
        ("bates", {"group": "site", "outer": nr.LeaveOneGroupOut()}, "`group_kfold`"),
        ("bates", {"group": "site", "outer": nr.GroupKFold(6)}, "two or more groups"),
        ("conservative_z", {"group": "site", "outer": nr.GroupKFold(6)}, "parts.*only 5 groups"),
        ("conservative_z", {"group": "site", "models": RIDGE}, "inner scheme.*only 4 groups"),
        ("conservative_z", {"models": {"old": nr.Fixed(prediction="a")}}, "nothing is fitted"),
        ("auto", {"confidence_repeats": 5}, "leave the key out"),
        ("auto", {"forecast_test": "cosine"}, "no `time`"),
    ],
)
def test_what_a_method_cannot_do_is_refused_before_any_fit(method, keys, said):
    with pytest.raises(StudyError, match=said):
        nr.Study("y ~ b", confidence_method=method, **keys).plan(SITES)


def test_forecasts_are_compared_by_the_cosine_unless_told_otherwise():
    for asked, used in [(None, "cosine_t"), ("diebold_mariano", "diebold_mariano")]:
        result = nr.Study("y ~ a", time="t", forecast_test=asked).run(SERIES)
        assert set(result.comparisons["method"]) == {used}
        assert result.record.study["forecast_test"] == (asked or "cosine")


def test_the_page_prints_ordinary_limits_and_the_released_columns_keep_theirs():
    benchmarks = {"b": nr.GLM("~ b"), "c": nr.GLM("~ c")}
    result = nr.Study("y ~ d", benchmarks=benchmarks).run(DATA)
    table, alone = result.tables()["comparisons"], result.compare("procedure", "b")
    assert table["ordinary_upper"][1] == alone.upper < table["upper"][1]
    said = result.comparisons["sentence"][1]
    assert f"to {alone.upper:.3f};" in said
    assert "unlike the interval" in said


def test_heavy_tails_are_said_beside_the_estimate():
    light, heavy = (nr.Study("y ~ a").run(DATA.assign(y=y)) for y in (DATA.y, np.exp(2 * DATA.y)))
    for result in light, heavy:
        texts = result.methods().results, sections(result._run)["summary"]
        assert ["heavy-tailed" in text for text in texts] == [result is heavy] * 2

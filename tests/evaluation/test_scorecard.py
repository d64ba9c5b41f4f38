"""Weights of evidence, points and rating bands, against pandas, SciPy and statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import beta, binomtest, ks_2samp
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

import nestreport as nr
from nestreport.errors import FormulaError, StudyError
from nestreport.metrics.classes import GINI, KS
from nestreport.metrics.outcomes import Outcomes
from nestreport.record.public import printable, public_record
from nestreport.report.build import build
from nestreport.report.source import Source
from nestreport.report.template import load_template
from nestreport.report.text import spans
from nestreport.spec.document import Document

FOLDS = nr.Predefined("fold")


def loans(n=300):
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"income": rng.gamma(3, 2, n).round(), "fold": np.arange(n) % 3})
    data["home"] = rng.choice(["own", "rent", None], n, p=[0.5, 0.4, 0.1])
    data["age"] = rng.integers(20, 70, n)
    data["bad"] = rng.logistic(size=n) > data.income / 3 - (data.home == "rent")
    data.loc[::11, "income"] = np.nan
    data.loc[0, "home"] = "boat"
    return data


def evidence(train, rows, name, weight=1):
    """Each row's weight of evidence, and the information value."""

    def bins(data):
        if name == "home":
            return data.home.fillna("gap")
        breaks = train.income.quantile([0.25, 0.5, 0.75]).unique()
        return pd.cut(data.income, [-np.inf, *breaks, np.inf], labels=False).fillna(-1)

    e, n = ((side * weight).groupby(bins(train)).sum() for side in (train.bad, ~train.bad))
    woe = np.log((e + 0.5) / e.sum()) - np.log((n + 0.5) / n.sum())
    return bins(rows).map(woe).fillna(0).to_numpy(), ((e / e.sum() - n / n.sum()) * woe).sum()


def design(train, rows):
    columns = [evidence(train, rows, name)[0] for name in ("income", "home")]
    return np.column_stack([np.ones(len(rows)), *columns, rows.age])


@pytest.fixture(scope="module")
def result():
    scale = {"base_score": 500, "base_odds": 4, "points_to_double": 30, "bands": [0.1, 0.3]}
    formula = "bad ~ woe(income, bins = 4) + woe(home) + age"
    return nr.Study(formula, outer=FOLDS, loss="gini", metrics=["ks"], scorecard=scale).run(loans())


@pytest.fixture(scope="module")
def held_out():
    data = loans()
    for k in range(3):
        train, test = data[data.fold != k], data[data.fold == k]
        fit = sm.GLM(train.bad * 1, design(train, train), sm.families.Binomial()).fit()
        data.loc[test.index, "p"] = fit.predict(design(train, test))
    return data


def test_evidence_is_learned_in_each_training_set_and_no_row_is_dropped(result, held_out):
    folds = [fold for _, fold in held_out.groupby("fold")]
    gini = np.mean([2 * roc_auc_score(d.bad, d.p.round(9)) - 1 for d in folds])
    ks = np.mean([ks_2samp(d.p[d.bad].round(9), d.p[~d.bad].round(9)).statistic for d in folds])
    assert [one.value for one in result.record.metrics.values()] == pytest.approx([gini, ks])
    assert result.record.rows.used == 300


def test_the_points_add_up_to_the_score_of_each_prediction(result, tmp_path):
    card, data = result.record.scorecard, loans()
    income, home, age = ({one.label: one.points for one in t.attributes} for t in card.terms)
    assert data.income.quantile([0.25, 0.5, 0.75]).tolist() == [4, 5, 8]
    assert list(income) == ["(-Inf,4]", "(4,5]", "(5,8]", "(8, Inf]", "(missing)"]
    new = pd.DataFrame({"income": [4, 4.1, np.nan], "home": ["own", None, "tent"], "age": 30})
    bins = [
        income["(-Inf,4]"] + home["own"],
        income["(4,5]"] + home["(missing)"],
        income["(missing)"],
    ]
    result.save(tmp_path / "run")
    with pytest.warns(UserWarning, match="weight of evidence of 0"):
        p = np.asarray(nr.load(tmp_path / "run").predict(new))
    scores = card.base_points + np.array(bins) + 30 * age["age"]
    np.testing.assert_allclose(scores, 500 + 30 * np.log2((1 - p) / p / 4))
    assert [term.information for term in card.terms] == pytest.approx(
        [evidence(data, data, "income")[1], evidence(data, data, "home")[1], None]
    )


def test_ratings_hold_the_outer_predictions(result, held_out):
    bands = held_out.groupby(pd.cut(held_out.p, [0, 0.1, 0.3, 1]), observed=True)
    theirs = np.column_stack([bands.size(), bands.bad.mean(), bands.p.mean()])
    ratings = result.record.scorecard.ratings
    np.testing.assert_allclose([[r.rows, r.observed, r.predicted] for r in ratings], theirs, 1e-6)
    assert ratings[1].top_score == pytest.approx(500 + 30 * np.log2(9 / 4))
    exact = [binomtest(int(d.bad.sum()), len(d)).proportion_ci() for _, d in bands]
    np.testing.assert_allclose([[one.lower, one.upper] for one in ratings], exact)


@pytest.mark.filterwarnings("ignore:.*matched the development data")
def test_an_assessment_rates_its_rows_in_the_bands_of_development():
    data = loans()
    result = nr.Study("bad ~ woe(income)", outer=FOLDS).run(data[:200])
    new, edges = data[200:], [0, *result.record.scorecard.bands, 1]
    bands = new.groupby(pd.cut(result.predict(new), edges, labels=False) + 1).bad
    ratings = result.assess(new).ratings
    assert {one.number: one.observed for one in ratings} == pytest.approx(dict(bands.mean()))


def test_the_printed_points_give_each_rows_score(result):
    """As a clerk would use the page: find each bin by its words, and add."""
    source = Source(printable(result.record), result.record, [], Document(), load_template("paper"))
    report = build(source)
    (table,) = (one for one in report.tables if one.name == "scorecard")
    lines = [["".join(map(report.words, spans(cell))) for cell in row] for row in table.rows]
    points = {line[1].strip(): float(line[-1].replace("−", "-")) for line in lines}
    score = points[""] + points["over 4, up to 5"] + points["rent"] + 30 * points["per unit"]
    (p,) = result.predict(pd.DataFrame({"income": [5], "home": ["rent"], "age": [30]}))
    assert score == pytest.approx(500 + 30 * np.log2((1 - p) / p / 4), abs=0.16)
    assert [line[2:5] for line in lines if line[1] == "boat"] == [["–"] * 3]


def test_a_term_is_said_to_be_left_out_only_if_no_column_uses_it():
    data = loans().assign(noise=lambda d: d.index % 2)
    formula = "bad ~ woe(income) + woe(noise) + woe(home):age"
    study = nr.Study(formula, models={"m": nr.GLM(screen=2)}, outer=FOLDS)
    slopes = {one.term: one.coefficient for one in study.run(data).record.scorecard.terms}
    assert (slopes["woe(noise)"], slopes["woe(home)"]) == (0, None)


def test_bins_count_as_parameters_and_ks_is_spared_the_pooling_check():
    study = nr.Study("bad ~ woe(age, bins = 8)", outer=FOLDS, metrics=["ks"], loss="log_loss")
    checks = {one.code: one for one in study.run(loans()).record.checks}
    assert checks["sample_size"].facts["parameters"] == 7
    assert checks["pooling"].status == "not_applicable"


@pytest.mark.slow
def test_a_stopped_run_resumes_and_verifies(tmp_path, monkeypatch, capsys):
    models = {"m": nr.GLM(grid={"bins": [2, 4]})}
    study = nr.Study("bad ~ woe(income, {bins}) + age", models=models, importance=True)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("nestreport.recording.record.drivers", lambda *_: 1 / 0)
        study.run(loans(), out=tmp_path / "run")
    resumed = study.run(loans(), out=tmp_path / "run").record
    assert "Resuming" in capsys.readouterr().err
    assert resumed.drivers == study.run(loans()).record.drivers
    assert nr.verify(tmp_path / "run", loans()).status == "verified"


def test_a_tree_has_ratings_and_information_but_no_points():
    tree = {"tree": nr.Estimator(DecisionTreeClassifier(max_depth=2))}
    data = loans().assign(bad=lambda d: d.bad & (d.age < 50))
    study = nr.Study("bad ~ woe(age)", models=tree, outer=FOLDS, scorecard={"bands": [0.001]})
    card = study.run(data).record.scorecard
    assert card.base_points is None and card.terms[0].information > 0
    assert {one.points for one in card.terms[0].attributes} == {None}


def test_a_band_without_events_has_an_exact_limit():
    data = loans().assign(bad=lambda d: d.bad & (d.age < 45), old=lambda d: d.age >= 45)
    study = nr.Study("bad ~ woe(old)", outer=FOLDS, scorecard={"bands": [0.05]})
    safe = study.run(data).record.scorecard.ratings[0]
    assert (safe.observed, safe.upper) == pytest.approx((0, beta.ppf(0.975, 1, data.old.sum())))


def test_weights_and_trials_count_as_rows():
    data = loans().assign(w=lambda d: 1 + d.age % 3)
    counted = data.assign(s=data.bad * data.w, f=~data.bad * data.w)
    for left, keys in (("bad", {"weights": "w"}), ("cbind(s, f)", {})):
        record = nr.Study(f"{left} ~ woe(home)", outer=FOLDS, **keys).run(counted).record
        theirs = evidence(data, data, "home", data.w)[1]
        assert record.scorecard.terms[0].information == pytest.approx(theirs)


@pytest.mark.parametrize("seed", range(5))
def test_gini_and_ks_take_ties_weights_and_either_direction(seed):
    rng = np.random.default_rng(seed)
    y, p, w = rng.integers(2, size=40), rng.integers(6, size=40) / 6, rng.integers(1, 4, 40)
    outcomes, (each_y, each_p) = Outcomes(y * 1.0, w * 1.0), np.repeat([y, p], w, axis=1)
    gap = ks_2samp(each_p[each_y == 1], each_p[each_y == 0]).statistic
    assert KS.score(outcomes, np.array([p, 1 - p, 0 * p])) == pytest.approx([gap, gap, 0])
    assert GINI.score(outcomes, p[None]) == pytest.approx(2 * roc_auc_score(each_y, each_p) - 1)


def test_a_small_bin_shows_only_its_points(result):
    boat, gap = (printable(result.record).scorecard.terms[1].attributes[at] for at in (0, -1))
    assert boat.label == "boat" and boat.points is not None
    assert {boat.rows, boat.event_rate, boat.woe, gap.rows} == {None}
    assert public_record(result.record)["scorecard"]["terms"] == []


def test_the_audit_finds_no_leak():
    study = nr.Study("bad ~ woe(income) + woe(home)", outer=FOLDS, importance=True)
    assert study.audit(loans()).passed


@pytest.mark.parametrize(
    ("formula", "keys", "error", "words"),
    [
        ("age ~ woe(income)", {}, StudyError, "needs a binomial response"),
        ("age ~ fold", {"scorecard": {}}, StudyError, "`scorecard` needs a binomial"),
        ("bad ~ age", {"scorecard": {"bands": [0.2, 0.1]}}, StudyError, "that rise"),
        (
            "bad ~ age",
            {"models": {"m": nr.Fixed(score="age")}, "loss": "gini", "scorecard": {}},
            StudyError,
            "`scorecard` rates probabilities",
        ),
        ("bad ~ woe(cut(age, c(30, 50)))", {}, FormulaError, "has no level for rows"),
        ("bad ~ woe(scale(age))", {}, FormulaError, "its own row"),
    ],
)
def test_what_cannot_be_a_scorecard_is_refused(formula, keys, error, words):
    with pytest.raises(error, match=words):
        nr.Study(formula, **keys).plan(loans())

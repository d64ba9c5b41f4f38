"""The final model, from its folder: predictions and assessments."""

import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from verify.kinds import KINDS, TREE, command, contents, each_kind, edit_json, panel, project, tuned

import nestreport as nr

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
WHOLE = panel(periods=20)
PAST, FUTURE = WHOLE[WHOLE["t"] < 16], WHOLE[WHOLE["t"] >= 16]


@each_kind
def test_a_saved_model_predicts_and_is_assessed_as_in_memory(kind, tmp_path):
    live = KINDS[kind]().run(PAST, out=tmp_path)
    saved = nr.load(tmp_path, data=PAST if kind == "tree" else None)
    expected = np.asarray(live.predict(FUTURE, history=PAST))
    assert np.isfinite(expected).all()
    np.testing.assert_allclose(saved.predict(FUTURE, history=PAST), expected, rtol=1e-12)
    first, second = (result.assess(FUTURE, history=PAST) for result in (live, saved))
    assert second.rows_scored == len(FUTURE)
    assert list(second.metrics) == list(live.record.metrics)
    for name, score in second.metrics.items():
        assert score.value == pytest.approx(first.metrics[name].value, rel=1e-10)
        assert score.lower < score.value < score.upper
    assert not any("matched the development data" in text for text in second.warnings)
    assert len(nr.load(tmp_path)._run.assessments) == 2


def test_scores_match_a_hand_calculation():
    train, test = panel(), panel(seed=1)
    found = nr.Study("y ~ x + arm").run(train).assess(test).metrics
    squares = (test["y"] - smf.ols("y ~ x + arm", train).fit().predict(test)) ** 2
    assert found["mse"].value == pytest.approx(squares.mean())
    baseline = ((test["y"] - train["y"].mean()) ** 2).mean()
    assert found["r2"].value == pytest.approx(1 - squares.mean() / baseline)
    margin = stats.t.ppf(0.975, found["mse"].df) * squares.sem() / squares.mean()
    assert found["mse"].upper == pytest.approx(squares.mean() * np.exp(margin))


@pytest.mark.parametrize("kind", ["last_value", "lead"])
def test_the_last_value_is_the_latest_known(kind):
    study = KINDS[kind]().model_copy(update={"models": {"naive": nr.LastValue()}})
    found = study.run(PAST).assess(FUTURE, history=PAST).metrics
    last = FUTURE["site"].map(PAST.groupby("site")["y"].last())
    known = WHOLE.groupby("site")["y"].shift()[FUTURE.index] if study.lead else last
    error = (FUTURE["y"] - known).abs().mean()
    assert found["mae"].value == pytest.approx(error)
    scales = PAST.groupby("site")["y"].apply(lambda y: y.diff().abs().mean())
    scaled = (FUTURE["y"] - known).abs() / FUTURE["site"].map(scales)
    assert found["mase"].value == pytest.approx(scaled.mean())


def test_overlap_is_found_without_the_training_table(tmp_path):
    KINDS["grouped"]().run(panel(), out=tmp_path / "run")
    result, fresh = nr.load(tmp_path / "run"), panel(seed=1, first_site=8)
    assert result.assess(fresh).warnings == []
    pd.concat([fresh, panel().iloc[[3, 20, 21]]]).to_excel(tmp_path / "t.xlsx", index=False)
    with pytest.warns(UserWarning) as caught:
        rows, groups = result.assess(tmp_path / "t.xlsx").warnings
    assert "Of 131 rows scored, 3 matched" in rows and "chance" not in rows
    assert "Of 10 groups (site) scored, 2 had rows" in groups
    assert [str(warning.message) for warning in caught] == [rows, groups]


@pytest.mark.parametrize(
    "spell",
    [
        lambda t: t / 10,
        lambda t: pd.Timestamp("2021-03-01") + pd.to_timedelta(t * 7, unit="min"),
        lambda t: pd.period_range("2020Q1", periods=20, freq="Q").astype(str)[t],
        lambda t: pd.Categorical.from_codes(t, list("tsrqponmlkjihgfedcba"), ordered=True),
    ],
    ids=["numbers", "times", "quarters", "labels"],
)
def test_a_test_set_should_be_later_where_the_study_looks_forward(spell):
    other = panel(seed=1, periods=20, first_site=8)
    past, later, mixed = (
        data.assign(t=spell(data["t"]))
        for data in (PAST, other[other["t"] >= 16], other[other["t"] >= 14])
    )
    result = KINDS["grouped"]().run(past)
    assert result.assess(mixed).warnings == []
    result = nr.Study("y ~ x", group="site", time="t", outer=nr.RollingOrigin(3)).run(past)
    assert result.assess(later).warnings == []
    (warning,) = result.assess(mixed).warnings
    assert "Of 48 rows scored, 16 had `t` no later than" in warning


def test_overlap_in_the_final_models_columns_alone():
    result = tuned("y ~ x", benchmarks={"other": nr.GLM("~ z")}).run(panel())
    assert "20 matched" in result.assess(panel()[["x", "y"]].head(20)).warnings[0]
    coarse = nr.Study("ill ~ arm", event="yes").run(panel())
    assert "could be chance" in coarse.assess(panel(seed=1)).warnings[0]


def test_a_test_set_that_cannot_be_scored_is_refused():
    result = KINDS["binary"]().run(panel())
    with pytest.raises(nr.NestreportError, match="has maybe, where"):
        result.assess(panel().replace("no", "maybe"))
    gapped = panel(seed=1).assign(ill=lambda data: data["ill"].mask(data.index < 3))
    assert result.assess(gapped).warnings == ["Rows were left out: 3 (no response)."]


def test_an_estimator_is_refitted_only_from_the_verified_data(tmp_path):
    KINDS["tree"]().run(panel(), out=tmp_path)
    with pytest.raises(nr.NestreportError, match="Give the development data"):
        nr.load(tmp_path).predict(panel())
    with pytest.raises(nr.NestreportError, match="values of `z`"):
        nr.load(tmp_path, data=panel().assign(z=0)).predict(panel())


def test_a_formula_function_must_be_supplied(tmp_path):
    study = nr.Study("y ~ bend(x)", functions={"bend": np.tanh})
    expected = study.run(panel(), out=tmp_path).predict(FUTURE)
    with pytest.raises(nr.NestreportError, match="bend"):
        nr.load(tmp_path).predict(FUTURE)
    np.testing.assert_allclose(nr.load(tmp_path, study=study).predict(FUTURE), expected)


def test_the_commands(tmp_path, capsys):
    warnings.simplefilter("always", UserWarning)
    run, new, to = tmp_path / "run", tmp_path / "new.csv", tmp_path / "out" / "predicted.csv"
    result = nr.Study.from_toml(project(tmp_path)).run(out=run)
    panel(seed=1, first_site=8).to_csv(new, index=False)
    before = contents(run) | {"new": new.read_bytes()}
    assert [command("predict", run, new, "--to", to) for _ in range(2)] == [0, 0]
    written = pd.read_csv(to)
    assert written["row"].tolist() == list(range(128))
    np.testing.assert_allclose(written["predicted"], result.predict(new), rtol=1e-12)
    for precious in (new, tmp_path / "data.csv", run / "predictions.csv", run / "record.json"):
        assert command("predict", run, new, "--to", precious) == 2
    assert [command("assess", run, file) for file in (new, tmp_path / "data.csv")] == [0, 0]
    assert "128 matched the development data" in capsys.readouterr().err
    after = contents(run) | {"new": new.read_bytes()}
    assert after.keys() - before.keys() == {"assessment-1.json", "assessment-2.json"}
    assert before.items() <= after.items()
    (tmp_path / "more.toml").write_text('[document]\nfunding = "A small grant."')
    page = tmp_path / "report.html"
    assert command("report", run, "--to", page, "--document", tmp_path / "more.toml") == 0
    assert "2 assessments" in page.read_text() and "A small grant." in page.read_text()


@pytest.mark.parametrize("left", ["case", "factor(case)"])
@pytest.mark.parametrize(("developed", "event", "tested"), [(0, 1, 1), (1, 1, 0), (1, 2, 2)])
def test_a_test_set_that_codes_the_classes_otherwise_is_refused(left, developed, event, tested):
    train, test = panel(), panel(seed=1)
    train["case"], test["case"] = (train["y"] > 0) + developed, (test["y"] > 0) + tested
    result = nr.Study(f"{left} ~ x", family="binomial", event=event).run(train)
    with pytest.raises(nr.NestreportError, match="development data had only"):
        result.assess(test)


def test_logical_and_zero_one_responses_are_assessed_alike():
    train, test = (data.assign(case=data["y"] > 0) for data in (panel(), panel(seed=1)))
    scores = [
        nr.Study("case ~ x").run(train.astype({"case": a})).assess(test.astype({"case": b})).metrics
        for a in (bool, int)
        for b in (bool, int)
    ]
    assert all(one == scores[0] for one in scores)


def test_rows_without_a_prediction_are_reported_once():
    result = nr.Study("y ~ x", missing="drop").run(panel())
    test = panel(seed=1)
    test.loc[test.index[:2], "x"] = np.nan
    (warning,) = result.assess(test).warnings
    assert "2 rows" in warning
    assert "for want of x" in warning


def test_a_class_that_the_model_never_saw_is_named():
    data = panel().assign(kind=lambda data: np.resize(["a", "b", "c"], len(data)))
    with pytest.raises(nr.NestreportError, match="has d, where the model knows only a, b and c"):
        nr.Study("kind ~ x").run(data).assess(data.replace({"kind": {"c": "d"}}))


def test_a_known_label_na_is_not_missing_in_a_new_text_file(tmp_path):
    data = pd.DataFrame({"x": ["NA", "DE", "FR"] * 20, "y": np.tile([10, 0, 0.1, 10, 0.1, 0], 10)})
    (new := tmp_path / "new.csv").write_text("x,k\nNA,1\n")
    result = nr.Study("y ~ x", missing="impute").run(data)
    np.testing.assert_allclose(result.predict(new), [10])


def test_a_point_may_be_thousands_after_a_file_with_decimal_commas(tmp_path):
    data = pd.DataFrame({"x": np.arange(30.0), "y": np.arange(30) + np.tile([0.01, -0.01], 15)})
    data.to_csv(old := tmp_path / "old.csv", sep=";", decimal=",", index=False)
    (new := tmp_path / "new.csv").write_text("x\n1.234\n")
    for result in nr.Study("y ~ x").run(old, out=tmp_path / "run"), nr.load(tmp_path / "run"):
        with pytest.raises(nr.NestreportError, match="two ways"):
            result.predict(new)
        np.testing.assert_allclose(result.predict(new, read={"decimal": ","}), [1234], rtol=1e-3)
    assert nr.verify(tmp_path / "run", data)
    np.testing.assert_allclose(nr.Study("y ~ x").run(data).predict(new), [1.234], atol=0.01)


def test_the_studys_decimal_mark_does_not_overrule_a_new_file(tmp_path):
    data = pd.DataFrame({"x": np.arange(30.0), "y": np.arange(30) + np.tile([0.01, -0.01], 15)})
    result = nr.Study("y ~ x", read={"decimal": ","}).run(data)
    (new := tmp_path / "new.csv").write_text("x,k\n1.234,0.5\n")
    with pytest.raises(nr.NestreportError, match="1234 under"):
        result.predict(new)
    np.testing.assert_allclose(result.predict(new, read={"decimal": "."}), [1.234], atol=0.01)
    new.write_text("x;k\n1,234;1\n")
    np.testing.assert_allclose(result.predict(new), [1.234], atol=0.01)


def test_a_count_is_not_refitted_in_place_of_an_equal_fraction(tmp_path):
    tree = TREE | {"grid": {"max_features": [1, 1.0]}, "max_depth": 2}
    result = tuned(models={"tree": tree}).run(panel(), out=tmp_path)
    assert repr(result.record.final.params) == "{'max_features': 1.0}"
    refitted = nr.load(tmp_path, data=panel())
    np.testing.assert_array_equal(refitted.predict(panel()), result.predict(panel()))
    edit_json(tmp_path / "record.json", ["final", "params", "max_features"], int)
    assert nr.verify(tmp_path, panel()).stage == "choices"


@pytest.mark.parametrize(
    "suffix",
    ["html", *(pytest.param(one, marks=pytest.mark.slow) for one in ("pdf", "docx", "tex"))],
)
def test_a_report_replaces_only_a_report(tmp_path, suffix):
    run, paper = tmp_path / "run", tmp_path / f"paper.{suffix}"
    nr.Study("y ~ x").run(panel(), out=run)
    paper.write_text("My manuscript")
    assert command("report", run, "--to", paper) == 2
    assert paper.read_text() == "My manuscript"
    paper.write_text("")
    assert [command("report", run, "--to", paper) for _ in range(2)] == [0, 0]

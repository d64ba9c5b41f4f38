"""Which rows are used, how the response is coded, and how lags are built."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import nestreport as nr

random = np.random.default_rng(0)
DATA = pd.DataFrame(
    {"t": np.arange(60) // 3 + 2000, "g": list("abc") * 20, "x": random.normal(size=60), "w": 1.0}
)
DATA["y"] = DATA.x + random.normal(size=60)
DATA["n"] = random.poisson(3, 60)
DATA["answer"] = np.where(DATA.y > 0, "yes", "no")


def blanked(**rows):
    return DATA.assign(**{name: DATA[name].mask(DATA.index.isin(at)) for name, at in rows.items()})


def test_exclusions_are_counted_under_the_first_reason():
    data = blanked(y=[59], g=[58], x=[57, 56, 59], n=[30]).assign(w=np.arange(60) != 56)
    keys = {"group": "g", "time": "t", "weights": "w", "missing": "drop"}
    rows = nr.Study("y ~ x + lag(y, 1)", **keys).run(data).record.rows
    assert rows.excluded == {
        "no response": 1,
        "zero weight or trials": 1,
        "missing g": 1,
        "a lag is not available": 3,
        "a predictor is missing": 1,
    }
    assert (rows.read, rows.used) == (60, 53)


def test_a_benchmark_never_alters_the_rows():
    result = nr.Study("y ~ x", benchmarks={"b": nr.GLM("~ n")}, missing="drop").run(blanked(n=[3]))
    assert result.record.rows.used == 60
    assert result.record.benchmarks["b"].value is None
    assert "it needs n" in result.record.benchmarks["b"].reason


def test_dot_leaves_out_the_response_and_the_roles():
    data = DATA.drop(columns="answer").assign(fold=DATA.g)
    record = (
        nr.Study("log(n + 1) ~ .", group="g", time="t", weights="w", outer=nr.Predefined("fold"))
        .run(data)
        .record
    )
    assert record.final.formula == "log(n + 1) ~ x + y"
    assert "are on the scale of log(n + 1)" in " ".join(record.protocol.assumptions)


@pytest.mark.parametrize(
    ("formula", "keys", "family"),
    [
        ("y ~ x", {}, "gaussian"),
        ("n ~ x", {}, "gaussian"),
        ("n ~ x", {"exposure": "w"}, "poisson"),
        ("I(n > 2) ~ x", {}, "binomial"),
        ("cbind(n, w) ~ x", {}, "binomial"),
        ("answer ~ n", {"event": "no"}, "binomial"),
        ("g ~ x", {}, "multinomial"),
        ("g ~ x", {"levels": list("cab")}, "ordinal"),
    ],
)
def test_the_family_is_inferred(formula, keys, family):
    assert nr.Study(formula, **keys).run(DATA).record.study["family"] == family


def test_the_event_is_the_one_named():
    for event in ("yes", "no"):
        predicted = nr.Study("answer ~ 1", event=event).run(DATA).predict(DATA)
        assert_allclose(predicted, (DATA.answer == event).mean())


@pytest.mark.parametrize(
    ("formula", "keys", "data", "message"),
    [
        (
            "y ~ x + n",
            {},
            blanked(x=[4, 5], n=[7]),
            r'`x` in 2 rows \(first, row 5\) and `n` in 1 row.*"drop".*"impute"',
        ),
        ("y ~ x", {"group": "g", "missing": "impute"}, blanked(g=[1]), "cannot be imputed"),
        ("y ~ x", {"group": "G2"}, DATA, "which the data lack"),
        ("~ x", {}, DATA, "needs a response"),
        ("answer ~ x", {}, DATA, "Say which is the event"),
        ("answer ~ x", {"event": "Yes"}, DATA, "Did you mean `yes`"),
        ("answer ~ x", {"family": "gaussian"}, DATA, "must be numbers"),
        ("y ~ x", {"family": "binomial"}, DATA, "has two values"),
        ("y ~ x", {"family": "poisson"}, DATA, "must not be negative"),
        ("n ~ x", {"family": "gamma"}, DATA, "must be positive"),
        ("n ~ x", {"family": "tweedie"}, DATA, "needs `power`"),
        ("n ~ x", {"exposure": "y"}, DATA, "exposure `y` must be positive"),
        ("y ~ x", {"family": "gaussian", "exposure": "w"}, DATA, "needs a log link"),
        ("n ~ x", {"weights": "y"}, DATA, "must not be negative"),
        ("g ~ x", {"levels": ["a", "b"]}, DATA, "leaves out: c"),
        ("y ~ lag(x, 1)", {}, DATA, "needs `time`"),
        ("y ~ lag(x, 1)", {"time": "t"}, DATA, "both in period 2000.*`group`"),
        ("y ~ lag(x, 1)", {"time": "t", "group": "g"}, DATA.assign(t=range(60)), "visit-number"),
        (
            "I(y > 0) ~ x",
            {"acceptance": {"brier": 20}},
            DATA,
            "brier to 20, but it runs from 0 to 1",
        ),
        ("y ~ x", {}, DATA[:0], "no (values|rows|data)"),
    ],
)
def test_bad_input_stops_at_planning(formula, keys, data, message):
    with pytest.raises(nr.NestreportError, match=message):
        nr.Study(formula, **keys).plan(data)


def test_lags_follow_group_and_period_in_fitting_and_in_prediction():
    data = DATA.drop(index=[20]).sample(frac=1, random_state=1)
    earlier = data[["g", "t", "y"]].assign(t=data.t + 2).rename(columns={"y": "before"})
    by_hand = smf.ols("y ~ x + before", data.merge(earlier)).fit()
    result = nr.Study("y ~ x + lag(y, 2)", group="g", time="t").run(data)
    assert result.record.rows.used == by_hand.nobs == 52

    new = pd.DataFrame({"g": list("cab"), "t": [2020, 2021, 2020], "x": [1.0, 2, 3]})
    assert_allclose(result.predict(new, history=data), by_hand.predict(new.merge(earlier)))
    with pytest.raises(nr.NestreportError, match="history"):
        result.predict(new)
    with pytest.raises(nr.NestreportError, match=r"3 rows of 3 .* for want of lag\(y, 2\)"):
        result.predict(new.assign(t=2025), history=data)
    observed = nr.Study("y ~ x + lag(y, 2)", group="g", time="t", periods="observed").run(data)
    with pytest.raises(nr.NestreportError, match="missing between 2019 and 2025"):
        observed.predict(new.assign(t=2025), history=data)
    with pytest.warns(UserWarning, match="7 rows of 59 cannot be predicted"):
        assert_allclose(result.predict(data), by_hand.predict(data.merge(earlier, how="left")))


def test_history_need_reach_back_only_as_far_as_the_lags():
    series = DATA.assign(t=range(60))
    result = nr.Study("y ~ lag(y, 2)", time="t").run(series[:40])
    expected = np.polyval(np.polyfit(series.y[:38], series.y[2:40], 1), series.y[56:58])
    assert_allclose(result.predict(series[58:], history=series[56:58]), expected)
    with pytest.warns(UserWarning, match="1 row of 2 cannot be predicted"):
        assert_allclose(result.predict(series[58:], history=series[57:58]), [np.nan, expected[1]])
    result = nr.Study("y ~ lag(y, 2)", time="t", periods="observed").run(series[:40])
    with pytest.raises(nr.NestreportError, match="missing between 39 and 57"):
        result.predict(series[58:], history=series[57:58])


def test_labelled_periods_keep_their_order_and_gaps_in_prediction():
    def labelled(rows):
        names = [f"visit {60 - at}" for at in rows.index]
        return rows.assign(t=pd.Categorical(names, names, ordered=True))

    study = nr.Study("y ~ lag(y, 1)", time="t")
    expected = np.polyval(np.polyfit(DATA.y[:39], DATA.y[1:40], 1), DATA.y[42])
    result = study.run(labelled(DATA[:40]))
    assert_allclose(result.predict(labelled(DATA[43:44]), history=labelled(DATA[:43])), expected)
    visits = labelled(DATA)
    with pytest.raises(nr.NestreportError, match=r"1 row of 1 .* for want of lag\(y, 1\)"):
        study.run(visits[:40]).predict(visits[43:44], history=visits[:40])


def test_the_final_model_keeps_to_the_window():
    result = nr.Study("y ~ x", time="t", outer=nr.RollingOrigin(window=5)).run(DATA)
    assert_allclose(result.predict(DATA), smf.ols("y ~ x", DATA[-15:]).fit().predict(DATA))


def test_last_value_is_automatic_only_where_it_is_defined_and_finite():
    def benchmarks(formula, data=DATA, **keys):
        return list(nr.Study(formula, time="t", **keys).run(data).record.benchmarks)

    assert benchmarks("y ~ x", group="g") == ["no_predictors", "last_value"]
    assert benchmarks("y ~ x") == ["no_predictors"]  # three rows a period
    assert benchmarks("n ~ x", DATA.assign(n=DATA.t % 2), group="g", family="poisson") == [
        "no_predictors"
    ]


def test_prediction_with_missing_values_follows_the_study():
    new = blanked(x=[0])
    with pytest.raises(nr.NestreportError, match="missing values in `x`"):
        nr.Study("y ~ x").run(DATA).predict(new)
    imputing = nr.Study("y ~ x", missing="impute").run(DATA)
    assert imputing.predict(new)[0] == imputing.predict(DATA.assign(x=DATA.x.median()))[0]
    with pytest.raises(nr.NestreportError, match="needs `x`"):
        imputing.predict(DATA[["y"]])


@pytest.mark.parametrize(
    ("formula", "keys", "role"),
    [
        ("y ~ x + (1 | g)", {"group": "g", "models": {"mixed": nr.Mixed()}}, "g"),
        ("y ~ x + t", {}, "t"),
    ],
)
def test_a_role_is_not_imputed_in_prediction_either(formula, keys, role):
    result = nr.Study(formula, time="t", missing="impute", **keys).run(DATA)
    with pytest.raises(nr.NestreportError, match=f"missing values in `{role}`"):
        result.predict(blanked(**{role: [0]}))


SPELLED = DATA.assign(code=["001", "002", "007"] * 20, sex=["Male", "male", "Male", "Female"] * 15)


@pytest.mark.parametrize(
    ("formula", "model"),
    [
        ('y ~ I(code == "007")', nr.GLM()),
        ("y ~ code", nr.GLM(pca=1)),
        ("y ~ (1 | code)", nr.Mixed()),
    ],
)
def test_a_code_that_lost_its_zeros_does_not_pass_for_a_new_label(formula, model, tmp_path):
    result = nr.Study(formula, models={"only": model}).run(SPELLED)
    result.save(tmp_path / "run")
    for one in (result, nr.load(tmp_path / "run")):
        with pytest.raises(nr.NestreportError, match='has "7", where the model knows "007"'):
            one.predict(pd.DataFrame({"code": [7]}))


def test_another_spelling_can_be_declared_another_label():
    result = nr.Study('y ~ I(code == "007")').run(SPELLED)
    predicted = result.predict(pd.DataFrame({"code": ["7"]}), read={"types": {"code": "label"}})
    assert_allclose(predicted, SPELLED.y[SPELLED.code != "007"].mean())


def test_letter_case_is_settled_against_the_known_labels():
    new, is_female = pd.DataFrame({"sex": ["MALE"]}), SPELLED.sex == "Female"
    merging = nr.Study('y ~ I(sex == "Male")', read={"case": "merge"}).run(SPELLED)
    assert_allclose(merging.predict(new), SPELLED.y[~is_female].mean())
    assert_allclose(merging.predict(new, read={"case": "keep"}), SPELLED.y[is_female].mean())
    with pytest.raises(nr.NestreportError, match='has "YES", where the model knows "yes"'):
        nr.Study('n ~ I(answer == "yes")').run(DATA).predict(pd.DataFrame({"answer": ["YES"]}))


def test_lagged_labels_are_matched_in_the_history():
    series = DATA.assign(t=range(60))
    result = nr.Study('x ~ I(lag(answer) == "yes")', time="t", read={"case": "merge"}).run(series)
    predicted = result.predict(pd.DataFrame({"t": [60]}), history=series[59:].assign(answer="YES"))
    assert_allclose(predicted, series.x[series.answer.shift() == "yes"].mean())


def test_a_misspelled_label_in_the_response_is_warned_of():
    checks = nr.Study('I(g %in% c("a", "B")) ~ x').run(DATA).checks.set_index("code")
    assert checks.status["formula"] == "warning"


def test_rs_constants_are_not_columns_in_another_letter_case():
    i = np.arange(30)
    data = pd.DataFrame({"b": i % 2 == 0, "t": i % 3, "PI": i % 4, "x": i, "y": np.sin(i)})
    with pytest.raises(nr.NestreportError, match="write TRUE"):
        nr.Study("y ~ I(b == T)").run(data)
    scaled, plain = (nr.Study(f"y ~ {term}").run(data) for term in ("I(2 * pi * x)", "x"))
    assert scaled.estimate.value == pytest.approx(plain.estimate.value)

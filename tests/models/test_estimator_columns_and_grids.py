"""Raw columns, and grids as scikit-learn's users write them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn import clone
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

import nestreport as nr

random = np.random.default_rng(2)
DATA = pd.DataFrame({"x": random.normal(size=160), "site": random.choice(list("abcde"), 160)})
DATA = DATA.assign(y=DATA.x + 3 * DATA.site.isin(["b", "d"]) + random.normal(size=160))
DATA = DATA.assign(sick=(DATA.y > 2).astype(int), half=np.arange(160) % 2)
GAPPED = DATA.assign(x=DATA.x.mask(DATA.index % 9 == 0), site=DATA.site.mask(DATA.index % 31 == 0))
FRAME = GAPPED[["x", "site"]].astype({"site": "category"})


def study(model, formula="y ~ x + site", **keys):
    return nr.Study(
        formula, models={"m": model}, outer=nr.Predefined("half"), inner=nr.KFold(2), **keys
    )


def with_transformer():
    steps = [
        ("x", SimpleImputer(), ["x"]),
        ("site", OneHotEncoder(handle_unknown="ignore"), ["site"]),
    ]
    return make_pipeline(ColumnTransformer(steps), Ridge())


@pytest.mark.parametrize(
    "make",
    [
        with_transformer,
        lambda: HistGradientBoostingRegressor(max_iter=5, monotonic_cst={"x": 1}),
        lambda: pytest.importorskip("xgboost").XGBRegressor(
            n_estimators=5, enable_categorical=True
        ),
        lambda: pytest.importorskip("lightgbm").LGBMRegressor(n_estimators=5, min_data_per_group=5),
    ],
)
def test_raw_columns_keep_their_categories_and_missing_values(make, tmp_path):
    estimator = make()
    declared = study(nr.Estimator(estimator, raw_columns=True))
    result = declared.run(GAPPED, out=tmp_path / "run")
    wanted = clone(estimator).fit(FRAME[::2], DATA.y[::2]).predict(FRAME[1::2])
    assert_allclose(result.predictions.sort_values("row").predicted[1::2], wanted, rtol=1e-6)
    wanted = clone(estimator).fit(FRAME, DATA.y).predict(FRAME)
    assert_allclose(result.final_model(GAPPED).predict(FRAME), wanted, rtol=1e-6)
    late = GAPPED.site > "b"  # new data with fewer categories number them otherwise
    loaded = nr.load(tmp_path / "run", data=GAPPED, study=declared)
    assert_allclose(loaded.predict(GAPPED[late]), wanted[late], rtol=1e-6)
    assert "passed as missing" in result.record.protocol.missing


@pytest.mark.slow
def test_xgboost_knows_a_column_by_a_name_with_a_space():
    keys = {"n_estimators": 2, "monotone_constraints": {"my x": 1}}
    estimator, data = (
        pytest.importorskip("xgboost").XGBRegressor(**keys),
        DATA.rename(columns={"x": "my x"}),
    )
    result = study(nr.Estimator(estimator, raw_columns=True), "y ~ `my x`").run(data)
    assert_allclose(result.final_model(data).predict(data[["my x"]]), result.predict(data))


def test_only_the_other_models_columns_are_imputed():
    models = {"raw": nr.Estimator(with_transformer(), raw_columns=True), "glm": nr.GLM("~ x")}
    keys = {"models": models, "outer": nr.KFold(2)}
    with pytest.raises(nr.NestreportError, match="Predictors are missing: `x`"):
        nr.Study("y ~ x + site", **keys).run(GAPPED)
    result = nr.Study("y ~ x + site", missing="impute", **keys).run(GAPPED)
    assert result.record.rows.imputed == {"x": 18}
    assert result.record.final.model == "raw"
    assert_allclose(result.predict(GAPPED), with_transformer().fit(FRAME, DATA.y).predict(FRAME))


@pytest.mark.parametrize(
    "make", [with_transformer, lambda: HistGradientBoostingRegressor(max_iter=5)]
)
def test_a_new_category_gets_the_estimators_own_treatment(make):
    result = study(nr.Estimator(make(), raw_columns=True)).run(GAPPED)
    new = pd.DataFrame({"x": 0.0, "site": ["z", None, "b"]})
    with pytest.warns(UserWarning, match="1 row with a new level of site"):
        found = result.predict(new)
    assert_allclose(found, make().fit(FRAME, DATA.y).predict(new.astype({"site": "category"})))


def by_type(kind):
    chosen = make_column_selector(dtype_include=kind)
    steps = ColumnTransformer([("text", OneHotEncoder(), chosen)], remainder="passthrough")
    return nr.Estimator(make_pipeline(steps, Ridge()), raw_columns=True)


SWAPPED = Pipeline([("scale", MinMaxScaler()), ("fit", Ridge())])
GRIDS = [
    {"scale": [None, MinMaxScaler((-9, 9))], "fit__alpha": [100, 1]},
    {"fit": [DecisionTreeRegressor(random_state=0)], "fit__max_depth": [1, None]},
    {"scale__feature_range": [(0, 2), (-0.5, 0.5)]},
    {
        "fit": [GradientBoostingRegressor(n_estimators=4, random_state=0)],
        "fit__n_estimators": [1, 3],
    },
    {"fit": [GradientBoostingRegressor(n_estimators=4, random_state=0)]},
]


@pytest.mark.slow
def test_a_list_of_grids_scores_as_grid_search_does():
    declared = study(
        nr.Estimator(SWAPPED, grid=GRIDS, standardize=False), "y ~ x", aggregation="fold_mean"
    )
    plan, result = declared.plan(DATA), declared.run(DATA)
    train = next(iter(plan.splits()))[0]
    inner = [tuple(np.searchsorted(train, side) for side in split) for split in plan.splits(0)]
    search = GridSearchCV(SWAPPED, GRIDS, cv=inner, scoring="neg_mean_squared_error")
    search.fit(DATA[["x"]].iloc[train], DATA.y.iloc[train])
    assert len(result.tuning) == len(ParameterGrid(GRIDS))
    ours = np.sort(np.r_[result.tuning.low, result.tuning.high])
    for score in -search.cv_results_["mean_test_score"]:
        assert np.isclose(ours, score, rtol=1e-9).any()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "data"),
    [
        (nr.Estimator(SWAPPED, grid=GRIDS), DATA),
        (
            nr.Estimator(
                with_transformer(), raw_columns=True, grid={"ridge__alpha": stats.expon()}, draws=2
            ),
            GAPPED,
        ),
    ],
)
def test_saves_verifies_passes_the_audit_and_is_described(model, data, tmp_path):
    declared = study(model, selection="one_se")
    result = declared.run(data, out=tmp_path / "run")
    assert nr.verify(tmp_path / "run", data=data, study=declared).status == "verified"
    assert nr.verify(tmp_path / "run", data=data).status == "could not verify"
    assert declared.audit(data).passed
    assert "a pipeline of" in result.record.model_info["m"].phrase
    if model.grids:  # whose axes the tuning chart must place
        assert "DecisionTreeRegressor" in result.report(tmp_path / "report.html").read_text()


def test_dictionaries_are_grid_values():
    grid = {"class_weight": [None, {0: 1, 1: 30}]}
    model = nr.Estimator(LogisticRegression(), grid=grid)
    tuning = study(model, "sick ~ x").run(DATA).tuning
    assert tuning.params.tolist() == [{"class_weight": None}, {"class_weight": "{0: 1, 1: 30}"}]
    assert tuning.final[1] > 2 * tuning.final[0]


@pytest.mark.slow
def test_distributions_are_drawn_from_the_seed_and_recorded_as_data():
    grid = {"max_depth": stats.randint(1, 4), "ccp_alpha": stats.loguniform(1e-4, 1)}
    model = nr.Estimator(DecisionTreeRegressor(), grid=grid, draws=300)
    drawn = pd.DataFrame([one.params for one in study(model).plan(DATA)._plan.problem.candidates])
    assert set(drawn.max_depth) == {1, 2, 3}
    assert stats.kstest(drawn.ccp_alpha, grid["ccp_alpha"].cdf).pvalue > 0.01
    record = study(nr.Ridge(grid={"penalty": stats.expon(scale=2)}, draws=3)).run(DATA).record
    assert nr.Study(**record.study).run(DATA).record == record


@pytest.mark.slow
def test_grids_share_the_draws_and_survive_the_record():
    grids = [{"penalty": stats.expon()}, {"penalty": [9], "pca": [1]}]
    record = study(nr.Ridge(grid=grids, draws=4)).run(DATA).record
    assert [len(one.params) for one in record.candidates] == [1, 1, 1, 2]
    assert nr.Study(**record.study).run(DATA).record == record


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (nr.Estimator(with_transformer()), "`site`.*`raw_columns`"),
        (nr.Estimator(Ridge(), formula="~ log(x^2)", raw_columns=True), "`log"),
        (by_type(object), 'selects no column.*"category"'),
        (nr.Estimator(Ridge(), pca=1, raw_columns=True), "`pca`"),
        (
            nr.Estimator(SWAPPED, grid={"fit": [DecisionTreeRegressor()], "fit__alpha": [1]}),
            "list of grids",
        ),
        (nr.GLM("~ ns(x, {df})", grid={"df": [{"a": 1}]}), "df"),
        ({"type": "ridge", "grid": {"penalty": {"distribution": "describe"}}}, "no distribution"),
        ({"type": "ridge", "grid": {"penalty": {"distribution": "gamma"}}}, "does not take"),
        ({"type": "ridge", "grid": [1]}, "a list of such tables"),
    ],
)
def test_refusals(model, message):
    with pytest.raises(nr.NestreportError, match=message):
        study(model).run(DATA)

"""An estimator's parameters mean here what they mean to scikit-learn on the user's own columns."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import clone, config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import (
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    StackingClassifier,
    StackingRegressor,
    VotingClassifier,
    VotingRegressor,
)
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LassoCV, LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import make_scorer, r2_score
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    GroupKFold,
    KFold,
    TunedThresholdClassifierCV,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer, FunctionTransformer, MinMaxScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from statsmodels.tools.sm_exceptions import ConvergenceWarning, IterationLimitWarning

import nestreport as nr

random = np.random.default_rng(0)
DATA = pd.DataFrame({"a": random.normal(3, 1, 90), "b": random.normal(0, 2, 90)})
DATA = DATA.assign(
    y=DATA.a + DATA.b + random.normal(size=90),
    w=np.tile([0.5, 1, 1.5], 30),
    g=np.arange(90) // 6,
    half=np.arange(90) % 2,
    site=random.choice(list("pqr"), 90),
)
DATA = DATA.assign(
    sick=(DATA.y > 4).astype(int),
    state=np.where(DATA.y > 4, "dead", "well"),
    grade=np.select([DATA.y < 2, DATA.y < 4], ["low", "mid"], "high"),
    stage=np.digitize(DATA.y, [2, 4]) + 1,
)
X = DATA[["a", "b"]]


def run(estimator, formula="y ~ a + b", data=DATA, model=None, **keys):
    models = {"m": nr.Estimator(estimator, **(model or {}))}
    return nr.Study(formula, models=models, **{"outer": nr.KFold(2)} | keys).run(data)


def as_given(estimator, formula="y ~ a + b", **keys):
    return run(estimator, formula, model={"standardize": False}, **keys).predict(DATA)


GRADES = {"levels": ["low", "mid", "high"]}
WEIGHTED = LogisticRegression(class_weight={"dead": 5}, tol=1e-10)


@pytest.mark.parametrize(
    ("response", "keys", "estimator"),
    [
        ("sick", {"event": 0}, LogisticRegression(class_weight={0: 20, 1: 1}, tol=1e-10)),
        ("state", {"event": "dead"}, make_pipeline(MinMaxScaler(), WEIGHTED)),
        ("state", {"event": "dead"}, GaussianNB(priors=[0.9, 0.1])),
        ("state", {"event": "dead"}, DummyClassifier(strategy="constant", constant="well")),
        (
            "state",
            {"event": "dead"},
            GridSearchCV(clone(WEIGHTED), {"class_weight": [{"well": 9}]}, cv=2),
        ),
        (
            "stage",
            {"family": "multinomial"},
            DecisionTreeClassifier(max_depth=1, class_weight={1: 9}),
        ),
        ("grade", GRADES, LinearDiscriminantAnalysis(priors=[0.7, 0.2, 0.1])),
        ("grade", GRADES, OneVsRestClassifier(LogisticRegression(class_weight={1: 4}, tol=1e-10))),
    ],
)
def test_parameters_follow_the_users_labels(response, keys, estimator):
    theirs = clone(estimator).fit(X, DATA[response])
    wanted = pd.DataFrame(theirs.predict_proba(X), columns=theirs.classes_)
    wanted = wanted[keys.get("event", keys.get("levels", list(wanted)))]
    assert_allclose(as_given(estimator, f"{response} ~ a + b", **keys), wanted, atol=1e-5)


def test_a_class_absent_from_training_does_not_shift_the_weights():
    data = DATA.assign(stage=DATA.stage.where((DATA.half == 0) | (DATA.stage > 1), 2))
    tree = DecisionTreeClassifier(max_depth=1, class_weight={1: 1, 2: 9, 3: 1})
    keys = {"family": "multinomial", "outer": nr.Predefined("half")}
    found = run(tree, "stage ~ a + b", data, **keys).predictions.sort_values("row")[::2]
    wanted = clone(tree).fit(X[1::2], data.stage[1::2]).predict_proba(X[::2])
    assert_allclose(found[["predicted_2", "predicted_3"]], wanted)


@pytest.mark.parametrize(
    "estimator",
    [
        LinearRegression(fit_intercept=False),
        make_pipeline(Binarizer(threshold=3), Ridge()),
    ],
)
def test_parameters_about_values_see_the_columns_own(estimator):
    result = run(estimator)
    assert_allclose(result.predict(DATA), clone(estimator).fit(X, DATA.y).predict(X))
    assert "not standardized where" in result.record.model_info["m"].details


def test_columns_are_named_and_code_for_arrays_still_runs():
    wanted = LinearRegression().fit(X[["b"]], DATA.y).predict(X[["b"]])
    for first in (
        ColumnTransformer([("b", "passthrough", ["b"])]),
        FunctionTransformer(lambda x: x[:, -1:]),
    ):
        found = run(make_pipeline(first, LinearRegression()), "y ~ site + b")
        assert_allclose(found.predict(DATA), wanted)


MEMBERS = [("ridge", Ridge(30)), ("tree", DecisionTreeRegressor(max_depth=1))]
VOTERS = [("line", LogisticRegression()), ("bayes", GaussianNB())]


@pytest.mark.parametrize(
    "estimator",
    [
        StackingRegressor(MEMBERS, cv=2),
        VotingRegressor(MEMBERS, weights=[1, 3]),
        TransformedTargetRegressor(Ridge(30), func=np.arcsinh, inverse_func=np.sinh),
        GridSearchCV(Ridge(), {"alpha": [30]}, cv=2),
        StackingClassifier(VOTERS, cv=2),
        VotingClassifier(VOTERS, voting="soft"),
    ],
)
def test_meta_estimators_take_weights(estimator):
    response = "sick" if "Classifier" in type(estimator).__name__ else "y"
    theirs = clone(estimator).fit(X, DATA[response], sample_weight=DATA.w)
    wanted = theirs.predict(X) if response == "y" else theirs.predict_proba(X)[:, 1]
    assert_allclose(as_given(estimator, f"{response} ~ a + b", weights="w"), wanted)


def test_weights_reach_a_pipeline_inside_an_ensemble():
    pipeline = make_pipeline(MinMaxScaler(), Ridge(3))
    wanted = clone(pipeline).fit(X, DATA.y, ridge__sample_weight=DATA.w).predict(X)
    assert_allclose(as_given(VotingRegressor([("only", pipeline)]), weights="w"), wanted)
    with config_context(enable_metadata_routing=True):
        assert_allclose(as_given(pipeline, weights="w"), wanted)


@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error"])
def test_a_search_inside_an_estimator_fits_and_scores_by_weight(scoring):
    """`b` helps in the heavy rows alone, so only weighted scores keep it."""
    data = DATA.assign(w=np.where(DATA.index % 3, 0.01, 1))
    data["y"] = 9 * data.a + data.b * np.where(data.w == 1, 1, -1)
    search = RFECV(LinearRegression(), scoring=scoring, cv=3)
    found = run(search, data=data, model={"standardize": False}, weights="w").predict(data)
    assert_allclose(found, LinearRegression().fit(X, data.y, sample_weight=data.w).predict(X))


@pytest.mark.parametrize("in_pipeline", [False, True])
@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"scoring": "r2"},
        {"scoring": make_scorer(r2_score)},
        {"scoring": ["r2", "neg_mean_absolute_error"], "refit": "r2"},
    ],
)
def test_a_grid_search_chooses_by_weight(in_pipeline, keys):
    """The slope is 1 in the heavy rows and -1 in the many light ones, which prefer no slope."""
    data = DATA.assign(w=np.where(DATA.index % 3, 0.01, 1))
    data["y"] = data.b * np.where(data.w == 1, 1, -1)
    ridge = make_pipeline(MinMaxScaler(), Ridge()) if in_pipeline else Ridge()
    search = GridSearchCV(ridge, {"ridge__" * in_pipeline + "alpha": [1e9, 1e-9]}, cv=3, **keys)
    found = run(search, data=data, weights="w").predict(data)
    wanted = LinearRegression().fit(X, data.y, sample_weight=data.w).predict(X)
    assert_allclose(found, wanted, atol=1e-6)


def test_hard_voting_is_scored_by_its_classes():
    voting = VotingClassifier(VOTERS)
    found = as_given(voting, "sick ~ a + b", loss="error_rate")
    assert_allclose(found, clone(voting).fit(X, DATA.sick).predict(X))


def test_a_splitter_is_seeded_from_the_study():
    stack = StackingRegressor([("a", Ridge())], cv=KFold(2, shuffle=True))
    first, again, other = (run(stack, seed=seed) for seed in (1, 1, 2))
    assert (first.predict(DATA) == again.predict(DATA)).all()
    assert (first.predict(DATA) != other.predict(DATA)).any()
    assert "estimators" in first.record.protocol.seeds
    assert stack.cv.random_state is None


def test_a_splitter_by_group_gets_the_studys_groups():
    wanted = LassoCV(cv=list(GroupKFold(3).split(X, groups=DATA.g))).fit(X, DATA.y).predict(X)
    assert_allclose(as_given(LassoCV(cv=GroupKFold(3)), group="g", outer=None), wanted)


SICK, DEAD = {"formula": "sick ~ a"}, {"formula": "state ~ a", "event": "dead"}


@pytest.mark.parametrize(
    ("estimator", "keys", "message"),
    [
        (FixedThresholdClassifier(LogisticRegression(), threshold=0.1), SICK, "`threshold`"),
        (TunedThresholdClassifierCV(LogisticRegression()), SICK, "`thresholds`"),
        (VotingClassifier(VOTERS), SICK, '`voting` to "soft"'),
        (
            LogisticRegression(class_weight={"daed": 3}),
            DEAD,
            "`m` has `class_weight`.*well and dead",
        ),
        (LogisticRegression(class_weight={0: 1, 1: 3}), DEAD, "`class_weight`"),
        (RandomForestClassifier(monotonic_cst=[1]), DEAD, "`monotonic_cst`.*positive class"),
        (LassoCV(cv=[([0, 1], [2])]), {}, "`cv`, which lists rows"),
        (LassoCV(cv=GroupKFold(2)), {}, "needs `group`"),
        (StackingRegressor(MEMBERS, cv="prefit"), {}, "`cv` = 'prefit'"),
        (
            GridSearchCV(LassoCV(cv=GroupKFold(2)), {}, cv=GroupKFold(2)),
            {"group": "g", "outer": None},
            "`estimator__cv`",
        ),
        (VotingRegressor([("k", KNeighborsRegressor())]), {"weights": "w"}, "KNeighborsRegressor"),
        (
            CalibratedClassifierCV(LinearDiscriminantAnalysis()),
            SICK | {"weights": "w"},
            "no `sample_weight`",
        ),
        (
            HistGradientBoostingRegressor(categorical_features=[0]),
            {"formula": "y ~ site + a"},
            "`categorical_features`.*siteq, siter and a",
        ),
        (
            DecisionTreeRegressor(monotonic_cst=[0, 1]),
            {"formula": "y ~ site + a"},
            "`monotonic_cst` with 2 entries",
        ),
        (
            make_pipeline(ColumnTransformer([("one", "passthrough", [0])]), Ridge()),
            {"model": {"pca": 1}},
            "`columntransformer__transformers`",
        ),
        (make_pipeline(FunctionTransformer(np.log), Ridge()), {}, "`standardize`"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(estimator, keys, message):
    with pytest.raises(nr.NestreportError, match=message):
        run(estimator, **keys)


@pytest.mark.parametrize("category", [ConvergenceWarning, IterationLimitWarning])
def test_another_librarys_convergence_warning_is_counted(category):
    class Restless(LinearRegression):
        def fit(self, x, y):
            warnings.warn("Check the results.", category, stacklevel=1)
            return super().fit(x, y)

    (problem,) = run(Restless()).record.fit_problems
    assert (problem.what, problem.count) == ("stopped before converging", 2)


def test_every_package_and_setting_is_recorded(tmp_path, monkeypatch):
    (tmp_path / "house_models.py").write_text(
        "from sklearn.linear_model import Ridge\n__version__ = '4.2'\nclass Line(Ridge): pass\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    import house_models

    members = [(f"m{k}", house_models.Line(alpha=k + 0.5)) for k in range(35)]
    record = run(VotingRegressor(members)).record
    assert record.versions["house_models"] == "4.2"
    assert all(f"Line(alpha={k + 0.5})" in record.model_info["m"].details for k in range(35))

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
)
from sklearn.linear_model import (
    LassoCV,
    LinearRegression,
    LogisticRegression,
    Perceptron,
    PoissonRegressor,
)
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.neighbors import KNeighborsRegressor, RadiusNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import nestreport as nr
from nestreport.models.imports import allow_imports

random = np.random.default_rng(0)
X = random.normal(size=(120, 3)) * [1, 10, 100]
DATA = pd.DataFrame(X, columns=list("abc")).assign(
    y=np.sin(2 * X[:, 0]) + X[:, 1] / 10 + random.normal(0, 0.3, 120),
    w=random.integers(1, 4, 120),
    g=np.arange(120) // 6,
)
DATA = DATA.assign(
    event=(DATA.y > 0).astype(int), count=random.poisson(DATA.w * np.exp(DATA.a / 2))
)


def run(model, response="y", **keys):
    return nr.Study(
        f"{response} ~ a + b + c", models={"m": model}, outer=keys.pop("outer", None), **keys
    ).run(DATA)


@pytest.mark.parametrize(
    ("response", "estimator", "grid", "loss", "scoring"),
    [
        ("y", KNeighborsRegressor(), {"n_neighbors": [15, 5, 2]}, "mse", "neg_mean_squared_error"),
        (
            "event",
            RandomForestClassifier(8, random_state=3),
            {"max_depth": [1, 4]},
            "brier",
            "neg_brier_score",
        ),
        ("event", SVC(), {"C": [0.1, 10.0]}, "auc", "roc_auc"),
        (
            "event",
            GradientBoostingClassifier(subsample=0.7, random_state=1),
            {"max_depth": [1, 2], "n_estimators": [2, 12, 6]},
            "log_loss",
            "neg_log_loss",
        ),
    ],
)
def test_reproduces_grid_search_inside_cross_validate(response, estimator, grid, loss, scoring):
    model = nr.Estimator(estimator, grid=grid)
    study = nr.Study(
        f"{response} ~ a + b + c",
        models={"m": model},
        outer=nr.KFold(3),
        loss=loss,
        aggregation="fold_mean",
    )
    plan, folds = study.plan(DATA), study.run(DATA).folds
    pipeline = make_pipeline(StandardScaler(), estimator)
    prefix = f"{pipeline.steps[-1][0]}__"
    for k, (train, test) in enumerate(plan.splits()):
        inner = [tuple(np.searchsorted(train, side) for side in split) for split in plan.splits(k)]
        search = GridSearchCV(
            pipeline,
            {prefix + name: axis for name, axis in grid.items()},
            cv=inner,
            scoring=scoring,
        )
        found = cross_validate(
            search, X, DATA[response], cv=[(train, test)], scoring=scoring, return_estimator=True
        )
        assert folds.loss[k] == pytest.approx(abs(found["test_score"][0]), rel=1e-9)
        assert folds.inner_score[k] == pytest.approx(
            abs(found["estimator"][0].best_score_), rel=1e-9
        )


def test_boosting_rounds_share_one_fit(monkeypatch):
    rounds, fit = [], GradientBoostingRegressor.fit

    def counting(self, x, y, **keys):
        rounds.append(self.n_estimators)
        return fit(self, x, y, **keys)

    monkeypatch.setattr(GradientBoostingRegressor, "fit", counting)
    pipeline = make_pipeline(MinMaxScaler(), GradientBoostingRegressor())
    run(
        nr.Estimator(pipeline, grid={"gradientboostingregressor__n_estimators": [1, 3, 9]}),
        outer=nr.KFold(2),
    )
    assert rounds == [9] * (2 * 2 + 2 + 2 + 1)


@pytest.mark.parametrize(
    ("response", "estimator", "keys"),
    [
        ("y", LinearRegression(), {"weights": "w"}),
        ("count", PoissonRegressor(alpha=0, tol=1e-10), {"exposure": "w"}),
        ("cbind(count, w)", LogisticRegression(C=1e12, tol=1e-10), {}),
    ],
)
def test_weights_exposure_and_trials_reach_the_estimator(response, estimator, keys):
    ours, theirs = run(nr.GLM(), response, **keys), run(nr.Estimator(estimator), response, **keys)
    assert_allclose(theirs.predictions.predicted, ours.predictions.predicted, rtol=1e-5)
    assert_allclose(theirs.predict(DATA), ours.predict(DATA), rtol=1e-5)


def test_a_class_absent_from_training_gets_no_probability():
    data = DATA.assign(kind=np.where(DATA.g == 0, "first", np.where(DATA.y > 0, "high", "low")))
    model = nr.Estimator(DecisionTreeClassifier(max_depth=2))
    found = nr.Study(
        "kind ~ a + b", group="g", outer=nr.LeaveOneGroupOut(), models={"m": model}
    ).run(data)
    first = found.predictions.query("group == '0'")
    assert (first.predicted_first == 0).all()
    assert_allclose(first.predicted_high + first.predicted_low, 1)


def test_the_study_seeds_the_estimator():
    model = nr.Estimator(RandomForestClassifier(3))
    runs = [
        run(model, "event", outer=nr.Predefined("w"), seed=seed).predictions.predicted
        for seed in (1, 1, 2)
    ]
    assert_array_equal(runs[0], runs[1])
    assert (runs[0] != runs[2]).any()


def test_a_failing_grid_point_is_counted_and_never_chosen():
    result = run(nr.Estimator(KNeighborsRegressor(), grid={"n_neighbors": [110, 5]}))
    assert result.tuning.failed_searches.tolist() == [6, 0]
    assert sum(problem.count for problem in result.record.fit_problems) == 30


def test_the_record_holds_a_plain_estimator_and_names_a_pipeline():
    plain = run(nr.Estimator(KNeighborsRegressor(7))).record
    assert plain.custom_code == []
    assert plain.study["models"]["m"]["n_neighbors"] == 7
    assert nr.Study(**plain.study).run(DATA).record == plain
    own = run(nr.Estimator(make_pipeline(MinMaxScaler(), KNeighborsRegressor()))).record
    assert "MinMaxScaler" in own.custom_code[0]
    with pytest.raises(nr.NestreportError, match="your own code"):
        nr.Study(**own.study).run(DATA)


def test_automatic_early_stopping_is_switched_off_under_groups():
    result = run(nr.Estimator(HistGradientBoostingRegressor(max_iter=2)), group="g")
    assert "switched off" in result.record.model_info["m"].details


@pytest.mark.parametrize(
    ("model", "keys", "message"),
    [
        (
            nr.Estimator(HistGradientBoostingRegressor(early_stopping=True)),
            {"group": "g"},
            "validation split",
        ),
        (
            nr.Estimator(GradientBoostingRegressor(n_iter_no_change=3)),
            {"time": "g"},
            "validation split",
        ),
        (nr.Estimator(LassoCV()), {"group": "g"}, "validation split"),
        (nr.Estimator(KNeighborsRegressor()), {"weights": "w"}, "no `sample_weight`"),
        (nr.Estimator(SVC()), {}, "needs a regressor"),
        (nr.Estimator(SVC()), {"response": "event"}, "no probabilities"),
        (nr.Estimator(KNeighborsRegressor(), n_neighbours=3), {}, "Did you mean `n_neighbors`"),
        (nr.Estimator(KNeighborsRegressor(), grid={"weights": ["flat"]}), {}, "bad parameter"),
        ({"type": "estimator", "class": "subprocess.Popen"}, {}, "--allow-import subprocess"),
        (
            {"type": "estimator", "class": "sklearn.datasets.fetch_openml"},
            {},
            "not an estimator class",
        ),
        (
            {"type": "estimator", "class": "sklearn.trees.DecisionTreeRegressor"},
            {},
            "Did you mean `tree`",
        ),
    ],
)
def test_refusals(model, keys, message):
    with pytest.raises(nr.NestreportError, match=message):
        run(model, **keys)


def test_another_package_loads_only_when_allowed(tmp_path, monkeypatch):
    (tmp_path / "in_house.py").write_text(
        "from sklearn.linear_model import LinearRegression\nclass Line(LinearRegression): pass\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    with allow_imports(["in_house"]):
        found = run({"type": "estimator", "class": "in_house.Line"})
    assert found.estimate.value == pytest.approx(run(nr.GLM()).estimate.value)
    with pytest.raises(nr.NestreportError, match="--allow-import in_house"):
        run({"type": "estimator", "class": "in_house.Line"})


def test_large_decision_values_keep_their_order():
    estimator = Perceptron(random_state=0)
    result = run(nr.Estimator(estimator, standardize=False), "event", loss="auc")
    fold_of_row = result.predictions.sort_values("row").fold.to_numpy()
    scores = []
    for held in (fold_of_row == fold for fold in range(5)):
        decisions = estimator.fit(X[~held], DATA.event[~held]).decision_function(X[held])
        scores.append(roc_auc_score(DATA.event[held], decisions))
    assert np.abs(decisions).max() > 1000
    assert_allclose(result.folds.loss, scores)


def test_decision_values_for_pairs_of_classes_are_refused():
    model = nr.Estimator(SVC(decision_function_shape="ovo"))
    with pytest.raises(nr.NestreportError, match="each pair of classes"):
        run(model, "w", family="multinomial", loss="accuracy")


def test_automatic_early_stopping_cannot_return_through_the_grid():
    model = nr.Estimator(HistGradientBoostingRegressor(), grid={"early_stopping": [False, "auto"]})
    with pytest.raises(nr.NestreportError, match="validation split of its own"):
        run(model, group="g")


def test_a_final_estimator_that_cannot_predict_says_so():
    result = run(nr.Estimator(RadiusNeighborsClassifier(radius=5)), "event")
    with pytest.raises(nr.NestreportError, match="No neighbors found"):
        result.predict(DATA[:2].assign(a=[0, 100]))


@pytest.mark.parametrize(
    ("state", "grid", "is_ours"),
    [(None, {}, True), (3, {}, False), (None, {"random_state": [1, 2]}, False)],
)
def test_the_seed_is_credited_only_with_what_it_determined(state, grid, is_ours):
    result = run(nr.Estimator(DecisionTreeClassifier(random_state=state), grid=grid), "event")
    assert ("estimators" in result.record.protocol.seeds) == is_ours

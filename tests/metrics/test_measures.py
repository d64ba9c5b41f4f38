import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import nestreport as nr

random = np.random.default_rng(0)
DATA = pd.DataFrame({"x": random.integers(0, 6, 150), "w": random.uniform(0.5, 3, 150)})
DATA["amount"] = random.gamma(2, 1 + DATA.x)
DATA["event"] = (random.random(150) < (1 + DATA.x) / 8).astype(int)
DATA["kind"] = pd.cut(DATA.amount, [0, 3, 8, 99], labels=list("abc"))


def on_classes(function):
    return lambda y, p, **weights: function(y, p > 0.5, **weights)


@pytest.mark.parametrize(
    ("response", "name", "theirs"),
    [
        ("amount", "mse", metrics.mean_squared_error),
        ("amount", "rmse", metrics.root_mean_squared_error),
        ("amount", "mae", metrics.mean_absolute_error),
        ("amount", "poisson_deviance", metrics.mean_poisson_deviance),
        ("amount", "gamma_deviance", metrics.mean_gamma_deviance),
        (
            "amount",
            "tweedie_deviance",
            lambda *a, **k: metrics.mean_tweedie_deviance(*a, power=1.3, **k),
        ),
        ("event", "log_loss", metrics.log_loss),
        ("event", "brier", metrics.brier_score_loss),
        ("event", "mae", metrics.mean_absolute_error),
        ("event", "rmse", metrics.root_mean_squared_error),
        ("event", "auc", metrics.roc_auc_score),
        ("event", "accuracy", on_classes(metrics.accuracy_score)),
        ("event", "error_rate", on_classes(metrics.zero_one_loss)),
        ("event", "f1", on_classes(metrics.f1_score)),
        ("kind", "log_loss", metrics.log_loss),
        (
            "kind",
            "brier",
            lambda y, p, **k: np.average(
                ((pd.get_dummies(y) - p) ** 2).sum(axis=1), weights=k["sample_weight"]
            ),
        ),
        (
            "kind",
            "accuracy",
            lambda y, p, **k: metrics.accuracy_score(
                y, np.array(list("abc"))[p.argmax(axis=1)], **k
            ),
        ),
    ],
)
def test_agrees_with_scikit_learn_within_each_repeat(response, name, theirs):
    keys = {"power": 1.3} if name == "tweedie_deviance" else {}
    result = nr.Study(
        f"{response} ~ x", weights="w", metrics=[name], outer=nr.KFold(3, repeats=2), **keys
    ).run(DATA)

    def mean_over(columns):
        parts = [part for _, part in result.predictions.groupby(columns)]
        return np.mean(
            [
                theirs(
                    p.observed,
                    p.filter(like="predicted").to_numpy().squeeze(),
                    sample_weight=p.weight,
                )
                for p in parts
            ]
        )

    assert result.record.metrics[name].pooled == pytest.approx(mean_over("repeat"), rel=1e-12)
    assert result.record.metrics[name].fold_mean == pytest.approx(
        mean_over(["repeat", "fold"]), rel=1e-12
    )


def test_r2_and_mase_compare_with_the_training_set():
    data = pd.DataFrame({"t": range(6), "y": [1.0, 3, 2, 6, 4, 9]})
    keys = {"time": "t", "outer": nr.RollingOrigin(2), "metrics": ["r2", "mase"]}
    found = nr.Study("y ~ 1", models={"m": nr.LastValue()}, **keys).run(data).record.metrics
    # Forecasts 6 and 4 of 4 and 9; training means 3 and 3.2; naive errors 7/3 and 9/4.
    assert found["r2"].pooled == pytest.approx(1 - (4 + 25) / (1 + 5.8**2))
    assert found["mase"].pooled == pytest.approx((2 / (7 / 3) + 5 / (9 / 4)) / 2)


def test_folds_of_one_class_are_left_out_and_counted_or_refused():
    data = DATA.assign(fold=np.where(DATA.index < 30, 9, DATA.index % 3)).query(
        "fold < 9 or event == 1"
    )
    result = nr.Study("event ~ x", loss="auc", outer=nr.Predefined("fold")).run(data)
    assert result.estimate.undefined_folds == 1
    assert result.estimate.value == pytest.approx(result.folds.loss[:3].mean())
    with pytest.raises(nr.NestreportError, match="undefined in 150 of 150 outer test folds"):
        nr.Study("event ~ x", loss="auc", outer=nr.KFold(150)).plan(DATA)


@pytest.mark.parametrize("aggregation", ["pooled", "fold_mean"])
def test_the_users_own_loss_selects_as_the_built_in_one_does(aggregation):
    own = nr.Metric(
        lambda y, p, sample_weight: -metrics.mean_absolute_error(y, p, sample_weight=sample_weight),
        name="gain",
        higher_is_better=True,
    )
    keys = {
        "weights": "w",
        "aggregation": aggregation,
        "models": {"m": nr.Ridge(grid={"penalty": [9, 1, 0.1]})},
    }
    ours, theirs = (nr.Study("amount ~ x", loss=loss, **keys).run(DATA) for loss in ("mae", own))
    assert theirs.folds.params.tolist() == ours.folds.params.tolist()
    assert theirs.estimate.value == pytest.approx(-ours.estimate.value)
    assert theirs.record.custom_code == ["the measure gain"]


def test_unsuitable_measures_are_refused():
    with pytest.raises(nr.NestreportError, match="not a measure for this gaussian study"):
        nr.Study("amount ~ x", loss="auc").plan(DATA)
    with pytest.raises(nr.NestreportError, match="needs its direction"):
        nr.Study("amount ~ x", loss=metrics.r2_score)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("seed", range(4))
def test_rounding_does_not_decide_between_equally_frequent_classes(seed, classes):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"f": np.arange(72) // 12, "y": rng.integers(0, classes, 72)})
    data["fold"] = np.arange(72) % 3
    # A logistic fit to one factor predicts each level's training frequencies.
    guesses = np.array(
        [
            np.bincount(data.y[(data.f == f) & (data.fold != fold)]).argmax()
            for f, fold in zip(data.f, data.fold, strict=True)
        ]
    )
    keys = {"family": "multinomial"} if classes > 2 else {"metrics": ["f1"], "thresholds": [0.5]}
    study = nr.Study("y ~ factor(f)", loss="error_rate", outer=nr.Predefined("fold"), **keys)
    record = study.run(data).record
    assert record.estimate.value == pytest.approx(np.mean(guesses != data.y))
    if classes == 2:
        assert record.metrics["f1"].value == pytest.approx(metrics.f1_score(data.y, guesses))
        (at_half,) = record.diagnostics.thresholds
        assert at_half.sensitivity == pytest.approx(metrics.recall_score(data.y, guesses))


@pytest.mark.parametrize(
    ("response", "name"), [("I(amount - 1)", "poisson_deviance"), ("I(-amount)", "gamma_deviance")]
)
def test_a_deviance_of_negative_responses_has_no_value(response, name):
    found = nr.Study(f"{response} ~ 1", metrics=[name]).run(DATA).record.metrics[name]
    assert found.value is None
    assert "undefined" in found.reason


def test_inner_folds_of_one_class_are_counted():
    data = DATA.assign(outer=np.arange(150) % 2, inner=np.arange(150) // 30)
    data.loc[data.inner == 0, "event"] = 0
    result = nr.Study(
        "event ~ x",
        loss="auc",
        models={"a": nr.GLM(), "b": nr.GLM("~ w")},
        outer=nr.Predefined("outer"),
        inner=nr.Predefined("inner"),
    ).run(data)
    check = result.checks.set_index("code").loc["one_class"]
    assert check.status == "warning"
    assert "undefined in 3 of 15 inner test folds" in check.evidence


def test_a_tuned_benchmark_has_an_inner_loop():
    tuned = {"ridge": nr.Ridge(grid={"penalty": [1, 0.1]})}
    protocol = nr.Study("amount ~ x", benchmarks=tuned).run(DATA).record.protocol
    assert protocol.inner
    assert "the inner loop tuned only benchmarks" in protocol.assumptions[0]

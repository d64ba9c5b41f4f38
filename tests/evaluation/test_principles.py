"""Seeded property tests of what every study promises."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nestreport as nr


def panel(seed):
    random = np.random.default_rng(seed)
    n = 1200
    data = pd.DataFrame(
        {"t": np.arange(n) // 100, "g": np.arange(n) % 5, "w": random.uniform(1, 2, n)}
    )
    data = data.assign(
        x=random.normal(size=n), z=random.normal(size=n), f=random.choice(list("abc"), n)
    )
    signal = np.sin(data.x) + 0.3 * data.z + (data.f == "b")
    return data.assign(
        y=signal + random.normal(size=n),
        event=random.logistic(size=n) < signal - 0.3,
        gappy=data.z.mask(random.random(n) < 0.1),
    )


MODELS = {
    "plain": nr.GLM("~ x + z + f"),
    "learned": nr.GLM("~ ns(x, {df}) * f + scale(z) + poly(gappy, 2)", grid={"df": [1, 3]}),
    "ridge": nr.Ridge("~ x + z + f", grid={"penalty": [1, 0.01]}),
    "lasso": nr.Lasso(
        "~ x * f + gappy", grid={"penalty_fraction": [0.5, 0.01]}, missing_indicators=True
    ),
    "reduced": nr.GLM("~ x + z + f", screen=3, pca=2),
}
DESIGNS = [
    {"group": "g", "outer": nr.LeaveOneGroupOut()},
    {"time": "t", "outer": nr.RollingOrigin(2), "inner": nr.RollingOrigin(2)},
]


def study(response, design):
    return nr.Study(f"{response} ~ x", models=MODELS, missing="impute", weights="w", **design)


@pytest.mark.parametrize(("seed", "response"), [(0, "y"), (1, "event")])
@pytest.mark.parametrize("design", DESIGNS)
def test_held_out_rows_change_no_bit_of_a_fit(design, response, seed):
    data, declared = panel(seed), study(response, design)
    train, test = declared.plan(data).splits()[0]
    spared, changed = test[::2], data.copy()
    others = data.index.difference([*train, *spared])
    changed.loc[others, "y"] = 1e6 - data.y[others]
    changed.loc[others, "event"] = ~data.event[others]
    changed.loc[others[:3], ["x", "z", "gappy", "f", "w"]] = [40, 1e3, np.nan, "A first level", 5]

    def first_fold(table):
        tables = declared.run(table)._run.tables
        predictions = tables["model_predictions"].loc[lambda t: (t.fold == 0) & t.row.isin(spared)]
        return tables["tuning"].query("fold == 0").score, predictions.predicted

    for before, after in zip(first_fold(data), first_fold(changed), strict=True):
        assert before.notna().all()
        assert_array_equal(before, after)


@pytest.mark.parametrize("design", DESIGNS)
def test_row_order_and_the_scale_of_weights_do_not_matter(design):
    data = panel(2)
    shuffled = data.sample(frac=1, random_state=0).assign(w=lambda rows: 1000 * rows.w)
    untouched = shuffled.copy()
    before, after = (study("y", design).run(table) for table in (data, shuffled))
    pd.testing.assert_frame_equal(shuffled, untouched)
    assert before.folds.params.tolist() == after.folds.params.tolist()
    numbers = ["value", "lower", "upper"]
    assert_allclose(before.models[numbers], after.models[numbers], rtol=1e-9)


@pytest.mark.parametrize("design", DESIGNS)
def test_the_recorded_study_reruns_to_the_same_record(design):
    data = panel(3)
    record = study("event", design).run(data).record
    assert nr.Study(**record.study).run(data).record == record


def test_each_models_own_estimate_is_that_of_a_study_of_it_alone():
    data, keys = panel(4), {"missing": "impute", "selection": "one_se"}
    together = nr.Study("y ~ x", models=MODELS, benchmarks={"rival": MODELS["lasso"]}, **keys).run(
        data
    )
    values = together.models.set_index("model").value
    for name, model in MODELS.items():
        alone = nr.Study("y ~ x", models={name: model}, **keys).run(data)
        assert values[name] == pytest.approx(alone.estimate.value, rel=1e-9)
    assert values["rival"] == pytest.approx(values["lasso"], rel=1e-9)
    assert "rival" not in set(together.folds.model)

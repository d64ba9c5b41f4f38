"""What holds for every family alike."""

import numpy as np
import pytest
from families.simulated import DATA, NEW, coefficients, problems, run

import nestreport as nr

LEVELS = ["k", "l", "m", "n"]
FAMILIES = {
    "cox": ("Surv(time, status) ~ {} + strata(s)", nr.GLM(), {"risk_time": 3}),
    "cox lasso": ("Surv(time, status) ~ {}", nr.Lasso(penalty_fraction=0.1), {"risk_time": 3}),
    "multinomial": ("class ~ {}", nr.GLM(), {}),
    "multinomial ridge": ("class ~ {}", nr.Ridge(penalty=0.1), {}),
    "ordinal": ("class ~ {}", nr.GLM(), {"levels": LEVELS}),
    "negative binomial": ("count ~ {}", nr.GLM(), {"family": "negative_binomial"}),
    "tweedie": ("cost ~ {}", nr.GLM(), {"family": "tweedie", "power": 1.5}),
    "mixed": ("y ~ {} + (x | g)", nr.Mixed(), {}),
    "additive": ("y ~ {} + s(e, k = 5)", nr.GAM(), {}),
}


def study(family, right="x + z + f", data=DATA, **more):
    formula, model, keys = FAMILIES[family]
    return run(formula.format(right), model, data, **keys, **more)


def predicted(result):
    return result.predictions.filter(like="predicted").to_numpy()


@pytest.mark.parametrize("family", FAMILIES)
def test_units_of_weights_and_columns_change_nothing(family):
    plain = study(family, "x + z", weights="w")
    scaled = DATA.assign(w=DATA.w * 1e6, x=DATA.x * 1e-7, z=DATA.z * 1e3 + 1e12)
    other = study(family, "x + z", scaled, weights="w")
    np.testing.assert_allclose(predicted(other), predicted(plain), rtol=1e-6)
    assert other.estimate.value == pytest.approx(plain.estimate.value)
    assert plain.estimate.lower < plain.estimate.value < plain.estimate.upper


@pytest.mark.parametrize(
    "family", [name for name in FAMILIES if FAMILIES[name][1].type in ("glm", "mixed")]
)
def test_dependent_and_constant_columns_are_dropped_in_order(family):
    padded = study(family, "x + z + I(x - z) + one + f", DATA.assign(one=1.0))
    assert coefficients(padded) == pytest.approx(coefficients(study(family)), rel=1e-6)
    assert "dropped columns" in problems(padded)


@pytest.mark.parametrize("family", FAMILIES)
def test_held_out_rows_change_no_bit(family):
    data = DATA.assign(fold=np.arange(len(DATA)) % 3)
    changed = data.copy()
    changed.loc[0, ["x", "z", "time", "class", "count", "cost", "y"]] = [9, 1, 40, "k", 99, 50, 30]
    one, other = (
        study(family, data=rows, outer=nr.Predefined(column="fold")) for rows in (data, changed)
    )
    rest = (one.predictions.fold == 0) & (one.predictions.row != 0)
    assert np.array_equal(predicted(one)[rest], predicted(other)[rest])
    assert not np.array_equal(predicted(one), predicted(other))


@pytest.mark.parametrize("family", FAMILIES)
def test_the_stored_model_predicts_as_the_fit_did(family, tmp_path):
    data = DATA.assign(fold=np.arange(len(DATA)) % 3)
    held = study(family, data=data, outer=nr.Predefined(column="fold"))
    study(family, data=data[data.fold != 0]).save(tmp_path / "run")
    stored = np.asarray(nr.load(tmp_path / "run").predict(data[data.fold == 0]))
    expected = predicted(held)[held.predictions.fold == 0]
    np.testing.assert_allclose(stored.reshape(expected.shape), expected, rtol=1e-10)


def test_an_unseen_stratum_gets_the_average_hazard():
    result, row = study("cox"), NEW.iloc[[0, 0, 0]]
    with pytest.warns(UserWarning, match=r"1 row with a new level of strata\(s\)"):
        hazard = -np.log1p(-np.asarray(result.predict(row.assign(s=["north", "south", "east"]))))
    share = (DATA.s == "north").mean()
    assert hazard[2] == pytest.approx(share * hazard[0] + (1 - share) * hazard[1])


@pytest.mark.slow
@pytest.mark.parametrize("family", FAMILIES)
def test_the_report_describes_the_fit(family, tmp_path):
    result = study(family)
    result.report(tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text(encoding="utf-8").lower()
    assert result.record.model_info["only"].phrase.lower() in text
    assert family.split()[0].replace("ordinal", "proportional-odds") in text

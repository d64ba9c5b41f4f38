"""What a formula learns from training rows alone, and the gaps that it handles itself."""

import numpy as np
import pandas as pd
import pytest
from formula.tables import encode, table

import nestreport as nr
from nestreport.errors import DataError, FitError
from nestreport.formula import parse

DATA = table(x=[1, 2, 3, 4, 10, -50, 50], gap=[1, None, 3, 8, 8, None, 5])
TRAIN, NEW = range(5), np.array([5, 6])


@pytest.mark.parametrize(
    ("right", "held_out"),
    [
        ("I(x - mean(x))", [[-54], [46]]),
        ("I(x/sd(x))", [[-50 / 12.5**0.5], [50 / 12.5**0.5]]),
        ("pmin(x, quantile(x, 0.75))", [[-50], [4]]),
        ("cut(x, quantile(x, 0:2/2))", [[0], [1]]),
        ("ifelse(is.na(gap), mean(gap, na.rm = TRUE), gap)", [[5], [5]]),
        ("I(is.na(gap) | gap > 6)", [[1], [0]]),
        ("ifelse(!is.na(gap) & gap > 2, log(gap - 2), x)", [[-50], [np.log(3)]]),
    ],
)
def test_held_out_rows_get_what_training_taught(right, held_out):
    np.testing.assert_allclose(encode(right, DATA, TRAIN).matrix(NEW), held_out)


def test_a_fixed_break_beside_a_quantile_can_leave_a_value_out():
    with pytest.raises(FitError, match="no level for row 6"):
        encode("cut(x, c(0, median(x), Inf))", DATA, TRAIN).matrix(NEW)


def test_quantiles_that_tie_are_one_break():
    data = table(x=[0, 0, 0, 0, 0, 1, 2, 3, 4])
    assert encode("cut(x, quantile(x))", data).readable_names == (
        "cut(x, quantile(x)): (2,4] (vs (0,2])",
    )


def test_is_na_sees_the_gap_that_is_imputed_elsewhere():
    encoding = encode("gap + is.na(gap)", DATA, TRAIN, impute=True)
    assert encoding.matrix(NEW).tolist() == [[5.5, 1], [5, 0]]


def test_a_gap_that_the_formula_fills_needs_no_policy():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        {"y": rng.normal(size=40), "x": np.where(np.arange(40) % 4, rng.normal(size=40), np.nan)}
    )
    result = nr.Study("y ~ is.na(x) + ifelse(is.na(x), 0, x)").run(data)
    assert result.predict(data)[0] == pytest.approx(data.y[data.x.isna()].mean())
    with pytest.raises(DataError, match="Predictors are missing"):
        nr.Study("y ~ is.na(x) + x").run(data)


def test_labels_as_the_numbers_that_they_spell():
    encoding = encode("as.numeric(as.character(g))", table(g=["10", "2.5"]))
    assert encoding.matrix(np.arange(2)).tolist() == [[10], [2.5]]


@pytest.mark.parametrize(
    ("left", "status"),
    [
        ("Surv(t)", [1, 1, 1]),
        ("Surv(time = t, event = s == 2)", [0, 0, 1]),
        ("survival::Surv(t, time2 = s > 0, type = 'right')", [0, 1, 1]),
    ],
)
def test_survival_arguments_match_as_in_r(left, status):
    columns = parse(f"{left} ~ 1").response.evaluate(table(t=[5, 6, 7], s=[0, 1, 2]), {})
    assert [one.values.tolist() for one in columns] == [[5, 6, 7], status]

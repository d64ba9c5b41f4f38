"""Numbers that serve as labels, dates in a zone, and designs too large to hold."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest
from formula.tables import encode, table, terms_of

import nestreport as nr
from nestreport.data.table import SEVERAL_ZONES, Column
from nestreport.errors import FitError, FormulaError, StudyError
from nestreport.formula import Designer

WARDS = table(ward=[1, 1, 1, 2, 4, 4, 5, 6, None], x=np.arange(9))  # mode 1, median 3


@pytest.mark.parametrize(
    ("right", "fill"),
    [
        *[(one, 1) for one in ("factor(ward)", "C(ward):x", "strata(ward)", "ward + C(ward)")],
        *[(one, 1) for one in ("factor(pmin(ward, 5))", "I(ward %in% c(1, 2))", "I(ward != 4)")],
        ("ifelse(x > 2, ward, 'none')", 1),
        *[(one, 3) for one in ("ward", "ward + I(ward == 1)", "factor(ward > 2)", "log(ward)")],
        *[(one, 3) for one in ("factor(round(ward/2))", "factor(ward %/% 2)", "cut(ward, 2)")],
    ],
)
def test_codes_get_their_mode_and_amounts_their_median(right, fill):
    assert encode(right, WARDS, impute=True).state()["imputed"]["ward"] == fill


def test_two_formulas_impute_one_column_each_in_its_own_way():
    designer, rows = Designer(WARDS, impute=True, functions={}), np.arange(9)
    amount, code = (designer.learn(terms_of(one, WARDS), rows) for one in ("ward", "factor(ward)"))
    assert amount.matrix(rows)[-1].tolist() == [3]
    assert code.matrix(rows)[-1].tolist() == [0, 0, 0, 0]


def hours(zone):
    """Three days over which Berlin's clocks go forward."""
    at = pd.date_range("2021-03-27", periods=72, freq="h", tz="Europe/Berlin")
    days = (at - pd.Timestamp(0, tz="UTC")).total_seconds().to_numpy() / 86_400
    return at, table(at=Column("date", days, zone=zone))


@pytest.mark.parametrize(
    "right",
    [
        'I(at >= "2021-03-29")',
        'I(as.Date("2021-03-28") + 1 <= at)',
        'I(at - as.Date("2021-03-29") >= 0)',
        'I(pmin(at, as.Date("2021-03-29")) %in% c("2021-03-29"))',
        'I(at >= "2021-03-28T22:00Z")',
        'cut(at, as.Date(c("2021-03-27", "2021-03-29", "2021-04-01")))',
    ],
)
def test_a_quoted_date_is_local_and_stays_the_same_instant(right):
    at, data = hours("Europe/Berlin")
    encoding, rows = encode(right, data), np.arange(72)
    assert encoding.matrix(rows).ravel().tolist() == (at.day >= 29).tolist()
    in_utc = Designer(hours("UTC")[1], impute=False, functions={}).restore(encoding.state())
    assert in_utc.matrix(rows).ravel().tolist() == (at.day >= 29).tolist()


def test_several_offsets_need_one_in_the_quoted_date():
    at, data = hours(SEVERAL_ZONES)
    with pytest.raises(FormulaError, match="Give its offset"):
        encode('I(at >= "2021-03-29")', data)
    after = encode('I(at >= "2021-03-29 00:00+02:00")', data).matrix(np.arange(72))
    assert after.ravel().tolist() == (at.day >= 29).tolist()


def test_rounding_is_no_variation():
    data = table(dose=[0.1 + 0.2, 0.3, 0.3, 0.1 + 0.2, 0.31])
    scaled = encode("scale(dose)", data, range(4)).matrix(np.arange(5)).ravel()
    np.testing.assert_allclose(scaled, [0, 0, 0, 0, 0.01], rtol=1e-9, atol=0)
    for right in ("poly(dose, 1)", "ns(dose, 1)", "cut(dose, 2)"):
        with pytest.raises(FitError, match="2 distinct values"):
            encode(right, data, range(4)).matrix(np.arange(5))


def test_the_logistic_function_and_its_inverse():
    values = encode("plogis(log(p)) + qlogis(p)", table(p=[0.25, 0.5])).matrix(np.arange(2))
    np.testing.assert_allclose(values, [[1 / 5, -np.log(3)], [1 / 3, 0]])


def test_a_design_past_the_memory_is_refused_in_planning(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=8e9))
    rows = np.arange(20_000)
    data = pd.DataFrame({"y": rows % 2, "a": rows % 317, "k": rows % 101, "many": rows % 5000})
    with pytest.raises(StudyError, match=r"32,016 columns on 20,000 rows.* 33 GB.* 8 GB"):
        nr.Study("y ~ factor(a) * factor(k)").plan(data)
    nr.Study("y ~ factor(many)").plan(data)

"""The checks that stop a study, and what they report when they do not."""

import numpy as np
import pytest
from checks.studies import checks, expect, roles, simulate
from sklearn.model_selection import TimeSeriesSplit

import nestreport as nr
from nestreport.errors import StudyError
from nestreport.splits.folds import GroupKFold
from nestreport.splits.rows import RowSet, Split
from nestreport.splits.temporal import RollingOrigin

PLAIN = simulate(n=300)
GROUPED = simulate(n=800, layout="grouped")
PANEL = simulate(n=400, layout="panel")
TUNED = {"ridge": nr.Ridge(grid={"penalty": [1, 0.1]})}


def stops(code, data, formula="y ~ x1", **keys):
    with pytest.raises(StudyError, match=rf"\[{code}\]$"):
        nr.Study(formula, **{**roles(data), **keys}).plan(data)


def alter(monkeypatch, scheme, change):
    make = scheme.make
    monkeypatch.setattr(scheme, "make", lambda self, request: change(make(self, request), request))


def test_group_overlap(monkeypatch):
    expect("passed", "group_overlap", GROUPED, models=TUNED, says="5 outer splits and 30 inner")
    expect("not_applicable", "group_overlap", PANEL)
    monkeypatch.setattr(GroupKFold, "_deal", lambda self, request, rows, *_: rows % 5)
    stops("group_overlap", GROUPED)


def test_time_order(monkeypatch):
    expect("passed", "time_order", PANEL, outer=nr.RollingOrigin(4), says="4 outer splits")
    expect("passed", "time_order", PANEL, outer=nr.Blocked(gap=1), says="its gap")
    alter(monkeypatch, RollingOrigin, lambda made, _: [Split(s.test, s.train) for s in made])
    stops("time_order", PANEL)


def test_an_inner_split_that_reaches_outer_test_rows(monkeypatch):
    expect("passed", "inner_escapes", PANEL, models=TUNED)

    def peek(made, request):
        last = RowSet(request.rows.partition, (39,))
        return made if request.name == "outer" else [Split(made[0].train, last)]

    alter(monkeypatch, RollingOrigin, peek)
    stops("inner_escapes", PANEL, models=TUNED)


def test_a_split_that_trains_on_its_test_rows(monkeypatch):
    alter(monkeypatch, GroupKFold, lambda made, _: [Split(s.train, s.train) for s in made])
    stops("inner_escapes", GROUPED)


@pytest.mark.parametrize(
    ("data", "keys"),
    [
        (GROUPED, {"outer": nr.KFold()}),
        (GROUPED, {"inner": nr.KFold(), "models": TUNED}),
        (PANEL, {"outer": nr.KFold()}),
        (PANEL, {"inner": nr.Blocked(), "models": TUNED}),
        (PANEL, {"inner": nr.GroupKFold(), "models": TUNED}),
        (PANEL, {"outer": TimeSeriesSplit(6)}),  # which cuts through periods
    ],
)
def test_scheme_mismatch_stops_unless_waived(data, keys):
    stops("scheme_mismatch", data, **keys)
    waive = {"scheme_mismatch": "To match an earlier paper."}
    check = expect("waived", "scheme_mismatch", data, waive=waive, says="splits", **keys)
    assert check.waiver == "To match an earlier paper."


def test_new_groups_in_the_same_periods_are_no_mismatch():
    expect("passed", "scheme_mismatch", PANEL, outer=nr.GroupKFold(), says="hold whole groups out")


def test_outcome_in_predictors():
    waive = {"outcome_in_predictors": "x1 is the baseline."}
    expect("passed", "outcome_in_predictors", PANEL, "y ~ lag(y, 1)")
    expect("waived", "outcome_in_predictors", PLAIN, "I(y - x1) ~ x1", waive=waive, says="`x1`")
    stops("outcome_in_predictors", PLAIN, "I(y - x1) ~ x1")
    stops("outcome_in_predictors", PLAIN, "y ~ x1 + I(y > 0)", waive=waive)
    stops("outcome_in_predictors", PLAIN, "y ~ x1 + offset(y)")
    stops("outcome_in_predictors", PANEL, "I(y - t) ~ x1")
    counts = PLAIN.assign(s=(PLAIN.y > 0) + PLAIN.index % 2, n=3 + PLAIN.index % 5)
    expect("passed", "outcome_in_predictors", counts, "cbind(s, n - s) ~ x1 + log(n)")
    stops("outcome_in_predictors", counts, "cbind(s, n - s) ~ s", waive=waive)
    stops("outcome_in_predictors", counts, "cbind(s, n) ~ n")


def test_held_out_factor():
    expect("passed", "held_out_factor", PANEL, "y ~ factor(g) + t + factor(t %% 4)")
    stops("held_out_factor", GROUPED, "y ~ factor(g)")
    stops("held_out_factor", PANEL, "y ~ factor(t)")
    stops("held_out_factor", PANEL, "y ~ factor(g)", outer=nr.RollingOrigin(group_folds=2))


def test_short_lag():
    ahead = nr.RollingOrigin(horizon=2, gap=1)
    expect("passed", "short_lag", PANEL, "y ~ lag(y, 3)", outer=ahead, says="at most 3 periods")
    expect("passed", "short_lag", PANEL, "y ~ lag(y, 2)", outer=ahead, lead=2)
    stops("short_lag", PANEL, "y ~ lag(y, 2)", outer=ahead)
    stops("short_lag", PANEL, "y ~ lag(y, 1)", inner=ahead, models=TUNED)
    stops("short_lag", PANEL, "y ~ lag(y, 2)", lead=2)
    stops("short_lag", PANEL, "y ~ lag(y, 1)", outer=nr.GroupKFold())
    stops("short_lag", PANEL, "y ~ lag(y, 1) + lag(y, 3)", lead=1, outer=nr.Blocked(gap=2))


def test_outcome_coding():
    counts = simulate(n=300, family="poisson").assign(years=2.0)
    expect("passed", "outcome_coding", counts, exposure="years", says="300 rows")
    stops("outcome_coding", PLAIN, family="poisson")
    stops("outcome_coding", PLAIN, weights="x2")
    stops("outcome_coding", counts.assign(years=0.0), exposure="years")


def test_one_class():
    data = simulate(n=800, family="binomial", layout="grouped")
    each = nr.LeaveOneGroupOut()
    expect("passed", "one_class", data)
    stops("one_class", data.assign(y=data.y * (data.g == 0)), outer=each)
    two_without = data.assign(y=np.where(data.g < 2, 0, np.arange(800) % 2))
    expect("warning", "one_class", two_without, outer=each, says="undefined in 2")
    expect("waived", "one_class", two_without, outer=each, waive={"one_class": "Small sites."})


def test_a_waiver_changes_only_a_warning():
    waive = {"few_groups": "There are no more.", "proxy": "Checked."}
    found = checks(GROUPED[GROUPED.g < 12], waive=waive)
    assert (found["few_groups"].status, found["few_groups"].waiver) == (
        "waived",
        "There are no more.",
    )
    assert found["proxy"].status == "passed"


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("few_group", "not a check. Did you mean `few_groups`?"),
        ("zzz", "It can waive scheme_mismatch, "),
        ("short_lag", "cannot be waived"),
        ("group_overlap", "cannot be waived"),
    ],
)
def test_a_waiver_that_cannot_apply_is_refused_at_planning(code, message):
    with pytest.raises(StudyError) as error:
        nr.Study("y ~ x1", waive={code: "Because."}).plan(PLAIN)
    assert message in str(error.value)

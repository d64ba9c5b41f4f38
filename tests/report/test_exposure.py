"""What may leave the run folder, and how numbers are rounded."""

import json

import numpy as np
import pytest
from report import studies

import nestreport as nr
from nestreport import report
from nestreport.record.base import Interval
from nestreport.record.public import printable, public_record
from nestreport.record.schema import Record
from nestreport.report.formatting import p_value
from nestreport.words.rounding import Rounding


def findings(record):
    return " ".join(check.evidence for check in record.checks)


def numbers_in(value):
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return [number for part in parts for number in numbers_in(part)]
    return [value] if isinstance(value, float) else []


def with_group_sizes(*sizes):
    data = studies.panel(1, sum(sizes))
    return data.assign(site=np.repeat([f"clinic{k}" for k in range(len(sizes))], sizes))


def test_no_value_of_a_row_is_embedded_even_with_one_row_folds():
    data = studies.panel(1, 61)
    data["who"] = np.where(data.index < 3, "a rare name", "common")
    outer = nr.RollingOrigin(origins=15)
    run = studies.run_of(data, "y ~ ns(x, 2) + who", time="year", outer=outer)
    predictions = run.tables["predictions"]
    errors = predictions.observed - predictions.predicted
    secrets = np.concatenate([data.x, data.y, predictions.predicted, errors, errors**2])

    def exposed(record):
        return np.isclose(np.c_[numbers_in(record)], secrets, rtol=1e-9, atol=0).any(axis=1).sum()

    assert exposed(run.record.model_dump(mode="json")) > 30
    public = public_record(run.record)
    assert exposed(public) == 0
    assert "a rare name" not in json.dumps(public)
    assert Record.model_validate(public).estimate == run.record.estimate
    for key in ("study", "hashes", "run_id"):
        assert public[key] == run.record.model_dump(mode="json")[key]


@pytest.mark.parametrize(
    ("sizes", "shown"),
    [
        ((10, 20, 30), [0, 1, 2]),
        ((9, 20, 12, 30), [1, 3]),  # the total less the others would give the 9 away
        ((5, 20, 5, 30), [1, 3]),
    ],
)
def test_small_groups_are_withheld_from_page_and_attachment(sizes, shown):
    outer = nr.LeaveOneGroupOut()
    run = studies.run_of(with_group_sizes(*sizes), "y ~ x", group="site", outer=outer)
    for record in (printable(run.record), Record.model_validate(public_record(run.record))):
        assert [one.label for one in record.diagnostics.by_group] == [f"clinic{k}" for k in shown]
        assert [fold.fold for fold in record.outer_folds if fold.loss is not None] == shown
    assert len(report.tables(run)["by_group"]) == len(sizes)


def test_no_check_names_a_small_group_for_its_loss():
    data = with_group_sizes(3, *[12] * 8)
    data.loc[0, "y"] = 50
    record = studies.run_of(data, "y ~ x", group="site").record
    assert "clinic0" in findings(record)
    assert "clinic0" not in findings(printable(record)) + json.dumps(public_record(record))


def test_evidence_that_names_no_group_is_printed_as_it_is():
    record = studies.run_of(studies.panel(), "y ~ x", group="site", time="year").record
    assert "the worst `site` holds" in findings(record)
    assert findings(printable(record)) == findings(record)


def test_coefficients_of_small_groups_are_not_printed():
    data = studies.panel(4, 8)
    run = studies.run_of(data, "y ~ x + site", group="site", time="year")
    assert len(run.record.final.coefficients) == 5
    assert [one.name for one in printable(run.record).final.coefficients] == ["(Intercept)", "x"]


def test_a_single_series_keeps_its_periods_on_the_page_only():
    record = studies.forecast().record
    assert printable(record).outer_folds == record.outer_folds
    assert len(printable(record).diagnostics.by_period) == 24
    assert public_record(record)["diagnostics"]["by_period"] == []


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ((2.4312, 2.2149, 2.6711), "2.43, 2.21 to 2.67"),
        ((0.54512, 0.5433, 0.5471), "0.5451, 0.5433 to 0.5471"),
        ((3274.2, 1364.4, 7859.9), "3,274, 1,364 to 7,860"),
        ((-0.00001, -0.31, 0.32), "0.000, −0.310 to 0.320"),
        ((1.234e-9, 0.91e-9, 1.67e-9), "1.23e−9, 9.1e−10 to 1.67e−9"),
        ((1.234e12, 1.1e12, 1.4e12), "1.23e12, 1.10e12 to 1.40e12"),
        ((0.123456, None, None), "0.1235, –"),
    ],
)
def test_decimals_match_the_uncertainty(values, expected):
    interval = Interval(**dict(zip(("value", "lower", "upper"), values, strict=True)))
    show = Rounding.matching(interval)
    assert f"{show(interval.value)}, {show.limits(interval)}" == expected


def test_a_p_value_is_never_rounded_across_the_level():
    shown = [p_value(p, 0.05) for p in (0.0004, 0.04996, 0.05004, 0.347)]
    assert shown == ["<0.001", "0.04996", "0.050", "0.35"]


def test_a_small_group_held_out_at_an_origin_is_withheld(tmp_path):
    outer = nr.RollingOrigin(2, group_folds=4)
    run = studies.run_of(studies.panel(4, 8), "y ~ x", group="site", time="year", outer=outer)
    assert all(fold.held_out for fold in run.record.outer_folds)
    assert {(fold.held_out, fold.loss) for fold in printable(run.record).outer_folds} == {
        (None, None)
    }
    assert "are withheld" in report.write_report(run, tmp_path / "report.html").read_text()


def test_a_small_period_or_group_is_not_dated_where_time_is_not_split(tmp_path):
    data = with_group_sizes(1, *[12] * 8)
    data.loc[0, "y"] = 50
    data["year"] = [2005, *np.tile([*range(2000, 2005), *range(2006, 2013)], 8)]
    run = studies.run_of(data, "y ~ x", group="site", time="year", outer=nr.LeaveOneGroupOut())
    assert "`year` 2005 holds" in findings(run.record)
    for record in (printable(run.record), Record.model_validate(public_record(run.record))):
        assert "`year` 2005" not in findings(record)
        assert record.outer_folds[0].test.first is None
    assert "None" not in report.write_report(run, tmp_path / "report.html").read_text().split()

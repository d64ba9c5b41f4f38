"""Performance across centres, held to metafor, pROC and glm (tests/reference/meta_analysis.R)."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import nestreport as nr
from nestreport.inference.meta_analysis import pool

R = json.loads((Path(__file__).parents[1] / "reference" / "meta_analysis.json").read_text())
DATA = pd.DataFrame(R["data"])


def across(data, **keys):
    record = nr.Study("y ~ x", group="centre", **keys).run(data).record
    return {one.measure: one for one in record.diagnostics.across_groups}


def test_the_summary_is_metafors():
    assert len(R["sets"]) == 12
    for one in R["sets"]:
        found = pool(np.array(one["theta"]), np.array(one["se"]))
        assert (found.mean, found.tau2) == pytest.approx((one["mean"], one["tau2"]), abs=1e-8)
        assert found.of_mean.limits(found.mean, 0.95) == pytest.approx(one["limits"])
        assert found.of_new.limits(found.mean, 0.95) == pytest.approx(one["prediction"])


def test_each_centres_figures_are_rs():
    found = across(DATA, models={"old": nr.Fixed("plogis(-0.7 + x)")})
    # The slope's standard error is a sandwich, where glm's trusts the model.
    tolerances = {"auc": 0.01, "calibration_slope": 0.15, "actual_expected": 0.01}
    assert list(found) == list(tolerances)
    for measure, tolerance in tolerances.items():
        assert [one.label for one in found[measure].groups] == list("abcde")
        for one in found[measure].groups:
            theta, se = R["centres"][one.label][measure]
            assert one.theta == pytest.approx(theta, abs=1e-6)
            assert one.se == pytest.approx(se, rel=tolerance)


def test_a_held_out_centre_is_scored_by_the_other_centres_fit_and_a_small_one_is_counted():
    data = pd.concat([DATA, DATA.head(19).assign(centre="f")], ignore_index=True)
    result = nr.Study("y ~ x", group="centre", outer=nr.LeaveOneGroupOut()).run(data)
    auc = result.record.diagnostics.across_groups[0]
    assert (len(auc.groups), auc.groups_left_out) == (5, 1)
    assert auc.prediction_lower < auc.lower < auc.value < auc.upper < auc.prediction_upper < 1
    for one in auc.groups:
        rows = result.predictions.query("group == @one.label")
        assert one.value == pytest.approx(roc_auc_score(rows.observed, rows.predicted))


def test_repeats_do_not_count_as_more_rows():
    once, twice = (across(DATA, outer=nr.GroupKFold(5, repeats=k))["auc"] for k in (1, 2))
    assert [one.se for one in twice.groups] == pytest.approx([one.se for one in once.groups])


def test_centres_that_the_fits_have_seen_are_not_pooled():
    assert not across(DATA, outer=nr.KFold(), waive={"scheme_mismatch": "known centres"})


def test_centres_that_agree_beyond_chance_are_marked():
    old, first = {"old": nr.Fixed("plogis(-0.7 + x)")}, DATA.query("centre == 'e'")
    copies = pd.concat([first[k:].assign(centre=k) for k in range(4)], ignore_index=True)
    assert across(copies, models=old)["auc"].is_too_narrow
    assert not across(DATA, models=old)["auc"].is_too_narrow

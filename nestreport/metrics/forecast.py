"""Measures for forecasts."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nestreport.data.table import Floats, Rows
from nestreport.metrics.measure import Average, Reference, over_rows
from nestreport.metrics.numeric import absolute_error, weighted_mean_of
from nestreport.metrics.outcomes import Outcomes
from nestreport.words import say

ROUNDING = 1e-12  # relative


class Past(NamedTuple):
    """For each row, the row that a naive forecast repeats (or -1), and its series' number."""

    previous_row: Rows
    series: Rows


def naive_error(past: Past | None, outcomes: Outcomes, train: Rows, test: Rows) -> Floats:
    """Each test row's series' mean over pairs of training rows; NaN if it is 0 or unknown."""
    assert past  # stored predictions carry their scales, so only a run needs it
    in_training = np.zeros(len(outcomes) + 1, dtype=bool)  # the last serves row -1
    in_training[train] = True
    rows = train[in_training.take(past.previous_row.take(train))]
    observed, weight = outcomes.observed.take(rows), outcomes.weight.take(rows)
    changes = np.abs(observed - outcomes.observed.take(past.previous_row.take(rows)))
    changes[changes <= ROUNDING * np.abs(observed)] = 0
    total = partial(np.bincount, past.series.take(rows), minlength=past.series.max() + 1)
    sums = total(changes * weight)
    return (np.where(sums > 0, sums, np.nan) / total(weight))[past.series[test]]


def is_scaled(outcomes: Outcomes) -> NDArray[np.bool_]:
    return ~np.isnan(outcomes.extra["naive_error"])


def mase(past: Past | None, *, pooled: bool) -> Average:
    if past and pooled:
        past = past._replace(series=np.zeros_like(past.series))
    measure = over_rows(
        is_scaled,
        lambda outcomes, predicted: (
            absolute_error(outcomes, predicted) / outcomes.extra["naive_error"]
        ),
        name="mase",
        label=say("forecasts.mase_label"),
        equation=weighted_mean_of(r"|y_i - \hat{y}_i|\,/\,d_i"),
        details=say("forecasts.mase", pooled=pooled),
        references=(Reference("naive_error", partial(naive_error, past)),),
    )
    if pooled:  # with one scale for all rows, none can be left out alone
        return replace(measure, requires=lambda outcomes: bool(is_scaled(outcomes).all()))
    return measure

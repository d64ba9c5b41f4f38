"""Measures for forecasts: scaled errors, percentage errors and the bias."""

import math
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from nestreport.data.table import Floats, Rows
from nestreport.metrics.measure import Average, PerRow, Reference, over_rows
from nestreport.metrics.numeric import absolute_error, squared_error, weighted_mean_of
from nestreport.metrics.outcomes import Outcomes
from nestreport.words import say

ROUNDING = 1e-12  # relative
SCALED = ("mase", "rmsse")
ABSOLUTE = r"|y_i - \hat{y}_i|"


class Past(NamedTuple):
    """For each row, the row that a naive forecast repeats (or -1), and its series' number."""

    previous_row: Rows
    series: Rows


def naive_errors(past: Past, outcomes: Outcomes, train: Rows, power: int = 1) -> Floats:
    """Each series' mean |error|^power over pairs of training rows; NaN if it is 0 or unknown."""
    in_training = np.zeros(len(outcomes) + 1, dtype=bool)  # the last serves row -1
    in_training[train] = True
    rows = train[in_training.take(past.previous_row.take(train))]
    observed, weight = outcomes.observed.take(rows), outcomes.weight.take(rows)
    changes = np.abs(observed - outcomes.observed.take(past.previous_row.take(rows)))
    changes[changes <= ROUNDING * np.abs(observed)] = 0
    total = partial(np.bincount, past.series.take(rows), minlength=past.series.max() + 1)
    sums = total(changes**power * weight)
    return np.asarray(np.where(sums > 0, sums, np.nan) / total(weight))


def _scale(past: Past | None, power: int, outcomes: Outcomes, train: Rows, test: Rows) -> Floats:
    assert past  # stored predictions carry their scales, so only a run needs it
    return naive_errors(past, outcomes, train, power)[past.series[test]]


def scaled_errors(past: Past | None, *, pooled: bool, season: int) -> list[Average]:
    if past and pooled:
        past = past._replace(series=np.zeros_like(past.series))

    def scaled(name: str, error: PerRow, power: int, column: str, **about: Any) -> Average:
        measure = over_rows(
            lambda outcomes: ~np.isnan(outcomes.extra[column]),
            lambda outcomes, predicted: error(outcomes, predicted) / outcomes.extra[column],
            name=name,
            label=say(f"forecasts.{name}_label"),
            details=say(f"forecasts.{name}", pooled=pooled, season=season),
            references=(Reference(column, partial(_scale, past, power)),),
            **about,
        )
        if pooled:  # with one scale for all rows, none can be left out alone
            return replace(measure, requires=lambda held: not np.isnan(held.extra[column]).any())
        return measure

    squared = weighted_mean_of(r"(y_i - \hat{y}_i)^2\,/\,q_i")
    return [
        scaled(
            "mase",
            absolute_error,
            1,
            "naive_error",
            equation=weighted_mean_of(rf"{ABSOLUTE}\,/\,d_i"),
        ),
        scaled(
            "rmsse",
            squared_error,
            2,
            "naive_squared_error",
            equation=rf"\sqrt{{{squared}}}",
            finish=np.sqrt,
        ),
    ]


def _symmetric_percentage(outcomes: Outcomes, predicted: Floats) -> Floats:
    size = np.abs(outcomes.observed) + np.abs(predicted)
    return 200 * absolute_error(outcomes, predicted) / np.where(size == 0, 1, size)


MAPE = over_rows(
    lambda outcomes: outcomes.observed != 0,
    lambda outcomes, predicted: 100 * np.abs(1 - predicted / outcomes.observed),
    name="mape",
    label=say("forecasts.mape_label"),
    equation=weighted_mean_of(rf"100\,{ABSOLUTE}\,/\,|y_i|"),
    details=say("forecasts.mape"),
)
SMAPE = Average(
    name="smape",
    label=say("forecasts.smape_label"),
    equation=weighted_mean_of(rf"200\,{ABSOLUTE}\,/\,(|y_i| + |\hat{{y}}_i|)"),
    details=say("forecasts.smape"),
    bounds=(0.0, 200.0),
    numerator=_symmetric_percentage,
)
WAPE = Average(
    name="wape",
    label=say("forecasts.wape_label"),
    equation=rf"100\,\frac{{\sum_i w_i\,{ABSOLUTE}}}{{\sum_i w_i\,|y_i|}}",
    numerator=lambda outcomes, predicted: 100 * absolute_error(outcomes, predicted),
    denominator=lambda outcomes, _: np.abs(outcomes.observed),
    requires=lambda outcomes: bool(outcomes.observed.any()),
)
BIAS = Average(
    name="bias",
    label=say("forecasts.bias_label"),
    equation=weighted_mean_of(r"(\hat{y}_i - y_i)"),
    details=say("forecasts.bias"),
    bounds=(-math.inf, math.inf),
    ideal=0.0,
    numerator=lambda outcomes, predicted: predicted - outcomes.observed,
)
UNSCALED = (MAPE, SMAPE, WAPE, BIAS)

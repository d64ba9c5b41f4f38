"""Measures for forecasts."""

import numpy as np

from nestreport.data.table import Floats, Rows
from nestreport.metrics.measure import Average, Reference
from nestreport.metrics.numeric import absolute_error, weighted_mean_of
from nestreport.metrics.outcomes import Outcomes


def mase(previous_row: Rows | None) -> Average:
    """`previous_row` is the row one period earlier in the same group, or -1."""

    def naive_error(outcomes: Outcomes, train: Rows, test: Rows) -> Floats:
        assert previous_row is not None
        in_training = np.zeros(len(outcomes) + 1, dtype=bool)  # the last serves row -1
        in_training[train] = True
        rows = train[in_training.take(previous_row.take(train))]
        observed = outcomes.observed
        changes = np.abs(observed.take(rows) - observed.take(previous_row.take(rows)))
        error = np.average(changes, weights=outcomes.weight.take(rows)) if len(rows) else np.nan
        return np.full(len(test), error or np.nan)

    return Average(
        name="mase",
        label="mean absolute scaled error",
        equation=weighted_mean_of(r"|y_i - \hat{y}_i|\,/\,d_i"),
        details="In the MASE, d is the mean absolute change from one period to the next in the "
        "row's training set, over all its groups.",
        reference=Reference("naive_error", naive_error),
        numerator=lambda outcomes, predicted: (
            absolute_error(outcomes, predicted) / outcomes.extra["naive_error"]
        ),
        requires=lambda outcomes: not np.isnan(outcomes.extra["naive_error"]).any(),
    )

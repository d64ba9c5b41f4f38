"""Predictions for an outer test set in which one predictor at a time has other rows' values."""

from contextlib import suppress

import numpy as np

from nestreport.data.table import Floats
from nestreport.errors import DataError, FitError
from nestreport.inference.importance import donors
from nestreport.metrics.outputs import blank
from nestreport.models.base import Sample
from nestreport.models.fitted import Fitted, rows_of, with_values
from nestreport.splits.rows import Split


def permuted(fitted: Fitted, sample: Sample, split: Split, times: int) -> dict[str, Floats]:
    """By predictor, (times, rows, …); NaN where the formula cannot take the new combinations."""
    if not times:
        return {}
    learner, test = fitted.model.learner, split.test.rows()
    given = test[donors(learner.study.seed, split.repeat, split.fold, len(test), times)]
    if learner.uses_history:
        rounds, rows, base = list(given), test, sample  # which needs its other rows in place
    else:
        rounds, rows = [given.ravel()], np.arange(given.size)
        base = rows_of(sample, np.tile(test, times))
    found = {}
    for predictor, columns in fitted.candidate.terms.predictors.items():
        changed = (
            with_values(base, rows, {name: sample.table[name].values[one] for name in columns})
            for one in rounds
        )
        found[predictor] = blank(learner.outputs, times, len(test))
        with suppress(DataError, FitError):
            predicted = [fitted.predict(one, rows, split.origin) for one in changed]
            found[predictor] = np.reshape(predicted, found[predictor].shape)
    return found

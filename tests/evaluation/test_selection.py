"""Hand-worked scores and choices."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import nestreport as nr
from nestreport.evaluation.selection import Search, select, summarise
from nestreport.evaluation.tasks import TaskResult
from nestreport.metrics.classes import ERROR_RATE
from nestreport.metrics.numeric import MSE


def search(loss, totals, sizes, aggregation="pooled"):
    """`totals` has each candidate's summed loss on each inner fold."""
    folds = []
    for fold, size in zip(np.transpose(totals), sizes, strict=True):
        sums = np.array([fold, np.full(len(fold), size)], dtype=float)
        folds.append(
            (SimpleNamespace(repeat=0), TaskResult(float(size), True, loss.from_sums(sums), sums))
        )
    return summarise(
        SimpleNamespace(loss=loss, study=SimpleNamespace(aggregation=aggregation)), folds
    )


def choice(found, one_se=False, higher_is_better=False):
    return select(found, range(len(found.scores)), one_se=one_se, higher_is_better=higher_is_better)


def test_error_counts():
    found = search(ERROR_RATE, [(1, 2), (2, 1), (1, 1)], [4, 4])
    assert found.scores.tolist() == [0.375, 0.375, 0.25]
    assert choice(found) == 2


def test_sums_of_squares():
    found = search(MSE, [(8, 2, 5), (4, 4, 4), (2, 4, 4)], [2, 2, 2])
    assert_allclose(found.scores, [2.5, 2, 5 / 3])
    assert choice(found) == 2
    # The best has fold scores 1, 2, 2 and a standard error of 1/3, which reaches the second.
    assert found.standard_errors[2] == pytest.approx(1 / 3)
    assert choice(found, one_se=True) == 1


def test_unequal_folds_are_weighted_only_when_pooled():
    pooled, plain = (search(MSE, [(1, 9)], [1, 3], how) for how in ("pooled", "fold_mean"))
    assert_allclose(pooled, [[2.5], [np.sqrt((1.5**2 + 3 * 0.5**2) / 4)]])
    assert_allclose(plain, [[2], [1]])


def test_ties_go_to_the_earliest_and_failures_never_win():
    def scored(*scores):
        return Search(np.array(scores), np.zeros(len(scores)))

    assert choice(scored(np.nan, 1 + 5e-11, 1)) == 1
    assert choice(scored(1 + 2e-10, 1)) == 1
    assert choice(scored(0.6, 0.9 - 1e-11, 0.9), higher_is_better=True) == 1
    assert choice(scored(np.nan, np.nan)) is None


def test_outer_errors_pool():
    events = [row < errors for errors in (2, 1, 3, 2) for row in range(8)]
    data = pd.DataFrame({"y": events, "fold": np.repeat(range(4), 8)})
    result = nr.Study("y ~ 1", loss="error_rate", outer=nr.Predefined("fold")).run(data)
    assert (8 * result.folds.loss).tolist() == [2, 1, 3, 2]
    assert result.estimate.value == 0.25

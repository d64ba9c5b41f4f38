"""Dealing rows or groups into folds at random."""

import heapq

import numpy as np

from nestreport.data.table import Rows
from nestreport.errors import StudyError, counted
from nestreport.splits.stream import Stream


def shuffled_by_stratum(count: int, strata: Rows | None, stream: Stream) -> Rows:
    order = stream.permutation(count)
    return order if strata is None else order[np.argsort(strata[order], kind="stable")]


def deal_rows(count: int, folds: int, strata: Rows | None, stream: Stream) -> Rows:
    """Each row's fold. Fold sizes differ by at most one, overall and in each stratum."""
    if folds > count:
        raise StudyError(f"has {folds:,} folds but only {counted(count, 'row')}. Use fewer folds.")
    fold_of_row = np.empty(count, dtype=np.intp)
    fold_of_row[shuffled_by_stratum(count, strata, stream)] = np.arange(count) % folds
    return fold_of_row


def renumbered(codes: Rows) -> Rows:
    """Close the gaps among codes, keeping their order."""
    return (np.cumsum(np.bincount(codes) > 0) - 1)[codes]


def deal_groups(groups: Rows, folds: int, strata: Rows | None, stream: Stream) -> Rows:
    """Each row's fold: groups go, large ones first, to the fold that most needs their rows."""
    groups = renumbered(groups)
    sizes = np.bincount(groups)
    if folds > len(sizes):
        raise StudyError(
            f"has {folds:,} folds but only {counted(len(sizes), 'group')}. "
            "Use fewer folds, or `leave_one_group_out`."
        )
    # Blurring the sizes lets seeds and repeats differ even when no two groups are the same size.
    order = np.argsort(-sizes * (1 + 2 * stream.uniform(len(sizes))), kind="stable").tolist()
    if strata is None:
        return _balance_rows(order, sizes, folds)[groups]
    n_strata = strata.max() + 1
    counts = np.bincount(groups * n_strata + strata, minlength=len(sizes) * n_strata)
    return _balance_strata(order, counts.reshape(-1, n_strata), folds)[groups]


def _balance_rows(order: list[int], sizes: Rows, folds: int) -> Rows:
    fold_of_group, size_of_group = [0] * len(order), sizes.tolist()
    loads = [(0, fold) for fold in range(folds)]
    for group in order:
        load, fold = loads[0]
        fold_of_group[group] = fold
        heapq.heapreplace(loads, (load + size_of_group[group], fold))
    return np.array(fold_of_group)


def _balance_strata(order: list[int], counts: Rows, folds: int) -> Rows:
    """Greedily minimise the sum of squares of each fold's share of each stratum."""
    # Whole numbers, so that no platform's rounding can break a tie differently.
    shares = counts * 2**28 // np.maximum(counts.sum(axis=0), 1) + (counts > 0)
    loads = np.zeros((folds, counts.shape[1]), dtype=np.int64)
    fold_of_group = np.empty(len(order), dtype=np.intp)
    for position, group in enumerate(order):
        fold = position if position < folds else (loads @ shares[group]).argmin()
        fold_of_group[group] = fold
        loads[fold] += shares[group]
    return fold_of_group

"""From inner folds' scores to a choice."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from nestreport.data.table import Floats
from nestreport.evaluation.tasks import Job, TaskResult
from nestreport.metrics.measure import Average
from nestreport.metrics.outcomes import Outcomes
from nestreport.splits.rows import Split

TIE = 1e-10  # relative


class Search(NamedTuple):
    """Each searched candidate's inner score and its standard error; NaN if it is ineligible."""

    scores: Floats
    standard_errors: Floats


def summarise(job: Job, folds: Sequence[tuple[Split, TaskResult]]) -> Search:
    """Score within each repeat, then average."""
    repeats = [
        _one_repeat(job, list(same)) for _, same in groupby(folds, lambda fold: fold[0].repeat)
    ]
    scores, standard_errors = np.mean(repeats, axis=0)
    scores[[place for _, result in folds for place in result.failures]] = np.nan
    scores[~np.isfinite(scores)] = np.nan
    return Search(scores, standard_errors)


def _one_repeat(job: Job, folds: list[tuple[Split, TaskResult]]) -> tuple[Floats, Floats]:
    pooled, results = job.study.aggregation == "pooled", [result for _, result in folds]
    defined = [result for result in results if result.defined] or results
    fold_scores = np.array([result.scores for result in defined])
    weights = np.array([result.weight if pooled else 1.0 for result in defined])
    weights /= weights.sum()
    # Not `@`: a candidate's score must not depend on how many others stand beside it.
    mean = (weights[:, None] * fold_scores).sum(axis=0)
    variance = (weights[:, None] * (fold_scores - mean) ** 2).sum(axis=0)
    standard_errors = np.sqrt(variance / (len(defined) - 1 or np.nan))
    if not pooled:
        return mean, standard_errors
    if isinstance(job.loss, Average):
        return job.loss.from_sums(
            np.array([result.sums for result in results]).sum(axis=0)
        ), standard_errors
    held = [job.sample.held_out(split, [job.loss]) for split, _ in folds]
    predicted = np.concatenate([np.asarray(result.predicted) for result in results], axis=1)
    return job.loss.score(Outcomes.join(held), predicted), standard_errors


def select(search: Search, among: range, *, one_se: bool, higher_is_better: bool) -> int | None:
    """The earliest candidate that ties with the best, or is within its standard error."""
    losses = search.scores[among.start : among.stop] * (-1 if higher_is_better else 1)
    if np.isnan(losses).all():
        return None
    best = np.fmin.reduce(losses)
    limit = best + TIE * abs(best)
    if one_se:
        limit += np.nan_to_num(search.standard_errors[among.start + (losses <= limit).argmax()])
    return among.start + int((losses <= limit).argmax())

"""A measure's value over the outer folds."""

from typing import NamedTuple

import numpy as np

from nestreport.data.table import Floats
from nestreport.inference.outer import OuterPredictions
from nestreport.metrics.measure import Measure
from nestreport.record.results import Estimate
from nestreport.spec.study import Aggregation


class Scores(NamedTuple):
    pooled: float
    fold_mean: float
    by_fold: Floats  # NaN where the fold's responses leave the measure undefined
    undefined_folds: int


def scores(outer: OuterPredictions, measure: Measure, name: str) -> Scores:
    """Score within each repeat, then average."""
    predicted = outer.predicted[name][None]
    pooled, means, by_fold, undefined = [], [], [], 0
    for entries, folds in outer.repeats():
        pooled.append(measure.score(outer.outcomes[entries], predicted[:, entries])[0])
        defined = []
        for fold in folds:
            outcomes = outer.outcomes[fold.entries]
            by_fold.append(measure.score(outcomes, predicted[:, fold.entries])[0])
            if measure.is_defined(outcomes):
                defined.append(by_fold[-1])
        undefined += len(folds) - len(defined)
        means.append(np.mean(defined) if defined else np.nan)
    return Scores(float(np.mean(pooled)), float(np.mean(means)), np.array(by_fold), undefined)


def estimate(
    outer: OuterPredictions,
    measure: Measure,
    name: str,
    aggregation: Aggregation,
    confidence: float,
) -> Estimate:
    found = scores(outer, measure, name)
    value = found.pooled if aggregation == "pooled" else found.fold_mean
    return Estimate(
        value=value,
        measure=measure.name,
        aggregation=aggregation,
        pooled=found.pooled,
        fold_mean=found.fold_mean,
        undefined_folds=found.undefined_folds,
        confidence=confidence,
        reason=None if np.isfinite(value) else f"the {measure.label} is undefined or infinite",
    )

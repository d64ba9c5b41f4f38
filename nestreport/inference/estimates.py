"""A measure's value over the outer folds, with an interval matched to the design."""

import math
from typing import Any, NamedTuple

import numpy as np

from nestreport.data.table import Floats
from nestreport.inference.influence import Mean, Scorer
from nestreport.inference.jackknife import clustered, jackknife
from nestreport.inference.outer import OuterPredictions
from nestreport.inference.sampling import FEWEST_UNITS, FITTING_NOISE, Influence, Spread
from nestreport.metrics.measure import Average, Measure, Ranking
from nestreport.record.results import Estimate
from nestreport.spec.study import Aggregation
from nestreport.words import Message, say

_METHOD_OF_UNIT = {
    "row": "row_t",
    "group": "cluster_t",
    "period": "cosine_t",
    "group and period": "two_way_t",
}


class Scores(NamedTuple):
    pooled: float
    fold_mean: float
    by_fold: Floats  # NaN where the fold's responses leave the measure undefined
    undefined_folds: int


class Uncertainty(NamedTuple):
    spread: Spread
    method: str  # a key of `METHODS`
    unit: str


class Scoring:
    """One model's outer predictions under one measure."""

    def __init__(self, outer: OuterPredictions, measure: Measure, name: str) -> None:
        self.outer = outer
        self.scorer = Scorer(measure, outer.outcomes, outer.predicted[name])

    def _blocks(self, aggregation: Aggregation) -> list[list[slice]]:
        return [
            [entries] if aggregation == "pooled" else [fold.entries for fold in folds]
            for entries, folds in self.outer.repeats()
        ]

    def mean(self, aggregation: Aggregation) -> Mean:
        return self.scorer.mean(self._blocks(aggregation))

    def influence(self, mean: Mean, aggregation: Aggregation) -> Influence:
        if mean.influence:
            return mean.influence()
        clusters = clustered(self.outer.sampling)
        return jackknife(self.scorer, self._blocks(aggregation), mean, clusters)


def is_relative(measure: Measure) -> bool:
    """Whether it is a ranking or a ratio, and not a mean of the rows' own losses."""
    return not isinstance(measure, Average) or bool(measure.denominator and not measure.is_mean)


def uncertainty(
    outer: OuterPredictions, measure: Measure, influence: Influence, *, paired: bool = False
) -> Uncertainty | Message:
    """By the method that suits the design and the measure; or why none does."""
    sampling = outer.sampling
    if not isinstance(measure, Average | Ranking):
        sampling = clustered(sampling)
        if len(sampling.cells.codes) >= FEWEST_UNITS and not np.isfinite(influence.values).all():
            return say("estimates.needs_every_unit", measure=measure.label, unit=sampling.unit)
    spread = sampling.spread(influence, relative=paired or is_relative(measure))
    if isinstance(spread, Message):
        return spread
    is_holdout = not sampling.reuse and sampling.periods is None
    method = "holdout_t" if is_holdout else _METHOD_OF_UNIT[sampling.unit]
    return Uncertainty(spread, method, sampling.unit)


def _scores(pooled: Mean, by_fold: Mean) -> Scores:
    undefined = len(by_fold.shares) - np.count_nonzero(by_fold.shares > 0)
    return Scores(pooled.value, by_fold.value, by_fold.by_block, int(undefined))


def scores(outer: OuterPredictions, measure: Measure, name: str) -> Scores:
    """Score within each repeat, then average."""
    scoring = Scoring(outer, measure, name)
    return _scores(scoring.mean("pooled"), scoring.mean("fold_mean"))


def _target(outer: OuterPredictions, measure: Measure, name: str) -> Message:
    sizes = [fold.n_train for fold in outer.folds]
    rows = [min(sizes), max(sizes)] if len(sizes) > 1 else None
    return say("estimates.target", measure=measure.label, model=name, rows=rows)


def estimate(
    outer: OuterPredictions,
    measure: Measure,
    name: str,
    aggregation: Aggregation,
    confidence: float,
) -> Estimate:
    scoring = Scoring(outer, measure, name)
    pooled, by_fold = scoring.mean("pooled"), scoring.mean("fold_mean")
    mean = pooled if aggregation == "pooled" else by_fold
    covers = getattr(measure, "covers", None)

    def interval() -> dict[str, Any]:
        if not math.isfinite(mean.value):
            return {"reason": say("estimates.undefined", measure=measure.label)}
        if not measure.bounds[0] < mean.value < measure.bounds[1]:
            return {"reason": say("estimates.at_bound", measure=measure.label)}
        found = uncertainty(outer, measure, scoring.influence(mean, aggregation))
        if isinstance(found, Message):
            return {"reason": found}
        spread, method, unit = found
        if spread.is_zero(max(abs(mean.value), mean.size)):
            return {"reason": say("estimates.constant", unit=unit, measure=measure.label)}
        if method in ("row_t", "cluster_t"):
            # Rows' losses barely vary under a heavily shrunk fit, but the fit itself still does.
            noise = FITTING_NOISE * mean.size / outer.rows_scored
            spread = Spread(math.hypot(spread.se, noise), spread.df)
        lower, upper = spread.limits(mean.value, confidence, measure.bounds)
        if not math.isfinite(upper - lower):
            return {"reason": say("estimates.unbounded", measure=measure.label)}
        about = {"method": method, "unit": unit, "target": _target(outer, measure, name)}
        return {"lower": lower, "upper": upper, "df": spread.df, **about}

    return Estimate(
        value=mean.value,
        measure=measure.name,
        aggregation=aggregation,
        pooled=pooled.value,
        fold_mean=by_fold.value,
        undefined_folds=_scores(pooled, by_fold).undefined_folds,
        undefined_rows=int((~covers(outer.outcomes)).sum()) if covers else 0,
        confidence=confidence,
        **interval(),
    )

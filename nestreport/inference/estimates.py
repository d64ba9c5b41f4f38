"""A measure's value over the outer folds, with an interval matched to the design."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from nestreport.data.table import Floats
from nestreport.inference.influence import Mean, Scorer
from nestreport.inference.jackknife import clustered, jackknife
from nestreport.inference.outer import OuterPredictions
from nestreport.inference.sampling import (
    FEWEST_UNITS,
    FITTING_NOISE,
    Influence,
    Sampling,
    Spread,
    corrected_t,
)
from nestreport.metrics.measure import Average, Measure, Ranking
from nestreport.record.results import Estimate
from nestreport.spec.study import Aggregation
from nestreport.words import Message, Text, say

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
    observed: Spread
    method: str  # see `methods.py`
    unit: str
    noise: float = 0.0  # under heavy shrinkage the rows' losses barely vary, but the fit does

    @property
    def spread(self) -> Spread:
        return Spread(math.hypot(self.observed.se, self.noise), self.observed.df)


class Scoring:
    """One model's outer predictions under one measure."""

    def __init__(self, outer: OuterPredictions, measure: Measure, name: str) -> None:
        self.outer = outer
        self.name, self.scorer = name, Scorer(measure, outer.outcomes, outer.predicted[name])
        self._means: dict[Aggregation, Mean] = {}

    def _blocks(self, aggregation: Aggregation) -> list[list[slice]]:
        return [
            [entries] if aggregation == "pooled" else [fold.entries for fold in folds]
            for entries, folds in self.outer.repeats()
        ]

    def mean(self, aggregation: Aggregation) -> Mean:
        if aggregation not in self._means:
            self._means[aggregation] = self.scorer.mean(self._blocks(aggregation))
        return self._means[aggregation]

    def scores(self) -> Scores:
        pooled, by_fold = self.mean("pooled"), self.mean("fold_mean")
        undefined = len(by_fold.shares) - np.count_nonzero(by_fold.shares > 0)
        return Scores(pooled.value, by_fold.value, by_fold.by_block, int(undefined))

    def statistic(self, aggregation: Aggregation) -> "Statistic":
        mean = self.mean(aggregation)
        influence = cache(lambda: self.influence(mean, aggregation))
        return Statistic(
            (self.name,), mean.value, mean.size, influence, lambda: self.mean("fold_mean").by_block
        )

    def influence(self, mean: Mean, aggregation: Aggregation) -> Influence:
        if mean.influence:
            return mean.influence()
        clusters = clustered(self.outer.sampling)
        return jackknife(self.scorer, self._blocks(aggregation), mean, clusters)


def is_relative(measure: Measure) -> bool:
    """Whether it is a ranking or a ratio, and not a mean of the rows' own losses."""
    return not isinstance(measure, Average) or bool(measure.denominator and not measure.is_mean)


@dataclass(frozen=True, eq=False)
class Statistic:
    """One model's score, or its difference from another's."""

    models: tuple[str, ...]
    value: float
    size: float  # see `Mean`
    influence: Callable[[], Influence]
    by_fold: Callable[[], Floats]

    def less(self, other: "Statistic") -> "Statistic":
        def influence() -> Influence:
            ours, theirs = self.influence(), other.influence()
            return Influence(ours.values - theirs.values, (ours.leverage + theirs.leverage) / 2)

        return Statistic(
            self.models + other.models,
            self.value - other.value,
            min(self.size, other.size),
            influence,
            lambda: self.by_fold() - other.by_fold(),
        )


def sampling_for(outer: OuterPredictions, measure: Measure) -> Sampling:
    return outer.sampling if isinstance(measure, Average | Ranking) else clustered(outer.sampling)


def by_design(
    outer: OuterPredictions, measure: Measure, influence: Influence, size: float, *, paired: bool
) -> Uncertainty | Message:
    """By the method that suits the design and the measure; or why none does."""
    sampling = sampling_for(outer, measure)
    enough = len(sampling.cells.codes) >= FEWEST_UNITS
    if sampling.merged and enough and not np.isfinite(influence.values).all():
        return say("estimates.needs_every_unit", measure=measure.label, unit=sampling.unit)
    spread = sampling.spread(influence, relative=paired or is_relative(measure))
    if isinstance(spread, Message):
        return spread
    if not sampling.reuse and sampling.periods is None:
        return Uncertainty(spread, "holdout_t", sampling.unit)
    noise = FITTING_NOISE * size / outer.rows_scored
    if sampling.periods is not None or (paired and outer.rules.comparison_method == "format_1"):
        noise = 0.0
    return Uncertainty(spread, _METHOD_OF_UNIT[sampling.unit], sampling.unit, noise)


def uncertainty(
    outer: OuterPredictions, measure: Measure, found: Statistic
) -> Uncertainty | Message:
    """By the study's `confidence_method`; or why that gives none."""
    method = "auto" if outer.is_given else outer.rules.confidence_method
    paired = len(found.models) > 1
    if method == "auto" or (paired and outer.steps is not None):  # `forecast_test` rules there
        return by_design(outer, measure, found.influence(), found.size, paired=paired)
    if method == "corrected_t":
        by_fold = found.by_fold()
        if len(by_fold := by_fold[np.isfinite(by_fold)]) < 2:
            return say("estimates.few_folds", measure=measure.label)
        test_to_train = len(outer.rows) / sum(fold.n_train for fold in outer.folds)
        return Uncertainty(corrected_t(by_fold, test_to_train), method, "fold")
    for one in outer.rules.standard_errors:
        if one.measure == measure.name and set(one.models) == set(found.models):
            return Uncertainty(Spread(one.value, math.inf), method, outer.sampling.unit)
    return say("estimates.not_replicated", measure=measure.label)


def scores(outer: OuterPredictions, measure: Measure, name: str) -> Scores:
    """Score within each repeat, then average."""
    return Scoring(outer, measure, name).scores()


def _target(outer: OuterPredictions, measure: Measure, name: str) -> Message:
    if outer.is_given:
        return say("fixed.target", measure=measure.label, model=name)
    sizes = [fold.n_train for fold in outer.folds]
    rows = [min(sizes), max(sizes)] if len(sizes) > 1 else None
    return say("estimates.target", measure=measure.label, model=name, rows=rows)


def unknown(measure: Measure, aggregation: Aggregation, confidence: float, why: Text) -> Estimate:
    return Estimate(
        value=None, measure=measure.name, aggregation=aggregation, confidence=confidence, reason=why
    )


def _unscored(outer: OuterPredictions, measure: Measure, name: str) -> int:
    if not (isinstance(measure, Average) and measure.is_mean and measure.denominator):
        return 0
    return int((measure.denominator(outer.outcomes, outer.predicted[name][None]) == 0).sum())


def estimate(
    outer: OuterPredictions,
    measure: Measure,
    name: str,
    aggregation: Aggregation,
    confidence: float,
) -> Estimate:
    if not outer.can_score(measure, name):
        why = say("fixed.ranks_only", measure=measure.label)
        return unknown(measure, aggregation, confidence, why)
    offered, outer = outer.rows_scored, outer.about(measure, name)
    if not outer.folds:
        return unknown(measure, aggregation, confidence, say("fixed.no_rows"))
    scoring = Scoring(outer, measure, name)
    mean, both = scoring.statistic(aggregation), scoring.scores()

    def interval() -> dict[str, Any]:
        if not math.isfinite(mean.value):
            return {
                "reason": measure.undefined or say("estimates.undefined", measure=measure.label)
            }
        if not measure.bounds[0] < mean.value < measure.bounds[1]:
            return {"reason": say("estimates.at_bound", measure=measure.label)}
        found = uncertainty(outer, measure, mean)
        if isinstance(found, Message):
            return {"reason": found}
        spread, method, unit = found.spread, found.method, found.unit
        if found.observed.is_zero(max(abs(mean.value), mean.size)):
            return {"reason": say("estimates.constant", unit=unit, measure=measure.label)}
        if method == outer.rules.confidence_method:  # as published: symmetric, then cut
            lower, upper = np.clip(spread.limits(mean.value, confidence), *measure.bounds).tolist()
        else:
            lower, upper = spread.limits(mean.value, confidence, measure.bounds)
        if not math.isfinite(upper - lower):
            return {"reason": say("estimates.unbounded", measure=measure.label)}
        about = {"method": method, "unit": unit, "target": _target(outer, measure, name)}
        return {"lower": lower, "upper": upper, "df": spread.df, **about}

    return Estimate(
        value=mean.value,
        measure=measure.name,
        aggregation=aggregation,
        pooled=both.pooled,
        fold_mean=both.fold_mean,
        undefined_folds=both.undefined_folds,
        undefined_rows=_unscored(outer, measure, name),
        rows_left_out=offered - outer.rows_scored,
        confidence=confidence,
        **interval(),
    )

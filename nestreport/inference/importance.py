"""Permutation importance: a paired difference in the loss, over the outer test rows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from nestreport.data.table import Floats, Rows
from nestreport.inference.estimates import Scoring, by_design
from nestreport.inference.outer import OuterPredictions
from nestreport.inference.sampling import Influence
from nestreport.metrics.measure import Measure
from nestreport.record.base import PROCEDURE
from nestreport.record.drivers import Importance
from nestreport.spec.study import StudySpec
from nestreport.splits.stream import Stream
from nestreport.words import Message

_MOST_PERMUTATIONS = 10
_PERMUTED_ROWS = 20_000  # past which a second permutation adds little


def permutations(entries: int) -> int:
    """How often each test set is permuted, given the rows of all of them."""
    return min(max(_PERMUTED_ROWS // entries, 1), _MOST_PERMUTATIONS)


def donors(seed: int, repeat: int, fold: int, rows: int, times: int) -> Rows:
    """For each permutation, the test row whose value each one gets. It is never its own."""
    stream = Stream(str(seed)).child(f"importance/{repeat}/{fold}")
    found = np.empty((times, rows), np.intp)
    for time, given in enumerate(found):
        order = stream.child(time).permutation(rows)
        given[order] = np.roll(order, 1)
    return found


def importance(
    outer: OuterPredictions, study: StudySpec, loss: Measure, folds: Sequence[Mapping[str, Floats]]
) -> list[Importance]:
    """`folds` holds each outer fold's permuted predictions, for the predictors that it used."""
    aggregation, times = study.aggregation or "pooled", permutations(len(outer.rows))
    original, sign = outer.predicted[PROCEDURE], -1 if loss.higher_is_better else 1
    given = np.hstack(
        [
            at.start + donors(study.seed, fold.repeat, fold.fold, at.stop - at.start, times)
            for fold in outer.folds
            for at in [fold.entries]
        ]
    )

    def scored(predicted: Floats) -> tuple[float, Influence]:
        scoring = Scoring(replace(outer, predicted={PROCEDURE: predicted}), loss, PROCEDURE)
        mean = scoring.mean(aggregation)
        return mean.value, scoring.influence(mean, aggregation)

    before, on_before = scored(original)

    def of(predictor: str) -> Importance:
        predicted = np.repeat(original[None], times, axis=0)
        for fold, found in zip(outer.folds, folds, strict=True):
            if predictor in found:
                predicted[:, fold.entries] = found[predictor]
        if not np.isfinite(predicted).all():
            return Importance(predictor=predictor, value=None)
        if np.allclose(predicted, original, rtol=1e-12, atol=0):
            return Importance(predictor=predictor, value=0.0, lower=0.0, upper=0.0)
        value, pulls = 0.0, np.zeros_like(on_before.values)
        for one, donor in zip(predicted, given, strict=True):
            after, on_after = scored(one)
            value += sign * (after - before) / times
            pulls += (pull := (on_after.values - on_before.values) / times)
            if len(pull) == len(donor):
                pulls[donor] += pull  # a row counts twice: it also lends its value to another
        error = by_design(outer, loss, Influence(pulls, on_before.leverage), 0.0, paired=True)
        if isinstance(error, Message) or not math.isfinite(value):
            return Importance(predictor=predictor, value=value)
        lower, upper = error.spread.limits(value, study.confidence)
        return Importance(predictor=predictor, value=value, lower=lower, upper=upper)

    results = map(of, dict.fromkeys(name for found in folds for name in found))
    return sorted(results, key=lambda one: math.inf if one.value is None else -one.value)

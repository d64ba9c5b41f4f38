"""Calibration slope, intercept and actual/expected, with intervals matched to the design."""

import math

import numpy as np

from nestreport.data.table import Floats, Rows
from nestreport.families.target import BOUNDS, Link, Target
from nestreport.inference.outer import OuterPredictions
from nestreport.inference.parts import Parts, Statistics
from nestreport.inference.sampling import ROUNDING, UNBOUNDED, Influence
from nestreport.metrics.classes import SMALLEST_PROBABILITY
from nestreport.record.base import NO_PREDICTORS, PROCEDURE, Interval
from nestreport.record.diagnostics import Calibration
from nestreport.spec.study import StudySpec

MOST_STEPS = 60


def _linear(link: Link, mean: Floats) -> Floats:
    if link == "logit":
        mean = np.clip(mean, SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
        return np.log(mean / (1 - mean))
    return np.log(mean) if link == "log" else mean


def _mean_and_variance(link: Link, linear: Floats) -> tuple[Floats, Floats | float]:
    if link == "identity":
        return linear, 1.0
    if link == "log":
        mean = np.exp(linear)
        return mean, mean
    mean = 1 / (1 + np.exp(-linear))
    return mean, mean * (1 - mean)


def _recalibrate(
    target: Target, known: Floats, linear: Floats, parts: Parts, *, slope: bool
) -> Statistics:
    """Regress the response on the linear predictor: for its slope, or with that held at 1.

    Newton's method, with long steps shortened so that each one lowers the deviance. NaN where
    there is no finite answer, as when the predictions separate the classes.
    """
    fitted, value = linear, np.full(len(parts), float(slope))
    for _ in range(MOST_STEPS):
        mean, variance = _mean_and_variance(target.link, fitted)
        residual, curvature = known * (target.observed - mean), known * variance
        total = parts.total(curvature)
        change = parts.by_entry(step := parts.total(residual) / total)
        if slope:
            centred = linear - parts.by_entry(parts.total(curvature * linear) / total)
            total = parts.total(curvature * centred * centred)
            step = parts.total(residual * centred) / total
            change = change + parts.by_entry(step) * centred
        longest = parts.largest(np.abs(change))
        # The last step leaves about its square.
        moving = np.isfinite(longest) & (longest >= 1e-4) & (target.link != "identity")
        if not moving.any():
            break
        damping = np.where(longest < 1, 1, np.log1p(longest) / longest) * moving
        fitted, value = fitted + parts.by_entry(damping) * change, value + damping * step
    residual -= curvature * change
    pull = (residual * centred if slope else residual) / parts.by_entry(total)
    leverage = target.weight / parts.by_entry(parts.total(target.weight))
    values = np.where(np.isfinite(longest) & ~moving, value + step, np.nan)
    return Statistics(values, Influence(pull, leverage))


def calibration_statistics(target: Target, parts: Parts) -> list[Statistics]:
    """In each part, the slope, the intercept and actual/expected, where each applies."""
    linear = _linear(target.link, target.predicted)
    actual, on_actual, known = parts.observed(target)
    varies = parts.largest(linear) + parts.largest(-linear) > ROUNDING * parts.largest(abs(linear))
    slopes, on_slopes = _recalibrate(target, known, linear, parts, slope=True)
    intercept = ratio = Statistics(np.full(len(parts), np.nan), None)
    if target.link != "log":
        intercept = _recalibrate(target, known, linear, parts, slope=False)
    if target.link != "identity":
        expected, on_expected = parts.mean(target.predicted, target.weight)
        ratios = np.where((expected > 0) & np.isfinite(actual), actual / expected, np.nan)
        pull = on_actual.values - parts.by_entry(ratios) * on_expected.values
        ratio = Statistics(ratios, Influence(pull / parts.by_entry(expected), on_expected.leverage))
    return [Statistics(np.where(varies, slopes, np.nan), on_slopes), intercept, ratio]


def _varies_only_by_refitting(outer: OuterPredictions, name: str, target: Target) -> bool:
    """Whether each fit predicts one value, and not because its test rows are alike.

    A training mean is low just where its test fold's is high, so the slope would be about 1 − K.
    """
    if not outer.folds[1:] or name in outer.unfitted:
        return False
    starts = [fold.entries.start for fold in outer.folds]

    def spread(values: Floats | Rows) -> float:
        return float(
            (np.maximum.reduceat(values, starts) - np.minimum.reduceat(values, starts)).max()
        )

    if spread(target.predicted) > ROUNDING * np.abs(target.predicted).max():
        return False
    # A flat forecast is still a forecast, and so is one value for one group.
    if outer.sampling.periods is None and spread(outer.sampling.cells.of_entry):
        return True
    null = outer.predicted.get(NO_PREDICTORS)
    return null is not None and np.allclose(null, outer.predicted[name], rtol=1e-9, atol=0)


@np.errstate(all="ignore")
def calibration(
    outer: OuterPredictions, study: StudySpec, name: str = PROCEDURE
) -> list[Calibration]:
    """Without curves: one, or one for each class. A score has none."""

    def interval(found: Statistics, bounds: tuple[float, float] = UNBOUNDED) -> Interval | None:
        if not found.influence or math.isnan(value := found.values.item()):
            return None
        return outer.sampling.interval(value, found.influence, study.confidence, bounds)

    found = []
    for target in [] if name in outer.ranks_only else outer.targets(study, name):
        slope, intercept, ratio = calibration_statistics(target, Parts(np.array([len(outer.rows)])))
        found.append(
            Calibration(
                outcome=target.outcome,
                risk_time=max(study.risk_times, default=None),
                slope=None if _varies_only_by_refitting(outer, name, target) else interval(slope),
                intercept=interval(intercept),
                actual_to_expected=interval(ratio, BOUNDS["log"]),
            )
        )
    return found

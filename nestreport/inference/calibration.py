"""Calibration slope, intercept and actual/expected, with intervals matched to the design."""

import math

import numpy as np

from nestreport.data.table import Floats, Rows
from nestreport.families.target import BOUNDS, Link, Target
from nestreport.inference.outer import OuterPredictions
from nestreport.inference.sampling import ROUNDING, UNBOUNDED, Influence
from nestreport.metrics.classes import SMALLEST_PROBABILITY
from nestreport.record.base import NO_PREDICTORS, PROCEDURE, Interval
from nestreport.record.diagnostics import Calibration
from nestreport.spec.study import StudySpec

Statistic = tuple[float, Influence]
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


def _recalibrate(target: Target, linear: Floats, *, slope: bool) -> Statistic | None:
    """Regress the response on the linear predictor: for its slope, or with that held at 1.

    Newton's method, with long steps shortened so that each one lowers the deviance. None where
    there is no finite answer, as when the predictions separate the classes.
    """
    fitted, value = linear, float(slope)
    for _ in range(MOST_STEPS):
        mean, variance = _mean_and_variance(target.link, fitted)
        residual, curvature = target.known * (target.observed - mean), target.known * variance
        total = curvature.sum()
        step = change = residual.sum() / total
        if slope:
            centred = linear - curvature @ linear / total
            total = (curvature * centred) @ centred
            step = residual @ centred / total
            change = change + step * centred
        longest = float(np.abs(change).max())
        if not math.isfinite(longest):
            return None
        if target.link == "identity" or longest < 1e-4:  # the last step leaves about its square
            residual -= curvature * change
            pull = residual * centred if slope else residual
            return value + step, Influence(pull / total, target.weight / target.weight.sum())
        damping = 1.0 if longest < 1 else math.log1p(longest) / longest
        fitted, value = fitted + damping * change, value + damping * step
    return None


def _actual_to_expected(target: Target) -> Statistic | None:
    (actual, on_actual), (expected, on_expected) = target.mean_observed(), target.mean_predicted()
    if not (expected > 0 and math.isfinite(actual)):
        return None
    ratio = actual / expected
    values = (on_actual.values - ratio * on_expected.values) / expected
    return ratio, Influence(values, on_expected.leverage)


def calibration_statistics(target: Target) -> list[Statistic | None]:
    """The slope, the intercept and actual/expected, where each applies."""
    linear = _linear(target.link, target.predicted)
    varies = np.ptp(linear) > ROUNDING * np.abs(linear).max()
    return [
        _recalibrate(target, linear, slope=True) if varies else None,
        _recalibrate(target, linear, slope=False) if target.link != "log" else None,
        _actual_to_expected(target) if target.link != "identity" else None,
    ]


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

    def interval(
        found: Statistic | None, bounds: tuple[float, float] = UNBOUNDED
    ) -> Interval | None:
        return outer.sampling.interval(*found, study.confidence, bounds) if found else None

    found = []
    for target in [] if name in outer.ranks_only else outer.targets(study, name):
        slope, intercept, ratio = calibration_statistics(target)
        if _varies_only_by_refitting(outer, name, target):
            slope = None
        found.append(
            Calibration(
                outcome=target.outcome,
                risk_time=max(study.risk_times, default=None),
                slope=interval(slope),
                intercept=interval(intercept),
                actual_to_expected=interval(ratio, BOUNDS["log"]),
            )
        )
    return found

"""The curves and tables that describe one target's predictions."""

import numpy as np

from nestreport.data.table import Floats, Rows
from nestreport.families.target import BOUNDS, Target
from nestreport.metrics.classes import TIE, above
from nestreport.record.diagnostics import NetBenefit, Point, Threshold

MOST_POINTS = 200
SPAN = 2 / 3  # of the weight, in each local fit of the calibration curve


def _points(x: Floats, y: Floats) -> list[Point]:
    return [Point(x=a, y=b) for a, b in zip(x.tolist(), y.tolist(), strict=True)]


def _ranks(predicted: Floats) -> Rows:
    """Each prediction's position among the distinct ones; rounding does not break a tie."""
    values, position = np.unique(predicted, return_inverse=True)
    distinct = np.diff(values) > TIE * np.abs(values[1:])
    return np.concatenate([[0], distinct.cumsum()])[position]


def quantile_bins(predicted: Floats, weight: Floats, bins: int) -> Rows:
    """Up to `bins` bins of about equal weight, from low to high, that never part a tie."""
    ranks = _ranks(predicted)
    mass = np.bincount(ranks, weight)
    middles = (mass.cumsum() - mass / 2) / mass.sum()
    wanted = np.minimum(middles * bins + 1e-9, bins - 1).astype(np.intp)
    return np.unique(wanted, return_inverse=True)[1][ranks]


def weighted_quantiles(values: Floats, weight: Floats, shares: list[float]) -> Floats:
    return np.quantile(values, shares, weights=weight, method="inverted_cdf")


def _cubed(values: Floats) -> Floats:
    return values * values * values  # far faster than a power


def calibration_curve(target: Target) -> list[Point]:
    """Local linear regression of observed on predicted: lowess without its robustness steps."""
    known = target[np.flatnonzero(target.known > 0)]
    weight = target.known[target.known > 0]
    if not len(weight):
        return []
    bins = quantile_bins(known.predicted, weight, 5 * MOST_POINTS)
    mass = np.bincount(bins, weight).astype(np.float64)
    if len(mass) < 5:
        return []
    x, y = (np.bincount(bins, weight * v) / mass for v in (known.predicted, known.observed))
    low, high = weighted_quantiles(x, mass, [0.005, 0.995])
    grid = np.linspace(low, high, 50)
    offsets = x - grid[:, None]
    distance = np.abs(offsets)
    nearest = np.argsort(distance, kind="stable")  # each row falls, then rises: one merge
    within = mass[nearest].cumsum(axis=1)
    lines, last = np.arange(len(grid)), (within / within[:, -1:] >= SPAN).argmax(axis=1)
    reach = distance[lines, nearest[lines, last]]
    local = mass * _cubed(np.maximum(1 - _cubed(distance / reach[:, None]), 0))
    local /= local.sum(axis=1, keepdims=True)
    centre = (local * offsets).sum(axis=1)
    centred = offsets - centre[:, None]
    variance = (local * centred**2).sum(axis=1)
    slope = np.where(variance > TIE * reach**2, (local * centred) @ y / variance, 0)
    smooth = np.clip(local @ y - slope * centre, *BOUNDS[target.link])
    return _points(grid[np.isfinite(smooth)], smooth[np.isfinite(smooth)])


def _accumulate(ranks: Rows, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The shares of two totals that the lowest ranks hold, from (0, 0) to (1, 1)."""
    first, second = (np.concatenate([[0], np.bincount(ranks, v).cumsum()]) for v in (x, y))
    return first / first[-1], second / second[-1]


def _thinned(x: Floats, y: Floats) -> list[Point]:
    """The corners on each side of evenly spaced marks along a rising curve."""
    if not np.isfinite(x + y).all():
        return []
    after = np.searchsorted(x + y, np.linspace(0, 2, MOST_POINTS // 2)[1:])
    kept = np.unique([0, *after, *(after - 1), len(x) - 1])
    return _points(x, y) if len(x) <= MOST_POINTS else _points(x[kept], y[kept])


def _cases_and_controls(target: Target) -> tuple[Floats, Floats]:
    return target.known * target.observed, target.known * (1 - target.observed)


def roc(target: Target) -> list[Point]:
    cases, controls = _cases_and_controls(target)
    return _thinned(*_accumulate(_ranks(-target.predicted), controls, cases))


def lorenz(target: Target) -> tuple[list[Point], float]:
    """The share of the outcome against the share of exposure, lowest rates first; and the Gini."""
    x, y = _accumulate(_ranks(target.predicted), target.weight, target.weight * target.observed)
    return _thinned(x, y), float(1 - 2 * np.trapezoid(y, x))


def _confusion(target: Target, thresholds: list[float]) -> list[tuple[float, Floats]]:
    """True and false positives, then false and true negatives, as shares of the weight."""
    classes = np.array(_cases_and_controls(target)) / target.known.sum()
    flags = ((threshold, above(target.predicted, threshold)) for threshold in thresholds)
    return [(at, np.concatenate([classes @ flag, classes @ ~flag])) for at, flag in flags]


def at_thresholds(target: Target, thresholds: list[float]) -> list[Threshold]:
    return [
        Threshold(
            threshold=threshold,
            sensitivity=tp / (tp + fn),
            specificity=tn / (tn + fp),
            positive_predictive_value=tp / (tp + fp),
            negative_predictive_value=tn / (tn + fn),
        )
        for threshold, (tp, fp, fn, tn) in _confusion(target, thresholds)
    ]


def decision_curve(target: Target, thresholds: list[float]) -> list[NetBenefit]:
    grid = sorted({*(percent / 100 for percent in range(1, 100)), *thresholds})
    return [
        NetBenefit(
            threshold=at,
            model=tp - fp * at / (1 - at),
            treat_all=tp + fn - (fp + tn) * at / (1 - at),
        )
        for at, (tp, fp, fn, tn) in _confusion(target, grid)
    ]


def residual_histogram(target: Target) -> list[Point]:
    residuals = target.observed - target.predicted
    if not np.ptp(residuals) > 1e-9 * np.abs(residuals).max():
        return []
    bins = int(np.clip(np.sqrt(len(residuals)), 5, 40))
    mass, edges = np.histogram(residuals, bins, weights=target.weight)
    return _points((edges[:-1] + edges[1:]) / 2, mass / mass.sum())

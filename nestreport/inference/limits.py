"""Prediction limits: a prediction, plus and minus a quantile of held-out absolute errors."""

import math
from collections.abc import Sequence

import numpy as np

from nestreport.data.table import Floats, Rows
from nestreport.families.catalogue import family_of
from nestreport.formula.inverse import Inverse
from nestreport.record.model import Limits
from nestreport.spec.study import StudySpec
from nestreport.splits.layout import Coded

ENOUGH = 19  # errors for one step: the fewest that give a 95% limit
_ROUNDING = 1e-9  # so that 20 × 0.95 is 19


def fewest_errors(level: float) -> int:
    return max(math.ceil(level / (1 - level) - _ROUNDING), 1)


def half_width(errors: Floats, weights: Floats, level: float) -> float:
    """The ⌈(n + 1) level⌉-th smallest of n errors, each counted by its weight over their mean."""
    if len(errors) < fewest_errors(level):
        return math.nan
    order = np.argsort(errors, kind="stable")
    ranks = np.cumsum(weights[order] / weights.mean())
    place = np.searchsorted(ranks, (len(errors) + 1) * level * (1 - _ROUNDING))
    return float(errors[order[min(int(place), len(errors) - 1)]])


def half_widths(errors: Floats, weights: Floats, steps: Rows, levels: Sequence[float]) -> Floats:
    """By level, and by step from 1. A step with too few errors is joined by its neighbours'."""
    order, last = np.argsort(steps, kind="stable"), steps.max(initial=1)
    starts = np.searchsorted(steps[order], np.arange(1, last + 2))
    found, reach = np.empty((len(levels), last)), np.arange(last)
    for step in range(last):
        low, high = starts[np.maximum(step - reach, 0)], starts[np.minimum(step + 1 + reach, last)]
        for at, level in enumerate(levels):
            least = np.searchsorted(high - low, max(ENOUGH, fewest_errors(level))).clip(0, last - 1)
            near = order[low[least] : high[least]]
            found[at, step] = half_width(errors[near], weights[near], level)
    return np.maximum.accumulate(found)  # a higher level may have drawn on other steps


def scales_of(limits: Limits, series: Coded | None, rows: Rows) -> Floats:
    if not series or not limits.scales:
        return np.ones(len(rows))
    usual = np.mean(list(limits.scales.values()))
    known = [limits.scales.get(label, usual) for label in series.labels]
    return np.array([*known, usual])[series.codes[rows]]


def with_limits(
    predicted: Floats, limits: Limits, study: StudySpec, steps: Rows, scales: Floats
) -> Floats:
    """All of the study's outputs. A step beyond those that the errors came from has no limits."""
    widths = np.array([[*by_step, None] for by_step in limits.half_widths], dtype=float)
    half = widths[:, (steps - 1).clip(0, widths.shape[1] - 1)] * scales
    lower = np.maximum(predicted - half, 0 if family_of(study).link == "log" else -np.inf)
    pairs = zip(lower, predicted + half, strict=True)
    return np.column_stack([predicted, *(side for pair in pairs for side in pair)])


def transformed_back(predicted: Floats, back: Inverse) -> Floats:
    """With any limits, which a decreasing transformation would swap."""
    found = np.array(back(predicted))
    if found.ndim > 1:
        lower, upper = found[:, 1::2], found[:, 2::2]
        lower[:], upper[:] = np.minimum(lower, upper), np.maximum(lower, upper)
    return found

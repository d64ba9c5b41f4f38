"""Reasons to doubt the estimate, its interval, or the model's use."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from nestreport.checks.evidence import Evidence
from nestreport.checks.rule import (
    Finding,
    check,
    not_applicable,
    warn_if,
)
from nestreport.checks.size import scarce_events
from nestreport.data.table import Floats, Rows
from nestreport.metrics.measure import Ranking
from nestreport.record.base import Interval
from nestreport.record.diagnostics import Calibration
from nestreport.words import Message, say

POOLING_GAP = 0.02
SLOPE_MARGIN, RATIO_MARGIN = 0.2, 0.1
BIAS_MARGIN = 0.2  # standard deviations of the response
SURPRISING = 5  # expected events, of which none comes by chance less than 1% of the time
FEW_ROWS, ROWS_AN_EVENT = 5, 4
TIMES_NORMAL, SMALLEST_SHARE = 1.35, 0.1  # how much of the loss a few units may hold
FEWEST_PERIODS = 8
LOSS_AUTOCORRELATION, ERROR_AUTOCORRELATION = 0.55, 0.65
BEYOND_CHANCE = 3.0  # standard errors
MOST_NOISE = 0.4  # correcting for more would magnify chance


@check
def pooling(found: Evidence) -> Finding:
    rankings = [  # on the AUC's scale, where Gini's gap is twice as wide
        (gap / (measure.bounds[1] - measure.bounds[0]), measure, one)
        for measure, one in found.performance.metrics.values()
        if isinstance(measure, Ranking) and not measure.is_maximum and one.pooled is not None
        for gap in [math.inf if one.fold_mean is None else abs(one.pooled - one.fold_mean)]
    ]
    if not rankings or not found.splits.are_made:
        return not_applicable()
    gap, measure, one = max(rankings, key=lambda found: (found[0] > POOLING_GAP, found[1].name))
    return warn_if(
        gap > POOLING_GAP,
        measure=measure.label,
        pooled=one.pooled,
        fold_mean=one.fold_mean,
        folds=len(found.splits.outer),
    )


class Departure(NamedTuple):
    is_fault: bool
    size: float
    text: Message


def departure(found: Interval | None, margin: float, **about: object) -> Departure | None:
    if not found or found.value is None:
        return None
    size = abs(found.value - 1) / margin
    is_clear = (
        found.lower is not None and found.upper is not None and not found.lower <= 1 <= found.upper
    )
    return Departure(size > 1 and is_clear, size, say("checks.departure", **vars(found), **about))


def _in_the_large(found: Evidence, one: Calibration, **about: object) -> Departure | None:
    """Whether the predictions are right on average."""
    performance, ratio, bias = found.performance, one.actual_to_expected, one.intercept
    if ratio is None and bias and bias.value is not None:
        margin = BIAS_MARGIN * float(np.std(performance.outcomes.observed))
        is_clear = (bias.lower or 0) * (bias.upper or 0) > 0
        text = say("checks.bias", confidence=found.study.confidence, **vars(bias))
        return Departure(is_clear and abs(bias.value) > margin, 0, text)
    # A ratio of 0 has no interval to show that it is far from 1.
    is_zero = ratio and ratio.value == 0 and one is performance.calibration[0] and not one.outcome
    if is_zero and (expected := float(performance.predicted.sum())) >= SURPRISING:
        return Departure(True, 0, say("checks.no_events", expected=expected))
    return departure(ratio, RATIO_MARGIN, is_slope=False, **about)


@check
def calibration(found: Evidence) -> Finding:
    """The worst slope, and the worst level unless fitting to rows like these nearly ensures it."""
    slopes, study = [], found.study
    levels: list[Departure | None] = []
    for one in found.performance.calibration:
        time = bool(study.risk_times[1:]) and one.risk_time
        about = {"confidence": study.confidence, "outcome": one.outcome, "time": time}
        about |= {"unit": study.time_unit} if time else {}
        slopes.append(departure(one.slope, SLOPE_MARGIN, is_slope=True, **about))
        if found.performance.is_given or (found.family.link == "log" and not levels):
            levels.append(_in_the_large(found, one, **about))
    shown = [
        one
        for kind in (slopes, levels)
        for one in sorted(filter(None, kind), key=lambda one: one[:2])[-1:]
    ]
    if not shown:
        return not_applicable()
    return warn_if(any(one.is_fault for one in shown), departures=[one.text for one in shown])


@check
def certain_misses(found: Evidence) -> Finding:
    """One such row, as from a probability rounded to 0, can decide the log loss and the slope."""
    if not (counts := found.performance.certain_misses):
        return not_applicable()
    missed = {name: rows for name, rows in counts.items() if rows}
    return warn_if(missed, missed=missed)


@check
def no_skill(found: Evidence) -> Finding:
    """Against the best benchmark in the loss, and against each score in a measure that it has."""
    performance = found.performance
    sign = 1 if performance.loss.higher_is_better else -1
    known = [one for one in performance.comparisons if one.difference is not None]
    rivals = sorted(known, key=lambda one: sign * (one.difference or 0))[:1]
    rivals += performance.with_scores
    if not rivals:
        return not_applicable(comparison=None)
    best = next((one for one in rivals if one.verdict not in ("better", "not tested")), rivals[0])
    if best.verdict == "not tested":
        return not_applicable(comparison=vars(best)["sentence"])
    return warn_if(best.verdict != "better", comparison=vars(best)["sentence"])


def _allowed_share(few: int, units: int) -> float:
    """Some multiple of what the largest `few` would hold if losses were squared normal errors."""
    expected = np.square(ndtri((np.arange(few) + 0.5) / (2 * units))).sum() / units
    return max(TIMES_NORMAL * float(expected), SMALLEST_SHARE)


@check
def dominated(found: Evidence) -> Finding:
    performance, layout = found.performance, found.data.sample.layout
    rows, losses = performance.rows, performance.losses
    if losses is None:
        return not_applicable(loss=performance.loss.label)
    if not (total := losses.sum()) > 0:
        return not_applicable()
    by_row = np.bincount(rows, losses)[np.bincount(rows) > 0]
    few = min(FEW_ROWS, len(by_row) // 20 or 1)
    share = np.partition(by_row, -few)[-few:].sum() / total
    fault = share > _allowed_share(few, len(by_row))
    if fault and (scarce := scarce_events(found)):  # rare events rightly bear most of the loss
        bearers = ROWS_AN_EVENT * scarce[1][np.unique(rows)].sum()
        fault = share > _allowed_share(few, max(int(bearers), few))
    worst_units = []
    for name, coded in (found.study.group, layout.groups), (found.study.time, layout.periods):
        if not coded:
            continue
        codes = coded.codes[rows]
        shares, sizes = np.bincount(codes, losses) / total, np.bincount(codes) / len(rows)
        at, units = shares.argmax(), int(np.count_nonzero(sizes))
        dominates = shares[at] > max(_allowed_share(1, units), 2 * sizes[at])
        fault |= dominates
        which = (
            say("checks.named_unit", column=name, label=coded.labels[at])
            if dominates
            else say("checks.worst_unit", column=name)
        )
        worst_units.append((which, shares[at], sizes[at]))
    return warn_if(fault, worst=few, rows=len(by_row), share=share, units=worst_units)


def _autocorrelation(codes: Rows, values: Floats) -> float:
    """Of the periods' totals, at lag one and about zero."""
    totals = np.bincount(codes, values)[np.bincount(codes) > 0]
    return float(totals[1:] @ totals[:-1] / (totals @ totals or np.inf))


def _persistence(codes: Rows, errors: Floats) -> float:
    """The autocorrelation about zero of what a period's errors share, less its rows' own noise."""
    tested = (sizes := np.bincount(codes)) > 0
    sizes, totals = sizes[tested], np.bincount(codes, errors)[tested]
    within = np.bincount(codes, errors**2)[tested] * sizes - totals**2
    noise, squares = (within / np.maximum(sizes - 1, 1)).sum(), totals @ totals
    lasting = squares - np.mean(np.diff(totals) ** 2) * len(totals) / 2
    shared = max(squares - noise, (1 - MOST_NOISE) * squares)
    return float(np.clip(lasting / (shared or np.inf), -1, 1))


@check
def serial_losses(found: Evidence) -> Finding:
    performance, periods = found.performance, found.data.sample.layout.periods
    if not periods or performance.influence is None:
        return not_applicable()
    codes = periods.codes[performance.rows]
    if (count := int(np.count_nonzero(np.bincount(codes)))) < FEWEST_PERIODS:
        return not_applicable(periods=count)
    of_losses = _autocorrelation(codes, performance.influence)
    fault, of_errors = of_losses > LOSS_AUTOCORRELATION, None
    # In a short series, lasting errors show far more surely than the lasting losses they cause.
    if performance.errors is not None:
        of_errors = _persistence(codes, performance.errors)
        fault |= of_errors > max(ERROR_AUTOCORRELATION, BEYOND_CHANCE / count**0.5)
    return warn_if(fault, periods=count, of_losses=of_losses, of_errors=of_errors)

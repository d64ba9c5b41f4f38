"""Reasons to doubt the estimate, its interval, or the model's use."""

import math
from functools import partial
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
from nestreport.record.base import PROCEDURE, Interval
from nestreport.words import Message, say

POOLING_GAP = 0.02
SLOPE_MARGIN, RATIO_MARGIN = 0.2, 0.1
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
    if not rankings:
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


@check
def calibration(found: Evidence) -> Finding:
    every, judged = (
        found.performance.calibration,
        partial(departure, confidence=found.study.confidence),
    )
    several = bool(found.study.risk_times[1:])
    slopes = [
        judged(
            one.slope,
            SLOPE_MARGIN,
            is_slope=True,
            outcome=one.outcome,
            time=several and one.risk_time,
        )
        for one in every
    ]
    shown = sorted(filter(None, slopes), key=lambda one: one[:2])[-1:]
    if found.family.link == "log":
        ratio = judged(every[0].actual_to_expected, RATIO_MARGIN, is_slope=False, outcome=None)
        shown += filter(None, [ratio])
    if not shown:
        return not_applicable()
    return warn_if(any(one.is_fault for one in shown), departures=[one.text for one in shown])


@check
def no_skill(found: Evidence) -> Finding:
    performance = found.performance
    sign = -1 if performance.loss.higher_is_better else 1
    rivals = [
        (-sign * one.difference, one)
        for one in performance.comparisons
        if one.first == PROCEDURE and one.difference is not None
    ]
    if not rivals:
        return not_applicable(comparison=None)
    _, best = min(rivals, key=lambda rival: rival[0])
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

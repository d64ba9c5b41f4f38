"""Discrimination and calibration in each held-out group, and how they vary from one to the next."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from nestreport.data.table import Floats, Rows
from nestreport.families.measures import pooled_rankings
from nestreport.families.target import Target
from nestreport.inference.calibration import calibration_statistics
from nestreport.inference.meta_analysis import pool
from nestreport.inference.outer import OuterPredictions
from nestreport.inference.parts import Parts, SampledParts, Statistics
from nestreport.inference.sampling import FEWEST_UNITS, Sampling, limits_of
from nestreport.record.diagnostics import AcrossGroups, GroupMeasure
from nestreport.spec.study import StudySpec
from nestreport.words import Text, say

FEWEST_ROWS = 20
FEWEST_EVENTS = 5  # and non-events, for a ranking or a slope
MOST_GROUPS = 1000


class _Scale(NamedTuple):
    name: Any
    forth: Callable[[Floats], Floats]
    back: Callable[[Any], Any]
    slope: Callable[[Floats], Floats | float]  # of `forth`


_LOGIT = _Scale("logit", logit, expit, lambda value: 1 / (value * (1 - value)))
_LOG = _Scale("log", np.log, np.exp, lambda value: 1 / value)
_PLAIN = _Scale("plain", np.positive, np.positive, lambda _: 1.0)


class _Quantity(NamedTuple):
    measure: str
    label: Text
    scale: _Scale
    ideal: float | None = None


def _has_events(target: Target, parts: Parts) -> NDArray[np.bool_]:
    sides = (target.observed != 0, target.observed < 1)
    return (np.minimum(*map(parts.total, sides)) >= FEWEST_EVENTS) | (target.link != "logit")


def _only(found: Statistics, wanted: NDArray[np.bool_]) -> Statistics:
    return found._replace(values=np.where(wanted, found.values, np.nan))


def _calibration(target: Target, parts: Parts) -> Iterator[tuple[_Quantity, Statistics]]:
    slope, intercept, ratio = calibration_statistics(target, parts)
    found = [("calibration_slope", _PLAIN, 1.0, _only(slope, _has_events(target, parts)))]
    if target.link == "identity":
        found.append(("mean_error", _PLAIN, 0.0, intercept))
    else:
        found.append(("actual_expected", _LOG, 1.0, ratio))
    for name, scale, ideal, statistics in found:
        label = say("centres.for_outcome", label=say(f"centres.{name}"), outcome=target.outcome)
        measure = name if target.outcome is None else f"{name}@{target.outcome}"
        yield _Quantity(measure, label, scale, ideal), statistics


def _statistics(
    outer: OuterPredictions, study: StudySpec, name: str, entries: Rows, parts: Parts
) -> Iterator[tuple[_Quantity, Statistics]]:
    targets = [target[entries] for target in outer.targets(study, name)]
    enough = sum((_has_events(target, parts) for target in targets), np.zeros(len(parts))) > 0
    for measure in pooled_rankings(study, outer.outcomes):
        found = _only(outer.pooled(measure, name, entries, parts), enough)
        yield _Quantity(measure.name, measure.label, _LOGIT), found
    for target in [] if name in outer.ranks_only else targets:
        yield from _calibration(target, parts)


def _within(outer: OuterPredictions, entries: Rows, parts: Parts) -> Callable[[Statistics], Any]:
    """Given the group and the fits, its rows vary: by period, if it has enough of them."""
    rows = outer.rows[entries]
    by_row = SampledParts(parts, Sampling(rows))
    if not outer.periods:
        return by_row.spreads
    periods = outer.periods.codes[entries]
    by_period = SampledParts(parts, Sampling(rows, periods=periods))
    in_time = parts.distinct(periods) >= FEWEST_UNITS
    return lambda found: np.where(in_time, by_period.spreads(found), by_row.spreads(found))


def _summary(
    quantity: _Quantity, groups: list[GroupMeasure], total: int, confidence: float
) -> AcrossGroups:
    theta, se = np.array([[one.theta, one.se] for one in groups]).T
    pooled, back = pool(theta, se), quantity.scale.back
    lower, upper = map(back, pooled.of_mean.limits(pooled.mean, confidence))
    least, most = map(back, pooled.of_new.limits(pooled.mean, confidence))
    return AcrossGroups(
        measure=quantity.measure,
        label=quantity.label,
        scale=quantity.scale.name,
        ideal=quantity.ideal,
        value=back(pooled.mean),
        lower=lower,
        upper=upper,
        prediction_lower=least,
        prediction_upper=most,
        tau2=pooled.tau2,
        is_too_narrow=bool(upper < back(pooled.if_known.limits(pooled.mean, confidence)[1])),
        groups=groups,
        groups_left_out=total - len(groups),
    )


@np.errstate(all="ignore")
def across_groups(outer: OuterPredictions, study: StudySpec, name: str) -> list[AcrossGroups]:
    """Each measure that three groups or more can give, if no fit saw any of a group's rows."""
    if not outer.groups or outer.sampling.groups is None:
        return []
    if "groups" not in outer.keeps and not outer.is_given:
        return []
    group_of_row = np.full(outer.rows.max() + 1, -1)
    group_of_row[outer.rows] = outer.groups.codes
    sizes = np.bincount(group_of_row + 1)[1:]
    largest = np.sort(np.argsort(-sizes, kind="stable")[:MOST_GROUPS])
    if len(large := largest[sizes[largest] >= FEWEST_ROWS]) < FEWEST_UNITS:
        return []
    entries, parts = Parts.of(outer.groups.codes, large)
    spreads, found = _within(outer, entries, parts), []
    labels, rows = [outer.groups.labels[code] for code in large.tolist()], sizes[large].tolist()
    for quantity, statistics in _statistics(outer, study, name, entries, parts):
        scale, values, (se, df) = quantity.scale, statistics.values, spreads(statistics)
        theta, se = scale.forth(values), se * scale.slope(values)
        lower, upper = scale.back(limits_of(theta, se, df, study.confidence))
        numbers = np.column_stack([values, lower, upper, theta, se]).tolist()
        groups = [
            GroupMeasure(label=label, rows=count, value=value, lower=low, upper=high, theta=t, se=s)
            for label, count, (value, low, high, t, s) in zip(labels, rows, numbers, strict=True)
            if math.isfinite(t) and s > 0
        ]
        if len(groups) >= FEWEST_UNITS:
            found.append(_summary(quantity, groups, int(np.count_nonzero(sizes)), study.confidence))
    return found

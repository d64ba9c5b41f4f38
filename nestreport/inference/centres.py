"""Discrimination and calibration in each held-out group, and how they vary from one to the next."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from nestreport.data.table import Rows
from nestreport.families.measures import pooled_rankings
from nestreport.families.target import Target
from nestreport.inference.calibration import Statistic, calibration_statistics
from nestreport.inference.meta_analysis import pool
from nestreport.inference.outer import OuterPredictions, members
from nestreport.inference.sampling import FEWEST_UNITS, Sampling, Spread
from nestreport.metrics.measure import Measure
from nestreport.record.diagnostics import AcrossGroups, GroupMeasure
from nestreport.spec.study import StudySpec
from nestreport.words import Message, Text, say

FEWEST_ROWS = 20
FEWEST_EVENTS = 5  # and non-events, for a ranking or a slope
MOST_GROUPS = 1000


class _Scale(NamedTuple):
    name: Any
    forth: Callable[[float], float]
    back: Callable[[float], float]
    slope: Callable[[float], float]  # of `forth`


_LOGIT = _Scale("logit", logit, expit, lambda value: 1 / (value * (1 - value)))
_LOG = _Scale("log", np.log, np.exp, lambda value: 1 / value)
_PLAIN = _Scale("plain", float, float, lambda _: 1.0)


class _Quantity(NamedTuple):
    measure: str
    label: Text
    scale: _Scale
    ideal: float | None = None


def _has_events(target: Target) -> bool:
    if target.link != "logit":
        return True
    sides = (target.observed, target.observed < 1)
    return all(np.count_nonzero(side) >= FEWEST_EVENTS for side in sides)


def _calibration(target: Target, has_events: bool) -> Iterator[tuple[_Quantity, Statistic | None]]:
    slope, intercept, ratio = calibration_statistics(target)
    found = [("calibration_slope", _PLAIN, 1.0, slope if has_events else None)]
    if target.link == "identity":
        found.append(("mean_error", _PLAIN, 0.0, intercept))
    else:
        found.append(("actual_expected", _LOG, 1.0, ratio))
    for name, scale, ideal, statistic in found:
        label = say("centres.for_outcome", label=say(f"centres.{name}"), outcome=target.outcome)
        measure = name if target.outcome is None else f"{name}@{target.outcome}"
        yield _Quantity(measure, label, scale, ideal), statistic


def _statistics(
    outer: OuterPredictions, name: str, entries: Rows, targets: list[Target], ranks: list[Measure]
) -> Iterator[tuple[_Quantity, Statistic | None]]:
    parts = [target[entries] for target in targets]
    enough = [_has_events(part) for part in parts]
    for measure in ranks if any(enough) else []:
        mean = outer.pooled(measure, name, entries)
        statistic = (mean.value, mean.influence()) if mean.influence else None
        yield _Quantity(measure.name, measure.label, _LOGIT), statistic
    for part, has_events in zip(parts, enough, strict=True):
        if name not in outer.ranks_only:
            yield from _calibration(part, has_events)


def _within(outer: OuterPredictions, entries: Rows) -> Sampling:
    """Given the group and the fits, its rows vary: by period, if it has enough of them."""
    periods = outer.periods.codes[entries] if outer.periods else None
    in_time = periods is not None and len(np.unique(periods)) >= FEWEST_UNITS
    return Sampling(outer.rows[entries], periods=periods if in_time else None)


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


def across_groups(outer: OuterPredictions, study: StudySpec, name: str) -> list[AcrossGroups]:
    """Each measure that three groups or more can give, if no fit saw any of a group's rows."""
    if not outer.groups or outer.sampling.groups is None:
        return []
    if "groups" not in outer.keeps and not outer.is_given:
        return []
    group_of_row = outer.groups.codes[np.unique(outer.rows, return_index=True)[1]]
    sizes = np.bincount(group_of_row)
    largest = np.sort(np.argsort(-sizes, kind="stable")[:MOST_GROUPS])
    large = largest[sizes[largest] >= FEWEST_ROWS].tolist()
    if len(large) < FEWEST_UNITS:
        return []
    entries_of, targets = members(outer.groups.codes), outer.targets(study, name)
    ranks = pooled_rankings(study, outer.outcomes)
    found: dict[str, tuple[_Quantity, list[GroupMeasure]]] = {}
    for code in large:
        within = _within(outer, entries_of[code])
        for quantity, statistic in _statistics(outer, name, entries_of[code], targets, ranks):
            scale, kept = quantity.scale, found.setdefault(quantity.measure, (quantity, []))[1]
            if statistic is None or not math.isfinite(theta := scale.forth(statistic[0])):
                continue
            spread = within.spread(statistic[1])
            if isinstance(spread, Message) or spread.is_zero(statistic[0]):
                continue
            se = spread.se * scale.slope(statistic[0])
            lower, upper = map(scale.back, Spread(se, spread.df).limits(theta, study.confidence))
            about = {"label": outer.groups.labels[code], "rows": int(sizes[code])}
            numbers = {"value": statistic[0], "lower": lower, "upper": upper, "theta": theta}
            kept.append(GroupMeasure.model_validate(about | numbers | {"se": se}))
    return [
        _summary(quantity, groups, int(np.count_nonzero(sizes)), study.confidence)
        for quantity, groups in sorted(found.values(), key=lambda one: one[0].scale is not _LOGIT)
        if len(groups) >= FEWEST_UNITS
    ]

"""Paired differences between models that were scored on the same rows."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from nestreport.inference.estimates import Scoring, Uncertainty, uncertainty
from nestreport.inference.outer import OuterPredictions
from nestreport.inference.sampling import ROUNDING, Influence, cosine, diebold_mariano
from nestreport.metrics.measure import Measure
from nestreport.record.base import PROCEDURE, Interval
from nestreport.record.results import Comparison
from nestreport.record.rounding import Rounding, level
from nestreport.spec.study import Aggregation


class _Difference(NamedTuple):
    value: float
    test: Uncertainty | None = None
    reason: str | None = None  # with neither, the two scored the same throughout
    horizon: int | None = None  # of a Diebold–Mariano test
    robust_p: float = 0.0  # of a test that lets the differences persist beyond that horizon


def holm(p_values: Sequence[float]) -> list[float]:
    adjusted, largest = list(p_values), 0.0
    for rank, position in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        largest = max(largest, (len(p_values) - rank) * p_values[position])
        adjusted[position] = min(largest, 1.0)
    return adjusted


def _of_forecasts(
    outer: OuterPredictions, value: float, influence: Influence
) -> _Difference | None:
    if outer.steps is None:
        return None
    # Forecasts made h periods ahead share errors with those for the h − 1 periods before.
    periods = outer.sampling.units["period"]
    first_after_origin = periods.codes.searchsorted(
        periods.codes[periods.of_entry] - outer.steps + 1
    )
    horizon = int((periods.of_entry - first_after_origin).max()) + 1
    totals = periods.totals(influence)
    if not (spread := diebold_mariano(totals, horizon)):
        return None
    test = Uncertainty(spread, "diebold_mariano", "period")
    return _Difference(value, test, horizon=horizon, robust_p=cosine(totals).p_value(value))


def _differences(
    outer: OuterPredictions,
    measure: Measure,
    pairs: Sequence[tuple[str, str]],
    aggregation: Aggregation,
) -> list[_Difference]:
    @cache
    def scored(name: str) -> tuple[float, Influence]:
        scoring = Scoring(outer, measure, name)
        mean = scoring.mean(aggregation)
        return mean.value, scoring.influence(mean, aggregation)

    def difference(first: str, second: str) -> _Difference:
        (one, on_one), (other, on_other) = scored(first), scored(second)
        value, size = one - other, max(abs(one), abs(other))
        if not math.isfinite(value):
            return _Difference(value, reason=f"the {measure.label} is undefined or infinite")
        if np.array_equal(outer.predicted[first], outer.predicted[second]):
            return _Difference(0.0)
        influence = Influence(
            on_one.values - on_other.values, (on_one.leverage + on_other.leverage) / 2
        )
        test = uncertainty(outer, measure, influence, paired=True)
        if isinstance(test, str):
            return _Difference(value, reason=test)
        if not test.spread.is_zero(size):
            forecasts = _of_forecasts(outer, value, influence) if test.unit == "period" else None
            return forecasts or _Difference(value, test)
        if abs(value) <= ROUNDING * size:
            return _Difference(0.0)
        return _Difference(value, reason=f"the difference shows no variation by {test.unit}")

    return [difference(*pair) for pair in pairs]


def _p_text(p: float, alpha: float) -> str:
    """With enough digits to show which side of `alpha` it is on."""
    if p < 0.001 <= alpha:
        return "p < 0.001"
    digits = next((n for n in range(2, 17) if (float(f"{p:.{n}g}") < alpha) == (p < alpha)), 17)
    return f"p = {p:.{digits}g}"


def _sentence(made: Comparison, found: _Difference, label: str, tests: int) -> str:
    first, second = (
        "the procedure" if name == PROCEDURE else f"“{name}”" for name in (made.first, made.second)
    )
    interval = Interval(value=made.difference, lower=made.lower, upper=made.upper)
    show, alpha = Rounding.matching(interval), 1 - made.confidence
    stated = f"the difference in {label} was {show(made.difference)}"
    if found.reason:
        aside = f"; {stated}" if made.difference is not None else ""
        return f"No test of {first} against {second} was made, because {found.reason}{aside}."
    if found.test is None or made.p_holm is None:
        return f"On the same held-out rows, {first} and {second} scored exactly alike."
    differs = made.verdict in ("better", "worse")
    claim = f"predicted {made.verdict} than" if differs else "was not shown to differ from"
    test = f"paired by {found.test.unit}"
    if found.horizon:
        test = f"Diebold–Mariano test at horizon {found.horizon}"
    corrected = f", Holm-adjusted for {tests} comparisons, with the interval set to match"
    sentence = (
        f"On the same held-out rows, {first} {claim} {second}: {stated} "
        f"({level(made.confidence)} CI {show.limits(interval)}; "
        f"{test}, {_p_text(made.p_holm, alpha)}{corrected * (tests > 1)})."
    )
    if differs and found.robust_p >= alpha:
        sentence += (
            " That rests on the differences being uncorrelated beyond the horizon; a test that "
            f"lets them persist gives {_p_text(found.robust_p, alpha)}."
        )
    return sentence


def compare(
    outer: OuterPredictions,
    measure: Measure,
    pairs: Sequence[tuple[str, str]],
    aggregation: Aggregation,
    confidence: float,
) -> list[Comparison]:
    """Each pair's difference, with Holm's correction over those that can be tested.

    The verdict follows the corrected p-value. The intervals are made at the level where Holm's
    steps stop, so that one excludes 0 exactly when its verdict is better or worse.
    """
    differences, alpha = _differences(outer, measure, pairs, aggregation), 1 - confidence
    p_values = {k: d.test.spread.p_value(d.value) for k, d in enumerate(differences) if d.test}
    adjusted = dict(zip(p_values, holm(list(p_values.values())), strict=True))
    stopped_at = alpha / max(sum(p >= alpha for p in adjusted.values()), 1)

    def judge(k: int, found: _Difference) -> dict[str, Any]:
        verdict = "not tested" if found.reason else "not shown to differ"
        if found.test is None:
            alike = {"lower": 0.0, "upper": 0.0, "p_value": 1.0, "p_holm": 1.0}
            return {"verdict": verdict, **({} if found.reason else alike)}
        if adjusted[k] < alpha:
            verdict = "better" if (found.value > 0) == measure.higher_is_better else "worse"
        lower, upper = found.test.spread.limits(found.value, 1 - stopped_at)
        return {
            "verdict": verdict,
            "lower": lower,
            "upper": upper,
            "p_value": p_values[k],
            "p_holm": adjusted[k],
            "method": found.test.method,
            "df": found.test.spread.df,
        }

    comparisons = []
    for k, ((first, second), found) in enumerate(zip(pairs, differences, strict=True)):
        made = Comparison(
            first=first,
            second=second,
            measure=measure.name,
            difference=found.value,
            confidence=confidence,
            sentence="",
            **judge(k, found),
        )
        sentence = _sentence(made, found, measure.label, len(adjusted))
        comparisons.append(made.model_copy(update={"sentence": sentence}))
    return comparisons

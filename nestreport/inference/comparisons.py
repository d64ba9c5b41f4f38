"""Paired differences between models that were scored on the same rows."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from nestreport.data.table import Floats
from nestreport.inference.estimates import Scoring, Uncertainty, shortfall, uncertainty
from nestreport.inference.outer import OuterPredictions
from nestreport.inference.sampling import ROUNDING, diebold_mariano
from nestreport.metrics.measure import Measure
from nestreport.record.base import PROCEDURE
from nestreport.record.results import Comparison
from nestreport.spec.study import Aggregation


class _Difference(NamedTuple):
    value: float
    test: Uncertainty | None = None
    reason: str | None = None  # with neither, the two scored the same throughout


def holm(p_values: Sequence[float]) -> list[float]:
    adjusted, largest = list(p_values), 0.0
    for rank, position in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        largest = max(largest, (len(p_values) - rank) * p_values[position])
        adjusted[position] = min(largest, 1.0)
    return adjusted


def _test(outer: OuterPredictions, measure: Measure, influence: Floats) -> Uncertainty:
    test = uncertainty(outer, measure, influence, paired=True)
    if test.unit != "period" or outer.steps is None:
        return test
    # Forecasts made h periods ahead share errors with those for the h − 1 periods before.
    periods = outer.sampling.units["period"]
    origins = periods.codes[periods.of_entry] - outer.steps
    horizon = (periods.of_entry + 1 - np.searchsorted(periods.codes, origins, side="right")).max()
    spread = diebold_mariano(periods.totals(influence), int(horizon))
    return Uncertainty(spread, "diebold_mariano", "period") if spread else test


def _differences(
    outer: OuterPredictions,
    measure: Measure,
    pairs: Sequence[tuple[str, str]],
    aggregation: Aggregation,
) -> list[_Difference]:
    obstacle = shortfall(outer, measure)

    @cache
    def scored(name: str) -> tuple[float, Floats]:
        scoring = Scoring(outer, measure, name)
        mean = scoring.mean(aggregation)
        return mean.value, np.zeros(1) if obstacle else scoring.influence(mean, aggregation)

    def difference(first: str, second: str) -> _Difference:
        (one, on_one), (other, on_other) = scored(first), scored(second)
        value, size = one - other, max(abs(one), abs(other))
        if not math.isfinite(value):
            return _Difference(value, reason=f"the {measure.label} is undefined or infinite")
        if np.array_equal(outer.predicted[first], outer.predicted[second]):
            return _Difference(0.0)
        if obstacle:
            return _Difference(value, reason=obstacle)
        test = _test(outer, measure, on_one - on_other)
        if not test.spread.is_zero(size):
            return _Difference(value, test)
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


def _number(value: float) -> str:
    return (f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.3g}").replace("-", "−")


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
    level = 1 - alpha / max(sum(p >= alpha for p in adjusted.values()), 1)
    corrected = f"; Holm-adjusted for {len(adjusted)} comparisons" if len(adjusted) > 1 else ""

    comparisons = []
    for k, (names, (value, test, reason)) in enumerate(zip(pairs, differences, strict=True)):
        first, second = ("the procedure" if name == PROCEDURE else f"“{name}”" for name in names)
        verdict: Literal["better", "worse", "not shown to differ", "not tested"]
        verdict, found = "not shown to differ", {}
        stated = f"the difference in {measure.label} was {_number(value)}"
        if test:
            lower, upper = test.spread.limits(value, level)
            found = {"lower": lower, "upper": upper, "p_value": p_values[k], "p_holm": adjusted[k]}
            found["df"] = test.spread.df
            claim = "was not shown to differ from"
            if adjusted[k] < alpha:
                verdict = "better" if (value > 0) == measure.higher_is_better else "worse"
                claim = f"predicted {verdict} than"
            name = (
                "Diebold–Mariano" if test.method == "diebold_mariano" else f"paired by {test.unit},"
            )
            sentence = (
                f"On the same held-out rows, {first} {claim} {second}: {stated} "
                f"({100 * confidence:g}% CI {_number(lower)} to {_number(upper)}; "
                f"{name} {_p_text(adjusted[k], alpha)}{corrected})."
            )
        elif reason:
            verdict = "not tested"
            aside = f"; {stated}" if math.isfinite(value) else ""
            sentence = f"No test of {first} against {second} was made, because {reason}{aside}."
        else:
            found = {"lower": 0.0, "upper": 0.0, "p_value": 1.0, "p_holm": 1.0}
            sentence = f"On the same held-out rows, {first} and {second} scored exactly alike."
        comparisons.append(
            Comparison(
                first=names[0],
                second=names[1],
                measure=measure.name,
                difference=value,
                confidence=confidence,
                method=test.method if test else None,
                verdict=verdict,
                sentence=sentence,
                **found,
            )
        )
    return comparisons

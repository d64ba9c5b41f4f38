"""Paired differences between models that were scored on the same rows."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from nestreport.inference.estimates import Scoring, Statistic, Uncertainty, uncertainty
from nestreport.inference.outer import OuterPredictions
from nestreport.inference.sampling import ROUNDING, Influence, cosine, diebold_mariano
from nestreport.metrics.measure import Average, Measure, Ranking
from nestreport.record.base import PROCEDURE
from nestreport.record.results import Comparison
from nestreport.spec.study import Aggregation
from nestreport.words import Message, Text, say


class _Difference(NamedTuple):
    value: float
    test: Uncertainty | None = None
    reason: Message | None = None  # with neither, the two scored the same throughout
    horizon: int | None = None  # of a Diebold–Mariano test
    robust_p: float = 0.0  # of a test that lets the differences persist beyond that horizon
    rows_left_out: int = 0


def holm(p_values: Sequence[float]) -> list[float]:
    adjusted, largest = list(p_values), 0.0
    for rank, position in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        largest = max(largest, (len(p_values) - rank) * p_values[position])
        adjusted[position] = min(largest, 1.0)
    return adjusted


def _by_diebold_mariano(
    outer: OuterPredictions, value: float, influence: Influence
) -> _Difference | None:
    if outer.steps is None or outer.rules.forecast_test != "diebold_mariano":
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
    def scored(outer: OuterPredictions, name: str) -> Statistic:
        return Scoring(outer, measure, name).statistic(aggregation)

    def difference(outer: OuterPredictions, first: str, second: str) -> _Difference:
        if not outer.folds:
            return _Difference(math.nan, reason=say("fixed.no_rows"))
        one, other = scored(outer, first), scored(outer, second)
        found, size = one.less(other), max(abs(one.value), abs(other.value))
        if not math.isfinite(value := found.value):
            return _Difference(value, reason=say("estimates.undefined", measure=measure.label))
        if np.array_equal(outer.predicted[first], outer.predicted[second]):
            return _Difference(0.0)
        test = uncertainty(outer, measure, found)
        if isinstance(test, Message):
            return _Difference(value, reason=test)
        if not test.observed.is_zero(size):
            forecasts = (
                _by_diebold_mariano(outer, value, found.influence())
                if test.unit == "period" and isinstance(measure, Average | Ranking)
                else None
            )
            return forecasts or _Difference(value, test)
        if abs(value) <= ROUNDING * size:
            return _Difference(0.0)
        return _Difference(value, reason=say("estimates.constant", measure=None, unit=test.unit))

    shared = ((outer.about(measure, *pair), pair) for pair in pairs)
    return [
        difference(part, *pair)._replace(rows_left_out=outer.rows_scored - part.rows_scored)
        for part, pair in shared
    ]


def _sentence(
    made: Comparison, found: _Difference, label: Text, tests: int, *, external: bool
) -> Message:
    pair = {"first": made.first, "second": made.second}
    rows = {"external": True} if external else {}
    about = {**pair, "measure": label, "difference": made.difference}
    if found.reason:
        return say("estimates.not_compared", reason=found.reason, **about)
    if found.test is None:
        return say("estimates.alike", **pair, **rows)
    return say(
        "estimates.compared",
        **about,
        **rows,
        **made.model_dump(include={"verdict", "confidence"}),
        lower=made.printed.lower,
        upper=made.printed.upper,
        matched=made.ordinary_lower is None,
        p=made.p_holm,
        tests=tests,
        unit=found.test.unit,
        horizon=found.horizon,
        robust_p=found.robust_p,
    )


def compare(
    outer: OuterPredictions,
    measure: Measure,
    pairs: Sequence[tuple[str, str]],
    aggregation: Aggregation,
    confidence: float,
) -> list[Comparison]:
    """Each pair's difference, with Holm's correction over those that can be tested.

    The verdict follows the corrected p-value. `lower` and `upper` are made at the level where
    Holm's steps stop, so that they exclude 0 exactly when the verdict is better or worse.
    """
    differences, alpha = _differences(outer, measure, pairs, aggregation), 1 - confidence
    p_values = {k: d.test.spread.p_value(d.value) for k, d in enumerate(differences) if d.test}
    adjusted = dict(zip(p_values, holm(list(p_values.values())), strict=True))
    stopped_at = alpha / max(sum(p >= alpha for p in adjusted.values()), 1)

    def ordinary(limits: tuple[float, float]) -> dict[str, float]:
        if outer.rules.comparison_method == "format_1":
            return {}
        return {"ordinary_lower": limits[0], "ordinary_upper": limits[1]}

    def judge(k: int, found: _Difference) -> dict[str, Any]:
        verdict = "not tested" if found.reason else "not shown to differ"
        if found.test is None:
            alike = {"lower": 0.0, "upper": 0.0, "p_value": 1.0, "p_holm": 1.0} | ordinary((0, 0))
            return {"verdict": verdict, **({} if found.reason else alike)}
        if adjusted[k] < alpha:
            verdict = "better" if (found.value > 0) == measure.higher_is_better else "worse"
        lower, upper = found.test.spread.limits(found.value, 1 - stopped_at)
        return {
            "verdict": verdict,
            "lower": lower,
            "upper": upper,
            **ordinary(found.test.spread.limits(found.value, confidence)),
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
            rows_left_out=found.rows_left_out,
            sentence="",
            **judge(k, found),
        )
        external = PROCEDURE in outer.unfitted
        sentence = _sentence(made, found, measure.label, len(adjusted), external=external)
        if found.rows_left_out:
            fewer = say("fixed.on_fewer_rows", rows=found.rows_left_out)
            sentence = say("common.sentences", parts=[sentence, fewer])
        comparisons.append(made.model_copy(update={"sentence": sentence}))
    return comparisons

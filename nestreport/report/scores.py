"""Figures of several assessments, or of one's parts, turned into the columns of a table."""

from collections.abc import Sequence
from typing import Any

from nestreport.record.assessment import Scores
from nestreport.record.base import Interval
from nestreport.record.schema import Record


def estimates_of(rows: Sequence[Scores], measure: str) -> list[Interval]:
    return [one.metrics.get(measure, Interval(value=None)) for one in rows]


def calibration_of(rows: Sequence[Scores], statistic: str) -> list[Interval]:
    """Unknown where there are several classes, since each has its own."""
    every = (one.diagnostics.calibration for one in rows)
    found = (getattr(one[0], statistic) if len(one) == 1 else None for one in every)
    return [one or Interval(value=None) for one in found]


def accepted(rows: Sequence[Scores], record: Record) -> list[bool | None]:
    """Whether each meets every threshold. None without outcomes, or without thresholds."""

    def meets(one: Scores, name: str, threshold: float) -> bool:
        value, sign = one.metrics[name].value, 2 * record.measure_info[name].higher_is_better - 1
        return value is not None and sign * value >= sign * threshold

    declared = record.study["acceptance"].items()
    return [
        all(meets(one, *pair) for pair in declared) if declared and one.metrics else None
        for one in rows
    ]


def prediction_shifts(rows: Sequence[Scores]) -> list[float | None]:
    return [one.prediction_shift for one in rows]


def input_shifts(rows: Sequence[Scores]) -> dict[str, list[float | None]]:
    """Each input's index in each of the rows. Those that have moved most in the last come first."""
    every = [
        {x.name: x.index for x in one.diagnostics.stability if not x.is_prediction} for one in rows
    ]
    found = {name: [one.get(name) for one in every] for shifts in every for name in shifts}
    return dict(sorted(found.items(), key=lambda pair: -(pair[1][-1] or 0)))


def every_score(rows: Sequence[Scores], final: str) -> list[dict[str, Any]]:
    return [
        {"label": one.label, "model": model, "score": score}
        for one in rows
        for model, own in ({final: one} | one.benchmarks).items()
        for score in own.metrics.values()
    ]

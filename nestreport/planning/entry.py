"""Follow-up in calendar time: what a forward split may know of each row's."""

import math
from dataclasses import replace

import numpy as np

from nestreport.data.table import Floats, Table
from nestreport.errors import StudyError
from nestreport.spec.study import StudySpec
from nestreport.splits.calendar import days_of
from nestreport.splits.rows import Split

DAYS_IN = {"days": 1, "weeks": 7, "months": 365.25 / 12, "years": 365.25}


def goes_forward(outer: list[Split], searches: list[list[Split]]) -> bool:
    return any(all(one.origin is not None for one in splits) for splits in [outer, *searches])


def entry_times(study: StudySpec, table: Table) -> Floats:
    """Each row's `time`, in the unit of follow-up."""
    time, why = table[str(study.time)], "Training follow-up is cut at each origin"
    if (days := days_of(time)) is not None:
        if not study.time_unit:
            raise StudyError(
                f"{why}, and `{study.time}` holds dates, so the study needs the unit of follow-up, "
                'as in time_unit = "days".'
            )
        return days / DAYS_IN[study.time_unit]
    known = time.values[~np.isnan(time.values)]
    are_years = known.min() >= 1900 and known.max() <= 2100 and study.time_unit != "years"
    if time.kind != "number" or (are_years and study.time_unit):
        raise StudyError(
            f"{why}, so `{study.time}` must give each row's entry as a date, or as a number in the "
            f"unit of follow-up. It holds {'years' if time.kind == 'number' else 'labels'}. "
            "Convert it, or the follow-up times."
        )
    return time.values


def with_known_follow_up(
    outer: list[Split], searches: list[list[Split]], entry: Floats
) -> tuple[list[Split], list[list[Split]]]:
    """Training stops where testing starts. An inner loop knows no more than its outer fit."""

    def limited(splits: list[Split], now: float) -> list[Split]:
        forward = all(split.origin is not None for split in splits)
        starts = (float(entry[split.test.mask()].min()) if forward else now for split in splits)
        return [
            replace(split, known_until=(min(now, start), now))
            for split, start in zip(splits, starts, strict=True)
        ]

    outer = limited(outer, math.inf)
    limits = [*(split.known_until[0] for split in outer if split.known_until), math.inf]
    return outer, [limited(splits, now) for splits, now in zip(searches, limits, strict=False)]

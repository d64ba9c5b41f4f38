"""Whether the periods are evenly spaced."""

import numpy as np

from nestreport.checks.evidence import Evidence
from nestreport.checks.rule import Finding, check, not_applicable, passed, warn_if
from nestreport.data.table import Floats
from nestreport.words import Message, say

EVEN = 1.15  # the longest step over the shortest; allows for rounding and daylight saving


MOST_HOLIDAYS = 0.06


def _calendar_step(times: Floats, is_date: bool) -> Message | None:
    """The step, if it is even on the calendar though not as a number."""
    whole = np.floor(times).astype(np.int64)
    if is_date:
        days = whole.astype("datetime64[D]")
        months = days.astype("datetime64[M]").astype(np.int64)
        if np.is_busday(days).all():
            steps = np.busday_count(days[:-1], days[1:])
            if steps.min() == 1 and steps.max() <= 4 and np.mean(steps > 1) <= MOST_HOLIDAYS:
                return say("checks.business_day")
    elif ((whole == times) & (abs(whole - 200_000) < 20_000) & ((whole - 1) % 100 < 12)).all():
        months = whole // 100 * 12 + whole % 100  # such as 202403
    else:
        return None
    steps, lengths = np.diff(months), np.diff(times)
    is_even = steps.min() == steps.max() > 0 and (not is_date or np.ptp(lengths) <= 7)
    return say("checks.months", count=steps[0]) if is_even else None


@check
def irregular_time(found: Evidence) -> Finding:
    name, periods = found.study.time, found.data.sample.layout.periods
    lagged = any(terms.lags for model in found.fitting.models for terms in model.terms)
    if not (name and periods and len(periods.labels) > 1 and (found.splits.in_time or lagged)):
        return not_applicable()
    column, subject = found.data.read[name], {"periods": len(periods.labels), "time": name}
    if column.kind == "label":
        return not_applicable(order=periods.labels, **subject)
    times = np.empty(len(periods.labels) + 1)  # the last serves missing ones
    times[periods.codes] = column.values
    steps, is_date = np.diff(times[:-1]), column.kind == "date"
    if step := _calendar_step(times[:-1], is_date):
        return passed(step=step, **subject)
    shortest, longest, at = steps.min(), steps.max(), steps.argmax()
    step = say("checks.steps", shortest=shortest, longest=longest, in_days=is_date)
    return warn_if(
        longest > EVEN * shortest, step=step, longest=periods.labels[at : at + 2], **subject
    )

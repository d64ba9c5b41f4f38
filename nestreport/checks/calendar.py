"""Whether the periods are evenly spaced."""

import numpy as np

from nestreport.checks.evidence import Evidence
from nestreport.checks.rule import Finding, check, not_applicable, passed, warning
from nestreport.data.table import Floats
from nestreport.errors import counted, listing

EVEN = 1.15  # the longest step over the shortest; allows for rounding and daylight saving


MOST_HOLIDAYS = 0.06


def _calendar_step(times: Floats, is_date: bool) -> str | None:
    """The step, if it is even on the calendar though not as a number."""
    whole = np.floor(times).astype(np.int64)
    if is_date:
        days = whole.astype("datetime64[D]")
        months = days.astype("datetime64[M]").astype(np.int64)
        if np.is_busday(days).all():
            steps = np.busday_count(days[:-1], days[1:])
            if steps.min() == 1 and steps.max() <= 4 and np.mean(steps > 1) <= MOST_HOLIDAYS:
                return "1 business day"
    elif ((whole == times) & (abs(whole - 200_000) < 20_000) & ((whole - 1) % 100 < 12)).all():
        months = whole // 100 * 12 + whole % 100  # such as 202403
    else:
        return None
    steps, lengths = np.diff(months), np.diff(times)
    is_even = steps.min() == steps.max() > 0 and (not is_date or np.ptp(lengths) <= 7)
    return counted(int(steps[0]), "month") if is_even else None


@check(
    "Unevenly spaced periods",
    "A lag, gap or horizon counts periods, not time. Add rows for absent periods, or report"
    " them so.",
)
def irregular_time(found: Evidence) -> Finding:
    name, periods = found.study.time, found.data.sample.layout.periods
    lagged = any(terms.lags for model in found.fitting.models for terms in model.terms)
    if not (name and periods and len(periods.labels) > 1 and (found.splits.in_time or lagged)):
        return not_applicable("No split or lag counts periods.")
    column, subject = found.data.read[name], f"The {len(periods.labels):,} periods of `{name}`"
    if column.kind == "label":
        order = listing(periods.labels, 5)
        return not_applicable(f"{subject} are labels, of unknown spacing, in the order {order}.")
    times = np.empty(len(periods.labels) + 1)  # the last serves missing ones
    times[periods.codes] = column.values
    steps, is_date = np.diff(times[:-1]), column.kind == "date"
    if step := _calendar_step(times[:-1], is_date):
        return passed(f"{subject} are {step} apart.")
    shortest, longest, at = steps.min(), steps.max(), steps.argmax()
    span = " to ".join(dict.fromkeys([f"{shortest:.4g}", f"{longest:.4g}"]))
    text = f"{subject} are {span}{(' day' if span == '1' else ' days') * is_date} apart"
    if longest <= EVEN * shortest:
        return passed(f"{text}.")
    return warning(f"{text}; the longest step is {periods.labels[at]} to {periods.labels[at + 1]}.")

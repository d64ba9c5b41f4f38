"""Whether the periods keep a regular calendar, and whether each series could be scored."""

import numpy as np

from nestreport.checks.evidence import Evidence
from nestreport.checks.rule import Finding, check, not_applicable, warn_if, warning
from nestreport.data.table import Floats
from nestreport.splits.calendar import Calendar, calendar_of, distinct
from nestreport.words import Message, say

MOST_HOLIDAYS = 0.06


def _step(calendar: Calendar) -> Message:
    return say(
        "checks.calendar_step",
        step=calendar.step,
        unit=calendar.unit,
        working=not calendar.is_open.all(),
    )


def _are_usual(calendar: Calendar, absent: Floats, present: int) -> bool:
    """Whether they could be a working week's holidays, or the hour that the clocks skip."""
    if calendar.unit != "day":
        return False
    if not calendar.is_open.all():
        return len(absent) <= MOST_HOLIDAYS * present
    since_sunday = (absent + 4 + 1e-8) % 7
    return calendar.step < 1 and bool((since_sunday < 4 / 24).all())


@check
def irregular_time(found: Evidence) -> Finding:
    name = found.study.time
    lagged = any(terms.lags for model in found.fitting.models for terms in model.terms)
    times = distinct(found.data.read[name]) if name and (found.splits.in_time or lagged) else None
    if times is None or len(times.values) < 2:
        return not_applicable()
    subject, calendar = {"periods": len(times.values), "time": name}, calendar_of(times)
    codes, labels = calendar.periods(times) if calendar else times.codes()
    absent = np.setdiff1d(np.arange(len(labels)), codes)
    if times.kind == "label" and not len(absent):
        return not_applicable(order=labels, **subject)
    if calendar is None:
        steps = np.diff(times.values)
        step = say(
            "checks.steps", shortest=steps.min(), longest=steps.max(), in_days=times.kind == "date"
        )
        return warning(step=step, longest=labels[steps.argmax() :][:2], **subject)
    return warn_if(
        len(absent) and not _are_usual(calendar, calendar.times(times)[absent], len(codes)),
        step=_step(calendar),
        absent=len(absent),
        first=[labels[at] for at in absent[:3]],
        are_gaps=found.study.periods != "observed",
        **subject,
    )


@check
def unscored_rows(found: Evidence) -> Finding:
    measures = found.performance.metrics.values()
    partial = [(one, estimate) for one, estimate in measures if getattr(one, "covers", None)]
    if not partial:
        return not_applicable()
    counts = [
        say("checks.unscored", measure=one.name, count=estimate.undefined_rows)
        for one, estimate in partial
        if estimate.undefined_rows
    ]
    names = [one.name for one, _ in partial]
    return warn_if(counts, counts=counts, measures=names, predictions=len(found.performance.rows))

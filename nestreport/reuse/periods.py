"""New rows' periods, numbered as the development data's were and on past their last."""

import warnings
from dataclasses import replace

import numpy as np

from nestreport.data.stacking import joined
from nestreport.data.table import Column, Rows
from nestreport.errors import DataError
from nestreport.record.model import StoredModel
from nestreport.spec.study import StudySpec
from nestreport.splits.calendar import LONGEST, Calendar, calendar_of, distinct
from nestreport.splits.layout import Coded
from nestreport.words import say


def continued(
    study: StudySpec, stored: StoredModel, time: Column, n_new: int, reach: int | None
) -> tuple[Coded, int]:
    """The periods, and the last that was developed on. `reach` is how far the model looks back."""
    known = Column(
        stored.kinds[str(study.time)],
        np.array(stored.periods),
        tuple(stored.period_levels),
        stored.period_zone,
        tuple(stored.period_offsets),
    )
    both, count = joined(f"`{study.time}`", [time, known]), len(stored.periods)
    if not known.zone:  # format 1 kept none
        known = replace(known, zone=both.zone, offsets=both.offsets)
    calendar = None if study.periods == "observed" else calendar_of(known)
    # A format 1 model may have passed over absent periods, and its forecasts must do so too.
    if calendar and (study.periods or calendar.positions(known)[-1] < count):
        codes, labels = _on_calendar(calendar, both, stored.periods[0])
    else:
        codes, labels = both.codes()
        _check_steps(Coded(codes, labels), distinct(both), count, codes[:n_new], reach)
    return Coded(codes[:-count], labels), int(codes[-1])


def _on_calendar(calendar: Calendar, both: Column, first: float) -> Coded:
    times = distinct(both)
    if times.values[0] < first:
        raise _misplaced(times.text(times.values[0]))
    positions = calendar.positions(times)
    if (positions < 0).any() or positions[-1] > LONGEST * max(len(positions), 10_000):
        at = int(positions.argmin()) if (positions < 0).any() else -1
        raise DataError(
            f"{times.text(times.values[at])} is not on the calendar of the development data, "
            f"coming after {times.text(times.values[at - 1])}. Date each period as they did."
        )
    return calendar.periods(both)


def _misplaced(period: str) -> DataError:
    return DataError(
        f"The period {period} falls before or between those of the development data, which would "
        "change what a lag means. Leave it out."
    )


def _check_steps(periods: Coded, times: Column, count: int, new: Rows, reach: int | None) -> None:
    """With no calendar to go by, a skipped period shows only as an unusually long step."""
    (codes, labels), steps = periods, np.diff(times.values)
    if (moved := codes[-count:] != np.arange(count)).any():
        raise _misplaced(labels[int(moved.argmax())])
    developed = steps[: count - 1] if count > 1 else np.array([np.nan])
    matters = np.ones(len(steps), dtype=bool)
    if reach is not None:
        matters[: max(new.min(initial=len(labels), where=new >= 0) - reach, 0)] = False
    if (jumps := matters & (steps > 1.5 * developed.max())).any():
        at = int(jumps.argmax())
        raise DataError(
            f"Periods are missing between {labels[at]} and {labels[at + 1]}, so a step back "
            "would reach further than it did in development. Include them in `history` or in "
            "the new data."
        )
    # One long step in development must not hide a skipped period here. Weekends are usual.
    usual = np.quantile(developed, 0.9, method="lower")
    odd = matters & ((steps > 1.5 * usual) | (1.5 * steps < developed.min()))
    if odd[count - 1 :].any():
        at = count - 1 + int(odd[count - 1 :].argmax())
        odd_step = say("new_data.odd_step", period=labels[at + 1], before=labels[at])
        warnings.warn(odd_step.worded(), stacklevel=7)

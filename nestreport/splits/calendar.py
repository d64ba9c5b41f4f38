"""The regular calendar that a time column keeps, on which an absent period still has its place."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nestreport.data.dates import parse_date, parse_period
from nestreport.data.table import Column, Floats, Rows
from nestreport.splits.layout import Coded

Unit = Literal["month", "day", "number", "label"]
Clock = Callable[[Column], Floats]  # times in the calendar's unit; NaN for one that it cannot read

JITTER = 0.25  # of a step; allows for rounding, and for a day of 23 hours
FEWEST_SINGLE_STEPS = 0.6  # the share of steps that skip nothing
LONGEST = 10  # periods for each one present
MONTH = 365.2425 / 12
ALWAYS = np.ones(1, dtype=bool)


@dataclass(frozen=True, eq=False)
class Calendar:
    """Slots `step` apart, from the first time on. Each open slot is a period."""

    clock: Clock
    unit: Unit
    step: float
    is_open: NDArray[np.bool_]  # for each slot of a repeating cycle, such as a week's days

    def positions(self, times: Column) -> Rows:
        """The period of each of some distinct, sorted times; -1 for one off the calendar."""
        slots, on_grid = _slots(self.clock(times), self.step)
        cycles, within = np.divmod(slots, len(self.is_open))
        found = cycles * self.is_open.sum() + self.is_open.cumsum()[within] - 1
        return np.where(on_grid & self.is_open[within], found, -1)

    def times(self, times: Column) -> Floats:
        """The clock's reading in every period, present or not."""
        readings = self.clock(times)
        slots = _slots(readings, self.step)[0]
        every = np.arange(slots[-1] + 1)
        every = every[self.is_open[every % len(self.is_open)]]
        before = np.searchsorted(slots, every, "right") - 1
        return np.asarray(readings[before] + (every - slots[before]) * self.step)

    def periods(self, time: Column) -> Coded:
        """Number a column whose values all lie on the calendar."""
        (codes, names), times = time.codes(), distinct(time)
        positions = self.positions(times)
        if positions[-1] < len(names):
            return Coded(codes, names)
        present, readings = dict(zip(positions.tolist(), names, strict=True)), self.times(times)
        labels = [present.get(at) or self._spell(time, one) for at, one in enumerate(readings)]
        return Coded(np.append(positions, -1)[codes], labels)

    def _spell(self, time: Column, reading: float) -> str:
        if self.unit == "month":
            return str(np.datetime64(round(reading), "M"))
        if self.unit == "day":
            return Column("date", time.values).text(round(reading) if self.step >= 1 else reading)
        return time.text(float(f"{reading:.12g}"))


def distinct(time: Column) -> Column:
    return replace(time, values=np.unique(time.values[~np.isnan(time.values)]))


def calendar_of(time: Column) -> Calendar | None:
    """The one with the fewest absent periods; None if the times keep no regular calendar."""
    times = distinct(time)
    if len(times.values) < 2:
        return None
    fitting: list[tuple[int, int, Calendar]] = []
    for calendar in _calendars(times):
        positions = calendar.positions(times)
        steps = np.diff(positions)
        is_dense = np.mean(steps == 1) > FEWEST_SINGLE_STEPS and steps.mean() < LONGEST
        if steps.min() > 0 and is_dense:
            fitting.append((positions[-1], len(fitting), calendar))
    return min(fitting)[2] if fitting else None


def days_of(time: Column) -> Floats | None:
    """Days since 1970, if these are dates or numbers that spell them."""
    if time.kind == "date":
        return time.values
    spelled = time.kind == "number" and _spelled_dates(distinct(time))
    if not spelled:
        return None
    days, known = time.values.copy(), ~np.isnan(time.values)
    days[known] = spelled(replace(time, values=days[known]))
    return days


def following(time: Column, count: int) -> Floats:
    """The next times on its calendar; NaN unless they are plain numbers, or dates with no zone."""
    calendar, times, ahead = calendar_of(time), distinct(time), np.arange(1, count + 1)
    is_plain = calendar and (calendar.unit == "number" or (time.kind == "date" and not time.zone))
    if not calendar or not is_plain:
        return np.full(count, np.nan)
    if calendar.unit == "month":
        last = pd.Timestamp(times.values[-1], unit="D")
        at_ends = pd.to_datetime(times.values[-12:], unit="D").is_month_end.all()
        day = 31 if at_ends else last.day  # which a shorter month cuts to its own last
        dates = [last + pd.DateOffset(months=int(k * calendar.step), day=day) for k in ahead]
        return np.array([date.timestamp() / 86_400 for date in dates])
    slot, cycle = _slots(calendar.clock(times), calendar.step)[0][-1], len(calendar.is_open)
    later = np.arange(1, 1 + cycle * (1 + count // calendar.is_open.sum()))
    steps = later[calendar.is_open[(slot + later) % cycle]][:count]
    following: Floats = np.round(times.values[-1] + steps * calendar.step, 9)
    return following


def _slots(readings: Floats, step: float) -> tuple[Rows, NDArray[np.bool_]]:
    """Each step is rounded by itself, so that a small error in `step` never adds up."""
    lengths = np.nan_to_num(np.diff(readings, prepend=readings[0] - step) / step)
    whole = np.rint(lengths.clip(0, 1e9))
    return whole.astype(np.intp).cumsum() - 1, (whole > 0) & (abs(lengths - whole) <= JITTER)


def _usual_step(readings: Floats) -> float:
    steps = np.diff(readings)
    middle = np.quantile(steps, 0.5, method="lower")
    return float(steps[abs(steps - middle) <= JITTER * abs(middle)].mean())


def _calendars(times: Column) -> Iterator[Calendar]:
    if times.kind == "label":
        yield Calendar(_plain, "label", 1, ALWAYS)
    elif times.kind == "date":
        yield from _dated(times, _plain, Column.local)
    elif spelled := _spelled_dates(times):
        yield from _dated(times, spelled, spelled)
    elif not _rolls_over(times.values, step := _usual_step(times.values)):
        yield Calendar(_plain, "number", step, ALWAYS)


def _plain(times: Column) -> Floats:
    return times.values


def _months(days: Clock, times: Column) -> Floats:
    read = np.floor(days(times))
    months = np.nan_to_num(read).astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    return np.where(np.isnan(read), np.nan, months)


def _dated(times: Column, elapsed: Clock, local: Clock) -> Iterator[Calendar]:
    months, days = _months(local, times), local(times)
    if np.diff(months).all() and (abs(np.diff(months - days / MONTH)) <= JITTER).all():
        yield Calendar(partial(_months, local), "month", round(_usual_step(months)), ALWAYS)
    # A clock change disturbs either the time elapsed or the time of day, and never both.
    for clock in dict.fromkeys([elapsed, local]):
        readings = clock(times)
        if (step := _usual_step(readings)) <= 0:
            continue
        even = round(step) if step > 0.75 else 1 / round(1 / step)
        step = even if abs(even - step) < 0.1 * step else step
        for one in dict.fromkeys([step, 1.0] if 1 < step < 5 else [step]):
            is_open = _opening(readings, one, days[0])
            # Round-the-clock hours are counted as they elapse, the repeated one included.
            if is_open is not None and (clock is elapsed or one > 1 / 24 or not is_open.all()):
                yield Calendar(clock, "day", one, is_open)


def _opening(days: Floats, step: float, start: float) -> NDArray[np.bool_] | None:
    """The slots of a week, less the days and hours that never occur. None if a day rarely does."""
    daily = round(1 / step)
    if not (1 <= daily <= 86_400 and np.isclose(daily * step, 1)):
        return ALWAYS
    slots, week = _slots(days, step)[0], np.arange(7 * daily)
    seen = np.bincount(slots % len(week), minlength=len(week))
    due = (slots[-1] - week) // len(week) + 1
    hour, weekday = week % daily, (np.floor(start + week * step + 1e-8).astype(np.intp) + 3) % 7
    # How often each must have been passed over, before that is taken for more than chance.
    closed = (seen == 0) & (due >= 8)
    closed |= ((np.bincount(hour, seen) == 0) & (np.bincount(hour, due) >= 3))[hour]
    on_day, days_due = np.bincount(weekday, seen), np.bincount(weekday, due) / daily
    closed |= ((on_day == 0) & (days_due >= [3, 3, 3, 3, 3, 1, 1]))[weekday]
    filled = on_day / np.maximum(np.bincount(weekday, due * ~closed), 1)
    is_rare = (on_day > 0) & (days_due >= 3) & (filled < filled.max() / 3)
    return None if is_rare.any() else ~closed


def _spelled_dates(times: Column) -> Clock | None:
    """How to read numbers such as 20240131, 202401 (a month, week or quarter) and 20241."""
    texts = [times.text(value) for value in times.values[[0, -1]]]
    if not all(text.isdigit() and "18" < text < "22" for text in texts):
        return None
    width = len(texts[0])
    parts = times.values % (10 if width == 5 else 100)
    is_quarter = width == 5 or (parts.max() <= 4 and texts[0][:4] != texts[1][:4])
    unit = "Q" if is_quarter else "M" if parts.max() <= 12 else "W"

    def read(text: str) -> float | None:
        if not text.isdigit() or len(text) != width:
            return None
        if width == 8:
            return parse_date(f"{text[:4]}-{text[4:6]}-{text[6:]}", "ymd")
        return parse_period(text[:4] + unit + text[4:])

    def clock(numbers: Column) -> Floats:
        return np.array([read(numbers.text(value)) for value in numbers.values], dtype=float)

    if width not in (5, 6, 8) or (width == 6 and 12 < parts.max() < 52):
        return None
    return None if np.isnan(clock(times)).any() else clock


def _rolls_over(values: Floats, step: float) -> bool:
    """Whether the numbers jump at each round figure, as 2023.4 does to 2024.1, or 959 to 1000."""
    for cycle in 10.0 ** (round(np.log10(step)) + np.arange(1, 4)):
        crossing = np.diff(np.floor(values / cycle + 1e-9)) > 0
        jumps = np.diff(values) > max(0.3 * cycle, 1.5 * step)
        restarts = (values[1:] + 1e-9 * cycle) % cycle < 1.5 * step
        if crossing.any() and (jumps & restarts)[crossing].all():
            return True
    return False

"""Dates and periods as people write them, as days since 1970. A period is its first day."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Literal

import numpy as np

from nestreport.data.table import MILLISECONDS, SEVERAL_ZONES, Column, Floats

Order = Literal["dmy", "mdy", "ymd"]
ORDERS: tuple[Order, ...] = ("dmy", "mdy", "ymd")

TWO_DIGIT_YEAR = re.compile(r"(?!.*\d{4})")
UTC_OFFSET = re.compile(r":\d\d(?:\.\d+)? ?([+-])(\d\d):?(\d\d)?")

_EPOCH = date(1970, 1, 1).toordinal()
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)?)?", re.ASCII)
_CLOCK = re.compile(
    r"(?:t|,? {1,3}|:)(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)? ?"
    r"(?:z|utc|gmt|([+-])(\d\d):?(\d\d)?)?$"
)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +")
_DIGITS = re.compile(r"(\d{1,4})([-/.]) ?(\d\d?)\2 ?(\d{1,4})")
_PARTS = re.compile(r"(\d+)(?:st|nd|rd|th)?|([^\W\d]+)")
_PERIOD_MONTHS = {"m": 1, "q": 3, "h": 6, "s": 6}


def parse_date(text: str, order: Order) -> float | None:
    """Read a date, with any time of day in UTC. `order` matters only where `needs_order`."""
    with suppress(ValueError, OverflowError):
        if _ISO.fullmatch(text):
            instant = datetime.fromisoformat(text)
            seconds = instant.replace(tzinfo=instant.tzinfo or UTC).timestamp()
            return round(seconds * 1000) / MILLISECONDS
        day, seconds = _split_clock(text.lower())
        days = _calendar_day(_WEEKDAY.sub("", day), order).toordinal() - _EPOCH
        return (days * MILLISECONDS + round(seconds * 1000)) / MILLISECONDS
    return None


def utc_offset(text: str) -> int:
    """The seconds by which a time is written ahead of UTC."""
    found = UTC_OFFSET.search(text)
    return int(f"{found[1]}60") * (60 * int(found[2]) + int(found[3] or 0)) if found else 0


def zoned(column: Column, offsets: Floats) -> Column:
    """Give dates the zone that each row's offset from UTC shows."""
    order = np.argsort(column.values)[: np.count_nonzero(~np.isnan(column.values))]
    changes = order[np.diff(offsets[order], prepend=np.inf) != 0]
    if len(changes) > 1:
        pairs = zip(column.values[changes].tolist(), offsets[changes].tolist(), strict=True)
        return replace(column, zone=SEVERAL_ZONES, offsets=tuple(pairs))
    ahead = round(offsets[changes].sum() / 60)
    return replace(column, zone="{}{:02}:{:02}".format("+-"[ahead < 0], *divmod(abs(ahead), 60)))


def needs_order(text: str) -> bool:
    digits = _DIGITS.search(text)
    return digits is not None and len(digits[1]) <= 2


def _split_clock(text: str) -> tuple[str, float]:
    clock = _CLOCK.search(text)
    if not clock:
        return text, 0
    hour, minute, second = (float(part or 0) for part in clock.group(1, 2, 3))
    if hour > (12 if clock[4] else 24) or minute >= 60 or second >= 61:
        raise ValueError(text)
    if clock[4]:
        hour = hour % 12 + 12 * (clock[4] == "pm")
    offset = (int(clock[6] or 0) * 60 + int(clock[7] or 0)) * (-1 if clock[5] == "-" else 1)
    return text[: clock.start()], (hour * 60 + minute - offset) * 60 + second


def _calendar_day(text: str, order: Order) -> date:
    if digits := _DIGITS.fullmatch(text):
        letters = order if len(digits[1]) <= 2 else "ymd"
        part = dict(zip(letters, digits.group(1, 3, 4), strict=True))
        return date(_year(part["y"]), int(part["m"]), int(part["d"]))
    (first, last), (month,) = _numbers_and_words(text)  # ValueError if there are more or fewer
    year, day = (
        (first, last) if len(first) == 4 or (order == "ymd" and len(last) < 4) else (last, first)
    )
    return date(_year(year), _MONTHS.get(month, 0), int(day))


def _numbers_and_words(text: str) -> tuple[list[str], list[str]]:
    parts = _PARTS.findall(text)
    return [number for number, _ in parts if number], [word for _, word in parts if word]


def _year(digits: str) -> int:
    if len(digits) not in (2, 4):
        raise ValueError(digits)
    year = int(digits)
    return year if len(digits) == 4 else year + (2000 if year < 69 else 1900)  # as R and POSIX


def parse_period(text: str) -> float | None:
    """Read 2020Q1, Q1 2020, 1Q20, 2020-03, 03/2020, 2020M3, Jan 2020, 2020-W05 or 2020H2."""
    if re.fullmatch(r"[\d-]{10}/[\d-]{10}", text):  # a week, as pandas writes it
        return parse_date(text[:10], "ymd")
    if short := re.fullmatch(r"(?:([1-4])q|q([1-4])[-/ '])'?(\d\d)", text.lower()):
        text = f"{_year(short[3])}q{short[1] or short[2]}"
    numbers, words = _numbers_and_words(text.lower())
    with suppress(ValueError, OverflowError):
        (year,) = (int(number) for number in numbers if len(number) == 4)
        rest = [int(number) for number in numbers if len(number) != 4]
        match words or ["m"], rest:
            case [name], [] if name in _MONTHS:
                start = date(year, _MONTHS[name], 1)
            case ["年", "月"] | ["년", "월"], [month]:
                start = date(year, month, 1)
            case ["w"], [week]:
                start = date.fromisocalendar(year, week, 1)
            case [unit], [count] if unit in _PERIOD_MONTHS:
                start = date(year, (count - 1) * _PERIOD_MONTHS[unit] + 1, 1)
            case _:
                return None
        return float(start.toordinal() - _EPOCH)
    return None


def parse_periods(texts: Sequence[str]) -> list[float | None]:
    """Read a column of periods, including Excel's Jan-20 if no month is skipped.

    With gaps, Jan-20 may as well be the twentieth of January.
    """
    short = [re.fullmatch(r"([a-z]{3})[- ](\d\d)", text.lower()) for text in texts]
    months = [(_year(m[2]), m[1]) for m in short if m and m[1] in _MONTHS]
    counts = [12 * year + _MONTHS[name] for year, name in months]
    if counts and len(counts) == len(texts) == max(counts) - min(counts) + 1:
        texts = [f"{name} {year}" for year, name in months]
    return [parse_period(text) for text in texts]


def parse_split_year(text: str) -> float | None:
    """Read a financial or school year, such as 2019/20 or FY2019-2020, as 1 January 2019."""
    found = re.fullmatch(r"(?:FY ?)?(\d{4}) ?[-–/] ?(\d\d|\d{4})", text)
    is_year = found and str(int(found[1]) + 1).endswith(found[2])
    return parse_date(f"{found[1]}-01-01", "ymd") if found and is_year else None


def are_dotted_months(texts: Sequence[str]) -> bool:
    """Whether these are months that numbers would misorder: 12.2019, or 2020.1 with 2020.10."""
    if all(re.fullmatch(r"(0?[1-9]|1[0-2])\.(19|20)\d\d", text) for text in texts):
        return True
    year_first = all(re.fullmatch(r"\d{4}\.([1-9]|1[0-2])", text) for text in texts)
    return year_first and any(text.endswith(".10") for text in texts)


def likely_order(texts: Sequence[str]) -> list[str]:
    """A guess at the order in time of labels: as dates or months, or by the numbers in them."""
    readings: list[Sequence[float | None]] = [
        parse_periods(texts),
        [_MONTHS.get(text.lower()) for text in texts],
        *([parse_date(text, order) for text in texts] for order in ORDERS),
    ]
    for days in readings:
        if None not in days:
            return [text for _, text in sorted(zip(days, texts, strict=True))]
    if len({re.sub(r"\d+", "0", text) for text in texts}) > 1:
        return list(texts)
    return sorted(texts, key=lambda text: [Decimal(n) for n in re.findall(r"\d+", text)])


def calendar_in_numbers(values: Floats) -> str | None:
    """The kind of date that these numbers seem to spell, if sorting them would misorder it."""
    if not (1900 < values[0] < 2100 and values[0] % 1) and values[0] < 11_900:  # NaN goes on
        return None
    known = values[~np.isnan(values)]
    if not len(known):
        return None
    if ((known > 1900) & (known < 2100)).all():
        months = set(np.round(known % 1 * 100, 6).tolist())
        dotted = months <= {11, 12, *range(10, 100, 10)} and months & {11, 12} and max(months) > 12
        return "year.month, where .1 may be January or October" if dotted else None
    before, years = np.divmod(known, 10_000)
    if not ((years >= 1900) & (years < 2100) & (years % 1 == 0)).all() or not np.ptp(before):
        return None
    if before.min() >= 1 and before.max() <= 12:
        return "a month followed by a year" if np.ptp(years) else None
    parts = np.sort(np.divmod(before, 100), axis=0)
    dated = parts.min() >= 1 and parts[0].max() <= 12 and parts[1].max() <= 31
    return "a day and a month followed by a year" if dated else None


def parse_date_number(text: str, day_1970: int) -> float | None:
    """Read 20200131, 202001, 2020 or a spreadsheet's five-digit day count."""
    if re.fullmatch(r"\d{5}(\.\d+)?", text):
        return round((float(text) - day_1970) * MILLISECONDS) / MILLISECONDS
    if re.fullmatch(r"(\d\d){2,4}", text):
        return parse_date(f"{text[:4]}-{text[4:6] or '01'}-{text[6:] or '01'}", "ymd")
    return None

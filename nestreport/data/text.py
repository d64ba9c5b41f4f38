"""Decide what a column of text holds, and stop where it could be read in two ways.

All the work is on the distinct texts, however many rows share them.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nestreport.data import dates, numbers
from nestreport.data.labels import exact_numbers, sort_labels
from nestreport.data.numbers import Mark
from nestreport.data.request import Field, option, toml
from nestreport.data.table import Column, Kind, Rows
from nestreport.errors import DataError, counted

Parsed = Sequence[float | None]  # one for each distinct text, None where it does not fit

_FEW = 10  # distinct values that may well be levels
_PLACEHOLDER = re.compile(r"[-–—.?*]+|n[./]?a\.?|nan|null|<na>|#[a-z/0]+[!?]?", re.IGNORECASE)
_QUANTITY = re.compile(r"[<>~≤≥]? ?-?\d+([.,]\d+)? ?(\D{1,6})?")  # <0.5, 12 kg
_DIGIT = re.compile(r"\d")
_TRUTH = {"TRUE": 1.0, "FALSE": 0.0, "T": 1.0, "F": 0.0, "1": 1.0, "0": 0.0}


@dataclass(frozen=True)
class Text:
    """A column as its distinct texts and each row's position among them, -1 where missing."""

    field: Field
    codes: Rows
    texts: list[str]
    missing: Sequence[str] = ()  # the words already taken out as missing

    def column(self, kind: Kind, values: Parsed, levels: Sequence[str] = ()) -> Column:
        return Column(kind, np.array([*values, np.nan], float)[self.codes], tuple(levels))

    def labelled(self, levels: Sequence[str]) -> Column:
        place = {level: at for at, level in enumerate(levels)}
        return self.column("label", [place[text] for text in self.texts], levels)

    def counts(self) -> Rows:
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    def share(self, chosen: Sequence[bool]) -> float:
        """The share of filled cells that hold the chosen texts."""
        return float(np.average(chosen, weights=self.counts()))

    def row(self, text: str) -> int:
        return int(np.argmax(self.codes == self.texts.index(text)))

    def error(self, text: str, fault: str) -> DataError:
        return self.field.error(self.row(text), text, fault)

    def respelled(self, texts: Sequence[str | None]) -> "Text":
        """Replace each text: equal ones merge, and None is missing."""
        distinct = [text for text in dict.fromkeys(texts) if text is not None]
        place: dict[str | None, int] = {text: at for at, text in enumerate(distinct)}
        codes = np.array([*(place.get(text, -1) for text in texts), -1])[self.codes]
        return Text(self.field, codes, distinct, self.missing)

    def without(self, words: Sequence[str]) -> "Text":
        """Take out blanks and the words for a missing value, and count them."""
        absent, kept = {"", *words}, self
        if not absent.isdisjoint(self.texts):
            for text, count in zip(self.texts, self.counts().tolist(), strict=True):
                if text in absent:
                    self.field.count_missing(text, count)
            kept = self.respelled([None if text in absent else text for text in self.texts])
        return Text(self.field, kept.codes, kept.texts, words)


@dataclass(frozen=True)
class Source:
    """What is known of the place that text came from."""

    typed: bool = False  # a frame, say, where text was chosen over numbers
    mark: Mark | None = None  # the decimal mark, as given or as other cells show it
    point_is_decimal: bool = True  # 1.234 cannot be a whole number


def read_text(text: Text, source: Source) -> Column:
    try:
        return _declared(text, source) if text.field.declared else _inferred(text, source)
    except DataError as error:
        text.field.doubt(error)
        return text.labelled(sort_labels(text.texts))


def _declared(text: Text, source: Source) -> Column:
    field, kind = text.field, text.field.declared
    if isinstance(kind, list):
        field.note("The labels of", "were put in the declared order.")
        text = _one_case(text, source, kind)
        if unlisted := set(text.texts).difference(kind):
            raise text.error(min(unlisted), "which its list in `[read] types` lacks. Add it there.")
        return text.labelled(list(dict.fromkeys(kind)))
    field.note("The values of", f"were read as {kind}s, as declared.")
    if kind == "label":
        return _time(text, source) if field.is_time else _labels(text, source)
    if kind == "number":
        return _complete(text, "number", _numbers(text, source))
    if kind == "logical":
        return _complete(text, "logical", [_TRUTH.get(label.upper()) for label in text.texts])
    days = _dates_or_periods(text)
    pairs = zip(days, text.texts, strict=True)
    return _complete(
        text, "date", [dates.parse_date_number(t) if d is None else d for d, t in pairs]
    )


def _inferred(text: Text, source: Source) -> Column:
    field = text.field
    if not text.texts:
        return text.column("number", [])
    if field.is_time:
        return _time(text, source)
    if field.is_identifier:
        comma = source.mark == ","
        exact = exact_numbers(t.replace(",", ".") if comma else t for t in text.texts)
        if exact is not None:
            if source.typed:
                field.note("The digits in", "were stored as text, and read as numbers.")
            return text.column("number", exact)
    upper = {label.upper() for label in text.texts[:20]}
    if not source.typed and (upper <= {"TRUE", "FALSE"} or set(text.texts) == {"T", "F"}):
        return _complete(text, "logical", [_TRUTH.get(label.upper()) for label in text.texts])
    if not _may_be_quantities(text):
        return _labels(text, source)
    if not (source.typed or field.is_identifier):
        values = _numbers(text, source)
        if None not in values:
            return text.column("number", values)
    days = _dates(text)
    if _mostly(text, [day is not None for day in days]):
        return _complete(text, "date", days)
    _refuse_near_numbers(text, source)
    return _labels(text, source)


def _may_be_quantities(text: Text) -> bool:
    """A quick look at a sample, so that a million names are not each tried as numbers and dates."""
    if len(text.texts) <= 1000:
        return any(map(_DIGIT.search, text.texts))
    sample = text.texts[:: len(text.texts) // 100]
    return any(
        numbers.fitting_marks(label)
        or _QUANTITY.fullmatch(label)
        or any(dates.parse_date(label, order) is not None for order in dates.ORDERS)
        for label in sample
    )


def _mostly(text: Text, fits: Sequence[bool]) -> bool:
    """Whether the texts that do not fit look like slips, and not like levels."""
    if not any(fits):
        return False
    others = [label for label, fit in zip(text.texts, fits, strict=True) if not fit]
    if all(map(_PLACEHOLDER.fullmatch, others)) or text.share(fits) > 0.5:
        return True
    return sum(fits) > max(_FEW, len(others))


def _complete(text: Text, kind: Kind, values: Parsed) -> Column:
    if None in values:
        raise _stray(text, kind, [t for t, v in zip(text.texts, values, strict=True) if v is None])
    return text.column(kind, values)


def _stray(text: Text, kind: Kind, words: list[str], hint: str = "") -> DataError:
    field = text.field
    remedies = [f"Correct the cell{'s' * (len(words) > 1)}.{hint}"]
    if len(words) <= _FEW:
        missing = field.excuse([*text.missing, *words])
        remedies.append(f"If the value is missing, set {missing}.")
    if not field.declared and not field.is_time:
        remedies.append(f"If the column holds labels, set {field.declare('label')}.")
    more = f" ({counted(len(words) - 1, 'other value')} likewise)" if words[1:] else ""
    noun = "TRUE or FALSE" if kind == "logical" else f"a {kind}"
    return text.error(words[0], f"which is not {noun}{more}. {' '.join(remedies)}")


def _numbers(text: Text, source: Source) -> Parsed:
    field, given = text.field, text.field.request.options.decimal
    mark = source.mark or numbers.shown_mark(text.texts) or "."
    values = [numbers.parse_number(label, mark) for label in text.texts]
    if None in values and field.declared:  # this column alone may have the other mark
        other = [numbers.parse_number(label, numbers.OTHER[mark]) for label in text.texts]
        if None not in other:
            mark, values = numbers.OTHER[mark], other
    if None in values:
        return values
    if not given:
        _refuse_either_mark(text, source)
    symbols = {numbers.symbol(t): t for t, value in zip(text.texts, values, strict=True) if value}
    if len(symbols.keys() - {""}) > 1 or {"", "%"} <= symbols.keys():
        first, second = (symbols[sign] for sign in sorted(symbols)[:-3:-1])
        raise text.error(
            first,
            f"but also {toml(second)}. Write every value in one unit, or set "
            f"{field.declare('label')}.",
        )
    if mark != (source.mark or "."):
        field.note("The numbers in", f"have a decimal {numbers.MARK_NAMES[mark]}.")
    for ending in numbers.conversions(text.texts, mark):
        field.note("The numbers in", ending)
    return values


def _refuse_either_mark(text: Text, source: Source) -> None:
    marked = [label for label in text.texts if "." in label or "," in label]
    if not marked or not all(map(numbers.EITHER.fullmatch, marked)):
        return
    if "," in marked[0]:
        settled = source.mark is not None
    else:  # never taken for thousands merely because other columns have commas
        settled = source.mark == "." or (source.mark is None and source.point_is_decimal)
    if not settled:
        point, comma = (f"{numbers.parse_number(marked[0], mark):g}" for mark in numbers.OTHER)
        raise text.error(
            marked[0],
            f"which can be read in two ways. Set {option('decimal', '.')} if it is {point}, or "
            f"{option('decimal', ',')} if it is {comma}.",
        )


def _refuse_near_numbers(text: Text, source: Source) -> None:
    """Stop a column of measurements from becoming a dummy for each value."""
    field = text.field
    fits = [bool(numbers.fitting_marks(label)) for label in text.texts]
    words = [label for label, fit in zip(text.texts, fits, strict=True) if not fit]
    if field.is_identifier:
        if words and any(fits) and all(map(_PLACEHOLDER.fullmatch, words)):
            raise _stray(text, "number", words)
        return
    if source.typed and sum(fits) <= _FEW and (words or len(fits) <= _FEW):
        if not words:
            field.note("The numbers in", "were stored as text, and read as labels.")
        return
    if not _mostly(text, fits):
        quantities = [bool(_QUANTITY.fullmatch(label)) for label in text.texts]
        if sum(quantities) <= 2 * _FEW or text.share(quantities) < 0.9:
            return
    if words:
        raise _stray(text, "number", words)
    if source.typed:
        odd, fault = text.texts[0], f"as text, like its {len(fits) - 1:,} other numbers"
    else:
        mark = source.mark or numbers.shown_mark(text.texts) or "."
        odd = next(label for label in text.texts if mark not in numbers.fitting_marks(label))
        fault = f"though other numbers have a decimal {numbers.MARK_NAMES[mark]}"
        if not all(numbers.OTHER[mark] in numbers.fitting_marks(t) for t in text.texts):
            raise _stray(text, "number", [odd])
    raise text.error(odd, f"{fault}. Set {field.declare('number')} or {field.declare('label')}.")


def _dates(text: Text) -> Parsed:
    field, given = text.field, text.field.request.options.dates
    unordered = [label for label in text.texts if dates.needs_order(label)]
    orders = list(dates.ORDERS) if unordered and not given else [given or "dmy"]
    readings = {order: [dates.parse_date(t, order) for t in text.texts] for order in orders}
    order = min(orders, key=lambda order: readings[order].count(None))
    days = readings[order]
    if None in days:
        return days
    if unordered and not given:
        rivals = [
            rival for rival in orders if None not in readings[rival] and readings[rival] != days
        ]
        # A spreadsheet converts the dates that fit its own order, and leaves the rest as text.
        if rivals or len(unordered) < len(days):
            raise _either_order(text, unordered, {o: readings[o] for o in (order, *rivals)})
    spelling = f", {dates.ORDERS[order]}" if unordered else ""
    if any(map(dates.TWO_DIGIT_YEAR.match, text.texts[:100])):
        spelling += ", with two-digit years between 1969 and 2068"
    if any(map(dates.UTC_OFFSET.search, text.texts[:100])):
        spelling += ", with times converted to UTC"
    if text.texts:
        field.note("The text in", f"was read as dates{spelling}.")
    return days


def _either_order(
    text: Text, unordered: list[str], readings: dict[dates.Order, Parsed]
) -> DataError:
    differing = (
        t for t, *days in zip(text.texts, *readings.values(), strict=True) if len(set(days)) > 1
    )
    example = next(differing, unordered[0])
    spelling = Column("date", np.empty(0))
    choices = [
        f"{option('dates', order)} for {spelling.text(days[text.texts.index(example)] or 0)}"
        for order, days in readings.items()
    ]
    fault = (
        "and no date in the column shows which part is the day."
        if choices[1:]
        else "among dates spelled another way, whose day and month a spreadsheet may have swapped. "
        "Check them."
    )
    if not text.field.is_time and not text.field.declared:
        choices.append(f"{text.field.declare('label')} if these are not dates")
    return text.error(example, f"{fault} Set {', or '.join(choices)}.")


def _dates_or_periods(text: Text) -> Parsed:
    periods = dates.parse_periods(text.texts)
    if all(period is None for period in periods):
        return _dates(text)
    text.field.note("The periods in", "were each dated by their first day.")
    return periods


def _time(text: Text, source: Source) -> Column:
    numeric = _mostly(text, [bool(numbers.fitting_marks(label)) for label in text.texts])
    if numeric and not dates.are_dotted_months(text.texts):
        return _complete(text, "number", _numbers(text, source))
    days = _dates_or_periods(text)
    if not text.texts or _mostly(text, [day is not None for day in days]):
        return _complete(text, "date", days)
    order = text.texts if len(text.texts) <= 12 else [*text.texts[:3], "..."]
    raise text.error(
        text.texts[days.index(None)],
        "which cannot be put in time order. Use numbers, dates or periods such as 2020Q1, or list "
        f"the labels from earliest to latest, as in {text.field.declare(order)}.",
    )


def _labels(text: Text, source: Source) -> Column:
    text = _one_case(text, source)
    for word in filter(_PLACEHOLDER.fullmatch, text.texts if text.field.used else ()):
        text.field.note(f"{toml(word)} in", "was read as a label, not as a missing value.")
    return text.labelled(sort_labels(text.texts))


def _one_case(text: Text, source: Source, preferred: Sequence[str] = ()) -> Text:
    """Settle labels that differ only in letter case."""
    field, choice = text.field, text.field.request.options.case
    folded = [label.strip().casefold() for label in text.texts]
    if len(set(folded)) == len(folded) and not (preferred and choice == "merge"):
        return text
    if choice == "merge":
        ranked = sorted(zip(-text.counts(), text.texts, strict=True), reverse=True)
        spelling = {t.strip().casefold(): t for t in [*(label for _, label in ranked), *preferred]}
        field.note("Labels of", "that differ only in case or outer spaces were merged.")
        return text.respelled([spelling[key] for key in folded])
    if choice == "keep" or source.typed or preferred:
        field.note("Labels of", "that differ only in case or outer spaces were kept apart.")
        return text
    first = dict(zip(folded[::-1], text.texts[::-1], strict=True))
    label, other = next(
        (t, first[k]) for t, k in zip(text.texts, folded, strict=True) if t != first[k]
    )
    raise text.error(
        label,
        f"and {toml(other)} in {field.locate(text.row(other))}, which differ only in letter case. "
        f"Set {option('case', 'merge')} if they are one label, or {option('case', 'keep')} if two.",
    )

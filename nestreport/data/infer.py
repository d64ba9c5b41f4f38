"""Decide what a column of text holds, and stop where it could be read in two ways."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nestreport.data import dates, numbers
from nestreport.data.bands import are_counts_and_bands, natural_order
from nestreport.data.labels import cut_to_15_digits, exact_numbers, plain, sort_labels
from nestreport.data.numbers import Mark
from nestreport.data.request import option, toml
from nestreport.data.table import Column
from nestreport.data.text import FEW, FLAGGED, PLACEHOLDER, UNAVAILABLE, Parsed, Text
from nestreport.errors import DataError

# <0.5, 12 kg, and ="1.5" or '1.5, as exports keep a spreadsheet from converting a number.
_QUANTITY = re.compile(r"""[<>~≤≥]? ?-?\d+([.,]\d+)? ?(\D{1,6})?|(="|')-?\d+[.,]\d+"?""")
# As Excel shortens twelve digits or more, and as any program writes a float too large to be exact.
_ROUNDED_ID = re.compile(r"\d[.,]\d{1,5}E\+\d\d|\d[.,]\d+[eE]\+(1[6-9]|[2-9]\d)")
ONE_OR_TWO = (
    f"Set {option('case', 'merge')} if they are one label, or {option('case', 'keep')} if two."
)
_DIGIT = re.compile(r"\d")
_TRUTH = {"TRUE": 1.0, "FALSE": 0.0, "T": 1.0, "F": 0.0, "1": 1.0, "0": 0.0}


@dataclass(frozen=True)
class Source:
    """What is known of the place that text came from."""

    typed: bool = False  # a frame, say, where text was chosen over numbers
    mark: Mark | None = None  # the decimal mark, as given or as other cells show it
    point_is_decimal: bool = True  # 1.234 cannot be a whole number
    expects_comma: bool = False  # so a 1.5 in another column does not make 1,234 a whole number
    day_1970: int = 25_569  # as a spreadsheet counts days


def read_text(text: Text, source: Source) -> Column:
    field = text.field
    if field.declared == "number" or not (field.declared or source.typed or field.is_identifier):
        text = _without_marks(text)
    try:
        return _declared(text, source) if text.field.declared else _inferred(text, source)
    except DataError as error:
        text.field.doubt(error)
        return text.labelled(sort_labels(text.texts))


def _without_marks(text: Text) -> Text:
    """Take the study's flags off a column of numbers, and the marks for none available out."""
    bare, flags = text, text.field.request.options.flags
    if flags:
        ending = re.compile(rf"(?<=\d)(?: ?(?:{'|'.join(map(re.escape, flags))})){{1,4}}$")
        bare = text.respelled([ending.sub("", label) for label in text.texts])
    is_flagged = bare.texts != text.texts
    marks = [*filter(UNAVAILABLE.fullmatch, bare.texts)]
    if not (marks or is_flagged):
        return text
    rest = bare.respelled([None if label in marks else label for label in bare.texts])
    fits = [bool(numbers.fitting_marks(label) or FLAGGED.fullmatch(label)) for label in rest.texts]
    if not (rest.mostly(fits) if rest.texts else len(marks) == 1 or ":" in marks):
        return text
    if is_flagged:
        text.field.note("flags")
    return replace(bare.without(marks), missing=text.missing)


def _declared(text: Text, source: Source) -> Column:
    field, kind = text.field, text.field.declared
    if isinstance(kind, list):
        field.note("declared_order")
        text = _one_case(text, source, kind)
        if unlisted := set(text.texts).difference(kind):
            raise text.error(min(unlisted), "which its list in `[read] types` lacks. Add it there.")
        return text.labelled(list(dict.fromkeys(kind)))
    field.note("declared", kind=kind)
    if kind == "label":
        return _time(text, source) if field.is_time else _labels(text, source)
    if kind == "number":
        return text.complete("number", _numbers(text, source))
    if kind == "logical":
        return text.complete("logical", [_TRUTH.get(label.upper()) for label in text.texts])
    days = _dates_or_periods(text)
    counts = (dates.parse_date_number(label, source.day_1970) for label in text.texts)
    return text.complete("date", [n if d is None else d for d, n in zip(days, counts, strict=True)])


def _inferred(text: Text, source: Source) -> Column:
    field = text.field
    if not text.texts:
        return text.column("number", [])
    if field.is_time:
        return _time(text, source)
    if field.is_identifier:
        for label in [*filter(_ROUNDED_ID.fullmatch, text.texts), *cut_to_15_digits(text.texts)]:
            raise field.rounded_id(text.row(label), label)
        comma = source.mark == ","
        exact = exact_numbers(t.replace(",", ".") if comma else t for t in text.texts)
        if exact is not None:
            if source.typed:
                field.note("digits_as_numbers")
            return text.column("number", exact)
    upper = {label.upper() for label in text.texts[:20]}
    if not source.typed and (upper <= {"TRUE", "FALSE"} or set(text.texts) == {"T", "F"}):
        return text.complete("logical", [_TRUTH.get(label.upper()) for label in text.texts])
    if not _may_be_quantities(text):
        return _labels(text, source)
    if not (source.typed or field.is_identifier):
        values = _numbers(text, source)
        if None not in values:
            return text.column("number", values)
    days = _dates(text)
    if text.mostly([day is not None for day in days]):
        return text.complete("date", days)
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


def _numbers(text: Text, source: Source) -> Parsed:
    field, given = text.field, text.field.request.options.decimal
    mark = source.mark or numbers.shown_mark(text.texts) or "."
    values = [numbers.parse_number(label, mark) for label in text.texts]
    if None in values and field.declared and numbers.fit_only_other(text.texts, mark):
        mark = numbers.OTHER[mark]
        values = [numbers.parse_number(label, mark) for label in text.texts]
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
        field.note("decimal_mark", mark=mark)
    for conversion in numbers.conversions(text.texts, mark):
        field.note(conversion)
    return values


def _refuse_either_mark(text: Text, source: Source) -> None:
    marked = [label for label in text.texts if "." in label or "," in label]
    if not marked or not all(map(numbers.EITHER.fullmatch, marked)):
        return
    if "," in marked[0]:
        settled = source.mark == "," or (source.mark == "." and not source.expects_comma)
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
        if words and any(fits) and all(map(PLACEHOLDER.fullmatch, words)):
            raise text.stray("number", words)
        return
    if source.typed and sum(fits) <= FEW and (words or len(fits) <= FEW):
        if not words:
            field.note("numbers_as_labels")
        return
    if are_counts_and_bands(text.texts, len(text.codes)):
        if any(fits) and not source.typed and (gaps := [*filter(PLACEHOLDER.fullmatch, words)]):
            raise text.stray("number", gaps)
        if any(fits):
            field.note("bands")
        return
    flagged = [bool(FLAGGED.fullmatch(x) and re.search(r"\d[.,]\d", x)) for x in text.texts]
    if not text.mostly([a or b for a, b in zip(fits, flagged, strict=True)]):
        quantities = [bool(_QUANTITY.fullmatch(label)) for label in text.texts]
        if sum(quantities) <= 2 * FEW or text.share(quantities) < 0.9:
            return
    if words:
        raise text.stray("number", words)
    if source.typed:
        odd, fault = text.texts[0], f"as text, like its {len(fits) - 1:,} other numbers"
    else:
        mark = source.mark or numbers.shown_mark(text.texts) or "."
        odd = next(label for label in text.texts if mark not in numbers.fitting_marks(label))
        fault = f"though other numbers have a decimal {numbers.MARK_NAMES[mark]}"
        if not numbers.fit_only_other(text.texts, mark):
            raise text.stray("number", [odd])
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
    if two_digits := any(map(dates.TWO_DIGIT_YEAR.match, text.texts[:100])):
        _refuse_split_century(text, days)
    in_utc = any(map(dates.UTC_OFFSET.search, text.texts[:100]))
    if text.texts:
        field.note(
            "dates", order=order if unordered else None, two_digit_years=two_digits, in_utc=in_utc
        )
    return days


def _refuse_split_century(text: Text, days: Parsed) -> None:
    """Stop where years such as 67, 68 and 69 would be put a century apart."""
    values = np.array(days, float)
    last = int(values.argmax())
    gaps = np.diff(np.sort(values))
    if dates.TWO_DIGIT_YEAR.match(text.texts[last]) and gaps.max(initial=0) > 36_525 - gaps.sum():
        raise text.error(
            text.texts[last],
            f"which would come long after {toml(text.texts[int(values.argmin())])}, since "
            "two-digit years run from 1969 to 2068. Write the years with four digits.",
        )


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
    if None in periods:  # 2010-11 is a month, unless 2012-13 is among the others
        years = [*map(dates.parse_split_year, text.texts)]
        if years.count(None) < periods.count(None):
            text.field.note("split_years")
            return years
    if all(period is None for period in periods):
        return _dates(text)
    text.field.note("periods")
    return periods


def _time(text: Text, source: Source) -> Column:
    numeric = text.mostly([bool(numbers.fitting_marks(label)) for label in text.texts])
    if numeric and not dates.are_dotted_months(text.texts):
        return text.complete("number", _numbers(text, source))
    days = _dates_or_periods(text)
    if not text.texts or text.mostly([day is not None for day in days]):
        return text.complete("date", days)
    order = dates.likely_order(text.texts) if len(text.texts) <= 12 else [*text.texts[:3], "..."]
    raise text.error(
        text.texts[days.index(None)],
        "which cannot be put in time order. Use numbers, dates or periods such as 2020Q1, or list "
        f"the labels from earliest to latest, as in {text.field.declare(order)}.",
    )


def _labels(text: Text, source: Source) -> Column:
    text = _one_case(text, source)
    for word in filter(PLACEHOLDER.fullmatch, text.texts if text.field.used else ()):
        text.field.note("placeholder", word=toml(word))
    return text.labelled((sort_labels if text.field.is_identifier else natural_order)(text.texts))


def _one_case(text: Text, source: Source, preferred: Sequence[str] = ()) -> Text:
    """Settle labels that differ only in letter case, or as slightly."""
    field, choice = text.field, text.field.request.options.case
    folded = [*map(plain, text.texts)]
    if len(set(folded)) == len(folded) and not (preferred and choice == "merge"):
        return text
    if choice == "merge":
        ranked = sorted(zip(-text.counts(), text.texts, strict=True), reverse=True)
        spelling = {plain(t): t for t in [*(label for _, label in ranked), *preferred]}
        field.note("near_labels", merged=True)
        return text.respelled([spelling[key] for key in folded])
    if choice == "keep" or source.typed or preferred:
        field.note("near_labels", merged=False)
        return text
    first = dict(zip(folded[::-1], text.texts[::-1], strict=True))
    label, other = next(
        (t, first[k]) for t, k in zip(text.texts, folded, strict=True) if t != first[k]
    )
    raise text.error(
        label,
        f"and {toml(other)} in {field.locate(text.row(other))}, which differ only in letter case, "
        f"spacing or punctuation. {ONE_OR_TWO}",
    )

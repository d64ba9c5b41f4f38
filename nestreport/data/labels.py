"""How values are spelled as labels, how labels sort, and which are numbers in disguise."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime, time, timedelta
from decimal import Decimal

import numpy as np

NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)
_LOOK_ALIKES = str.maketrans("‐–—−‘’“”", "----''\"\"", "\u200b\u200e\u200f\ufeff\xad")


def plain(label: str) -> str:
    """A label without its case, last full stop, letter width, spacing and kind of dash or quote."""
    if not label.isascii():
        label = unicodedata.normalize("NFKC", label).translate(_LOOK_ALIKES)
    return " ".join(label.casefold().split()).rstrip(".。 ") or label


def sort_labels(labels: Iterable[str]) -> list[str]:
    """Sort numerically if all are numbers, else without regard to case.

    Ties go by code point, so the order never depends on that of the rows.

    >>> sort_labels(["10", "9"]), sort_labels(["c", "B", "a"])
    (['9', '10'], ['a', 'B', 'c'])
    """
    ordered = sorted(labels)
    numeric = all(map(NUMBER.fullmatch, ordered))
    return sorted(ordered, key=Decimal) if numeric else sorted(ordered, key=str.lower)


def exact_numbers(labels: Iterable[str]) -> list[float] | None:
    """The labels as numbers, unless that would lose a leading zero, a digit or a distinction."""
    spellings: dict[float, str] = {}
    numbers = []
    for label in labels:
        if not NUMBER.fullmatch(label) or re.match(r"[+-]?0\d", label):
            return None
        number, spelling = float(label), label.removesuffix(".0")  # 7.0 is 7, but 1.10 is not 1.1
        if abs(number) >= 2**53 or spellings.setdefault(number, spelling) != spelling:
            return None
        numbers.append(number)
    return numbers


def cut_to_15_digits(labels: Iterable[str]) -> list[str]:
    """The ids of over 15 digits, if each has only zeros past the 15 that a spreadsheet keeps."""
    long = [label for label in labels if label.isdecimal() and len(label.lstrip("0")) > 15]
    return [] if any(label.lstrip("0")[15:].strip("0") for label in long) else long


def spell(value: object) -> str:
    """Write a value as a clean CSV file would hold it."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, float | np.floating):
        return repr(float(value) + 0.0).removesuffix(".0")
    if isinstance(value, datetime) and value.tzinfo is None and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, timedelta):
        return spell(value / timedelta(days=1))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return "" if value is None else str(value)

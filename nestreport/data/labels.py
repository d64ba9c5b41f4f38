"""The default order of labels, and which labels are numbers in disguise."""

import re
from collections.abc import Iterable
from decimal import Decimal

NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)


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
    """The labels as numbers, or None if that would lose a leading zero, a digit or a distinction."""
    numbers = []
    for label in labels:
        if not NUMBER.fullmatch(label) or re.match(r"[+-]?0\d", label):
            return None
        number = float(label)
        if abs(number) >= 2**53:
            return None
        numbers.append(number)
    return numbers if len(set(numbers)) == len(numbers) else None

"""Labels that name a range of numbers, such as <5, 5-9 or 10+."""

import re
from collections.abc import Sequence
from itertools import pairwise
from math import inf
from typing import NamedTuple

from nestreport.data.labels import plain, sort_labels
from nestreport.data.numbers import fitting_marks, parse_number

_MOST_LABELS = 200
_MOST_COUNTS = 12  # distinct numbers that may stand beside a band and still be levels

_AMOUNT = r"-?[$€£¥₹]?\d+(?:[.,]\d+)*"
_UNIT = r"(?P<unit>%|(?!and|or|to|plus)[^\W\d][\w/]*)?"
_FORMS = [
    re.compile(form)
    for form in (
        rf"(?:<=?|≤|under|below|less than|fewer than|up to) ?(?P<high>{_AMOUNT}) ?{_UNIT}",
        rf"(?P<high>{_AMOUNT}) ?{_UNIT} (?:or|and|&) (?:less|fewer|under|below|younger)",
        rf"(?:>=?|≥|over|above|more than) ?(?P<low>{_AMOUNT}) ?{_UNIT}",
        rf"(?P<low>{_AMOUNT}) ?\+ ?{_UNIT}",
        rf"(?P<low>{_AMOUNT}) ?{_UNIT} ?(?:\+|plus|(?:or|and|&) (?:more|over|above|older|up))",
        rf"(?P<low>{_AMOUNT})[%k]? ?(?:-|to) ?<?(?P<high>{_AMOUNT}) ?{_UNIT}",
        r"[(\[](?P<low>-inf|-?\d+(?:\.\d+)?), ?(?P<high> ?inf|-?\d+(?:\.\d+)?)[)\]]",  # of cut()
        rf"(?P<low>(?P<high>{_AMOUNT})) ?{_UNIT}",
    )
]


class Band(NamedTuple):
    low: float
    high: float
    unit: str


def band(label: str) -> Band | None:
    """The range that a label names. A number is a range with equal ends."""
    text = plain(label)
    if not (found := next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)):
        return None
    parts = found.groupdict()
    ends = (parts.get("low", "-inf").strip(), parts.get("high", "inf").strip())
    low, high = (parse_number(end, [*fitting_marks(end), "."][0]) for end in ends)
    if low is None or high is None or low > high or (low, high) == (-inf, inf):
        return None
    return Band(low, high, (parts.get("unit") or "").removesuffix("s"))


def natural_order(labels: Sequence[str]) -> list[str]:
    """Bands in one unit from low to high, then any other words; else the labels, sorted."""
    ordered = sort_labels(labels)
    if len(ordered) > _MOST_LABELS:
        return ordered
    bands = {label: found for label in ordered if (found := band(label))}
    units = {one.unit for one in bands.values()} - {""}
    if len(units) > 1 or all(one.low == one.high for one in bands.values()):
        return ordered
    return [*sorted(bands, key=lambda label: bands[label]), *(x for x in ordered if x not in bands)]


def are_counts_and_bands(labels: Sequence[str], n_rows: int) -> bool:
    """Whether these are a few numbers beside bands that hold none of them, as in 0, 1, 2, 3+."""
    bands = [*filter(None, map(band, labels))] if len(labels) <= _MOST_LABELS else []
    counts = sorted(one.low for one in bands if one.low == one.high)
    ranges = [one for one in bands if one.low < one.high]
    inside = any(one.low < count < one.high for one in ranges for count in counts)
    # Unlike the measurements of a short table, levels recur or go up by ones.
    are_levels = n_rows >= 3 * len(counts) or all(b - a == 1 for a, b in pairwise(counts))
    return bool(ranges) and len(counts) <= _MOST_COUNTS and are_levels and not inside

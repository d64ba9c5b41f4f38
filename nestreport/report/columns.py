"""The columns that a template puts in a `<table>`.

`key` names a column in `result.tables()` and `header` on the page. Either may be none.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from markupsafe import Markup

from nestreport.record.base import Interval
from nestreport.report.markup import as_text, plain
from nestreport.report.table import Column
from nestreport.report.text import clip
from nestreport.words.rounding import Rounding, level

Name = str | None
Show = Callable[[Any], Any]


def column(
    key: Name, header: Name, values: Iterable[Any], show: Show = str, *, numeric: bool = False
) -> list[Column]:
    """Values, and the macro or function that prints one."""
    listed = [plain(one) if isinstance(one, Markup) else one for one in values]
    return [Column(key, header and plain(header), listed, lambda one: as_text(show(one)), numeric)]


def labels(key: Name, header: Name, values: Iterable[Any], most: int = 60) -> list[Column]:
    return column(key, header, values, lambda value: clip(str(plain(value)), most))


def texts(key: Name, header: Name, values: Iterable[Any], *, numeric: bool = False) -> list[Column]:
    """Cells that a macro has written, with their markup."""
    return column(key, header, map(as_text, values), lambda text: text, numeric=numeric)


def counts(key: Name, header: Name, values: Iterable[float | None]) -> list[Column]:
    return column(key, header, values, "{:,.0f}".format, numeric=True)


def numbers(
    key: Name, header: Name, values: Sequence[float | None], show: Show | None = None
) -> list[Column]:
    return column(key, header, values, show or Rounding.of(values), numeric=True)


def interval(part: Any, of: str = "value") -> Interval:
    return Interval(value=getattr(part, of), lower=part.lower, upper=part.upper)


def intervals(
    confidence: float,
    key: str | None,
    header: str,
    parts: Sequence[Any],
    show: Rounding | None = None,
    of: str = "value",
) -> list[Column]:
    """A value and its limits. Without `show`, each row is rounded to its own uncertainty."""
    found = parts if of == "value" else [interval(part, of) for part in parts]
    known = [None if one.value is None else one for one in found]
    limited = [None if one.lower is None else one for one in found]

    def rounding(one: Interval) -> Rounding:
        return show or Rounding.matching(one)

    return [
        Column(key, None, [one.value for one in found], numeric=True),
        Column(key and "lower", None, [one.lower for one in found], numeric=True),
        Column(key and "upper", None, [one.upper for one in found], numeric=True),
        Column(None, plain(header), known, lambda one: rounding(one)(one.value), numeric=True),
        Column(None, f"{level(confidence)} CI", limited, lambda o: rounding(o).limits(o), True),
    ]

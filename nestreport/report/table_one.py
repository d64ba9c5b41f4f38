"""The lines of the table of characteristics. Their words are in its template."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from nestreport.record.descriptions import Characteristic, Distribution

Kind = Literal["amount", "single", "heading", "level", "others", "missing"]
_YES_OR_NO = ({"0", "1"}, {"false", "true"}, {"no", "yes"})


@dataclass(frozen=True)
class Line:
    kind: Kind
    column: Characteristic
    cells: list[Distribution | None]  # all rows', each class's, and an assessment's
    level: str | None = None


def _overall(column: Characteristic, rows: int) -> Distribution:
    """A record of format 1 has only the column's own fields."""
    own = {key: getattr(column, key) for key in ("missing", "quartiles", "counts")}
    return column.overall or Distribution(label="", rows=rows, known=rows, **own)


def table_one(
    columns: list[Characteristic], rows: int, classes: list[str], others: list[Characteristic]
) -> list[Line]:
    assessed = {one.name: one.overall for one in others}

    def lines(column: Characteristic) -> Iterator[Line]:
        whole, by_class = _overall(column, rows), {one.label: one for one in column.by_class}
        cells = [whole, *map(by_class.get, classes), assessed.get(column.name)]
        levels = list(dict.fromkeys(level for one in cells if one for level in one.counts))
        if whole.quartiles and not whole.counts and column.distinct > 2:
            yield Line("amount", column, cells)
        elif {level.lower() for level in levels} in _YES_OR_NO:
            yield Line("single", column, cells, max(levels, key=str.lower))
        else:
            yield Line("heading", column, cells)
            yield from (Line("level", column, cells, level) for level in levels)
            if column.distinct > len(whole.counts):
                yield Line("others", column, cells)
        if any(one and one.missing for one in cells):
            yield Line("missing", column, cells)

    return [line for column in columns for line in lines(column)]


def without_moments(column: Characteristic) -> Characteristic:
    """The mean of a status, or of a factor's codes, means nothing."""
    blank: dict[str, object] = {"mean": None, "sd": None, "quartiles": []}
    return column.model_copy(update=blank) if column.is_coded else column

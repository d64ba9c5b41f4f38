"""The one shape that data take inside nestreport, whatever file or frame they came from."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]  # positions in the table as read
Kind = Literal["number", "logical", "date", "label"]
MILLISECONDS = 86_400_000  # in a day
_LAST_ZONED_DAY = 100_000  # from 1970: about as far as pandas 2 can apply a zone
_STACKED_CELLS = 16_000  # within the processor's cache
SEVERAL_ZONES = "several"  # text whose offsets from UTC differ names no one zone


@dataclass(eq=False, slots=True)  # not frozen, which would triple the time to make one
class Column:
    """Values as float64, NaN where missing, so that every kind is indexed and masked alike.

    A logical is 0 or 1, a date is days since 1970, and a label is its position in `levels`.
    """

    kind: Kind
    values: Floats
    levels: tuple[str, ...] = ()
    # Of dates held in UTC: their own zone, such as "Asia/Tokyo" or "+09:00", or SEVERAL_ZONES.
    zone: str = ""
    # With SEVERAL_ZONES: each instant at which the offset from UTC changes, and the new offset.
    offsets: tuple[tuple[float, float], ...] = ()

    def local(self) -> Floats:
        """The dates as clocks in their own zone showed them."""
        if not self.zone:
            return self.values
        stamps = np.rint(self.values * MILLISECONDS)
        if self.offsets:
            starts, ahead = np.array(self.offsets).T
            stamps += 1000 * ahead[np.searchsorted(starts[1:], self.values, side="right")]
        elif self.zone != SEVERAL_ZONES:
            near = np.abs(self.values) < _LAST_ZONED_DAY
            instants = pd.to_datetime(stamps[near].astype("M8[ms]"), utc=True)
            shown = instants.tz_convert(self.zone).tz_localize(None)
            stamps[near] = shown.to_numpy("M8[ms]").astype(float)
        return stamps / MILLISECONDS

    def text(self, value: float) -> str:
        """Spell one value as a user would."""
        if np.isnan(value):
            return "NA"
        if self.kind == "label":
            return self.levels[int(value)]
        if self.kind == "logical":
            return "TRUE" if value else "FALSE"
        if self.kind == "date":
            instant = np.datetime64(round(value * MILLISECONDS), "ms")
            return str(np.datetime_as_string(instant, unit="auto"))
        return repr(float(value) + 0.0).removesuffix(".0")

    def value(self, text: str) -> float:
        """The inverse of `text`. Raises ValueError for what this column could not hold."""
        if self.kind == "label":
            return self.levels.index(text)
        if self.kind == "date":
            return int(np.datetime64(text, "ms").astype(np.int64)) / MILLISECONDS
        return float(text)

    def holding(self, values: Floats) -> "Column":
        return Column(self.kind, values, self.levels, self.zone, self.offsets)

    def take(self, rows: Rows) -> "Column":
        return self.holding(self.values[rows])

    def codes(self) -> tuple[Rows, list[str]]:
        """Number the distinct values in sorted order (-1 where missing), and spell each."""
        codes, distinct = pd.factorize(self.values, sort=True)
        return codes, [self.text(value) for value in distinct.tolist()]


def instants_shown(clocks: Floats, zone: str) -> Floats:
    """The first instants at which a zone's clocks show these dates: `Column.local` undone."""
    days, near = clocks.copy(), np.abs(clocks) < _LAST_ZONED_DAY
    shown = pd.DatetimeIndex(np.rint(days[near] * MILLISECONDS).astype("M8[ms]"))
    instants = shown.tz_localize(zone, np.ones(len(shown), bool), "shift_forward")
    days[near] = instants.tz_convert(None).to_numpy("M8[ms]").astype(float) / MILLISECONDS
    return days


class Table(Mapping[str, Column]):
    """Named columns of equal length, in the order read."""

    def __init__(self, columns: dict[str, Column], n_rows: int) -> None:
        self._columns = columns
        self.n_rows = n_rows
        self.variable_labels: dict[str, str] = {}  # by column, on the table that a file was read to

    def __getitem__(self, name: str) -> Column:
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def select(self, names: Iterable[str]) -> "Table":
        return Table({name: self._columns[name] for name in names}, self.n_rows)

    def with_columns(self, columns: Mapping[str, Column]) -> "Table":
        return Table({**self._columns, **columns}, self.n_rows)

    def stacked(
        self, names: Sequence[str], rows: Rows | None = None
    ) -> Iterator[tuple[Sequence[str], Floats]]:
        """Runs of names, and their columns as rows, so that short ones are handled together.

        `rows` must be in ascending order.
        """
        step = max(_STACKED_CELLS // max(self.n_rows, 1), 1)
        for start in range(0, len(names), step):
            run = names[start : start + step]
            columns = [self._columns[name].values for name in run]
            values = np.concatenate(columns) if step > 1 else columns[0]
            values = values.reshape(len(run), self.n_rows)
            yield run, values if rows is None or len(rows) == self.n_rows else values[:, rows]

    @cached_property
    def _packed(self) -> Floats:
        return np.array([column.values for column in self._columns.values()])

    def __deepcopy__(self, _memo: Any) -> "Table":
        copies = {name: replace(one, values=one.values.copy()) for name, one in self.items()}
        return Table(copies, self.n_rows)

    def __reduce__(self) -> tuple[Any, ...]:
        # As one array, which joblib maps into every worker once instead of copying it per task.
        headers = [(name, x.kind, x.levels, x.zone, x.offsets) for name, x in self.items()]
        return _unpack, (headers, self._packed, self.n_rows)


def _unpack(headers: list[tuple[Any, ...]], packed: Floats, n_rows: int) -> Table:
    pairs = zip(headers, np.asarray(packed), strict=True)
    return Table({name: Column(kind, row, *rest) for (name, kind, *rest), row in pairs}, n_rows)

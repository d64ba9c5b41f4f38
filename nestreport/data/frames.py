"""Turn a pandas frame, whose columns already have types, into a Table."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from nestreport.data.dates import likely_order, zone_of
from nestreport.data.infer import Source, read_text
from nestreport.data.labels import cut_to_15_digits, spell
from nestreport.data.request import ROW_NUMBERS, Field, Request, toml
from nestreport.data.table import MILLISECONDS, Column, Floats, Kind, Table
from nestreport.data.text import Text
from nestreport.errors import DataError, listing

_CHUNK = 1 << 18  # cells searched for infinities at one time


def read_frame(frame: pd.DataFrame, request: Request, locate: Callable[[int], str]) -> Table:
    if not len(frame):
        raise DataError("The data have no rows.")
    headers = [name if type(name) is str else _header(name) for name in frame.columns.tolist()]
    levels = [n for n in frame.index.names if n is not None and _header(n) not in headers]
    if levels:
        frame = frame.reset_index(levels, allow_duplicates=True)
        headers = [_header(name) for name in frame.columns]
    numbered = bool(headers and ROW_NUMBERS.fullmatch(headers[0]))
    idle = [0] if numbered and request.leaves_out_row_numbers(0, headers[0]) else []
    names = request.name_columns(headers, idle)
    columns: dict[int, Column] = {}
    for places, values in _blocks(frame):
        if isinstance(values, np.ndarray) and values.dtype.kind in "fiub":
            block = np.array(values, float, order="C")
            kind: Kind = "logical" if values.dtype.kind == "b" else "number"
            columns.update(zip(places, [Column(kind, row) for row in block], strict=True))
            rows = _needing_care(block, [names.get(at) for at in places], request)
        else:
            rows = set(range(len(places)))
        for row in sorted(rows):
            if (at := places[row]) in names:
                field = Field(names[at], request, locate)
                try:
                    columns[at] = _read_array(values[row], field)
                except DataError as error:
                    field.doubt(error)
                    del names[at]
    return Table({name: columns[at] for at, name in names.items()}, len(frame))


def _header(name: object) -> str:
    parts = name if isinstance(name, tuple) else (name,)
    return "_".join(filter(None, map(spell, parts)))


def _blocks(frame: pd.DataFrame) -> Iterator[tuple[list[int], Any]]:
    """Columns as pandas stores them, with their positions.

    The public routes either build a Series for each column or copy the numbers twice.
    """
    for block in frame._mgr.blocks:  # type: ignore[attr-defined, union-attr, unused-ignore]
        values = block.values
        yield block.mgr_locs.as_array.tolist(), values if values.ndim == 2 else [values]


def _needing_care(block: Floats, names: list[str | None], request: Request) -> set[int]:
    """The columns of a numeric block for which a plain copy may not do."""
    if isinstance(request.options.missing, list):
        return set(range(len(block)))
    special = {*request.types, *request.missing, *request.wanted.identifiers}
    rows = {row for row, name in enumerate(names) if name in special} if special else set()
    step = _CHUNK // block.shape[1] + 1
    for start in range(0, len(block), step):
        infinite = np.isinf(block[start : start + step])
        if infinite.any():
            rows.update((start + np.flatnonzero(infinite.any(axis=1))).tolist())
    return rows


def _read_array(array: Any, field: Field) -> Column:
    if isinstance(array.dtype, pd.ArrowDtype) and hasattr(array.dtype.pyarrow_dtype, "ordered"):
        array = array.__arrow_array__().to_pandas().array
    if isinstance(array, pd.Categorical):
        column = _categories(array, field)
    else:
        column = _quantities(array, field) or _objects(array, field)
    if column.kind == "number":
        field.refuse_infinite(field.without_codes(column).values)
    return column


def _quantities(array: Any, field: Field) -> Column | None:
    """Read numbers, logicals, dates and durations; None if the array is best read as text."""
    dtype_kind = array.dtype.kind
    if isinstance(array.dtype, pd.PeriodDtype):
        if not field.is_time or array.freqstr.startswith("Y"):  # a year is a number, as in a file
            return None
        field.note("The periods in", "were each dated by their first day.")
        array, dtype_kind = array.to_timestamp(), "M"
    if dtype_kind == "M":
        instants = pd.DatetimeIndex(array)
        if zone := _zone(instants):
            field.note("The times in", "were converted to UTC.")
            instants = instants.tz_convert(None)
        since = instants.as_unit("us").round("ms").values - np.datetime64(0, "ms")
        column = Column("date", _days(since), zone=zone)
    elif dtype_kind == "m":
        field.note("The durations in", "were read as numbers of days.")
        column = Column("number", _days(pd.TimedeltaIndex(array).values))
    elif dtype_kind in "fiub":
        values = pd.Series(array, copy=False).to_numpy(float, copy=True, na_value=np.nan)
        if (
            dtype_kind in "iu"
            and (field.is_identifier or field.declared)
            and (np.abs(values) >= 2**53).any()
        ):
            return None
        if field.is_identifier and not field.declared:
            _refuse_rounded_ids(values, array.dtype, field)
        column = Column("logical" if dtype_kind == "b" else "number", values)
    else:
        return None
    if field.declared in (None, column.kind):
        return column
    text = Text(field, *column.codes()).without(field.missing_words(()))
    return read_text(text, Source(typed=True, mark="."))


def _zone(instants: pd.DatetimeIndex) -> str:
    if instants.tz is None:
        return ""
    if name := getattr(instants.tz, "key", None) or getattr(instants.tz, "zone", None):
        return str(name)  # as zoneinfo and pytz keep it
    known = instants.dropna()
    return zone_of((known.tz_localize(None) - known.tz_convert(None)).unique().total_seconds())


def _days(durations: Any) -> Floats:
    days: Floats = durations / np.timedelta64(MILLISECONDS, "ms")
    return days


def _refuse_rounded_ids(values: Floats, dtype: Any, field: Field) -> None:
    if dtype.kind == "f":
        inexact = np.abs(values) > 2 ** (24 if getattr(dtype, "itemsize", 8) == 4 else 53)
        if (inexact := inexact & np.isfinite(values)).any():
            raise field.rounded_id(int(inexact.argmax()), spell(values[inexact.argmax()]))
    for label in cut_to_15_digits(map(spell, np.unique(values[values >= 1e15]))):
        raise field.rounded_id(int(np.argmax(values == float(label))), label)


def _categories(array: pd.Categorical, field: Field) -> Column:
    levels = [spell(level) for level in array.categories.tolist()]
    text = Text(field, array.codes.astype(np.intp), levels)
    if len(set(levels)) < len(levels):
        text = text.respelled(levels)
    text = text.without(field.missing_words(()))
    if field.declared not in (None, "label") or (field.is_time and not array.ordered):
        present = [label if n else None for label, n in zip(text.texts, text.counts(), strict=True)]
        return read_text(text.respelled(present), Source(typed=True, mark="."))
    if field.is_time and text.texts in (sorted(text.texts), sorted(text.texts, key=str.lower)):
        order = likely_order(text.texts)
        if order != text.texts:
            raise DataError(
                f"The periods of `{field.name}` are in alphabetical order, which seems not to be "
                f"their order in time: {listing(map(toml, text.texts))}. Reorder the categories, "
                f"or list them from earliest to latest, as in {field.declare(order)}."
            )
    return text.labelled(text.texts)


def _objects(array: Any, field: Field) -> Column:
    """Read text, or Python objects by way of their spelling."""
    is_text = isinstance(array.dtype, pd.StringDtype | pd.PeriodDtype)
    if not is_text:
        array = np.asarray(array.astype(object))
        is_text = pd.api.types.infer_dtype(array) in ("string", "empty")
    if is_text:
        codes, distinct = pd.factorize(array)
        text = Text(field, codes, [str(label) for label in distinct.tolist()])
        source = Source(typed=True, mark=field.request.options.decimal)
        return read_text(text.without(field.missing_words(())), source)
    for row, value in enumerate(array):
        if isinstance(value, complex | list | tuple | set | dict | np.ndarray):
            raise field.error(row, str(value), "which is not a single real number, date or label.")
    spelled = [
        None if gap else spell(value) for value, gap in zip(array, pd.isna(array), strict=True)
    ]
    text = Text(field, np.arange(len(array)), []).respelled(spelled)
    column = read_text(text.without(field.missing_words(())), Source(mark="."))
    field.note("The values of", f"were converted to {column.kind}s.")
    return column

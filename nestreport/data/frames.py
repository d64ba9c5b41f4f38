"""Turn a pandas frame, whose columns already have types, into a Table."""

from collections.abc import Callable
from dataclasses import replace
from datetime import time
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from nestreport.data.dates import likely_order, zoned
from nestreport.data.formats import from_arrow
from nestreport.data.infer import Source, read_text
from nestreport.data.labels import cut_to_15_digits, spell
from nestreport.data.request import ROW_NUMBERS, Field, Request, toml
from nestreport.data.table import MILLISECONDS, Column, Floats, Kind, Table
from nestreport.data.text import Text
from nestreport.errors import DataError, listing

_PLAIN: dict[str, Kind] = {"f": "number", "i": "number", "u": "number", "b": "logical"}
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
    dtypes = frame.dtypes.tolist()
    kinds = {one: _PLAIN.get(one.kind) for one in set(dtypes) if isinstance(one, np.dtype)}
    plain = {at: kind for at in names if (kind := kinds.get(dtypes[at]))}
    places = list(plain)
    numbers = frame if len(places) == len(dtypes) else frame.iloc[:, np.array(places, np.intp)]
    block = np.ascontiguousarray(numbers.to_numpy(float, copy=True).T)
    columns = dict(zip(places, map(Column, plain.values(), block), strict=True))
    special = [places[row] for row in _needing_care(block, [names[at] for at in places], request)]
    for at in sorted([*special, *names.keys() - columns.keys()]):
        field = Field(names[at], request, locate)
        is_copied = at in columns and dtypes[at] == np.float64
        try:
            array = columns[at].values if is_copied else frame.iloc[:, at].array
            columns[at] = _read_array(array, field)
        except DataError as error:
            field.doubt(error)
            del names[at]
    table = Table({name: columns[at] for at, name in names.items()}, len(frame))
    if known := request.variable_labels:
        table.variable_labels = {
            name: known[headers[at]] for at, name in names.items() if headers[at] in known
        }
    return table


def _header(name: object) -> str:
    parts = name if isinstance(name, tuple) else (name,)
    return "_".join(filter(None, map(spell, parts)))


def _needing_care(block: Floats, names: list[str], request: Request) -> set[int]:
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
    if isinstance(array.dtype, pd.ArrowDtype):
        array = from_arrow(pa.table({"x": array}))["x"].array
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
        field.note("periods")
        array, dtype_kind = array.to_timestamp(), "M"
    if dtype_kind == "M":
        column = _dates(pd.DatetimeIndex(array), field)
    elif dtype_kind == "m":
        field.note("durations")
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


def _dates(times: pd.DatetimeIndex, field: Field) -> Column:
    instants = times.tz_convert(None) if times.tz else times
    since = instants.as_unit("us").round("ms").values - np.datetime64(0, "ms")
    column = Column("date", _days(since))
    if not times.tz:
        return column
    field.note("utc")
    if name := getattr(times.tz, "key", None) or getattr(times.tz, "zone", None):
        return replace(column, zone=name)  # as zoneinfo and pytz keep it
    return zoned(column, (times.tz_localize(None) - instants).total_seconds().to_numpy())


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
        held = pd.api.types.infer_dtype(array)
        is_text = held in ("string", "empty")
        if held == "time" and field.declared in (None, "number"):
            field.note("durations")
            clocks = [
                x.replace(tzinfo=None).isoformat() if isinstance(x, time) else None for x in array
            ]
            return Column("number", _days(pd.to_timedelta(np.array(clocks, object)).values))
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
    field.note("converted", kind=column.kind)
    return column

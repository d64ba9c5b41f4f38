"""Files and frames of other programs whose columns have types, each as a pandas frame."""

import re
from base64 import b64decode
from collections import Counter
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nestreport.data.labels import spell
from nestreport.data.request import Request, by_column
from nestreport.data.table import MILLISECONDS
from nestreport.errors import DataError

_READSTAT = {".dta": "dta", ".sav": "sav", ".zsav": "sav", ".sas7bdat": "sas7bdat", ".xpt": "xport"}
_STATA_PERIODS = {"tm": 1, "tq": 3, "th": 6}  # months in each, counted from 1960
_SAS_DATES = (
    "DATE|DAY|DOWNAME|JULDAY|JULIAN|MONNAME|MONTH|MONYY|QTRR?|WEEKDAT[EX]|WEEKDAY|WEEK[UVW]|"
    "WORDDAT[EX]|YEAR|YYMON|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|(B|E|IS)8601DA|"
    "NLDATE[A-Z]*|EURDF(DD|DE|MY|WDX|WKX)"
)
_SAS_INSTANTS = "DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|(B|E|IS)8601D[NTXZ]"
_SAS = [
    (_SAS_DATES, MILLISECONDS, "1960-01-01"),
    (_SAS_INSTANTS, 1000, "1960-01-01"),
    ("TIME|TIMEAMPM|TOD|HHMM|MMSS|(B|E|IS)8601TM", 1000, None),
]
# Display formats, the milliseconds in their unit, and what they count from. pyreadstat knows only
# some of them, and wraps a duration round at 24 hours.
_CALENDARS: dict[str, list[tuple[str, int, str | None]]] = {
    "dta": [("%-?t?d.*", MILLISECONDS, "1960-01-01"), ("%-?t[cC].*", 1, "1960-01-01")],
    "sav": [
        ("[AEJS]?DATE|DATETIME|YMDHMS|MOYR|QYR|WKYR", 1000, "1582-10-14"),
        ("[DM]?TIME", 1000, None),
    ],
    "sas7bdat": _SAS,
    "xport": _SAS,
}
# The months that began after a leap second, which Stata's %tC counts and nothing else does.
_LEAPS = (
    "1972-07 1973-01 1974-01 1975-01 1976-01 1977-01 1978-01 1979-01 1980-01 1981-07 1982-07 "
    "1983-07 1985-07 1988-01 1990-01 1991-01 1992-07 1993-07 1994-07 1996-01 1997-07 1999-01 "
    "2006-01 2009-01 2012-07 2015-07 2017-01"
)


def from_polars(frame: Any) -> pd.DataFrame:
    objects = {  # of types that Arrow may lack
        name: pd.Series(frame[name].to_list(), dtype=object)
        for name, kind in frame.schema.items()
        if kind.is_nested() or str(kind) in ("Int128", "UInt128", "Object")
    }
    rest = from_arrow(frame.drop(list(objects)).to_arrow())
    return pd.concat([rest, pd.DataFrame(objects)], axis=1)[frame.columns] if objects else rest


def read_parquet(path: Path, request: Request) -> pd.DataFrame:
    from pyarrow import parquet

    try:
        table = parquet.read_table(path)
    except pa.ArrowNotImplementedError as error:
        raise DataError(
            f"{path.name} has a type of column that Arrow cannot read ({error}). Cast it to a "
            "plainer type, such as Int128 to Int64 or String, and save it again."
        ) from None
    # Only categories of text come back as categories, but the schema as written shows the others.
    written = (parquet.read_metadata(path).metadata or {}).get(b"ARROW:schema")
    schema = pa.ipc.read_schema(pa.py_buffer(b64decode(written))) if written else ()
    for at, field in enumerate(schema):
        if pa.types.is_dictionary(field.type) and not pa.types.is_dictionary(table[at].type):
            values = table[at].combine_chunks()
            levels = values.unique().drop_null().sort()
            codes = pc.index_in(values, levels)
            restored = pa.DictionaryArray.from_arrays(codes, levels, ordered=field.type.ordered)
            table = table.set_column(at, field.name, restored)
            if field.type.ordered and request.uses(field.name):
                request.note("sorted_categories", field.name)
    return from_arrow(table)


def from_arrow(table: pa.Table) -> pd.DataFrame:
    for at, field in enumerate(table.schema):
        marks = b" ".join(field.metadata or ())
        if b"_PL_" in marks and pa.types.is_dictionary(field.type):
            labels = table[at].cast(pa.dictionary(pa.int64(), pa.large_string(), ordered=True))
            # An Enum's order was chosen; a Categorical's is that of appearance.
            if b"_PL_CATEGORICAL" in marks:
                labels = labels.cast(pa.large_string())
            table = table.set_column(at, field.name, labels)
    exact = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}  # even with gaps
    frame: pd.DataFrame = table.to_pandas(types_mapper=exact.get, date_as_object=False)
    return frame


def read_labelled(path: Path, request: Request) -> pd.DataFrame:
    """Read a Stata, SPSS or SAS file. A variable whose every value has a label becomes labels."""
    kind = _READSTAT[path.suffix.lower()]
    read = getattr(extra("pyreadstat", "readstat"), f"read_{kind}")
    encoding = request.options.encoding or request.earlier_encoding(path)
    given = {"encoding": encoding} if encoding else {}
    loaded: tuple[pd.DataFrame, Any] = read(str(path), disable_datetime_conversion=True, **given)
    frame, about = loaded
    request.variable_labels = {k: text for k, text in about.column_names_to_labels.items() if text}
    for name, labels in about.variable_value_labels.items():
        frame[name] = labelled(name, frame[name], labels, request)
    for name, display in about.original_variable_types.items():
        if about.readstat_variable_types[name] == "string" or frame[name].dtype == "category":
            continue
        if (times := _times(frame[name], display or "", kind)) is not None:
            frame[name] = times
    return frame


def _times(counts: pd.Series, display: str, kind: str) -> Any:
    """Numbers as the dates or durations that their display format says they are, or else None."""
    steps = counts.to_numpy(float, na_value=np.nan)
    if kind == "dta" and re.match("%-?tC", display):
        leaps = (np.array(_LEAPS.split(), "M8[ms]") - np.datetime64("1960")).astype(float)
        counted = leaps + 1000 * np.arange(len(leaps))  # the start of each, on that clock
        steps = steps - 1000 * np.searchsorted(counted, steps, side="right")
    if kind == "dta" and (period := re.match("%-?(t[wmqh])", display)):
        if period[1] == "tw":  # 52 to a year, from 1 January
            years = (np.datetime64("1960") + (steps // 52).astype("m8[Y]")).astype("M8[s]")
            return years + (steps % 52 * 7).astype("m8[D]")
        months = (steps * _STATA_PERIODS[period[1]]).astype("m8[M]")
        return (np.datetime64("1960-01") + months).astype("M8[s]")
    for formats, unit, epoch in _CALENDARS[kind]:
        if re.fullmatch(rf"({formats})[\d.]*", display if kind == "dta" else display.upper()):
            return np.datetime64(epoch) + spans(steps, unit) if epoch else spans(steps, unit)
    return None


def labelled(name: str, codes: pd.Series, labels: Mapping[Any, str], request: Request) -> Any:
    """A variable with value labels: the labels, if all its values have one or `types` says so."""
    options, used = request.options, request.uses(name)
    declared = by_column(options.types, {name}).get(name)
    given = options.missing or []
    words = given if isinstance(given, list) else by_column(given, {name}).get(name, [])
    for code in codes.dropna().unique() if words else ():
        if spell(code) in words:  # before a label hides the code
            if used:
                request.missing_counts[spell(code)][name] += int((codes == code).sum())
            codes = codes.mask(codes == code)
    present = sorted(codes.dropna().unique())
    if isinstance(declared, list):
        applies = not set(declared).isdisjoint(labels.values())
    else:
        applies = declared == "label" or (declared != "number" and set(present) <= labels.keys())
    if used:
        request.note("value_labels", name, used=applies)
    if not applies:
        return codes
    # Two codes with one label stay two levels, even in a file that holds only one of them.
    texts = {**{code: spell(code) for code in present}, **labels}
    uses = Counter(texts.values())
    levels = {c: texts[c] if uses[texts[c]] == 1 else f"{texts[c]} ({spell(c)})" for c in present}
    return pd.Categorical(codes, categories=present).rename_categories(levels)


def spans(counts: Any, milliseconds: int) -> Any:
    return np.rint(counts * milliseconds).astype("m8[ms]")


def extra(module: str, name: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise DataError(
            f'This kind of file needs {module}. Install it with: pip install "nestreport[{name}]"'
        ) from None

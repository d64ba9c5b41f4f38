"""Files and frames of other programs whose columns have types, each as a pandas frame."""

import re
import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from nestreport.data.labels import spell
from nestreport.data.request import Request, by_column, fold, toml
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
_R_SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}


def from_polars(frame: Any) -> pd.DataFrame:
    return _from_arrow(frame.to_arrow())


def read_parquet(path: Path, request: Request) -> pd.DataFrame:
    from pyarrow import parquet

    return _from_arrow(parquet.read_table(path))


def _from_arrow(table: pa.Table) -> pd.DataFrame:
    for at, field in enumerate(table.schema):
        marks = b" ".join(field.metadata or ())
        if b"_PL_" in marks and pa.types.is_dictionary(field.type):
            labels = table[at].cast(pa.dictionary(pa.int64(), pa.large_string()))
            # Polars keeps a Categorical's labels in order of appearance, which nobody chose.
            if b"_PL_CATEGORICAL" in marks:
                labels = labels.cast(pa.large_string())
            table = table.set_column(at, field.name, labels)
    exact = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}  # even with gaps
    frame: pd.DataFrame = table.to_pandas(types_mapper=exact.get, date_as_object=False)
    return frame


def read_labelled(path: Path, request: Request) -> pd.DataFrame:
    """Read a Stata, SPSS or SAS file. A variable whose every value has a label becomes labels."""
    kind = _READSTAT[path.suffix.lower()]
    read = getattr(_extra("pyreadstat", "readstat"), f"read_{kind}")
    encoding = {"encoding": request.options.encoding} if request.options.encoding else {}
    loaded: tuple[pd.DataFrame, Any] = read(str(path), disable_datetime_conversion=True, **encoding)
    frame, about = loaded
    for name, labels in about.variable_value_labels.items():
        frame[name] = _labelled(name, frame[name], labels, request)
    for name, display in about.original_variable_types.items():
        if about.readstat_variable_types[name] == "string" or frame[name].dtype == "category":
            continue
        if (times := _times(frame[name], display or "", kind)) is not None:
            frame[name] = times
    return frame


def _times(counts: pd.Series, display: str, kind: str) -> Any:
    """Numbers as the dates or durations that their display format says they are, or else None."""
    if kind == "dta" and (period := re.match("%-?(t[wmqh])", display)):
        steps = counts.to_numpy(float, na_value=np.nan)
        if period[1] == "tw":  # 52 to a year, from 1 January
            years = (np.datetime64("1960") + (steps // 52).astype("m8[Y]")).astype("M8[s]")
            return years + (steps % 52 * 7).astype("m8[D]")
        months = (steps * _STATA_PERIODS[period[1]]).astype("m8[M]")
        return (np.datetime64("1960-01") + months).astype("M8[s]")
    for formats, unit, epoch in _CALENDARS[kind]:
        if re.fullmatch(rf"({formats})[\d.]*", display if kind == "dta" else display.upper()):
            spans = _spans(counts.to_numpy(float, na_value=np.nan), unit)
            return np.datetime64(epoch) + spans if epoch else spans
    return None


def _labelled(name: str, codes: pd.Series, labels: Mapping[Any, str], request: Request) -> Any:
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
        kept = "were not used: the values are the stored codes."
        request.note("The value labels of", name, "replaced the stored codes." if applies else kept)
    if not applies:
        return codes
    # Two codes with one label stay two levels, even in a file that holds only one of them.
    texts = {**{code: spell(code) for code in present}, **labels}
    uses = Counter(texts.values())
    levels = {c: texts[c] if uses[texts[c]] == 1 else f"{texts[c]} ({spell(c)})" for c in present}
    return pd.Categorical(codes, categories=present).rename_categories(levels)


@dataclass(frozen=True)
class _Haven:
    """A variable that R's haven package took from Stata, SPSS or SAS."""

    codes: Any
    attributes: Mapping[str, Any]

    def read(self, name: str, request: Request) -> Any:
        codes = pd.Series(_vector(self.codes))
        absent = codes.isin(np.asarray(self.attributes.get("na_values", [])).tolist())
        if (bounds := self.attributes.get("na_range")) is not None:
            absent |= codes.between(*bounds).fillna(False)
        if absent.any() and request.uses(name):
            request.note("The user-defined missing values of", name, "were read as missing.")
        codes = codes.mask(absent)
        named: Any = self.attributes.get("labels")
        if not hasattr(named, "coords"):  # rdata keeps the names only of numbers
            return codes
        texts = named.coords[named.dims[0]].values.tolist()
        return _labelled(name, codes, dict(zip(named.values.tolist(), texts, strict=True)), request)


def read_rds(path: Path, request: Request) -> pd.DataFrame:
    rdata = _extra("rdata", "rds")
    classes = {
        "data.frame": lambda columns, about: _r_frame(columns, about, request),
        "factor": _factor,
        "Date": lambda days, _: np.datetime64(0, "ms") + _spans(days, MILLISECONDS),
        "POSIXct": lambda seconds, _: (
            pd.to_datetime(np.datetime64(0, "ms") + _spans(seconds, 1000), utc=True).array
        ),
        "difftime": lambda spans, about: _spans(spans, 1000 * _R_SECONDS[about["units"][0]]),
        "integer64": _integer64,
        "haven_labelled": _Haven,
    }
    with warnings.catch_warnings(action="ignore"):  # about classes, such as tibble, that it skips
        frame = rdata.read_rds(
            path, constructor_dict=classes, default_encoding=request.options.encoding or "utf-8"
        )
    if not isinstance(frame, pd.DataFrame):
        raise DataError(f"{path.name} holds no data frame. In R, use saveRDS(as.data.frame(x)).")
    return frame


def _r_frame(columns: Mapping[str, Any], about: Mapping[str, Any], request: Request) -> Any:
    """Put columns side by side. rdata would align them on their names or times, as pandas does."""
    names = [str(name) for name in about["names"]]
    kept = {}
    for name, values in columns.items():
        if isinstance(values, _Haven):
            values = values.read(name, request)
        if names.count(name) > 1:  # rdata has kept only the last
            fault = f"Several columns have the name {toml(name)}. Rename them in R."
        elif isinstance(values, dict | list | pd.DataFrame) or values.size != len(values):
            fault = (
                f"`{name}` is a list, a matrix or a POSIXlt time. In R, make it a plain column, "
                "with unlist() or as.POSIXct() for instance."
            )
        else:
            kept[str(name)] = _vector(values)
            continue
        if request.wanted.everything or fold(name) in map(fold, request.named):
            raise DataError(fault)
        request.doubts[str(name)] = fault
    return pd.DataFrame(kept)


def _vector(values: Any) -> Any:
    if isinstance(values, pd.Series):
        return values.array
    if isinstance(values, pd.api.extensions.ExtensionArray):
        return values
    flat = np.ma.asarray(values).ravel()
    gaps, plain = np.ma.getmaskarray(flat), np.ma.getdata(flat)
    if plain.dtype.kind == "b":
        return pd.arrays.BooleanArray(plain, gaps)
    if plain.dtype.kind in "if":  # R's NA is a signalling NaN, at which NumPy's arithmetic warns
        return np.where(gaps | np.isnan(plain), np.nan, plain)
    return pd.array(plain, "string") if plain.dtype.kind in "UO" else plain


def _factor(codes: Any, attributes: Mapping[str, Any]) -> pd.Categorical:
    levels = pd.Index(attributes["levels"], dtype=object)  # addNA() makes NA one of them
    places = np.append(levels.dropna().get_indexer(levels), -1)
    counted = np.nan_to_num(_vector(codes)).astype(np.intp) - 1
    ordered = "ordered" in attributes["class"]
    return pd.Categorical.from_codes(places[counted], levels.dropna(), ordered=ordered)


def _spans(counts: Any, milliseconds: int) -> Any:
    return np.rint(_vector(counts) * milliseconds).astype("m8[ms]")


def _integer64(doubles: Any, attributes: object) -> Any:
    """bit64 keeps each whole number in the bits of a double, and NA as the smallest."""
    whole = np.array(doubles, float).view(np.int64)
    return pd.arrays.IntegerArray(whole, whole == np.iinfo(np.int64).min)


def _extra(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise DataError(
            f'This kind of file needs {module}. Install it with: pip install "nestreport[{extra}]"'
        ) from None

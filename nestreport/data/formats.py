"""Files and frames of other programs whose columns have types, each as a pandas frame."""

import warnings
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from nestreport.data.labels import spell
from nestreport.data.request import Request, fold
from nestreport.errors import DataError

_READSTAT = {".dta": "dta", ".sav": "sav", ".zsav": "sav", ".sas7bdat": "sas7bdat", ".xpt": "xport"}
_STATA_PERIODS = {"%tm": 1, "%tq": 3, "%th": 6}  # months in each, counted from 1960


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
    read = getattr(_extra("pyreadstat", "readstat"), f"read_{_READSTAT[path.suffix.lower()]}")
    encoding = {"encoding": request.options.encoding} if request.options.encoding else {}
    loaded: tuple[pd.DataFrame, Any] = read(str(path), **encoding)
    frame, about = loaded
    as_codes = {fold(name) for name, kind in request.options.types.items() if kind == "number"}
    for name, labels in about.variable_value_labels.items():
        if fold(name) in as_codes or not frame[name].dropna().isin(list(labels)).all():
            ending = "were not used: the values are the stored codes."
        else:
            frame[name], ending = _apply_labels(frame[name], labels), "replaced the stored codes."
        if request.uses(name):
            request.note("The value labels of", name, ending)
    for name, display in about.original_variable_types.items():
        if months := _STATA_PERIODS.get((display or "")[:3]):
            counts = frame[name].to_numpy(float, na_value=np.nan) * months
            frame[name] = (np.datetime64("1960-01") + counts.astype("m8[M]")).astype("M8[s]")
    return frame


def _apply_labels(codes: pd.Series, labels: Mapping[Any, str]) -> pd.Categorical:
    present = sorted(codes.dropna().unique())
    texts = [labels[code] for code in present]
    # Two codes with one label stay two levels.
    levels = [
        t if texts.count(t) == 1 else f"{t} ({spell(c)})"
        for t, c in zip(texts, present, strict=True)
    ]
    return pd.Categorical(codes, categories=present).rename_categories(
        dict(zip(present, levels, strict=True))
    )


def read_rds(path: Path, request: Request) -> pd.DataFrame:
    rdata = _extra("rdata", "rds")
    classes = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "Date": lambda days, _: _instants(days, 86_400_000),
        "POSIXct": lambda seconds, _: _instants(seconds, 1000),
        "integer64": _integer64,
    }
    with warnings.catch_warnings(action="ignore"):  # about classes, such as tibble, that it skips
        frame = rdata.read_rds(
            path, constructor_dict=classes, default_encoding=request.options.encoding or "utf-8"
        )
    if not isinstance(frame, pd.DataFrame):
        raise DataError(f"{path.name} holds no data frame. In R, use saveRDS(as.data.frame(x)).")
    for at in np.flatnonzero(frame.dtypes == "float64").tolist():
        # R's NA is a signalling NaN, at which NumPy's arithmetic warns.
        frame.isetitem(at, frame.iloc[:, at].fillna(np.nan).to_numpy())
    return frame


def _instants(counts: Any, milliseconds: int) -> Any:
    floats = np.ma.filled(np.ma.asarray(counts).astype(float), np.nan)
    return np.rint(floats * milliseconds).astype("M8[ms]")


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

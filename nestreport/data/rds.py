"""A data frame that R saved, column by column, each as its class says."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nestreport.data.formats import extra, labelled, spans
from nestreport.data.request import Request, fold, toml
from nestreport.data.table import MILLISECONDS
from nestreport.errors import DataError

_SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}
# The parts of a lubridate period, beside its seconds, at the lengths that lubridate gives them.
_PERIOD = {"minute": 60, "hour": 3600, "day": 86_400, "month": 2_629_800, "year": 31_557_600}
_NA_BITS = 1954  # in the low half of the NaN that R calls NA


def read_rds(path: Path, request: Request) -> pd.DataFrame:
    rdata = extra("rdata", "rds")
    altrep = dict(rdata.parser.DEFAULT_ALTREP_MAP)
    altrep[b"deferred_string"] = partial(_deferred_strings, altrep[b"deferred_string"])
    stored = rdata.parser.parse_file(path, altrep_constructor_dict=altrep).object
    encoding = request.options.encoding or request.earlier_encoding(path) or "utf-8"
    convert = rdata.conversion.SimpleConverter({}, default_encoding=encoding).convert
    with warnings.catch_warnings(action="ignore"):  # that no class has a constructor
        about = rdata.conversion.convert_attrs(stored, convert)
        if "data.frame" not in about.get("class", ()):
            raise DataError(
                f"{path.name} holds no data frame. In R, use saveRDS(as.data.frame(x))."
            )
        columns = [(convert(x), rdata.conversion.convert_attrs(x, convert)) for x in stored.value]
    names, kept = [str(name) for name in about["names"]], {}
    for name, (values, attributes) in zip(names, columns, strict=True):
        if names.count(name) > 1:
            fault = f"Several columns have the name {toml(name)}. Rename them in R."
        elif isinstance(values, dict | list) or values.size != len(values):
            fault = (
                f"`{name}` is a list, a matrix or a POSIXlt time. In R, make it a plain column, "
                "with unlist() or as.POSIXct() for instance."
            )
        else:
            kept[name] = _column(name, values, attributes, request)
            if np.size(label := attributes.get("label", ())) == 1:
                request.variable_labels[name] = str(label[0])
            continue
        if request.wanted.everything or fold(name) in map(fold, request.named):
            raise DataError(fault)
        request.doubts[name] = fault
    return pd.DataFrame(kept)


def _deferred_strings(expand: Any, state: Any) -> Any:
    """R puts off as.character() of numbers. rdata spells their NA, and all 17 digits."""
    source, *settings = state.value
    numbers = np.ma.getdata(source.value).astype(float)
    gaps = np.isnan(numbers) & (numbers.view(np.uint64) % 2**32 == _NA_BITS)
    gaps |= np.ma.getmaskarray(source.value)
    rounded = replace(source, value=[float(f"{number:.15g}") for number in numbers])
    info, texts = expand(replace(state, value=(rounded, *settings)))
    for text, gap in zip(texts, gaps, strict=True):
        text.value = None if gap else text.value.replace(b"nan", b"NaN").replace(b"inf", b"Inf")
    return info, texts


def _column(name: str, stored: Any, about: Mapping[str, Any], request: Request) -> Any:
    classes = set(about.get("class", ()))
    if "integer64" in classes:  # each is in the bits of a double, and NA is the smallest
        whole = np.array(stored, float).view(np.int64)
        return pd.arrays.IntegerArray(whole, whole == np.iinfo(np.int64).min)
    values = _vector(stored)
    if "factor" in classes:
        levels = pd.Index(about["levels"], dtype=object)  # addNA() makes NA one of them
        places = np.append(levels.dropna().get_indexer(levels), -1)
        codes = places[np.nan_to_num(values).astype(np.intp) - 1]
        return pd.Categorical.from_codes(codes, levels.dropna(), ordered="ordered" in classes)
    if "haven_labelled" in classes:
        return _haven(name, pd.Series(values), about, request)
    if "Date" in classes:
        return np.datetime64(0, "ms") + spans(values, MILLISECONDS)
    if "POSIXct" in classes:
        instants = pd.to_datetime(np.datetime64(0, "ms") + spans(values, 1000), utc=True)
        return instants.tz_convert(str(about.get("tzone", [""])[0]) or "UTC").array
    if "difftime" in classes:
        return spans(values, 1000 * _SECONDS[about["units"][0]])
    if "Period" in classes:
        return spans(values + sum(_vector(about[k]) * size for k, size in _PERIOD.items()), 1000)
    return spans(values, 1000) if classes & {"Duration", "Interval", "ITime"} else values


def _haven(name: str, codes: pd.Series, about: Mapping[str, Any], request: Request) -> Any:
    """A variable that R's haven package took from Stata, SPSS or SAS."""
    absent = codes.isin(np.asarray(about.get("na_values", [])).tolist())
    if (bounds := about.get("na_range")) is not None:
        absent |= codes.between(*bounds).fillna(False)
    if absent.any() and request.uses(name):
        request.note("user_missing", name)
    codes = codes.mask(absent)
    named: Any = about.get("labels")
    if not hasattr(named, "coords"):  # rdata keeps the names only of numbers
        return codes
    texts = named.coords[named.dims[0]].values.tolist()
    return labelled(name, codes, dict(zip(named.values.tolist(), texts, strict=True)), request)


def _vector(values: Any) -> Any:
    flat = np.ma.asarray(values).ravel()
    gaps, plain = np.ma.getmaskarray(flat), np.ma.getdata(flat)
    if plain.dtype.kind == "b":
        return pd.arrays.BooleanArray(plain, gaps)
    if plain.dtype.kind in "if":  # R's NA is a signalling NaN, at which NumPy's arithmetic warns
        return np.where(gaps | np.isnan(plain), np.nan, plain)
    return pd.array(plain, "string") if plain.dtype.kind in "UO" else plain

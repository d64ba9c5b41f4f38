"""Read a file or a frame into a Table."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from nestreport.data.labels import sort_labels
from nestreport.data.table import Column, Table
from nestreport.spec.read import ReadOptions


@dataclass(frozen=True)
class Wanted:
    names: Sequence[str] = ()
    everything: bool = True
    identifiers: Sequence[str] = ()
    time: str | None = None


@dataclass(frozen=True)
class Reading:
    table: Table
    source: str
    notes: tuple[str, ...]


def read_table(source: object, options: ReadOptions, wanted: Wanted) -> Reading:
    if isinstance(source, pd.DataFrame):
        frame, name = source, "a pandas data frame"
    else:
        name = Path(str(source)).name
        frame = pd.read_csv(
            str(source), float_precision="round_trip", keep_default_na=False, na_values=["", "NA"]
        )
    columns = {}
    for key, series in frame.items():
        if (key == wanted.time and series.dtype.kind not in "iuf") or series.dtype.kind == "M":
            days = (pd.to_datetime(series) - pd.Timestamp(0)) / pd.Timedelta(days=1)
            column = Column("date", np.array(days, float))
        elif series.dtype.kind in "iufb":
            kind = "logical" if series.dtype.kind == "b" else "number"
            column = Column(kind, series.to_numpy(float, copy=True, na_value=np.nan))
        else:
            if series.dtype != "category":
                series = series.astype(pd.CategoricalDtype(sort_labels(series.dropna().unique())))
            codes = series.cat.codes.to_numpy(float)
            levels = tuple(map(str, series.cat.categories))
            column = Column("label", np.where(codes < 0, np.nan, codes), levels)
        columns[str(key)] = column
    return Reading(Table(columns, len(frame)), name, ())

"""Read a file or a frame into a Table, with an account of how it was read."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import pandas as pd

from nestreport.data import formats
from nestreport.data.cells import read_grid
from nestreport.data.dates import calendar_in_numbers
from nestreport.data.frames import read_frame
from nestreport.data.grid import Grid, read_delimited
from nestreport.data.numbers import Mark
from nestreport.data.rds import read_rds
from nestreport.data.request import Request, Wanted, option
from nestreport.data.table import Column, Table
from nestreport.errors import DataError
from nestreport.spec.paths import user_path
from nestreport.spec.read import ReadOptions
from nestreport.words import Message

_TYPED = {
    ".parquet": ("Parquet", formats.read_parquet),
    ".pq": ("Parquet", formats.read_parquet),
    ".dta": ("Stata", formats.read_labelled),
    ".sav": ("SPSS", formats.read_labelled),
    ".zsav": ("SPSS", formats.read_labelled),
    ".sas7bdat": ("SAS", formats.read_labelled),
    ".xpt": ("SAS transport", formats.read_labelled),
    ".rds": ("R", read_rds),
}
_WORKBOOKS = (".xlsx", ".xlsm")
_UNREAD = {
    "Save it as .xlsx or CSV.": (".xls", ".xlsb", ".ods", ".numbers"),
    "In R, save the data frame with saveRDS().": (".rda", ".rdata"),
    "Unpack it first.": (".zip", ".gz", ".bz2", ".xz", ".zst", ".7z"),
    "Save the table as CSV or Parquet.": (".json", ".pkl", ".pickle", ".feather", ".arrow", ".pdf"),
}


@dataclass(frozen=True)
class Reading:
    table: Table
    source: str  # the file's name, or the kind of frame
    notes: tuple[Message, ...]  # for the report
    doubts: Mapping[str, str]  # unused column → the error that using it would raise
    decimal: Mark
    has_unnamed: bool = False  # columns without a name of their own were left out


def read_table(source: object, options: ReadOptions, wanted: Wanted) -> Reading:
    """Read a path, a pandas frame or a Polars frame, which is never modified."""
    request = Request(options, wanted)
    polars = sys.modules.get("polars")
    if isinstance(source, pd.DataFrame):
        name, table = "a pandas data frame", read_frame(source, request, _position)
    elif polars and isinstance(source, polars.DataFrame):
        name, table = (
            "a Polars data frame",
            read_frame(formats.from_polars(source), request, _position),
        )
    elif isinstance(source, str | PathLike):
        name, content = Path(source).name, _load(user_path(source), request)
        if isinstance(content, Grid):
            table = read_grid(content, request)
        else:
            table = read_frame(content, request, lambda row: f"row {row + 1}")
    else:
        raise DataError(
            "The data should be a path, or a pandas or Polars DataFrame, not "
            f"{type(source).__name__}."
        )
    if wanted.time and wanted.time in table and wanted.time not in request.types:
        _refuse_misordered(wanted.time, table[wanted.time], options)
    return Reading(
        table, name, request.notes(), request.doubts, request.decimal, request.has_unnamed
    )


def _refuse_misordered(name: str, time: Column, options: ReadOptions) -> None:
    if time.kind == "number" and (spelling := calendar_in_numbers(time.values)):
        raise DataError(
            f"`{name}` has numbers such as {time.codes()[1][-1]} that seem to be {spelling}, and "
            "would not sort in time order. Write them like 2020-01 or 2020-01-31, or set "
            f"{option('types', {**options.types, name: 'number'})} if they are plain numbers."
        )


def _position(row: int) -> str:
    return f"row {row} (counting from 0)"


def _load(path: Path, request: Request) -> Grid | pd.DataFrame:
    suffix = path.suffix.lower()
    for remedy, suffixes in _UNREAD.items():
        if suffix in suffixes:
            raise DataError(f"{path.name} is not a kind of file that nestreport reads. {remedy}")
    try:
        with path.open("rb") as file:
            start = file.read(4)
        if suffix in _TYPED or suffix in _WORKBOOKS:
            return _load_binary(path, request)
        if start in (b"PK\3\4", b"PAR1", b"\xd0\xcf\x11\xe0"):
            raise DataError(
                f"{path.name} is not a text file. Give it its true suffix, such as .xlsx."
            )
        return read_delimited(path, request)
    except OSError as error:
        raise DataError(f"Cannot read the data file {path}: {error.strerror or error}.") from None


def _load_binary(path: Path, request: Request) -> Grid | pd.DataFrame:
    try:
        if path.suffix.lower() in _WORKBOOKS:
            from nestreport.data.excel import read_worksheet

            return read_worksheet(path, request)
        kind, read = _TYPED[path.suffix.lower()]
        request.note("typed_file", kind=kind)
        return read(path, request)
    except DataError:
        raise
    except MemoryError:
        raise DataError(
            f"Memory ran out while reading {path.name}. Save only the columns that the study "
            "uses, or use a machine with more memory."
        ) from None
    except Exception as error:  # each library has its own errors for a damaged file
        raise DataError(
            f"{path.name} is damaged, or is not a {path.suffix} file ({error!s:.200}). "
            "Save it again, or as CSV."
        ) from None

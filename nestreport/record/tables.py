"""The run folder's CSV files: exact numbers, and text that a spreadsheet shows as text."""

import json
from hashlib import sha256
from pathlib import Path

import numpy as np
import pandas as pd

_TEXT_COLUMNS = {"model", "group", "period", "failure", "loop"}
_TEXT_COLUMNS |= {
    f"{side}_{part}" for side in ("train", "test") for part in ("partition", "blocks")
}


def _is_text(column: "pd.Series[float]") -> bool:
    return not pd.api.types.is_numeric_dtype(column)


def write_table(table: pd.DataFrame, path: Path) -> None:
    guarded = table.copy(deep=False)
    for name, column in table.items():
        if _is_text(column):
            codes, labels = pd.factorize(column)
            safe = ["'" * label.startswith(tuple("=+-@'")) + label for label in map(str, labels)]
            guarded[name] = pd.Categorical.from_codes(codes, pd.Index(safe))
    guarded.to_csv(path, index=False, lineterminator="\r\n")


def read_table(path: Path, has_classes: bool = False) -> pd.DataFrame:
    import pyarrow
    from pyarrow import csv  # it keeps a float's last digit, which pandas 2 by default does not

    header = list(pd.read_csv(path, nrows=0))
    text = [
        name for name in header if name in _TEXT_COLUMNS or (name == "observed" and has_classes)
    ]
    table: pd.DataFrame = csv.read_csv(
        path,
        parse_options=csv.ParseOptions(newlines_in_values=True),
        convert_options=csv.ConvertOptions(column_types=dict.fromkeys(text, pyarrow.string())),
    ).to_pandas()
    return pd.DataFrame(
        {
            name: column.str.removeprefix("'") if name in text else pd.to_numeric(column)
            for name, column in table.items()
        }
    )


def table_hash(table: pd.DataFrame) -> str:
    """SHA-256 of the exact values, so that it is the same before saving and after loading."""
    digest = sha256(json.dumps(list(table)).encode())
    for _, column in table.items():
        if _is_text(column):
            digest.update(json.dumps(column.tolist()).encode())
        else:
            values = column.to_numpy("<f8", na_value=np.nan) + 0.0  # −0 and 0 are one value
            digest.update(np.where(np.isnan(values), np.nan, values).tobytes())
    return digest.hexdigest()

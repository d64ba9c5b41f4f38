"""The run folder's CSV files: exact numbers, and text that a spreadsheet shows as text."""

import json
import re
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

_WRITTEN_ROWS = 50_000  # at a time
_TEXT_COLUMNS = {"model", "group", "period", "failure", "loop"}
_TEXT_COLUMNS |= {
    f"{side}_{part}" for side in ("train", "test") for part in ("partition", "blocks")
}


def _is_text(column: "pd.Series[float]") -> bool:
    return column.dtype.kind not in "biuf"


def _cell(label: object) -> str:
    text = "'" * str(label).startswith(tuple("=+-@'")) + str(label)
    return '"' + text.replace('"', '""') + '"' if re.search('[,"\r\n]', text) else text


def _cells(column: "pd.Series[float]") -> Any:
    import pyarrow as pa
    from pyarrow import compute as pc

    if _is_text(column):
        codes, labels = pd.factorize(column)
        return pa.array(map(_cell, labels), pa.string()).take(pa.array(codes, mask=codes < 0))
    cells = pa.array(column).cast(pa.string())
    if column.dtype.kind == "f" and (whole := (column.round() == column).to_numpy()).any():
        whole = pc.and_not(whole, pc.match_substring_regex(cells, "e|inf"))
        cells = pc.binary_join_element_wise(cells, pc.if_else(whole, ".0", ""), "")
    return cells


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Arrow spells numbers ten times as fast as pandas.

    Its own writer quotes all text, and writes 1.0 as 1, which is read back as another type.
    """
    import pyarrow as pa
    from pyarrow import compute as pc

    with path.open("wb") as file:
        file.write(table[:0].to_csv(index=False, lineterminator="\r\n").encode())
        for start in range(0, len(table), _WRITTEN_ROWS):
            cells = [_cells(column) for _, column in table[start : start + _WRITTEN_ROWS].items()]
            lines = pc.binary_join_element_wise(*cells, ",", null_handling="replace")
            text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\r\n")
            file.writelines([text[0].as_buffer(), b"\r\n"])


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
        if _is_text(column):  # as a JSON list
            codes, labels = column.array.factorize(use_na_sentinel=False)
            spelled = np.array([json.dumps(label) for label in labels.tolist()], dtype=object)
            digest.update(f"[{', '.join(spelled[codes].tolist())}]".encode())
        else:
            values = np.add(np.asarray(column.array, float), 0.0, dtype="<f8")  # −0 is 0
            values[np.isnan(values)] = np.nan
            digest.update(values.data)
    return digest.hexdigest()

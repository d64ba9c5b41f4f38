"""Formulas from the documentation of R's packages, patsy and statsmodels, with made-up data."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

ROWS = np.arange(1, 121)
REFERENCE = Path(__file__).parents[1] / "reference"


def cases():
    files = sorted(REFERENCE.glob("formula_corpus_*.jsonl"))
    return [json.loads(line) for file in files for line in file.read_text("utf-8").splitlines()]


def made_up(columns):
    """The values that formula_corpus.R makes from the same descriptions."""
    data = {}
    for j, (name, column) in enumerate(columns.items(), 1):
        u = (ROWS**2 * (7 * j + 3) + ROWS * 31 * j) % 1009 / 1009
        if "range" in column:
            low, high = column["range"]
            x = low + (high - low) * u
            x = np.floor(x) if column.get("whole") else x
        else:
            x = np.array(column["values"])[(u * len(column["values"])).astype(int)]
        if column.get("gaps"):
            x = np.where(ROWS % 7, x, np.nan)
        data[name] = pd.Categorical(x, column["values"]) if x.dtype.kind == "U" else x
    return pd.DataFrame(data)


def digest(matrix):
    """One number for each column, which any wrong or misplaced value would change."""
    return np.atleast_1d(np.sqrt(ROWS) @ np.asarray(matrix, dtype=float))

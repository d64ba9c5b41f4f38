"""What a later assessment needs of the development rows: their outcomes, and salted hashes."""

from collections.abc import Iterable
from functools import cache
from hashlib import sha256

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nestreport.data.fingerprint import rounded
from nestreport.data.labels import exact_numbers
from nestreport.data.table import Column, Table
from nestreport.planning.plan import Plan
from nestreport.planning.prepare import response_of
from nestreport.planning.timing import past_of
from nestreport.record.descriptions import DataInfo
from nestreport.spec.study import StudySpec

Words = NDArray[np.uint64]
_SHIFTS = [np.array(bits, np.uint64) for bits in (30, 27, 31)]
_FACTORS = [np.array(factor, np.uint64) for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB)]


def _word(text: str) -> int:
    return int.from_bytes(sha256(text.encode()).digest()[:8])


def _words(column: Column) -> Words:
    """One for each cell, the same whatever the file's format and the labels' order."""
    if column.kind != "label":
        scale = 86_400 if column.kind == "date" else 1
        return rounded(column.values * scale).view(np.uint64)
    words = [
        rounded(np.array(number)).view(np.uint64)[0]
        if (number := exact_numbers([label]))
        else _word(label)
        for label in column.levels
    ]
    missing = np.array([np.nan]).view(np.uint64)[0]
    places = np.nan_to_num(column.values, nan=-1).astype(np.intp)
    found: Words = np.array([*words, missing], np.uint64)[places]
    return found


def row_hashes(table: Table, names: Iterable[str], salt: str) -> NDArray[np.int64]:
    """52 bits for each row, which a float holds exactly. The mixing is SplitMix64's."""
    state = np.full(table.n_rows, _word(salt), np.uint64)
    for run, values in table.stacked(sorted(set(names))):
        for name, words in zip(run, rounded(values).view(np.uint64), strict=True):
            state ^= words if table[name].kind == "number" else _words(table[name])
            state ^= state >> _SHIFTS[0]
            state *= _FACTORS[0]
            state ^= state >> _SHIFTS[1]
            state *= _FACTORS[1]
            state ^= state >> _SHIFTS[2]
    return (state >> np.uint64(12)).astype(np.int64)


def hashed_columns(
    study: StudySpec, data: DataInfo, model_columns: Iterable[str]
) -> dict[str, list[str]]:
    """What each hash covers. A test set may hold only the final model's columns."""
    covers = {
        "row_hash": list(data.columns),
        "model_row_hash": [*model_columns, *response_of(study).columns],
    }
    return covers | ({"group_hash": [study.group]} if study.group else {})


def development_table(plan: Plan, data: DataInfo, model_columns: Iterable[str]) -> pd.DataFrame:
    """One line for each row used. `final` marks the final model's training rows."""
    problem = plan.problem
    sample, rows = problem.sample, problem.rows
    columns = {
        "row": rows,
        "final": plan.final_rows.mask()[rows].astype(int),
        "response": sample.outcomes.observed[rows],
        "weight": sample.outcomes.weight[rows],
    } | sample.outcomes[rows].extra
    if past := past_of(plan.study, sample.layout):
        columns["previous_row"] = past.previous_row[rows]
    hashed = cache(lambda names: row_hashes(sample.table, names, data.fingerprint)[rows])
    for name, names in hashed_columns(plan.study, data, model_columns).items():
        columns[name] = hashed(frozenset(names))
    return pd.DataFrame(columns, copy=False)

"""Rows that belong together, but that the splits put on both sides."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc

from nestreport.checks.columns import CONTINUOUS, FEWEST_ROWS, block_of, count_distinct, spread
from nestreport.checks.evidence import Data, Evidence
from nestreport.checks.rule import Finding, check, not_applicable, passed, warn_if, warning
from nestreport.data.table import Floats, Rows
from nestreport.splits.rows import RowSet, Split
from nestreport.words import Message, say

HIGHEST_ICC, ICC_P_VALUE = 0.05, 0.001
FEWEST_IDS, FEWEST_SITES, MOST_ID_COLUMNS = 10, 3, 12
MOST_DUPLICATES = 0.01
PERSON = re.compile(r"(?i:(?<![a-z])(id|subject|patient|participant)(id)?(?![a-z]))|[a-z]I[Dd]$")
SITE = re.compile(r"(?i)(?<![a-z])(site|cent(re|er)|clinic|hospital|school|cluster|batch)")


class Clustering(NamedTuple):
    icc: float
    p_value: float
    text: Message


def _whole_numbered(block: Floats) -> list[int]:
    return np.flatnonzero(~(block > np.floor(block)).any(axis=1)).tolist()


def _id_like(found: Evidence, unused: list[str]) -> list[str]:
    """Labels and whole numbers: unused ones with many values, and any named like an identifier."""
    table, predictors = found.data.read, found.data.predictors
    whole = _whole_numbered(predictors.block[:, :4])
    named = [name for at in whole if PERSON.search(name := predictors.names[at])]
    if not unused:
        return named
    rows = spread(found.data.rows, FEWEST_ROWS // 2, predictors.stream)
    block = block_of([table[name] for name in unused], rows)
    whole = _whole_numbered(block)
    many = count_distinct(block[whole]) >= FEWEST_IDS
    named += [name for at in whole if PERSON.search(name := unused[at]) or SITE.search(name)]
    return list(dict.fromkeys([*named, *(unused[whole[at]] for at in many.nonzero()[0])]))


def _excess(data: Data) -> Floats:
    """The response as one number a row, beyond what its follow-up or exposure would give."""
    targets, log_exposure = data.predictors.targets, data.sample.log_exposure
    y = targets[0].values[data.rows]
    if "status" in data.sample.outcomes.extra:
        at_risk = targets[1].values[data.rows]
    else:
        at_risk = np.ones(len(y)) if log_exposure is None else np.exp(log_exposure[data.rows])
    return y - at_risk * y.sum() / at_risk.sum()  # type: ignore[no-any-return]


def _clustering(data: Data, name: str, y: Floats, split: Split) -> Clustering | None:
    """One-way analysis of variance on every row: a sample would part the rows of an id."""
    column = data.read[name]
    values = column.values[data.rows]
    known = ~np.isnan(values)
    values, y = values[known], y[known]
    if len(values) < 2 * FEWEST_SITES:
        return None
    values = values - values.min()
    compact = values.max() < 4 * len(values)
    codes = values.astype(np.intp) if compact else np.unique(values, return_inverse=True)[1]
    sizes = np.bincount(codes)
    n, ids = len(y), np.count_nonzero(sizes)
    if ids < (FEWEST_SITES if SITE.search(name) else FEWEST_IDS) or n - ids < FEWEST_IDS:
        return None
    trained, tested = (_among(side, data.rows[known]) for side in (split.train, split.test))
    if not np.bincount(codes[trained], minlength=len(sizes))[codes[tested]].any():
        return None
    y = y - y.mean()
    if column.kind == "number" and not (PERSON.search(name) or SITE.search(name)):
        values -= values.mean()  # it may be a measurement, whose trend is no cluster effect
        y -= values * (values @ y) / (values @ values)
    explained = np.bincount(codes, y) ** 2 @ (1 / np.maximum(sizes, 1))
    between, within = explained / (ids - 1), np.maximum(y @ y - explained, 0) / (n - ids)
    typical_size = (n - sizes @ sizes / n) / (ids - 1)
    icc = float(np.fmax((between - within) / (between + (typical_size - 1) * within), 0))
    text = say("checks.clustering", column=name, values=ids, rows=n, icc=icc)
    return Clustering(icc, float(fdtrc(ids - 1, n - ids, between / within)), text)


def _mixed_dates(data: Data, names: list[str], split: Split) -> Iterator[Message]:
    for name in names:
        dates = data.read[name].values
        train, test = dates[split.train.mask()], dates[split.test.mask()]
        if np.fmin.reduce(test) < np.fmax.reduce(train) and (
            np.fmin.reduce(train) < np.fmax.reduce(test)
        ):
            span = np.fmax.reduce(dates[data.rows]) - np.fmin.reduce(dates[data.rows])
            yield say("checks.mixed_dates", column=name, days=int(np.ceil(span)))


@check
def hidden_groups(found: Evidence) -> Finding:
    data, split = found.data, found.splits.outer[0]
    if found.splits.keeps:
        return not_applicable()
    declared = {*found.study.roles.values(), *data.response.columns}
    dates = [name for name in data.read if data.read[name].kind == "date"]
    unused = [name for name in data.read if name not in data.predictors.places]
    aside = {*declared, *dates}
    names = _id_like(found, [name for name in unused if name not in aside])
    names = [name for name in names if name in data.read and name not in aside][:MOST_ID_COLUMNS]
    dates = [name for name in dates if name not in declared]
    y = _excess(data) if names else np.empty(0)
    clusterings = filter(None, (_clustering(data, name, y, split) for name in names))
    every = sorted(clusterings, key=lambda one: one[:2], reverse=True)
    faults = [one.text for one in every if one.icc > HIGHEST_ICC and one.p_value < ICC_P_VALUE]
    if faults := [*faults, *_mixed_dates(data, dates, split)]:
        return warning(suspects=faults)
    chief = [one.text for one in every[:1]]
    return passed(suspects=chief, columns=len(data.read), possible_ids=len(every))


def _among(row_set: RowSet, rows: Rows) -> NDArray[np.bool_]:
    member = np.zeros(len(row_set.partition.sizes) + 1, dtype=bool)  # the last serves block -1
    member[list(row_set.blocks)] = True
    return member.take(row_set.partition.block_of_row[rows])


def _twins(columns: list[Floats], rows: Rows) -> tuple[Rows, Rows]:
    """The rows that equal another in every column, and a number for each set of equal ones.

    Columns are hashed in growing batches, and rows that are already unique go no further.
    """
    keys, done = np.zeros(len(rows), dtype=np.uint64), 0
    while True:
        for values in columns[done : (done := 4 * done + 2)]:
            keys ^= (values[rows] + 0.0).view(np.uint64)
            keys ^= keys >> np.uint64(32)
            keys *= np.uint64(0x9E3779B97F4A7C15)
        ordered = np.sort(keys)
        if not (ordered[1:] == ordered[:-1]).any():
            return rows[:0], rows[:0]
        _, sets, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        tied = sizes[sets] > 1
        rows, keys = rows[tied], keys[tied]
        if done >= len(columns):
            return rows, sets[tied]


def _chance_of_twin(columns: list[Floats], data: Data) -> float:
    """About how often a row would equal another if its columns were independent."""
    chance = float(len(data.rows))
    for values in columns:
        counts = np.unique(values[data.predictors.rows], return_counts=True)[1]
        chance *= (counts @ (counts - 1)) / (counts.sum() * (counts.sum() - 1))
        if chance < MOST_DUPLICATES / 100:
            break
    return min(chance, 1.0)


@check
def duplicates(found: Evidence) -> Finding:
    data, predictors = found.data, found.data.predictors
    observed, step = data.sample.outcomes.observed, len(predictors.rows) // FEWEST_ROWS or 1
    distinct = count_distinct(predictors.block[:FEWEST_ROWS, ::step])
    varied = np.argsort(-distinct, kind="stable")[: np.count_nonzero(distinct > CONTINUOUS)]
    continuous = [column for at in varied if not (column := predictors.columns[at]).levels]
    if len(continuous) < 2:
        return not_applicable(discrete_response=False)
    if found.splits.in_time and count_distinct(observed[None, predictors.rows]) <= CONTINUOUS:
        return not_applicable(discrete_response=True)
    columns = [observed, continuous[0].values, *(column.values for column in predictors.columns)]
    rows, sets = _twins(columns, data.rows)
    if not len(rows):
        return passed(rows=len(data.rows))
    splits = [split for split in found.splits.outer if not split.repeat]
    copies, tested = 0, sum(split.test.size for split in splits)
    for split in splits:
        trained = np.bincount(sets[_among(split.train, rows)], minlength=sets.max() + 1)
        copies += int(np.count_nonzero(trained[sets[_among(split.test, rows)]]))
    chance = _chance_of_twin([observed, *columns[2:]], data)
    fault = copies / tested > MOST_DUPLICATES + 3 * chance
    return warn_if(fault, rows=tested, copies=copies, chance=chance)

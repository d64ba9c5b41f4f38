"""Numbers that stand for a missing value."""

from collections.abc import Iterator

import numpy as np

from nestreport.checks.columns import CONTINUOUS, block_of, count_distinct
from nestreport.checks.evidence import Data, Evidence
from nestreport.checks.rule import Finding, check, warn_if
from nestreport.data.table import Column, Floats
from nestreport.words import Message, say

FEWEST_IN_GROUP = 10  # fewer rows than this say nothing about a group


CODES = np.array(
    [-9, *(sign * (10**digits - 1) for digits in range(2, 10) for sign in (1, -1)), 888, 998, 9998],
    dtype=np.float64,
)


MOST_SUSPECTS = 20


def _codes_in(name: str, column: Column, data: Data) -> Iterator[Message]:
    """Codes that recur, and stand well apart from the column's other values."""
    values = column.values[data.rows]
    is_code = np.isin(values, CODES)
    rest = values[~is_code & ~np.isnan(values)]
    if column.kind != "number" or not len(rest) or (low := rest.min()) == (high := rest.max()):
        return
    margin = (high - low) / 2
    for code, count in zip(*np.unique(values[is_code], return_counts=True), strict=True):
        if count > 1 and (code < 0 <= low or not low - margin <= code <= high + margin):
            yield say("checks.outlying_code", column=name, value=column.text(code), rows=count)


def _reach_a_code(block: Floats) -> list[int]:
    ends = np.array([np.fmin.reduce(block, axis=1), np.fmax.reduce(block, axis=1)])
    whole = ((ends == np.floor(ends)) & (np.abs(ends) >= 9)).any(axis=0).nonzero()[0]
    return whole[(ends[:, whole, None] == CODES).any(axis=(0, 2))][:MOST_SUSPECTS].tolist()  # type: ignore[no-any-return]


def _stuck_in_a_group(data: Data, group: str) -> Iterator[Message]:
    """Screen on four sampled rows a group, then confirm on all of the group's rows."""
    predictors, groups = data.predictors, data.sample.layout.groups
    assert groups
    codes = groups.codes[predictors.rows]
    order, sizes = np.argsort(codes, kind="stable"), np.bincount(codes)
    seen = (sizes >= 4).nonzero()[0]
    if len(seen) < 3:
        return
    starts = (sizes.cumsum() - sizes)[seen]
    first, *others = (predictors.block[:, order[starts + sizes[seen] * k // 4]] for k in range(4))
    stuck = np.logical_and.reduce([first == other for other in others])
    counts = stuck.sum(axis=1)
    for at in ((counts > 0) & (counts <= max(len(seen) // 10, 1))).nonzero()[0][:MOST_SUSPECTS]:
        column, sampled = predictors.columns[at], predictors.block[at]
        if column.kind != "number" or count_distinct(sampled[None]) <= CONTINUOUS:
            continue
        for code, value in zip(seen[stuck[at]], first[at, stuck[at]], strict=True):
            if np.mean(sampled[codes != code] == value) > 0.1:
                continue
            own = column.values[data.used & (groups.codes == code)]
            if len(own := own[~np.isnan(own)]) >= FEWEST_IN_GROUP and (own == value).all():
                yield say(
                    "checks.stuck_in_group",
                    column=predictors.names[at],
                    rows=len(own),
                    group=group,
                    label=groups.labels[code],
                )
                break


@check
def disguised_missing(found: Evidence) -> Finding:
    data, predictors = found.data, found.data.predictors
    responses = [(name, data.read[name]) for name in data.response.columns]
    sampled = block_of([column for _, column in responses], predictors.rows)
    suspects = [responses[at] for at in _reach_a_code(sampled)]
    suspects += [
        (predictors.names[at], predictors.columns[at]) for at in _reach_a_code(predictors.block)
    ]
    faults = [fault for name, column in suspects for fault in _codes_in(name, column, data)]
    if group := found.study.group:
        faults += _stuck_in_a_group(data, group)
    columns = len(predictors.names) + len(responses)
    return warn_if(
        faults, suspects=faults, scope=predictors.scope, columns=columns, grouped=bool(group)
    )

"""Numbers that stand for a missing value."""

import re
from collections.abc import Iterator
from itertools import product

import numpy as np

from nestreport.checks.columns import CONTINUOUS, block_of, count_distinct
from nestreport.checks.evidence import Data, Evidence
from nestreport.checks.rule import Finding, check, warn_if
from nestreport.data.labels import spell
from nestreport.data.table import Column, Floats, Rows
from nestreport.words import Message, say

FEWEST_IN_GROUP = 10  # fewer rows than this say nothing about a group
MOST_SUSPECTS = 50
MOST_CODES = 4  # at each end of a column, as in -9, -8, -7
_CUSTOMARY = re.compile(r"-?(9+[0-8]?|88+|77+)(\.9+)?")


def _stand_apart(codes: Floats, counts: Rows, rest: Floats) -> bool:
    """Whether these values, all at one end of a column, are too far from the rest to be of it."""
    span, gap = rest[-1] - rest[0], max(rest[0] - codes[-1], codes[0] - rest[-1])
    size = np.abs(codes).max()
    is_customary = size >= 9 and all(
        _CUSTOMARY.fullmatch(spell(x)) or abs(x) in (7, 8) for x in codes
    )
    if counts.max() == 1:
        return bool(is_customary and size >= 99 and gap > 3 * span)
    if codes[-1] < 0 <= rest[0] and (is_customary or (len(rest) > 3 and not (codes % 1).any())):
        return True
    if is_customary:  # a 9 only above codes such as 1 to 5
        return bool(2 * gap > span if size > 9 else gap >= span == len(rest) - 1)
    # A few levels, such as doses, may well be spaced by factors of ten.
    return bool(counts.min() > 1 and gap > span * (1 if len(rest) > 10 else 10))


def _isolated(values: Floats, *, is_sample: bool = False) -> list[tuple[float, int]]:
    """The most values that can be taken off the two ends as codes, each with its count."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) < 3:
        return []
    counts += is_sample  # the other rows may repeat any of them
    gaps = np.diff(distinct)
    wide = gaps > 1.5 * np.quantile(gaps, 0.25, method="lower")
    lows, highs = ([0, *(side[:MOST_CODES].nonzero()[0] + 1)] for side in (wide, wide[::-1]))
    for low, high in sorted(product(lows, highs), key=sum, reverse=True):
        rest = distinct[low : (top := len(distinct) - high)]
        ends = [end for end in (np.arange(low), top + np.arange(high)) if len(end)]
        if len(rest) > 1 and all(_stand_apart(distinct[x], counts[x], rest) for x in ends):
            return [(distinct[at], counts[at]) for end in ends for at in end]
    return []


def _codes_in(name: str, column: Column, data: Data) -> Iterator[Message]:
    for code, count in _isolated(column.values[data.rows]) if column.kind != "label" else ():
        yield say("checks.outlying_code", column=name, value=column.text(code), rows=count)


def _reach_a_code(block: Floats) -> list[int]:
    """Screen the sampled columns that end in a whole or repeated value, widest gap first."""
    ends = np.array([np.fmin.reduce(block, axis=1), np.fmax.reduce(block, axis=1)])
    repeated = np.count_nonzero(block == ends[..., None], axis=2) > 1
    rows = np.flatnonzero((repeated | (ends == np.floor(ends))).any(axis=0) & (ends[0] < ends[1]))
    gaps = np.diff(np.sort(block[rows], axis=1), axis=1)
    widest = np.fmax.reduce(gaps, axis=1, initial=0)
    uneven = widest > 1.5 * gaps.min(axis=1, where=gaps > 0, initial=np.inf)
    ranked = rows[uneven][np.argsort(-(widest / (ends[1] - ends[0])[rows])[uneven], kind="stable")]
    return sorted(int(at) for at in ranked[:MOST_SUSPECTS] if _isolated(block[at], is_sample=True))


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

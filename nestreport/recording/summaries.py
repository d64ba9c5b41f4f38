"""What the data hold: the columns used, and the contents of any set of rows."""

import math
from functools import reduce
from itertools import islice
from typing import NamedTuple

import numpy as np

from nestreport.data.ordered import SortedColumns, commonest, firsts, known, quartiles
from nestreport.data.table import Column, Floats, Mask, Rows
from nestreport.families.catalogue import family_of
from nestreport.inference.stability import stability_index
from nestreport.metrics.outcomes import Outcomes
from nestreport.planning.plan import Plan
from nestreport.planning.prepare import Problem
from nestreport.record.descriptions import Characteristic, Distribution
from nestreport.record.diagnostics import Shift
from nestreport.spec.study import StudySpec
from nestreport.words import Message, say

MOST_COLUMNS = 200
MOST_LEVELS = 12
FEW_VALUES = 5  # a number with no more is a grade, whose quartiles say little
MOST_CLASSES = 4  # for each to be described


def idle_rows(plan: Plan) -> int:
    """How many of the rows used are in no outer split, nor in the final fit."""
    used = len(plan.problem.rows)
    if plan.final_rows.size == used:
        return 0
    reached = plan.final_rows.mask()
    for split in plan.splits:
        reached |= split.train.mask() | split.test.mask()
    return used - int(reached.sum())


def characteristics(problem: Problem, columns: SortedColumns) -> list[Characteristic]:
    sample, family = problem.sample, family_of(problem.study)
    responses = problem.response.columns
    is_named = problem.response.form == "value" and problem.study.event not in (None, 1, "1")
    is_named &= not problem.response.transformed  # 1 and 2, say, whose mean is no share of events
    coded = {name for one in problem.candidates for name in one.terms.factor_columns}
    strata = filter(None, (one.terms.strata for one in problem.candidates))
    coded |= {one.raw_name for each in strata for one in each.args if one.op == "column"}
    coded |= {*problem.study.subgroups, *(responses if family.classes or is_named else ())}
    coded |= {*(responses[1:][-1:] if family.is_followed_up else ())}  # the status
    roles, used = problem.roles, problem.flow.used
    return described(problem.study, columns, roles, coded, used, sample.outcomes)


def described(
    study: StudySpec,
    columns: SortedColumns,
    roles: dict[str, str],
    coded: set[str],
    used: Mask,
    outcomes: Outcomes | None,
) -> list[Characteristic]:
    """`coded` names the columns whose numbers stand for levels."""
    labels, class_of_row = ([], None) if outcomes is None else family_of(study).categories(outcomes)
    everyone = _Class("", np.ones(len(used), bool), used.nonzero()[0])
    masks = {label: np.asarray(class_of_row == k) for k, label in enumerate(labels)}
    classes = [_Class(label, mask, (mask & used).nonzero()[0]) for label, mask in masks.items()]
    return [
        _characteristic(name, role, columns, name in coded, everyone, classes)
        for name, role in islice(roles.items(), MOST_COLUMNS)
    ]


def _count(flags: Mask) -> int:
    return int(np.count_nonzero(flags))


class _Class(NamedTuple):
    label: str
    members: Mask  # among the rows read
    used: Rows


def _characteristic(
    name: str,
    role: str,
    columns: SortedColumns,
    is_coded: bool,
    everyone: _Class,
    classes: list[_Class],
) -> Characteristic:
    column, ordered = columns.table[name], known(columns.of(name, everyone.used))
    missing, distinct = np.isnan(column.values), _count(firsts(ordered))
    has_levels = column.kind in ("label", "logical") or distinct <= 2
    is_coded &= column.kind == "number" and (role != "subgroup" or distinct <= MOST_LEVELS)
    is_counted = has_levels or is_coded or (column.kind == "number" and distinct <= FEW_VALUES)
    spell = Column(column.kind, ordered, column.levels).text
    levels = {spell(one): one for one in commonest(ordered, MOST_LEVELS)[0]} if is_counted else {}

    def distribution(among: _Class, own: Floats) -> Distribution:
        return Distribution(
            label=among.label,
            rows=len(among.used),
            known=len(own),
            missing=_count(among.members & missing),
            quartiles=[*quartiles(own)] if column.kind == "number" and len(own) > 1 else [],
            counts={text: _count(own == one) for text, one in levels.items()},
        )

    overall, mean, sd = distribution(everyone, ordered), None, None
    if overall.quartiles:
        values = column.values.take(everyone.used)
        values = values[~np.isnan(values)] if overall.missing else values
        values -= (mean := values.sum() / len(values))
        sd = math.sqrt(values @ values / (len(values) - 1))
    return Characteristic(
        name=name,
        role=role,
        kind=column.kind,
        missing=overall.missing,
        missing_by_class={
            one.label: _count(one.members & missing) for one in classes if overall.missing
        },
        mean=mean,
        sd=sd,
        quartiles=overall.quartiles,
        distinct=distinct,
        counts=overall.counts if has_levels else {},
        is_coded=is_coded,
        overall=overall,
        by_class=[
            distribution(one, known(columns.of(name, one.used)))
            for one in classes
            if len(one.used) and len(classes) <= MOST_CLASSES
        ],
    )


def stability(plan: Plan, columns: SortedColumns) -> tuple[list[Shift], Message]:
    """How far each predictor's distribution moved, and between which rows."""
    problem = plan.problem
    if "later" in plan.keeps:
        before = plan.splits[0].train.rows()
        after = reduce(np.logical_or, (split.test.mask() for split in plan.splits)).nonzero()[0]
    else:
        before, after = plan.splits[0].train.rows(), plan.splits[0].test.rows()
    roles = problem.roles
    names = [name for name in roles if roles[name] in ("response", "predictor")][:MOST_COLUMNS]
    shifts = [
        Shift(name=name, index=stability_index(old, new, columns.table[name].kind == "label"))
        for name, old, new in columns.in_two(names, before, after)
    ]
    return shifts, say("protocol.stability_basis", forward="later" in plan.keeps)

"""What the data hold: the columns used, and the contents of any set of rows."""

import numpy as np

from nestreport.data.table import Column, Table
from nestreport.families.catalogue import family_of
from nestreport.inference.stability import stability_index
from nestreport.metrics.outcomes import Outcomes
from nestreport.planning.identity import column_roles
from nestreport.planning.plan import Plan
from nestreport.planning.prepare import Problem
from nestreport.planning.rows import Mask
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


def characteristics(problem: Problem) -> list[Characteristic]:
    sample, family = problem.sample, family_of(problem.study)
    responses = problem.response.columns
    coded = {name for one in problem.candidates for name in one.terms.factor_columns}
    coded |= {*problem.study.subgroups, *(responses if family.classes else ())}
    coded |= {*(responses[1:][-1:] if family.is_followed_up else ())}  # the status
    roles, used = column_roles(problem), problem.flow.used
    return described(problem.study, sample.table, roles, coded, used, sample.outcomes)


def described(
    study: StudySpec,
    table: Table,
    roles: dict[str, str],
    coded: set[str],
    used: Mask,
    outcomes: Outcomes | None,
) -> list[Characteristic]:
    """`coded` names the columns whose numbers stand for levels."""
    labels, class_of_row = ([], None) if outcomes is None else family_of(study).categories(outcomes)
    classes = {label: class_of_row == k for k, label in enumerate(labels)}
    return [
        _characteristic(name, role, table[name], name in coded, used, classes)
        for name, role in list(roles.items())[:MOST_COLUMNS]
    ]


def _characteristic(
    name: str, role: str, column: Column, is_coded: bool, used: Mask, classes: dict[str, Mask]
) -> Characteristic:
    missing = np.isnan(column.values)
    values = column.values[used & ~missing]
    distinct, counts = np.unique(values, return_counts=True)
    has_levels = column.kind in ("label", "logical") or len(distinct) <= 2
    is_coded &= column.kind == "number" and (role != "subgroup" or len(distinct) <= MOST_LEVELS)
    commonest = np.sort(np.argsort(-counts, kind="stable")[:MOST_LEVELS])
    plain = Column(column.kind, values, column.levels)
    is_counted = has_levels or is_coded or (column.kind == "number" and len(distinct) <= FEW_VALUES)
    levels = {plain.text(one): one for one in distinct[commonest] if is_counted}

    def distribution(label: str, members: Mask) -> Distribution:
        own = column.values[members & used & ~missing]
        is_measured = column.kind == "number" and len(own) > 1
        return Distribution(
            label=label,
            rows=np.count_nonzero(members & used),
            known=len(own),
            missing=np.count_nonzero(members & missing),
            quartiles=np.quantile(own, [0.25, 0.5, 0.75]).tolist() if is_measured else [],
            counts={text: np.count_nonzero(own == one) for text, one in levels.items()},
        )

    overall = distribution("", np.ones(len(used), bool))
    by_class = list(classes.items()) if len(classes) <= MOST_CLASSES else []
    return Characteristic(
        name=name,
        role=role,
        kind=column.kind,
        missing=overall.missing,
        missing_by_class={
            label: np.count_nonzero(members & missing)
            for label, members in classes.items()
            if overall.missing
        },
        mean=values.mean() if overall.quartiles else None,
        sd=values.std(ddof=1) if overall.quartiles else None,
        quartiles=overall.quartiles,
        distinct=len(distinct),
        counts=overall.counts if has_levels else {},
        is_coded=is_coded,
        overall=overall,
        by_class=[distribution(*one) for one in by_class if (one[1] & used).any()],
    )


def stability(plan: Plan) -> tuple[list[Shift], Message]:
    """How far each predictor's distribution moved, and between which rows."""
    problem = plan.problem
    if "later" in plan.keeps:
        before = plan.splits[0].train.rows()
        after = np.unique(np.concatenate([split.test.rows() for split in plan.splits]))
    else:
        before, after = plan.splits[0].train.rows(), plan.splits[0].test.rows()
    roles = column_roles(problem)
    shifts = []
    for name in [name for name in roles if roles[name] in ("response", "predictor")][:MOST_COLUMNS]:
        column = problem.sample.table[name]
        index = stability_index(column.values[before], column.values[after], column.kind == "label")
        shifts.append(Shift(name=name, index=index))
    return shifts, say("protocol.stability_basis", forward="later" in plan.keeps)

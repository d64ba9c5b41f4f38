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
from nestreport.record.descriptions import Characteristic
from nestreport.record.diagnostics import Shift
from nestreport.spec.study import StudySpec
from nestreport.words import Message, say

MOST_COLUMNS = 200
MOST_LEVELS = 12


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
    sample, roles = problem.sample, column_roles(problem)
    return described(problem.study, sample.table, roles, problem.flow.used, sample.outcomes)


def described(
    study: StudySpec, table: Table, roles: dict[str, str], used: Mask, outcomes: Outcomes | None
) -> list[Characteristic]:
    classes, class_of_row = (
        ([], None) if outcomes is None else family_of(study).categories(outcomes)
    )
    found = []
    for name, role in list(roles.items())[:MOST_COLUMNS]:
        column = table[name]
        missing = np.isnan(column.values)
        by_class = {
            label: int((missing & (class_of_row == k)).sum()) for k, label in enumerate(classes)
        }
        values = column.values[used & ~missing]
        found.append(
            Characteristic.model_validate(
                {
                    "name": name,
                    "role": role,
                    "kind": column.kind,
                    "missing": int(missing.sum()),
                    "missing_by_class": by_class if missing.any() else {},
                }
                | _distribution(Column(column.kind, values, column.levels))
            )
        )
    return found


def _distribution(column: Column) -> dict[str, object]:
    values = column.values
    distinct, counts = np.unique(values, return_counts=True)
    summary: dict[str, object] = {"distinct": len(distinct)}
    if column.kind in ("label", "logical") or len(distinct) <= 2:
        commonest = np.sort(np.argsort(-counts, kind="stable")[:MOST_LEVELS])
        summary["counts"] = {column.text(distinct[at]): int(counts[at]) for at in commonest}
    if column.kind == "number" and len(values) > 1:
        quartiles = np.quantile(values, [0.25, 0.5, 0.75]).tolist()
        summary |= {"mean": values.mean(), "sd": values.std(ddof=1), "quartiles": quartiles}
    return summary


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

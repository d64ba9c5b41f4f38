"""What the data hold: the columns used, and the contents of any set of rows."""

import numpy as np

from nestreport.data import coding, fingerprint
from nestreport.data.table import Column, Rows
from nestreport.evaluation.outcome import classes_of
from nestreport.evaluation.plan import Plan
from nestreport.evaluation.prepare import Problem, columns_of, lags_of
from nestreport.inference.stability import stability_index
from nestreport.record.descriptions import Characteristic, DataInfo
from nestreport.record.diagnostics import Shift
from nestreport.record.files import digest
from nestreport.record.results import Extent
from nestreport.splits.rows import Split

MOST_COLUMNS = 200
MOST_LEVELS = 12


def column_roles(problem: Problem) -> dict[str, str]:
    """Each column used, and its first role."""
    study, models = problem.study, [*problem.models, *problem.benchmarks]
    pairs = [(name, "response") for name in problem.response.columns]
    pairs += [(name, "fold" if "." in role else role) for role, name in study.roles.items()]
    pairs += [(name, "predictor") for name in columns_of(models)]
    pairs += [(lag.column, "predictor") for lag in lags_of(models)]
    pairs += [(name, "subgroup") for name in study.subgroups]
    first_role = dict(reversed(pairs))
    return {name: first_role[name] for name, _ in pairs}


def data_info(problem: Problem) -> DataInfo:
    reading = problem.reading
    columns = {name: fingerprint(reading.table[name]) for name in column_roles(problem)}
    return DataInfo(
        source=reading.source,
        notes=list(reading.notes),
        decimal=reading.decimal,
        columns=columns,
        coding={name: coding(reading.table[name]) for name in columns},
        fingerprint=digest(columns),
        dot=problem.dot,
    )


def extent(problem: Problem, rows: Rows) -> Extent:
    layout, outcomes = problem.sample.layout, problem.sample.outcomes
    events = outcomes.extra.get("status")
    if problem.study.family == "binomial":
        events = outcomes.observed * outcomes.extra.get("trials", 1.0)
    periods = np.bincount(layout.periods.codes[rows] if layout.periods else rows[:0]).nonzero()[0]
    return Extent(
        rows=len(rows),
        events=None if events is None else round(float(events[rows].sum()), 6),
        groups=int(np.count_nonzero(np.bincount(layout.groups.codes[rows])))
        if layout.groups
        else None,
        periods=len(periods) or None,
        first=layout.periods.labels[periods[0]] if layout.periods else None,
        last=layout.periods.labels[periods[-1]] if layout.periods else None,
    )


def idle_rows(plan: Plan) -> int:
    """How many of the rows used are in no outer split, nor in the final fit."""
    used = len(plan.problem.rows)
    if plan.final_rows.size == used:
        return 0
    reached = plan.final_rows.mask()
    for split in plan.splits:
        reached |= split.train.mask() | split.test.mask()
    return used - int(reached.sum())


def held_out_label(plan: Plan, split: Split) -> str | None:
    """The one group or predefined fold that a split tests, if the scheme goes by them."""
    layout = plan.problem.sample.layout
    column = layout.fold_columns.get(getattr(plan.outer, "column", "")) or (
        "groups" in plan.keeps and layout.groups
    )
    if not column:
        return None
    codes = column.codes[split.test.mask()]
    return column.labels[codes[0]] if (codes == codes[0]).all() else None


def characteristics(problem: Problem) -> list[Characteristic]:
    study, outcomes = problem.study, problem.sample.outcomes
    is_binary = study.event is not None or study.family == "cox"
    classes = classes_of(study) or ["no event", "event"] * is_binary
    class_of_row = outcomes.extra.get("status", outcomes.observed)
    found = []
    for name, role in list(column_roles(problem).items())[:MOST_COLUMNS]:
        column = problem.sample.table[name]
        missing = np.isnan(column.values)
        by_class = {
            label: int((missing & (class_of_row == k)).sum()) for k, label in enumerate(classes)
        }
        values = column.values[problem.flow.used & ~missing]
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


def stability(plan: Plan) -> tuple[list[Shift], str]:
    """How far each predictor's distribution moved, and between which rows."""
    problem = plan.problem
    if "later" in plan.keeps:
        before = plan.splits[0].train.rows()
        after = np.unique(np.concatenate([split.test.rows() for split in plan.splits]))
        basis = "all outer test rows against the first outer training set"
    else:
        before, after = plan.splits[0].train.rows(), plan.splits[0].test.rows()
        basis = "the first outer test set against its training set"
    roles = column_roles(problem)
    shifts = []
    for name in [name for name in roles if roles[name] in ("response", "predictor")][:MOST_COLUMNS]:
        column = problem.sample.table[name]
        index = stability_index(column.values[before], column.values[after], column.kind == "label")
        shifts.append(Shift(name=name, index=index))
    return shifts, basis

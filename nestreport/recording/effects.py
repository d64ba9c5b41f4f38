"""The final model's predictions as each predictor varies, with the others at typical values."""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nestreport.data.ordered import SortedColumns, commonest, firsts, known
from nestreport.data.table import Column, Floats, Rows
from nestreport.errors import DataError, FitError
from nestreport.metrics.outputs import by_name
from nestreport.models.base import Sample
from nestreport.models.fitted import Fitted, rows_of
from nestreport.record.drivers import Effect, Held
from nestreport.record.public import SMALLEST
from nestreport.splits.layout import Coded

POINTS = 49  # on a curve
MOST_LEVELS = 12
MOST_EFFECTS = 100
_MOST_CELLS = 24_000_000  # of the design for all the curves
_FEW_VALUES = 5


class _Axis(NamedTuple):
    typical: float  # the median, or the commonest level
    values: Floats
    rows: Rows | None  # of each value, if they are levels


def _axis(ordered: Floats, are_labels: bool, is_clock: bool) -> _Axis:
    """A curve stops short of the few most extreme rows, which would give their values away."""
    if not len(ordered):
        return _Axis(np.nan, ordered, None)
    median, first = ordered[(len(ordered) - 1) // 2], firsts(ordered)
    if are_labels or np.count_nonzero(first) <= _FEW_VALUES:
        values, counts = commonest(ordered, MOST_LEVELS)
        return _Axis(values[counts.argmax()] if are_labels else median, values, counts)
    if is_clock:  # even steps over many cycles would draw a pattern that is not there
        return _Axis(median, ordered[first][-POINTS:], None)
    tail = min(SMALLEST - 1, len(ordered) // 4)
    values = np.linspace(ordered.item(tail), ordered.item(-1 - tail), POINTS)
    if median % 1 == 0 and (ordered == np.rint(ordered)).all():
        values = values.round()
    return _Axis(median, values[firsts(values)], None)


def _typical_row(final: Fitted, sample: Sample, rows: Rows) -> tuple[Sample, int | None]:
    """A row of the largest group, in the period after training, with one unit of exposure."""
    layout, origin = sample.layout, None
    if layout.groups:
        rows = rows[layout.groups.codes[rows] == np.bincount(layout.groups.codes[rows]).argmax()]
    one = rows_of(sample, rows[:1])
    if layout.periods and final.model.learner.needs_origin:
        origin = int(layout.periods.codes[rows].max())
        periods = Coded(np.array([origin + 1]), layout.periods.labels)
        one = replace(one, layout=replace(one.layout, periods=periods))
    return replace(one, log_exposure=None if one.log_exposure is None else np.zeros(1)), origin


def _unseen(column: Column) -> Column:
    if column.kind != "label":
        return replace(column, values=np.array([np.nanmax(column.values) + 1]))
    levels = (*column.levels, max(column.levels, key=len) + "+")
    return replace(column, values=np.array([len(levels) - 1.0]), levels=levels)


def effects(
    final: Fitted, sample: Sample, rows: Rows, columns: SortedColumns
) -> tuple[list[Effect], list[Held]]:
    """None for a model with too many predictors. `rows` are those that it was fitted to."""
    terms, table, kept = final.candidate.terms, sample.table, final.kept
    used = {
        leaf.detail: None
        for label, term in zip(terms.labels, terms.products, strict=True)
        if kept is None or label in kept
        for _, expr in term
        for leaf in expr.leaves()
    }
    used |= {leaf.detail: None for leaf in (terms.strata.leaves() if terms.strata else ())}
    width = max(final.encoding.width, len(terms.leaves))
    if not 0 < len(used) <= min(MOST_EFFECTS, _MOST_CELLS // (POINTS * width + 1)):
        return [], []

    sample = replace(
        sample, table=table.select([*terms.columns, *(x.detail for x in terms.leaves)])
    )
    base, origin = _typical_row(final, sample, rows)
    read = [leaf.detail for leaf in terms.leaves]
    groups = {name for one in terms.random_effects for name in one.columns} - {*read}
    cycles = (x for one in terms.fixed for x in one.walk() if x.op in ("calendar", "harmonic"))
    clocks = {leaf.detail for one in cycles for leaf in one.leaves()}
    axes, held, typical = {}, [], {name: _unseen(table[name]) for name in groups}
    for name in (name for name in sample.table if name not in groups):
        column, values = table[name], known(columns.of(name, rows))
        are_labels = column.kind in ("label", "logical") or name in terms.codes
        axes[name] = axis = _axis(values, are_labels, name in clocks)
        typical[name] = column.holding(np.array([axis.typical]))
        if name in used or any(name == x.detail for one in terms.offsets for x in one.leaves()):
            count = None if axis.rows is None else int((values == axis.typical).sum())
            is_plain = column.kind == "number" and axis.rows is None
            text = f"{axis.typical:.6g}" if is_plain else column.text(axis.typical)
            held.append(Held(predictor=name, value=text, rows=count))
    held += [Held(predictor=name, value=None) for name in sorted(groups)]
    base = replace(base, table=base.table.with_columns(typical))

    def curves(names: list[str]) -> list[Effect]:
        stops = np.cumsum([len(axes[name].values) for name in names]).tolist()
        spans = [slice(*ends) for ends in pairwise([0, *stops])]
        varied = rows_of(base, np.zeros(stops[-1], np.intp))
        for name, span in zip(names, spans, strict=True):
            varied.table[name].values[span] = axes[name].values
        try:
            outputs = by_name(
                final.model.learner.outputs, final.predict(varied, np.arange(stops[-1]), origin)
            )
        except (DataError, FitError):  # as for log(a − b), where `a` falls below a typical `b`
            return [one for name in names for one in curves([name])] if names[1:] else []
        shown = final.model.learner.family.outputs
        return [
            _effect(name, table[name], axes[name], {key: outputs[key][span] for key in shown})
            for name, span in zip(names, spans, strict=True)
        ]

    names = [name for name in used if len(axes[name].values) > 1]
    found = curves(names) if names else []
    return found, held if found else []


def _effect(name: str, column: Column, axis: _Axis, outputs: dict[str, Floats]) -> Effect:
    predicted = {output: values.tolist() for output, values in outputs.items()}
    if axis.rows is None:
        values, is_date = axis.values.tolist(), column.kind == "date"
        return Effect(predictor=name, values=values, is_date=is_date, predicted=predicted)
    levels = [column.text(value) for value in axis.values]
    return Effect(predictor=name, levels=levels, rows=axis.rows.tolist(), predicted=predicted)

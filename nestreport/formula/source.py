"""Everything that no training set affects, computed once for the whole table."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from nestreport.data.table import Column, Floats, Rows, Table
from nestreport.errors import FitError, FormulaError, listing
from nestreport.formula.expression import Expr, Functions
from nestreport.formula.rowwise import as_labels, operate
from nestreport.formula.syntax import brief
from nestreport.formula.transforms import ROUNDING, Parameters, Transform

Mask = NDArray[np.bool_]
Events = tuple[Floats, Floats]  # each row's weight of events, and of non-events
_PROBED_ROWS = 8


class Cache(dict[str, Column]):
    """Values by name, the oldest dropped once there are too many cells."""

    cells = 0
    limit = 64_000_000  # half a gigabyte

    def fetch(self, key: str, compute: Callable[[], Column], cells: int = 0) -> Column:
        """Return the value, first making room for `cells` more if it must be computed."""
        if key not in self:
            self._make_room(cells)
            column = compute()
            self._make_room(column.values.size)
            self[key] = column
            self.cells += column.values.size
        return self[key]

    def shrink(self, limit: int) -> None:
        self.limit = limit
        self._make_room(0)

    def _make_room(self, cells: int) -> None:
        while self and self.cells + cells > self.limit:
            self.cells -= self.pop(next(iter(self))).values.size


def name_rows(rows: Rows) -> str:
    return f"row{'s' * (len(rows) > 1)} {listing((rows + 1).tolist())}"


def not_finite(column: Column) -> Mask:
    return np.asarray(~np.isfinite(column.values).all(axis=tuple(range(1, column.values.ndim))))


def describe_fault(expr: Expr, rows: Rows) -> str:
    if expr.kind == "label" and expr.op != "ifelse":
        return (
            f"{brief(expr.text)} has no level for {name_rows(rows)}. Make its `levels` or "
            "`breaks` cover every value (`include.lowest = TRUE` admits the outermost break)."
        )
    return (
        f"{brief(expr.text)} is infinite or undefined in {name_rows(rows)}. Correct those values, "
        "or leave those rows out of the data."
    )


class Source:
    def __init__(self, table: Table, functions: Functions, events: Events | None = None) -> None:
        self.table, self.functions, self.events = table, functions, events
        self.matrices = Cache()
        self._values, self._labels = Cache(), Cache()
        self._all_finite: dict[str, bool] = {}
        self._missing: dict[str, Mask | None] = {}

    def whole(self, expr: Expr) -> Column:
        """Evaluate on every row an expression that learns nothing."""
        if expr.op == "column":
            return self.table[expr.detail]
        if expr.op == "constant":
            return expr.detail  # type: ignore[no-any-return]
        return self._values.fetch(
            expr.text,
            lambda: operate(expr, [self._packed(arg) for arg in expr.args], self.functions),
        )

    def _packed(self, expr: Expr) -> Column:
        # NumPy's vectorised functions may round differently on strided input.
        column = self.whole(expr)
        return replace(column, values=np.asarray(column.values, order="C"))

    def labels(self, expr: Expr) -> Column:
        if expr.kind == "label":
            return self.whole(expr)
        return self._labels.fetch(expr.text, lambda: as_labels(self.whole(expr)))

    def flawed(self, leaves: Sequence[Expr]) -> list[Expr]:
        """Pick out the columns that have a missing or infinite value anywhere."""
        new = [leaf.detail for leaf in leaves if leaf.detail not in self._all_finite]
        for names, values in self.table.stacked(new):
            finite = np.asarray(np.isfinite(values).all(axis=1))
            self._all_finite.update(zip(names, finite.tolist(), strict=True))
        return [leaf for leaf in leaves if not self._all_finite[leaf.detail]]

    def missing(self, expr: Expr) -> Mask | None:
        """Mark the rows that lack an input of the expression; None if no row does."""
        if expr.text not in self._missing:
            self._missing[expr.text] = self.missing_any(expr.needed())
        return self._missing[expr.text]

    def missing_any(self, leaves: Sequence[Expr]) -> Mask | None:
        masks = (np.isnan(self.table[leaf.detail].values) for leaf in self.flawed(leaves))
        mask = reduce(np.logical_or, masks, np.zeros(self.table.n_rows, dtype=bool))
        return mask if mask.any() else None

    def complete(self, expr: Expr, rows: Rows) -> Rows:
        missing = self.missing(expr)
        return rows if missing is None else rows[~missing[rows]]

    def check(self, expr: Expr, rows: Rows) -> None:
        """Refuse non-finite values whose inputs are present, and functions that leak."""
        if expr.learned or expr.op == "as_is":
            for arg in expr.args:
                if arg.op != "constant":
                    self.check(arg, rows)
        else:
            rows = self.complete(expr, rows)
            if len(faulty := rows[not_finite(self.whole(expr))[rows]]):
                raise FormulaError(describe_fault(expr, faulty))
        for part in [expr] if expr.learned else expr.walk():
            if part.op == "own":
                self._probe(part, self.complete(part, rows))

    def _provisional(self, expr: Expr, rows: Rows) -> Column:
        """Evaluate with parameters learned from these same rows; good for probing only."""
        if not expr.learned:
            return self.whole(expr) if expr.op == "constant" else take(self.whole(expr), rows)
        inputs = [self._provisional(arg, rows) for arg in expr.args]
        if expr.op in ("positions", "woe"):
            return Column("number", inputs[0].values + 1)
        if expr.op == "transform":
            x = inputs[0].values
            transform: Transform = expr.detail
            return transform.apply(x, learn(expr, np.sort(x, axis=0)))
        return operate(expr, inputs, self.functions)

    def _probe(self, call: Expr, rows: Rows) -> None:
        """Check that a user's function gives single rows what it gives them among the others."""
        if not len(rows):
            return
        inputs = [self._provisional(arg, rows) for arg in call.args]
        varies = [arg.op != "constant" for arg in call.args]
        together = self._provisional(call, rows).values
        picks = np.linspace(0, len(rows) - 1, _PROBED_ROWS).astype(np.intp).tolist()
        for values in [together, *(x.values for x, v in zip(inputs, varies, strict=True) if v)]:
            picks += [int(values.argmin()), int(values.argmax())]
        for pick in sorted(set(picks)):
            one = [
                take(x, np.array([pick])) if v else x for x, v in zip(inputs, varies, strict=True)
            ]
            alone = operate(call, one, self.functions).values[0]
            if not np.isclose(alone, together[pick], rtol=1e-10, atol=0, equal_nan=True):
                raise FormulaError(
                    f"Your function `{call.detail[0]}` depends on other rows: {brief(call.text)} "
                    f"is {together[pick]:g} in row {rows[pick] + 1}, but {alone:g} for that row "
                    "alone. That would leak held-out data. Use `scale()`, `cut()` or `lag()`, "
                    "which respect the folds."
                )


def learn(expr: Expr, ordered: Floats) -> Parameters:
    """Learn a transform's parameters from its argument's sorted values."""
    transform: Transform = expr.detail
    try:
        if expr.args[0].op == "as_is" and not len(ordered := ordered[~np.isnan(ordered)]):
            raise FitError("all its values are missing")
        if ordered.ndim == 1 and ordered[-1] - ordered[0] <= ROUNDING * abs(ordered[0]):
            ordered = np.full(len(ordered), ordered[0])
        with np.errstate(all="ignore"):
            learned = transform.learn(ordered)
        if not all(math.isfinite(value) for values in learned.values() for value in values):
            raise FitError("its values are too large or too close together")
    except FitError as error:
        raise FitError(f"The training rows cannot support {brief(expr.text)}: {error}.") from None
    return learned


def take(column: Column, rows: Rows) -> Column:
    values = column.values.take(rows, axis=0)
    return Column(column.kind, values, column.levels, column.zone, column.offsets)

"""What one training set teaches, learned when first needed and shared by every formula."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from nestreport.data.table import Column, Floats, Rows
from nestreport.errors import FitError, NestreportError
from nestreport.formula.expression import Expr
from nestreport.formula.rowwise import as_labels, operate, recoded
from nestreport.formula.source import (
    Cache,
    Source,
    describe_fault,
    learn,
    name_rows,
    not_finite,
    take,
)
from nestreport.formula.transforms import Parameters

_SAMPLED_ROWS = 128
# One imputation: for each column, values in its gaps, and NaN elsewhere.
Fills = Mapping[str, Column]


def _tally(labels: Column) -> Rows:
    codes = np.fmin(labels.values, len(labels.levels)).astype(np.intp)  # missing ones go last
    return np.bincount(codes, minlength=len(labels.levels))[: len(labels.levels)]


class Evidence(NamedTuple):
    events: list[float]
    non_events: list[float]

    @property
    def weights(self) -> Floats:
        events, others = np.array(self.events), np.array(self.non_events)
        return np.asarray(
            np.log((events + 0.5) / events.sum()) - np.log((others + 0.5) / others.sum())
        )

    @property
    def information(self) -> Floats:
        """Each bin's part of the information value."""
        events, others = np.array(self.events), np.array(self.non_events)
        return np.asarray((events / events.sum() - others / others.sum()) * self.weights)


class Training:
    """Only the methods here read `rows`, and they learn from nothing else."""

    error: type[NestreportError] = FitError

    def __init__(
        self,
        source: Source,
        rows: Rows,
        impute: bool,
        codes: frozenset[str] = frozenset(),
        fills: Fills | None = None,
    ) -> None:
        """`codes` names the columns of numbers that are imputed as labels."""
        self.fills = fills
        self.source, self.rows, self.impute, self._codes = source, rows, impute, codes
        self._stand_ins: dict[str, float] = {}
        self._parameters: dict[str, Parameters] = {}
        self._evidence: dict[str, Evidence] = {}
        self._counts: dict[str, dict[str, int]] = {}
        self._levels: dict[str, tuple[str, ...]] = {}
        self.release()

    def release(self) -> None:
        """Drop the arrays kept for sharing, but nothing that was learned."""
        self._sorted, self._blocks = Cache(), Cache()
        self._held_out: tuple[Rows | None, Cache] = (None, Cache())

    def fill(self, name: str) -> float:
        """The value that stands in for a column's missing ones."""
        if name not in self._stand_ins:
            column = take(self.source.table[name], self.rows)
            known = np.sort(column.values[~np.isnan(column.values)])
            if not len(known):
                raise FitError(
                    f"`{name}` is missing in every row of a training set, so it cannot be imputed."
                )
            if column.kind in ("label", "logical") or name in self._codes:
                values, counts = np.unique(known, return_counts=True)
                self._stand_ins[name] = float(values[counts.argmax()])
            else:
                self._stand_ins[name] = (
                    float(known[(len(known) - 1) // 2] + known[len(known) // 2]) / 2
                )
        return self._stand_ins[name]

    def parameters(self, expr: Expr) -> Parameters:
        if expr.text not in self._parameters:
            x = expr.args[0]
            ordered = self._sorted.fetch(
                x.text, lambda: Column("number", np.sort(self.finite(x, self.rows).values, axis=0))
            )
            self._parameters[expr.text] = learn(expr, ordered.values)
        return self._parameters[expr.text]

    def evidence(self, expr: Expr) -> Evidence:
        """The events and non-events in each bin of a `woe()` that has training rows."""
        if expr.text not in self._evidence:
            bins = self.codes(expr.args[0], self.rows)
            sums = [np.bincount(bins, weights[self.rows]) for weights in self.source.events or ()]
            if not (sums and all(map(np.any, sums))):
                raise FitError(f"`{expr.text}` needs events and non-events in the training rows.")
            self._evidence[expr.text] = Evidence(sums[0].tolist(), sums[1].tolist())
        return self._evidence[expr.text]

    def counts(self, expr: Expr) -> dict[str, int]:
        """The levels present, in order, and their numbers of rows."""
        if expr.text not in self._counts:
            labels = self._labels(expr, self.rows)
            pairs = zip(labels.levels, _tally(labels).tolist(), strict=True)
            self._counts[expr.text] = {level: count for level, count in pairs if count}
        return self._counts[expr.text]

    def levels(self, expr: Expr) -> tuple[str, ...]:
        """The levels present."""
        if expr.text not in self._levels:
            self._levels[expr.text] = self._find_levels(expr)
        return self._levels[expr.text]

    def _find_levels(self, expr: Expr) -> tuple[str, ...]:
        """A small sample usually shows that all the table's levels are present."""
        if expr.text not in self._counts and not self._may_gain_levels(expr):
            labels = self.source.labels(expr)
            sample = take(labels, self.rows[:: len(self.rows) // _SAMPLED_ROWS | 1])
            if labels.levels and _tally(sample).all():
                return labels.levels
        return tuple(self.counts(expr))

    def _may_gain_levels(self, expr: Expr) -> bool:
        """Whether training may have a level that the table lacks, such as an imputed median."""
        return expr.learned or (
            self.impute and expr.op != "column" and not self._has_inputs(expr, self.rows)
        )

    def column_levels(self, name: str) -> list[str]:
        column = take(self.source.table[name], self.rows)
        return [column.levels[code] for code in np.flatnonzero(_tally(column))]

    def shares(self, expr: Expr) -> Floats:
        counts = np.array(list(self.counts(expr).values()), dtype=np.float64)
        return counts / float(counts.sum())

    def codes(self, expr: Expr, rows: Rows) -> Rows:
        """Number each row's level among the training levels; unseen ones come after them all."""
        levels = self.levels(expr)
        return recoded(self._labels(expr, rows), levels, len(levels)).values.astype(np.intp)

    def count_unseen(self, expr: Expr, rows: Rows) -> int:
        levels = self.levels(expr)
        if (
            not expr.learned
            and self.source.missing(expr) is None
            and levels == self.source.labels(expr).levels
        ):
            return 0
        return int(np.count_nonzero(self.codes(expr, rows) == len(levels)))

    def _labels(self, expr: Expr, rows: Rows) -> Column:
        if not expr.learned and self._has_inputs(expr, rows):
            return self._require_finite(expr, take(self.source.labels(expr), rows), rows)
        return as_labels(self.finite(expr, rows))

    def _has_inputs(self, expr: Expr, rows: Rows) -> bool:
        missing = self.source.missing(expr)
        return missing is None or not missing[rows].any()

    def finite(self, expr: Expr, rows: Rows) -> Column:
        def compute() -> Column:
            return self._require_finite(expr, self._value(expr, rows), rows)

        return self.shared(expr.text, rows, compute) if expr.learned else compute()

    def shared(self, key: str, rows: Rows, compute: Callable[[], Column]) -> Column:
        """Compute once for all formulas, on the training rows or the latest others."""
        if rows is not self.rows and rows is not self._held_out[0]:
            self._held_out = (rows, Cache())
        return (self._blocks if rows is self.rows else self._held_out[1]).fetch(key, compute)

    def _require_finite(self, expr: Expr, column: Column, rows: Rows) -> Column:
        if expr.op == "as_is":  # which may be missing, but only for want of an input
            self.finite(expr.args[0], self.source.complete(expr.args[0], rows))
        elif not np.isfinite(column.values).all():
            raise self.error(describe_fault(expr, rows[not_finite(column)]))
        return column

    def _value(self, expr: Expr, rows: Rows) -> Column:
        if expr.op == "constant":
            return self.source.whole(expr)
        if not expr.learned and self._has_inputs(expr, rows):
            return take(self.source.whole(expr), rows)
        if expr.op == "column":
            return self._imputed(expr, rows)
        if expr.op == "transform":
            learned, given = self.parameters(expr), expr.args[0]
            x = self.shared(f"input {given.text}", rows, lambda: self.finite(given, rows))
            with np.errstate(all="ignore"):
                return expr.detail.apply(x.values, learned)  # type: ignore[no-any-return]
        if expr.op == "woe":
            self.finite(expr.args[1], rows)
            weights = np.append(self.evidence(expr).weights, 0)
            return Column("number", weights[self.codes(expr.args[0], rows)])
        if expr.op == "positions":
            shares = self.shares(expr.args[0])
            positions = np.arange(1.0, len(shares) + 1)
            with_mean = np.append(positions, (shares * positions).sum())
            return Column("number", with_mean[self.codes(expr.args[0], rows)])
        return operate(expr, [self._value(arg, rows) for arg in expr.args], self.source.functions)

    def _imputed(self, leaf: Expr, rows: Rows) -> Column:
        column = take(self.source.whole(leaf), rows)
        if self.fills and (given := self.fills.get(leaf.detail)):
            np.fmax(column.values, recoded(take(given, rows), column.levels).values, column.values)
        if not (missing := np.isnan(column.values)).any():
            return column
        if leaf.lag or not self.impute:
            remedy = 'Fill it in, or run the study with `missing = "impute"`.'
            if leaf.lag:
                remedy = "A lag is never imputed: supply the earlier periods."
            raise self.error(f"`{leaf.detail}` is missing in {name_rows(rows[missing])}. {remedy}")
        column.values[missing] = self.fill(leaf.detail)
        return column


class Replay(Training):
    """Another training set's lessons, applied to a table whose labels are numbered as its own."""

    def __init__(self, taught: Training, source: Source, fills: Fills | None = None) -> None:
        super().__init__(source, taught.rows[:0], taught.impute, fills=fills)
        lessons = ("error", "fill", "parameters", "evidence", "counts", "levels", "column_levels")
        vars(self).update({name: getattr(taught, name) for name in lessons})

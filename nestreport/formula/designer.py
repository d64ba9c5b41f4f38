"""Builds the encodings of one table, sharing work between formulas and between training sets."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from nestreport.data.table import Rows, Table
from nestreport.errors import FitError
from nestreport.formula.encoding import Encoding
from nestreport.formula.expression import Expr, Functions
from nestreport.formula.layout import Layout, Levels, Widths
from nestreport.formula.source import Events, Mask, Source, take
from nestreport.formula.state import read_state
from nestreport.formula.terms import Terms
from nestreport.formula.training import Fills, Training

_CACHED_LAYOUTS = 1024
_KEPT_CELLS = 8_000_000


def _levels_and_widths(terms: Terms, training: Training) -> tuple[Levels, Widths]:
    return (
        {expr.text: training.levels(expr) for expr in terms.factors},
        {expr.text: expr.detail.width(training.parameters(expr)) for expr in terms.transforms},
    )


class Designer:
    """The table must hold a column named `lag.name` for each lag of the terms it is given."""

    def __init__(
        self, table: Table, *, impute: bool, functions: Functions, events: Events | None = None
    ) -> None:
        self._source, self._impute = Source(table, functions, events), impute
        self._latest: dict[Hashable, Training] = {}  # of one set of rows, by how gaps are filled
        self.table = table
        self._layouts: dict[Hashable, Layout] = {}
        self._incomplete: dict[str, Mask | None] = {}

    def check(self, terms: Terms, rows: Rows) -> tuple[int, int]:
        """Refuse what no training set among `rows` could mend. Missing values are let through.

        Returns the number of columns, and how many of them are those of `Encoding.large_factor`.
        """
        plain = [expr for expr in terms.evaluated if not expr.args]
        for expr in self._source.flawed(plain) + [expr for expr in terms.evaluated if expr.args]:
            self._source.check(expr, rows)
        levels = {expr.text: ("",) * self._count_levels(expr, rows) for expr in terms.factors}
        widths = {expr.text: expr.detail.width() for expr in terms.transforms}
        layout = Layout(terms, levels, widths)
        layout.check_size(len(rows))
        random = sum(self.check(one.terms, rows)[0] for one in terms.random_effects)
        return layout.width + random, layout.large_factor[0].width if layout.large_factor else 0

    def _count_levels(self, expr: Expr, rows: Rows) -> int:
        if expr.learned:
            return int(expr.detail.width()) if expr.op == "transform" else 2
        present = np.unique(
            take(self._source.whole(expr), self._source.complete(expr, rows)).values
        )
        return max(len(present), 1)

    def learn(
        self, terms: Terms, rows: Rows, *, indicators: bool = False, fills: Fills | None = None
    ) -> Encoding:
        """Learn from the training `rows` alone. They must not be changed afterwards.

        Formulas learned in turn on the same array object share their work.
        """
        if not len(rows):
            raise FitError("A training set has no rows.")
        if any(training.rows is not rows for training in self._latest.values()):
            while self._latest:
                self._latest.popitem()[1].release()
        codes = terms.codes if self._impute else frozenset()
        if (key := (codes, id(fills))) not in self._latest:
            self._latest[key] = Training(self._source, rows, self._impute, codes, fills)
        training = self._latest[key]
        imputes = self._impute and self._has_missing(terms, rows)
        flagged = self._with_missing(terms, rows) if indicators and imputes else ()
        shape, layout = self._layout(terms, training)
        is_shared = not imputes and not any(part.learned for part in terms.parts)
        return Encoding(terms, training, layout, flagged, shape if is_shared else None)

    def finish(self) -> None:
        """Let go of large matrices, which repay their memory only over many fits."""
        self._source.matrices.shrink(_KEPT_CELLS)

    def restore(self, state: Mapping[str, Any]) -> Encoding:
        """Apply what `Encoding.state` stored to this table, which may hold new data."""
        terms, stored, indicators = read_state(state, self._source.table, self._source.functions)
        layout = Layout(terms, *_levels_and_widths(terms, stored))
        layout.check_size(self._source.table.n_rows)
        return Encoding(terms, stored, layout, indicators, None)

    def _layout(self, terms: Terms, training: Training) -> tuple[Hashable, Layout]:
        levels, widths = _levels_and_widths(terms, training)
        shape = (terms.text, *levels.values(), *widths.values())
        if shape not in self._layouts:
            layout = Layout(terms, levels, widths)
            layout.check_size(len(training.rows))
            if len(self._layouts) >= _CACHED_LAYOUTS:
                del self._layouts[next(iter(self._layouts))]
            self._layouts[shape] = layout
        return shape, self._layouts[shape]

    def _has_missing(self, terms: Terms, rows: Rows) -> bool:
        if terms.text not in self._incomplete:
            self._incomplete[terms.text] = self._source.missing_any(terms.needed)
        incomplete = self._incomplete[terms.text]
        return incomplete is not None and bool(incomplete[rows].any())

    def _with_missing(self, terms: Terms, rows: Rows) -> tuple[str, ...]:
        table = self._source.table
        return tuple(
            name for name in terms.fixed_columns if np.isnan(table[name].values[rows]).any()
        )

"""A formula's columns, as one training set defines them."""

import math
from collections.abc import Hashable, Mapping
from copy import copy
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nestreport.data.table import Column, Floats, Kind, Rows, Table
from nestreport.errors import listing
from nestreport.formula.contrasts import contrast_of
from nestreport.formula.expression import Expr
from nestreport.formula.layout import Layout, Part
from nestreport.formula.rowwise import LAST_DAY, interval_names
from nestreport.formula.smooths import MEANS
from nestreport.formula.source import Source, take
from nestreport.formula.splines import RANGE
from nestreport.formula.state import write_state
from nestreport.formula.terms import Terms, is_factor
from nestreport.formula.training import Evidence, Fills, Replay, Training
from nestreport.formula.transforms import SPREADS
from nestreport.formula.written import Piece, Writer


def _shown(value: float, kind: Kind) -> str:
    if kind == "date" and abs(value) < LAST_DAY:
        return str(np.datetime64(round(value), "D"))
    return f"{value:.6g}"


def _end(value: float, kind: Kind, among: list[float]) -> str:
    """A break as a person applies it: whole if it is short, else to what tells the breaks apart."""
    if kind == "date":  # one between two days leaves the earlier day in the lower bin
        return _shown(np.floor(value), kind)
    gap = min((abs(value - other) for other in among if other != value), default=abs(value) or 1)
    places = max(4 - math.floor(math.log10(gap)), 0)
    is_short = f"{value:.9g}" == f"{value:.12g}"
    return f"{value if is_short else round(value, places):z,.12g}".replace("-", "−")


class Bins(NamedTuple):
    """What a `woe()` term learned."""

    columns: list[str]
    rows: dict[str, int]  # by bin
    evidence: Evidence
    ends: dict[str, tuple[str | None, str | None]]  # of the bins that it chose: above, and up to


class LargeFactor(NamedTuple):
    """A factor of many levels, set apart so that its indicators need not be formed."""

    part: Part
    span: slice  # of its columns
    others: "Encoding"  # for the matrix of the other columns
    training: Training

    def codes(self, rows: Rows) -> Rows:
        """Each row's column in the span. After those come the reference, then unseen levels."""
        width = self.part.width
        places = np.append(np.insert(np.arange(width), self._reference, width), width + 1)
        return places[self.training.codes(self.part.expr, rows)]

    def times(self, slopes: Floats, rows: Rows) -> Floats:
        """`slopes @ indicators.T`. An unseen level has the training rows' mean of each."""
        shares = np.delete(self.training.shares(self.part.expr), self._reference)
        return np.column_stack([slopes, np.zeros(len(slopes)), slopes @ shares])[
            :, self.codes(rows)
        ]

    @property
    def _reference(self) -> int:
        return self.part.contrast.omitted(self.part.levels)


class Encoding:
    """Turns any rows of the table into model columns, using only what training rows taught.

    Encodings with the same `key`, unless it is None, give identical values for training rows.
    """

    def __init__(
        self,
        terms: Terms,
        training: Training,
        layout: Layout,
        indicators: tuple[str, ...],
        key: Hashable | None,
    ) -> None:
        self.terms, self.intercept, self.key = terms, terms.intercept, key
        self._training, self._layout, self._indicators = training, layout, indicators

    @property
    def names(self) -> tuple[str, ...]:
        """R's names for the coefficients, without the intercept."""
        return self._layout.columns.names + tuple(f"is.na({name})TRUE" for name in self._indicators)

    @property
    def readable_names(self) -> tuple[str, ...]:
        flags = tuple(f"{name}: missing" for name in self._indicators)
        return self._layout.columns.readable_names + flags

    @property
    def width(self) -> int:
        """The number of columns, which is known without naming them."""
        return self._layout.width + len(self._indicators)

    @property
    def term_of_column(self) -> tuple[int, ...]:
        """Each column's position in `Terms.labels`; -1 for a missing-value indicator."""
        return self._layout.columns.terms + (-1,) * len(self._indicators)

    def matrix(self, rows: Rows) -> Floats:
        """Return the design matrix, without an intercept, as a new array."""
        table = self._training.source.table
        blocks = [section.block(self._training, rows) for section in self._layout.sections]
        blocks += [np.isnan(table[name].values[rows, None]) * 1.0 for name in self._indicators]
        if len(blocks) == 1 and not self._layout.is_learned:  # so no cache holds this block
            return np.ascontiguousarray(blocks[0])
        # Narrow blocks join, and are later centred, twice as fast column by column.
        matrix = np.empty((len(rows), self.width), order="F")
        return np.concatenate(blocks, axis=1, out=matrix) if blocks else matrix

    @property
    def large_factor(self) -> LargeFactor | None:
        if not self._layout.large_factor:
            return None
        part, span, layout = self._layout.large_factor
        others = Encoding(self.terms, self._training, layout, self._indicators, None)
        return LargeFactor(part, span, others, self._training)

    def on(self, rows: Rows, given: Mapping[str, Column]) -> "Encoding":
        """For a table of these rows alone, in which some columns have the `given` values."""
        table, names = self._training.source.table, (leaf.detail for leaf in self.terms.leaves)
        columns = {name: given.get(name) or take(table[name], rows) for name in names}
        return self._replayed(Source(Table(columns, len(rows)), self._training.source.functions))

    @property
    def fills(self) -> Fills | None:
        return self._training.fills

    def filled(self, fills: Fills | None) -> "Encoding":
        """The same columns, for one imputation of the gaps."""
        return self._replayed(self._training.source, fills) if fills else self

    def _replayed(self, source: Source, fills: Fills | None = None) -> "Encoding":
        moved = copy(self)
        moved._training, moved.key = Replay(self._training, source, fills), None
        return moved

    def offset(self, rows: Rows) -> Floats | None:
        offsets = [self._training.finite(expr, rows).values for expr in self.terms.offsets]
        return np.sum(offsets, axis=0) if offsets else None

    def levels(self, factor: Expr) -> tuple[str, ...]:
        return self._training.levels(factor)

    def coded(self, factor: Expr, rows: Rows) -> tuple[tuple[str, ...], Rows, int]:
        """Its levels, each row's position among them, and that of the reference level."""
        levels, contrast = self.levels(factor), contrast_of(factor)
        reference = contrast.omitted(levels) if contrast.scheme == "Treatment" else 0
        return levels, self._training.codes(factor, rows), reference

    def written(self, slopes: Floats, rows: Rows) -> list[Piece]:
        """`matrix(rows) @ slopes` as a sum of pieces in plain arithmetic."""
        return list(Writer(self._training, rows).summands(self._layout, self._indicators, slopes))

    def written_offsets(self, rows: Rows, predictors: int) -> list[Piece]:
        writer = Writer(self._training, rows)
        found = [writer.plain(expr, np.ones(predictors)) for expr in self.terms.offsets]
        return [one._replace(text=one.text.removeprefix("offset")) for one in found]

    def strata(self, rows: Rows) -> NDArray[np.str_] | None:
        if self.terms.strata is None:
            return None
        column = self._training.finite(self.terms.strata, rows)
        present, codes = np.unique(column.values, return_inverse=True)
        return np.array([column.text(code) for code in present], dtype=np.str_)[codes]

    def unseen(self, rows: Rows) -> dict[str, int]:
        """Count the rows whose level was absent from training, for each factor that has any."""
        counts = {expr.text: self._training.count_unseen(expr, rows) for expr in self.terms.factors}
        return {label: count for label, count in counts.items() if count}

    def extrapolated(self, rows: Rows) -> int:
        """Count the rows outside the training range of some spline."""
        outside = np.zeros(len(rows), dtype=bool)
        for expr in self.terms.transforms:
            if span := self._training.parameters(expr).get(RANGE):
                x = self._training.finite(expr.args[0], rows).values
                outside |= (x < span[0]) | (x > span[1])
        return int(np.count_nonzero(outside))

    def state(self) -> dict[str, Any]:
        """Return everything learned as strict JSON data, for `Designer.restore`."""
        return write_state(self.terms, self._training, self._indicators)

    def bins(self) -> dict[str, Bins]:
        return {
            expr.text: Bins(
                [leaf.raw_name for leaf in expr.args[1].leaves()],
                self._training.counts(expr.args[0]),
                self._training.evidence(expr),
                self._ends(expr),
            )
            for expr in self.terms.evidence
        }

    def _ends(self, woe: Expr) -> dict[str, tuple[str | None, str | None]]:
        bins, x = woe.args
        if (cut := bins.args[0]).op != "transform":
            return {}
        breaks, digits = self._training.parameters(cut)["breaks"], cut.detail.digits
        names = interval_names([-np.inf, *breaks, np.inf], True, False, digits)
        shown = [_end(one, x.kind, breaks) for one in breaks]
        return dict(zip(names, pairwise([None, *shown, None]), strict=True))

    def describe(self) -> list[tuple[str, str, str]]:
        """List what was learned as (term or column, what, value), apart from `bins`."""
        training, lines = self._training, []
        binned = {
            part.text
            for expr in self.terms.evidence
            for part in expr.args[0].walk()
            if part.op in ("transform", "or_missing")
        }
        for expr in (expr for expr in self.terms.transforms if expr.text not in binned):
            for what, values in sorted(training.parameters(expr).items()):
                kind = "number" if what in ("scale", "norms", *SPREADS) else expr.args[0].kind
                if values and what != MEANS:
                    lines.append((expr.text, what, ", ".join(_shown(x, kind) for x in values)))
        for expr in (expr for expr in self.terms.factors if expr.text not in binned):
            levels = training.levels(expr)
            contrast = contrast_of(expr)
            if expr.text in self._layout.contrasted and contrast.scheme == "Treatment":
                what = "reference level" if levels[1:] else "only level"
                lines.append((expr.text, what, levels[contrast.omitted(levels)]))
            else:
                lines.append((expr.text, "levels", listing(levels)))
        for leaf in self.terms.needed if training.impute and self.fills is None else ():
            if not leaf.lag:
                column, fill = training.source.table[leaf.detail], training.fill(leaf.detail)
                value = column.text(fill) if is_factor(leaf) else _shown(fill, leaf.kind)
                lines.append((leaf.detail, "imputed value", value))
        return lines

"""Fills the gaps of held-out and new rows: without the response, and each row by itself.

Every row meets the same draws, so its imputations depend on nothing but its own values.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from nestreport.data.table import Column, Floats, Kind, Rows, Table
from nestreport.formula.rowwise import recoded
from nestreport.formula.source import take
from nestreport.formula.state import conformed
from nestreport.models.solvers.chained import SWEEPS, normal_equations
from nestreport.splits.stream import Stream

_SAMPLED_ROWS = 1000  # whose residuals and values are summarised
_BAND_ROWS, _MOST_BANDS = 30, 20
_MOST_VALUES = 200


@dataclass(frozen=True, eq=False)
class Variable:
    """A column as the regressions read it: standardized, or as an indicator of each level."""

    name: str
    kind: Kind
    labels: list[str]  # what its values number, if it holds text
    levels: list[float]  # the values seen, if they are categories
    centre: list[float]
    scale: float

    @classmethod
    def learn(cls, name: str, column: Column, is_code: bool = False) -> Self:
        labels = list(column.codes()[1]) if column.kind == "label" else []
        values = recoded(column, labels).values if labels else column.values
        known = values[~np.isnan(values)]
        if not (is_code or labels):
            scale = float(known.std()) if np.ptp(known) else 1.0
            return cls(name, column.kind, labels, [], [float(known.mean())], scale)
        levels, counts = np.unique(known, return_counts=True)
        shares = (counts / len(known))[-1 if len(levels) <= 2 else 0 :]
        return cls(name, column.kind, labels, levels.tolist(), shares.tolist(), 1.0)

    def read(self, table: Table, rows: Rows) -> Floats:
        """A label that training lacked reads as -1; an absent column as missing."""
        if self.name not in table:
            return np.full(len(rows), np.nan)
        own = Table({self.name: take(table[self.name], rows)}, len(rows))
        column = conformed(self.name, self.kind, own, self.labels)
        return (recoded(column, self.labels, -1) if self.labels else column).values

    def coded(self, values: Floats) -> Floats:
        """With a further axis for its columns, which are 0 for a gap or an unknown level."""
        if not self.levels:
            standard = (values - self.centre[0]) / self.scale
            return np.where(np.isfinite(standard), standard, 0)[..., None]
        is_level = values[..., None] == self.levels
        return np.asarray(
            (is_level[..., -len(self.centre) :] - np.array(self.centre))
            * is_level.any(-1)[..., None]
        )


def spans(variables: Sequence[Variable]) -> list[slice]:
    """Each one's columns, which follow the constant."""
    ends = accumulate((len(one.centre) for one in variables), initial=1)
    return [slice(*pair) for pair in pairwise(ends)]


def design(variables: Sequence[Variable], values: Sequence[Floats]) -> Floats:
    parts = [one.coded(own) for one, own in zip(variables, values, strict=True)]
    return np.hstack([np.ones((len(values[0]), 1)), *parts])


@dataclass(frozen=True, eq=False)
class Conditional:
    """One variable's distribution, given the others.

    For a number or a pair of levels: a regression's prediction plus a residual from its own band
    of predictions, moved to the nearest of `values`. For more levels: linear discriminants.
    """

    coefficients: Floats
    values: Floats
    edges: Floats  # between the bands
    residuals: Floats  # bands × evenly spaced quantiles, one for each imputation

    @classmethod
    def learn(
        cls,
        variable: Variable,
        own: slice,
        x: Floats,
        values: Floats,
        weight: Floats,
        products: Floats,
        count: int,
    ) -> Self:
        """From `x`'s rows where `values` has no gap, whose cross-products are given."""
        left, right = normal_equations(products, own)
        known = np.flatnonzero(~np.isnan(values))
        if len(variable.centre) > 1:
            members = (values[known] == np.array(variable.levels)[:, None]) * weight[known]
            sizes, sums = members.sum(axis=1), members @ x[known]
            sums[:, own] = 0
            means = sums / sizes[:, None]
            coefficients = np.linalg.solve(left - sums.T @ means, means.T) * sizes.sum()
            coefficients[0] = 0
            coefficients[0] = np.log(sizes) - (means.T * coefficients).sum(axis=0) / 2
            return cls(coefficients, np.array(variable.levels), np.empty(0), np.empty((0, count)))
        coefficients = np.linalg.solve(left, right)
        rows = known[_evenly(weight[known], _SAMPLED_ROWS)]
        predicted = x[rows] @ coefficients[:, 0]
        ordered, bands = np.sort(predicted), min(len(rows) // _BAND_ROWS, _MOST_BANDS) or 1
        # Rounded and shifted, so that rows with equal predictions share a band on every machine.
        edges = np.unique(ordered[np.arange(1, bands) * len(rows) // bands].round(6)) + 1e-6
        edges = edges[np.unique(ordered.searchsorted(edges), return_index=True)[1]]
        edges = edges[edges < ordered[-1]]
        band, residuals = edges.searchsorted(predicted), x[rows, own.start] - predicted
        sizes = np.bincount(band)[:, None]
        picks = sizes.cumsum(axis=0) - sizes + (sizes * (np.arange(count) + 0.5) // count)
        residuals = residuals[np.lexsort([residuals, band])][picks.astype(np.intp)]
        seen = np.unique(values[known])
        seen = seen[np.linspace(0, len(seen) - 1, min(len(seen), _MOST_VALUES)).astype(np.intp)]
        return cls(np.asarray(coefficients, float), seen, edges, residuals)

    def drawn(self, x: Floats, points: Floats, ranks: Rows) -> Rows:
        """Places among `values`, which are coded as `points`, for (rows, imputations, columns).

        Each imputation takes the quantile of its rank.
        """
        predicted = np.dot(x.reshape(-1, x.shape[2]), self.coefficients).reshape(*x.shape[:2], -1)
        if predicted.shape[2] > 1:
            up_to = softmax(predicted, axis=2).cumsum(axis=2)[..., :-1]
            return np.asarray((up_to < (ranks[:, None] + 0.5) / len(ranks)).sum(axis=2))
        predicted = predicted[..., 0]
        predicted += self.residuals[self.edges.searchsorted(predicted), ranks]
        return np.asarray(((points[1:, 0] + points[:-1, 0]) / 2).searchsorted(predicted))


def _evenly(weight: Floats, most: int) -> Rows:
    """A systematic sample in proportion to the weights: every row, if they are few and equal."""
    size = most if np.ptp(weight) else min(len(weight), most)
    marks = (np.arange(size) + 0.5) * weight.sum() / size
    return np.asarray(np.cumsum(weight).searchsorted(marks))


@dataclass(frozen=True, eq=False)
class Gaps:
    """The values imputed for some rows of a table."""

    table: Table
    rows: dict[str, Rows]  # by column
    values: dict[str, Column]  # (imputations, rows)

    def fills(self, imputation: int) -> dict[str, Column]:
        """Whole columns, blank but for the gaps."""
        found, blanks = {}, np.full((len(self.values), self.table.n_rows), np.nan)
        for (name, column), values in zip(self.values.items(), blanks, strict=True):
            values[self.rows[name]] = column.values[imputation]
            found[name] = Column(column.kind, values, column.levels)
        return found


@dataclass(frozen=True, eq=False)
class Imputer:
    variables: list[Variable]
    conditionals: list[Conditional]
    seed: int

    @property
    def count(self) -> int:
        return int(self.conditionals[0].residuals.shape[1])

    @cached_property
    def _ranks(self) -> Rows:
        """Sweeps × variables × imputations: in each draw, every quantile is taken once."""
        shape = SWEEPS, len(self.variables), self.count
        return Stream(f"{self.seed}/gaps").uniform(int(np.prod(shape))).reshape(shape).argsort()

    @cached_property
    def _points(self) -> list[Floats]:
        pairs = zip(self.variables, self.conditionals, strict=True)
        return [one.coded(model.values) for one, model in pairs]

    def gaps(self, table: Table, rows: Rows) -> Gaps:
        values = [one.read(table, rows) for one in self.variables]
        is_gap = np.isnan(values)
        incomplete = is_gap.any(axis=0)
        x = design(self.variables, values)[incomplete, None].repeat(self.count, axis=1)
        found, columns = Gaps(table, {}, {}), spans(self.variables)
        is_alone = is_gap[:, incomplete].sum(axis=0) == 1  # so that one sweep settles it
        for sweep, ranks in enumerate(self._ranks, 1):
            is_due = is_gap[:, incomplete] & (~is_alone | (sweep == SWEEPS))
            for at in np.flatnonzero(is_due.any(axis=1)):
                one, model, own = self.variables[at], self.conditionals[at], is_due[at].nonzero()[0]
                drawn = model.drawn(x.take(own, axis=0), self._points[at], ranks[at])
                x[own, :, columns[at]] = self._points[at][drawn]
                if sweep == SWEEPS:
                    found.rows[one.name] = rows[is_gap[at]]
                    filled = Column(one.kind, model.values[drawn.T], tuple(one.labels))
                    found.values[one.name] = filled
        return found

    def state(self) -> dict[str, Any]:
        return {
            "variables": [vars(one) for one in self.variables],
            "conditionals": [
                {key: array.tolist() for key, array in vars(one).items()}
                | {"count": one.residuals.shape[1]}
                for one in self.conditionals
            ],
            "seed": self.seed,
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        conditionals = [
            Conditional(
                np.array(one["coefficients"], dtype=float),
                np.array(one["values"], dtype=float),
                np.array(one["edges"], dtype=float),
                np.array(one["residuals"], dtype=float).reshape(-1, one["count"]),
            )
            for one in state["conditionals"]
        ]
        return cls([Variable(**one) for one in state["variables"]], conditionals, state["seed"])

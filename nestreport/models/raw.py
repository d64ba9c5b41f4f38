"""Columns as the data have them, with their categories and missing values, for an estimator."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from nestreport.data.table import Column, Floats, Rows, Table
from nestreport.errors import StudyError, listing
from nestreport.formula import Encoding, Terms
from nestreport.formula.encoding import Bins
from nestreport.formula.rowwise import as_labels, recoded
from nestreport.formula.source import take


class Raw(NamedTuple):
    name: str  # in the table
    levels: list[str] | None  # those in training, if it is a category


def _sources(terms: Terms) -> dict[str, bool]:
    """Each term's column, and whether it is a category."""
    sources = {}
    for label, ((_, expr), *others) in zip(terms.labels, terms.products, strict=True):
        leaf = expr.args[0] if expr.op == "factor" and not expr.detail else expr
        if others or leaf.op != "column":
            raise StudyError(
                f"has `raw_columns`, so each term must be a column, `factor()` of one, or a lag,"
                f" and `{label}` is not. Make it in the estimator's pipeline."
            )
        sources[leaf.detail] = expr.kind == "label"
    return sources


def check_raw(terms: Terms) -> None:
    if terms.has_offset:
        raise StudyError("has `raw_columns`, which take no `offset()`. Give the study `exposure`.")
    _sources(terms)


class RawEncoding(Encoding):
    """In the matrix a category is its position among `levels`; one that training lacks is NaN."""

    intercept, key, large_factor = False, None, None

    def __init__(self, table: Table, columns: list[Raw]) -> None:
        self.table, self.columns = table, columns

    @classmethod
    def learn(cls, table: Table, terms: Terms, rows: Rows) -> "RawEncoding":
        return cls(
            table,
            [
                Raw(name, as_labels(take(table[name], rows)).codes()[1] if is_category else None)
                for name, is_category in _sources(terms).items()
            ],
        )

    @classmethod
    def restore(cls, table: Table, state: Mapping[str, Any]) -> "RawEncoding":
        return cls(table, [Raw(name, state["labels"].get(name)) for name in state["raw"]])

    def with_levels_of(self, rows: Rows) -> "RawEncoding":
        """With these rows' new categories after those of training."""
        columns = []
        for name, levels in self.columns:
            if levels is not None:
                found = as_labels(take(self.table[name], rows)).codes()[1]
                levels = list(dict.fromkeys([*levels, *found]))
            columns.append(Raw(name, levels))
        return RawEncoding(self.table, columns)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def readable_names(self) -> tuple[str, ...]:
        return self.names

    @property
    def width(self) -> int:
        return len(self.columns)

    @property
    def term_of_column(self) -> tuple[int, ...]:
        return tuple(range(self.width))

    def _values(self, raw: Raw, rows: Rows) -> Floats:
        column: Column = take(self.table[raw.name], rows)
        if raw.levels is None:
            return column.values
        return recoded(as_labels(column), tuple(raw.levels), np.nan).values

    def matrix(self, rows: Rows) -> Floats:
        values = [self._values(raw, rows) for raw in self.columns]
        return np.reshape(values, (self.width, len(rows))).T

    def on(self, rows: Rows, given: Mapping[str, Column]) -> Encoding:
        columns = {name: given.get(name) or take(self.table[name], rows) for name in self.names}
        return RawEncoding(Table(columns, len(rows)), self.columns)

    def offset(self, rows: Rows) -> None:
        return None

    def strata(self, rows: Rows) -> None:
        return None

    def unseen(self, rows: Rows) -> dict[str, int]:
        lost = {
            raw.name: np.isnan(self._values(raw, rows))
            > np.isnan(self.table[raw.name].values[rows])
            for raw in self.columns
        }
        return {name: int(flags.sum()) for name, flags in lost.items() if flags.any()}

    def extrapolated(self, rows: Rows) -> int:
        return 0

    def state(self) -> dict[str, Any]:
        labels = {name: levels for name, levels in self.columns if levels is not None}
        return {"raw": list(self.names), "labels": labels}

    def bins(self) -> dict[str, Bins]:
        return {}

    def describe(self) -> list[tuple[str, str, str]]:
        return [(name, "levels", listing(levels)) for name, levels in self.columns if levels]

"""The final model's odds, hazard or rate ratios, with Wald intervals where those are valid.

A ratio compares two rows that differ in one column, so it does not depend on how that is coded.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from math import floor, log10
from typing import Any, NamedTuple

import numpy as np

from nestreport.data.ordered import SortedColumns, firsts
from nestreport.data.table import Column, Floats, Rows
from nestreport.errors import DataError, FitError
from nestreport.formula.expression import Expr
from nestreport.formula.terms import is_factor
from nestreport.models.base import Features
from nestreport.models.fitted import Fitted
from nestreport.models.regression import Regression
from nestreport.planning.plan import Plan
from nestreport.record.equation import Ratio, Ratios
from nestreport.recording.equation import rounded, typical_row
from nestreport.recording.summaries import FEW_VALUES
from nestreport.recording.wald import MOST_COLUMNS, wald


class _Contrast(NamedTuple):
    facts: dict[str, Any]  # of its `Ratio`
    columns: Floats  # the difference between its two rows of the design


class _Comparer:
    def __init__(self, final: Fitted, training: Features, columns: SortedColumns) -> None:
        self.final, self.training, self.terms = final, training, final.candidate.terms
        self.columns, self.typical = columns, typical_row(final, columns, training.rows)
        self.uses: dict[str, list[Expr]] = defaultdict(list)
        for one in self.terms.fixed:
            for name in {leaf.detail for leaf in one.leaves()}:
                self.uses[name].append(one)
        self.alone = self._columns_alone()
        offset = training.offset if final.model.learner.family.ratio == "rate" else None
        self.exposure = None if offset is None else np.exp(offset)

    def _columns_alone(self) -> dict[str, int]:
        """The place in the design of each number that enters it once, as it is."""
        products, encoding = self.terms.products, self.final.encoding
        entries = Counter(name for names in self.terms.variables for name in names)
        return {
            expr.detail: at
            for at, term in enumerate(encoding.term_of_column)
            if term >= 0 and len(products[term]) == 1
            for _, expr in products[term]
            if expr.op == "column" and not is_factor(expr) and entries[expr.raw_name] == 1
        }

    def design(self, name: str, values: Floats) -> Floats:
        """Of the typical row, but for a constant, at each of these values of one column."""
        if name in self.alone:  # encoding every column for each would take p² steps
            return np.outer(values, np.arange(self.final.encoding.width) == self.alone[name])
        columns = {
            key: one.holding(values if key == name else one.values.repeat(len(values)))
            for key, one in self.typical.items()
        }
        rows = np.arange(len(values))
        return self.final.encoding.on(rows, columns).matrix(rows)

    def contrasts(self, name: str) -> Iterator[_Contrast]:
        column, uses = self.training.sample.table[name].take(self.training.rows), self.uses[name]
        ordered = self.columns.of(name, self.training.rows)
        known = ordered[firsts(ordered) & ~np.isnan(ordered)]
        if len(known) < 2 or any(part.op == "woe" for one in uses for part in one.walk()):
            return
        if len(uses) == len(uses[0].leaves()) == 1 and is_factor(uses[0]):
            coded = self.training.encoding.coded(uses[0], self.training.rows)
            yield from self.of_levels(name, column, *coded)
        elif column.kind == "label" or name in self.terms.codes or len(known) == 2:
            levels, codes = tuple(map(column.text, known)), known.searchsorted(column.values)
            yield from self.of_levels(name, column, levels, codes, 0)
        else:
            yield self.of_amount(name, column, known)

    def of_levels(
        self, name: str, column: Column, levels: tuple[str, ...], codes: Rows, reference: int
    ) -> Iterator[_Contrast]:
        is_known = ~np.isnan(column.values)
        present, first = np.unique(codes[is_known], return_index=True)
        design = self.design(name, column.values[is_known][first])
        rows = np.bincount(codes[is_known])  # an imputed level is not counted
        exposure = None if self.exposure is None else np.bincount(codes, self.exposure * is_known)
        base = int((present == reference).argmax())
        for at, code in enumerate(present):
            facts = {"level": levels[code], "is_reference": at == base, "rows": rows[code]}
            facts["exposure"] = None if exposure is None else exposure[code]
            yield _Contrast(facts, design[at] - design[base])

    def of_amount(self, name: str, column: Column, known: Floats) -> _Contrast:
        """Per unit if its effect is a straight line, and otherwise across its quartiles."""
        spread, at = float(np.nanstd(column.values)), np.linspace(known[0], known[-1], 24)
        steps = np.diff(self.design(name, at), axis=0) / (at[1] - at[0])
        if (abs(steps - steps[0]) <= 1e-6 * abs(steps[0]) + 1e-12 * abs(steps).max()).all():
            is_grade = len(known) <= FEW_VALUES and 1 <= np.ptp(known) < 30
            is_fine = is_grade or 0.3 <= spread < 30
            per = 1.0 if is_fine else 10.0 ** floor(log10(spread / 0.3) - (spread >= 30))
            return _Contrast({"per": per}, steps[0] * per)
        ends = np.nanquantile(column.values, [0.25, 0.75], method="lower")
        if ends[0] == ends[1]:
            ends = np.quantile(known, [0.25, 0.75], method="nearest")
        near = np.array([rounded(end, ends[1] - ends[0]) for end in ends])
        ends = np.where((known[0] < near) & (near < known[-1]), near, ends)
        facts = {"low": column.text(ends[0]), "high": column.text(ends[1])}
        return _Contrast(facts, np.diff(self.design(name, ends), axis=0)[0])

    def all(self) -> Iterator[list[_Contrast]]:
        """Each predictor's."""
        read = [
            dict.fromkeys(leaf.detail for _, expr in term for leaf in expr.leaves())
            for term in self.terms.products
        ]
        interacting = {name for term in read if len(term) > 1 for name in term}
        for name in dict.fromkeys(name for term in read for name in term):
            facts = {"predictor": name, "interacts": name in interacting}
            try:
                yield [_Contrast(one.facts | facts, one.columns) for one in self.contrasts(name)]
            except (DataError, FitError):  # as for log(a − b), where `a` falls below a typical `b`
                continue


def ratios(plan: Plan, final: Fitted, model: Regression, ordered: SortedColumns) -> Ratios | None:
    slopes, outcomes = model.compared_slopes, model.compared
    if (
        model.form == "identity"
        or max(len(slopes), len(final.candidate.terms.leaves)) > MOST_COLUMNS
    ):
        return None
    against = next(iter(model.linear)) if model.form == "softmax" else None
    training = Features(plan.problem.sample, final.encoding, plan.final_rows.rows(), None)
    contrasts = [
        one
        for own in _Comparer(final, training, ordered).all()
        if any((one.columns @ slopes).any() for one in own)
        for one in own
        if not one.columns[model.dropped].any()
    ]
    if not contrasts:
        return None
    columns = np.array([one.columns for one in contrasts])
    logs, margins, _, errors, obstacle = wald(plan, final, model, columns)
    margins[[one.facts.get("is_reference", False) for one in contrasts]] = np.nan
    limits = np.exp([logs, logs - margins, logs + margins]).T
    found = [
        Ratio(outcome=outcome, value=value, lower=lower, upper=upper, **one.facts)
        for outcome, own in zip(outcomes, limits, strict=True)
        for one, (value, lower, upper) in zip(contrasts, own, strict=True)
    ]
    return Ratios(ratios=found, against=against, errors=errors, obstacle=obstacle)

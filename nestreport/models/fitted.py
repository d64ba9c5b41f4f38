"""One fitted candidate, and what can be asked of it whatever its kind."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from nestreport.data.table import Floats, Rows, Table
from nestreport.formula import Designer, Encoding
from nestreport.metrics.outputs import stacked
from nestreport.models.base import DROPPED, Features, Fit, Sample
from nestreport.models.model import Candidate, Model
from nestreport.models.reduction import restore_encoding
from nestreport.record.model import Limits

# Of each term that a fit uses: the coefficients other than 0 that mean the same in every fit.
Kept = dict[str, dict[str, float]]
MOST_COLUMNS = 1000  # that a fit may use, for its terms to be listed


@dataclass(frozen=True, eq=False)
class Fitted:
    model: Model
    candidate: Candidate
    fit: Fit  # whose first point is the candidate's
    encoding: Encoding
    limits: Limits | None = None  # of a final fit, in a study with prediction intervals

    @cached_property
    def _state(self) -> dict[str, Any]:
        return self.encoding.state()

    def predict(self, sample: Sample, rows: Rows, origin: int | None) -> Floats:
        """For rows of another sample than the one that it was fitted to."""
        designer = Designer(
            sample.table, impute=False, functions=self.model.learner.study.functions
        )
        features = Features(sample, restore_encoding(designer, self._state), rows, origin)
        predicted: Floats = stacked(self.model.learner.outputs, self.fit.predict(features))[0]
        return predicted

    @cached_property
    def kept(self) -> Kept | None:
        """None where components mix the terms, or there are too many."""
        encoding, terms = self.encoding, self.candidate.terms
        is_dense = encoding.width > MOST_COLUMNS and self.candidate.settings.type == "ridge"
        if self.candidate.settings.pca or is_dense:
            return None
        names = encoding.readable_names
        estimates = _by_column(self.fit.coefficients(names), names)
        any_dropped = DROPPED in self.fit.notes.get(0, ())
        kept: Kept = {}
        for name, term in zip(names, encoding.term_of_column, strict=True):
            own = estimates[name]
            # A fit that gives a column no coefficient uses it, unless it dropped some.
            if term >= 0 and (any(own.values()) if own else not any_dropped):
                shown = own if terms.is_comparable(term) else {}
                kept.setdefault(terms.labels[term], {}).update(
                    {k: v for k, v in shown.items() if v}
                )
        return kept if sum(map(len, kept.values())) <= MOST_COLUMNS else None


def _by_column(coefficients: list[tuple[str, float]], names: Sequence[str]) -> Kept:
    """A fit with one for each class or cause puts that before the column, as in "death: age"."""
    found: Kept = {name: {} for name in names}
    for key, value in coefficients:
        column = key
        while column and column not in found:
            column = column.partition(": ")[2]
        if column:
            found[column][key] = value
    return found


def rows_of(sample: Sample, rows: Rows) -> Sample:
    """These rows alone, which may repeat."""
    layout = sample.layout
    groups, periods = (one and one.take(rows) for one in (layout.groups, layout.periods))
    columns = {name: one.take(rows) for name, one in sample.table.items()}
    return replace(
        sample,
        table=Table(columns, len(rows)),
        outcomes=sample.outcomes[rows],
        layout=replace(layout, n_rows=len(rows), groups=groups, periods=periods),
        log_exposure=None if sample.log_exposure is None else sample.log_exposure[rows],
    )


def with_values(sample: Sample, rows: Rows, values: Mapping[str, Floats]) -> Sample:
    """The sample, with other values of some columns in these rows."""
    columns = {}
    for name, new in values.items():
        columns[name] = replace(sample.table[name], values=np.array(sample.table[name].values))
        columns[name].values[rows] = new
    return replace(sample, table=sample.table.with_columns(columns))

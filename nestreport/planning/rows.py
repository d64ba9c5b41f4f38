"""The one set of rows that serves every candidate."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from nestreport.data.table import Mask, Table
from nestreport.errors import DataError, StudyError, counted, listing
from nestreport.metrics.outcomes import Outcomes
from nestreport.planning.sample import missing_cells
from nestreport.spec.study import StudySpec


@dataclass
class RowFlow:
    used: Mask
    excluded: dict[str, int] = field(default_factory=dict)  # by the first reason that fits
    imputed: dict[str, int] = field(default_factory=dict)
    left_missing: list[str] = field(default_factory=list)  # columns, for models that take them raw

    def exclude(self, reason: str, masks: Iterable[Mask]) -> int:
        before = np.count_nonzero(self.used)
        for mask in masks:
            self.used &= ~mask
        if lost := int(before - np.count_nonzero(self.used)):
            self.excluded[reason] = lost
        return lost


def choose_rows(
    study: StudySpec,
    table: Table,
    outcomes: Outcomes,
    predictors: Iterable[str],
    lags: list[str],
    raw: Iterable[str] = (),
) -> RowFlow:
    """The models that read the `raw` columns can be given their missing values."""
    flow = RowFlow(np.ones(table.n_rows, dtype=bool))
    flow.exclude("no response", [np.isnan(outcomes.observed)])
    flow.exclude("zero weight or trials", [outcomes.weight == 0])

    for role, name in study.roles.items():
        missing = missing_cells(table, [name], flow.used)
        if missing and study.missing != "drop":
            raise DataError(
                f"The `{role}` column is missing: {missing_counts(missing)}. It cannot be imputed. "
                'Fill it in, or set missing = "drop" to leave such rows out.'
            )
        flow.exclude(f"missing {name}", missing.values())

    eligible = int(np.count_nonzero(flow.used))
    lost = flow.exclude("a lag is not available", missing_cells(table, lags, flow.used).values())
    if 2 * lost > eligible:
        raise StudyError(
            f"The lags would remove {lost:,} of {eligible:,} rows. A lag counts distinct values of "
            f"`{study.time}` over the whole table. If groups are seen on different dates, use a "
            "visit-number column as `time`; otherwise use shorter lags."
        )

    if study.missing == "drop":
        predictors, raw = [*predictors, *raw], ()
    flow.left_missing = list(missing_cells(table, raw, flow.used))
    missing = missing_cells(table, predictors, flow.used)
    if study.imputes:
        flow.imputed = {name: int(cells.sum()) for name, cells in missing.items()}
    elif study.missing == "drop":
        flow.exclude("a predictor is missing", missing.values())
    elif missing:
        raise DataError(
            f'Predictors are missing: {missing_counts(missing)}. Set missing = "drop" to leave '
            'such rows out, or "multiple" or "impute" to fill them from each training set.'
        )
    if not flow.used.any():
        reasons = listing(f"{reason} ({count:,})" for reason, count in flow.excluded.items())
        raise DataError(f"No row is left to use. Excluded: {reasons}.")
    return flow


def missing_counts(missing: Mapping[str, Mask]) -> str:
    return listing(
        f"`{name}` in {counted(int(cells.sum()), 'row')} (first, row {cells.argmax() + 1})"
        for name, cells in missing.items()
    )

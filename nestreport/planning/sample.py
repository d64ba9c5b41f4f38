"""A table with its roles read and its lags built, whether for development or for prediction."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from nestreport.data.table import Column, Floats, Table
from nestreport.errors import StudyError, listing, suggestion
from nestreport.families.reading import refuse_rows
from nestreport.formula import Lag
from nestreport.planning.outcome import numeric_role
from nestreport.spec.study import StudySpec
from nestreport.splits.layout import Coded, Layout
from nestreport.splits.panel import Panel


def require_columns(table: Table, wanted: Iterable[tuple[str, str]]) -> None:
    """`wanted` pairs a study key with the column that it names."""
    for key, name in wanted:
        if name not in table:
            hint = suggestion(name, table) or f" Its columns are {listing(table, 12)}."
            raise StudyError(f"`{key}` names the column `{name}`, which the data lack.{hint}")


def coded(table: Table, name: str | None) -> Coded | None:
    return Coded(*table[name].codes()) if name else None


def log_exposure(study: StudySpec, table: Table, used: NDArray[np.bool_]) -> Floats | None:
    if not study.exposure:
        return None
    column = numeric_role(table, "exposure", study.exposure)
    rule = f"The exposure `{study.exposure}` must be positive"
    refuse_rows(used & (column.values <= 0), column, rule, "Correct or remove such rows.")
    return np.log(np.where(used, column.values, np.nan))


def panel_of(layout: Layout, need: str, sources: NDArray[np.bool_] | None = None) -> Panel:
    """`need` names what wants a row's past, for the error if that is ill defined."""
    if not layout.periods:
        raise StudyError(f"{need} needs `time`, the column that orders the rows.")
    panel = Panel(layout, sources)
    if repeated := panel.repeated():
        first, second = repeated
        where = f"period {layout.periods.labels[layout.periods.codes[first]]}"
        if layout.groups:
            where += f" of group {layout.groups.labels[layout.groups.codes[first]]}"
        raise StudyError(
            f"{need} needs one row for each period of a series, but rows {first + 1} and "
            f"{second + 1} are both in {where}. "
            + ("Remove the repeats." if layout.groups else "Name the series' column as `group`.")
            + " If the clocks went back, give the times a zone or their offsets from UTC."
            * ("T0" in layout.periods.labels[layout.periods.codes[first]])
        )
    return panel


def with_lags(
    table: Table, layout: Layout, lags: list[Lag], sources: NDArray[np.bool_] | None = None
) -> Table:
    columns = {}
    for clock in (lag for lag in lags if not lag.periods):
        codes = layout.require_periods().codes
        columns[clock.name] = Column("number", np.where(codes < 0, np.nan, codes + 1))
    if not (lags := [lag for lag in lags if lag.periods]):
        return table.with_columns(columns) if columns else table
    panel = panel_of(layout, f"`{lags[0].name}`", sources)
    earlier = {periods: panel.earlier(periods) for periods in {lag.periods for lag in lags}}
    for lag in lags:
        column, rows = table[lag.column], earlier[lag.periods]
        columns[lag.name] = replace(column, values=np.where(rows < 0, np.nan, column.values[rows]))
    return table.with_columns(columns)


def missing_cells(
    table: Table, names: Iterable[str], among: NDArray[np.bool_]
) -> dict[str, NDArray[np.bool_]]:
    """Each column that is missing in some of those rows, and where."""
    found = {}
    for name in names:
        values = table[name].values
        # One dot product rules out most columns, at a third of the cost of looking.
        if (square := np.vdot(values, values)) != square and (
            cells := np.isnan(values) & among
        ).any():
            found[name] = cells
    return found

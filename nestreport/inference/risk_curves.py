"""The risk that was observed over follow-up, in bands of predicted risk."""

import numpy as np

from nestreport.data.table import Rows
from nestreport.families.target import Target
from nestreport.inference.curves import quantile_bins
from nestreport.metrics.life_table import LifeTable
from nestreport.record.follow_up import RiskCurve

MOST_BANDS, ROWS_IN_A_BAND = 4, 25
STEPS = 60  # even ones, so that a curve gives away no row's own time


def risk_curves(target: Target, rows: Rows, risk_time: float) -> list[RiskCurve]:
    """A row that was tested more than once is placed by its first prediction."""
    target = target[np.unique(rows, return_index=True)[1]]
    count = min(len(target.weight) // ROWS_IN_A_BAND, MOST_BANDS)
    if count < 2:
        return []
    bands = quantile_bins(target.predicted, target.weight, count)
    grid, curves = np.linspace(0, risk_time, STEPS + 1), []
    for band in np.unique(bands):
        part = target[(bands == band).nonzero()[0]]
        assert part.follow_up is not None and part.ended is not None
        table = LifeTable(part.follow_up, part.ended, part.weight)
        risk = np.append(0, table.incidence(part.observed))[table.times.searchsorted(grid, "right")]
        at_risk = len(part.weight) - np.sort(part.follow_up).searchsorted(grid)
        is_known = (at_risk > 0) | (table.hazard[-1] == 1)
        curves.append(
            RiskCurve(
                rows=len(part.weight),
                predicted=part.mean_predicted()[0],
                observed=np.where(is_known, risk, np.nan).tolist(),
                at_risk=at_risk.tolist(),
            )
        )
    return curves

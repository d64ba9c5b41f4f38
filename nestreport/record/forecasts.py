"""What a forecaster looks at: measures by step and by series, limits, and the forecast itself."""

from nestreport.record.base import Number, Part
from nestreport.record.results import Estimate
from nestreport.words import Text


class Figures(Part):
    """Some of one model's outer predictions, pooled."""

    label: str
    rows: int  # distinct rows
    measures: dict[str, Number]  # the built-in ones
    widths: list[Number] = []  # the mean distance between the limits, at each level
    losses: dict[str, Number] = {}  # of a step: each model's and benchmark's


class Breakdown(Part):
    by_model: list[Figures]  # the procedure first
    by_step: list[Figures] = []  # the procedure's, as is the next
    by_series: list[Figures] = []


class OriginalScale(Breakdown):
    """Of predictions of a response such as `log(y)`, after undoing the transformation."""

    column: str
    metrics: dict[str, Estimate]


class Fan(Part):
    """One series' latest periods and its forecast, on the original scale if there is one."""

    series: str | None
    periods: list[str]  # those observed, then those forecast; "+2" where the calendar is unknown
    observed: list[Number]  # by period
    predicted: list[Number]  # for the last periods, as are the limits at each level
    lower: list[list[Number]]
    upper: list[list[Number]]


class Forecasts(Part):
    strategy: list[Text] = []  # how later steps were reached, and what was taken as known
    scored: Breakdown | None = None  # on the response's scale
    original_scale: OriginalScale | None = None
    limits_by_step: bool = False
    limits_by_series: bool = False
    enough_errors: int | None = None  # for a step's limits to rest on its own
    fans: list[Fan] = []
    fans_are_final: bool = True  # or from the last outer origin, for want of future inputs

"""The settings of models that forecast each series from its own past."""

from typing import Annotated, Literal

from pydantic import Field

from nestreport.spec.base import Whole
from nestreport.spec.models import ModelSpec

Order = Annotated[Whole, Field(ge=0, le=30)]
Season = Annotated[Whole, Field(ge=1, le=400)]


class ARIMA(ModelSpec):
    """Regression on the formula's columns, with ARIMA(p, d, q)(P, D, Q)[season] errors.

    Args:
        p: The autoregressive order. Every order is 0 by default.
        d: The number of differences.
        q: The moving average's order.
        P: The seasonal `p`.
        D: The seasonal `d`.
        Q: The seasonal `q`.
        season: The periods in a cycle; by default, the study's.
        **shared: `formula`, which may come first, and the rest of
            [`ModelSpec`][nestreport.extend.ModelSpec].

    Examples:
        >>> nr.ARIMA("~ 1", d=1, grid={"p": [0, 1, 2]})
        ARIMA(formula='~ 1', grid={'p': [0, 1, 2]}, d=1)
    """

    type: Literal["arima"] = "arima"
    p: Order = 0
    d: Annotated[Whole, Field(ge=0, le=2)] = 0
    q: Order = 0
    P: Annotated[Whole, Field(ge=0, le=3)] = 0
    D: Annotated[Whole, Field(ge=0, le=1)] = 0
    Q: Annotated[Whole, Field(ge=0, le=3)] = 0
    season: Season = 1


class ETS(ModelSpec):
    """Exponential smoothing, with additive or multiplicative errors and seasons.

    Args:
        error: "add" (the default) or "mul".
        trend: "none" (the default), "damped" or "add".
        seasonal: "none" (the default), "add" or "mul".
        season: The periods in a cycle; by default, the study's.
        grid: Values of these to choose among.

    Examples:
        >>> nr.ETS(season=4, seasonal="add", grid={"trend": ["none", "damped", "add"]}).season
        4
    """

    type: Literal["ets"] = "ets"
    error: Literal["add", "mul"] = "add"
    trend: Literal["none", "damped", "add"] = "none"
    seasonal: Literal["none", "add", "mul"] = "none"
    season: Season = 1

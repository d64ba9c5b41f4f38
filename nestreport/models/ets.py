"""Exponential smoothing."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.tsa.exponential_smoothing.ets import ETSModel

from nestreport.data.table import Floats, Rows
from nestreport.errors import FitError, StudyError
from nestreport.formula import Terms
from nestreport.models.base import State
from nestreport.models.series import SeriesLearner, require_periods, settings_text
from nestreport.spec.forecasters import ETS
from nestreport.words import Text, say

LETTERS = {"add": "A", "mul": "M", "none": "N", "damped": "Ad"}
REFILLS = 3


def ets_model(y: "pd.Series[Any]", point: ETS) -> Any:
    seasonal, trended = point.seasonal != "none", point.trend != "none"
    return ETSModel(
        y,
        error=point.error,
        trend="add" if trended else None,
        damped_trend=point.trend == "damped",
        seasonal=point.seasonal if seasonal else None,
        seasonal_periods=point.season if seasonal else None,
    )


def end_states(y: Floats, point: ETS) -> tuple[State, State]:
    """The fit as it stood before the first period, and after the last."""
    seasonal, trended = point.seasonal != "none", point.trend != "none"
    # The optimizer assumes changes of about unit size.
    centre = 0.0 if "mul" in (point.error, point.seasonal) else y.mean()
    scale = np.abs(np.diff(y)).mean()
    if not scale > 1e-12 * np.abs(y).max():
        raise FitError("a training series does not vary")
    model = ets_model(pd.Series((y - centre) / scale), point)
    fit = model.fit(disp=False)
    if not fit.mle_retvals["converged"]:
        fit = model.fit(start_params=np.asarray(fit.params), disp=False, maxiter=5000)
    if not (fit.mle_retvals["converged"] and np.isfinite(fit.llf)):
        raise FitError("the likelihood's optimizer did not converge")
    named = zip(model.param_names, np.asarray(fit.params).tolist(), strict=True)
    estimates = {name: value for name, value in named if not name.startswith("initial")}

    def state(level: float, slope: float, seasons: Floats) -> State:
        return {
            "estimates": estimates,
            "level": centre + scale * level,
            "slope": scale * slope,
            "seasons": (seasons if point.seasonal == "mul" else scale * seasons).tolist(),
            "multiplies": point.seasonal == "mul",
        }

    return state(
        fit.initial_level,
        fit.initial_trend if trended else 0.0,
        fit.initial_seasonal if seasonal else np.zeros(1),
    ), state(
        np.asarray(fit.level)[-1],
        np.asarray(fit.slope)[-1] if trended else 0.0,
        np.asarray(fit.season)[-point.season :] if seasonal else np.zeros(1),
    )


def _smoothed(fit: State, y: Floats) -> tuple[State, Floats]:
    """The fit after these further periods, NaN where absent, and its forecast of each in turn."""
    weight, multiplies = fit["estimates"].get, fit["multiplies"]
    alpha, damping = weight("smoothing_level"), weight("damping_trend", 1.0)
    beta, gamma = weight("smoothing_trend", 0.0), weight("smoothing_seasonal", 0.0)
    level, slope, seasons = fit["level"], fit["slope"], deque(fit["seasons"])
    forecasts = np.empty(len(y))
    for at, value in enumerate(y):
        slope, season = damping * slope, seasons.popleft()
        level += slope
        forecasts[at] = level * season if multiplies else level + season
        error = 0.0 if np.isnan(value) else value - forecasts[at]
        surprise = error / season if multiplies else error
        level, slope = level + alpha * surprise, slope + beta * surprise
        seasons.append(season + gamma * (error / level if multiplies else error))
    return fit | {"level": level, "slope": slope, "seasons": list(seasons)}, forecasts


class ETSLearner(SeriesLearner[ETS]):
    uses_formula = False

    def check(self, terms: Terms, points: Sequence[ETS]) -> None:
        if any(point.seasonal != "none" and point.season == 1 for point in points):
            raise StudyError("is seasonal, so it needs `season`, the number of periods in a cycle.")

    def describe(self) -> Text:
        parts = settings_text(self.spec, ["error", "trend", "seasonal"])
        season = None if parts[2] == "none" else settings_text(self.spec, ["season"])[0]
        return say("models.ets", letters=[LETTERS.get(part, part) for part in parts], season=season)

    def details(self) -> Text:
        return say("models.ets_details", scope=self._scope())

    def fit_series(self, y: Floats, x: Floats, point: ETS) -> State:
        seasonal, trended = point.seasonal != "none", point.trend != "none"
        require_periods(
            y, max(2 * point.season * seasonal, 4 + 3 * trended + point.season * seasonal)
        )
        absent = np.isnan(y)
        if absent.any() and self.study.fallback is False:
            raise FitError("a training series skips a period, which smoothing cannot bridge")
        if "mul" in (point.error, point.seasonal) and np.nanmin(y) <= 0:
            raise FitError("a multiplicative form needs a positive series")
        filled = np.interp(np.arange(len(y)), (~absent).nonzero()[0], y[~absent])
        first, last = end_states(filled, point)
        # statsmodels takes no gaps. A period that equals its own forecast moves no state.
        for _ in range(REFILLS * absent.any()):
            filled[absent] = _smoothed(first, y)[1][absent]
            first, last = end_states(filled, point)
        return _smoothed(first, y)[0] if absent.any() else last

    @staticmethod
    def advance(fit: State, y: Floats, x: Floats) -> State:
        return _smoothed(fit, y)[0]

    @staticmethod
    def forecast(fit: State, steps: Rows, x: Floats) -> Floats:
        damping = fit["estimates"].get("damping_trend", 1.0) ** np.arange(1, steps.max() + 1)
        trend = fit["level"] + fit["slope"] * np.cumsum(damping)[steps - 1]
        season = np.take(fit["seasons"], steps - 1, mode="wrap")
        return np.asarray(trend * season if fit["multiplies"] else trend + season)

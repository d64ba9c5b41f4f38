"""Exponential smoothing."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from statsmodels.tsa.exponential_smoothing.ets import ETSModel

from nestreport.data.table import Floats, Rows
from nestreport.errors import FitError, StudyError
from nestreport.formula import Terms
from nestreport.models.base import State
from nestreport.models.series import SeriesLearner, require_periods, settings_text
from nestreport.spec.forecasters import ETS

LETTERS = {"add": "A", "mul": "M", "none": "N", "damped": "Ad"}


class ETSLearner(SeriesLearner[ETS]):
    uses_formula = False

    def check(self, terms: Terms, points: Sequence[ETS]) -> None:
        if any(point.seasonal != "none" and point.season == 1 for point in points):
            raise StudyError("is seasonal, so it needs `season`, the number of periods in a cycle.")

    def describe(self) -> str:
        parts = settings_text(self.spec, ["error", "trend", "seasonal"])
        season = "" if parts[2] == "none" else "[{}]".format(*settings_text(self.spec, ["season"]))
        return (
            "exponential smoothing,"
            f" ETS({', '.join(LETTERS.get(part, part) for part in parts)}){season}"
        )

    def details(self) -> str:
        return (
            "Smoothing weights and initial states were fitted by maximum likelihood."
            f" {self._scope()}"
        )

    def fit_series(self, y: Floats, x: Floats, point: ETS) -> State:
        seasonal, trended = point.seasonal != "none", point.trend != "none"
        require_periods(
            y, max(2 * point.season * seasonal, 4 + 3 * trended + point.season * seasonal)
        )
        if np.isnan(y).any():
            raise FitError("a training series skips a period, which smoothing cannot bridge")
        multiplies = "mul" in (point.error, point.seasonal)
        if multiplies and y.min() <= 0:
            raise FitError("a multiplicative form needs a positive series")
        # The optimizer assumes changes of about unit size.
        centre, scale = 0.0 if multiplies else y.mean(), np.abs(np.diff(y)).mean()
        if not scale:
            raise FitError("a training series does not vary")
        model = ETSModel(
            pd.Series((y - centre) / scale),
            error=point.error,
            trend="add" if trended else None,
            damped_trend=point.trend == "damped",
            seasonal=point.seasonal if seasonal else None,
            seasonal_periods=point.season if seasonal else None,
        )
        fit = model.fit(disp=False)
        if not fit.mle_retvals["converged"]:
            fit = model.fit(start_params=np.asarray(fit.params), disp=False, maxiter=5000)
        if not (fit.mle_retvals["converged"] and np.isfinite(fit.llf)):
            raise FitError("the likelihood's optimizer did not converge")
        estimates = zip(model.param_names, np.asarray(fit.params).tolist(), strict=True)
        seasons = np.asarray(fit.season)[-point.season :] if seasonal else np.zeros(1)
        return {
            "estimates": {
                name: value for name, value in estimates if not name.startswith("initial")
            },
            "level": centre + scale * np.asarray(fit.level)[-1],
            "slope": scale * np.asarray(fit.slope)[-1] if trended else 0.0,
            "seasons": (seasons if point.seasonal == "mul" else scale * seasons).tolist(),
            "multiplies": point.seasonal == "mul",
        }

    @staticmethod
    def forecast(fit: State, steps: Rows, x: Floats) -> Floats:
        damping = fit["estimates"].get("damping_trend", 1.0) ** np.arange(1, steps.max() + 1)
        trend = fit["level"] + fit["slope"] * np.cumsum(damping)[steps - 1]
        season = np.take(fit["seasons"], steps - 1, mode="wrap")
        return np.asarray(trend * season if fit["multiplies"] else trend + season)

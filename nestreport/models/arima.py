"""Regression with seasonal ARIMA errors."""

from collections.abc import Sequence

import numpy as np
from statsmodels.tsa.arima.model import ARIMA as StateSpaceARIMA  # noqa: N811
from statsmodels.tsa.statespace.tools import diff

from nestreport.data.table import Floats, Rows
from nestreport.errors import FitError, StudyError
from nestreport.formula import Terms
from nestreport.models.base import State
from nestreport.models.series import SeriesLearner, require_periods, settings_text
from nestreport.spec.forecasters import ARIMA
from nestreport.words import Text, say


def _independent(columns: Floats) -> list[int]:
    """The columns that earlier ones do not explain."""
    kept: list[int] = []
    for at, column in enumerate(columns.T):
        residual = column - columns[:, kept] @ np.linalg.lstsq(columns[:, kept], column)[0]
        if np.linalg.norm(residual) > 1e-7 * np.sqrt(len(column)):
            kept.append(at)
    return kept


class ARIMALearner(SeriesLearner[ARIMA]):
    def check(self, terms: Terms, points: Sequence[ARIMA]) -> None:
        super().check(terms, points)
        if not terms.intercept:
            raise StudyError(
                "has a mean unless it is differenced, so its formula cannot drop the intercept."
            )
        for point in points:
            if point.season == 1 and (point.P or point.D or point.Q):
                raise StudyError(
                    "has seasonal orders, so it needs `season`, the periods in a cycle."
                )
            if (point.P and point.p >= point.season) or (point.Q and point.q >= point.season):
                raise StudyError("has an order `p` or `q` that reaches its `season`. Lower it.")

    def describe(self) -> Text:
        *settings, season = settings_text(self.spec, [*"pdqPDQ", "season"])
        return say("models.arima", order=settings[:3], seasonal=settings[3:], season=season)

    def details(self) -> Text:
        return say("models.arima_details", scope=self._scope())

    def fit_series(self, y: Floats, x: Floats, point: ARIMA) -> State:
        lost, seen = point.d + point.D * point.season, ~np.isnan(y)
        reach = max(point.p + point.P * point.season, point.q + point.Q * point.season)
        require_periods(y, lost + reach + x.shape[1] + 3)

        def differenced(values: Floats) -> Floats:
            changes = np.asarray(diff(values, point.d, point.D, point.season))
            return changes[~np.isnan(changes).any(axis=1)]  # type: ignore[no-any-return]

        # The optimizer and the diffuse start both assume changes of about unit size.
        data = np.where(seen[:, None], np.column_stack([y, x]), np.nan)
        centre = np.nanmean(data, axis=0)
        changes = differenced(data - centre)
        scale = np.sqrt(np.mean(changes**2, axis=0))
        scale[~(scale > 1e-12 * np.nanmax(np.abs(data), axis=0))] = np.inf
        if scale[0] == np.inf:
            raise FitError("a training series does not vary")
        changes /= scale
        kept = _independent(changes[:, 1:])
        columns = (x - centre[1:]) / scale[1:]
        model = StateSpaceARIMA(
            (y - centre[0]) / scale[0],
            exog=columns[:, kept] if kept else None,
            order=(point.p, point.d, point.q),
            seasonal_order=(point.P, point.D, point.Q, point.season * (point.season > 1)),
            trend="n" if lost else "c",
        )
        start = model.start_params
        if not reach:  # statsmodels would start σ² at the sum of squares, not their mean
            regressors, response = changes[:, 1:][:, kept], changes[:, 0]
            residuals = response - regressors @ np.linalg.lstsq(regressors, response)[0]
            start[-1] = max(np.mean(residuals**2), 1e-10)
        fit = model.fit(start, cov_type="none", method_kwargs={"maxiter": 500})
        if not fit.mle_retvals["converged"]:  # often a line search that stalls at the optimum
            start = fit.params if fit.llf else start  # a step onto σ² = 0 has no way back
            fit = model.fit(start, cov_type="none", method_kwargs={"method": "nm", "maxiter": 5000})
        # A likelihood of exactly 0 is the filter's answer to a model on the edge of stationarity.
        if not (fit.mle_retvals["converged"] and np.isfinite(fit.llf) and fit.llf):
            raise FitError("the likelihood's optimizer did not converge")

        estimates = dict(zip(model.param_names, fit.params.tolist(), strict=True))
        slopes = np.zeros(x.shape[1])
        slopes[kept] = [estimates.pop(f"x{at + 1}") for at in range(len(kept))]
        slopes *= scale[0] / scale[1:]
        level = centre[0] + scale[0] * estimates.pop("const", 0.0) - slopes @ centre[1:]
        estimates["sigma2"] *= scale[0] ** 2
        filtered = fit.filter_results
        variance = filtered.state_cov[0, 0, 0]
        return {
            "estimates": ({} if lost else {"(Intercept)": level}) | estimates,
            "level": level,
            "slopes": slopes.tolist(),
            "dropped": [at for at in range(x.shape[1]) if at not in kept],
            "design": filtered.design[0, :, 0].tolist(),
            "transition": filtered.transition[:, :, 0].tolist(),
            "state": (filtered.predicted_state[:, -1] * scale[0]).tolist(),
            "covariance": (filtered.predicted_state_cov[:, :, -1] / variance).tolist(),
            "shock": filtered.selection[:, 0, 0].tolist(),
        }

    @staticmethod
    def advance(fit: State, y: Floats, x: Floats) -> State:
        """By the Kalman filter, whose variances are in units of the innovations'."""
        if "covariance" not in fit:
            raise FitError("it was saved without its filter's variances, so run the study again")
        keys = ("state", "covariance", "design", "transition", "shock")
        state, covariance, design, transition, shock = (np.array(fit[key]) for key in keys)
        for error in y - fit["level"] - x @ np.array(fit["slopes"]):
            if not np.isnan(error):
                gain = covariance @ design / (design @ covariance @ design)
                state = state + gain * (error - design @ state)
                covariance = covariance - np.outer(gain, design @ covariance)
            state = transition @ state
            covariance = transition @ covariance @ transition.T + np.outer(shock, shock)
        return fit | {"state": state.tolist(), "covariance": covariance.tolist()}

    @staticmethod
    def forecast(fit: State, steps: Rows, x: Floats) -> Floats:
        state, transition = np.array(fit["state"]), np.array(fit["transition"])
        errors = np.empty(steps.max())
        for step in range(len(errors)):
            errors[step], state = state @ fit["design"], transition @ state
        return np.asarray(fit["level"] + x @ np.array(fit["slopes"]) + errors[steps - 1])

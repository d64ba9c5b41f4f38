"""One series' ARIMA or ETS fit as statsmodels' results, in the data's own units."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.tsa.arima.model import ARIMA as StateSpaceARIMA  # noqa: N811

from nestreport.data.table import Floats
from nestreport.errors import StudyError
from nestreport.models.base import State
from nestreport.models.ets import end_states, ets_model
from nestreport.spec.forecasters import ARIMA, ETS

DIFFUSE = 1e6  # statsmodels' starting variance, which assumes innovations of unit size


def arima(y: "pd.Series[Any]", x: Floats, names: Sequence[str], point: ARIMA, fit: State) -> Any:
    kept = [at for at in range(x.shape[1]) if at not in fit["dropped"]]
    estimates = dict(fit["estimates"])
    mean = [estimates.pop("(Intercept)")] if "(Intercept)" in estimates else []
    model = StateSpaceARIMA(
        y,
        pd.DataFrame(x, columns=list(names)).iloc[:, kept] if kept else None,
        order=(point.p, point.d, point.q),
        seasonal_order=(point.P, point.D, point.Q, point.season * (point.season > 1)),
        trend="c" if mean else "n",
    )
    model.initialize_default(DIFFUSE * estimates["sigma2"])
    return model.smooth([*mean, *(fit["slopes"][at] for at in kept), *estimates.values()])


def ets(y: "pd.Series[Any]", x: Floats, names: Sequence[str], point: ETS, fit: State) -> Any:
    if y.isna().any():
        raise StudyError(
            "statsmodels' ETSModel takes no series that skips a period. Use `result.predict`."
        )
    model, first = ets_model(y, point), end_states(y.to_numpy(), point)[0]
    seasons = {f"initial_seasonal.{at}": one for at, one in enumerate(first["seasons"][::-1])}
    starts = {"initial_level": first["level"], "initial_trend": first["slope"]}
    values = first["estimates"] | starts | seasons
    return model.smooth(np.array([values[name] for name in model.param_names]))

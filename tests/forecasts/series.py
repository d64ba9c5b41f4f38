"""Series for the tests of forecasts."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

R = json.loads((Path(__file__).parents[1] / "reference" / "accuracy.json").read_text())
DEATHS = pd.DataFrame(
    {"t": pd.date_range("1973-01-01", periods=72, freq="MS"), "trend": range(72), "y": R["deaths"]}
)


def panel(series=3, periods=40, seed=0):
    """Positive autoregressions of unlike sizes, with a predictor."""
    random = np.random.default_rng(seed)
    x, y = random.normal(size=(periods, series)), np.zeros((periods, series))
    for t in range(1, periods):
        y[t] = 0.7 * y[t - 1] + 0.5 * x[t] + random.normal(size=series)
    return pd.DataFrame(
        {
            "g": np.tile([f"s{k}" for k in range(series)], periods),
            "t": np.repeat(np.arange(periods), series),
            "x": x.ravel(),
            "y": ((y + 12) * (1 + np.arange(series))).ravel(),
        }
    )

"""Simulated populations, in which each row's true mean is known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

SIGNAL = np.array([0.5, 0.5, 0.4, 0.3, 0.2])  # of x1 to x5; the other predictors are noise
SHARED_SD = 0.7  # of a group's effect, or of a period's shock
SHARED_IN_PREDICTORS = 0.3  # the share of a predictor's variance that a group or period holds
FRESH_ROWS = 4000
RISK_TIME, FOLLOW_UP = 1.0, (0.3, 3.0)


@dataclass(frozen=True)
class World:
    unit: str  # rows, groups or periods
    size: int
    family: str = "gaussian"  # or binomial, or cox
    strength: float = 1.0  # multiplies the signal
    rho: float = 0.5  # the autocorrelation of whatever a period's rows share
    heavy_tails: bool = False  # t noise with 3 degrees of freedom
    predictors: int = 10
    intercept: float = -0.5
    series: int = 15  # the rows in a period
    series_sd: float = 0.0  # of a series' lasting effect
    noise = 1.0  # the variance of a numeric response about its mean

    @property
    def keys(self):
        """Those of a study of this world."""
        if self.family == "cox":
            return {"formula": "Surv(y, status) ~ .", "risk_time": RISK_TIME, "loss": "brier"}
        return {"formula": "y ~ ."}

    def sample(self, rng):
        """A data set, and what its last period's rows share."""
        counts = {
            "rows": np.ones(self.size, int),
            "groups": rng.integers(4, 17, self.size),
            "periods": np.full(self.size, self.series),
        }[self.unit]
        shared = rng.normal(size=(self.size, self.predictors + 1))
        if self.unit == "periods":
            for t in range(1, self.size):
                shared[t] = self._after(shared[t - 1], shared[t], ahead=1)
        series = np.arange(counts.sum()) % self.series
        data, mean = self._rows(rng, shared.repeat(counts, axis=0), series)
        n = len(data)
        if self.family == "binomial":
            data["y"] = (rng.random(n) < mean).astype(int)
        elif self.family == "cox":
            event = rng.exponential(-RISK_TIME / np.log1p(-mean))
            followed = rng.uniform(*FOLLOW_UP, n)
            data["y"], data["status"] = np.minimum(event, followed), event <= followed
        else:
            noise = rng.standard_t(3, n) / np.sqrt(3) if self.heavy_tails else rng.normal(size=n)
            data["y"] = mean + noise
        if self.unit != "rows":
            data[self.unit] = np.arange(self.size).repeat(counts)
        if self.series_sd:
            data["groups"] = series
        return data, shared[-1]

    def fresh(self, rng, last, horizon):
        """Independent new rows, up to `horizon` periods after `last`, and their true means."""
        shared = rng.normal(size=(FRESH_ROWS, self.predictors + 1))
        if self.unit == "periods":
            shared = self._after(last, shared, 1 + np.arange(FRESH_ROWS)[:, None] % horizon)
        return self._rows(rng, shared, np.arange(FRESH_ROWS))

    def _after(self, last, news, ahead):
        return self.rho**ahead * last + np.sqrt(1 - self.rho ** (2 * ahead)) * news

    def _rows(self, rng, shared, series):
        x, effect = shared[:, 1:], 0
        if self.unit != "rows":
            own = rng.normal(size=x.shape)
            x = np.sqrt(SHARED_IN_PREDICTORS) * x + np.sqrt(1 - SHARED_IN_PREDICTORS) * own
            effect = SHARED_SD * shared[:, 0] + rng.normal(0, self.series_sd, len(x))[series]
        linear = self.intercept + x[:, : len(SIGNAL)] @ SIGNAL * self.strength + effect
        data = pd.DataFrame(x, columns=[f"x{k + 1}" for k in range(self.predictors)])
        if self.family == "cox":  # a constant hazard
            return data, -np.expm1(-np.exp(linear) * RISK_TIME)
        return data, expit(linear) if self.family == "binomial" else linear

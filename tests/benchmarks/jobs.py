"""The benchmark's jobs: seeded data, a study, and the speed-ups that it must reach."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

import nestreport as nr

FACTORS = ["f0", "f1", "f2"]
SPLINE_DF = list(range(3, 11))


def simulate(rows, columns, binary=False, curved=False):
    """A response, numerics with AR(0.7) correlation, and three factors: `columns` in all."""
    random = np.random.default_rng(0)
    x = random.normal(size=(columns - 9, rows))
    for j in range(1, len(x)):
        x[j] = 0.7 * x[j - 1] + np.sqrt(1 - 0.7**2) * x[j]
    levels = random.integers(4, size=(3, rows))
    active = random.choice(len(x), min(10, len(x)), replace=False)
    eta = random.normal(0, 0.4, len(active)) @ x[active] + 0.2 * (levels - 1.5).sum(axis=0)
    if curved:
        eta += np.sin(2 * x[0]) + 0.3 * x[1] ** 2
    y = random.binomial(1, 1 / (1 + np.exp(-eta))) if binary else eta + random.normal(size=rows)
    frame = pd.DataFrame(x.T, columns=[f"x{j}" for j in range(len(x))])
    factors = (pd.Categorical.from_codes(codes, list("abcd")) for codes in levels)
    return frame.assign(**dict(zip(FACTORS, factors, strict=True)), y=y)


@dataclass(frozen=True)
class Job:
    model: str  # ridge, lasso or splines
    rows: int
    columns: int
    penalties: int = 0
    binary: bool = False
    groups: int = 0
    periods: int = 0
    targets: tuple = ()  # against the usual recipe, then against the fastest expert
    extrapolate: bool = False  # the usual recipe is timed on one outer fold

    @cached_property
    def frame(self):
        frame = simulate(self.rows, self.columns, self.binary, curved=self.model == "splines")
        if self.groups:
            frame["unit"] = np.arange(self.rows) % self.groups
        if self.periods:
            frame["period"] = np.arange(self.rows) // self.groups
        return frame

    @cached_property
    def arrays(self):
        """The numeric matrix and response, which the peers are given free of charge."""
        predictors = self.frame.drop(columns=["y", "unit", "period"], errors="ignore")
        x = pd.get_dummies(predictors, drop_first=True).to_numpy(float)
        return np.ascontiguousarray(x), self.frame["y"].to_numpy(float)

    @cached_property
    def grid(self):
        if self.model == "splines":
            return SPLINE_DF
        if self.model == "lasso":
            largest = 0.25 if self.binary else 1
        else:
            largest = 1000 if self.columns > self.rows else 10
        span = 1e-3 if self.model == "lasso" else 1e-5
        return np.geomspace(largest, largest * span, self.penalties).tolist()

    @cached_property
    def study(self):
        if self.model == "splines":
            formula = "~ ns(x0, {df}) + ns(x1, {df}) + x2 + x3 + x4 + x5 + f0 + f1 + f2"
            model = nr.GLM(formula, grid={"df": self.grid})
        else:
            model = (nr.Lasso if self.model == "lasso" else nr.Ridge)(grid={"penalty": self.grid})
        keys = {"group": "unit"} if self.groups else {}
        if self.periods:
            outer, inner = nr.RollingOrigin(origins=24), nr.RollingOrigin(origins=6)
            keys |= {"time": "period", "outer": outer, "inner": inner}
        return nr.Study("y ~ .", models={self.model: model}, **keys)


JOBS = {
    "small-ridge": Job("ridge", 80, 60, 30, targets=(60, 1)),
    "grouped-ridge": Job("ridge", 20_000, 100, 50, groups=500, targets=(150, 4), extrapolate=True),
    "lasso": Job("lasso", 5_000, 200, 50, targets=(50, 1.5), extrapolate=True),
    "logistic-ridge": Job("ridge", 5_000, 50, 30, binary=True, targets=(15, 3)),
    "logistic-lasso": Job("lasso", 5_000, 50, 30, binary=True, targets=(20, 2), extrapolate=True),
    "rolling-ridge": Job(
        "ridge", 50_000, 30, 20, groups=500, periods=100, targets=(500, 15), extrapolate=True
    ),
    "splines-gaussian": Job("splines", 5_000, 15, targets=(25,)),
    "splines-logistic": Job("splines", 5_000, 15, binary=True, targets=(12,)),
    "wide-ridge": Job("ridge", 200, 10_000, 30, targets=(20, 1.1), extrapolate=True),
}

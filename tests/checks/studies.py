"""Simulated data on which a sound study should raise no warning, and helpers to read checks."""

import numpy as np
import pandas as pd
from scipy.special import expit

import nestreport as nr

SLOPES = np.array([0.5, 0.4, -0.3, 0.2, 0, 0])


def simulate(seed=0, n=2000, family="gaussian", layout="independent"):
    """Groups have 20 rows and an effect; a panel has 40 periods, each with its own shock."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, len(SLOPES)))
    data = pd.DataFrame(x, columns=[f"x{k + 1}" for k in range(len(SLOPES))])
    linear = x @ SLOPES
    if layout != "independent":
        size = 20 if layout == "grouped" else 40
        data["g"] = np.arange(n) // size
        linear += rng.normal(0, 0.3, n)[data.g]
    if layout == "panel":
        data["t"] = np.arange(n) % 40
        linear += rng.normal(0, 0.15, 40)[data.t]
    data["y"] = {
        "gaussian": linear + rng.normal(size=n),
        "binomial": rng.binomial(1, expit(1.5 * linear - 0.5)),
        "poisson": rng.poisson(np.exp(0.5 + 0.7 * linear)),
    }[family]
    return data


def roles(data):
    return {role: name for role, name in [("group", "g"), ("time", "t")] if name in data}


def checks(data, formula="y ~ x1 + x2 + x3 + x4", **keys):
    """A study's checks by code. Columns `g` and `t` are its group and time."""
    found = nr.Study(formula, **{**roles(data), **keys}).run(data).checks
    return {row.code: row for row in found.itertuples()}


def expect(status, code, data, *args, says="", **keys):
    check = checks(data, *args, **keys)[code]
    assert check.status == status, check.evidence
    assert says in check.evidence
    return check

"""What the estimates aim at, worked out from true means and without nestreport's measures."""

import numpy as np
import statsmodels.api as sm
from scipy.special import logit, xlogy
from simulation.worlds import RISK_TIME


def loss(world, mean, predicted):
    """The family's loss, with the response's own noise integrated out."""
    if world.family == "binomial":
        return -np.mean(mean * np.log(predicted) + (1 - mean) * np.log1p(-predicted))
    if world.family == "poisson":  # real counts only
        return 2 * np.mean(xlogy(mean, mean / predicted) - mean + predicted)
    noise = mean * (1 - mean) if world.family == "cox" else world.noise
    return np.mean(noise + (mean - predicted) ** 2)


def auc(mean, predicted):
    position = np.unique(predicted, return_inverse=True)[1]
    cases, controls = np.bincount(position, mean), np.bincount(position, 1 - mean)
    return cases @ (controls.cumsum() - controls / 2) / cases.sum() / controls.sum()


def without_predictors(data):
    """The benchmark's one prediction: the mean, or the Nelson–Aalen risk."""
    if "status" not in data:
        return data["y"].mean()
    ordered = data.sort_values("y")
    events = ordered["status"] & (ordered["y"] <= RISK_TIME)
    return -np.expm1(-(events / np.arange(len(data), 0, -1)).sum())


def calibration(world, mean, predicted):
    """The slope and the intercept or actual/expected, of these predictions."""
    if world.family == "gaussian":
        return {"slope": np.polyfit(predicted, mean, 1)[0], "level": (mean - predicted).mean()}
    if world.family == "poisson":
        family, linear = sm.families.Poisson(), np.log(predicted)
    else:
        family, linear = sm.families.Binomial(), logit(predicted.clip(1e-12, 1 - 1e-12))
    slope = sm.GLM(mean, sm.add_constant(linear), family).fit().params[1]
    return {"slope": slope, "level": mean.mean() / predicted.mean()}

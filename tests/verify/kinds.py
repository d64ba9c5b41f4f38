"""One small panel, a study of it for every kind of model and design, and a way to run commands."""

import json
import sys
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

import nestreport as nr
from nestreport.cli import main


def panel(seed=0, sites=8, periods=16, first_site=0):
    random, n = np.random.RandomState(seed), sites * periods
    site = np.repeat(np.arange(sites), periods)
    x, z = random.normal(size=(2, n))
    signal = x + 0.3 * random.normal(size=sites)[site]
    y = signal + random.normal(size=n)
    return pd.DataFrame(
        {
            "site": [f"s{k + first_site}" for k in site],
            "t": np.tile(np.arange(periods), sites),
            "x": x,
            "z": z,
            "arm": random.choice(["low", "mid", "high"], n),
            "w": random.uniform(0.5, 2, n),
            "y": y,
            "ill": np.where(y > 0, "yes", "no"),
            "grade": np.array(["a", "b", "c"])[np.digitize(y, [-0.6, 0.6])],
            "visits": random.poisson(np.exp(signal / 2)),
            "months": random.exponential(np.exp(-signal / 2)),
            "died": random.binomial(1, 0.8, n),
        }
    )


def tuned(formula="y ~ x + z + arm", **keys):
    models = {"plain": nr.GLM(), "ridge": nr.Ridge(grid={"penalty": [1, 0.1]})}
    return nr.Study(formula, **{"models": models, "outer": nr.KFold(3), **keys})


def forward(formula="y ~ x", **keys):
    return nr.Study(formula, group="site", time="t", **{"outer": nr.RollingOrigin(3), **keys})


TREE = {"type": "estimator", "class": "sklearn.tree.DecisionTreeRegressor"}
KINDS = {
    "grouped": lambda: tuned(group="site", weights="w", outer=nr.GroupKFold(3), subgroups=["arm"]),
    "binary": lambda: tuned("ill ~ ns(x, 2) + arm", event="yes", selection="one_se"),
    "trials": lambda: nr.Study("cbind(visits, t + 1) ~ x", outer=nr.KFold(3, repeats=2)),
    "exposure": lambda: nr.Study("visits ~ x", exposure="w", outer=nr.Holdout()),
    "multinomial": lambda: nr.Study("grade ~ x", outer=nr.KFold(3)),
    "ordinal": lambda: nr.Study("grade ~ x", levels=["a", "b", "c"], outer=nr.KFold(3)),
    "survival": lambda: nr.Study("Surv(months, died) ~ x", risk_time=0.5, outer=nr.KFold(3)),
    "mixed": lambda: forward("y ~ x + (1 | site)", models={"mixed": nr.Mixed()}),
    "lags": lambda: forward("y ~ lag(y, 2) + lag(x, 1)", outer=nr.RollingOrigin(2, horizon=2)),
    "last_value": lambda: forward(models={"naive": nr.LastValue()}),
    "lead": lambda: forward(
        models={"naive": nr.LastValue(), "older": nr.LastValue(season=2)},
        lead=1,
        outer=nr.RollingOrigin(2, horizon=3),
    ),
    "lead_new_groups": lambda: forward("y ~ lag(y, 1) + x", lead=1, outer=nr.GroupKFold(3)),
    "arima": lambda: forward("y ~ x", models={"ar": nr.ARIMA(p=1)}, outer=nr.RollingOrigin(1)),
    "ets": lambda: forward(models={"ets": nr.ETS()}, outer=nr.RollingOrigin(1)),
    "tree": lambda: tuned(models={"tree": TREE | {"grid": {"max_depth": [1, 2]}}}),
}
SLOW = ("arima", "ets", "mixed", "trials", "ordinal", "exposure", "lead_new_groups")
each_kind = pytest.mark.parametrize(
    "kind", [pytest.param(k, marks=[pytest.mark.slow] * (k in SLOW)) for k in KINDS]
)

STUDY_FILE = """\
data = "data.csv"
formula = "y ~ x + z + arm"
group = "site"
outer = { scheme = "group_kfold", folds = 3 }

[models.plain]
type = "glm"

[models.ridge]
type = "ridge"
grid = { penalty = [1, 0.1] }
"""


def project(folder, text=STUDY_FILE):
    panel().to_csv(folder / "data.csv", index=False)
    (folder / "study.toml").write_text(text)
    return folder / "study.toml"


def command(*words):
    """Run `nestreport` in this process, and return its exit status."""
    arguments = ["nestreport", *map(str, words)]
    with patch.object(sys, "argv", arguments), pytest.raises(SystemExit) as stop:
        main()
    return stop.value.code


def edit_json(path, steps, change):
    keys = part = json.loads(path.read_text())
    for step in steps[:-1]:
        part = part[step]
    part[steps[-1]] = change(part[steps[-1]])
    path.write_text(json.dumps(keys))


def places(keys, *steps):
    """Every part of some JSON, as its steps and its value."""
    for step, part in keys.items() if isinstance(keys, dict) else enumerate(keys):
        yield (*steps, step), part
        if isinstance(part, dict | list):
            yield from places(part, *steps, step)


def contents(folder):
    files = (file for file in folder.iterdir() if not file.name.startswith("."))
    return {file.name: file.read_bytes() for file in files}

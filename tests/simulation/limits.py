"""Measure the coverage of prediction limits, and print the table of docs/benchmarks.md.

python tests/simulation/limits.py [SETS]
"""

import sys
import zlib
from functools import partial

import numpy as np
import pandas as pd

import nestreport as nr

LEVELS = {"prediction_intervals": [0.8, 0.95]}
HORIZON = 6


def rows(random, count, noise="standard_normal"):
    x = random.standard_normal((count, 5))
    data = pd.DataFrame(x).add_prefix("x").assign(y=x[:, 0] + getattr(random, noise)(size=count))
    return nr.Study("y ~ .", models={"ridge": nr.Ridge()}, **LEVELS), data


def series(random, periods, count=1, persistence=0.7, growth=0.0):
    values = random.standard_normal((periods + 50, count))
    for t in range(1, len(values)):
        values[t] += persistence * values[t - 1]
    sizes = np.exp(growth * np.arange(periods)[:, None]) * random.lognormal(size=count)
    data = pd.DataFrame(values[50:] * sizes).rename_axis("t").reset_index()
    study = nr.Study(
        "y ~ 1",
        time="t",
        group="g" if count > 1 else None,
        recursive=True,
        models={"ar": nr.GLM("~ lag(y, 1:{p})", grid={"p": [1, 2, 3]})},
        outer=nr.RollingOrigin(origins=4, horizon=HORIZON),
        **LEVELS,
    )
    return study, data.melt("t", var_name="g", value_name="y")


WORLDS = {
    "Independent rows, 200": partial(rows, count=200),
    "Independent rows, 50": partial(rows, count=50),
    "Skewed errors, 200": partial(rows, count=200, noise="lognormal"),
    "Stationary series, 120 periods": partial(series, periods=120),
    "Stationary series, 400 periods": partial(series, periods=400),
    "20 series of unlike scales, 60 periods": partial(series, periods=60, count=20),
    "Random walk, 120 periods": partial(series, periods=120, persistence=1),
    "Spread growing 2% a period, 120 periods": partial(series, periods=120, growth=0.02),
}


def trial(world, random):
    study, data = world(random)
    result = study.run(data)
    outer = result._outer  # the record would take longer than the run
    y, limits = outer.outcomes.observed, outer.predicted["procedure"].T
    held = {k: pd.Series((limits[at] <= y) & (y <= limits[at + 1])) for k, at in ((80, 1), (95, 3))}
    steps = np.zeros(len(y)) if outer.steps is None else outer.steps
    return {
        "80%": held[80].mean(),
        "95%": held[95][~np.isnan(limits[3])].mean(),
        "80%, first step": held[80][steps == 1].mean(),
        "80%, last step": held[80][steps == HORIZON].mean(),
        "Warned": result.checks.set_index("code").status["coverage"] == "warning",
    }


def measure(name, sets):
    streams = (np.random.default_rng([zlib.crc32(name.encode()), k]) for k in range(sets))
    return pd.DataFrame([trial(WORLDS[name], random) for random in streams])


if __name__ == "__main__":
    for at, name in enumerate(WORLDS):
        found = 100 * measure(name, int(sys.argv[1]) if sys.argv[1:] else 200).astype(float)
        if not at:
            print("| Data |", " | ".join(found), "|\n|" + "---|" * (1 + found.shape[1]))
        cells = [f"{mean:.1f}".replace("nan", "") for mean in found.mean()]
        cells[0] += f" ± {found['80%'].sem():.1f}"
        print(f"| {name} |", " | ".join(cells), "|", flush=True)

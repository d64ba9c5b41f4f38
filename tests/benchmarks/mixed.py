"""Time nested studies of mixed models beside lme4's glmer in the same loops.

python tests/benchmarks/mixed.py [binomial] [poisson]
"""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import nestreport as nr

ROWS, GROUPS = 5000, 100
FORMULAS = {"intercepts": "y ~ a + b + c + f + (1 | g)", "slopes": "y ~ a + b + c + f + (a | g)"}
LOSSES = {"binomial": "log_loss", "poisson": "poisson_deviance"}
AGREEMENT = 1e-3  # in a held-out prediction, over their standard deviation


def simulate(family):
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.normal(size=(ROWS, 3)), columns=["a", "b", "c"])
    data["f"], group = random.choice(["p", "q", "r"], ROWS), random.integers(GROUPS, size=ROWS)
    level, slope = random.normal(0, [0.7, 0.3], (GROUPS, 2))[group].T
    eta = level + (0.5 + slope) * data.a - 0.3 * data.b + 0.4 * (data.f == "q") - 0.5
    if family == "binomial":
        return data.assign(g=group, y=random.binomial(1, 1 / (1 + np.exp(-eta))))
    return data.assign(g=group, y=random.poisson(np.exp(eta)))


def glmer(family, data, plan):
    """Its CPU seconds, and its predictions for each outer fold's test rows."""

    def split(train, test):
        return {"train": (train + 1).tolist(), "test": (test + 1).tolist()}

    outer = [*plan.splits(), (np.arange(ROWS), np.arange(1))]
    searches = [
        split(*rows) | {"inner": [split(*inner) for inner in plan.splits(fold)]}
        for fold, rows in enumerate(outer)
    ]
    job = {
        "data": data.to_dict("list"),
        "family": family,
        "formulas": list(FORMULAS.values()),
        "searches": searches,
    }
    command = ["Rscript", Path(__file__).with_name("glmer.R")]
    output = subprocess.check_output(command, input=json.dumps(job), text=True)
    found = json.loads(output)
    rows = np.concatenate([test for _, test in outer[:-1]])
    return found["seconds"], pd.Series(np.concatenate(found["predicted"][:-1]), rows)


def main(families):
    print("| Family | `run` | glmer | Ratio | Predictions differ by |\n|---|---|---|---|---|")
    passed = True
    for family in families or LOSSES:
        data, models = simulate(family), {name: nr.Mixed(one) for name, one in FORMULAS.items()}
        loops = {"outer": nr.KFold(5), "inner": nr.KFold(5)}
        study = nr.Study("y ~ a", family=family, loss=LOSSES[family], models=models, **loops)
        start = time.process_time()
        result = study.run(data)
        ours = time.process_time() - start
        theirs, predicted = glmer(family, data, study.plan(data))
        gaps = result.predictions.set_index("row")["predicted"] - predicted
        gap = gaps.abs().max(skipna=False) / predicted.std()
        print(f"| {family} | {ours:.1f} | {theirs:.1f} | {theirs / ours:.1f}× | {gap:.0e} |")
        passed &= bool(ours <= theirs and gap < AGREEMENT)
    return int(not passed)


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main(sys.argv[1:]))

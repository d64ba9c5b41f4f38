"""Time Cox and multinomial studies beside R, and logistic ones with a factor of many levels.

python tests/benchmarks/families.py [JOB ...]
"""

import argparse
import json
import resource
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from jobs import simulate
from threadpoolctl import threadpool_limits

import nestreport as nr

ROWS, COLUMNS, RISK_TIME = 5000, 50, 1.0
SIZES = [10, 20, 30, 41]  # the Cox candidates have the factors and this many numerics
PENALTIES = {"lasso": np.geomspace(0.25, 2.5e-4, 30), "ridge": np.geomspace(10, 1e-4, 30)}
PEERED = ["cox", "cox-lasso", "multinomial-lasso", "multinomial-ridge"]
LEVELS = {
    "levels-1000": (1000, 5, 500),
    "levels-5000": (5000, 60, np.inf),
}  # seconds and MB allowed
AGREEMENT = 1e-3  # in the nested loss; glmnet runs at its default tolerance


def many_levels(levels, rows):
    random = np.random.default_rng(0)
    data, level = simulate(rows, 14).drop(columns="y"), random.integers(levels, size=rows)
    eta = 0.5 * data.x0 - 0.3 * data.x1 + random.normal(-0.5, 0.5, levels)[level]
    y = random.binomial(1, 1 / (1 + np.exp(-eta)))
    return nr.Study("y ~ ."), data.assign(site=[f"site {one}" for one in level], y=y)


def job(name, scale=1):
    """Its study and its data."""
    if name in LEVELS:
        return many_levels(LEVELS[name][0], 20_000 * scale)
    (family, _, penalty), random = name.partition("-"), np.random.default_rng(1)
    data = simulate(ROWS * scale, COLUMNS)
    score = data.pop("y").to_numpy()
    if penalty:
        kind = nr.Lasso if penalty == "lasso" else nr.Ridge
        models = {penalty: kind(grid={"penalty": PENALTIES[penalty].tolist()})}
    else:
        formulas = {k: " + ".join(["~ f0 + f1 + f2", *data.columns[:k]]) for k in SIZES}
        models = {f"first_{k}": nr.GLM(formula) for k, formula in formulas.items()}
    if family == "cox":
        event, lost = random.exponential(1 / np.exp(0.7 * score)), random.exponential(2, len(data))
        study = nr.Study("Surv(time, status) ~ .", risk_time=RISK_TIME, models=models)
        follow_up = np.minimum(event, lost)  # untied, since glmnet lacks Efron's handling
        return study, data.assign(time=follow_up, status=1 * (event <= lost))
    utilities = [0 * score, score, data.x0 - 0.5 * score, data.x1 + data.x20]
    y = (np.array(utilities) + random.gumbel(size=(4, len(data)))).argmax(axis=0)
    return nr.Study("y ~ .", family=family, models=models), data.assign(y=np.array([*"abcd"])[y])


def ours(name, scale):
    """CPU seconds for `run` and `record`, the process's peak megabytes, and the nested loss."""
    with threadpool_limits(1):
        study, data = job(name, scale)
        _ = study.run(data.head(500)).record  # imports
        times = []
        while sum(times) < 3:
            start = time.process_time()
            result = study.run(data)
            _ = result.record
            times.append(time.process_time() - start)
    return (
        min(times),
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3,
        result.estimate.value,
    )


def in_r(name):
    """R's CPU seconds for the same loops on the same folds, and its nested loss."""

    def split(train, test):
        return {"train": (train + 1).tolist(), "test": (test + 1).tolist()}

    study, data = job(name)
    plan, (family, _, penalty) = study.plan(data), name.partition("-")
    response = data.filter(["time", "status", "y"])
    x = pd.get_dummies(data.drop(columns=response.columns), drop_first=True).astype(float)
    given = {
        "family": family,
        "x": x.to_dict("list"),
        "response": response.to_dict("list"),
        "risk_time": RISK_TIME,
        "sizes": SIZES,
        "alpha": int(penalty == "lasso"),
        "penalties": PENALTIES[penalty].tolist() if penalty else [],
        "searches": [
            split(*rows) | {"inner": [split(*inner) for inner in plan.splits(fold)]}
            for fold, rows in enumerate([*plan.splits(), (np.arange(ROWS), np.arange(2))])
        ],
    }
    command = ["Rscript", Path(__file__).with_name("families.R")]
    return json.loads(subprocess.check_output(command, input=json.dumps(given), text=True))


def apart(function, *arguments):
    """In a process of its own, whose peak memory is then the job's."""
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        return pool.submit(function, *arguments).result()


def main():
    parser, known = argparse.ArgumentParser(description=__doc__), [*PEERED, *LEVELS]
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(known))
    chosen, passed = parser.parse_args().jobs or known, True
    if unknown := [name for name in chosen if name not in known]:
        parser.error(f"there is no job {unknown[0]}; see --help")
    print("| Job | Seconds | MB | R | Ratio | Loss differs by | Ten times the rows |")
    print("|---" * 7 + "|")
    for name in chosen:
        seconds, megabytes, loss = apart(ours, name, 1)
        cells = [name, f"{seconds:.2f}", f"{megabytes:.0f}", "", "", ""]
        if name in LEVELS:
            passed &= seconds <= LEVELS[name][1] and megabytes <= LEVELS[name][2]
        else:
            theirs, their_loss = apart(in_r, name)
            gap = abs(their_loss / loss - 1)
            cells[3:] = f"{theirs:.2f}", f"{theirs / seconds:.1f}×", f"{gap:.0e}"
            passed &= seconds < theirs and gap < AGREEMENT
        cells.append("{:.1f} s, {:,.0f} MB".format(*apart(ours, name, 10)))
        print(f"| {' | '.join(cells)} |", flush=True)
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())

"""Time a lasso study with ten imputations beside the same study with medians.

python tests/benchmarks/imputation.py
"""

import time
import warnings

import numpy as np
import pandas as pd
from statsmodels.imputation.mice import MICEData
from threadpoolctl import threadpool_limits

import nestreport as nr

ROWS, COLUMNS, SHARE = 5000, 20, 0.1


def simulate(gapped):
    random = np.random.default_rng(0)
    x = random.normal(size=(ROWS, COLUMNS))
    for column in range(1, COLUMNS):
        x[:, column] = 0.7 * x[:, column - 1] + np.sqrt(0.51) * x[:, column]
    y = x[:, :6].sum(axis=1) + random.normal(size=ROWS)
    x[:, :gapped][random.uniform(size=(ROWS, gapped)) < SHARE] = np.nan
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def seconds(job):
    start = time.process_time()
    job()
    return time.process_time() - start


def study(data, missing):
    def job():
        return nr.Study("y ~ .", models={"lasso": nr.Lasso()}, missing=missing).run(data).record

    return min(seconds(job) for _ in range(3))


def main():
    for gapped in (5, COLUMNS):
        data = simulate(gapped)
        median, multiple = study(data, "impute"), study(data, "multiple")
        print(f"| {gapped} | {median:.2f} s | {multiple:.1f} s | {multiple / median:.1f}× |")
    with warnings.catch_warnings(action="ignore"):
        theirs = seconds(lambda: MICEData(data[: ROWS * 16 // 25]).update_all(5))
    print(f"statsmodels' MICEData, for one imputation of one inner training set: {theirs:.1f} s")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()

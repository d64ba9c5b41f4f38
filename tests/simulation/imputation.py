"""Set multiple imputation against the median, and print the tables of docs/coverage.md.

PYTHONPATH=tests python -m simulation.imputation [SETS]
"""

import sys
import zlib

import numpy as np
import pandas as pd
from scipy.special import expit

import nestreport as nr

ROWS, NEW_ROWS = 500, 5000
SLOPES = np.array([0.5, 0.5, -0.4, 0.3, 0.4])
METHODS = {
    "median": {"missing": "impute"},
    "multiple": {"missing": "multiple"},
    "without the response": {"missing": "multiple", "impute_with_response": False},
}
WORLDS = [("gaussian", 0.0), ("gaussian", 0.5), ("gaussian", 0.9), ("binomial", 0.7)]


def sample(random, rows, family, correlation):
    """Each of the last four predictors lacks about 30%, more often where the first is high."""
    shared = np.sqrt(correlation) * random.standard_normal((rows, 1))
    x = shared + np.sqrt(1 - correlation) * random.standard_normal((rows, len(SLOPES)))
    eta = x @ SLOPES
    noise = random.standard_normal(rows) if family == "gaussian" else random.uniform(size=rows)
    y = eta + noise if family == "gaussian" else 1.0 * (noise < expit(eta))
    x[:, 1:][random.uniform(size=(rows, 4)) < expit(x[:, :1] - 1)] = np.nan
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def trial(family, correlation, number):
    """By method: the final model's squared error on new rows with gaps, and its coefficients."""
    random = np.random.RandomState(zlib.crc32(f"{family} {correlation} {number}".encode()))
    data, new = (sample(random, rows, family, correlation) for rows in (ROWS, NEW_ROWS))
    for method, keys in METHODS.items():
        result = nr.Study("y ~ .", outer=nr.Holdout(), seed=number, **keys).run(data)
        final = result.record.final
        covered = [
            x.lower < slope < x.upper for x, slope in zip(final.pooled, SLOPES, strict=False)
        ]
        yield {
            "world": f"{family}, {correlation}",
            "number": number,
            "method": method,
            "error": np.mean((result.predict(new) - new.y) ** 2),
            "covered": np.mean(covered) if covered else np.nan,
        } | dict(enumerate([one.value for one in final.coefficients[1:]] - SLOPES))


def main(sets=200):
    rows = [row for world in WORLDS for k in range(sets) for row in trial(*world, k)]
    found = pd.DataFrame(rows).set_index(["world", "method", "number"])
    median = found.error.xs("median", level="method")
    for (world, method), own in found.groupby(level=[0, 1], sort=False):
        gain = median[world].to_numpy() - own.error.to_numpy()
        bias = own[list(range(len(SLOPES)))].mean().abs().max()
        print(
            f"| {world} | {method} | {own.error.mean():.4f} | {gain.mean():.4f} "
            f"± {gain.std() / np.sqrt(sets):.4f} | {bias:.3f} | {own.covered.mean():.1%} |".replace(
                "nan%", "–"
            )
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

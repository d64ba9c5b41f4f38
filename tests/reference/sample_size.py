"""Writes sample_size.json from the Python edition of pmsampsize 0.1.0, by Ensor and others."""

import json
from pathlib import Path

from pmsampsize.pmsampsize import pmsampsize


def needed(kind, parameters, **about):
    return pmsampsize(kind, parameters, noprint=True, **about)["sample_size"]


if __name__ == "__main__":
    binary = [(24, 0.288, 0.174), (3, 0.2, 0.5), (12, 0.05, 0.03), (30, 0.6, 0.4)]
    survival = [(30, 0.051, 0.05), (8, 0.4, 0.4), (15, 0.2, 0.9)]
    continuous = [(25, 0.2), (2, 0.5), (60, 0.9), (40, 0.5)]
    found = {
        "binary": [(p, r, x, needed("b", p, csrsquared=r, prevalence=x)) for p, r, x in binary],
        "survival": [
            (p, r, x, needed("s", p, csrsquared=r, rate=x, meanfup=1, timepoint=1))
            for p, r, x in survival
        ],
        "continuous": [
            (p, r, needed("c", p, rsquared=r, intercept=99, sd=1)) for p, r in continuous
        ],
    }
    Path(__file__).with_suffix(".json").write_text(json.dumps(found) + "\n")

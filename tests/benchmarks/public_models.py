"""Hold mixed and additive models to lme4 and mgcv on public data, which R supplies.

python tests/benchmarks/public_models.py
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import nestreport as nr

AGREEMENT = 1e-3


def gaps(case):
    """In fitted values, over their SD; and in variance components or degrees of freedom."""
    data, model = pd.DataFrame(case["data"]), nr.GAM() if " s(" in case["formula"] else nr.Mixed()
    labels = {name: "label" for name in data if isinstance(data[name][0], str)}
    keys = {"models": {"only": model}, "outer": nr.Holdout(), "read": {"types": labels}}
    result = nr.Study(case["formula"], family=case["family"], **keys).run(data)
    final = result.record.final
    ours = [one.freedom for one in final.smooths] or [x.value for x in final.variance_components]
    return (
        np.abs(result.predict(data) - case["fitted"]).max() / np.std(case["fitted"]),
        np.abs(np.sort(ours) / np.sort(case["summary"]) - 1).max(),
    )


def main():
    cases = json.loads(subprocess.check_output(["Rscript", Path(__file__).with_suffix(".R")]))
    passed = True
    for case in cases:
        fitted, summary = gaps(case)
        print(f"{fitted:.0e}  {summary:.0e}  {case['name']}: {case['formula']}")
        passed &= bool(fitted < AGREEMENT and summary < AGREEMENT)
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())

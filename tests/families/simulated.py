"""The simulated rows that R was given, and one-model studies of them."""

import json
from pathlib import Path

import pandas as pd

import nestreport as nr

R = json.loads((Path(__file__).parents[1] / "reference" / "families_fits.json").read_text())
DATA, NEW = pd.DataFrame(R["data"]), pd.DataFrame(R["new"])


def run(formula, model=None, data=DATA, **keys):
    keys = {"outer": nr.KFold(folds=3), "models": {"only": model or nr.GLM()}} | keys
    return nr.Study(formula, **keys).run(data)


def coefficients(result):
    return {one.name: one.value for one in result.record.final.coefficients}


def problems(result):
    return {one.what for one in result.record.fit_problems if one.model == "only"}

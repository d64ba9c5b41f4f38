"""The same nested cross-validations, written with other tools.

Each peer has the form peer(job, search): it chooses among the job's grid on the search's inner
folds, refits on its training rows, and returns predictions for its test rows.
"""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import sklearn
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import expit, xlogy
from sklearn.linear_model import Lasso, LogisticRegression, Ridge, lasso_path, ridge_regression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler


class Search(NamedTuple):
    train: np.ndarray
    test: np.ndarray  # for the final model, one row, which is not scored
    inner: list  # of (train, test), as positions in the whole table


def total_loss(job, y, predicted):
    if job.binary:
        return -(xlogy(y, predicted) + xlogy(1 - y, 1 - predicted)).sum(axis=-1)
    return ((y - predicted) ** 2).sum(axis=-1)


def choose_and_refit(job, search, predict):
    """The hand-written loop; predict(train, test, grid) gives a row for each grid value."""
    y = job.arrays[1]
    losses = sum(
        total_loss(job, y[test], predict(train, test, job.grid)) for train, test in search.inner
    )
    return predict(search.train, search.test, [job.grid[np.argmin(losses)]])[0]


# scikit-learn penalizes these two per data set, not per row. Converting lets the answers agree.
class RowRidge(Ridge):
    def fit(self, x, y):
        self.alpha *= len(y)
        return super().fit(x, y)


class RowLogistic(LogisticRegression):
    def fit(self, x, y):
        self.C /= len(y)
        return super().fit(x, y)


def usual(job, search):
    """Pipeline and GridSearchCV, as cross_validate runs them; for formulas, a statsmodels loop."""
    if job.model == "splines":
        return choose_and_refit(job, search, lambda *split: _statsmodels(job, *split))
    x, y = job.arrays
    lasso = job.model == "lasso"
    if job.binary:
        model = RowLogistic(**_LIBLINEAR) if lasso else RowLogistic()
        grid = {"model__C": [1 / penalty for penalty in job.grid]}
    else:
        model, grid = Lasso() if lasso else RowRidge(), {"model__alpha": job.grid}

    def predict(fitted, x):
        return fitted.predict_proba(x)[:, 1] if job.binary else fitted.predict(x)

    chooser = GridSearchCV(
        Pipeline([("scale", StandardScaler()), ("model", model)]),
        grid,
        scoring=lambda fitted, x, y: -total_loss(job, y, predict(fitted, x)),
        cv=[[np.searchsorted(search.train, rows) for rows in split] for split in search.inner],
    )
    return predict(chooser.fit(x[search.train], y[search.train]), x[search.test])


# liblinear penalizes the intercept, unless its column is made large.
_LIBLINEAR = {"l1_ratio": 1, "solver": "liblinear", "intercept_scaling": 10, "random_state": 0}


def _statsmodels(job, train, test, grid):
    train, test = job.frame.iloc[train], job.frame.iloc[test]
    predictions = []
    for df in grid:
        splines = " + ".join(f"cr({x}, df={df}, constraints='center')" for x in ("x0", "x1"))
        formula = f"y ~ {splines} + x2 + x3 + x4 + x5 + f0 + f1 + f2"
        if job.binary:
            model = smf.glm(formula, train, family=sm.families.Binomial())
        else:
            model = smf.ols(formula, train)
        predictions.append(model.fit().predict(test))
    return np.array(predictions)


def expert(job, search):
    """scikit-learn's path solvers and warm starts, with its input checks turned off."""
    x, y = job.arrays
    solve = _logistic_path if job.binary else _lasso_path if job.model == "lasso" else _ridge_path

    def predict(train, test, grid):
        z = x[train]
        mean = z.mean(axis=0)
        z -= mean
        scale = np.sqrt(np.einsum("ij,ij->j", z, z) / len(z))
        z /= scale
        intercepts, slopes = solve(job, z, y[train], np.array(grid))
        linear = (slopes / scale) @ (x[test] - mean).T + np.reshape(intercepts, (-1, 1))
        return expit(linear) if job.binary else linear

    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        return choose_and_refit(job, search, predict)


def _ridge_path(job, z, y, grid):
    # One copy of the response for each penalty: the cross-products or the SVD are made once.
    targets = np.tile((y - y.mean())[:, None], len(grid))
    solver = "svd" if z.size < 10_000 else "cholesky"  # whichever was faster
    slopes = ridge_regression(z, targets, grid * len(y), solver=solver, check_input=False)
    return y.mean(), slopes.reshape(len(grid), -1)


def _lasso_path(job, z, y, grid):
    return y.mean(), lasso_path(z, y - y.mean(), alphas=grid, precompute=True)[1].T


def _logistic_path(job, z, y, grid):
    options = _LIBLINEAR if job.model == "lasso" else {"solver": "newton-cholesky"}
    model, intercepts, slopes = LogisticRegression(warm_start=True, **options), [], []
    for penalty in grid:
        model.C = 1 / (penalty * len(y))
        model.fit(z, y)
        intercepts.append(model.intercept_[0])
        slopes.append(model.coef_[0].copy())
    return intercepts, np.array(slopes)


def glmnet(job, searches):
    """Run every search in R. Returns R's own CPU time for its loop, and the predictions."""
    x, y = job.arrays
    with tempfile.TemporaryDirectory() as folder:
        np.column_stack([y, x]).T.tofile(Path(folder, "data"))
        settings = {
            "rows": job.rows,
            "columns": x.shape[1],
            "family": "binomial" if job.binary else "gaussian",
            "alpha": int(job.model == "lasso"),
            "grid": job.grid,
            "rolling": bool(job.periods),
            "searches": [search._asdict() for search in searches],
        }
        Path(folder, "job").write_text(json.dumps(settings, default=lambda a: (a + 1).tolist()))
        script = Path(__file__).with_name("glmnet.R")
        output = json.loads(subprocess.check_output(["Rscript", script, folder]))
    return output["seconds"][0], dict(enumerate(output["predictions"]))

"""Whether a statsmodels fit converged, where its own word is missing or cannot be trusted."""

from typing import Any

import numpy as np
from statsmodels.genmod.generalized_linear_model import GLM

from nestreport.data.table import Floats
from nestreport.errors import FitError
from nestreport.models.estimator_fit import quietly

MORE_ITERATIONS = 1000
BY_GRADIENT = {"method": "bfgs", "max_start_irls": 0, "gtol": 1e-7}  # for a GLM


def is_finite(results: Any) -> bool:
    """Newton's method calls a likelihood of NaN converged."""
    with quietly():
        likelihood = results.llf if getattr(results, "mle_retvals", None) else 0
    return bool(np.isfinite(np.append(results.params, likelihood)).all())


def has_converged(results: Any, maxiter: int | None) -> bool:
    if retvals := getattr(results, "mle_retvals", None):
        return bool(retvals.get("converged", True))
    history = getattr(results, "fit_history", {})
    if "dep_params" in history and maxiter == 1:  # GEE's first step is nil, which it calls success
        return False
    if hasattr(results, "converged"):
        # GLM never halves a step, and calls it convergence when it has run off to a plateau.
        steps = history.get("deviance", [])[2:] or [0]  # the first two are of no fit
        return bool(results.converged and steps[-1] <= min(steps) * 1.001 + 1e-8)
    return not maxiter or history.get("iteration", 0) < maxiter  # RLM stops without a word


def gee_start(gee: Any, offset: Floats | None) -> Floats:
    """GEE starts from a GLM's estimates, and stays on any plateau that those ran off to."""
    model = GLM(gee.endog, gee.exog, gee.family, offset, var_weights=gee.weights)
    for options in {}, BY_GRADIENT | {"maxiter": MORE_ITERATIONS}:
        with quietly():
            results = model.fit(**options)
        if has_converged(results, None) and is_finite(results):
            return np.asarray(results.params)
    raise FitError("the fit did not converge")

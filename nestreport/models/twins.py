"""The final model as its library's own object. Where we fitted it, statsmodels fits it again."""

from functools import singledispatch
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.regression.linear_model import RegressionResultsWrapper
from statsmodels.regression.quantile_regression import QuantRegResults

from nestreport.data.table import Floats
from nestreport.errors import FitError, StudyError
from nestreport.families.log_linked import LogLinked
from nestreport.models.base import Fit, Learner, Training
from nestreport.models.classes import MultinomialLearner
from nestreport.models.cox import CoxLearner
from nestreport.models.estimator_fit import quietly
from nestreport.models.linear import LinearLearner
from nestreport.models.negative_binomial import NegativeBinomialLearner
from nestreport.models.quantile import QuantileLearner
from nestreport.models.statsmodels_fit import Design
from nestreport.spec.models import Penalized

AGREEMENT = 1e-5  # of the predictions' range
PRECISELY = {"method": "newton", "maxiter": 200, "disp": False}


def library_object(learner: Learner[Any], training: Training, fit: Fit) -> Any:
    if (own := fit.as_library_object(training)) is not None:
        return own
    if isinstance(learner.spec, Penalized):
        raise _lacking("a penalized fit, whose standard errors would mislead")
    with quietly():
        results, theirs, ours = _twin(learner, training, fit)
    gap = np.abs(np.asarray(theirs) - ours).max()
    if not gap <= AGREEMENT * np.ptp(ours) + 1e-9 * np.abs(ours).max():
        raise FitError(
            f"statsmodels' fit of the final model differs from ours by up to {gap:.3g}, as happens"
            " with separation or badly scaled columns. Ours is in `record.final.coefficients`."
        )
    return results


def _lacking(what: str) -> StudyError:
    return StudyError(
        f"statsmodels has no counterpart of the final model, {what}. Use `result.predict`, and"
        " `result.record.final.coefficients`."
    )


def _data(learner: Learner[Any], training: Training, constant: bool = True) -> tuple[Any, Any]:
    """If not `constant`, the model has something in the intercept's place."""
    design = Design.learn(training, training.encoding.intercept, constant)
    y = design.response(learner.study, training.outcomes.observed, training.rows)
    return y, design.frame(training)


def _refuse_weights(learner: Learner[Any], name: str) -> None:
    if learner.study.weights:
        raise _lacking(f"as its {name} takes no `weights`")


def _ours(training: Training, fit: Fit) -> Floats:
    return np.asarray(fit.predict(training))[0]


@singledispatch
def _twin(learner: Learner[Any], training: Training, fit: Any) -> tuple[Any, Any, Floats]:
    """The results, what they give for the training rows, and what our fit gives."""
    raise _lacking(f'whose `type` is "{learner.spec.type}"')


@_twin.register(LinearLearner)
@_twin.register(NegativeBinomialLearner)
def _glm(learner: Learner[Any], training: Training, fit: Any) -> tuple[Any, Any, Floats]:
    (y, x), family, log = _data(learner, training), learner.family, sm.families.links.Log()
    weight, trials = training.outcomes.weight, training.outcomes.extra.get("trials")
    if family.link == "identity" and training.offset is None:
        results = (sm.WLS(y, x, weight) if learner.study.weights else sm.OLS(y, x)).fit()
        return results, results.predict(), _ours(training, fit)
    if dispersion := getattr(fit, "dispersion", 0):  # held at its estimate, as in R's glm.nb
        errors = sm.families.NegativeBinomial(log, alpha=dispersion)
    elif isinstance(family, LogLinked):
        by_power = {1.0: sm.families.Poisson(log), 2.0: sm.families.Gamma(log)}
        errors = by_power.get(family.power, sm.families.Tweedie(log, var_power=family.power))
    else:
        errors = sm.families.Binomial() if family.link == "logit" else sm.families.Gaussian()
    if trials is not None:
        y, weight = np.column_stack([y * trials, (1 - y) * trials]), weight / trials
    weights = {"var_weights": weight} if learner.study.weights else {}
    start = [value for _, value in fit.coefficients(training.encoding.names)][: x.shape[1]]
    results = sm.GLM(y, x, errors, training.offset, **weights).fit(np.array(start))
    return results, results.predict(), _ours(training, fit)


@_twin.register(QuantileLearner)
def _quantile(learner: Learner[Any], training: Training, fit: Any) -> tuple[Any, Any, Floats]:
    """Our exact estimates, with the standard errors of statsmodels' approximate ones."""
    _refuse_weights(learner, "QuantReg")
    (y, x), offset = _data(learner, training), 0 if training.offset is None else training.offset
    model = sm.QuantReg(y - offset, x)
    near = model.fit(learner.study.quantile)
    ours = np.array([value for _, value in fit.coefficients(training.encoding.names)])
    exact = QuantRegResults(model, ours, np.asarray(near.normalized_cov_params))
    for name in ("q", "iterations", "sparsity", "bandwidth", "history"):
        setattr(exact, name, getattr(near, name))
    return RegressionResultsWrapper(exact), exact.predict() + offset, _ours(training, fit)


@_twin.register(MultinomialLearner)
def _classes(learner: MultinomialLearner, training: Training, fit: Any) -> tuple[Any, Any, Floats]:
    _refuse_weights(learner, "OrderedModel" if learner.is_ordinal else "MNLogit")
    y, x = _data(learner, training, constant=not learner.is_ordinal)
    labels = pd.Categorical(np.take(fit.levels, y.astype(int)), fit.labels, ordered=True)
    y = pd.Series(labels, y.index, name=y.name)
    if learner.is_ordinal:
        model = OrderedModel(y, x, training.offset, distr="logit")
        start = model.fit(method="bfgs", maxiter=1000, disp=False).params
        results = model.fit(np.asarray(start), **PRECISELY)
    else:
        results = sm.MNLogit(y, x).fit(**PRECISELY)
    return results, results.predict(), _ours(training, fit)[:, fit.present]


@_twin.register(CoxLearner)
def _cox(learner: Learner[Any], training: Training, fit: Any) -> tuple[Any, Any, Floats]:
    """Its baseline hazard lags by one event, so only the hazard ratios are held to ours."""
    _refuse_weights(learner, "PHReg")
    y, x = _data(learner, training, constant=False)
    ours = dict(fit.coefficients(training.encoding.names))
    x = x[[name for name in x if name in ours]]
    if x.empty:
        raise _lacking("which has no predictors")
    status, strata = training.outcomes.extra["status"], training.encoding.strata(training.rows)
    results = sm.PHReg(y, x, status, strata=strata, offset=training.offset, ties="efron").fit()
    return results, x @ results.params, x.to_numpy() @ [ours[name] for name in x]

"""The final model as its library's own object. Where we fitted it, statsmodels fits it again."""

from dataclasses import replace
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
from nestreport.models import series_twins
from nestreport.models.base import Fit, Learner, Training
from nestreport.models.classes import MultinomialLearner
from nestreport.models.cox import CoxLearner
from nestreport.models.estimator_fit import quietly
from nestreport.models.ets import ETSLearner
from nestreport.models.linear import LinearLearner
from nestreport.models.mixed import MixedLearner
from nestreport.models.negative_binomial import NegativeBinomialLearner
from nestreport.models.quantile import QuantileLearner
from nestreport.models.series import SeriesLearner, histories_of
from nestreport.models.statsmodels_fit import Design
from nestreport.spec.models import Penalized

AGREEMENT = 1e-5  # of the predictions' range
PRECISELY = {"method": "newton", "maxiter": 200, "disp": False}
STEPS = np.arange(1, 13)  # of the forecasts that are compared
Twin = tuple[Any, Any, Floats]  # the results, some of their predictions, and ours


def library_object(learner: Learner[Any], point: Any, training: Training, fit: Fit) -> Any:
    if (own := fit.as_library_object(training)) is not None:
        return own
    if isinstance(learner.spec, Penalized) or training.terms.smooths:
        raise _lacking("a penalized fit, whose standard errors would mislead")
    with quietly():
        results, theirs, ours = _twin(learner, point, training, fit)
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
    return np.asarray(np.asarray(fit.predict(training))[0])


@singledispatch
def _twin(learner: Learner[Any], point: Any, training: Training, fit: Any) -> Twin:
    raise _lacking(f'whose `type` is "{learner.spec.type}"')


@_twin.register(LinearLearner)
@_twin.register(NegativeBinomialLearner)
def _glm(learner: Learner[Any], point: Any, training: Training, fit: Any) -> Twin:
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
def _quantile(learner: Learner[Any], point: Any, training: Training, fit: Any) -> Twin:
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
def _classes(learner: MultinomialLearner, point: Any, training: Training, fit: Any) -> Twin:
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
def _cox(learner: CoxLearner, point: Any, training: Training, fit: Any) -> Twin:
    """Its baseline hazard lags by one event, so only the hazard ratios are held to ours."""
    _refuse_weights(learner, "PHReg")
    y, x = _data(learner, training, constant=False)
    estimates = dict(fit.coefficients(training.encoding.names))
    status, strata = training.outcomes.extra["status"], training.encoding.strata(training.rows)
    results, theirs, ours = {}, [], []
    for code, cause in enumerate(learner.causes or [""], 1):
        prefix = cause and f"{cause}: "
        own = {name: estimates[prefix + name] for name in x if prefix + name in estimates}
        if own:
            columns, event = x[list(own)], status == code
            model = sm.PHReg(y, columns, event, strata=strata, offset=training.offset, ties="efron")
            results[cause] = model.fit()
            theirs.append(columns @ results[cause].params)
            ours.append(columns @ list(own.values()))
    if not results:
        raise _lacking("which has no predictors")
    return results.get("", results), theirs, np.array(ours)


@_twin.register(MixedLearner)
def _mixed(learner: MixedLearner, point: Any, training: Training, fit: Any) -> Twin:
    _refuse_weights(learner, "MixedLM")
    if learner.family.link != "identity" or len(fit.effects) > 1:
        raise _lacking("as MixedLM is used only for a gaussian model with one random-effect term")
    (y, x), offset = _data(learner, training), 0 if training.offset is None else training.offset
    effects = replace(training, encoding=fit.effects[0].encoding(training, learner.study))
    varying = Design.learn(effects, effects.encoding.intercept).frame(effects)
    model = sm.MixedLM(y - offset, x, effects.encoding.strata(training.rows), varying)
    results = model.fit(method="powell", xtol=1e-10, ftol=1e-14, maxiter=2000)
    try:
        return results, results.fittedvalues + offset, _ours(training, fit)
    except ValueError:
        raise _lacking("whose random effects have a singular covariance") from None


@_twin.register(SeriesLearner)
def _series(learner: SeriesLearner[Any], point: Any, training: Training, fit: Any) -> Twin:
    rebuilt = series_twins.ets if isinstance(learner, ETSLearner) else series_twins.arima
    results, theirs, ours = {}, [], []
    for label, values, x, *_ in histories_of(training):
        if "repeats" in (own := fit.points[0][label]):
            continue
        y = Design.response(learner.study, values, np.arange(len(values)))
        results[label] = found = rebuilt(y, x, training.encoding.names, point, own)
        ahead = np.resize(x, (len(STEPS), x.shape[1]))
        exog = np.delete(ahead, own.get("dropped", []), axis=1)
        theirs.append(found.forecast(len(STEPS), **({"exog": exog} if exog.size else {})))
        ours.append(learner.forecast(own, STEPS, ahead))
    observed = training.outcomes.observed  # forecasts may be flat, and so have no range
    return results.get("", results), np.append(theirs, observed), np.append(ours, observed)

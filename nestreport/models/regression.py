"""A fit that is made of linear predictors: their coefficients, and the covariance of those."""

from functools import singledispatch
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit, softmax

from nestreport.data.table import Floats
from nestreport.families.base import Family
from nestreport.families.log_linked import LogLinked
from nestreport.metrics.follow_up import merge_times
from nestreport.models.base import Features, Fit
from nestreport.models.classes import ClassFit, MultinomialFit, OrdinalFit
from nestreport.models.cox import CompetingFit, CoxFit, strata_of
from nestreport.models.imputation import ImputedFit
from nestreport.models.linear import LinearFit
from nestreport.models.mixed import MixedFit
from nestreport.models.solvers.classes import CumulativeLogit, Multinomial, Observed
from nestreport.models.solvers.cox import PartialLikelihood
from nestreport.models.solvers.objectives import (
    Binomial,
    Gaussian,
    Likelihood,
    NegativeBinomial,
    Poisson,
    Tweedie,
)
from nestreport.models.solvers.path import Path
from nestreport.record.equation import Form


class Regression(NamedTuple):
    form: Form
    fit: Fit  # that predicts by these predictors alone
    linear: dict[str | None, LinearFit]  # by class or cause
    at_origin: list[float]  # each predictor's value at its path's origin
    thresholds: dict[str, float] = {}
    baselines: list[tuple[str | None, float]] = []  # the strata and risk times
    imputed: "list[Regression]" = []  # each imputation's, if this one pools them
    log_hazards: Floats | None = None  # cumulative, where eta is 0: of those, or causes × times
    stops: list[int] = []  # the risk times' places among the causes' times

    @property
    def slopes(self) -> Floats:
        """Columns × predictors."""
        return np.column_stack([one.path.coefficients[0] for one in self.linear.values()])

    @property
    def compared(self) -> list[str | None]:
        """The predictors that ratios are given for: a softmax's are set against its first."""
        return list(self.linear)[self.form == "softmax" :]

    @property
    def compared_slopes(self) -> Floats:
        slopes = self.slopes
        return slopes[:, 1:] - slopes[:, :1] if self.form == "softmax" else slopes

    @property
    def intercepts(self) -> Floats:
        paths = [one.path for one in self.linear.values()]
        return np.subtract(self.at_origin, [path.coefficients[0] @ path.origin for path in paths])

    @property
    def dropped(self) -> NDArray[np.bool_]:
        return np.asarray(np.any([one.path.dropped[0] for one in self.linear.values()], axis=0))


class Information(NamedTuple):
    """About some parameters, of which the last are the slopes of one or more predictors."""

    hessian: Floats  # of minus the log likelihood, over the total weight
    scores: Floats | None  # each row's part of its gradient
    predictors: int = 1


def _level(fit: LinearFit) -> float:
    return float(fit.path.intercepts[0])


@singledispatch
def regression(fit: Fit) -> Regression | None:
    return None


@regression.register
def _linear(fit: LinearFit) -> Regression:
    return Regression(fit.link, fit, {None: fit}, [_level(fit)])  # type: ignore[arg-type]


@regression.register
def _mixed(fit: MixedFit) -> Regression:
    return _linear(fit.fixed)


@regression.register
def _multinomial(fit: MultinomialFit) -> Regression:
    linear: dict[str | None, LinearFit] = dict(zip(fit.labels, fit.equations, strict=True))
    return Regression("softmax", fit, linear, [*map(_level, fit.equations)])


@regression.register
def _ordinal(fit: OrdinalFit) -> Regression:
    path = fit.equations[0].path
    shift = float(path.coefficients[0] @ path.origin)
    cuts = {name: shift - _level(one) for name, one in zip(fit.labels, fit.equations, strict=False)}
    return Regression("cumulative", fit, {None: fit.equations[0]}, [shift], cuts)


@regression.register
def _cox(fit: CoxFit) -> Regression:
    hazard = fit.hazard
    places = [(stratum or None, time) for stratum in hazard.strata for time in fit.times]
    logs = hazard.baseline[0, :-1].ravel() + _level(hazard.linear)
    return Regression("hazard", fit, {None: hazard.linear}, [0.0], {}, places, log_hazards=logs)


@regression.register
def _causes(fit: CompetingFit) -> Regression:
    linear: dict[str | None, LinearFit] = {k: one.linear for k, one in fit.hazards.items()}
    logs = np.array([one.baseline[0, 0] + _level(one.linear) for one in fit.hazards.values()])
    found = Regression("causes", fit, linear, [0.0] * len(linear), stops=fit.stops)
    return found if fit.hazard.strata[1:] else found._replace(log_hazards=logs)


class _Pooled(Fit):
    """Predicts by the mean of some regressions' linear predictors, and not of their predictions."""

    def __init__(self, each: list[Regression]) -> None:
        self._each = each

    def predict(self, features: Features) -> Floats:
        each = np.array([one.fit.predict(features) for one in self._each])
        match self._each[0].form:
            case "log":
                return np.asarray(np.exp(np.log(each).mean(axis=0)))
            case "logit":
                return np.asarray(expit(logit(each).mean(axis=0)))
            case "hazard":
                return np.asarray(-np.expm1(-np.exp(np.log(-np.log1p(-each)).mean(axis=0))))
            case "softmax":
                return np.asarray(softmax(np.log(each).mean(axis=0), axis=-1))
            case "cumulative":
                below = expit(logit(each.cumsum(axis=-1)[..., :-1].clip(max=1)).mean(axis=0))
                return np.asarray(np.diff(below, prepend=0, append=1))
        return np.asarray(each.mean(axis=0))


@regression.register
def _imputed(fit: ImputedFit) -> Regression | None:
    each = [found for one in fit.fits if (found := regression(one))]
    if len({tuple(own.baselines) for own in each}) != 1:
        return None
    first, linear = each[0], {}
    slopes = np.mean([one.slopes for one in each], axis=0)
    for name, own in zip(first.linear, slopes.T, strict=True):
        path = Path.blank(np.zeros(len(own)), 1)
        path.coefficients[0], path.dropped[0] = own, np.any([one.dropped for one in each], axis=0)
        linear[name] = LinearFit(path, "identity", intercept=False)
    logs = [one.log_hazards for one in each if one.log_hazards is not None]
    return Regression(
        first.form,
        _Pooled(each),
        linear,
        np.mean([one.intercepts for one in each], axis=0).tolist(),
        {k: float(np.mean([one.thresholds[k] for one in each])) for k in first.thresholds},
        first.baselines,
        each,
        np.mean(logs, axis=0) if len(logs) == len(each) else None,
        first.stops,
    )


def information(model: Regression, family: Family, training: Features) -> list[Information]:
    """Of an unpenalized fit, without its dropped columns: one for each likelihood maximised."""
    outcomes, offset = training.sample.outcomes[training.rows], training.offset
    fits, weight = list(model.linear.values()), outcomes.weight
    x = (training.x - fits[0].path.origin)[:, ~model.dropped]
    etas = [one.path.predict(training.x)[0] for one in fits]
    if model.form in ("hazard", "causes"):
        time = merge_times(outcomes.observed, family.study.risk_times)
        strata = strata_of(training)[1]
        status = outcomes.extra["status"]
        partial = [
            PartialLikelihood(time, status == code, weight, strata, offset)
            for code in np.unique(status[status > 0])
        ]
        pairs = zip(partial, etas, strict=True)
        return [Information(one.hessian(eta, x), one.scores(eta, x)) for one, eta in pairs]
    if fits[0].intercept:
        x = np.column_stack([np.ones(len(x)), x])
    if isinstance(model.fit, ClassFit):
        return [_of_classes(model, model.fit, x, training)]
    data = outcomes.observed, weight, offset
    if model.form == "identity":
        squares, rows = Gaussian(*data), len(x)
        variance = 2 * squares.value(etas[0]) * rows / max(rows - x.shape[1], 1)
        scores = squares.gradient(etas[0])[:, None] * x
        return [Information(squares.hessian(etas[0], x) / variance, scores / variance)]
    own: Likelihood = Binomial(*data)
    if dispersion := getattr(model.fit, "dispersion", 0):
        own = NegativeBinomial(*data, dispersion=dispersion)
    elif isinstance(family, LogLinked):
        own = Poisson(*data) if family.power == 1 else Tweedie(*data, power=family.power)
    return [Information(own.hessian(etas[0], x), own.gradient(etas[0])[:, None] * x)]


def _of_classes(model: Regression, fit: ClassFit, x: Floats, training: Features) -> Information:
    outcomes, intercept = training.sample.outcomes[training.rows], fit.equations[0].intercept
    observed = Observed(
        np.unique(outcomes.observed, return_inverse=True)[1],
        outcomes.weight / outcomes.weight.sum(),
        np.zeros(len(x)) if training.offset is None else training.offset,
        intercept,
    )
    levels, slopes = np.array([*map(_level, fit.equations)]), model.slopes[~model.dropped]
    if model.form == "cumulative":
        ordinal = CumulativeLogit(x, x.shape[1], observed)
        return Information(ordinal.hessian(np.append(levels, slopes)), None)
    own = np.vstack([levels, slopes]) if intercept else slopes
    against_first = (own[:, 1:] - own[:, :1]).T
    hessian = Multinomial(x, x.shape[1], observed).hessian(against_first.ravel())
    is_slope = np.tile(np.arange(x.shape[1]) >= intercept, len(against_first))
    order = np.argsort(is_slope, kind="stable")
    return Information(hessian[np.ix_(order, order)], None, len(against_first))

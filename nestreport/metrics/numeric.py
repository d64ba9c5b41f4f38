"""Measures for a numeric response."""

import math

import numpy as np

from nestreport.data.table import Floats, Rows
from nestreport.metrics.measure import Average, Reference
from nestreport.metrics.outcomes import Outcomes
from nestreport.words import say


def weighted_mean_of(term: str) -> str:
    return rf"\frac{{\sum_i w_i\,{term}}}{{\sum_i w_i}}"


def squared_error(outcomes: Outcomes, predicted: Floats) -> Floats:
    error = predicted - outcomes.observed
    return np.square(error, out=error)


def absolute_error(outcomes: Outcomes, predicted: Floats) -> Floats:
    return np.abs(predicted - outcomes.observed)


SQUARED = r"(y_i - \hat{y}_i)^2"
MSE = Average(
    name="mse",
    label=say("measures.mse"),
    equation=weighted_mean_of(SQUARED),
    numerator=squared_error,
)
RMSE = Average(
    name="rmse",
    label=say("measures.rmse"),
    equation=rf"\sqrt{{{weighted_mean_of(SQUARED)}}}",
    numerator=squared_error,
    finish=np.sqrt,
)
MAE = Average(
    name="mae",
    label=say("measures.mae"),
    equation=weighted_mean_of(r"|y_i - \hat{y}_i|"),
    numerator=absolute_error,
)


def _training_mean(outcomes: Outcomes, train: Rows, test: Rows) -> Floats:
    weight = outcomes.weight.take(train)
    return np.full(len(test), (outcomes.observed.take(train) * weight).sum() / weight.sum())


def _explained(ratio: Floats) -> Floats:
    """The training mean scores 0, not 6e-17. An imaginary part, which carries a slope, is kept."""
    share = 1 - ratio
    return share - np.where(np.abs(share.real) <= 1e-14, share.real, 0)


R2 = Average(
    name="r2",
    label=say("measures.r2"),
    equation=rf"1 - \frac{{\sum_i w_i\,{SQUARED}}}"
    r"{\sum_i w_i\,(y_i - \bar{y}_{\mathrm{train}})^2}",
    details=say("measures.r2_details"),
    higher_is_better=True,
    bounds=(-math.inf, 1.0),
    references=(Reference("training_mean", _training_mean),),
    numerator=squared_error,
    denominator=lambda outcomes, _: (outcomes.observed - outcomes.extra["training_mean"]) ** 2,
    finish=_explained,
    requires=lambda outcomes: bool((outcomes.observed != outcomes.extra["training_mean"]).any()),
)
ERRORS = (MSE, RMSE, MAE, R2)


def _poisson_deviance(outcomes: Outcomes, predicted: Floats) -> Floats:
    y = outcomes.observed
    log_ratio = np.where(y > 0, np.log(y / predicted), np.where(predicted < 0, np.nan, 0))
    counts: Floats = np.where(y < 0, np.nan, y)
    return 2 * (counts * log_ratio - (y - predicted))


def _gamma_deviance(outcomes: Outcomes, predicted: Floats) -> Floats:
    ratio: Floats = np.where(outcomes.observed < 0, np.nan, outcomes.observed) / predicted
    return 2 * (ratio - 1 - np.log(ratio))


POISSON_DEVIANCE = Average(
    name="poisson_deviance",
    label=say("measures.poisson_deviance"),
    equation=weighted_mean_of(r"2\,[\,y_i \log(y_i/\hat{y}_i) - (y_i - \hat{y}_i)\,]"),
    numerator=_poisson_deviance,
)
GAMMA_DEVIANCE = Average(
    name="gamma_deviance",
    label=say("measures.gamma_deviance"),
    equation=weighted_mean_of(r"2\,[\,(y_i - \hat{y}_i)/\hat{y}_i - \log(y_i/\hat{y}_i)\,]"),
    numerator=_gamma_deviance,
)


def tweedie_deviance(power: float) -> Average:
    def deviance(outcomes: Outcomes, mean: Floats) -> Floats:
        y, one, two = outcomes.observed, 1 - power, 2 - power
        cross = np.where(y > 0, y * mean**one, 0)
        return 2 * (y**two / (one * two) - cross / one + mean**two / two)

    return Average(
        name="tweedie_deviance",
        label=say("measures.tweedie_deviance", power=power),
        equation=weighted_mean_of(
            r"2\left[\frac{y_i^{2-p}}{(1-p)(2-p)} - \frac{y_i\,\hat{y}_i^{1-p}}{1-p}"
            r" + \frac{\hat{y}_i^{2-p}}{2-p}\right]"
        ),
        numerator=deviance,
    )


def pinball(quantile: float) -> Average:
    def loss(outcomes: Outcomes, predicted: Floats) -> Floats:
        error = outcomes.observed - predicted
        return error * (quantile - (error < 0))

    return Average(
        name="pinball",
        label=say("quantile.pinball", quantile=quantile),
        equation=weighted_mean_of(r"(y_i - \hat{y}_i)\,[\,\tau - \mathbf{1}(y_i < \hat{y}_i)\,]"),
        details=say("quantile.pinball_details", quantile=quantile),
        numerator=loss,
    )

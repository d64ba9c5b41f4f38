"""Measures for a binomial response, where `observed` is a proportion, and for several classes."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from nestreport.data.table import Floats
from nestreport.metrics.measure import Average, Ranking
from nestreport.metrics.numeric import weighted_mean_of
from nestreport.metrics.outcomes import Outcomes
from nestreport.words import say

SMALLEST_PROBABILITY = float(np.finfo(np.float64).eps)  # where R's glm stops too
TIE = 1e-12
SOLVED_TO = 1e-10  # a fitted probability may be this far from its exact value


def _log_loss(outcomes: Outcomes, predicted: Floats) -> Floats:
    y = outcomes.observed
    p = np.clip(predicted, SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
    if "trials" in outcomes.extra:
        return -(y * np.log(p) + (1 - y) * np.log1p(-p))
    return -np.log(np.abs((1 - y) - p))  # p for an event and 1 − p otherwise, with one logarithm


def above(predicted: Floats, threshold: float = 0.5) -> NDArray[np.bool_]:
    """A level with events in exactly half its rows is not above 0.5, however the solver rounds."""
    return predicted > threshold * (1 + 2 * SOLVED_TO)


def _errors(outcomes: Outcomes, predicted: Floats) -> Floats:
    return np.where(above(predicted), 1 - outcomes.observed, outcomes.observed)


def weight_below(scores: Floats, weights: Floats) -> Floats:
    """For each score, the weight of the lower scores plus half that of the tied ones."""
    order = np.argsort(scores)
    ordered, below = scores[order], np.empty(len(scores))
    cumulative = np.concatenate([[0], np.cumsum(weights[order])])
    lower = np.searchsorted(ordered, ordered - TIE, side="left")
    not_higher = np.searchsorted(ordered, ordered + TIE, side="right")
    below[order] = (cumulative[lower] + cumulative[not_higher]) / 2
    return below


def case_control_pairs(cases: Floats, controls: Floats, risk: Floats) -> tuple[Floats, Floats]:
    """`Ranking.pairs`, from each row's weight as a case and as a control."""
    concordant = cases * weight_below(risk, controls) + controls * weight_below(-risk, cases)
    return concordant, cases * controls.sum() + controls * cases.sum()


def _event_pairs(outcomes: Outcomes, predicted: Floats) -> tuple[Floats, Floats]:
    events = outcomes.weight * outcomes.observed
    return case_control_pairs(events, outcomes.weight - events, predicted)


def _net_pairs(outcomes: Outcomes, predicted: Floats) -> tuple[Floats, Floats]:
    """Concordant pairs less discordant ones."""
    concordant, comparable = _event_pairs(outcomes, predicted)
    return 2 * concordant - comparable, comparable


def _pairs_at_widest_gap(outcomes: Outcomes, predicted: Floats) -> tuple[Floats, Floats]:
    """The gap at a threshold is the Gini coefficient of the decision that the threshold makes."""
    order = np.argsort(predicted)
    events, ordered = (outcomes.weight * outcomes.observed)[order], predicted[order]
    others = outcomes.weight[order] - events
    gaps = others.cumsum() / others.sum() - events.cumsum() / events.sum()
    gaps[:-1][np.diff(ordered) <= TIE] = 0  # no threshold parts tied rows
    widest = int(np.abs(gaps).argmax())
    is_above = (predicted > ordered[widest]) * np.sign(gaps[widest])
    return _net_pairs(outcomes, is_above)


LOG_LOSS = Average(
    name="log_loss",
    label=say("measures.log_loss"),
    equation="-" + weighted_mean_of(r"[\,y_i \log p_i + (1 - y_i) \log(1 - p_i)\,]"),
    details=say("measures.log_loss_details"),
    numerator=_log_loss,
)
BRIER = Average(
    name="brier",
    label=say("measures.brier"),
    equation=weighted_mean_of(r"[\,y_i (1 - p_i)^2 + (1 - y_i)\,p_i^2\,]"),
    bounds=(0.0, 1.0),
    numerator=lambda outcomes, p: outcomes.observed * (1 - p) ** 2 + (1 - outcomes.observed) * p**2,
)
ERROR_RATE = Average(
    name="error_rate",
    label=say("measures.error_rate"),
    equation=weighted_mean_of(r"\mathbf{1}(\hat{y}_i \neq y_i)"),
    details=say("measures.event_predicted"),
    bounds=(0.0, 1.0),
    numerator=_errors,
)
F1 = Average(
    name="f1",
    label=say("measures.f1"),
    equation=r"\frac{2\,\mathrm{TP}}{2\,\mathrm{TP} + \mathrm{FP} + \mathrm{FN}}",
    details=ERROR_RATE.details,
    higher_is_better=True,
    bounds=(0.0, 1.0),
    numerator=lambda outcomes, p: 2 * outcomes.observed * above(p),
    denominator=lambda outcomes, p: outcomes.observed + above(p),
    requires=lambda outcomes: bool(outcomes.observed.any()),
)
AUC = Ranking(
    name="auc",
    label=say("measures.auc"),
    equation=r"\Pr(p_i > p_j) + \frac{1}{2}\Pr(p_i = p_j),\quad y_i = 1,\ y_j = 0",
    details=say("measures.auc_details"),
    pairs=_event_pairs,
    requires=lambda outcomes: bool(outcomes.observed.max() > 0 and outcomes.observed.min() < 1),
)
GINI = replace(
    AUC,
    name="gini",
    label=say("measures.gini"),
    equation=r"2\,\mathrm{AUC} - 1",
    bounds=(-1.0, 1.0),
    pairs=_net_pairs,
)
KS = replace(
    AUC,
    name="ks",
    label=say("measures.ks"),
    equation=r"\max_t\,|\Pr(p_i \leq t \mid y_i = 1) - \Pr(p_i \leq t \mid y_i = 0)|",
    details=say("measures.ks_details"),
    pairs=_pairs_at_widest_gap,
    is_maximum=True,
)


def accuracy(error_rate: Average) -> Average:
    return replace(
        error_rate,
        name="accuracy",
        label=say("measures.accuracy"),
        equation=weighted_mean_of(r"\mathbf{1}(\hat{y}_i = y_i)"),
        higher_is_better=True,
        finish=lambda rate: 1 - rate,
    )


def _of_observed_class(outcomes: Outcomes, predicted: Floats) -> Floats:
    return predicted[:, np.arange(len(outcomes)), outcomes.observed.astype(np.intp)]


def _class_errors(outcomes: Outcomes, predicted: Floats) -> Floats:
    likeliest = predicted >= predicted.max(axis=2, keepdims=True) - SOLVED_TO
    return np.asarray(likeliest.argmax(axis=2) != outcomes.observed, dtype=np.float64)


CLASS_LOG_LOSS = replace(
    LOG_LOSS,
    equation="-" + weighted_mean_of(r"\log p_{i,y_i}"),
    numerator=lambda outcomes, p: (
        -np.log(np.maximum(_of_observed_class(outcomes, p), SMALLEST_PROBABILITY))
    ),
)
CLASS_BRIER = replace(
    BRIER,
    equation=weighted_mean_of(r"\sum_k\,(p_{ik} - \mathbf{1}(y_i = k))^2"),
    bounds=(0.0, 2.0),
    numerator=lambda outcomes, p: (p**2).sum(axis=2) - 2 * _of_observed_class(outcomes, p) + 1,
)
CLASS_ERROR_RATE = replace(
    ERROR_RATE,
    details=say("measures.class_predicted"),
    numerator=_class_errors,
)

"""The Brier score and the AUC of a predicted risk by a time, with weights for censoring."""

import numpy as np

from nestreport.data.table import Floats, Rows
from nestreport.metrics.classes import case_control_pairs
from nestreport.metrics.follow_up import censoring_weights, event_by, reaches
from nestreport.metrics.measure import Average, Ranking, Reference
from nestreport.metrics.numeric import weighted_mean_of
from nestreport.metrics.outcomes import Outcomes
from nestreport.words import say

CENSORING_WEIGHT = "censoring_weight"
EARLIER = "A test set needs a row followed to the risk time: choose an earlier `risk_time`."


def _weights(risk_time: float, of_test: bool) -> Reference:
    def learn(outcomes: Outcomes, train: Rows, test: Rows) -> Floats:
        held = outcomes[test]
        if of_test and not reaches(held, risk_time):
            return np.full(len(test), np.nan)
        return censoring_weights(held if of_test else outcomes[train], held, risk_time)

    return Reference(CENSORING_WEIGHT, learn, of_test)


def measures_at(risk_time: float, of_test: bool) -> tuple[Average, Ranking]:
    """Rows with no censoring weight, whose test set says nothing of that time, are left out."""
    reference = _weights(risk_time, of_test)

    def is_scored(outcomes: Outcomes) -> Floats:
        return 1.0 - np.isnan(outcomes.extra[reference.column])

    def squared_error(outcomes: Outcomes, predicted: Floats) -> Floats:
        error = event_by(outcomes, risk_time) - predicted
        return np.nan_to_num(outcomes.extra[reference.column]) * error**2

    def cases_and_controls(outcomes: Outcomes) -> tuple[Floats, Floats]:
        weight = outcomes.weight * np.nan_to_num(outcomes.extra[reference.column])
        event = event_by(outcomes, risk_time)
        return weight * event, weight * ~event

    whose = "test" if of_test else "training"
    brier = Average(
        name="brier",
        label=say("measures.brier_at", time=risk_time),
        equation=weighted_mean_of(r"c_i\,(y_i - p_i)^2"),
        details=say("measures.brier_at_details", time=risk_time, censoring=whose),
        bounds=(0.0, 1.0),
        references=(reference,),
        remedy=EARLIER,
        numerator=squared_error,
        denominator=(lambda outcomes, _: is_scored(outcomes)) if of_test else None,
        is_mean=True,
        requires=(lambda outcomes: bool(is_scored(outcomes).any())) if of_test else None,
    )
    auc = Ranking(
        name="auc",
        label=say("measures.auc_at", time=risk_time),
        equation=r"\Pr(p_i > p_j) + \frac{1}{2}\Pr(p_i = p_j),\quad y_i = 1,\ y_j = 0",
        details=say("measures.auc_at_details", time=risk_time, censoring=whose),
        references=(reference,),
        pairs=lambda outcomes, p: case_control_pairs(*cases_and_controls(outcomes), p),
        requires=lambda outcomes: all(side.any() for side in cases_and_controls(outcomes)),
    )
    return brier, auc

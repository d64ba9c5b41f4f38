"""The Brier score and the AUC of predicted risks by stated times, with weights for censoring."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nestreport.data.table import Floats, Rows
from nestreport.metrics.classes import case_control_pairs
from nestreport.metrics.follow_up import censoring_weights, event_by, reaches
from nestreport.metrics.measure import Average, Ranking, Reference
from nestreport.metrics.numeric import weighted_mean_of
from nestreport.metrics.outcomes import Outcomes
from nestreport.metrics.outputs import MEAN
from nestreport.words import Message, say

CENSORING_WEIGHT = "censoring_weight"
EARLIER = "A test set needs a row followed to the risk time: choose an earlier `risk_time`."


@dataclass(frozen=True)
class Horizon:
    """One risk time."""

    time: float
    suffix: str  # of its columns in predictions.csv
    of_test: bool  # whether test rows are weighted by their own censoring

    @property
    def output(self) -> str:
        return MEAN + self.suffix

    @cached_property
    def reference(self) -> Reference:
        return Reference(CENSORING_WEIGHT + self.suffix, self._learn, self.of_test)

    def _learn(self, outcomes: Outcomes, train: Rows, test: Rows) -> Floats:
        held = outcomes[test]
        if self.of_test and not reaches(held, self.time):
            return np.full(len(test), np.nan)
        return censoring_weights(held if self.of_test else outcomes[train], held, self.time)

    def weights(self, outcomes: Outcomes) -> Floats:
        """NaN for rows whose test set says nothing of this time."""
        return outcomes.extra[self.reference.column]


def measures_at(
    horizons: Sequence[Horizon], when: Message, competing: bool, tag: str = ""
) -> tuple[Average, Ranking]:
    """Their plain means over the times, on the rows that have a censoring weight at every one."""
    several, of_test = len(horizons) > 1, horizons[0].of_test

    def is_scored(outcomes: Outcomes) -> Floats:
        return 1.0 - np.isnan(horizons[-1].weights(outcomes))

    def each(outcomes: Outcomes) -> list[tuple[Floats, Floats]]:
        """Each time's censoring weights, and events."""
        scored = is_scored(outcomes)
        return [
            (
                np.nan_to_num(one.weights(outcomes)) * scored,
                event_by(outcomes, one.time).astype(float),
            )
            for one in horizons
        ]

    def risks(predicted: Floats) -> Floats:
        return np.moveaxis(predicted, -1, 0) if several else predicted[None]

    def squared_error(outcomes: Outcomes, predicted: Floats) -> Floats:
        parts = zip(each(outcomes), risks(predicted), strict=True)
        errors = [weight * (event - risk) ** 2 for (weight, event), risk in parts]
        return np.asarray(np.mean(errors, axis=0))

    def sides(outcomes: Outcomes) -> list[tuple[Floats, Floats]]:
        weights = ((outcomes.weight * weight, event) for weight, event in each(outcomes))
        return [(weight * event, weight * (1 - event)) for weight, event in weights]

    def pairs(outcomes: Outcomes, predicted: Floats) -> tuple[Floats, Floats]:
        parts = zip(sides(outcomes), risks(predicted), strict=True)
        found = [case_control_pairs(*both, risk) for both, risk in parts]
        return _mean_of_ratios(np.array(found)) if several else found[0]

    def words(name: str) -> dict[str, Message]:
        whose, time = "test" if of_test else "training", say("measures.each_risk_time")
        details = say(
            f"measures.{name}_at_details",
            time=time if several else when,
            censoring=whose,
            competing=competing,
        )
        if not several:
            return {"label": say(f"measures.{name}_at", time=when), "details": details}
        details = say("measures.mean_over_times_details", details=details, times=when)
        return {"label": say(f"measures.{name}_over", times=when), "details": details}

    outputs = tuple(one.output for one in horizons)
    references = tuple(one.reference for one in horizons)
    on_brier, on_auc = words("brier"), words("auc")
    brier = Average(
        name="brier" + tag,
        label=on_brier["label"],
        equation=weighted_mean_of(r"c_i\,(y_i - p_i)^2"),
        details=on_brier["details"],
        bounds=(0.0, 1.0),
        references=references,
        outputs=outputs,
        remedy=EARLIER,
        numerator=squared_error,
        denominator=(lambda outcomes, _: is_scored(outcomes)) if of_test else None,
        is_mean=True,
        requires=(lambda outcomes: bool(is_scored(outcomes).any())) if of_test else None,
    )
    auc = Ranking(
        name="auc" + tag,
        label=on_auc["label"],
        equation=r"\Pr(p_i > p_j) + \frac{1}{2}\Pr(p_i = p_j),\quad y_i = 1,\ y_j = 0",
        details=on_auc["details"],
        references=references,
        outputs=outputs,
        pairs=pairs,
        requires=lambda outcomes: all(side.any() for both in sides(outcomes) for side in both),
    )
    return brier, auc


def _mean_of_ratios(pairs: Floats) -> tuple[Floats, Floats]:
    """One set of pairs whose ratio, and each row's pull on it, are the means over several sets."""
    concordant, comparable = np.moveaxis(pairs / pairs[:, 1:].sum(axis=2, keepdims=True), 1, 0)
    ratios = concordant.sum(axis=1, keepdims=True)
    levelled = concordant + (ratios.mean() - ratios) * comparable
    return levelled.mean(axis=0), comparable.mean(axis=0)

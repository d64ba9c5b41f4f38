"""A censored time to an event, whose risk by a stated time is predicted."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nestreport.data.table import Column, Floats, Rows
from nestreport.errors import StudyError
from nestreport.families.base import Coding, Family, Side, Size
from nestreport.families.reading import beyond_zero_one, refuse_rows, require_numbers
from nestreport.families.target import Target
from nestreport.formula import Response
from nestreport.metrics.concordance import CONCORDANCE
from nestreport.metrics.follow_up import event_by, known_at, snapped
from nestreport.metrics.measure import Measure
from nestreport.metrics.outcomes import Outcomes
from nestreport.metrics.outputs import MEAN
from nestreport.metrics.survival import measures_at
from nestreport.splits.rows import RowSet, Split
from nestreport.splits.structure import Ranges
from nestreport.words import Message, Text, say

ROWS_FOR_OWN_CURVE = 30


class Cox(Family):
    name = "cox"
    link = "logit"  # of the risk, where it is recalibrated
    scale = "risk"
    ratio = "hazard"
    forms = ("Surv",)
    keys = ("risk_time", "censoring")
    default_measures = ("brier", "concordance", "auc")
    is_continuous = predicts_mean = False
    has_strata = True
    must_vary = "events"

    @property
    def time(self) -> float:
        return self.study.risk_time or 0.0

    def read(self, response: Response, columns: Sequence[Column]) -> Coding:
        if not self.study.risk_time:
            raise StudyError(
                "A survival study needs `risk_time`: the time by which to predict risk."
            )
        time, status = columns
        require_numbers(time, "Follow-up times")
        require_numbers(status, "A survival status", ' Write a comparison, as status == "dead".')
        refuse_rows(time.values < 0, time, "Follow-up times must not be negative", "Correct them.")
        events = status.values - (2 in status.values and 0 not in status.values)
        refuse_rows(
            beyond_zero_one(events),
            status,
            "A survival status must be 0/1, 1/2 or logical",
            "Say which value is the event, as in Surv(time, status == 2).",
        )
        observed = np.where(np.isnan(events), np.nan, snapped(time.values, [self.time]))
        return Coding(observed, {"status": events})

    def describe(self, response: Response) -> tuple[Text, Text]:
        what = say("outcomes.time_to_event", response=response.text)
        return what, say("outcomes.risk", time=self.time)

    def categories(self, outcomes: Outcomes) -> tuple[list[str], Floats]:
        return ["no event", "event"], outcomes.extra["status"]

    def events(self, outcomes: Outcomes) -> Floats:
        return 1.0 * event_by(outcomes, self.time)

    def scarce(self, outcomes: Outcomes, rows: Rows) -> tuple[Message, Floats]:
        return say("checks.events_by", time=self.time), self.events(outcomes)

    def sides(self, outcomes: Outcomes, rows: Rows) -> list[Side]:
        return [
            Side(say("checks.the_event"), outcomes.extra["status"], True),
            Side(say("checks.the_follow_up"), outcomes.observed, False),
        ]

    def size(self, width: int, intercept: bool) -> Size:
        return Size(width, 0)

    def screening(self, outcomes: Outcomes, offset: Floats | None) -> tuple[Floats, Floats]:
        """Martingale residuals: events less the Nelson–Aalen cumulative hazard."""
        status, weight = outcomes.extra["status"], outcomes.weight
        position = np.unique(outcomes.observed, return_inverse=True)[1]
        at_risk = np.cumsum(np.bincount(position, weight)[::-1])[::-1]
        hazard = np.cumsum(np.bincount(position, weight * status) / at_risk)
        return status - hazard[position], weight

    def is_uniform(self, least: float, greatest: float) -> bool:
        return greatest == 0

    def check_training(self, outcomes: Outcomes, training: Sequence[RowSet]) -> None:
        """Each needs an event by the risk time, and a row followed that long."""
        times, events = Ranges(outcomes.observed), Ranges(1.0 * event_by(outcomes, self.time))
        if (reach := min(times(rows)[1] for rows in training)) < self.time:
            raise StudyError(
                f"`risk_time` is {self.time:g}, but one training set has no follow-up past"
                f" {reach:g}, so the risk by then cannot be estimated. Choose a time, in the"
                " response's units, at which many rows are still followed."
            )
        if not all(events(rows)[1] for rows in training):
            raise StudyError(
                f"`risk_time` is {self.time:g}, but one training set has no event by then, so "
                "every predicted risk would be 0. Choose a later time, in the response's units."
            )

    def defaults_for(self, outer: Sequence[Split], holds_out_units: bool) -> dict[str, Any]:
        """Another centre or period is censored in its own way, which enough rows can show."""
        own = holds_out_units and min(split.test.size for split in outer) >= ROWS_FOR_OWN_CURVE
        return {"censoring": self.study.censoring or ("test" if own else "training")}

    def measures(self) -> list[Measure]:
        brier, auc = measures_at(self.time, self.study.censoring == "test")
        return [brier, CONCORDANCE, auc]

    def targets(
        self, outcomes: Outcomes, predicted: Mapping[str, Floats], exposure: Floats | None
    ) -> list[Target]:
        event, known = event_by(outcomes, self.time), known_at(outcomes, self.time)
        follow_up = np.where(event | (outcomes.observed < self.time), outcomes.observed, np.inf)
        risk = predicted[MEAN]
        return [Target("logit", 1.0 * event, risk, outcomes.weight, None, follow_up, known)]

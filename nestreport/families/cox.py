"""A censored time to an event, whose risk by stated times is predicted."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nestreport.data.table import Column, Floats, Rows
from nestreport.errors import StudyError
from nestreport.families.base import Coding, Family, Side, Size
from nestreport.families.causes import read_status
from nestreport.families.reading import refuse_rows, require_numbers, spelled
from nestreport.families.target import Target
from nestreport.formula import Response
from nestreport.metrics.concordance import CONCORDANCE
from nestreport.metrics.follow_up import event_by, known_at, snapped
from nestreport.metrics.life_table import LifeTable
from nestreport.metrics.measure import Measure
from nestreport.metrics.outcomes import Outcomes
from nestreport.metrics.outputs import Outputs
from nestreport.metrics.survival import Horizon, measures_at
from nestreport.spec.study import StudySpec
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
    keys = ("risk_time", "censoring", "time_unit", "event", "censored", "competing")
    is_continuous = predicts_mean = False
    has_strata = is_followed_up = True
    criteria = "survival"
    must_vary = "events"

    def __init__(self, study: StudySpec) -> None:
        super().__init__(study)
        self.times = study.risk_times or [0.0]
        self.time, self.competing = self.times[-1], [spelled(one) for one in study.competing or []]
        several = self.times[1:] and self.times
        self.horizons = [
            Horizon(time, f"_{spelled(time)}" if several else "", study.censoring == "test")
            for time in self.times
        ]
        at_each = [f"{name}@{spelled(time)}" for name in ("brier", "auc") for time in several]
        # Harrell's concordance takes a competing event for a censoring.
        self.default_measures = ("brier", *["concordance"] * (not self.competing), "auc", *at_each)

    def when(self, *times: float) -> Message:
        return say("outcomes.times", times=list(times), unit=self.study.time_unit)

    def read(self, response: Response, columns: Sequence[Column]) -> Coding:
        if not self.study.risk_time:
            raise StudyError(
                "A survival study needs `risk_time`: the time by which to predict risk."
            )
        time, status = columns
        require_numbers(time, "Follow-up times")
        refuse_rows(time.values < 0, time, "Follow-up times must not be negative", "Correct them.")
        causes, keys = read_status(status, self.study)
        observed = np.where(np.isnan(causes), np.nan, snapped(time.values, self.times))
        return Coding(observed, {"status": causes}, keys)

    def describe(self, response: Response) -> tuple[Text, Text]:
        event = None if self.study.event is None else spelled(self.study.event)
        return say("outcomes.time_to_event", response=response.text), say(
            "outcomes.risk",
            times=self.when(*self.times),
            event=event,
            status=response.columns[-1],
            competing=self.competing,
        )

    def categories(self, outcomes: Outcomes) -> tuple[list[str], Floats]:
        kinds = ["no event", "event", *["competing event"] * bool(self.competing)]
        return kinds, outcomes.extra["status"].clip(max=2)

    def events(self, outcomes: Outcomes) -> Floats:
        return event_by(outcomes, self.time).astype(float)

    def scarce(self, outcomes: Outcomes, rows: Rows) -> tuple[Message, Floats]:
        first = self.times[0]
        events = event_by(outcomes, first).astype(float)
        return say("checks.events_by", time=self.when(first)), events

    def sides(self, outcomes: Outcomes, rows: Rows) -> list[Side]:
        return [
            Side(say("checks.the_event"), _is_event(outcomes), True),
            Side(say("checks.the_follow_up"), outcomes.observed, False),
        ]

    @property
    def outputs(self) -> Outputs:
        return tuple(one.output for one in self.horizons)

    def size(self, width: int, intercept: bool) -> Size:
        return Size(width, 0)

    def screening(self, outcomes: Outcomes, offset: Floats | None) -> tuple[Floats, Floats]:
        """Martingale residuals: events less the Nelson–Aalen cumulative hazard."""
        status = _is_event(outcomes)
        return status - _cumulative_hazard(outcomes, status), outcomes.weight

    def informing(self, outcomes: Outcomes) -> list[Floats]:
        """Each cause's indicator and cumulative hazard (White and Royston 2009)."""
        status = outcomes.extra["status"]
        causes = [1.0 * (status == code) for code in np.unique(status[status > 0])]
        return [*causes, *(_cumulative_hazard(outcomes, one) for one in causes)]

    def is_uniform(self, least: float, greatest: float) -> bool:
        return greatest == 0

    def check_training(self, outcomes: Outcomes, training: Sequence[RowSet]) -> None:
        """Each needs an event by the first risk time, and a row followed to the last."""
        first = self.times[0]
        times, events = Ranges(outcomes.observed), Ranges(event_by(outcomes, first).astype(float))
        later = (
            " In a forward split, training knows only the follow-up until testing starts, so"
            " fewer or later origins can help, in either loop."
        ) * bool(self.study.time)
        if (reach := min(times(rows)[1] for rows in training)) < self.time:
            raise StudyError(
                f"`risk_time` is {self.time:g}, but one training set has no follow-up past"
                f" {reach:g}, so the risk by then cannot be estimated. Choose a time, in the"
                f" response's units, at which many rows are still followed.{later}"
            )
        if not all(events(rows)[1] for rows in training):
            raise StudyError(
                f"`risk_time` is {first:g}, but one training set has no event by then, so every "
                f"predicted risk would be 0. Choose a later time, in the response's units.{later}"
            )

    def defaults_for(self, outer: Sequence[Split], holds_out_units: bool) -> dict[str, Any]:
        """Another centre or period is censored in its own way, which enough rows can show."""
        own = holds_out_units and min(split.test.size for split in outer) >= ROWS_FOR_OWN_CURVE
        return {"censoring": self.study.censoring or ("test" if own else "training")}

    def measures(self) -> list[Measure]:
        competing, last = bool(self.competing), self.horizons[-1]
        brier, auc = measures_at(self.horizons, self.when(*self.times), competing)
        details = say(
            "measures.concordance_of",
            details=CONCORDANCE.details,
            time=self.when(self.time) if self.times[1:] else None,
            competing=competing,
        )
        found: list[Measure] = [
            brier,
            replace(CONCORDANCE, outputs=(last.output,), details=details),
            auc,
        ]
        for one in self.horizons:
            found += measures_at([one], self.when(one.time), competing, f"@{spelled(one.time)}")
        return found

    def side_outputs(self) -> dict[str, StudySpec]:
        earlier = self.horizons[:-1]
        return {
            one.output: self.study.model_copy(update={"risk_time": one.time}) for one in earlier
        }

    def targets(
        self, outcomes: Outcomes, predicted: Mapping[str, Floats], exposure: Floats | None
    ) -> list[Target]:
        event, known = event_by(outcomes, self.time), known_at(outcomes, self.time)
        follow_up = np.where(event | (outcomes.observed < self.time), outcomes.observed, np.inf)
        risk = predicted[self.outputs[-1]]
        return [Target("logit", event.astype(float), risk, outcomes.weight, None, follow_up, known)]


def _is_event(outcomes: Outcomes) -> Floats:
    status = outcomes.extra["status"]
    return np.where(status > 1, 0, status)


def _cumulative_hazard(outcomes: Outcomes, event: Floats) -> Floats:
    """Nelson and Aalen's, at each row's own time."""
    table = LifeTable(outcomes.observed, event > 0, outcomes.weight)
    return np.cumsum(table.hazard)[table.position]

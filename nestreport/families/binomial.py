"""An event that happens or not, once a row or among counted trials."""

from collections.abc import Sequence

import numpy as np

from nestreport.data.table import Column, Floats, Rows
from nestreport.errors import listing, suggestion
from nestreport.families.base import Coding, Family, Side
from nestreport.families.reading import is_zero_one, miscoded, refuse_rows, require_numbers, spelled
from nestreport.formula import Response
from nestreport.metrics import classes, numeric
from nestreport.metrics.measure import Measure
from nestreport.metrics.outcomes import Outcomes
from nestreport.spec.base import Label
from nestreport.words import Message, Text, say


class Binomial(Family):
    name = "binomial"
    link = "logit"
    scale = "probability"
    ratio = "odds"
    forms = ("value", "cbind")
    keys = ("event", "scorecard")
    default_measures = ("log_loss", "brier", "auc")
    is_continuous = False
    criteria = "binary"
    must_vary = "classes"

    def read(self, response: Response, columns: Sequence[Column]) -> Coding:
        if response.form == "value":
            return _events(columns[0], self.study.event, f"`{response.text}`")
        if self.study.event is not None:
            raise miscoded(
                "`event` needs a binomial response with two values, but `cbind()` counts the events"
                " in its first column. Leave `event` out."
            )
        return _proportions(*columns)

    def describe(self, response: Response) -> tuple[Text, Text]:
        what = say("outcomes.trials", response=response.text)
        if (event := self.study.event) is not None:
            what = say(
                "outcomes.event",
                response=response.text,
                label=spelled(event),
                quoted=isinstance(event, str),
            )
        return what, say("outcomes.probability")

    def categories(self, outcomes: Outcomes) -> tuple[list[str], Floats]:
        return ["no event", "event"] * self.is_stratified(outcomes), outcomes.observed

    def is_stratified(self, outcomes: Outcomes) -> bool:
        return "trials" not in outcomes.extra

    def events(self, outcomes: Outcomes) -> Floats:
        return outcomes.observed * outcomes.extra.get("trials", 1.0)

    def scarce(self, outcomes: Outcomes, rows: Rows) -> tuple[Message, Floats]:
        events = self.events(outcomes)
        others = outcomes.extra.get("trials", 1.0) - events
        is_rarer = events[rows].sum() <= others[rows].sum()
        return (say("checks.events"), events) if is_rarer else (say("checks.non_events"), others)

    def sides(self, outcomes: Outcomes, rows: Rows) -> list[Side]:
        counted = np.any(outcomes.extra.get("trials", 1) > np.float64(1))
        return [Side(say("checks.the_response"), outcomes.observed, not counted)]

    def is_uniform(self, least: float, greatest: float) -> bool:
        return greatest == 0 or least == 1

    def measures(self) -> list[Measure]:
        proper, rate = [classes.LOG_LOSS, classes.BRIER], classes.ERROR_RATE
        rankings = [classes.AUC, classes.GINI, classes.KS]
        return [*proper, *rankings, rate, classes.accuracy(rate), classes.F1, *numeric.ERRORS]


def _proportions(successes: Column, failures: Column) -> Coding:
    for column in (successes, failures):
        require_numbers(column, "The counts in `cbind()`")
        rule = "The counts in `cbind(successes, failures)` must not be negative"
        refuse_rows(column.values < 0, column, rule, "Check the two columns' order and values.")
    trials = successes.values + failures.values
    return Coding(successes.values / np.where(trials == 0, 1, trials), {"trials": trials})


def _events(column: Column, event: Label | None, name: str) -> Coding:
    codes, labels = column.codes()
    if len(labels) > 2:
        raise miscoded(
            f"A binomial response has two values, but {name} has {len(labels):,}:"
            f" {listing(labels)}. Write a comparison such as I(y > 0), give counts as"
            " cbind(successes, failures), or choose another family."
        )
    zero_one = is_zero_one(column)
    if event is None and not zero_one:
        raise miscoded(
            f"The response {name} has the values {listing(labels)}. Say which is the event, as in "
            f'event = "{labels[-1]}".'
        )
    if event is None:
        event = True if column.kind == "logical" else 1
    wanted = spelled(event)
    if zero_one and wanted.upper() in ("1", "TRUE", "0", "FALSE"):
        observed = column.values if wanted.upper() in ("1", "TRUE") else 1 - column.values
    elif wanted not in labels and len(labels) == 2:
        raise miscoded(
            f"`event` is {wanted}, but the response {name} has the values {listing(labels)}."
            + suggestion(wanted, labels)
        )
    else:
        observed = np.array([*(label == wanted for label in labels), np.nan])[codes]
    return Coding(observed, keys={"event": event})

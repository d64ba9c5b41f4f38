"""One of several classes, in no order."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from nestreport.data.table import Column, Floats, Rows
from nestreport.errors import listing, suggestion
from nestreport.families.base import Coding, Family, Side, Size
from nestreport.families.reading import miscoded, spelled
from nestreport.families.target import Target
from nestreport.formula import Response
from nestreport.metrics import classes
from nestreport.metrics.measure import Measure
from nestreport.metrics.outcomes import Outcomes
from nestreport.metrics.outputs import MEAN, Outputs
from nestreport.spec import limits
from nestreport.words import Message, Text, say

MOST_SIDES = 10


class Multinomial(Family):
    name = "multinomial"
    link = "logit"
    scale = "probability"
    ratio = "odds"
    is_ordered = False
    keys = ("levels",)
    default_measures = ("log_loss", "brier", "accuracy")
    is_continuous = predicts_mean = False
    must_vary = "classes"

    @property
    def classes(self) -> list[str]:
        return [spelled(level) for level in self.study.levels or []]

    def read(self, response: Response, columns: Sequence[Column]) -> Coding:
        (codes, labels), name = columns[0].codes(), f"`{response.text}`"
        levels = self.classes or labels
        if len(levels) > limits.CLASSES:
            raise miscoded(
                f"The response {name} has {len(levels):,} classes ({listing(levels, 4)}), past the "
                f"limit of {limits.CLASSES}. If it is meant to be a number, check how it is read."
            )
        if len(set(levels)) < len(levels):
            raise miscoded("`levels` lists a level twice. Remove the repeat.")
        if unlisted := [label for label in labels if label not in levels]:
            raise miscoded(
                f"The response {name} has values that `levels` leaves out: {listing(unlisted)}."
                f"{suggestion(unlisted[0], levels)} List every level."
            )
        return Coding(
            np.array([*map(levels.index, labels), np.nan])[codes], keys={"levels": levels}
        )

    def describe(self, response: Response) -> tuple[Text, Text]:
        what = say(
            "outcomes.classes", response=response.text, levels=self.classes, ordered=self.is_ordered
        )
        return what, say("outcomes.class_probabilities")

    def categories(self, outcomes: Outcomes) -> tuple[list[str], Floats]:
        return self.classes, outcomes.observed

    def is_stratified(self, outcomes: Outcomes) -> bool:
        return True

    def scarce(self, outcomes: Outcomes, rows: Rows) -> tuple[Message, Floats]:
        counts = np.bincount(outcomes.observed[rows].astype(np.intp))
        rarest = int(np.where(counts, counts, np.inf).argmin())
        members = 1.0 * (outcomes.observed == rarest)
        return say("checks.rarest_class", level=self.classes[rarest]), members

    def sides(self, outcomes: Outcomes, rows: Rows) -> list[Side]:
        observed = outcomes.observed
        commonest = np.argsort(-np.bincount(observed[rows].astype(np.intp)), kind="stable")
        return [
            Side(say("checks.the_class", level=self.classes[k]), 1.0 * (observed == k), True)
            for k in commonest[:MOST_SIDES]
        ]

    @property
    def outputs(self) -> Outputs:
        return tuple(f"{MEAN}_{label}" for label in self.classes)

    def size(self, width: int, intercept: bool) -> Size:
        equations = len(self.classes) - 1
        return Size(width * equations, intercept * equations)

    def measures(self) -> list[Measure]:
        rate = classes.CLASS_ERROR_RATE
        every = [classes.CLASS_LOG_LOSS, classes.CLASS_BRIER, rate, classes.accuracy(rate)]
        return [replace(measure, outputs=self.outputs) for measure in every]

    def targets(
        self, outcomes: Outcomes, predicted: Mapping[str, Floats], exposure: Floats | None
    ) -> list[Target]:
        return [
            Target("logit", 1.0 * (outcomes.observed == k), predicted[name], outcomes.weight, label)
            for k, (label, name) in enumerate(zip(self.classes, self.outputs, strict=True))
        ]

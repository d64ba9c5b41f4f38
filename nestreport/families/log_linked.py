"""Counts and amounts, whose mean is proportional to any exposure."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from nestreport.data.table import Column, Floats, Rows
from nestreport.errors import StudyError
from nestreport.families.base import Coding, Family
from nestreport.families.reading import refuse_rows
from nestreport.formula import Response
from nestreport.metrics.outcomes import Outcomes
from nestreport.record.descriptions import Ratio
from nestreport.words import Message, say


class LogLinked(Family):
    link = "log"
    ratio: ClassVar[Ratio | None] = "mean"
    keys: ClassVar[tuple[str, ...]] = ("exposure",)
    is_continuous = False

    @property
    def power(self) -> float:
        """The variance is proportional to this power of the mean."""
        return 1

    def read(self, response: Response, columns: Sequence[Column]) -> Coding:
        coding, positive = super().read(response, columns), self.is_continuous
        refuse_rows(
            coding.observed <= 0 if positive else coding.observed < 0,
            columns[0],
            f"For the {self.name} family, `{response.text}` must"
            f" {'be positive' if positive else 'not be negative'}",
            "Correct such rows, or choose another family" + ", such as tweedie" * positive + ".",
        )
        return coding


class Poisson(LogLinked):
    name = "poisson"
    ratio = "rate"
    default_measures = ("poisson_deviance", "rmse", "mae")

    def scarce(self, outcomes: Outcomes, rows: Rows) -> tuple[Message, Floats]:
        return say("checks.events"), outcomes.observed


class NegativeBinomial(Poisson):
    name = "negative_binomial"


class Gamma(LogLinked):
    name = "gamma"
    default_measures = ("gamma_deviance", "rmse", "mae")
    is_continuous = True
    power = 2


class Tweedie(LogLinked):
    name = "tweedie"
    keys = ("exposure", "power")
    default_measures = ("tweedie_deviance", "rmse", "mae")

    @property
    def power(self) -> float:
        return self.study.power or 0

    def read(self, response: Response, columns: Sequence[Column]) -> Coding:
        if not self.power:
            raise StudyError("The tweedie family needs `power`, between 1 and 2, such as 1.5.")
        return super().read(response, columns)

    def scarce(self, outcomes: Outcomes, rows: Rows) -> tuple[Message, Floats]:
        return say("checks.above_zero"), np.sign(outcomes.observed)

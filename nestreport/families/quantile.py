"""A stated quantile of a number, in place of its mean."""

from collections.abc import Mapping, Sequence

from nestreport.data.table import Column, Floats
from nestreport.errors import StudyError
from nestreport.families.base import Coding, Family
from nestreport.families.target import Target
from nestreport.formula import Response
from nestreport.metrics import numeric
from nestreport.metrics.measure import Measure
from nestreport.metrics.outcomes import Outcomes
from nestreport.words import Text, say


class Quantile(Family):
    name = "quantile"
    keys = ("quantile",)
    default_measures = ("pinball",)

    def read(self, response: Response, columns: Sequence[Column]) -> Coding:
        if not self.study.quantile:
            raise StudyError("The quantile family needs `quantile`, such as 0.5 for the median.")
        return super().read(response, columns)

    def describe(self, response: Response) -> tuple[Text, Text]:
        return response.text, say("quantile.predicted", quantile=self.study.quantile)

    def measures(self) -> list[Measure]:
        return [numeric.pinball(self.study.quantile or 0), numeric.MAE]

    def targets(
        self, outcomes: Outcomes, predicted: Mapping[str, Floats], exposure: Floats | None
    ) -> list[Target]:
        """None: a quantile is not meant to agree with the mean."""
        return []

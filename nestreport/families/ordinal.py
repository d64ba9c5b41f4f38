"""One of several classes, from lowest to highest."""

from collections.abc import Sequence

import numpy as np

from nestreport.data.table import Column, Floats, Rows
from nestreport.errors import listing
from nestreport.families.base import Coding, Family, Side, Size
from nestreport.families.multinomial import Multinomial
from nestreport.families.reading import miscoded
from nestreport.formula import Response
from nestreport.metrics.outcomes import Outcomes
from nestreport.words import Message, say


class Ordinal(Multinomial):
    name = "ordinal"
    is_ordered = True

    def read(self, response: Response, columns: Sequence[Column]) -> Coding:
        if not self.study.levels and columns[0].kind == "label":
            labels = listing(columns[0].codes()[1])
            raise miscoded(f"The ordinal family needs `levels`: {labels}, from lowest to highest.")
        return super().read(response, columns)

    def scarce(self, outcomes: Outcomes, rows: Rows) -> tuple[Message, Floats]:
        commonest = np.bincount(outcomes.observed[rows].astype(np.intp)).argmax()
        return say("checks.outside_commonest"), 1.0 * (outcomes.observed != commonest)

    def sides(self, outcomes: Outcomes, rows: Rows) -> list[Side]:
        return Family.sides(self, outcomes, rows)

    def size(self, width: int, intercept: bool) -> Size:
        return Size(width, len(self.classes) - 1)

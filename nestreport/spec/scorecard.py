"""How a probability of the event becomes a score, and a rating."""

import math
from typing import Annotated

from pydantic import BeforeValidator, Field, field_validator

from nestreport.spec.base import Real, Spec, plain


class Scorecard(Spec):
    """The `[scorecard]` table. A higher score means a lower risk."""

    base_score: Real = 600
    base_odds: Real = Field(default=50, gt=0)  # non-events to each event, at the base score
    points_to_double: Real = Field(default=20, gt=0)  # the odds
    # The probabilities at which one rating band ends and the next begins.
    bands: Annotated[list[Annotated[Real, Field(gt=0, lt=1)]], BeforeValidator(plain)] = Field(
        default=[], max_length=100
    )

    @field_validator("bands")
    @classmethod
    def _rising(cls, bands: list[float]) -> list[float]:
        if bands != sorted(set(bands)):
            raise ValueError("should be probabilities that rise, such as [0.01, 0.05, 0.2]")
        return bands

    @property
    def factor(self) -> float:
        """The points that one unit of the event's log odds takes away."""
        return self.points_to_double / math.log(2)

    def score(self, log_odds: float) -> float:
        return self.base_score - self.factor * (log_odds + math.log(self.base_odds))

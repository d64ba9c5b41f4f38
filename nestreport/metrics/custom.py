"""The user's own measure."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nestreport.data.table import Floats
from nestreport.errors import MissingCodeError, StudyError
from nestreport.metrics.measure import Measure
from nestreport.metrics.outcomes import Outcomes


@dataclass(frozen=True, kw_only=True)
class CustomMeasure(Measure):
    function: Callable[..., float] | None
    weighted: bool
    bounds: tuple[float, float] = (-math.inf, math.inf)

    def score(self, outcomes: Outcomes, predicted: Floats) -> Floats:
        if self.function is None:
            raise MissingCodeError(
                f"The measure `{self.name}` is your own code. Run the study from Python with it."
            )
        observed = outcomes.observed
        if "status" in outcomes.extra:
            observed = np.column_stack([observed, outcomes.extra["status"]])
        weights = {"sample_weight": outcomes.weight.copy()} if self.weighted else {}
        scores = np.full(len(predicted), np.nan)
        for position, one in enumerate(predicted):
            if np.isfinite(one).all():
                try:
                    scores[position] = self.function(observed.copy(), one.copy(), **weights)
                except Exception as error:
                    call = f"observed, predicted{', sample_weight=…' if weights else ''}"
                    raise StudyError(
                        f"Your measure `{self.name}` failed: {error!r}. It is called as "
                        f"function({call}) and must return one number."
                    ) from error
        return scores

"""Observed responses, with everything else that scoring them needs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nestreport.data.table import Floats


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Responses, with one entry a row.

    Args:
        observed: A number, a proportion of events, a class's position, or a follow-up time.
        weight: Includes binomial trials.
        extra: A survival `status`, binomial `trials`, and what measures learn from training rows,
            under the column names of predictions.csv.

    Examples:
        >>> outcomes = extend.Outcomes(observed=np.array([1.0, 4.0]), weight=np.array([3.0, 1.0]))
        >>> outcomes[1:].observed.tolist()
        [4.0]
    """

    observed: Floats
    weight: Floats
    extra: dict[str, Floats] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.observed)

    def __getitem__(self, rows: NDArray[Any] | slice) -> "Outcomes":
        extra = {name: values[rows] for name, values in self.extra.items()}
        return Outcomes(self.observed[rows], self.weight[rows], extra)

    @staticmethod
    def join(parts: Sequence["Outcomes"]) -> "Outcomes":
        return Outcomes(
            np.concatenate([part.observed for part in parts]),
            np.concatenate([part.weight for part in parts]),
            {name: np.concatenate([part.extra[name] for part in parts]) for name in parts[0].extra},
        )

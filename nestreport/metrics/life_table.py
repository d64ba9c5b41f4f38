"""The Kaplan–Meier estimate or, where follow-up can end in several ways, Aalen–Johansen's."""

import numpy as np
from numpy.typing import NDArray

from nestreport.data.table import Floats


class LifeTable:
    """Rows that have not `ended` at their `time` are censored there, after those that have."""

    def __init__(self, time: Floats, ended: NDArray[np.bool_], weight: Floats) -> None:
        self.times, self.position = np.unique(time, return_inverse=True)
        self.ended, self.weight = ended, weight
        self.at_risk = np.bincount(self.position, weight)[::-1].cumsum()[::-1]
        self.hazard = self._rate(ended)
        self.surviving_before = np.append(1, np.cumprod(1 - self.hazard[:-1]))

    def _rate(self, flags: Floats | NDArray[np.bool_]) -> Floats:
        return np.asarray(np.bincount(self.position, self.weight * flags) / self.at_risk)

    def masses(self) -> Floats:
        """The probability put on each row. Where the last is censored, they sum to less than 1."""
        each = (self.surviving_before / self.at_risk)[self.position]
        return np.asarray(self.ended * self.weight * each)

    def incidence(self, event: Floats) -> Floats:
        """By each of `times`, the risk of ending as the rows with `event` did."""
        return np.cumsum(self.surviving_before * self._rate(event))

    def influence(self, event: Floats) -> Floats:
        """Each row's pull on the last incidence. The squares sum to Greenwood's variance."""
        risk, staying = self.incidence(event), 1 - self.hazard
        to_come = np.divide(risk[-1] - risk, staying, out=np.zeros(len(risk)), where=staying > 0)
        own = self.surviving_before[self.position] * event - to_come[self.position] * self.ended
        expected = self.surviving_before * self._rate(event) - to_come * self.hazard
        pull = own / self.at_risk[self.position] - np.cumsum(expected / self.at_risk)[self.position]
        return np.asarray(self.weight * pull)

    def staying_followed(self, until: Floats) -> Floats:
        """The probability of not being censored before each of these times."""
        censored = self._rate(~self.ended)
        share = np.divide(
            censored, 1 - self.hazard, out=np.zeros(len(censored)), where=censored > 0
        )
        return np.append(1, np.cumprod(1 - share))[np.searchsorted(self.times, until)]

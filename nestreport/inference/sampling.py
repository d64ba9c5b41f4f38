"""Standard errors that respect what is independent in a study: rows, groups or periods.

Every statistic arrives as influence values, so one set of rules serves them all.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, stdtr, stdtrit

from nestreport.data.table import Floats, Rows
from nestreport.metrics.measure import Influence as Influence
from nestreport.record.base import Interval
from nestreport.words import Message, say

FEWEST_UNITS = 3
# These three were chosen by the simulation in docs/coverage.md.
FEWEST_COSINES = 6
WIDENING = 2.5
FITTING_NOISE = 3.5
ROUNDING = 1e-10
UNBOUNDED = (-math.inf, math.inf)
Numbers = float | Floats


class Spread(NamedTuple):
    """A standard error, and the degrees of freedom of its t distribution."""

    se: float
    df: float

    def is_zero(self, beside: float) -> bool:
        return not self.se > ROUNDING * abs(beside)

    def widened(self, share: float) -> "Spread":
        """With this share of the variance added to it."""
        return Spread(self.se * math.sqrt(1 + share), self.df)

    def p_value(self, value: float) -> float:
        return float(2 * stdtr(self.df, -abs(value) / self.se))

    def limits(
        self, value: float, confidence: float, bounds: tuple[float, float] = UNBOUNDED
    ) -> tuple[float, float]:
        lower, upper = limits_of(value, self.se, self.df, confidence, bounds).tolist()
        return lower, upper


@np.errstate(all="ignore")
def limits_of(
    value: Numbers,
    se: Numbers,
    df: Numbers,
    confidence: float,
    bounds: tuple[float, float] = UNBOUNDED,
) -> Floats:
    """Symmetric on the scale that sends the bounds to infinity: plain, log or logit."""
    margins: Floats = np.array([-se, se]) * stdtrit(df, (1 + confidence) / 2)
    low, high = bounds
    if math.isfinite(low) and math.isfinite(high):
        share = (value - low) / (high - low)
        ends: Floats = expit(logit(share) + margins / ((value - low) * (1 - share)))
        return low + (high - low) * ends
    if math.isfinite(low) or math.isfinite(high):
        bound = low if math.isfinite(low) else high
        return bound + (value - bound) * np.exp(margins / (value - bound))
    return value + margins


class Units(NamedTuple):
    """Each entry's position among the distinct `codes`, which are in order."""

    of_entry: Rows
    codes: Rows

    @classmethod
    def of(cls, codes: Rows) -> "Units":
        low = codes.min()
        if codes.max() - low > 20 * len(codes):  # sorting a few beats counting over a wide range
            distinct, positions = np.unique(codes, return_inverse=True)
            return cls(positions, distinct)
        shifted = codes - low
        present = np.bincount(shifted) > 0
        return cls((present.cumsum() - 1)[shifted], present.nonzero()[0] + low)

    def totals(self, influence: Influence) -> Floats:
        """One for each unit that bears on the statistic."""
        totals, leverage = (np.asarray(np.bincount(self.of_entry, x), float) for x in influence)
        if not leverage.all():
            totals, leverage = totals[leverage > 0], leverage[leverage > 0]
        return jackknifed(totals, leverage)


# In these three the units lie along the last axis, so that one call serves many statistics.
def jackknifed(totals: Floats, leverage: Floats) -> Floats:
    """A unit with much of the weight draws the statistic to itself, and so hides its own error."""
    n = totals.shape[-1]
    scaled: Floats = totals * (1 - 1 / n) / np.maximum(1 - leverage, ROUNDING)
    scaled -= scaled.sum(axis=-1, keepdims=True) / n
    return scaled


@np.errstate(all="ignore")
def sandwiches(totals: Floats) -> tuple[Floats, Floats]:
    """Units that hold much of the estimate leave fewer degrees of freedom."""
    n, largest = totals.shape[-1], np.abs(totals).max(axis=-1)
    squares = np.square(totals / largest[..., None])
    second, fourth = squares.sum(axis=-1), np.vecdot(squares, squares)
    df = 2 / np.fmax(fourth / second**2 - 1 / n, np.divide(2, n - 1))
    return np.fmax(largest * np.sqrt(second * n / (n - 1)), 0), df  # 0 in place of NaN


def cosines(totals: Floats) -> tuple[Floats, int]:
    """The equal-weighted cosine estimate, from the series' slowest waves."""
    from scipy.fft import dct  # a slow import, which only studies in time need

    n = totals.shape[-1]
    df = min(max(int(0.4 * n ** (2 / 3) + ROUNDING), FEWEST_COSINES), n - 1)
    waves = dct(totals, norm="ortho")[..., 1 : df + 1]
    return np.sqrt(n * np.vecdot(waves, waves) / df), df


def independent(totals: Floats) -> Spread:
    return Spread(*map(float, sandwiches(totals)))


def cosine(totals: Floats) -> Spread:
    se, df = cosines(totals)
    return Spread(float(se), df)


def two_way(first: Numbers, second: Numbers, cells: Numbers) -> Floats:
    """What is peculiar to one group in one period is in both standard errors, and counts once."""
    variances = np.array([first, second, cells]) ** 2
    return np.asarray(np.sqrt(variances[0] + variances[1] - variances.min(axis=0)))


def diebold_mariano(totals: Floats, horizon: int) -> Spread | None:
    """With the Harvey–Leybourne–Newbold correction; None where the series cannot support it."""
    n = len(totals)
    if horizon > max(n / 4, 1):
        return None
    variance = totals @ totals + 2 * sum(totals[k:] @ totals[:-k] for k in range(1, horizon))
    correction = (n - horizon) * (n - horizon + 1) / n**2
    return Spread(math.sqrt(variance / correction), n - 1) if variance > 0 else None


def corrected_t(scores: Floats, test_to_train: float) -> Spread:
    """Nadeau and Bengio's, from the folds' scores."""
    variance = float(scores.var(ddof=1)) * (1 / len(scores) + test_to_train)
    return Spread(math.sqrt(variance), len(scores) - 1)


@dataclass(frozen=True, eq=False)
class Sampling:
    """Each entry's row, and its group and period where those are sampled too."""

    rows: Rows
    groups: Rows | None = None
    periods: Rows | None = None
    reuse: float = 0.0  # rows scored for each training row; 0 where the fitted model is given
    merged: Mapping[str, int] = field(default_factory=dict)  # how many units became these, if so

    def __getitem__(self, entries: Rows) -> "Sampling":
        groups, periods = (c if c is None else c[entries] for c in (self.groups, self.periods))
        return Sampling(self.rows[entries], groups, periods, self.reuse)

    @cached_property
    def units(self) -> dict[str, Units]:
        named = {"group": self.groups, "period": self.periods}
        found = {name: Units.of(codes) for name, codes in named.items() if codes is not None}
        return found or {"row": Units.of(self.rows)}

    @cached_property
    def cells(self) -> Units:
        """The units or, where there are two kinds, each group in each period."""
        if len(self.units) == 1:
            return next(iter(self.units.values()))
        groups, periods = self.units.values()
        return Units.of(groups.of_entry * len(periods.codes) + periods.of_entry)

    @property
    def distinct_rows(self) -> int:
        return int(np.count_nonzero(np.bincount(self.rows)))

    @property
    def unit(self) -> str:
        return " and ".join(self.units)

    def spread(self, influence: Influence, *, relative: bool = False) -> Spread | Message:
        """Or why there is none. A `relative` statistic sets predictions against others."""
        parts = []
        for name, units in self.units.items():
            if (n := len(totals := units.totals(influence))) < FEWEST_UNITS:
                return say("estimates.few_units", unit=name, count=n, fewest=FEWEST_UNITS)
            spread = cosine(totals) if name == "period" else independent(totals)
            parts.append(spread.widened(self.widening(name, self.merged.get(name, n), relative)))
        if len(parts) == 1:
            return parts[0]
        se = two_way(parts[0].se, parts[1].se, independent(self.cells.totals(influence)).se)
        return Spread(float(se), min(part.df for part in parts))

    def widening(self, unit: str, count: int, relative: bool) -> float:
        """Allow for each unit's effect on the others' losses, through the fits that it trains.

        That effect fades as the units grow in number. It matters more in a relative statistic,
        from which the outcome's own noise partly cancels. Over time, allow instead for the losses
        of a few periods being skewed, which they seldom show.
        """
        if unit == "period":
            return min(WIDENING / math.sqrt(count), 1)
        return min((1 + relative) * WIDENING / math.sqrt(count), 1) * self.reuse

    def interval(
        self,
        value: float,
        influence: Influence,
        confidence: float,
        bounds: tuple[float, float] = UNBOUNDED,
        *,
        relative: bool = False,
    ) -> Interval:
        """Without limits where the data cannot support them."""
        if not bounds[0] < value < bounds[1]:
            return Interval(value=value)
        spread = self.spread(influence, relative=relative)
        if isinstance(spread, Message) or spread.is_zero(value):
            return Interval(value=value)
        lower, upper = spread.limits(value, confidence, bounds)
        return Interval(value=value, lower=lower, upper=upper)

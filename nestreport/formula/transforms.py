"""Transforms with parameters learned from a training set: scaling, polynomials and intervals."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from nestreport.data.table import Column, Floats
from nestreport.errors import FitError, counted
from nestreport.formula.rowwise import interval_codes, interval_names, renamed

Parameters = dict[str, list[float]]
ROUNDING = 1e-14  # values this close, for their size, are one value: 0.1 + 0.2 and 0.3


SPREADS = ("sd", "var", "IQR")


class Quantile(NamedTuple):
    share: float


Point = float | Quantile  # a knot or a break: fixed, or placed by each training set


def quantiles(ordered: Floats, shares: Floats) -> list[float]:
    """R's default quantiles of sorted values, rounded as R does: the last bit decides ties."""
    places = 1 + (len(ordered) - 1) * shares
    below = ordered[places.astype(np.intp) - 1]
    above = ordered[np.ceil(places).astype(np.intp) - 1]
    between = (1 - places % 1) * below + (places % 1) * above
    return list(np.where(below == above, below, between).tolist())


def placed(points: Sequence[Point], ordered: Floats) -> list[float]:
    shares = np.array([point.share for point in points if isinstance(point, Quantile)])
    fixed = [point for point in points if not isinstance(point, Quantile)]
    return sorted(fixed + quantiles(ordered, shares))


class Transform(ABC):
    """The settings of one call. What it learns is plain data, kept apart from it."""

    learns: ClassVar[str]  # a macro in text/learned.j2
    is_basis: ClassVar[bool] = True
    takes_basis: ClassVar[bool] = False
    is_smooth: ClassVar[bool] = False  # needs a learner that penalizes it

    @property
    def is_given(self) -> bool:
        """Whether the call fixes all that its columns depend on."""
        return False

    @abstractmethod
    def learn(self, ordered: Floats) -> Parameters:
        """Learn from the sorted training values, or raise a FitError that says what is needed."""

    @abstractmethod
    def apply(self, x: Floats, learned: Parameters) -> Column: ...

    @abstractmethod
    def accepts(self, learned: Parameters) -> bool:
        """Whether stored parameters have the shape that `learn` gives them."""

    def width(self, learned: Parameters | None = None) -> int:
        """Count the columns or intervals; before learning, as many as were asked for."""
        return 1


def are_numbers(points: tuple[Point, ...] | None) -> bool:
    return points is not None and not any(isinstance(point, Quantile) for point in points)


def has_sizes(learned: Parameters, sizes: dict[str, int]) -> bool:
    return {name: len(values) for name, values in learned.items()} == sizes


def require_distinct(ordered: Floats, needed: int) -> None:
    found = 1 + int(np.count_nonzero(np.diff(ordered) > ROUNDING * np.abs(ordered[1:])))
    if found < needed:
        raise FitError(f"it needs {needed} distinct values and has {counted(found, 'value')}")


@dataclass(frozen=True)
class Scale(Transform):
    learns = "scales"
    is_basis = False
    centre: float | None  # None where learned
    scale: float | None
    ddof: int

    @property
    def is_given(self) -> bool:
        return self.centre is not None and self.scale is not None

    def learn(self, ordered: Floats) -> Parameters:
        mean = ordered[0] if ordered[0] == ordered[-1] else ordered.mean()
        centre = float(mean) if self.centre is None else self.centre
        spread = np.sqrt(np.square(ordered - centre).sum() / max(len(ordered) - self.ddof, 1))
        return {"centre": [centre], "scale": [self.scale or float(spread) or 1.0]}

    def apply(self, x: Floats, learned: Parameters) -> Column:
        centre = learned["centre"][0]
        distance = np.where(np.abs(x - centre) <= ROUNDING * abs(centre), 0, x - centre)
        return Column("number", distance / learned["scale"][0])

    def accepts(self, learned: Parameters) -> bool:
        return has_sizes(learned, {"centre": 1, "scale": 1})


@dataclass(frozen=True)
class Summary(Transform):
    """One number from the training rows, the same in every row."""

    learns = "summaries"
    is_basis = False
    name: str
    share: float | None = None  # if it is a quantile

    def learn(self, ordered: Floats) -> Parameters:
        if self.share is not None:
            value = quantiles(ordered, np.array([self.share]))[0]
        elif self.name == "IQR":
            value = np.ptp(quantiles(ordered, np.array([0.25, 0.75])))
        else:
            centre, scale = (one for (one,) in Scale(None, None, 1).learn(ordered).values())
            scale *= bool(ordered[0] != ordered[-1])
            value = {"mean": centre, "sd": scale, "var": scale * scale}[self.name]
        return {self.name: [float(value)]}

    def apply(self, x: Floats, learned: Parameters) -> Column:
        return Column("number", np.full(len(x), learned[self.name][0]))

    def accepts(self, learned: Parameters) -> bool:
        return has_sizes(learned, {self.name: 1})


@dataclass(frozen=True)
class Poly(Transform):
    """R's orthonormal polynomials, by their three-term recurrence."""

    learns = "polynomials"
    degree: int

    def learn(self, ordered: Floats) -> Parameters:
        require_distinct(ordered, self.degree + 1)
        centres, norms = [], [len(ordered) ** 0.5]
        previous, current = np.zeros(len(ordered)), np.full(len(ordered), 1 / norms[0])
        for _ in range(self.degree):
            centres.append(float((ordered * current * current).sum()))
            following = (ordered - centres[-1]) * current - norms[-1] * previous
            norms.append(float(np.sqrt(np.square(following).sum())))
            previous, current = current, following / norms[-1]
        return {"centres": centres, "norms": norms}

    def apply(self, x: Floats, learned: Parameters) -> Column:
        norms = np.array(learned["norms"])
        basis = np.empty((len(x), self.degree))
        previous, current = np.zeros(len(x)), np.ones(len(x)) / norms[0]
        for j, centre in enumerate(learned["centres"]):
            following = (x - centre) * current - norms[j] * previous
            previous, current = current, following / norms[j + 1]
            basis[:, j] = current
        return Column("number", basis)

    def accepts(self, learned: Parameters) -> bool:
        return has_sizes(learned, {"centres": self.degree, "norms": self.degree + 1})

    def width(self, learned: Parameters | None = None) -> int:
        return self.degree


@dataclass(frozen=True)
class EqualIntervals(Transform):
    """`cut(x, n)`. A value beyond the training range joins the nearest interval."""

    learns = "cut_points"
    is_basis = False
    count: int
    right: bool
    closed: bool
    digits: int
    labels: tuple[str, ...] | None

    def learn(self, ordered: Floats) -> Parameters:
        require_distinct(ordered, 2)
        breaks = np.linspace(ordered[0], ordered[-1], self.count + 1)
        breaks[[0, -1]] += np.array([-1, 1]) * (ordered[-1] - ordered[0]) / 1000
        return {"breaks": breaks.tolist()}

    def apply(self, x: Floats, learned: Parameters) -> Column:
        breaks = learned["breaks"]
        names = self.labels or interval_names(breaks, self.right, self.closed, self.digits)
        return renamed(interval_codes(x, breaks, self.right), names)

    def accepts(self, learned: Parameters) -> bool:
        return has_sizes(learned, {"breaks": self.count + 1})

    def width(self, learned: Parameters | None = None) -> int:
        return self.count


@dataclass(frozen=True)
class QuantileIntervals(EqualIntervals):
    """`cut` at quantiles. Breaks that tie are one, and only a fixed one can leave a value out."""

    points: tuple[Point, ...]

    def learn(self, ordered: Floats) -> Parameters:
        breaks = sorted(set(placed(self.points, ordered)))
        if len(breaks) < (len(self.points) if self.labels else 2):
            raise FitError("ties leave it too few distinct breaks")
        return {"breaks": [point for point in breaks if np.isfinite(point)]}

    def apply(self, x: Floats, learned: Parameters) -> Column:
        breaks = sorted([*learned["breaks"], *{-np.inf, np.inf} & {*self.points}])
        low, high = breaks[0], breaks[-1]
        outside = ((x < low) & (low in self.points)) | ((x > high) & (high in self.points))
        return super().apply(np.where(outside, np.nan, x), {"breaks": breaks})

    def accepts(self, learned: Parameters) -> bool:
        count = len(learned.get("breaks", ())) + len({-np.inf, np.inf} & {*self.points})
        return (self.count if self.labels else 1) < count <= self.count + 1

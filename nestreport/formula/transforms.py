"""Transforms with parameters learned from a training set: scaling, polynomials and intervals."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from nestreport.data.table import Column, Floats
from nestreport.errors import FitError, counted
from nestreport.formula.rowwise import interval_codes, interval_names, renamed

Parameters = dict[str, list[float]]
ROUNDING = 1e-14  # values this close, for their size, are one value: 0.1 + 0.2 and 0.3


class Transform(ABC):
    """The settings of one call. What it learns is plain data, kept apart from it."""

    learns: ClassVar[str]  # a macro in text/learned.j2
    is_basis: ClassVar[bool] = True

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

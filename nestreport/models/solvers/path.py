"""What a solver is asked for, and what it returns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Positions = NDArray[np.intp]

EPSILON = float(np.finfo(float).eps)


class Penalty(NamedTuple):
    """amount × (l1_ratio ‖β‖₁ + (1 − l1_ratio) ‖β‖² / 2), on standardized columns.

    A `relative` amount is a fraction of the smallest one that zeroes every penalized coefficient,
    and needs an `l1_ratio` above 0.
    """

    amount: float = 0.0
    l1_ratio: float = 0.0
    relative: bool = False


@dataclass(frozen=True)
class Path:
    """One solution for each penalty, on the scale of the columns as given."""

    origin: Floats  # subtracted from each row first, so that columns near 1e9 lose no digits
    intercepts: Floats  # the linear predictor at `origin`
    coefficients: Floats  # penalties × columns
    penalties: Floats  # absolute
    converged: Flags  # the optimality check passed; if not, the coefficients are NaN
    separated: Flags  # the unpenalized terms have no finite optimum; predictions are usable
    dropped: Flags  # penalties × columns: constant, or unpenalized and dependent on earlier ones

    def predict(self, x: Floats) -> Floats:
        """Return the linear predictor, without any offset, as penalties × rows."""
        linear: Floats = self.coefficients @ (x - self.origin).T
        linear += self.intercepts[:, None]
        return linear

    @classmethod
    def blank(cls, origin: Floats, count: int) -> Self:
        """Return `count` solutions for a solver to fill in."""
        shape = (count, len(origin))
        return cls(
            origin,
            intercepts=np.zeros(count),
            coefficients=np.zeros(shape),
            penalties=np.zeros(count),
            converged=np.ones(count, bool),
            separated=np.zeros(count, bool),
            dropped=np.zeros(shape, bool),
        )


class Leg(NamedTuple):
    """Penalties that differ only in amount, largest first, so that each warm-starts the next."""

    positions: Positions
    amounts: Floats
    l1_ratio: float
    relative: bool

    def absolute(self, steepest: float) -> Floats:
        """Return the amounts, given the largest gradient when penalized coefficients are zero."""
        return self.amounts * (steepest / self.l1_ratio if self.relative else 1.0)


def legs(
    penalties: Sequence[Penalty], unpenalized: Flags | None, columns: int
) -> Iterator[tuple[Leg, Flags]]:
    """Group penalties into legs, each with the columns that it leaves unpenalized."""
    for leg in _grouped(tuple(penalties)):
        if unpenalized is None or not leg.amounts[0]:
            yield leg, np.full(columns, not leg.amounts[0])
        else:
            yield leg, unpenalized


@lru_cache(maxsize=16)  # every training set asks for the same ones
def _grouped(penalties: tuple[Penalty, ...]) -> list[Leg]:
    groups: dict[tuple[float, bool] | None, list[int]] = {}
    for position, (amount, l1_ratio, relative) in sorted(
        enumerate(penalties), key=lambda pair: -pair[1].amount
    ):
        groups.setdefault((l1_ratio, relative) if amount else None, []).append(position)
    amounts = np.array([penalty.amount for penalty in penalties], dtype=float)
    return [Leg(np.array(at), amounts[at], *(kind or (0.0, False))) for kind, at in groups.items()]


def accuracy(strength: float) -> float:
    """Return the relative gradient accepted as zero under a penalty of this relative strength.

    The weaker the penalty, the flatter the objective can be, and the less a small gradient proves.
    """
    return min(max(1e-5 * strength, 1e-12), 1e-8)

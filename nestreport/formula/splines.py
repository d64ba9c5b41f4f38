"""The spline bases of R and patsy, with their knots and their extrapolation."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from nestreport.data.table import Column, Floats
from nestreport.errors import FitError
from nestreport.formula.transforms import (
    Parameters,
    Point,
    Transform,
    are_numbers,
    has_sizes,
    placed,
    quantiles,
)

RANGE = "training range"


@dataclass(frozen=True)
class BSpline(Transform):
    learns = "knots"
    n_knots: int  # interior ones
    knots: tuple[Point, ...] | None
    boundary: tuple[Point, ...] | None
    degree: int
    intercept: bool

    @property
    def is_given(self) -> bool:
        return are_numbers(self.boundary) and (not self.n_knots or are_numbers(self.knots))

    def learn(self, ordered: Floats) -> Parameters:
        span = [float(ordered[0]), float(ordered[-1])]
        low, high = placed(self.boundary, ordered) if self.boundary else span
        inside = ordered[np.searchsorted(ordered, low) : np.searchsorted(ordered, high, "right")]
        if low == high or not len(inside):
            raise FitError("it needs 2 distinct values within its boundary knots")
        shares = np.arange(1, self.n_knots + 1, dtype=np.float64) * (1 / (self.n_knots + 1))
        knots = placed(self.knots, ordered) if self.knots else quantiles(inside, shares)
        return {"knots": knots, "boundary knots": [low, high], RANGE: span}

    def accepts(self, learned: Parameters) -> bool:
        if not has_sizes(learned, {"knots": self.n_knots, "boundary knots": 2, RANGE: 2}):
            return False
        low, high = learned["boundary knots"]
        return low < high and learned["knots"] == sorted(learned["knots"])

    def width(self, learned: Parameters | None = None) -> int:
        return self.n_knots + self.degree + self.intercept

    def apply(self, x: Floats, learned: Parameters) -> Column:
        from scipy.interpolate import BSpline as Curves

        low, high = learned["boundary knots"]
        # A knot on or beyond a boundary only adds a B-spline that is zero between the boundaries.
        inner = [knot for knot in learned["knots"] if low < knot < high]
        first, order = sum(knot <= low for knot in learned["knots"]), self.degree + 1
        columns = np.eye(len(inner) + order, self.width(), first - (not self.intercept))
        knots = np.array([*[low] * order, *inner, *[high] * order])
        basis = Curves.construct_fast(knots, columns, self.degree)(x)
        if learned["knots"][-self.degree - 1 :] == [high] * (self.degree + 1):
            # With so many knots tied at the top, R gives that value a column of its own.
            basis[x == high] = np.eye(self.width())[-self.degree - 1]
        return Column("number", basis)


class NaturalSpline(BSpline):
    """Cubic B-splines combined to have no curvature at the boundary, and straight beyond it."""

    def learn(self, ordered: Floats) -> Parameters:
        learned = super().learn(ordered)
        high = learned["boundary knots"][1]
        if any(knot >= high for knot in learned["knots"]):  # R cannot fit this either
            raise FitError(
                f"a knot reaches the upper boundary, {high:g}; use a smaller `df`, or give "
                "`knots` and `Boundary.knots`"
            )
        return learned

    def width(self, learned: Parameters | None = None) -> int:
        return super().width() - 2

    def apply(self, x: Floats, learned: Parameters) -> Column:
        low, high = learned["boundary knots"]
        starts, powers = _natural_pieces(tuple(learned["knots"]), low, high, self.intercept)
        passed = (x >= starts[1:, None]).view(np.uint8)  # far quicker than a binary search
        piece = passed.sum(axis=0, dtype=np.min_scalar_type(len(starts))).astype(np.intp)
        distance, basis = x - starts.take(piece), powers[3].take(piece, axis=1, mode="clip")
        for coefficients in powers[2::-1]:  # Horner's rule
            basis *= distance
            basis += coefficients.take(piece, axis=1, mode="clip")
        return Column("number", basis.T)


@lru_cache(maxsize=8)  # the same knots serve a fold's training rows, then its test rows
def _natural_pieces(
    knots: tuple[float, ...], low: float, high: float, intercept: bool
) -> tuple[Floats, Floats]:
    """Where each polynomial piece is measured from, and its powers × columns × pieces."""
    starts = np.array([low, low, *(knot for knot in knots if knot > low), high])
    padded = np.array([*[low] * 4, *(max(knot, low) for knot in knots), *[high] * 4])
    powers = _cubic_pieces(padded, starts)[:, int(not intercept) :]
    rotation = _null_space(powers[2].take([0, -1], axis=1).T)
    powers[2:, :, 0] = powers[2:, :, -1] = 0  # the straight lines beyond the boundaries
    return starts, rotation.T @ powers


def _cubic_pieces(knots: Floats, starts: Floats) -> Floats:
    """Run the Cox–de Boor recursion on polynomials in the distance from each start."""
    powers, ahead = np.zeros((4, len(knots) - 1, len(starts))), knots[:, None] - starts
    powers[0, knots[:-4].searchsorted(starts, "right") - 1, np.arange(len(starts))] = 1
    for degree in (1, 2, 3):
        spans = knots[degree:] - knots[:-degree]
        powers /= (spans + (spans == 0))[:, None]  # a B-spline without a span is zero anyway
        rising, falling = powers[:, :-1], powers[:, 1:]
        powers = ahead[degree + 1 :] * falling - ahead[: -degree - 1] * rising
        powers[1:] += (rising - falling)[:-1]
    return powers


def _null_space(constraints: Floats) -> Floats:
    """Find it by Householder reflections, whose signs are R's and decide the columns of `ns`."""
    from scipy.linalg import lapack

    count, size = constraints.shape
    reflectors = np.zeros((size, size), order="F")
    reflectors[:, :count], factors, *_ = lapack.dgeqrf(constraints.T + 0.0)  # no negative zeros
    return np.asarray(lapack.dorgqr(reflectors, factors)[0][:, count:])


def _knot_values(x: Floats, learned: Parameters, cyclic: bool) -> Floats:
    """The cubic splines that are each 1 at one knot, and 0 at the others."""
    from scipy.interpolate import CubicSpline  # patsy's own fail without an inner knot

    low, high = learned["boundary knots"]
    knots = [low, *learned["knots"], high]
    if cyclic:
        heights = np.eye(len(knots) - 1)[[*range(len(knots) - 1), 0]]
        return np.asarray(CubicSpline(knots, heights, bc_type="periodic")(x))
    curves, inside = (
        CubicSpline(knots, np.eye(len(knots)), bc_type="natural"),
        np.clip(x, low, high),
    )
    return np.asarray(curves(inside) + curves(inside, 1) * (x - inside)[:, None])


def _require_apart(learned: Parameters) -> Parameters:
    low, high = learned["boundary knots"]
    if not (np.diff([low, *learned["knots"], high]) > 0).all():
        raise FitError("its knots must differ and lie between its bounds; use fewer")
    return learned


class KnotValues(NaturalSpline):
    """survival's `nsk`: a natural spline whose coefficients are its values at the knots."""

    def learn(self, ordered: Floats) -> Parameters:
        return _require_apart(super().learn(ordered))

    def apply(self, x: Floats, learned: Parameters) -> Column:
        return Column("number", _knot_values(x, learned, False)[:, int(not self.intercept) :])


@dataclass(frozen=True)
class Cardinal(Transform):
    """patsy's `cr` and `cc`, whose knots are at quantiles of the distinct values."""

    learns = "knots"
    n_knots: int  # interior ones
    knots: tuple[Point, ...] | None
    boundary: tuple[Point, ...]
    cyclic: bool

    @property
    def is_given(self) -> bool:
        return are_numbers(self.boundary) and (not self.n_knots or are_numbers(self.knots))

    def learn(self, ordered: Floats) -> Parameters:
        low, high = placed(self.boundary, ordered)
        knots = tuple(placed(self.knots, ordered)) if self.knots else None
        learned = BSpline(self.n_knots, knots, (low, high), 3, True).learn(np.unique(ordered))
        return _require_apart(learned | {RANGE: [] if self.cyclic else learned[RANGE]})

    def apply(self, x: Floats, learned: Parameters) -> Column:
        return Column("number", _knot_values(x, learned, self.cyclic))

    def accepts(self, learned: Parameters) -> bool:
        sizes = {"knots": self.n_knots, "boundary knots": 2, RANGE: 2 * (not self.cyclic)}
        return has_sizes(learned, sizes)

    def width(self, learned: Parameters | None = None) -> int:
        return self.n_knots + 2 - self.cyclic


@dataclass(frozen=True)
class Centred(Transform):
    """The combinations of a basis that sum to zero over the training rows."""

    learns = "scales"
    takes_basis = True
    columns: int

    def learn(self, ordered: Floats) -> Parameters:
        if ordered.shape[1] != self.columns:
            raise FitError("ties leave a basis too few columns")
        return {"column means": ordered.mean(axis=0).tolist()}

    def apply(self, x: Floats, learned: Parameters) -> Column:
        # Not a matrix product, whose last bit can depend on the number of rows.
        free = _null_space(np.array([learned["column means"]]))
        return Column("number", np.einsum("ij,jk->ik", x, free))

    def accepts(self, learned: Parameters) -> bool:
        return has_sizes(learned, {"column means": self.columns})

    def width(self, learned: Parameters | None = None) -> int:
        return self.columns - 1


@dataclass(frozen=True)
class RestrictedCubic(Transform):
    """Harrell's basis: x, then a truncated cubic for each knot but the last two."""

    learns = "knots"
    n_knots: int
    knots: tuple[Point, ...] | None

    @property
    def is_given(self) -> bool:
        return are_numbers(self.knots)

    def learn(self, ordered: Floats) -> Parameters:
        knots = sorted(
            set(placed(self.knots, ordered) if self.knots else self._default_knots(ordered))
        )
        # Two knots that differ only by rounding would give a column of noise.
        pairs = zip([-np.inf, *knots], knots, strict=False)
        knots = [knot for before, knot in pairs if knot - before > 1e-14 * abs(knot)]
        if len(knots) < 3:
            raise FitError("ties leave it fewer than 3 distinct knots; give the knots")
        return {"knots": knots, RANGE: [float(ordered[0]), float(ordered[-1])]}

    def _default_knots(self, ordered: Floats) -> list[float]:
        if len(ordered) < 6:
            raise FitError("it needs 6 rows")
        distinct, counts = np.unique(ordered, return_counts=True)
        if len(distinct) - 2 <= self.n_knots:
            return list(distinct[1:-1].tolist())
        # A heap of ties at one end, and none inside, puts a knot on the next value in.
        heaped = counts / len(ordered) >= 0.05
        first = [float(distinct[1])] if heaped[0] and not heaped[1:-1].any() else []
        last = [float(distinct[-2])] if heaped[-1] and not heaped[1:-1].any() else []
        rest = ordered[(ordered > max(first or [-np.inf])) & (ordered < min(last or [np.inf]))]
        count = self.n_knots - len(first) - len(last)
        tail = 0.1 if self.n_knots == 3 else 0.05 if self.n_knots <= 6 else 0.025
        knots = quantiles(rest, np.linspace(tail if count > 2 else 0.5, 1 - tail, count))
        if len(set(knots)) < min(count, 3):
            knots = quantiles(rest, np.linspace(tail, 1 - tail, 2 * count))
            if len(set(knots)) < 3:
                return []
        if len(rest) < 100 and count > 1:  # in a small sample, the fifth values from each end
            knots[0] = knots[0] if first else float(rest[4])
            knots[count - 1] = knots[count - 1] if last else float(rest[-5])
        return [*first, *knots, *last]

    def apply(self, x: Floats, learned: Parameters) -> Column:
        knots = np.array(learned["knots"])
        inner, penultimate, last = knots[:-2], knots[-2], knots[-1]
        excess = np.maximum(x[:, None] - knots, 0) / (last - knots[0]) ** (2 / 3)
        cubes = excess * excess * excess
        tails = (penultimate - inner) * cubes[:, -1:] - (last - inner) * cubes[:, -2:-1]
        return Column("number", np.column_stack([x, cubes[:, :-2] + tails / (last - penultimate)]))

    def accepts(self, learned: Parameters) -> bool:
        count = len(learned.get("knots", []))
        return 3 <= count <= 2 * self.n_knots and has_sizes(learned, {"knots": count, RANGE: 2})

    def width(self, learned: Parameters | None = None) -> int:
        return (len(learned["knots"]) if learned else self.n_knots) - 1

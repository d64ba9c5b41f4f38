"""A linear predictor in plain arithmetic, with bases, contrasts and learned values written out."""

import re
from collections.abc import Callable, Iterator
from itertools import groupby, product
from math import floor, log10
from typing import NamedTuple

import numpy as np

from nestreport.data.table import Floats, Rows
from nestreport.formula.expression import Expr
from nestreport.formula.layout import Layout, Part, Product
from nestreport.formula.resolve import is_basis
from nestreport.formula.splines import BSpline, Centred
from nestreport.formula.syntax import quote, spell_name
from nestreport.formula.training import Training
from nestreport.formula.transforms import EqualIntervals, Poly, Scale, Summary

Curve = tuple[str, Callable[[Floats], Floats]]


class UnwritableError(Exception):
    """A term has no form in plain arithmetic."""


class Piece(NamedTuple):
    """A block of columns is the sum, over its pieces, of `values` times `loadings`."""

    text: str  # in R's notation; empty for a constant
    values: Floats
    loadings: Floats


class Writer:
    def __init__(self, training: Training, rows: Rows) -> None:
        self.training, self.rows = training, rows

    def summands(self, layout: Layout, flags: tuple[str, ...], slopes: Floats) -> Iterator[Piece]:
        """`slopes` is columns × predictors, and each piece's loadings are its coefficients."""
        start = 0
        for term in layout.pieces:
            own, start = slopes[start : start + term.width], start + term.width
            if not isinstance(term, Product):
                for at in np.flatnonzero(own.any(axis=1)):
                    yield self.plain(term.variables[at].expr, own[at])
            elif own.any():
                for pieces in product(*map(self.pieces, term.parts)):
                    loadings: Floats = _ONE
                    for piece in pieces:  # the first part varies fastest
                        loadings = np.asarray(np.kron(piece.loadings, loadings), float)
                    text = " * ".join(piece.text for piece in pieces if piece.text)
                    yield Piece(text, np.prod([one.values for one in pieces], 0), loadings @ own)
        for name, own in zip(flags, slopes[start:], strict=True):
            missing = np.isnan(self.training.source.table[name].values[self.rows])
            yield Piece(f"is.na({spell_name(name)})", 1.0 * missing, own)

    def plain(self, expr: Expr, loadings: Floats) -> Piece:
        return Piece(self.operand(expr), self.training.finite(expr, self.rows).values, loadings)

    def operand(self, expr: Expr) -> str:
        """Its text, with numbers for what it learned, and in brackets unless it needs none."""
        text = expr.text
        for part in reversed(list(expr.walk())):
            if part.op not in ("transform", "positions", "woe"):
                continue
            if not isinstance(part.detail, Scale | Summary):
                raise UnwritableError
            learned = {key: one for key, (one,) in self.training.parameters(part).items()}
            if isinstance(part.detail, Scale):
                centred = _less(self.operand(part.args[0]), float(f"{learned['centre']:.12g}"))
                text = text.replace(part.text, f"(({centred}) / {learned['scale']:.12g})")
            else:
                text = text.replace(part.text, f"({learned[part.detail.name]:.15g})")
        bare, nested = re.sub(r'`[^`]*`|"[^"]*"', "x", text), 1
        while nested:
            bare, nested = re.subn(r"\([^()]*\)", "", bare)
        text = text if re.fullmatch(r"[\w.]*", bare) else f"({text})"
        return f"as.numeric({text})" if expr.kind == "date" else text

    def pieces(self, part: Part) -> list[Piece]:
        if not part.levels:
            return self.basis(part.expr) if is_basis(part.expr) else [self.plain(part.expr, _ONE)]
        codes = self.training.codes(part.expr, self.rows)
        coding = part.contrast.matrix(part.levels, part.full)
        return [
            Piece(self.test(part.expr, level), 1.0 * (codes == at), coding[at])
            for at, level in enumerate(part.levels)
            if coding[at].any()
        ]

    def test(self, expr: Expr, level: str) -> str:
        """What is true of the rows that have this level."""
        while expr.op in ("coded", "relevel") or (expr.op == "factor" and not expr.detail):
            expr = expr.args[0]
        if expr.op == "cut":
            return self.between(expr, level, expr.detail[0][1:-1], expr.detail[3], expr.detail[1])
        if isinstance(expr.detail, EqualIntervals):
            learned = self.training.parameters(expr)
            breaks = learned["breaks"]
            inside = np.convolve([breaks[0] - 1, *breaks, breaks[-1] + 1], [0.5, 0.5], "valid")
            found = expr.detail.apply(inside, learned)
            return self.between(
                expr, level, breaks, [*map(found.text, found.values)], expr.detail.right
            )
        text = self.operand(expr._replace(kind="label"))
        if expr.kind == "logical":
            return text if level == "TRUE" else f"(!{text})"
        value = level if expr.kind == "number" else quote(level, '"')
        return f"({text} == {value})"

    def between(
        self, expr: Expr, level: str, breaks: list[float], names: list[str], right: bool
    ) -> str:
        """`names` has the intervals below, between and above the breaks; "NA" is none."""
        x, tests = self.operand(expr.args[0]), []
        known = [at for at, name in enumerate(names) if name != "NA"]
        for name, run in groupby(known, names.__getitem__):
            places = list(run)
            above = [f"{x} {'>' if right else '>='} {_exact(breaks[places[0] - 1])}"]
            below = [f"{x} {'<=' if right else '<'} {_exact([*breaks, 0][places[-1]])}"]
            ends = above * (places[0] > known[0]) + below * (places[-1] < known[-1])
            tests += [" & ".join(ends) or "TRUE"] * (name == level)
        return f"({' | '.join(tests)})"

    def basis(self, expr: Expr) -> list[Piece]:
        """A piecewise polynomial, in truncated powers. Those of a spline are found by a fit."""
        if isinstance(expr.detail, Centred):
            learned = self.training.parameters(expr)
            return [
                one._replace(loadings=expr.detail.apply(one.loadings[None], learned).values[0])
                for one in self.basis(expr.args[0])
            ]
        if expr.op not in ("powers", "hinges", "transform"):
            raise UnwritableError
        x, values, _ = self.plain(expr.args[0], _ONE)
        if expr.op == "transform":
            curves, loadings = self.fitted(expr, x)
        else:
            curves = (
                [_power(x, 0, j) for j in range(1, expr.detail + 1)]
                if expr.op == "powers"
                else [_power(x, 0, 1), *(_hinge(x, knot, 1) for knot in expr.detail)]
            )
            loadings = np.eye(len(curves))
        return [
            Piece(text, f(values), row) for (text, f), row in zip(curves, loadings, strict=True)
        ]

    def fitted(self, expr: Expr, x: str) -> tuple[list[Curve], Floats]:
        kind, learned = expr.detail, self.training.parameters(expr)
        if isinstance(kind, Poly):
            knots = learned["centres"][0] + learned["norms"][1] * np.array([-2.0, 2])
        else:
            knots = np.sort([*learned["knots"], *learned.get("boundary knots", [])])
        span = float(np.ptp(knots))

        def rounded(value: float, digits: int = 6) -> float:
            return round(float(value), digits - 1 - floor(log10(span)))

        if isinstance(kind, Poly) or type(kind) is BSpline:
            origin, inner = rounded(knots.mean(), 2), np.unique(knots[1:-1], return_counts=True)
            curves = [_power(x, origin, j) for j in range(1, kind.degree + 1)] + [
                _hinge(x, rounded(knot), power)
                for knot, ties in zip(*inner, strict=True)
                for power in range(kind.degree, max(kind.degree - ties, 0), -1)
            ]
        else:  # cubic, and straight beyond its outer knots
            curves = [_power(x, 0, 1), *(_hinge(x, rounded(knot), 3) for knot in np.unique(knots))]
        curves.insert(0, ("", np.ones_like))
        ends = np.unique([knots[0] - span / 2, *knots, knots[-1] + span / 2])
        grid = np.linspace(ends[:-1], ends[1:], 2 * len(curves) + 2)[1:-1].ravel()
        wanted = kind.apply(grid, learned).values.reshape(len(grid), -1)
        columns = np.column_stack([f(grid) for _, f in curves])
        sizes = np.abs(columns).max(axis=0)
        found = np.linalg.lstsq(columns / sizes, wanted)[0]
        if np.abs(columns / sizes @ found - wanted).max() > 1e-4 * np.abs(wanted).max():
            raise UnwritableError  # as for a cyclic spline
        return curves, found / sizes[:, None]


_ONE = np.ones(1)


def _exact(value: float) -> str:
    return repr(float(value) + 0.0).removesuffix(".0")


def _less(x: str, value: float) -> str:
    return f"{x} {'-' if value > 0 else '+'} {_exact(abs(value))}" if value else x


def _power(x: str, origin: float, power: int) -> Curve:
    text = f"({_less(x, origin)})" if origin else x
    return text + f"^{power}" * (power > 1), lambda values: (values - origin) ** power


def _hinge(x: str, knot: float, power: int) -> Curve:
    text = f"pmax({_less(x, knot)}, 0)" + f"^{power}" * (power > 1)
    return text, lambda values: np.maximum(values - knot, 0) ** power

"""The functions that make several columns: polynomials, splines and their products."""

import math
from collections.abc import Callable

from nestreport.formula.arguments import Arguments, unnamed
from nestreport.formula.expression import Expr
from nestreport.formula.resolve import Resolver, is_basis, width_of
from nestreport.formula.splines import (
    BSpline,
    Cardinal,
    Centred,
    KnotValues,
    NaturalSpline,
    RestrictedCubic,
)
from nestreport.formula.syntax import MisreadError, Node
from nestreport.formula.transforms import Point, Poly, Quantile
from nestreport.spec import limits
from nestreport.words import say

_HIGHEST_SPLINE_DEGREE = 20


def _refuse_wide(node: Node, width: int) -> None:
    if width > limits.BASIS_COLUMNS:
        raise MisreadError(node, f"A basis may have {limits.BASIS_COLUMNS:,} columns at most.")


def _poly(resolver: Resolver, node: Node) -> Expr:
    columns, rest = node.split(
        lambda keyword, arg: (
            keyword in ("", "x")
            and any(part.kind == "name" and part.value in resolver.table for part in arg.walk())
        )
    )
    alone = len(columns.args) < 2
    args = Arguments(resolver, node if alone else rest, "x " * alone + "degree? * raw?")
    degree, raw = args.whole("degree", 1, 1), args.flag("raw", False)
    op, detail = ("powers", degree) if raw else ("transform", Poly(degree))
    if alone:
        return resolver.build(node, op, "number", [resolver.numeric(args["x"])], detail)
    _refuse_wide(node, math.comb(len(columns.args) + degree, degree) - 1)
    margins = []
    for arg in columns.args:
        margin = node._replace(text=f"poly({arg.text}, {degree}{', raw = TRUE' * raw})")
        margins.append(resolver.build(margin, op, "number", [resolver.numeric(arg)], detail))
    return resolver.build(node, "products", "number", margins, degree)


def _pol(resolver: Resolver, node: Node) -> Expr:
    args = Arguments(resolver, node, "x parms?")
    x = resolver.numeric(args["x"])
    return resolver.build(node, "powers", "number", [x], args.whole("parms", 2, 1))


def _lsp(resolver: Resolver, node: Node) -> Expr:
    args = Arguments(resolver, node, "x parms")
    x = resolver.numeric(args["x"])
    return resolver.build(node, "hinges", "number", [x], args.numbers("parms", ordered=False))


def _bounds(args: Arguments) -> tuple[Point, Point]:
    """patsy's, which are the training range unless they are given."""
    low, high = (
        args.number(name) if name in args else Quantile(share)
        for name, share in (("lower_bound", 0), ("upper_bound", 1))
    )
    return low, high


def _spline(resolver: Resolver, node: Node) -> Expr:
    natural = node.value == "ns"
    signature = "x df? knots? intercept? Boundary.knots?"
    if not natural:
        signature = "x df? knots? degree? intercept? Boundary.knots?"
        signature += " * include_intercept? lower_bound? upper_bound?"  # patsy's
    args = Arguments(resolver, node, signature)
    degree = args.whole("degree", 3, 1, _HIGHEST_SPLINE_DEGREE)
    intercept = args.flag("intercept", args.flag("include_intercept", False))
    knots, boundary = args.points("knots"), args.points("Boundary.knots") or _bounds(args)
    if len(boundary) != 2 or ("Boundary.knots" in args and boundary[0] == boundary[1]):
        raise args.wrong("Boundary.knots", "two different numbers")
    fewest = (1 if natural else degree) + intercept
    df = args.whole("df", fewest, 1)
    count = len(knots) if knots else max(df - fewest, 0)
    if "df" in args and df != fewest + count:
        resolver.warnings.append(
            say("formulas.other_width", text=node.text, columns=fewest + count, df=df)
        )
    spline = NaturalSpline if natural else BSpline
    return args.learned(spline(count, knots, boundary, degree, intercept))


def _nsk(resolver: Resolver, node: Node) -> Expr:
    args = Arguments(resolver, node, "x df? - intercept? b?")
    intercept, tail = args.flag("intercept", False), args.number("b") if "b" in args else 0.05
    if not 0 <= tail < 0.5:
        raise args.wrong("b", "from 0 to below 0.5")
    count = args.whole("df", 1 + intercept, 1 + intercept) - 1 - intercept
    return args.learned(KnotValues(count, None, (Quantile(tail), Quantile(1 - tail)), 3, intercept))


def _rcs(resolver: Resolver, node: Node) -> Expr:
    args = Arguments(resolver, node, "x parms?")
    knots = args.points("parms") or ()
    if len(knots) <= 1:
        return args.learned(RestrictedCubic(args.whole("parms", 5, 3), None))
    if len(set(knots)) < 3:
        raise args.wrong("parms", "a number of knots, or at least 3 different knots")
    return args.learned(RestrictedCubic(len(knots), knots))


def _is_centred(args: Arguments) -> bool:
    if args.texts("constraints") not in (None, ("center",)):
        raise args.wrong("constraints", '"center", or left out')
    return "constraints" in args


def _constrained(
    resolver: Resolver, node: Node, centred: bool, basis: Callable[[Node], Expr]
) -> Expr:
    if not centred:
        return basis(node)
    free = basis(node._replace(text=f"the basis of {node.text}"))
    return resolver.build(node, "transform", "number", [free], Centred(width_of(free, {})))


def _cardinal(resolver: Resolver, node: Node) -> Expr:
    args = Arguments(resolver, node, "x df? knots? lower_bound? upper_bound? constraints?")
    cyclic, centred, knots = node.value == "cc", _is_centred(args), args.points("knots")
    if ("df" in args) == bool(knots):
        raise MisreadError(node, f"`{node.value}()` needs either `df` or `knots`.")
    if cyclic and not ("lower_bound" in args and "upper_bound" in args):
        resolver.warnings.append(say("formulas.no_period", text=node.text))
    count = len(knots) if knots else args.whole("df", 0, 2 - centred) - 2 + cyclic + centred
    spline = Cardinal(count, knots, _bounds(args), cyclic)
    x = resolver.numeric(args["x"])
    return _constrained(
        resolver, node, centred, lambda at: resolver.build(at, "transform", "number", [x], spline)
    )


def _tensor(resolver: Resolver, node: Node) -> Expr:
    columns, rest = node.split(lambda keyword, _: not keyword)
    margins = [resolver.variable(arg) for arg in unnamed(columns)]
    if not any(map(is_basis, margins)) or any(one.kind == "label" for one in margins):
        raise MisreadError(
            node,
            "`te()` multiplies bases, as in patsy, and is not penalized. Write "
            '`te(cr(x, df = 4), cr(z, df = 4), constraints = "center")`.',
        )
    _refuse_wide(node, math.prod(width_of(one, {}) for one in margins))
    return _constrained(
        resolver,
        node,
        _is_centred(Arguments(resolver, rest, "* constraints?")),
        lambda at: resolver.build(at, "products", "number", margins, "all"),
    )


BASES: dict[str, Callable[[Resolver, Node], Expr]] = {
    **dict.fromkeys(("bs", "ns"), _spline),
    **dict.fromkeys(("cr", "cc"), _cardinal),
    **dict.fromkeys(("poly", "polym"), _poly),
    "lsp": _lsp,
    "nsk": _nsk,
    "pol": _pol,
    "rcs": _rcs,
    "te": _tensor,
}

"""mgcv's `s(x, bs = "cr")`: a natural cubic spline, in columns that make its penalty a ridge."""

from dataclasses import dataclass

import numpy as np

from nestreport.data.table import Column, Floats
from nestreport.errors import FitError, counted
from nestreport.formula.arguments import Arguments
from nestreport.formula.expression import Expr
from nestreport.formula.resolve import Resolver
from nestreport.formula.splines import RANGE
from nestreport.formula.syntax import MisreadError, Node
from nestreport.formula.transforms import Parameters, Transform, has_sizes

MEANS = "column means"
_MOST_KNOTS = 500
_FIXED_OPTIONS = {
    "sp": "each training set chooses the smoothing, unless `fx = TRUE` turns it off",
    "m": "the penalty is on the second derivative",
    "id": "each has a smoothing parameter of its own",
}


@dataclass(frozen=True)
class Smooth(Transform):
    """A straight line, then curves whose coefficients' sum of squares is the integral of f″².

    Each column sums to zero over the training rows, which is mgcv's constraint.
    """

    learns = "knots"
    is_smooth = True
    n_knots: int
    is_penalized: bool

    def learn(self, ordered: Floats) -> Parameters:
        distinct, counts = np.unique(ordered, return_counts=True)
        if len(distinct) < self.n_knots:
            raise FitError(
                f"it needs {self.n_knots} distinct values and has "
                f"{counted(len(distinct), 'value')}; use a smaller `k`"
            )
        knots = np.quantile(distinct, np.linspace(0, 1, self.n_knots))
        if not (np.diff((knots - knots[0]) / np.ptp(knots)) > 1e-12).all():
            raise FitError("its knots are too unevenly spread; transform the column, as by `log()`")
        means = counts @ _columns(distinct, knots) / len(ordered)
        return {"knots": knots.tolist(), MEANS: means.tolist(), RANGE: knots[[0, -1]].tolist()}

    def accepts(self, learned: Parameters) -> bool:
        sizes = {"knots": self.n_knots, MEANS: self.width(), RANGE: 2}
        return has_sizes(learned, sizes) and bool((np.diff(learned["knots"]) > 0).all())

    def width(self, learned: Parameters | None = None) -> int:
        return self.n_knots - 1

    def apply(self, x: Floats, learned: Parameters) -> Column:
        return Column("number", _columns(x, np.array(learned["knots"])) - learned[MEANS])


def _columns(x: Floats, knots: Floats) -> Floats:
    x, knots = ((values - knots[0]) / np.ptp(knots) for values in (x, knots))
    gaps = np.diff(knots)[:, None]
    # f″ is linear between knots and 0 at the ends, so the integral is a form in its inner values.
    form = np.diag((gaps[:-1, 0] + gaps[1:, 0]) / 3) + np.diag(gaps[1:-1, 0] / 6, -1)
    bends = np.pad(np.linalg.inv(np.linalg.cholesky(form)).T, [(1, 1), (0, 0)])
    # Each curve starts level at 0, and is integrated twice from knot to knot.
    before, after = bends[:-1], bends[1:]
    slopes = np.pad(np.cumsum(gaps * (before + after) / 2, axis=0), [(1, 0), (0, 0)])
    rises = gaps * slopes[:-1] + gaps**2 * (2 * before + after) / 6
    heights = np.pad(np.cumsum(rises, axis=0), [(1, 0), (0, 0)])
    cubics = np.pad((after - before) / gaps / 6, [(0, 1), (0, 0)])  # straight beyond the last knot
    piece = np.maximum(knots.searchsorted(x, "right") - 1, 0)
    along = np.maximum(x - knots[piece], 0)[:, None]
    curves = (cubics[piece] * along + bends[piece] / 2) * along + slopes[piece]
    return np.column_stack([x, curves * along + heights[piece]])


def smooth(resolver: Resolver, node: Node) -> Expr:
    if node.keywords.count("") > 1:
        raise MisreadError(
            node,
            "A smooth has one variable, and its options need names, as in s(x, k = 5). For two "
            "variables write s(x) + s(z), or ns(x, 3) * ns(z, 3) for a surface.",
        )
    for option, reason in _FIXED_OPTIONS.items():
        if option in node.keywords:
            raise MisreadError(node, f"A smooth takes no `{option}`: {reason}. Leave it out.")
    args = Arguments(resolver, node, "x * k? bs? fx? by?")
    if "bs" in args and args.texts("bs") != ("cr",):
        if args.texts("bs") == ("re",):
            raise MisreadError(node, f"Write this random effect as (1 | {args['x'].text}).")
        raise args.wrong("bs", 'left out or "cr", the cubic regression spline')
    if "by" in args:  # a term's own `by` was taken off before it came here
        raise MisreadError(node, "A smooth must be a term of its own, added with `+`.")
    is_default = "k" in args and args.number("k") == -1
    knots = 10 if is_default else args.whole("k", 10, 3, _MOST_KNOTS)
    transform = Smooth(knots, not args.flag("fx", False))
    return resolver.build(node, "transform", "number", [resolver.numeric(args["x"])], transform)


def without_by(node: Node) -> tuple[Node, Node | None]:
    """Split `s(x, by = g)` into the smooth, which keeps the whole call's text, and `g`."""
    if "by" not in node.keywords:
        return node, None
    at = node.keywords.index("by")
    by, args, keywords = node.args[at], list(node.args), list(node.keywords)
    del args[at], keywords[at]
    is_null = by.text in ("NA", "NULL")
    return node._replace(args=tuple(args), keywords=tuple(keywords)), None if is_null else by

"""The functions that a formula may call, each with R's arguments."""

from collections.abc import Callable

import numpy as np

from nestreport.data.labels import NUMBER
from nestreport.data.request import toml
from nestreport.data.table import Kind
from nestreport.errors import suggestion
from nestreport.formula.arguments import Arguments
from nestreport.formula.constants import as_dates, constant, shared_zone, texts
from nestreport.formula.expression import Expr
from nestreport.formula.resolve import Resolver
from nestreport.formula.rowwise import LAST_DAY, MATHS, interval_names
from nestreport.formula.splines import BSpline, NaturalSpline, RestrictedCubic
from nestreport.formula.syntax import MisreadError, Node, brief
from nestreport.formula.transforms import EqualIntervals, Poly, Scale, Transform
from nestreport.spec import limits
from nestreport.words import say

_LONGEST_LAG = 1_000_000
_HIGHEST_SPLINE_DEGREE = 20


def _shared_kind(args: list[Expr]) -> Kind:
    kinds = {arg.kind for arg in args}
    return kinds.pop() if len(kinds) == 1 else "label" if "label" in kinds else "number"


def unnamed(node: Node, least: int = 1) -> tuple[Node, ...]:
    if any(node.keywords) or len(node.args) < least:
        raise MisreadError(node, f"`{node.value}()` takes {least} or more values, without names.")
    return node.args


def _identity(resolver: Resolver, node: Node) -> Expr:
    return resolver.resolve(Arguments(resolver, node, "x")["x"])


def _quoted_column(resolver: Resolver, node: Node) -> Expr:
    args = Arguments(resolver, node, "name")
    if args["name"].kind != "string":
        raise args.wrong("name", "in quotation marks")
    return resolver.column(args["name"], args["name"].value)


def _lag(resolver: Resolver, node: Node) -> Expr:
    args = Arguments(resolver, node, "x k? * n?")  # dplyr calls it n
    name = "n" if "n" in args and "k" not in args else "k"
    if name == "k" and "n" in args:
        raise args.wrong("n", "left out when `k` is given")
    if name in args and args.number(name) < 0:
        raise MisreadError(
            args[name], "A negative lag would look ahead. lag(x, 1) is x one period earlier."
        )
    periods = args.whole(name, 1, 0, _LONGEST_LAG)
    resolver.periods += periods
    expr = resolver.variable(args["x"])
    resolver.periods -= periods
    return expr


def _maths(resolver: Resolver, node: Node) -> Expr:
    x = resolver.numeric(Arguments(resolver, node, "x")["x"])
    return resolver.build(node, "maths", "number", [x], node.value.removeprefix("np."))


def _log(resolver: Resolver, node: Node) -> Expr:
    args = Arguments(resolver, node, "x base?")
    x = resolver.numeric(args["x"])
    base = args.number("base") if "base" in args else np.e
    if base <= 0 or base == 1:
        raise args.wrong("base", "positive and other than 1")
    if exact := {np.e: "log", 2: "log2", 10: "log10"}.get(base):
        return resolver.build(node, "maths", "number", [x], exact)
    natural = resolver.build(
        node._replace(text=f"log({args['x'].text})"), "maths", "number", [x], "log"
    )
    divisor = constant(node, "number", np.log(base))
    return resolver.build(node, "chain", "number", [natural, divisor], ("/",))


def _extreme(resolver: Resolver, node: Node) -> Expr:
    args = [resolver.numeric(arg) for arg in unnamed(node, 2)]
    operators = ("pmin" if "min" in node.value else "pmax",) * (len(args) - 1)
    kind: Kind = "date" if args[0].kind == "date" else "number"
    return resolver.build(node, "chain", kind, args, operators)


def _ifelse(resolver: Resolver, node: Node) -> Expr:
    args = Arguments(resolver, node, "test yes no")
    choices = [resolver.resolve(args["yes"]), resolver.resolve(args["no"])]
    test = resolver.numeric(args["test"])
    return resolver.build(node, "ifelse", _shared_kind(choices), [test, *choices])


def _combine(resolver: Resolver, node: Node) -> Expr:
    parts = [resolver.resolve(arg) for arg in unnamed(node)]
    for arg, part in zip(node.args, parts, strict=True):
        if part.op != "constant":
            raise MisreadError(arg, "`c()` lists fixed values, not columns. Quote a level's name.")
    if (kind := _shared_kind(parts)) == "label":
        labels = [text for part in parts for text in texts(part)]
        return constant(node, kind, range(len(labels)), labels)
    zone = shared_zone(node, {part.detail.zone for part in parts if part.kind == "date"})
    return constant(node, kind, np.hstack([part.detail.values for part in parts]), zone=zone)


def _sequence(resolver: Resolver, node: Node) -> Expr:
    args = Arguments(resolver, node, "from to by? length.out?")
    start, stop = args.number("from"), args.number("to")
    step = args.number("by") if "by" in args else 1 if stop >= start else -1
    if "length.out" in args:
        if "by" in args:
            raise args.wrong("by", "left out when `length.out` is given")
        step = (stop - start) / (args.whole("length.out", 2, 2) - 1)
    return resolver.steps(node, start, stop, step, to_the_end="length.out" in args)


def _as_date(resolver: Resolver, node: Node) -> Expr:
    expr = as_dates(node, _identity(resolver, node))
    if expr.kind != "date":
        raise MisreadError(node, '`as.Date()` takes a quoted date, such as "2020-01-31".')
    return expr


def _as_numeric(resolver: Resolver, node: Node) -> Expr:
    x = _identity(resolver, node)
    if x.kind == "label":
        levels = resolver.known_levels(x) if x.op in ("column", "ifelse") else ()
        if all(map(NUMBER.fullmatch, levels)) and any(
            float(level) != position for position, level in enumerate(levels, 1)
        ):
            types = toml({x.raw_name: "number"}) if x.op == "column" else None
            resolver.warnings.append(say("formulas.positions", text=node.text, types=types))
        return resolver.build(node, "positions", "number", [x])
    if node.value == "as.integer":
        return resolver.build(node, "maths", "number", [x], "trunc")
    return resolver.build(node, "number", "number", [x])


def _with_levels(resolver: Resolver, node: Node, args: Arguments) -> Expr:
    x = resolver.resolve(args["x"])
    levels, labels = args.texts("levels", dates=x.kind == "date"), args.texts("labels")
    if levels and len(set(levels)) < len(levels):
        raise args.wrong("levels", "all different")
    if labels and len(labels) != len(levels or ()):
        raise args.wrong("labels", "one for each of `levels`, which must be given too")
    return resolver.build(node, "factor", "label", [x], levels and (levels, labels or levels))


def _factor(resolver: Resolver, node: Node) -> Expr:
    signature = "x levels? labels?" if node.value == "factor" else "x"
    return _with_levels(resolver, node, Arguments(resolver, node, signature))


def _with_reference(resolver: Resolver, node: Node, x: Expr, args: Arguments, name: str) -> Expr:
    if args[name].kind != "string":
        raise args.wrong(name, "a level in quotation marks (a position would vary between folds)")
    level = args[name].value
    source = x.args[0] if x.op == "factor" and x.detail is None else x
    known = resolver.known_levels(x)
    if known and level not in known:
        hint = suggestion(level, known)
        raise MisreadError(args[name], f"{brief(source.text)} has no level {brief(level)}.{hint}")
    return resolver.build(node, "relevel", "label", [x], level)


def _relevel(resolver: Resolver, node: Node) -> Expr:
    args = Arguments(resolver, node, "x ref")
    if (x := resolver.variable(args["x"])).kind != "label":
        raise args.wrong("x", "a factor, such as factor(x)")
    return _with_reference(resolver, node, x, args, "ref")


def _categorical(resolver: Resolver, node: Node) -> Expr:
    args = Arguments(resolver, node, "x contrast? levels?")
    if "contrast" not in args or args["contrast"].text in ("Treatment", "Treatment()"):
        return _with_levels(resolver, node, args)
    if not args["contrast"].calls("Treatment"):
        raise args.wrong("contrast", "`Treatment`, the only coding supported")
    x = _with_levels(resolver, node._replace(text=f"the levels of {node.text}"), args)
    treatment = Arguments(resolver, args["contrast"], "reference")
    return _with_reference(resolver, node, x, treatment, "reference")


def _learned(resolver: Resolver, node: Node, args: Arguments, transform: Transform) -> Expr:
    if transform.width() > limits.BASIS_COLUMNS:
        raise MisreadError(node, f"A basis may have {limits.BASIS_COLUMNS:,} columns at most.")
    kind: Kind = "label" if isinstance(transform, EqualIntervals) else "number"
    return resolver.build(node, "transform", kind, [resolver.numeric(args["x"])], transform)


def _cut(resolver: Resolver, node: Node) -> Expr:
    args = Arguments(resolver, node, "x breaks labels? include.lowest? right? dig.lab?")
    x = resolver.numeric(args["x"])
    right = args.flag("right", x.kind != "date")  # R closes intervals of dates on the left
    closed, digits = args.flag("include.lowest", False), args.whole("dig.lab", 3, 1, 17)
    breaks = args.numbers("breaks", infinite=True) or ()
    count = len(breaks) - 1 or args.whole("breaks", 2, 2)
    if len(set(breaks)) < len(breaks):
        raise args.wrong("breaks", "all different")
    labels = None if "labels" in args and args.is_flag("labels") else args.texts("labels")
    if "labels" in args and len(labels or ()) != count:
        raise args.wrong("labels", f"{count} names, one for each interval")
    if len(breaks) == 1:
        if x.kind == "date":
            raise args.wrong("breaks", 'dates, such as as.Date(c("2020-01-01", "2021-01-01"))')
        return _learned(resolver, node, args, EqualIntervals(count, right, closed, digits, labels))
    if x.kind == "date" and not labels and np.all(np.abs(breaks) < LAST_DAY):
        starts = np.sort(resolver.resolve(args["breaks"]).detail.values)[:-1]  # as written
        labels = tuple(texts(constant(node, "date", starts)))  # R names each by its start
    names = labels or tuple(interval_names(breaks, right, closed, digits))
    return resolver.build(node, "cut", "label", [x], (breaks, right, closed, names))


def _scale(resolver: Resolver, node: Node) -> Expr:
    args = Arguments(resolver, node, "x center? scale?")

    def setting(name: str, neutral: float) -> float | None:
        if name in args and not args.is_flag(name):
            return args.number(name)
        return None if args.flag(name, True) else neutral

    if (scale := setting("scale", 1.0)) == 0:
        raise args.wrong("scale", "other than 0")
    return _learned(resolver, node, args, Scale(setting("center", 0.0), scale, ddof=1))


def _center(resolver: Resolver, node: Node) -> Expr:
    return _learned(resolver, node, Arguments(resolver, node, "x"), Scale(None, 1.0, ddof=0))


def _standardize(resolver: Resolver, node: Node) -> Expr:
    args = Arguments(resolver, node, "x * ddof?")
    return _learned(resolver, node, args, Scale(None, None, args.whole("ddof", 0, 0, 1)))


def _poly(resolver: Resolver, node: Node) -> Expr:
    args = Arguments(resolver, node, "x degree? * raw?")
    degree = args.whole("degree", 1, 1)
    if args.flag("raw", False):
        return resolver.build(node, "powers", "number", [resolver.numeric(args["x"])], degree)
    return _learned(resolver, node, args, Poly(degree))


def _spline(resolver: Resolver, node: Node) -> Expr:
    natural = node.value == "ns"
    signature = f"x df? knots? {'' if natural else 'degree?'} intercept? Boundary.knots?"
    args = Arguments(resolver, node, signature)
    degree = args.whole("degree", 3, 1, _HIGHEST_SPLINE_DEGREE)
    intercept = args.flag("intercept", False)
    knots, boundary = args.numbers("knots"), args.numbers("Boundary.knots")
    if boundary and (len(boundary) != 2 or boundary[0] == boundary[1]):
        raise args.wrong("Boundary.knots", "two different numbers")
    fewest = (1 if natural else degree) + intercept
    df = args.whole("df", fewest, 1)
    count = len(knots) if knots else max(df - fewest, 0)
    if "df" in args and df != fewest + count:
        resolver.warnings.append(
            say("formulas.other_width", text=node.text, columns=fewest + count, df=df)
        )
    spline = (NaturalSpline if natural else BSpline)(count, knots, boundary, degree, intercept)
    return _learned(resolver, node, args, spline)


def _rcs(resolver: Resolver, node: Node) -> Expr:
    args = Arguments(resolver, node, "x parms?")
    knots = args.numbers("parms") or ()
    if len(knots) <= 1:
        return _learned(resolver, node, args, RestrictedCubic(args.whole("parms", 5, 3), None))
    if len(set(knots)) < 3:
        raise args.wrong("parms", "a number of knots, or at least 3 different knots")
    return _learned(resolver, node, args, RestrictedCubic(len(knots), knots))


BUILTINS: dict[str, Callable[[Resolver, Node], Expr]] = {
    **dict.fromkeys(MATHS, _maths),
    **{f"np.{name}": _maths for name in MATHS if hasattr(np, name)},
    **dict.fromkeys(("pmin", "pmax", "np.minimum", "np.maximum"), _extreme),
    **dict.fromkeys(("ifelse", "np.where"), _ifelse),
    **dict.fromkeys(("factor", "as.factor"), _factor),
    **dict.fromkeys(("as.numeric", "as.integer"), _as_numeric),
    **dict.fromkeys(("bs", "ns"), _spline),
    "C": _categorical,
    "I": _identity,
    "Q": _quoted_column,
    "as.Date": _as_date,
    "c": _combine,
    "center": _center,
    "cut": _cut,
    "lag": _lag,
    "log": _log,
    "poly": _poly,
    "rcs": _rcs,
    "relevel": _relevel,
    "scale": _scale,
    "seq": _sequence,
    "standardize": _standardize,
}

"""The functions that a formula may call, each with R's arguments. Here, those of numbers."""

from collections.abc import Callable

import numpy as np

from nestreport.data.labels import NUMBER
from nestreport.data.request import toml
from nestreport.data.table import Kind
from nestreport.formula.arguments import Arguments, unnamed
from nestreport.formula.bases import BASES
from nestreport.formula.constants import as_dates, constant, shared_zone, texts
from nestreport.formula.expression import Expr, as_is
from nestreport.formula.factors import FACTORS
from nestreport.formula.resolve import Resolver
from nestreport.formula.rowwise import MATHS
from nestreport.formula.series import SERIES
from nestreport.formula.shorthands import SHORTHANDS
from nestreport.formula.smooths import smooth
from nestreport.formula.syntax import MisreadError, Node
from nestreport.formula.transforms import SPREADS, Scale, Summary
from nestreport.words import say

_NUMPY = {  # its names for R's functions
    **{name: name for name in [*MATHS, "mean", "median", "min", "max"]},
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh")},
    **{"ceil": "ceiling", "minimum": "pmin", "maximum": "pmax", "where": "ifelse"},
    **{"isnan": "is.na", "quantile": "quantile"},
}


def _shared_kind(args: list[Expr]) -> Kind:
    kinds = {arg.kind for arg in args}
    return kinds.pop() if len(kinds) == 1 else "label" if "label" in kinds else "number"


def _in_r(node: Node) -> str:
    return str(_NUMPY.get(node.value.removeprefix("np."), node.value))


def _identity(resolver: Resolver, node: Node) -> Expr:
    return resolver.resolve(Arguments(resolver, node, "x")["x"])


def _quoted_column(resolver: Resolver, node: Node) -> Expr:
    args = Arguments(resolver, node, "name")
    if args["name"].kind != "string":
        raise args.wrong("name", "in quotation marks")
    return resolver.column(args["name"], args["name"].value)


def _maths(resolver: Resolver, node: Node) -> Expr:
    x = resolver.numeric(Arguments(resolver, node, "x")["x"])
    return resolver.build(node, "maths", "number", [x], _in_r(node))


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


def _round(resolver: Resolver, node: Node) -> Expr:
    args = Arguments(resolver, node, "x digits?")
    x = [resolver.numeric(args["x"])]
    if digits := args.whole("digits", 0, -15, 15):
        return resolver.build(node, "round", "number", x, (digits, node.value == "round"))
    return resolver.build(node, "maths", "number", x, "round")


def _power(resolver: Resolver, node: Node) -> Expr:
    args = Arguments(resolver, node, "x" if node.value == "np.square" else "x exponent")
    power = (
        resolver.numeric(args["exponent"]) if "exponent" in args else constant(node, "number", 2)
    )
    return resolver.build(node, "chain", "number", [resolver.numeric(args["x"]), power], ("^",))


def _is_missing(resolver: Resolver, node: Node) -> Expr:
    x = resolver.unfilled(Arguments(resolver, node, "x")["x"])
    return resolver.build(node, "is.na", "logical", [x])


def _summary(resolver: Resolver, node: Node) -> Expr:
    name = _in_r(node)
    if name in ("min", "max") and node.keywords.count("") > 1:
        raise MisreadError(node, f"Write `p{name}()`, which works row by row.")
    args = Arguments(resolver, node, f"x {'probs' * (name == 'quantile')} * na.rm? names?")
    shares = args.shares(name)
    if len(shares) > 1:
        raise args.wrong("probs", "one number, except in knots or the breaks of `cut()`")
    x = resolver.numeric(args["x"])
    if args.flag("na.rm", False) and not x.learned and x.op != "constant":
        x = as_is(x)
    kind: Kind = "date" if x.kind == "date" and name not in SPREADS else "number"
    return resolver.build(node, "transform", kind, [x], Summary(name, *shares))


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
    if node.args[0].calls("as.character"):  # R's way from labels to the numbers that they spell
        x = resolver.build(node._replace(text=f"the numbers in {x.text}"), "spelled", "number", [x])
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


def _as_logical(resolver: Resolver, node: Node) -> Expr:
    x = resolver.numeric(Arguments(resolver, node, "x")["x"])
    return resolver.build(node, "chain", "logical", [x, constant(node, "number", 0)], ("!=",))


def _scale(resolver: Resolver, node: Node) -> Expr:
    args = Arguments(resolver, node, "x center? scale?")

    def setting(name: str, neutral: float) -> float | None:
        if name in args and not args.is_flag(name):
            return args.number(name)
        return None if args.flag(name, True) else neutral

    if (scale := setting("scale", 1.0)) == 0:
        raise args.wrong("scale", "other than 0")
    return args.learned(Scale(setting("center", 0.0), scale, ddof=1))


def _center(resolver: Resolver, node: Node) -> Expr:
    return Arguments(resolver, node, "x").learned(Scale(None, 1.0, ddof=0))


def _standardize(resolver: Resolver, node: Node) -> Expr:
    args = Arguments(resolver, node, "x * ddof?")
    return args.learned(Scale(None, None, args.whole("ddof", 0, 0, 1)))


BUILTINS: dict[str, Callable[[Resolver, Node], Expr]] = {
    **BASES,
    **FACTORS,
    **SHORTHANDS,
    **SERIES,
    **dict.fromkeys(MATHS, _maths),
    **dict.fromkeys(("mean", "median", "min", "max", "quantile", *SPREADS), _summary),
    **dict.fromkeys(("pmin", "pmax"), _extreme),
    **dict.fromkeys(("np.power", "np.square"), _power),
    **dict.fromkeys(("ifelse", "if_else"), _ifelse),
    **dict.fromkeys(("as.numeric", "as.double", "as.integer"), _as_numeric),
    **dict.fromkeys(("I", "asis"), _identity),
    "Q": _quoted_column,
    "as.Date": _as_date,
    "as.logical": _as_logical,
    "c": _combine,
    "center": _center,
    "is.na": _is_missing,
    "log": _log,
    "logb": _log,
    "round": _round,
    "s": smooth,
    "scale": _scale,
    "seq": _sequence,
    "standardize": _standardize,
}
BUILTINS |= {f"np.{name}": BUILTINS[ours] for name, ours in _NUMPY.items() if hasattr(np, name)}
BUILTINS["np.log"] = _maths  # whose second argument is no base

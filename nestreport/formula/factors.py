"""The functions that make a factor, choose its contrasts, or weigh its levels."""

from collections.abc import Callable

import numpy as np

from nestreport.errors import listing, suggestion
from nestreport.formula.arguments import Arguments, unnamed
from nestreport.formula.constants import constant, texts
from nestreport.formula.contrasts import Contrast
from nestreport.formula.expression import Expr
from nestreport.formula.resolve import Resolver
from nestreport.formula.rowwise import LAST_DAY, interval_names
from nestreport.formula.syntax import MisreadError, Node, brief
from nestreport.formula.transforms import EqualIntervals, Point, Quantile, QuantileIntervals
from nestreport.spec import limits

_R_CONTRASTS = {
    "treatment": Contrast(),
    "SAS": Contrast(position=-1),
    "sum": Contrast("Sum", position=-1),
    "helmert": Contrast("Helmert"),
    "poly": Contrast("Poly"),
    "sdif": Contrast("Diff"),
}
# Each of patsy's, and its argument.
_PATSY_CONTRASTS = {
    "Treatment": "reference?",
    "Sum": "omit?",
    "Poly": "scores?",
    "Helmert": "",
    "Diff": "",
}
_EXACT_DIGITS = 12  # a scorecard's bins are used as printed


def _with_levels(resolver: Resolver, node: Node, args: Arguments) -> Expr:
    x = resolver.resolve(args["x"])
    levels, labels = args.texts("levels", dates=x.kind == "date"), args.texts("labels")
    if levels and len(set(levels)) < len(levels):
        raise args.wrong("levels", "all different")
    if labels and len(labels) != len(levels or ()):
        raise args.wrong("labels", "one for each of `levels`, which must be given too")
    return resolver.build(node, "factor", "label", [x], levels and (levels, labels or levels))


def _coded(resolver: Resolver, node: Node, args: Arguments, contrast: Contrast) -> Expr:
    x = _with_levels(resolver, _levels_of(node), args)
    return resolver.build(node, "coded", "label", [x], contrast)


def _levels_of(node: Node) -> Node:
    return node._replace(text=f"the levels of {node.text}")


def _with_missing(resolver: Resolver, node: Node) -> Expr:
    x = resolver.unfilled(Arguments(resolver, node, "x * ifany?")["x"])  # absent levels always go
    return resolver.build(node, "or_missing", "label", [x])


def _factor(resolver: Resolver, node: Node) -> Expr:
    if ("exclude", "NULL") in zip(node.keywords, (arg.text for arg in node.args), strict=True):
        raise MisreadError(node, "To make missing a level of its own, write `addNA(x)`.")
    signatures = {"factor": "x levels? labels? * ordered?", "ordered": "x levels? labels?"}
    args = Arguments(resolver, node, signatures.get(node.value, "x"))
    if args.flag("ordered", "ordered" in node.value):
        return _coded(resolver, node, args, Contrast("Poly"))
    return _with_levels(resolver, node, args)


def _scored(resolver: Resolver, node: Node) -> Expr:
    args = Arguments(resolver, node, "x")
    if resolver.resolve(args["x"]).kind != "number":
        raise args.wrong("x", "numbers")
    return _coded(resolver, node, args, Contrast("scored"))


def _level(resolver: Resolver, x: Expr, args: Arguments, name: str) -> str:
    if args[name].kind != "string":
        raise args.wrong(name, "a level in quotation marks (a position would vary between folds)")
    level: str = args[name].value
    source = x.args[0] if x.op == "factor" and x.detail is None else x
    known = resolver.known_levels(x)
    if known and level not in known:
        hint = suggestion(level, known)
        raise MisreadError(args[name], f"{brief(source.text)} has no level {brief(level)}.{hint}")
    return level


def _relevel(resolver: Resolver, node: Node) -> Expr:
    args = Arguments(resolver, node, "x ref")
    if (x := resolver.variable(args["x"])).kind != "label":
        raise args.wrong("x", "a factor, such as factor(x)")
    return resolver.build(node, "relevel", "label", [x], _level(resolver, x, args, "ref"))


def _categorical(resolver: Resolver, node: Node) -> Expr:
    """Both R's `C` and patsy's. The contrast's name tells which."""
    given = dict(zip(node.keywords, node.args, strict=True))
    chosen = given.get("contr") or next(iter(node.args[1:2]), node)
    in_r = _R_CONTRASTS.get(str(chosen.value).removeprefix("contr."))
    if in_r is None and not {"base", "how.many"} & {*given}:
        return _patsy_categorical(resolver, node)
    args = Arguments(resolver, node, "x contr? how.many? * base?")
    if in_r is None and ("contr" in args or "base" not in args):
        raise MisreadError(node, f"Name one of R's contrasts: {listing(map(brief, _R_CONTRASTS))}.")
    contrast, options = in_r or Contrast(), args
    count = len(resolver.known_levels(resolver.resolve(args["x"])))
    if (
        chosen.kind == "call" and chosen is not node
    ):  # the matrix, as in contr.treatment(3, base = 2)
        if "base" in args:
            raise args.wrong("base", f"inside `{chosen.value}()`")
        options = Arguments(resolver, chosen, "n base?")
        if count and options.whole("n", 0, 2) != count:
            raise options.wrong("n", f"{count}, the number of levels")
    if "base" in options:
        if contrast != Contrast():
            raise options.wrong("base", "left out, except with `treatment`")
        contrast = Contrast(
            position=options.whole("base", 1, 1, count or limits.DESIGN_COLUMNS) - 1
        )
    return _coded(
        resolver, node, args, contrast._replace(most=args.whole("how.many", 0, 1) or None)
    )


def _own_contrast(resolver: Resolver, rows: Node) -> Contrast:
    lists = (
        Arguments(resolver, rows._replace(args=(row,), keywords=("",)), "row") for row in rows.args
    )
    given = tuple(one.numbers("row", ordered=False) or () for one in lists)
    if len({*map(len, given)}) > 1:
        raise MisreadError(rows, "The rows of a contrast matrix must be equally long.")
    return Contrast("own", given=given, as_patsy=True)


def _patsy_categorical(resolver: Resolver, node: Node) -> Expr:
    if any(arg.text == "NULL" for arg in node.args[1:-1]):
        raise MisreadError(node, "Name the contrast, as in `C(g, poly, 1)`.")
    args = Arguments(resolver, node, "x contrast? levels?")
    if "contrast" not in args or args["contrast"].text in ("Treatment", "Treatment()"):
        return _with_levels(resolver, node, args)
    call = args["contrast"]
    if call.calls("c") and call.args and all(row.calls("c") for row in call.args):
        own, known = (
            _own_contrast(resolver, call),
            resolver.known_levels(resolver.resolve(args["x"])),
        )
        if known and "levels" not in args and len(own.given) != len(known):
            raise args.wrong("contrast", f"a row for each of the {len(known)} levels")
        return _coded(resolver, node, args, own)
    if call.kind not in ("name", "call") or call.value not in _PATSY_CONTRASTS:
        names = listing(map(brief, [*_PATSY_CONTRASTS, *_R_CONTRASTS]), 20)
        raise args.wrong("contrast", f"one of {names}")
    options = Arguments(resolver, call, _PATSY_CONTRASTS[call.value])
    contrast = Contrast(call.value, position=-(call.value == "Sum"), as_patsy=True)
    x, name = _with_levels(resolver, _levels_of(node), args), _PATSY_CONTRASTS[call.value][:-1]
    if "scores" in options:
        scores = options.numbers("scores", ordered=False) or ()
        if len(set(scores)) < len(scores):
            raise options.wrong("scores", "all different")
        contrast = contrast._replace(scores=scores)
    elif name in options and options[name].kind == "string":
        level = _level(resolver, x, options, name)
        if call.value == "Treatment":
            return resolver.build(node, "relevel", "label", [x], level)
        contrast = contrast._replace(reference=level)
    elif name in options:  # a level among numbers if it can be, or else a position from 0
        number, known = options.number(name), resolver.known_levels(x)
        label = texts(constant(call, "number", number))[0] if x.args[0].kind == "number" else None
        if known and label not in known:
            options.whole(name, 0, -len(known), len(known) - 1)
        contrast = contrast._replace(reference=label, position=int(number))
    return resolver.build(node, "coded", "label", [x], contrast)


def _interaction(resolver: Resolver, node: Node) -> Expr:
    columns, rest = node.split(lambda keyword, _: not keyword)
    args = Arguments(resolver, rest, "* drop? sep? lex.order?")  # absent levels always go
    factors = [resolver.variable(arg) for arg in unnamed(columns)]
    detail = ((args.texts("sep") or ".")[0], args.flag("lex.order", False))
    return resolver.build(node, "interaction", "label", factors, detail)


def _dummy(resolver: Resolver, node: Node) -> Expr:
    args = Arguments(resolver, node, "f levelsToKeep")
    x = resolver.variable(args["f"])
    level = constant(node, "label", 0, [_level(resolver, x, args, "levelsToKeep")])
    return resolver.build(node, "chain", "number", [x, level], ("==",))


def _cut(resolver: Resolver, node: Node) -> Expr:
    args = Arguments(resolver, node, "x breaks labels? include.lowest? right? dig.lab?")
    x = resolver.numeric(args["x"])
    right = args.flag("right", x.kind != "date")  # R closes intervals of dates on the left
    closed, digits = args.flag("include.lowest", False), args.whole("dig.lab", 3, 1, 17)
    breaks = args.points("breaks", infinite=True) or ()
    is_learned = any(isinstance(point, Quantile) for point in breaks)
    if is_learned and len(breaks) == 1:
        raise args.wrong("breaks", "two or more, such as c(-Inf, median(x), Inf)")
    count = len(breaks) - 1 or args.whole("breaks", 2, 2)
    if len(set(breaks)) < len(breaks):
        raise args.wrong("breaks", "all different")
    labels = None if "labels" in args and args.is_flag("labels") else args.texts("labels")
    if "labels" in args and len(labels or ()) != count:
        raise args.wrong("labels", f"{count} names, one for each interval")
    if is_learned:
        return args.learned(QuantileIntervals(count, right, closed, digits, labels, breaks))
    if len(breaks) == 1:
        if x.kind == "date":
            raise args.wrong("breaks", 'dates, such as as.Date(c("2020-01-01", "2021-01-01"))')
        return args.learned(EqualIntervals(count, right, closed, digits, labels))
    fixed = args.numbers("breaks", infinite=True) or ()
    if x.kind == "date" and not labels and np.all(np.abs(fixed) < LAST_DAY):
        starts = np.sort(resolver.resolve(args["breaks"]).detail.values)[:-1]  # as written
        labels = tuple(texts(constant(node, "date", starts)))  # R names each by its start
    names = labels or tuple(interval_names(fixed, right, closed, digits))
    return resolver.build(node, "cut", "label", [x], (fixed, right, closed, names))


def _weight_of_evidence(resolver: Resolver, node: Node) -> Expr:
    args = Arguments(resolver, node, "x bins?")
    binned = x = resolver.unfilled(args["x"])
    count = args.whole("bins", 5, 2)
    if x.kind in ("number", "date"):
        inner = [Quantile(j / count) for j in range(1, count)]
        breaks: tuple[Point, ...] = (-np.inf, *inner, np.inf)
        intervals = QuantileIntervals(count, True, False, _EXACT_DIGITS, None, breaks)
        binned = resolver.build(
            node._replace(text=f"the breaks of {node.text}"), "transform", "label", [x], intervals
        )
    bins = resolver.build(
        node._replace(text=f"the bins of {node.text}"), "or_missing", "label", [binned]
    )
    return resolver.build(node, "woe", "number", [bins, x])


FACTORS: dict[str, Callable[[Resolver, Node], Expr]] = {
    **dict.fromkeys(("factor", "as.factor", "as.character", "catg"), _factor),
    **dict.fromkeys(("ordered", "as.ordered"), _factor),
    "C": _categorical,
    "addNA": _with_missing,
    "cut": _cut,
    "dummy": _dummy,
    "interaction": _interaction,
    "relevel": _relevel,
    "scored": _scored,
    "woe": _weight_of_evidence,
}

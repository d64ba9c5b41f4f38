"""The functions of a series' past and of its calendar."""

from collections.abc import Callable, Iterator
from functools import partial
from math import comb

from nestreport.data.request import option
from nestreport.formula.arguments import Arguments
from nestreport.formula.constants import constant
from nestreport.formula.expression import Expr, Lag
from nestreport.formula.resolve import Resolver
from nestreport.formula.rowwise import CALENDAR
from nestreport.formula.syntax import MisreadError, Node, brief, leaf

_LONGEST_LAG = 1_000_000
_LAG = "x k? * n?"  # dplyr calls it n


def _earlier(resolver: Resolver, node: Node, periods: int) -> Expr:
    resolver.periods += periods
    expr = resolver.variable(node)
    resolver.periods -= periods
    return expr


def _lag(resolver: Resolver, node: Node) -> Expr:
    args = Arguments(resolver, node, _LAG)
    name = "n" if "n" in args and "k" not in args else "k"
    if name == "k" and "n" in args:
        raise args.wrong("n", "left out when `k` is given")
    if name in args and args.number(name) < 0:
        raise MisreadError(
            args[name], "A negative lag would look ahead. lag(x, 1) is x one period earlier."
        )
    return _earlier(resolver, args["x"], args.whole(name, 1, 0, _LONGEST_LAG))


def _window(resolver: Resolver, node: Node, x: Node, count: int, step: int = 1) -> list[Expr]:
    """Its value in the row's period, and in so many in all."""
    resolver.numeric(x)
    back = resolver.steps(node, 0, (count - 1) * step, step).detail.values
    return [_earlier(resolver, x, int(periods)) for periods in back]


def _rolling_mean(resolver: Resolver, node: Node) -> Expr:
    args = Arguments(resolver, node, "x k * align?")
    if args.texts("align") not in (None, ("right",)):
        raise args.wrong("align", '"right", since any other window would look ahead')
    values = _window(resolver, node, args["x"], args.whole("k", 1, 1))
    operators = ("+",) * (len(values) - 1) + ("/",)
    count = constant(node, "number", len(values))
    return resolver.build(node, "chain", "number", [*values, count], operators)


def _difference(resolver: Resolver, node: Node) -> Expr:
    args = Arguments(resolver, node, "x lag? differences?")
    order, step = args.whole("differences", 1, 1, 3), args.whole("lag", 1, 1, _LONGEST_LAG)
    first, *others = _window(resolver, node, args["x"], order + 1, step)
    pairs = [
        ("-" if back % 2 else "+", value)
        for back, value in enumerate(others, 1)
        for _ in range(comb(order, back))
    ]
    operators, values = zip(*pairs, strict=True)
    return resolver.build(node, "chain", "number", [first, *values], operators)


def _calendar(unit: str, resolver: Resolver, node: Node) -> Expr:
    x = resolver.variable(Arguments(resolver, node, "x")["x"])
    names = [one.raw_name for one in x.leaves()]
    if x.kind != "date":
        raise MisreadError(
            node,
            f"`{unit}()` needs dates, and {brief(x.text)} holds none. Write them as 2024-01-31, "
            f"or set {option('types', {names[0]: 'date'})}.",
        )
    zones = {name: zone for name in names if (zone := resolver.table[name].zone)}
    resolver.zones |= zones
    return resolver.build(node, "calendar", "label", [x], (unit, min(zones.values(), default="")))


def _nested_fourier(resolver: Resolver, node: Node) -> Expr:
    raise MisreadError(node, "`fourier()` makes several columns, so it must be outermost.")


SERIES: dict[str, Callable[[Resolver, Node], Expr]] = {
    "lag": _lag,
    "rollmean": _rolling_mean,
    "diff": _difference,
    "fourier": _nested_fourier,
    **{unit: partial(_calendar, unit) for unit in CALENDAR},
}


def _harmonics(resolver: Resolver, node: Node) -> Iterator[tuple[Node, Expr]]:
    """As forecast::fourier makes them, without a sine that is 0 in every period."""
    args = Arguments(resolver, node, "x period K")
    time, period = resolver.variable(args["x"]), args.number("period")
    if time.op != "column" or time.lag:
        raise args.wrong("x", "the study's `time` column")
    if period < 2:
        raise args.wrong("period", "at least 2, the number of periods in a cycle")
    clock = Lag(time.detail, 0)
    numbers = Expr("column", "number", clock.name, clock.name, lag=clock)
    for order in range(1, args.whole("K", 1, 0, min(int(period / 2), 500)) + 1):
        for wave in ("sin", "cos")[2 * order == period :]:
            named = node._replace(text=f"fourier({time.text}, {period:.15g}){wave}{order}")
            yield (
                named,
                resolver.build(named, "harmonic", "number", [numbers], (wave, order, period)),
            )


def _lag_by_lag(resolver: Resolver, node: Node) -> list[Node]:
    """The piece, written out once for each value of a lag such as `lag(y, 1:3)` within it."""
    if node.calls("lag") and not resolver.is_own(node):
        args = Arguments(resolver, node, _LAG)
        name = next((name for name in ("k", "n") if name in args), "")
        lags = args.numbers(name, ordered=False) or ()
        if lags[1:] or (lags and args[name].chains(":")):  # `1:1` is the term that `1:2` starts
            given = args[name]
            each = [leaf("number", periods, given.start, given.end) for periods in lags]
            return [node.with_args([k if arg is given else arg for arg in node.args]) for k in each]
    choices = [_lag_by_lag(resolver, arg) for arg in node.args]
    several = [at for at, ones in enumerate(choices) if ones[1:]]
    if several[1:]:
        raise MisreadError(node, "One term can hold only one range of lags.")
    return [
        node.with_args([*node.args[:at], one, *node.args[at + 1 :]])
        for at in several
        for one in choices[at]
    ] or [node]


def variables_of(resolver: Resolver, node: Node) -> list[tuple[Node, Expr]]:
    """Most pieces are one variable. A range of lags, or `fourier()`, is a sum of several."""
    if node.calls("fourier") and not resolver.is_own(node):
        return list(_harmonics(resolver, node))
    return [(one, resolver.variable(one)) for one in _lag_by_lag(resolver, node)]

"""Operations whose value in a row depends on that row alone. A missing input stays missing."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import combinations_with_replacement, pairwise, product
from typing import Any

import numpy as np
from scipy.special import gammaln, ndtr, ndtri

from nestreport.data.labels import NUMBER, sort_labels
from nestreport.data.table import SEVERAL_ZONES, Column, Floats
from nestreport.errors import FormulaError, MissingCodeError
from nestreport.formula.expression import Expr, Functions

LAST_DAY = 1e9  # from 1970, past which a date cannot be spelled
MISSING = "(missing)"  # as a level
MATHS: dict[str, Callable[[Floats], Floats]] = {
    "abs": np.abs,
    "acos": np.arccos,
    "asin": np.arcsin,
    "asinh": np.arcsinh,
    "atan": np.arctan,
    "ceiling": np.ceil,
    "cos": np.cos,
    "cosh": np.cosh,
    "exp": np.exp,
    "expm1": np.expm1,
    "floor": np.floor,
    "lgamma": gammaln,
    "log": np.log,
    "log10": np.log10,
    "log1p": np.log1p,
    "log2": np.log2,
    "plogis": lambda x: 1 / (1 + np.exp(-x)),
    "pnorm": ndtr,
    "qlogis": lambda p: np.log(p / (1 - p)),
    "qnorm": ndtri,
    "round": np.rint,
    "sign": np.sign,
    "sin": np.sin,
    "sinh": np.sinh,
    "sqrt": np.sqrt,
    "tan": np.tan,
    "tanh": np.tanh,
    "trunc": np.trunc,
}


def _unless_missing(truth: Any, *inputs: Floats) -> Floats:
    return np.where(reduce(np.logical_or, map(np.isnan, inputs)), np.nan, truth)


def _comparison(compare: np.ufunc) -> Callable[[Floats, Floats], Floats]:
    return lambda a, b: _unless_missing(compare(a, b), a, b)


def _either(a: Floats, b: Floats) -> Floats:
    return np.where((np.abs(a) > 0) | (np.abs(b) > 0), 1.0, _unless_missing(0.0, a, b))


_OPERATORS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": lambda a, b: a * a if b.ndim == 0 and b == 2 else np.power(a, b),
    "%%": np.mod,
    "%/%": np.floor_divide,
    "==": _comparison(np.equal),
    "!=": _comparison(np.not_equal),
    "<": _comparison(np.less),
    "<=": _comparison(np.less_equal),
    ">": _comparison(np.greater),
    ">=": _comparison(np.greater_equal),
    "&": lambda a, b: np.where((a == 0) | (b == 0), 0.0, _unless_missing(1.0, a, b)),
    "|": _either,
    "pmin": np.minimum,
    "pmax": np.maximum,
}


def as_labels(column: Column) -> Column:
    """Make each distinct value a level. As in R, fractions that agree to 15 digits are one."""
    if column.kind == "label":
        return column
    distinct, codes = np.unique(column.values, return_inverse=True)
    known = distinct[~np.isnan(distinct)].tolist()
    if column.kind == "number":
        known = [value if value.is_integer() else float(f"{value:.15g}") for value in known]
    codes = codes.reshape(column.values.shape)
    return renamed(_unless_missing(codes, column.values), [column.text(value) for value in known])


def renamed(codes: Floats, names: Sequence[str]) -> Column:
    """Label the codes, merging those that share a name."""
    return recoded(Column("label", codes, tuple(names)), dict.fromkeys(names))


def recoded(column: Column, levels: Iterable[str], other: float = np.nan) -> Column:
    """Match labels to `levels` by their text; those not among them get the code `other`."""
    levels = tuple(levels)
    if levels == column.levels:
        return column
    position = {level: code for code, level in enumerate(levels)}
    lookup = np.array([*(position.get(level, other) for level in column.levels), np.nan])
    return Column("label", lookup[np.fmin(column.values, len(lookup) - 1).astype(np.intp)], levels)


def _on_shared_levels(a: Column, b: Column) -> tuple[Column, Column]:
    a, b = as_labels(a), as_labels(b)
    levels = sort_labels({*a.levels, *b.levels})
    return recoded(a, levels), recoded(b, levels)


def _chain(expr: Expr, first: Column, *others: Column) -> Column:
    if "label" in (first.kind, others[0].kind):
        first, second = _on_shared_levels(first, others[0])
        others = (second,)
    values = first.values
    for operator, other in zip(expr.detail, others, strict=True):
        values = _OPERATORS[operator](values, other.values)
    if expr.kind == "date":
        values = np.where(np.abs(values) < LAST_DAY, values, np.nan)
    return Column(expr.kind, values)


def _among(expr: Expr, x: Column, choices: Column) -> Column:
    if "label" in (x.kind, choices.kind):
        x, choices = _on_shared_levels(x, choices)
    return Column("logical", _unless_missing(np.isin(x.values, choices.values), x.values))


def _ifelse(expr: Expr, test: Column, yes: Column, no: Column) -> Column:
    if expr.kind == "label":
        yes, no = _on_shared_levels(yes, no)
    chosen = np.where(test.values != 0, yes.values, no.values)
    return Column(expr.kind, _unless_missing(chosen, test.values), yes.levels)


def _factor(expr: Expr, x: Column) -> Column:
    if expr.detail is None:
        return as_labels(x)
    levels, labels = expr.detail
    return renamed(recoded(as_labels(x), levels).values, labels)


def _relevel(expr: Expr, x: Column) -> Column:
    return recoded(x, dict.fromkeys([expr.detail, *x.levels]))


def _combined(columns: Sequence[Column], name: Callable[[list[str]], str]) -> Column:
    """A level for each combination present, the first column varying slowest."""
    labels = [as_labels(column) for column in columns]
    if len(labels) == 1:
        return labels[0]
    codes = np.column_stack([column.values for column in labels])
    known = ~np.isnan(codes).any(axis=1)
    combinations, positions = np.unique(codes[known], axis=0, return_inverse=True)
    values = np.full(len(codes), np.nan)
    values[known] = positions.ravel()
    names = [
        name([x.text(code) for x, code in zip(labels, row, strict=True)]) for row in combinations
    ]
    return Column("label", values, tuple(names))


def _strata(expr: Expr, *columns: Column) -> Column:
    # Quoted, so that no two combinations can share a name.
    return _combined(columns, lambda parts: ", ".join(map(repr, parts)))


def _interaction(expr: Expr, *columns: Column) -> Column:
    separator, step = expr.detail[0], 1 if expr.detail[1] else -1
    joined = _combined(columns[::step], lambda parts: separator.join(parts[::step]))
    if len(set(joined.levels)) < len(joined.levels):
        raise FormulaError(f"Two levels of `{expr.text}` have one name. Give it another `sep`.")
    return joined


def _or_missing(expr: Expr, x: Column) -> Column:
    x = as_labels(x)
    return renamed(np.fmin(x.values, len(x.levels)), [*x.levels, MISSING])


def _spelled(expr: Expr, x: Column) -> Column:
    numbers = [float(level) if NUMBER.fullmatch(level) else np.nan for level in x.levels]
    return Column(
        "number", np.array([*numbers, np.nan])[np.fmin(x.values, len(numbers)).astype(np.intp)]
    )


def _round(expr: Expr, x: Column) -> Column:
    """R takes the nearer of the two candidates as they are stored; NumPy rounds a multiple."""
    digits, as_r = expr.detail
    if not as_r:
        return Column("number", np.round(x.values, digits))
    unit = 10.0**digits
    floor = np.floor(x.values * unit)
    below, above = floor / unit, np.ceil(x.values * unit) / unit
    excess = (x.values - below) - (above - x.values)
    return Column(
        "number", np.where((excess < 0) | ((excess == 0) & (floor % 2 == 0)), below, above)
    )


def product_columns(rule: str | int, widths: Sequence[int]) -> list[tuple[int, ...]]:
    """For each product, the column that it takes from each basis: counted from 1, or 0 for none.

    The rule is "all", "restricted" to those with a linear factor, or a polynomial's degree.
    """
    if isinstance(rule, int):
        picks = combinations_with_replacement(range(len(widths) + 1), rule)
        degrees = [tuple(map(pick.count, range(1, len(widths) + 1))) for pick in picks]
        return sorted(degrees, key=lambda powers: powers[::-1])[1:]
    every = product(*(range(1, width + 1) for width in widths))
    return [picks for picks in every if rule == "all" or 1 in picks]


def _products(expr: Expr, *bases: Column) -> Column:
    blocks = [np.column_stack([np.ones(len(one.values)), one.values]) for one in bases]
    picks = np.transpose(product_columns(expr.detail, [block.shape[1] - 1 for block in blocks]))
    factors = (block[:, columns] for block, columns in zip(blocks, picks, strict=True))
    return Column("number", reduce(np.multiply, factors))


def interval_names(breaks: Sequence[float], right: bool, closed: bool, digits: int) -> list[str]:
    """Name the intervals as R's `cut` does, with as many digits as tell the breaks apart."""
    for shown in range(digits, max(digits, 17) + 1):
        ends = [f"{value + 0.0:.{shown}g}".replace("inf", "Inf") for value in breaks]
        if len(set(ends)) == len(ends):
            break
    if (ends[0], ends[-1]) == ("-Inf", "Inf"):
        ends[-1] = " Inf"
    names = [f"({a},{b}]" if right else f"[{a},{b})" for a, b in pairwise(ends)]
    if closed and right:
        names[0] = f"[{names[0][1:]}"
    elif closed:
        names[-1] = f"{names[-1][:-1]}]"
    return names


def interval_codes(x: Floats, breaks: Sequence[float], right: bool) -> Floats:
    """Number each value's interval, the outermost two taken as unbounded."""
    return _unless_missing(np.searchsorted(breaks[1:-1], x, "left" if right else "right"), x)


def _cut(expr: Expr, x: Column) -> Column:
    breaks, right, closed, labels = expr.detail
    outside = (x.values < breaks[0]) | (x.values > breaks[-1])
    if not closed:
        outside |= x.values == breaks[0 if right else -1]
    return renamed(np.where(outside, np.nan, interval_codes(x.values, breaks, right)), labels)


def _month(days: Floats) -> Floats:
    return np.floor(days).astype("M8[D]").astype("M8[M]").astype(np.float64) % 12


# Each unit's levels, and the position among them of a number of days since 1970.
CALENDAR: dict[str, tuple[Iterable[object], Callable[[Floats], Floats]]] = {
    "month": (range(1, 13), _month),
    "quarter": (range(1, 5), lambda days: _month(days) // 3),
    "wday": (("Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"), lambda days: (days + 4) // 1 % 7),
    "hour": (range(24), lambda days: (days * 24 + 1e-7) // 1 % 24),
}


def _calendar(expr: Expr, x: Column) -> Column:
    """By the clocks of the development data's zone, in whatever zone new data are given."""
    unit, zone = expr.detail
    levels, position = CALENDAR[unit]
    if zone == SEVERAL_ZONES and not x.zone:
        raise FormulaError(
            f"`{expr.text}` needs local times, but the offsets from UTC differ and name no zone. "
            "Give the column a zone, or make the term a column."
        )
    dates = x if zone == SEVERAL_ZONES else Column("date", x.values, zone=zone)
    codes = position(np.nan_to_num(dates.local()))
    return Column("label", _unless_missing(codes, x.values), tuple(map(str, levels)))


def _harmonic(expr: Expr, numbers: Column) -> Column:
    wave, order, period = expr.detail
    return Column("number", MATHS[wave](2 * np.pi * (order * numbers.values % period) / period))


OPERATIONS: dict[str, Callable[..., Column]] = {
    "maths": lambda expr, x: Column("number", MATHS[expr.detail](x.values)),
    "negative": lambda expr, x: Column("number", -x.values),
    "not": lambda expr, x: Column("logical", _unless_missing(x.values == 0, x.values)),
    "number": lambda expr, x: Column("number", x.values),
    "powers": lambda expr, x: Column(
        "number", np.cumprod(np.repeat(x.values[:, None], expr.detail, axis=1), axis=1)
    ),
    "hinges": lambda expr, x: Column(
        "number", np.column_stack([x.values, np.maximum(x.values[:, None] - expr.detail, 0)])
    ),
    "is.na": lambda expr, x: Column("logical", np.isnan(x.values) * 1.0),
    **dict.fromkeys(("as_is", "coded"), lambda expr, x: x),
    "or_missing": _or_missing,
    "round": _round,
    "spelled": _spelled,
    "products": _products,
    "interaction": _interaction,
    "chain": _chain,
    "among": _among,
    "ifelse": _ifelse,
    "factor": _factor,
    "relevel": _relevel,
    "strata": _strata,
    "cut": _cut,
    "calendar": _calendar,
    "harmonic": _harmonic,
}


def _as_argument(column: Column, complete: Any) -> Any:
    """Give a user's function a copy, with labels as text and a constant as a plain scalar."""
    values = column.values[complete]
    if column.kind == "label":
        values = np.array(column.levels, dtype=object)[values.astype(np.intp), ...]
    elif column.kind == "logical":
        values = values != 0
    return values.item() if values.ndim == 0 else values.copy()


def _call_own(expr: Expr, inputs: Sequence[Column], functions: Functions) -> Column:
    name, keywords = expr.detail
    varies = [arg.op != "constant" for arg in expr.args]
    gaps = [np.isnan(x.values) for x, varying in zip(inputs, varies, strict=True) if varying]
    complete = ~reduce(np.logical_or, gaps)
    result = np.full(len(complete), np.nan)
    if not complete.any():
        return Column("number", result)
    given = [_as_argument(x, complete if v else ...) for x, v in zip(inputs, varies, strict=True)]
    pairs, function = list(zip(keywords, given, strict=True)), functions[name]
    if function is None:
        raise MissingCodeError(f"`{name}` is your own function. Run the study from Python with it.")
    try:
        returned = np.asarray(
            function(*[x for key, x in pairs if not key], **{k: x for k, x in pairs if k})
        )
    except Exception as error:
        raise FormulaError(
            f"Your function `{name}` failed in `{expr.text}`: {error!r}. "
            "It receives a NumPy array for each column."
        ) from error
    if returned.shape != (complete.sum(),) or returned.dtype.kind not in "biuf":
        raise FormulaError(f"Your function `{name}` must return one number for each row.")
    result[complete] = returned
    return Column("number", result)


def operate(expr: Expr, inputs: Sequence[Column], functions: Functions) -> Column:
    """Apply one operation. Invalid arithmetic gives NaN or infinity, for the caller to find."""
    with np.errstate(all="ignore"):
        if expr.op == "own":
            return _call_own(expr, inputs, functions)
        return OPERATIONS[expr.op](expr, *inputs)

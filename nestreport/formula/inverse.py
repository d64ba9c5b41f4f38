"""The way back from a transformed response, such as `log(y)`, to its column's own scale."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nestreport.data.table import Floats
from nestreport.formula.expression import Expr
from nestreport.formula.rowwise import MATHS

# Each takes a value and the operation's constant. A prediction that no value of the column could
# give, such as a negative square root, goes to the nearest one that could.
_UNDO: dict[str, Callable[[Floats, float], Floats]] = {
    "log": lambda value, _: np.exp(value),
    "log1p": lambda value, _: np.expm1(value),
    "log2": lambda value, _: 2**value,
    "log10": lambda value, _: 10**value,
    "qlogis": lambda value, _: MATHS["plogis"](value),
    "asinh": lambda value, _: np.sinh(value),
    "sqrt": lambda value, _: np.maximum(value, 0) ** 2,
    "negative": lambda value, _: -value,
    "x +": lambda value, constant: value - constant,
    "x -": lambda value, constant: value + constant,
    "x *": lambda value, constant: value / constant,
    "x /": lambda value, constant: value * constant,
    "x ^": lambda value, constant: np.maximum(value, 0) ** np.reciprocal(constant),
    "+ x": lambda value, constant: value - constant,
    "- x": lambda value, constant: constant - value,
    "* x": lambda value, constant: value / constant,
}


class Inverse(NamedTuple):
    column: str
    steps: tuple[tuple[str, float], ...]  # outermost first

    def __call__(self, values: Floats) -> Floats:
        with np.errstate(all="ignore"):
            for name, constant in self.steps:
                values = _UNDO[name](values, constant)
        return values


def invert(expr: Expr) -> Inverse | None:
    """None unless it reads one column of numbers once, through operations that can be undone."""
    steps: list[tuple[str, float]] = []
    while expr.op != "column":
        varying = [at for at, arg in enumerate(expr.args) if arg.op != "constant"]
        if len(varying) != 1:
            return None
        if expr.op == "chain" and varying[0] < 2:
            names = [f"x {operator}" for operator in expr.detail]
            names[0] = f"{expr.detail[0]} x" if varying[0] else names[0]
            fixed = [float(arg.detail.values) for arg in expr.args if arg.op == "constant"]
            steps += reversed(list(zip(names, fixed, strict=True)))
        elif expr.op != "number":
            steps.append((expr.detail if expr.op == "maths" else expr.op, 0.0))
        expr = expr.args[varying[0]]
    is_known = expr.kind == "number" and all(name in _UNDO for name, _ in steps)
    return Inverse(expr.detail, tuple(steps)) if is_known else None

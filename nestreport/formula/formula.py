"""A formula as written: its response, its placeholders and its dot."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import Literal

import numpy as np

from nestreport.data.table import Column, Table
from nestreport.errors import FormulaError, suggestion
from nestreport.formula.algebra import expand
from nestreport.formula.arguments import match_arguments
from nestreport.formula.expression import Functions
from nestreport.formula.functions import BUILTINS
from nestreport.formula.inverse import Inverse, invert
from nestreport.formula.resolve import FLAGS, Resolver, is_basis
from nestreport.formula.source import Source, describe_fault
from nestreport.formula.syntax import (
    MisreadError,
    Node,
    branch,
    carets,
    leaf,
    read_sides,
    spell_name,
)
from nestreport.formula.terms import Terms
from nestreport.spec import limits
from nestreport.words import Message

# In these calls every argument but the data is an option, and so never a column.
_WITH_OPTIONS = (
    "factor",
    "relevel",
    "C",
    "cut",
    "scale",
    "poly",
    "bs",
    "ns",
    "ordered",
    "woe",
    "s",
)
_MOST_DOTS = 20


def _is_option(parent: Node, position: int) -> bool:
    if parent.calls(*_WITH_OPTIONS):
        keyword = parent.keywords[position]
        return (
            keyword not in ("x", "by")
            if keyword
            else "x" in parent.keywords or "" in parent.keywords[:position]
        )
    if parent.kind == "call" and parent.keywords[position] in ("na.rm", "sep", "constraints"):
        return True
    return parent.calls("c", "Q", "Treatment", "Sum", "as.Date")


def _names(node: Node, in_angle: bool = False) -> Iterator[str]:
    """Yield the names that are meant as columns."""
    if node.kind == "name" and node.value != "np.pi" and not (in_angle and node.value == "pi"):
        yield node.value
    elif node.calls("Q"):
        yield from (arg.value for arg in node.args if arg.kind == "string")
    in_angle = in_angle or node.calls("sin", "cos", "tan", "np.sin", "np.cos", "np.tan")
    for position, arg in enumerate(node.args):
        is_keyword = arg.text in (*FLAGS, "NULL") or (node.calls("C") and arg.kind == "name")
        if not (is_keyword and _is_option(node, position)):
            yield from _names(arg, in_angle)


@dataclass(frozen=True)
class Response:
    """The left side of a formula."""

    text: str
    form: Literal["value", "cbind", "Surv"]
    columns: tuple[str, ...]
    transformed: bool
    _parts: tuple[Node, ...] = field(compare=False, repr=False)
    _formula: str = field(compare=False, repr=False)

    def warnings(self, table: Table, functions: Functions) -> list[Message]:
        """What may not mean what it seems to, as in `Terms.warnings`."""
        resolver = Resolver(table, BUILTINS, functions)
        for node in self._parts:
            resolver.variable(node)
        return resolver.warnings

    def inverse(self, table: Table, functions: Functions) -> Inverse | None:
        """The way back to its column's scale, if there is one that gives the table's values."""
        if self.form != "value":
            return None
        expr = Resolver(table, BUILTINS, functions).variable(self._parts[0])
        if not (back := invert(expr)):
            return None
        returned, own = back(Source(table, functions).whole(expr).values), table[back.column].values
        rounding = 1e-9 * np.nanmax(np.abs(own), initial=0)
        return None if (np.abs(returned - own) > rounding).any() else back

    def evaluate(self, table: Table, functions: Functions) -> tuple[Column, ...]:
        """Return one column, or two for `cbind` and `Surv`; NaN where R would give NA."""
        source, resolver = Source(table, functions), Resolver(table, BUILTINS, functions)
        columns = []
        for node in self._parts:
            with carets(self._formula):
                expr = resolver.variable(node)
                if any(part.lag for part in expr.leaves()):
                    raise MisreadError(
                        node,
                        "The response cannot look back. To model a change, write "
                        "y ~ offset(lag(y, 1)) + …, or make it a column.",
                    )
                if self.form == "cbind":
                    resolver.numeric(node)
                if expr.learned or is_basis(expr):
                    raise MisreadError(
                        node,
                        "The response must be one value, computed from its own row alone, "
                        "so that every fold is scored on the same scale.",
                    )
            source.check(expr, np.arange(table.n_rows))
            column = source.whole(expr)
            # The check passes over rows that lack an input, but `ifelse` may not have needed it.
            if len(infinite := np.flatnonzero(np.isinf(column.values))):
                raise FormulaError(describe_fault(expr, infinite))
            columns.append(column)
        return tuple(columns)


def _follow_up(call: Node) -> tuple[Node, ...]:
    given = match_arguments(call, "time time2? event? type?")
    time, kind = given["time"], given["type"].value if "type" in given else "right"
    if kind not in ("right", "mstate") or ("time2" in given and "event" in given):
        raise MisreadError(
            call,
            "Follow-up must start at 0 and be censored on the right. Write Surv(time, status), "
            "with one row for each subject and the predictors as they were at the start.",
        )
    every_row = branch("chain", ("==",), [time, time], time.start, time.end)  # has the event
    return time, given.get("event") or given.get("time2") or every_row


def _response(node: Node, formula: str) -> Response:
    for part in node.walk():
        if part.kind in ("placeholder", "dot") or part.calls("lag"):
            raise MisreadError(
                part,
                "The response cannot hold a placeholder, `.` or `lag()`. Make it a column.",
            )
    whole, columns = node.unbracketed(), tuple(dict.fromkeys(_names(node)))
    if whole.calls("cbind", "Surv"):
        parts = _follow_up(whole) if whole.calls("Surv") else whole.args
        if len(parts) != 2:
            raise MisreadError(whole, "Write cbind(successes, failures) or Surv(time, status).")
        return Response(node.text, whole.value, columns, False, parts, formula)
    while (
        whole.calls("I", "factor", "as.factor", "ordered", "C", "relevel", "as.numeric")
        and whole.args
    ):
        whole = whole.args[0]
    transformed = not (whole.kind == "name" or whole.calls("Q"))
    return Response(node.text, "value", columns, transformed, (node,), formula)


@dataclass(frozen=True)
class Formula:
    """A formula that is well formed, but not yet held against any data."""

    text: str
    response: Response | None = field(compare=False, repr=False)
    _right: Node = field(compare=False, repr=False)

    @cached_property
    def placeholders(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(n.value for n in self._right.walk() if n.kind == "placeholder"))

    @cached_property
    def mentioned(self) -> tuple[str, ...]:
        """The column names written on either side."""
        left = self.response.columns if self.response else ()
        return tuple(dict.fromkeys([*left, *_names(self._right)]))

    @cached_property
    def has_dot(self) -> bool:
        return any(node.kind == "dot" for node in self._right.walk())

    def terms(
        self, table: Table, dot: Sequence[str], params: Mapping[str, object], functions: Functions
    ) -> Terms:
        """Fill in the placeholders and the dot, and expand the right side."""
        resolver = Resolver(table, BUILTINS, functions)
        with carets(self.text):
            right = _fill(self._right, params, table) if self.placeholders else self._right
            return expand(_write_out(right, dot, resolver) if self.has_dot else right, resolver)


def parse(text: str) -> Formula:
    """Read "y ~ x" or "~ x", checking its syntax only."""
    if len(text) > limits.FORMULA_CHARACTERS:
        raise FormulaError(
            f"The formula has {len(text):,} characters; the limit is "
            f"{limits.FORMULA_CHARACTERS:,}. Write `.` for all the other columns."
        )
    left, right = read_sides(text)
    with carets(text):
        return Formula(text, _response(left, text) if left else None, right)


def _fill(node: Node, params: Mapping[str, object], table: Table, quoted: bool = False) -> Node:
    if node.kind == "placeholder":
        return _value(node, params, table, quoted)
    if not node.args:
        return node
    args = [
        _fill(arg, params, table, _is_option(node, i) or (i > 0 and node.chains("==", "!=")))
        for i, arg in enumerate(node.args)
    ]
    if node.chains("^") and args[0].kind == "prefix":  # a negative value, as in {a}^2
        args[0] = branch("brackets", None, args[:1], args[0].start, args[0].end)
    return node.with_args(args)


def _value(node: Node, params: Mapping[str, object], table: Table, quoted: bool) -> Node:
    if node.value not in params:
        hint = suggestion(node.value, params) or " Give it values in the model's `grid`."
        raise MisreadError(node, f"The placeholder {node.text} has no value.{hint}")
    value, span = params[node.value], (node.start, node.end)
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str):
        return leaf("name" if value in table and not quoted else "string", value, *span)
    if isinstance(value, bool):
        return leaf("logical", value, *span)
    if not isinstance(value, int | float) or not abs(value) <= sys.float_info.max:
        raise MisreadError(
            node, f"{node.text} must be a finite number, a logical or text, not {value!r}."
        )
    size = leaf("number", abs(float(value)), *span)
    return branch("prefix", "-", [size], *span) if value < 0 else size


def _write_out(right: Node, dot: Sequence[str], resolver: Resolver) -> Node:
    """Replace each `.` by its columns, so that the text stands alone."""
    is_sum = right.chains("+", "-")
    signs, args = (["+", *right.value], list(right.args)) if is_sum else (["+"], [right])
    leading = dot
    if args[0].kind == "dot":
        # `. - id` reads better without `id` than with it added and taken away.
        pairs = takewhile(
            lambda pair: pair[0] == "-" and pair[1].kind == "name",
            zip(signs[1:], args[1:], strict=True),
        )
        removed = [resolver.column(arg, arg.value).detail for _, arg in pairs]
        dropped = set(removed)
        if kept := [name for name in dot if name not in dropped]:
            leading = kept
            del args[1 : 1 + len(removed)], signs[1 : 1 + len(removed)]
    dots = [node for node in right.walk() if node.kind == "dot"]
    if len(dots) > _MOST_DOTS:
        raise MisreadError(dots[-1], f"A formula may use `.` {_MOST_DOTS} times at most.")

    def written(node: Node, names: Sequence[str], bare: bool) -> Node:
        if node.kind != "dot":
            return (
                node.with_args([written(a, names, False) for a in node.args]) if node.args else node
            )
        if not names:
            raise MisreadError(node, "`.` stands for no column here. Write `1` for no predictors.")
        labels = {name: spell_name(name) for name in names}
        text = " + ".join(labels.values())
        return node._replace(value=labels, text=text if bare else f"({text})")

    args = [
        written(arg, leading if i == 0 else dot, sign == "+")
        for i, (sign, arg) in enumerate(zip(signs, args, strict=True))
    ]
    return branch("chain", tuple(signs[1:]), args, right.start, right.end) if args[1:] else args[0]

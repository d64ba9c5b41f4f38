"""From syntax to meaning: names become columns, lags move to the leaves, and types are checked."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from nestreport.data.table import Kind, Table
from nestreport.errors import listing, nearest, suggestion
from nestreport.formula.advice import unknown_function
from nestreport.formula.constants import as_dates, constant, in_zone, shared_zone, texts
from nestreport.formula.expression import Expr, Lag, as_is
from nestreport.formula.rowwise import OPERATIONS, as_labels, operate, product_columns
from nestreport.formula.source import Source
from nestreport.formula.syntax import COMPARISONS, MisreadError, Node, brief, spell_name
from nestreport.spec import limits
from nestreport.words import Message, say

FLAGS = {"T": True, "F": False, "True": True, "False": False}  # only as an option's value
PI = ("pi", "np.pi")
_BLOCKS = ("powers", "hinges", "products")


def is_basis(expr: Expr) -> bool:
    """Whether the value is a block of columns, which can only be a term or part of one."""
    return expr.op in _BLOCKS or (expr.op == "transform" and expr.detail.is_basis)


def width_of(expr: Expr, learned: Mapping[str, int]) -> int:
    """Count a number's columns, given the widths of the bases that have been learned."""
    match expr.op:
        case "transform":
            return learned.get(expr.text) or int(expr.detail.width())
        case "products":
            return len(product_columns(expr.detail, [width_of(arg, learned) for arg in expr.args]))
        case "hinges":
            return len(expr.detail) + 1
    return int(expr.detail) if expr.op == "powers" else 1


def _guarded(tests: Sequence[Expr], args: Sequence[Expr]) -> list[Expr]:
    """Leave the gaps in what `is.na()` has asked about: `ifelse(is.na(x), 0, x)` fills its own."""
    asked = [part for test in tests for part in test.walk() if part.op == "is.na"]
    names = {leaf.detail for part in asked for leaf in part.leaves()}

    def is_guarded(arg: Expr) -> bool:
        needed = {leaf.detail for leaf in arg.needed()}
        return bool(needed) and needed <= names and not arg.learned

    return [as_is(arg) if names and is_guarded(arg) else arg for arg in args]


class Resolver:
    """Resolves the pieces of one formula, noting the columns that they read."""

    def __init__(
        self,
        table: Table,
        builtins: dict[str, Callable[["Resolver", Node], Expr]],
        own: Collection[str],
    ) -> None:
        self.table, self._builtins, self._own = table, builtins, own
        self.kinds: dict[str, Kind] = {}
        self.zones: dict[str, str] = {}  # of the columns that met a quoted date
        self.warnings: list[Message] = []
        self._generated = 0
        self.periods = 0  # of the lag() calls round the piece being resolved

    def variable(self, node: Node) -> Expr:
        """Resolve a piece that must vary from row to row."""
        expr = self.resolve(node)
        if expr.op != "constant":
            return expr
        if node.kind == "string":
            hint = suggestion(node.value, self.table)
            if node.value in self.table:
                hint = " Write a column's name bare or in backticks."
            raise MisreadError(node, f"{node.text[:80]} is text, not a column.{hint}")
        raise MisreadError(node, f"{brief(node.text)} reads no column. Name one, or remove it.")

    def resolve(self, node: Node) -> Expr:
        match node.kind:
            case "name" if node.value in PI and node.value not in self.table:
                return constant(node, "number", math.pi)
            case "name":
                return self.column(node, node.value)
            case "number":
                return constant(node, "number", node.value)
            case "logical":
                return constant(node, "logical", node.value)
            case "string":
                return constant(node, "label", 0, [node.value])
            case "brackets":
                return self.resolve(node.args[0])
            case "prefix" if node.value == "!":
                return self.build(node, "not", "logical", [self.numeric(node.args[0])])
            case "prefix":
                op = "negative" if node.value == "-" else "number"
                return self.build(node, op, "number", [self.numeric(node.args[0])])
            case "chain":
                return self._chain(node)
            case "call":
                return self._call(node)
        raise MisreadError(node, f"{brief(node.text)} can stand only for terms, right of the `~`.")

    def column(self, node: Node, name: str) -> Expr:
        if name not in self.table:
            hint = suggestion(name, self.table) or f" The columns are {listing(self.table)}."
            if name in FLAGS:
                hint = f" For the logical value, write {str(FLAGS[name]).upper()}."
            raise MisreadError(node, f"The data have no column {brief(name)}.{hint}")
        kind = self.kinds[name] = self.table[name].kind
        if not self.periods:
            return Expr("column", kind, spell_name(name), name)
        lag = Lag(name, self.periods)
        return Expr("column", kind, lag.name, lag.name, lag=lag)

    def unfilled(self, node: Node) -> Expr:
        """Resolve a piece whose missing values are to stay missing."""
        expr = self.variable(node)
        if expr.learned or is_basis(expr):
            raise MisreadError(node, "Write a column here, or one value computed from its own row.")
        return as_is(expr)

    def numeric(self, node: Node) -> Expr:
        expr = self.resolve(node)
        if expr.kind == "label":
            raise MisreadError(
                node, f"{brief(node.text)} is text or a factor, but a number is needed."
            )
        return expr

    def number(self, node: Node) -> float:
        expr = self.resolve(node)
        if expr.op != "constant" or expr.kind == "label" or expr.detail.values.ndim:
            raise MisreadError(node, "One fixed number is needed here.")
        return float(expr.detail.values)

    def local(self, node: Node, fixed: Expr, beside: Sequence[Expr]) -> Expr:
        """Read a fixed date without an offset in the zone of the dates that it stands beside."""
        if (fixed.op, fixed.kind) != ("constant", "date") or fixed.detail.zone:
            return fixed
        names = [leaf.raw_name for one in beside if one.kind == "date" for leaf in one.leaves()]
        zones = {name: zone for name in names if (zone := self.table[name].zone)}
        self.zones |= zones
        return in_zone(node, fixed, {*zones.values()}) if zones else fixed

    def steps(
        self, node: Node, start: float, stop: float, step: float, *, to_the_end: bool = False
    ) -> Expr:
        count = (stop - start) / step + 1e-10 if step else -1
        if not 0 <= count < limits.BASIS_COLUMNS:
            raise MisreadError(node, f"A sequence needs from 1 to {limits.BASIS_COLUMNS:,} values.")
        self._generated += int(count) + 1
        if self._generated > limits.DESIGN_COLUMNS:
            raise MisreadError(
                node, f"A formula's sequences may hold {limits.DESIGN_COLUMNS:,} values in all."
            )
        values = [start + step * i for i in range(int(count) + 1)]
        if to_the_end:
            values[-1] = stop
        return constant(node, "number", np.clip(values, min(start, stop), max(start, stop)))

    def build(
        self, node: Node, op: str, kind: Kind, args: Sequence[Expr], detail: Any = None
    ) -> Expr:
        """Make an operation, working it out at once if its arguments are all constants."""
        text = f"lag({node.text}, {self.periods})" if self.periods else node.text
        learned = op in ("transform", "positions", "woe") or any(arg.learned for arg in args)
        args = [self.local(node, arg, args) for arg in args]
        if op == "ifelse" or (op == "chain" and detail[0] in "&|"):
            args = _guarded(args[:1] if op == "ifelse" else args, args)
        expr = Expr(op, kind, text, detail, tuple(args), learned)
        takes_bases = op == "products" or getattr(detail, "takes_basis", False)
        for arg in () if takes_bases else filter(is_basis, args):
            raise MisreadError(
                node, f"{brief(arg.text)} makes several columns, so it must be outermost."
            )
        fixed = [arg.detail for arg in args if arg.op == "constant"]
        recycled = args[:1] if op == "among" else () if op == "own" else args
        lists = [arg for arg in recycled if arg.op == "constant" and arg.detail.values.ndim]
        if len(lists) > (len(fixed) == len(args)):
            raise MisreadError(node, "A list is not recycled. To test membership, use `%in%`.")
        if len(fixed) < len(args):
            return expr
        if op not in OPERATIONS or op in _BLOCKS:
            raise MisreadError(node, f"{brief(node.text)} reads no column. Name one, or remove it.")
        result = operate(expr, fixed, {})
        zone = shared_zone(node, {column.zone for column in fixed if column.kind == "date"})
        return constant(node, kind, result.values, result.levels, zone)

    def is_own(self, call: Node) -> bool:
        """Whether a function of the user's has taken this name."""
        return call.value in self._own

    def _call(self, node: Node) -> Expr:
        if node.value in self._own:
            args = [self.resolve(arg) for arg in node.args]
            return self.build(node, "own", "number", args, (node.value, node.keywords))
        if node.value in self._builtins:
            return self._builtins[node.value](self, node)
        name = node._replace(end=node.start + len(node.value))
        raise MisreadError(name, unknown_function(node.value, [*self._builtins, *self._own]))

    def _chain(self, node: Node) -> Expr:
        operators = node.value
        if "&&" in operators or "||" in operators:
            raise MisreadError(node, "Write `&` or `|`, which work row by row.")
        if "%ia%" in operators:
            raise MisreadError(node, "`%ia%` joins two terms. Write it outside any function.")
        if node.chains(":") or "%in%" in operators:
            if len(operators) > 1 and not (
                node.chains("%%", "%/%") and "%in%" not in operators[:-1]
            ):
                raise MisreadError(node, "Add brackets to show what is meant.")
            if node.chains(":"):
                start, stop = map(self.number, node.args)
                return self.steps(node, start, stop, 1 if stop >= start else -1)
            return self._membership(node)
        if node.chains(*COMPARISONS):
            return self.build(node, "chain", "logical", self._compared(node, *node.args), operators)
        args = [self.numeric(arg) for arg in node.args]
        kind: Kind = "logical" if node.chains("&", "|") else "number"
        if node.chains("+", "-"):
            signed = zip(("+", *operators), args, strict=True)
            dates = sum(1 if sign == "+" else -1 for sign, arg in signed if arg.kind == "date")
            kind = "date" if dates == 1 else "number"
        return self.build(node, "chain", kind, args, operators)

    def _membership(self, node: Node) -> Expr:
        *before, choices = node.args
        left = node._replace(value=node.value[:-1]).with_args(before) if before[1:] else before[0]
        args = self._compared(node, left, choices)
        if args[1].op != "constant":
            raise MisreadError(choices, 'Here `%in%` needs a list of values, such as c("a", "b").')
        return self.build(node, "among", "logical", args)

    def _compared(self, node: Node, left: Node, right: Node) -> list[Expr]:
        a, b = self.resolve(left), self.resolve(right)
        if "date" in (a.kind, b.kind):
            a, b = as_dates(left, a), as_dates(right, b)
        if "label" in (a.kind, b.kind) and node.chains("<", "<=", ">", ">="):
            raise MisreadError(node, "Text has no order. Compare it with `==`, `!=` or `%in%`.")
        for column, value in ((a, b), (b, a)):
            if value.op == "constant" and "label" in (a.kind, b.kind):
                self._warn_of_absent(column, texts(value))
        return [a, b]

    def known_levels(self, expr: Expr) -> tuple[str, ...]:
        """Every label that an expression can have; none if that cannot be known yet."""
        if expr.op == "column":
            return as_labels(self.table[expr.raw_name]).levels
        if expr.op in ("factor", "cut") and expr.detail:
            return tuple(expr.detail[-1])
        if expr.op in ("factor", "relevel", "coded"):
            return self.known_levels(expr.args[0])
        later = expr.learned or any(part.lag or part.op == "own" for part in expr.walk())
        if later or is_basis(expr) or not self.table.n_rows:  # a stored model has no rows
            return ()
        return Source(self.table, {}).labels(expr).levels

    def _warn_of_absent(self, expr: Expr, values: list[str]) -> None:
        known = set(self.known_levels(expr))
        if known and (absent := [value for value in values if value not in known]):
            name = expr.raw_name if expr.op == "column" else expr.text
            self.warnings.append(
                say(
                    "formulas.never_equal",
                    text=name,
                    values=absent,
                    nearest=nearest(absent[0], known),
                )
            )

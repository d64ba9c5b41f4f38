"""The right side of a formula, as a list of terms and the columns that they read."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from nestreport.data.table import Kind
from nestreport.formula.expression import Expr, Lag
from nestreport.words import Message, say

_BANDING = ("round", "floor", "ceiling", "trunc", "sign")


class RandomEffect(NamedTuple):
    """lme4's `(terms | group)`. Rows are in one group if they agree in all of `columns`."""

    columns: tuple[str, ...]
    terms: "Terms"

    @property
    def group(self) -> str:
        return ":".join(self.columns)


class Variable(NamedTuple):
    """One factor of a term: its label, and what it computes."""

    label: str
    expr: Expr


@dataclass(frozen=True)
class Terms:
    """A right side with nothing left to fill in. Its text identifies it."""

    text: str
    intercept: bool = field(compare=False, repr=False)
    products: tuple[tuple[Variable, ...], ...] = field(compare=False, repr=False)  # one a term
    offsets: tuple[Expr, ...] = field(compare=False, repr=False)
    strata: Expr | None = field(compare=False, repr=False)
    random_effects: tuple[RandomEffect, ...] = field(compare=False, repr=False)
    kinds: dict[str, Kind] = field(compare=False, repr=False)  # of every column named
    zones: dict[str, str] = field(compare=False, repr=False)  # in which quoted dates were read
    warnings: tuple[Message, ...] = field(compare=False, repr=False)

    @property
    def has_offset(self) -> bool:
        return bool(self.offsets)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """R's term labels, in R's order."""
        return tuple(":".join([label for label, _ in term]) for term in self.products)

    @cached_property
    def variables(self) -> tuple[frozenset[str], ...]:
        """The columns that each term reads, lagged or not."""
        return tuple(
            frozenset([leaf.raw_name for _, expr in term for leaf in expr.leaves()])
            for term in self.products
        )

    @cached_property
    def fixed(self) -> tuple[Expr, ...]:
        """The distinct expressions in the fixed-effect terms."""
        return tuple({expr.text: expr for term in self.products for _, expr in term}.values())

    @property
    def evaluated(self) -> tuple[Expr, ...]:
        """Every expression that an encoding computes; random effects have their own."""
        return (*self.fixed, *self.offsets, *filter(None, [self.strata]))

    @cached_property
    def leaves(self) -> tuple[Expr, ...]:
        return _leaves(self.evaluated)

    @cached_property
    def needed(self) -> tuple[Expr, ...]:
        """The leaves that must be present or imputed. `is.na()` and `woe()` need none."""
        return _needed(self.evaluated) if self.parts else self.leaves

    @cached_property
    def parts(self) -> tuple[Expr, ...]:
        """The distinct operations within `evaluated`, innermost first."""
        parts = (part for expr in self.evaluated if expr.args for part in expr.walk())
        return tuple({part.text: part for part in parts if part.args}.values())

    @cached_property
    def fixed_columns(self) -> tuple[str, ...]:
        """The columns that fixed-effect terms need unlagged."""
        return tuple([leaf.detail for leaf in _needed(self.fixed) if not leaf.lag])

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The columns read unlagged anywhere."""
        names = [leaf.detail for leaf in self.leaves if not leaf.lag]
        for grouping, terms in self.random_effects:
            names += [*terms.columns, *grouping]
        return tuple(dict.fromkeys(names))

    @cached_property
    def may_be_missing(self) -> frozenset[str]:
        """The columns whose gaps the formula handles itself, wherever it reads them."""
        own = {leaf.detail for leaf in self.leaves} - {leaf.detail for leaf in self.needed}
        return frozenset(own - {name for one in self.random_effects for name in one.terms.columns})

    @cached_property
    def predictors(self) -> dict[str, list[str]]:
        """Each column read outside an offset, with the names that it and its lags have."""
        found: dict[str, list[str]] = {}
        for leaf in _leaves([*self.fixed, *filter(None, [self.strata])]):
            found.setdefault(leaf.raw_name, []).append(leaf.detail)
        for one in self.random_effects:
            found = one.terms.predictors | {name: [name] for name in one.columns} | found
        return found

    def is_comparable(self, term: int) -> bool:
        """Whether a term's coefficients mean the same whatever knots or breaks were learned."""
        parts = [part for _, expr in self.products[term] if expr.learned for part in expr.walk()]
        transforms = [part for part in parts if part.op == "transform"]
        binned = {part.args[0].text for part in parts if part.op == "or_missing"}
        return not any(
            (one.detail.is_basis or one.kind == "label") and one.text not in binned
            for one in transforms
        )

    @cached_property
    def factor_columns(self) -> tuple[str, ...]:
        """The columns whose values are levels in some fixed-effect term."""
        parts = [
            part for expr in self.fixed if expr.args or expr.kind == "label" for part in expr.walk()
        ]
        sources = [p.args[0] if p.op == "factor" else p for p in parts if p.kind == "label"]
        return tuple(dict.fromkeys(part.raw_name for part in sources if part.op == "column"))

    @cached_property
    def only_dated(self) -> frozenset[str]:
        """The columns read only for their place in the calendar, which has no range to leave."""

        def others(expr: Expr) -> set[str]:
            below = () if expr.op == "calendar" else map(others, expr.args)
            return {expr.detail} if expr.op == "column" else set[str]().union(*below)

        dated = _leaves(part for part in self.parts if part.op == "calendar")
        names = frozenset(leaf.raw_name for leaf in dated)
        return names and names.difference(*map(others, self.evaluated))

    @cached_property
    def codes(self) -> frozenset[str]:
        """The columns of numbers or dates whose values serve as labels.

        They are those made into levels, and those only ever tested for equality.
        """
        uses = {use for expr in self.evaluated if expr.args for use in _uses(expr, "amount")}
        amounts = {name for name, use in uses if use == "amount"}
        amounts |= {expr.detail for expr in self.evaluated if not expr.args}
        return frozenset(name for name, use in uses if use == "level" or name not in amounts)

    @cached_property
    def lags(self) -> tuple[Lag, ...]:
        random = [lag for _, terms in self.random_effects for lag in terms.lags]
        return tuple(dict.fromkeys([leaf.lag for leaf in self.leaves if leaf.lag] + random))

    @cached_property
    def factors(self) -> tuple[Expr, ...]:
        """The expressions whose levels are learned."""
        numbered = [part.args[0] for part in self.parts if part.op in ("positions", "woe")]
        coded = [expr for expr in self.fixed if is_factor(expr)]
        strata = [self.strata] if self.strata else []
        return tuple({expr.text: expr for expr in coded + numbered + strata}.values())

    @cached_property
    def transforms(self) -> tuple[Expr, ...]:
        return tuple(part for part in self.parts if part.op == "transform")

    @cached_property
    def evidence(self) -> tuple[Expr, ...]:
        return tuple(part for part in self.parts if part.op == "woe")

    @cached_property
    def smooths(self) -> tuple[Expr, ...]:
        return tuple(expr for expr in self.transforms if expr.detail.is_smooth)

    @cached_property
    def learned(self) -> tuple[Message, ...]:
        """What each training set teaches, in phrases for the report."""
        transforms = [expr.detail for expr in self.transforms]
        phrases = [say(f"learned.{one.learns}") for one in transforms if not one.is_given]
        phrases += [say("learned.factor_levels")] * bool(self.factors)
        phrases += [say("learned.evidence")] * bool(self.evidence)
        phrases += [phrase for _, terms in self.random_effects for phrase in terms.learned]
        return tuple(dict.fromkeys(phrases))


def is_factor(expr: Expr) -> bool:
    return expr.kind in ("label", "logical")


def _uses(expr: Expr, use: str) -> Iterator[tuple[str, str]]:
    """Yield each numeric column, and whether it is used as a "level", "test" or "amount"."""
    if expr.op == "column" and not is_factor(expr):
        yield expr.detail, use
    operators = {*expr.detail} if expr.op == "chain" else set()
    if expr.op in ("factor", "strata", "interaction") or (expr.op, expr.kind) == (
        "ifelse",
        "label",
    ):
        use = "level"
    elif expr.op in ("among", "not") or operators & {"==", "!=", "&", "|"}:
        use = "test"
    elif is_factor(expr) or expr.op == "transform" or "%/%" in operators:
        use = "amount"
    elif expr.op == "round" or (expr.op == "maths" and expr.detail in _BANDING):
        use = "amount"  # a measurement, cut into bands
    for position, arg in enumerate(expr.args):
        yield from _uses(arg, "test" if (expr.op, position) == ("ifelse", 0) else use)


def _needed(exprs: Iterable[Expr]) -> tuple[Expr, ...]:
    return tuple({leaf.detail: leaf for expr in exprs for leaf in expr.needed()}.values())


def _leaves(exprs: Iterable[Expr]) -> tuple[Expr, ...]:
    return tuple({leaf.detail: leaf for expr in exprs for leaf in expr.leaves()}.values())

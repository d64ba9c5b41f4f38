"""What a piece of formula means, once its names and arguments are settled."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from nestreport.data.table import Kind
from nestreport.formula.syntax import spell_name

Functions = Mapping[str, Callable[..., Any] | None]  # the user's own; a record has only names


class Lag(NamedTuple):
    """A column, some periods earlier. With none, it is the clock: the number of a row's period."""

    column: str
    periods: int

    @property
    def name(self) -> str:
        """The name under which the table given to a `Designer` must hold these values."""
        column = spell_name(self.column)
        return f"lag({column}, {self.periods})" if self.periods else f"period({column})"


class Expr(NamedTuple):
    """An operation on columns. Two with the same text are the same."""

    op: str  # column, constant, transform, positions, woe, own, or a key of rowwise.OPERATIONS
    kind: Kind
    text: str
    detail: Any = None  # a name in the table, a constant Column, a Transform, or options
    args: tuple["Expr", ...] = ()
    learned: bool = False  # whether it, or anything in it, depends on the training set
    lag: Lag | None = None

    def walk(self) -> Iterator["Expr"]:
        """Yield every part, innermost first."""
        for arg in self.args:
            yield from arg.walk()
        yield self

    def leaves(self) -> list["Expr"]:
        if self.op == "column":
            return [self]
        return [part for part in self.walk() if part.op == "column"]

    def needed(self) -> list["Expr"]:
        """The leaves without which it has no value."""
        if self.op in ("column", "as_is"):
            return [self] * (self.op == "column")
        return [leaf for arg in self.args for leaf in arg.needed()]

    @property
    def raw_name(self) -> str:
        """The column of the data that a leaf reads, lagged or not."""
        return self.lag.column if self.lag else str(self.detail)


def as_is(expr: Expr) -> Expr:
    """Read with its gaps, which the operation round it handles: never imputed or dropped."""
    return Expr("as_is", expr.kind, f"{expr.text}, as read", args=(expr,))

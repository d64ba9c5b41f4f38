"""A call's arguments, matched to parameters as R does and read as the values they must be."""

import math

from nestreport.errors import listing, suggestion
from nestreport.formula.constants import as_dates, texts
from nestreport.formula.expression import Expr
from nestreport.formula.resolve import FLAGS, Resolver
from nestreport.formula.syntax import MisreadError, Node, brief
from nestreport.spec import limits


def match_arguments(node: Node, signature: str) -> dict[str, Node]:
    """Match by name, then by unique prefix, then by position.

    In `signature`, "?" marks an optional parameter, "-" holds the place of one that R has and we
    do not, and those after "*" must be named.
    """
    words = signature.split()
    names = [word.rstrip("?") for word in words if word not in "*-"]
    takes = f"`{node.value}()` takes {listing(map(brief, names))}."
    given: dict[str, Node] = {}
    for keyword, arg in zip(node.keywords, node.args, strict=True):
        if not keyword:
            continue
        fits = [keyword] if keyword in names else [n for n in names if n.startswith(keyword)]
        if len(fits) != 1:
            hint = suggestion(keyword, names)
            raise MisreadError(arg, f"{brief(keyword)} is not supported: {takes}{hint}")
        if fits[0] in given:
            raise MisreadError(arg, f"`{fits[0]}` is given twice.")
        given[fits[0]] = arg
    places = (word.rstrip("?") for word in words if word.rstrip("?") not in given)
    for keyword, arg in zip(node.keywords, node.args, strict=True):
        if not keyword:
            if (place := next(places, "*")) in "*-":
                raise MisreadError(
                    arg, f"This argument is one too many, or needs its name: {takes}"
                )
            given[place] = arg
    for name in names:
        if name in words and name not in given:
            raise MisreadError(node, f"`{node.value}()` needs its argument `{name}`.")
    return {
        name: arg
        for name, arg in given.items()
        if name in words or (arg.kind, arg.value) != ("name", "NULL")
    }


class Arguments:
    def __init__(self, resolver: Resolver, node: Node, signature: str) -> None:
        self._resolver = resolver
        self._given = match_arguments(node, signature)

    def __contains__(self, name: str) -> bool:
        return name in self._given

    def __getitem__(self, name: str) -> Node:
        return self._given[name]

    def wrong(self, name: str, needed: str) -> MisreadError:
        return MisreadError(self[name], f"`{name}` must be {needed}, not {brief(self[name].text)}.")

    def is_flag(self, name: str) -> bool:
        return self[name].kind == "logical" or self[name].text in FLAGS

    def flag(self, name: str, default: bool) -> bool:
        if name not in self:
            return default
        if not self.is_flag(name):
            raise self.wrong(name, "TRUE or FALSE")
        return bool(FLAGS.get(self[name].text, self[name].value))

    def _fixed(self, name: str, dates: bool = False) -> Expr:
        expr = self._resolver.resolve(self[name])
        if expr.op != "constant":
            raise self.wrong(name, "a fixed value")
        expr = as_dates(self[name], expr) if dates else expr
        if expr.kind == "date" and "x" in self:
            return self._resolver.local(self[name], expr, [self._resolver.resolve(self["x"])])
        return expr

    def numbers(self, name: str, *, infinite: bool = False) -> tuple[float, ...] | None:
        """Read a list of numbers or dates, sorted."""
        if name not in self:
            return None
        expr = self._fixed(name)
        if expr.kind in ("label", "logical"):
            raise self.wrong(name, "numbers")
        values = sorted(map(float, expr.detail.values.flat))
        if not (infinite or all(map(math.isfinite, values))):
            raise self.wrong(name, "finite")
        if len(values) > limits.BASIS_COLUMNS:
            raise self.wrong(name, f"at most {limits.BASIS_COLUMNS:,} numbers")
        return tuple(values)

    def number(self, name: str) -> float:
        values = self.numbers(name) or ()
        if len(values) != 1:
            raise self.wrong(name, "one number")
        return values[0]

    def whole(self, name: str, default: int, least: int, most: int = limits.BASIS_COLUMNS) -> int:
        if name not in self:
            return default
        value = self.number(name)
        if not (value.is_integer() and least <= value <= most):
            raise self.wrong(name, f"a whole number from {least} to {most:,}")
        return int(value)

    def texts(self, name: str, *, dates: bool = False) -> tuple[str, ...] | None:
        if name not in self:
            return None
        return tuple(texts(self._fixed(name, dates)))

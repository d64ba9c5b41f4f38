"""A call's arguments, matched to parameters as R does and read as the values they must be."""

import math
from collections.abc import Iterator
from copy import copy

from nestreport.data.table import Kind
from nestreport.errors import listing, suggestion
from nestreport.formula.constants import as_dates, texts
from nestreport.formula.expression import Expr
from nestreport.formula.resolve import FLAGS, Resolver
from nestreport.formula.syntax import MisreadError, Node, brief
from nestreport.formula.transforms import EqualIntervals, Point, Quantile, Transform
from nestreport.spec import limits

_SHARES = {"min": (0.0,), "median": (0.5,), "max": (1.0,), "range": (0.0, 1.0)}


def unnamed(node: Node, least: int = 1) -> tuple[Node, ...]:
    if any(node.keywords) or len(node.args) < least:
        raise MisreadError(node, f"`{node.value}()` takes {least} or more values, without names.")
    return node.args


def match_arguments(node: Node, signature: str) -> dict[str, Node]:
    """Match by name, then by unique prefix, then by position.

    In `signature`, "?" marks an optional parameter, "-" holds the place of one that R has and we
    do not, and those after "*" must be named.
    """
    words = signature.split()
    names = [word.rstrip("?") for word in words if word not in "*-"]
    takes = f"`{node.value}()` takes {listing(map(brief, names), 12) or 'no argument'}."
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
        self._resolver, self._node = resolver, node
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

    def numbers(
        self, name: str, *, infinite: bool = False, ordered: bool = True
    ) -> tuple[float, ...] | None:
        """Read a list of numbers or dates."""
        if name not in self:
            return None
        expr = self._fixed(name)
        if expr.kind in ("label", "logical"):
            raise self.wrong(name, "numbers")
        values = list(map(float, expr.detail.values.flat))
        if not (infinite or all(map(math.isfinite, values))):
            raise self.wrong(name, "finite")
        if len(values) > limits.BASIS_COLUMNS:
            raise self.wrong(name, f"at most {limits.BASIS_COLUMNS:,} numbers")
        return tuple(sorted(values) if ordered else values)

    def shares(self, summary: str) -> tuple[float, ...]:
        """The quantiles that a call of `summary` asks for, if it asks for any."""
        if summary != "quantile":
            return _SHARES.get(summary, ())
        shares = self.numbers("probs") or (0, 0.25, 0.5, 0.75, 1)
        if shares[0] < 0 or shares[-1] > 1:
            raise self.wrong("probs", "from 0 to 1")
        return shares

    def points(self, name: str, *, infinite: bool = False) -> tuple[Point, ...] | None:
        """Read knots or breaks: fixed numbers, or quantiles of `x` in each training set."""
        if name in self and any(part.calls("quantile", *_SHARES) for part in self[name].walk()):
            return tuple(self._points(name, self[name], infinite))
        return self.numbers(name, infinite=infinite)

    def _points(self, name: str, node: Node, infinite: bool) -> Iterator[Point]:
        if node.calls("c", "unique"):
            for arg in unnamed(node):
                yield from self._points(name, arg, infinite)
        elif node.calls("quantile", *_SHARES):
            signature = f"x {'probs?' * node.calls('quantile')} * na.rm? names?"
            summary = Arguments(self._resolver, node, signature)
            if summary["x"].text != self["x"].text:
                raise summary.wrong("x", f"{brief(self['x'].text)}, the values that it divides")
            yield from map(Quantile, summary.shares(node.value))
        else:
            piece = copy(self)
            piece._given = self._given | {name: node}
            yield from piece.numbers(name, infinite=infinite) or ()

    def learned(self, transform: Transform) -> Expr:
        """The call, as a transform of its argument `x`."""
        if transform.width() > limits.BASIS_COLUMNS:
            raise MisreadError(
                self._node, f"A basis may have {limits.BASIS_COLUMNS:,} columns at most."
            )
        x = self._resolver.numeric(self["x"])
        kind: Kind = "label" if isinstance(transform, EqualIntervals) else "number"
        return self._resolver.build(self._node, "transform", kind, [x], transform)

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

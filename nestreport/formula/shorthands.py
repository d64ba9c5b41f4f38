"""Functions that only abbreviate others, each defined by the formula that it stands for."""

from collections.abc import Callable

from nestreport.formula.arguments import match_arguments
from nestreport.formula.expression import Expr
from nestreport.formula.resolve import Resolver
from nestreport.formula.syntax import Node, branch, read_sides

_MEANINGS = {
    "between": ("x left right", "x >= left & x <= right"),
    "coalesce": ("x value", "ifelse(is.na(x), value, x)"),
    "complete.cases": ("x", "!is.na(x)"),
    "droplevels": ("x", "factor(x)"),
    "np.clip": ("a a_min a_max", "pmin(pmax(a, a_min), a_max)"),
    "xor": ("x y", "(x | y) & !(x & y)"),
}


def _written_out(resolver: Resolver, node: Node) -> Expr:
    signature, meaning = _MEANINGS[node.value]
    given = match_arguments(node, signature)

    def filled(part: Node) -> Node:
        if part.kind != "name":
            return part._replace(start=node.start, end=node.end).with_args(
                [*map(filled, part.args)]
            )
        arg = given[part.value]
        is_open = arg.kind in ("chain", "prefix")
        return branch("brackets", None, [arg], arg.start, arg.end) if is_open else arg

    return resolver.resolve(filled(read_sides(f"~ {meaning}")[1])._replace(text=node.text))


SHORTHANDS: dict[str, Callable[[Resolver, Node], Expr]] = dict.fromkeys(_MEANINGS, _written_out)

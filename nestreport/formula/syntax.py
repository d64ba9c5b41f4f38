"""R's expression syntax, read into a tree and spelled back as R would. Nothing here runs code."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from nestreport.errors import FormulaError
from nestreport.spec import limits

_NAME = r"(?:[^\W\d]|\.(?![0-9]))[\w.\u0300-\u036f\u0900-\u0eff]*"  # the ranges are vowel marks
_PACKAGES = "base|stats|splines|survival|rms|Hmisc|lme4|mgcv|MASS|forcats|dplyr|lubridate"
_METHOD = re.compile(r"(?!np\.)(.+)\.(mean|median|min|max)")  # as in patsy's I(x - x.mean())
_TOKEN = re.compile(
    rf"""\s*(?:
        (?P<name>(?:(?:{_PACKAGES}):::?)?{_NAME})
      | (?P<symbol>%[^%\s]*%|\*\*|<-|[<>=!]=|&&|\|\||[-+*/^:~<>=!&|(),\[\]])
      | (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)
      | (?P<quoted>`(?:[^`\\]|\\.)++`)
      | (?P<string>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')
      | (?P<placeholder>\{{\s*\w+\s*\}})
      | (?P<end>\Z)
      | (?P<stray>.))""",
    re.VERBOSE | re.DOTALL,
)
_MOST_TOKENS = 2 * limits.DESIGN_COLUMNS + 2  # the widest sum allowed, with its response
_PLAIN_NAME = re.compile(_NAME)
_RESERVED = {".", "TRUE", "FALSE", "Inf"}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", **{mark: mark for mark in "\\'\"`"}}

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_BINDING = {
    **dict.fromkeys(("|", "||"), 1),
    **dict.fromkeys(("&", "&&"), 2),
    **dict.fromkeys(COMPARISONS, 4),
    **dict.fromkeys("+-", 5),
    **dict.fromkeys("*/", 6),
    **dict.fromkeys(("%in%", "%ia%", "%%", "%/%"), 7),
    ":": 8,
    "^": 10,
}
_PREFIX_BINDING = {"!": 3, "+": 9, "-": 9}
_UNSPACED = ("/", "^", ":", "%%", "%/%")
_HINTS = {
    "=": "To compare, write `==`.",
    "<-": "To compare with a negative number, write `< -`.",
    ":": "If it follows a package's name, write the function without `package::`.",
    "~": "A formula has one `~`. For `case_when()`, nest `ifelse(test, yes, no)`.",
    "[": "Columns cannot be indexed. Make this a column of the data.",
    "$": "Name the column alone, without its table.",
    "{": "A placeholder is one name in braces, such as {df}, and stands for a whole value.",
    "}": "A placeholder is one name in braces, such as {df}, and stands for a whole value.",
    "%": "The remainder is `%%`.",
    **dict.fromkeys("`'\"", "The quotation is empty or never closed."),
}


class Node(NamedTuple):
    """A piece of a formula.

    A run of equally binding operators is one "chain", so that a long sum is not a deep tree.
    """

    kind: str  # name number string logical placeholder dot call brackets prefix chain
    value: Any  # a leaf's value, a call's function, a prefix's operator, a chain's operators
    text: str
    start: int
    end: int
    args: tuple["Node", ...] = ()
    keywords: tuple[str, ...] = ()  # of a call's arguments; "" where positional
    height: int = 0

    def with_args(self, args: Sequence["Node"]) -> "Node":
        return branch(self.kind, self.value, args, self.start, self.end, self.keywords)

    def split(self, test: Callable[[str, "Node"], bool]) -> tuple["Node", "Node"]:
        """The call with the arguments that pass a test of keyword and value, and with the rest."""
        pairs = list(zip(self.keywords, self.args, strict=True))
        passed, rest = (
            self._replace(keywords=tuple(k for k, _ in kept), args=tuple(arg for _, arg in kept))
            for kept in ([pair for pair in pairs if test(*pair) == side] for side in (True, False))
        )
        return passed, rest

    def walk(self) -> Iterator["Node"]:
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending.extend(reversed(node.args))

    def unbracketed(self) -> "Node":
        return self.args[0].unbracketed() if self.kind == "brackets" else self

    def calls(self, *functions: str) -> bool:
        return self.kind == "call" and self.value in functions

    def chains(self, *operators: str) -> bool:
        return self.kind == "chain" and self.value[0] in operators


class MisreadError(Exception):
    """A fault in one piece of a formula; `carets` turns it into the error that users see."""

    def __init__(self, node: Node, message: str) -> None:
        self.node, self.message = node, message


@contextmanager
def carets(text: str) -> Iterator[None]:
    try:
        yield
    except MisreadError as error:
        start = error.node.start
        end = min(max(error.node.end, start + 1), start + 60)
        first, last = max(start - 40, 0), end + 30
        before, after = "…" * (first > 0), "…" * (last < len(text))
        shown = "".join(c if c.isprintable() else " " for c in text[first:last])
        pointer = " " * (len(before) + start - first) + "^" * (end - start)
        raise FormulaError(f"{error.message}\n    {before}{shown}{after}\n    {pointer}") from None


def brief(text: str) -> str:
    """Quote a piece of formula in a message."""
    return f"`{text.replace('`', '') if len(text) <= 80 else text[:79] + '…'}`"


def spell_name(name: str) -> str:
    plain = (name.isascii() and name.isidentifier()) or _PLAIN_NAME.fullmatch(name)
    return name if plain and name not in _RESERVED else quote(name, "`")


def quote(text: str, mark: str) -> str:
    return mark + text.replace("\\", "\\\\").replace(mark, "\\" + mark) + mark


def _spell_number(number: float) -> str:
    if math.isinf(number):
        return "Inf"
    fixed = np.format_float_positional(number, trim="-")
    return min(fixed, np.format_float_scientific(number, trim="-"), key=len)


def leaf(kind: str, value: Any, start: int, end: int) -> Node:
    if kind == "name":
        text = spell_name(value)
    elif kind == "number":
        text = _spell_number(value)
    elif kind == "string":
        text = quote(value, '"')
    else:
        text = str(value).upper() if kind == "logical" else f"{{{value}}}"
    return Node(kind, value, text, start, end)


def branch(
    kind: str, value: Any, args: Sequence[Node], start: int, end: int, keywords: Sequence[str] = ()
) -> Node:
    if kind == "chain":
        marks = ["", *(mark if mark in _UNSPACED else f" {mark} " for mark in value)]
        text = "".join([mark + arg.text for mark, arg in zip(marks, args, strict=True)])
    elif kind == "call":
        labels = [f"{spell_name(keyword)} = " if keyword else "" for keyword in keywords]
        inside = ", ".join([label + arg.text for label, arg in zip(labels, args, strict=True)])
        text = f"{spell_name(value)}({inside})"
    else:
        text = f"({args[0].text})" if kind == "brackets" else value + args[0].text
    height = 1 + max([arg.height for arg in args], default=0)
    node = Node(kind, value, text, start, end, tuple(args), tuple(keywords), height)
    if height > limits.FORMULA_NESTING:
        raise _too_deep(node)
    return node


def _too_deep(node: Node) -> MisreadError:
    return MisreadError(
        node, f"The formula nests more than {limits.FORMULA_NESTING} levels deep. Simplify it."
    )


def _tokens(text: str) -> Iterator[Node]:
    for count, match in enumerate(_TOKEN.finditer(text)):
        kind = str(match.lastgroup)
        word = match[kind]
        token = Node(kind, "^" if word == "**" else word, word, *match.span(kind))
        if count > _MOST_TOKENS:
            raise MisreadError(
                token,
                f"The formula has too many parts: over {limits.DESIGN_COLUMNS:,} terms or values.",
            )
        yield token


def _unquote(token: Node) -> str:
    def unescape(match: re.Match[str]) -> str:
        if match[1] not in _ESCAPES:
            raise MisreadError(token, "This escape is not supported. Type the character itself.")
        return _ESCAPES[match[1]]

    return re.sub(r"\\(.)", unescape, token.text[1:-1], flags=re.DOTALL)


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens = _tokens(text)
        self._next = next(self._tokens)

    def formula(self) -> tuple[Node | None, Node]:
        left = None if self._next.text == "~" else self._expression(0, 0)
        if self._next.kind == "end" or self._next.text == "=":
            raise MisreadError(self._next, "A formula needs a `~`, as in `y ~ x`.")
        self._expect("~")
        right = self._expression(0, 0)
        self._expect("")
        return left, right

    def _take(self) -> Node:
        token, self._next = self._next, next(self._tokens, self._next)
        return token

    def _expect(self, text: str) -> Node:
        if self._next.text == text:
            return self._take()
        if self._next.kind == "end":
            raise MisreadError(self._next, f"The formula ends without its closing `{text}`.")
        raise self._unexpected(self._next)

    @staticmethod
    def _unexpected(token: Node) -> MisreadError:
        if token.kind == "end":
            return MisreadError(token, "The formula ends too soon: a name or a value must follow.")
        hint = _HINTS.get("{" if token.kind == "placeholder" else token.text, "")
        if token.text in ("and", "or"):
            hint = "Write `&` for and, and `|` for or."
        if not hint and token.kind != "symbol":
            hint = "Join terms with `+`, and put a name with spaces or symbols in backticks."
        return MisreadError(token, f"{brief(token.text)} was not expected here. {hint}".rstrip())

    def _expression(self, floor: int, depth: int) -> Node:
        """Read an operand and every following operator that binds more tightly than `floor`."""
        if depth > limits.FORMULA_NESTING:
            raise _too_deep(self._next)
        node = self._operand(depth + 1)
        while (binding := _BINDING.get(self._next.value, 0)) > floor:
            operators: list[str] = []
            args = [node]
            while _BINDING.get(self._next.value) == binding:
                if operators and operators[0] in COMPARISONS:
                    raise MisreadError(self._next, "Join two comparisons with `&` or `|`.")
                operators.append(self._take().value)
                # Only a power groups from the right.
                args.append(self._expression(binding - (operators[0] == "^"), depth + 1))
            node = branch("chain", tuple(operators), args, node.start, args[-1].end)
        return node

    def _operand(self, depth: int) -> Node:
        token = self._take()
        word, start, end = token.text, token.start, token.end
        if word in _PREFIX_BINDING:
            inner = self._expression(_PREFIX_BINDING[word], depth)
            return branch("prefix", word, [inner], start, inner.end)
        if word == "(":
            inner = self._expression(0, depth)
            return branch("brackets", None, [inner], start, self._expect(")").end)
        if word == "[":  # a Python list, as patsy's users write knots and levels
            return self._call("c", start, "]", depth)
        if word == ".":
            return token._replace(kind="dot")
        if word in ("TRUE", "FALSE"):
            return leaf("logical", word == "TRUE", start, end)
        if token.kind == "number" or word == "Inf":
            return leaf("number", float(word.removesuffix("L")), start, end)
        if token.kind == "string":
            return leaf("string", _unquote(token), start, end)
        if token.kind == "placeholder":
            return leaf("placeholder", word[1:-1].strip(), start, end)
        if token.kind not in ("name", "quoted"):
            raise self._unexpected(token)
        name = _unquote(token) if token.kind == "quoted" else word.rpartition("::")[2]
        if self._next.text != "(":
            return leaf("name", name, start, end)
        self._take()
        if self._next.text == ")" and (method := _METHOD.fullmatch(name)):
            column = leaf("name", method[1], start, end)
            return branch("call", method[2], [column], start, self._take().end, [""])
        return self._call(name.removeprefix("patsy."), start, ")", depth)

    def _call(self, function: str, start: int, closing: str, depth: int) -> Node:
        args: list[Node] = []
        keywords = []
        while self._next.text != closing and self._next.kind != "end":
            if args:
                self._expect(",")
            if args and self._next.text == ",":  # left empty, as in C(g, , 1)
                keywords.append("")
                args.append(leaf("name", "NULL", self._next.start, self._next.end))
                continue
            keyword, arg = "", self._expression(0, depth)
            if self._next.text == "=" and arg.kind == "name":
                self._take()
                keyword, arg = arg.value, self._expression(0, depth)
            keywords.append(keyword)
            args.append(arg)
        return branch("call", function, args, start, self._expect(closing).end, keywords)


def read_sides(text: str) -> tuple[Node | None, Node]:
    """Return the trees left and right of the `~`."""
    with carets(text):
        return _Parser(text).formula()

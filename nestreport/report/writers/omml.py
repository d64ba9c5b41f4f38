"""An equation in the report's small subset of TeX, as Word's own editable mathematics."""

import re
from collections import deque
from html import escape
from unicodedata import combining

from matplotlib.mathtext import get_unicode_index

_TOKEN = re.compile(r"\\[A-Za-z]+|\\.|\d+(?:\.\d+)?|\S")
_SPACES = {r"\,": "\u2009", r"\;": "\u2005", "\\ ": "\u2005", r"\quad": "\u2003"}
_SYMBOLS = {**_SPACES, "-": "−", "'": "′"}
_FUNCTIONS = {r"\Pr", r"\cos", r"\exp", r"\ln", r"\log", r"\max", r"\min", r"\sin"}
_STYLES = {r"\mathrm": "p", r"\operatorname": "p", r"\mathbf": "b"}
_ACCENTS = {r"\hat": "\u0302", r"\tilde": "\u0303", r"\bar": "\u0305"}
_CLOSING = {"(": ")", "[": "]", "|": "|"}
_ENDS_A_SUM = {"+", "-", "=", ","}


def omml(tex: str) -> str | None:
    """The XML of an `m:oMath`'s contents. None if the TeX is not in the subset."""
    try:
        return _Parser(tex).until(set())
    except (LookupError, ValueError, RecursionError):
        return None


def _symbol(token: str) -> str:
    if token in _SYMBOLS:
        return _SYMBOLS[token]
    letters = chr(get_unicode_index(token)) if token.startswith("\\") else token
    if token == "}" or combining(letters[0]):
        raise ValueError(token)
    return letters


def _tag(name: str, *parts: str, **properties: str) -> str:
    settings = "".join(f'<m:{key} m:val="{escape(value)}"/>' for key, value in properties.items())
    settings = settings and f"<m:{name}Pr>{settings}</m:{name}Pr>"
    return f"<m:{name}>{settings}{''.join(parts)}</m:{name}>"


def _run(text: str, style: str = "") -> str:
    letters = f'<m:t xml:space="preserve">{escape(text)}</m:t>'
    font = '<w:rPr><w:rFonts w:ascii="Cambria Math" w:hAnsi="Cambria Math"/></w:rPr>'
    # As ordinary text, a name stays upright and whole in LibreOffice too.
    upright = "<m:rPr><m:nor/></m:rPr>" * bool(style)
    return _tag("r", upright, font.replace("/>", "/><w:b/>") if style == "b" else font, letters)


class _Parser:
    def __init__(self, tex: str) -> None:
        self.tokens = deque(_TOKEN.findall(tex))

    def until(self, ends: set[str]) -> str:
        """Terms up to one of `ends`, which is left unread."""
        terms = []
        while self.tokens and self.tokens[0] not in ends:
            terms.append(self._term(ends))
        return "".join(terms)

    def _term(self, ends: set[str]) -> str:
        is_sum = self.tokens[0] == r"\sum"
        base = self.tokens.popleft() if is_sum else self._atom()
        scripts = {}
        while self.tokens and self.tokens[0] in ("_", "^"):
            name = {"_": "sub", "^": "sup"}[self.tokens.popleft()]
            scripts[name] = self._atom()
        sub, sup = (_tag(name, scripts.get(name, "")) for name in ("sub", "sup"))
        if is_sum:
            hidden = {f"{name}Hide": "1" for name in ("sub", "sup") if name not in scripts}
            summed = _tag("e", self.until(ends | _ENDS_A_SUM))
            return _tag("nary", sub, sup, summed, chr="∑", limLoc="undOvr", **hidden)
        if not scripts:
            return base
        kind = "Sub" * ("sub" in scripts) + "Sup" * ("sup" in scripts)
        return _tag(f"s{kind}", _tag("e", base), sub * ("sub" in scripts), sup * ("sup" in scripts))

    def _enclosed(self, end: str) -> str:
        inside = self.until({end})
        self.tokens.popleft()
        return inside

    def _atom(self) -> str:
        token = self.tokens.popleft()
        if token == "{":
            return self._enclosed("}")
        if token in _CLOSING or token == r"\left":
            begin = self.tokens.popleft() if token == r"\left" else token
            inside = self._enclosed(r"\right" if token == r"\left" else _CLOSING[begin])
            end = self.tokens.popleft() if token == r"\left" else _CLOSING[begin]
            return _tag("d", _tag("e", inside), begChr=begin, endChr=end)
        if token == r"\frac":
            return _tag("f", _tag("num", self._atom()), _tag("den", self._atom()))
        if token == r"\sqrt":
            return _tag("rad", _tag("deg"), _tag("e", self._atom()), degHide="1")
        if token in _ACCENTS:
            return _tag("acc", _tag("e", self._atom()), chr=_ACCENTS[token])
        if token in _STYLES:
            self.tokens.popleft()  # the opening brace
            letters = map(_symbol, iter(self.tokens.popleft, "}"))
            return _run("".join(letters), _STYLES[token])
        if token in _FUNCTIONS:
            return _run(token[1:], "p")
        return _run(_symbol(token))

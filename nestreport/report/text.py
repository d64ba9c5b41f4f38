"""Running text. It is never markup: each writer escapes every span for its own format."""

import re
from typing import Literal, NamedTuple, TypeAlias
from unicodedata import east_asian_width

_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_DIRECTION_MARKS = re.compile("[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_LETTER = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
# Left to itself, such a phrase draws the numbers after it into its own direction.
RIGHT_TO_LEFT = re.compile(rf"{_LETTER}(?:[\d _-]*{_LETTER})*")


class Span(NamedTuple):
    kind: Literal["plain", "code", "strong", "ref", "break"]
    text: str  # of a reference, the anchor it points to


Text: TypeAlias = "str | Span | list[Text]"


NEW_LINE = Span("break", " ")


def code(text: str, most: int = 240) -> Span:
    return Span("code", clip(text, most))


def strong(text: str) -> Span:
    return Span("strong", text)


def spans(text: Text) -> list[Span]:
    if isinstance(text, list):
        return [span for part in text for span in spans(part)]
    kind, words = text if isinstance(text, Span) else Span("plain", text)
    return [Span(kind, printable_text(words))] if words else []


def printable_text(text: str) -> str:
    """Mark the control characters, which XML and TeX cannot hold, and drop direction marks."""
    text = re.sub(r"[^\S\xa0]", " ", _DIRECTION_MARKS.sub("", text))
    return _UNPRINTABLE.sub("\ufffd", text)


def breadth(text: str) -> int:
    """The width in Latin letters."""
    return sum(2 if east_asian_width(letter) in "WF" else 1 for letter in text)


def clip(text: str, most: int) -> str:
    """Cut the middle out of text that is too long: names often differ only at the end."""
    if len(text) <= most and breadth(text) <= most:
        return text
    keep = most * len(text[:most]) // breadth(text[:most]) - 1
    tail = max(min(keep // 3, 30), 1)
    return f"{text[: keep - tail]}…{text[-tail:]}"

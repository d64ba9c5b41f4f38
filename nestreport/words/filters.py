"""Filters for templates. Those that take text keep its markup, and escape the rest."""

import re
from collections.abc import Callable, Container, Iterable
from typing import Any

from markupsafe import Markup, escape

from nestreport import errors
from nestreport.words.names import ROW, ROWS, labels
from nestreport.words.rounding import level

_NAME = re.compile(r"""`[^`]+`|"[^"]*"|'[^']*'|[\w.]++(?!\(| = )""")


def tidy(text: str) -> Markup:
    """Join a template's lines with a space, or with none before closing punctuation."""
    joined = re.sub(r"[ \t]*\n[ \t\n]*(?=[,.;:)]+(?:\s|<|$))", "", str(escape(text)))
    return Markup(re.sub(r"[ \t]*\n[ \t\n]*", " ", joined).strip(" "))


def code(text: object) -> Markup:
    return Markup("<code>{}</code>").format(text)


def label(name: str) -> str:
    """The author's words for a column or a model, or else its name."""
    return labels().get(name, name)


def named(name: str) -> Markup:
    """The same, with a name in code type."""
    return escape(labels().get(name) or code(name))


def in_words(term: str, outcomes: Container[str] = ()) -> str:
    """A piece of formula, or a coefficient's name, with the author's words for its columns.

    One of `outcomes` may come first, as in "death: age".
    """
    first, colon, rest = term.partition(": ")
    if rest and first in outcomes:
        return first + colon + in_words(rest)

    def word(found: re.Match[str]) -> str:
        return labels().get(found[0].strip("`"), found[0])

    def part(text: str) -> str:
        head, colon, level = text.partition(": ")
        return (labels().get(head) or _NAME.sub(word, head)) + colon + level

    return labels().get(term) or " × ".join(map(part, term.split(" × ")))


def named_term(term: str) -> Markup:
    """The same, in code type if the author has words for none of it."""
    return code(term) if (words := in_words(term)) == term else escape(words)


def backticks(text: str) -> Markup:
    """For our own error messages, and format 1's sentences, which mark code that way."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def capital(text: str) -> Markup:
    source = str(escape(text))
    return Markup(source[:1].upper() + source[1:])


def listing(items: Iterable[object], most: int = 8, last: str = "and") -> Markup:
    words = [escape(item) for item in items]
    if len(words) > most:
        words[most - 1 :] = [Markup(f"{len(words) - most + 1:,} more")]
    return escape(f" {last} ").join([Markup(", ").join(words[:-1])] * (len(words) > 1) + words[-1:])


def unit_words(text: str) -> Markup:
    """Our phrase, with the author's word for a row at its end, as in "held-out patients"."""
    found = re.search(r"\brow(s?)$", text)
    own = found and labels().get(ROWS if found[1] else ROW)
    return escape(text[: found.start()] + own if found and own else text)


def counted(number: int, noun: str) -> Markup:
    return unit_words(Markup(errors.counted(number, escape(noun))))


def number(value: float | str, form: str = ",") -> str:
    """By one of Python's format specifications."""
    return format(float(value) if isinstance(value, str) else value, form)


def figure(value: float | str, form: str = ".2f") -> str:
    """The same with a true minus sign, and none on zero."""
    return number(float(value), f"z{form}").replace("-", "−")


def percent(share: float | str) -> str:
    share = float(share)
    if 0 < share < 1e-4:
        return "under 0.01%"
    return f"{share:.0%}" if share >= 0.1 or not share else f"{100 * share:.2g}%"


def p_value(p: float, alpha: float) -> str:
    """With enough digits to show which side of `alpha` it is on."""
    if p < 0.001 <= alpha:
        return "p < 0.001"
    digits = next((n for n in range(2, 17) if (float(f"{p:.{n}g}") < alpha) == (p < alpha)), 17)
    return f"p = {p:.{digits}g}"


READ_LABELS = ("label", "named", "in_words", "named_term", "counted", "unit_words")
FILTERS: dict[str, Callable[..., Any]] = {
    one.__name__: one
    for one in (
        tidy,
        code,
        label,
        named,
        in_words,
        named_term,
        backticks,
        capital,
        listing,
        counted,
        unit_words,
        number,
        figure,
        percent,
        level,
        p_value,
    )
}

"""Numbers as people write them: 1,234.5 or 1.234,5 or (12) or 5% or $3."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Literal

Mark = Literal[".", ","]  # the decimal mark
OTHER: dict[Mark, Mark] = {".": ",", ",": "."}
MARK_NAMES = {".": "point", ",": "comma"}

# A decimal number under one mark, and a whole one a thousand times larger under the other.
EITHER = re.compile(r"\D*[1-9]\d{0,2}[.,]\d{3}\D*")
_SYMBOL = re.compile(r" ?[$€£¥₹%] ?")
_NEGATED = re.compile(r"\(([\d.,' ]+)\)|([\d.,' ]+)-")
_SPECIAL = re.compile(r"[+-]?(inf|infinity|nan)", re.IGNORECASE)
_SPELLINGS = {
    mark: re.compile(
        # Thousands come in threes, or in India in twos before the last three.
        rf"[+-]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{other} '])(\d{{2,3}}\2)*\d{{3}})"
        rf"([{mark}]\d*)?([eE][+-]?\d{{1,3}})?",
        re.ASCII,
    )
    for mark, other in OTHER.items()
}


def parse_number(text: str, mark: Mark) -> float | None:
    if not text.isascii() and not any(unicodedata.category(c) == "No" for c in text):  # 10², ½
        text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("’", "'")
    bare = _SYMBOL.sub("", text, count=1) if symbol(text) else text
    if negated := _NEGATED.fullmatch(bare):
        bare = f"-{negated[1] or negated[2]}"
    spelling = _SPELLINGS[mark].fullmatch(bare)
    if not spelling:
        return float(bare) if _SPECIAL.fullmatch(bare) else None
    if spelling[2]:
        bare = bare.replace(spelling[2], "")
    bare = bare.replace(mark, ".")
    return float(Decimal(bare) / 100 if "%" in text else bare)


def symbol(text: str) -> str:
    """The currency or percent sign at one end of a number, or ""."""
    found = _SYMBOL.search(text)
    if not found or (
        re.search(r"\d", text[: found.start()]) and re.search(r"\d", text[found.end() :])
    ):
        return ""
    return found[0].strip()


def fitting_marks(text: str) -> list[Mark]:
    return [mark for mark in OTHER if parse_number(text, mark) is not None]


def shown_mark(cells: Iterable[str]) -> Mark | None:
    """The decimal mark of most cells that can be read in only one way, if there are any."""
    fits = [fitting_marks(cell) for cell in cells if "." in cell or "," in cell]
    points, commas = fits.count(["."]), fits.count([","])
    return "," if commas > points else "." if points else None


def fit_only_other(texts: Sequence[str], mark: Mark) -> bool:
    """Whether all these have the other decimal mark, and none could be using this one."""
    fits = [(text, fitting_marks(text)) for text in texts]
    return all(
        OTHER[mark] in marks and not (mark in marks and mark in text) for text, marks in fits
    )


def conversions(texts: Sequence[str], mark: Mark) -> list[str]:
    """Name what was done to these numbers beyond reading their digits."""
    joined = "\n".join(texts)
    kinds = {
        rf"\d[{OTHER[mark]} '’\xa0\u202f]\d": "thousands",
        r"\(|\d-": "negatives",
        r"%": "percentages",
        r"[$€£¥₹]": "currency",
    }
    return [name for pattern, name in kinds.items() if re.search(pattern, joined)]

"""A column of text, held as its distinct texts so that each is examined only once."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nestreport.data.dates import UTC_OFFSET, utc_offset, zoned
from nestreport.data.request import Field, option
from nestreport.data.table import Column, Kind, Rows
from nestreport.errors import DataError, counted

Parsed = Sequence[float | None]  # one for each distinct text, None where it does not fit

FEW = 10  # distinct values that may well be levels
# How statistical offices write that a number is not available, with any flag for the reason.
UNAVAILABLE = re.compile(r":( ?[a-z]{1,3})?|\.{2,4}|…|\[[a-z]\]")
PLACEHOLDER = re.compile(
    rf"[-–—.?*]+|n[./]?a\.?|nan|null|<na>|#[a-z/0]+[!?]?|{UNAVAILABLE.pattern}", re.IGNORECASE
)
# A number, and what they put after one that is provisional, estimated and so on.
FLAGGED = re.compile(
    r"-?\d[\d.,' ]*?( [bcdefnprsuvz]{1,3}| ?[EPRpr]| ?[(\[][A-Za-z]{1,3}[)\]]| ?[*†]+)"
)


@dataclass(frozen=True)
class Text:
    """A column as its distinct texts and each row's position among them, -1 where missing."""

    field: Field
    codes: Rows
    texts: list[str]
    missing: Sequence[str] = ()  # the words already taken out as missing

    def column(self, kind: Kind, values: Parsed, levels: Sequence[str] = ()) -> Column:
        column = Column(kind, np.array([*values, np.nan], float)[self.codes], tuple(levels))
        if kind == "date" and any(map(UTC_OFFSET.search, self.texts[:100])):
            return zoned(column, np.array([*map(utc_offset, self.texts), 0.0])[self.codes])
        return column

    def labelled(self, levels: Sequence[str]) -> Column:
        place = {level: at for at, level in enumerate(levels)}
        return self.column("label", [place[text] for text in self.texts], levels)

    def counts(self) -> Rows:
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    def share(self, chosen: Sequence[bool]) -> float:
        """The share of filled cells that hold the chosen texts."""
        return float(np.average(chosen, weights=self.counts()))

    def row(self, text: str) -> int:
        return int(np.argmax(self.codes == self.texts.index(text)))

    def error(self, text: str, fault: str) -> DataError:
        return self.field.error(self.row(text), text, fault)

    def respelled(self, texts: Sequence[str | None]) -> "Text":
        """Replace each text: equal ones merge, and None is missing."""
        distinct = [text for text in dict.fromkeys(texts) if text is not None]
        place: dict[str | None, int] = {text: at for at, text in enumerate(distinct)}
        codes = np.array([*(place.get(text, -1) for text in texts), -1])[self.codes]
        return Text(self.field, codes, distinct, self.missing)

    def without(self, words: Sequence[str]) -> "Text":
        """Take out blanks and the words for a missing value, and count them."""
        absent, kept = {"", *words}, self
        if not absent.isdisjoint(self.texts):
            for text, count in zip(self.texts, self.counts().tolist(), strict=True):
                if text in absent:
                    self.field.count_missing(text, count)
            kept = self.respelled([None if text in absent else text for text in self.texts])
        return Text(self.field, kept.codes, kept.texts, [*self.missing, *words])

    def mostly(self, fits: Sequence[bool]) -> bool:
        """Whether the texts that do not fit look like slips, and not like levels."""
        if not any(fits):
            return False
        others = [label for label, fit in zip(self.texts, fits, strict=True) if not fit]
        if all(map(PLACEHOLDER.fullmatch, others)) or self.share(fits) > 0.5:
            return True
        return sum(fits) > max(FEW, len(others))

    def complete(self, kind: Kind, values: Parsed) -> Column:
        if None in values:
            raise self.stray(
                kind, [t for t, v in zip(self.texts, values, strict=True) if v is None]
            )
        return self.column(kind, values)

    def stray(self, kind: Kind, words: list[str]) -> DataError:
        field = self.field
        remedies = [f"Correct the cell{'s' * (len(words) > 1)}."]
        flags = {found[1].strip() for found in map(FLAGGED.fullmatch, words) if found}
        if flags and kind == "number":
            known = option("flags", sorted(flags.union(field.request.options.flags)))
            remedies.append(f"To keep numbers that carry a flag, set {known}.")
        elif len(words) <= FEW:
            missing = field.excuse([*self.missing, *words])
            remedies.append(f"If the value is missing, set {missing}.")
        if not field.declared and not field.is_time:
            remedies.append(f"If the column holds labels, set {field.declare('label')}.")
        more = f" ({counted(len(words) - 1, 'other value')} likewise)" if words[1:] else ""
        noun = "TRUE or FALSE" if kind == "logical" else f"a {kind}"
        return self.error(words[0], f"which is not {noun}{more}. {' '.join(remedies)}")

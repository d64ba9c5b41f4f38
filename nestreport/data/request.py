"""What the study asks of each column, and the notes kept while reading it."""

import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import TypeVar

import numpy as np

from nestreport.data.numbers import Mark, parse_number
from nestreport.data.table import Column, Floats
from nestreport.errors import DataError, listing
from nestreport.spec.read import ColumnType, ReadOptions
from nestreport.words import Message, say

T = TypeVar("T")
ROW_NUMBERS = re.compile(r"|Unnamed: 0|\.\.\.1")  # no name, or what pandas and readr put for none


@dataclass(frozen=True)
class Wanted:
    """The columns that a study uses. Only these can stop a reading."""

    names: Sequence[str] = ()
    everything: bool = True  # the formula has a dot
    identifiers: Sequence[str] = ()  # group-like: no two spellings may merge
    time: str | None = None
    earlier_decimal: Mark = "."  # the mark of the file that these rows follow on from
    exact: Sequence[str] = ()  # names that no header in another letter case may stand for
    earlier_encoding: str | None = None  # as the study gave it for that file
    earlier_suffix: str = ""


class Request:
    """One reading in progress."""

    def __init__(self, options: ReadOptions, wanted: Wanted) -> None:
        self.options = options
        self.wanted = wanted
        time = [wanted.time] if wanted.time else []
        self.named = dict.fromkeys([*wanted.names, *wanted.identifiers, *time])
        self.types: Mapping[str, ColumnType | list[str]] = {}
        self.missing: Mapping[str, list[str]] = {}
        self.missing_counts: defaultdict[str, Counter[str]] = defaultdict(Counter)  # by word
        self.doubts: dict[str, str] = {}
        self.has_unnamed = False
        self.decimal: Mark = "."
        self.variable_labels: dict[str, str] = {}  # by header
        self._notes: dict[Message, list[str]] = {}

    def uses(self, name: str) -> bool:
        return self.wanted.everything or name in self.named

    def earlier_encoding(self, path: PurePath) -> str | None:
        """For a typed file, whose own statement of its encoding is otherwise believed."""
        is_alike = path.suffix.lower() == self.wanted.earlier_suffix.lower()
        return self.wanted.earlier_encoding if is_alike else None

    def note(self, macro: str, column: str | None = None, /, **facts: object) -> None:
        """Keep a message of `text/reading.j2`. Columns with the same one share it."""
        columns = self._notes.setdefault(say(f"reading.{macro}", **facts), [])
        if column is not None:
            columns.append(column)

    def notes(self) -> tuple[Message, ...]:
        notes = [
            Message(code=note.code, facts={**note.facts, "columns": [*columns]})
            if columns
            else note
            for note, columns in self._notes.items()
        ]
        for word, counts in self.missing_counts.items():
            places = (
                say("reading.count_in", column=name, count=n) for name, n in counts.most_common()
            )
            notes.append(say("reading.missing", word=word and toml(word), counts=places))
        return tuple(notes)

    def leaves_out_row_numbers(self, at: int, header: str) -> bool:
        if at + 1 in self.options.rename or header in self.named:
            return False
        self.note("row_numbers")
        return True

    def name_columns(self, headers: list[str], idle: Iterable[int]) -> dict[int, str]:
        """Name the columns to read, by position, and find those that the options refer to."""
        names = dict(enumerate(headers))
        for at in idle:
            del names[at]
        renamed = {at - 1: new for at, new in self.options.rename.items() if at - 1 in names}
        names |= renamed
        self._note_renamed(headers, renamed)
        present = set(names.values())
        if len(present) < len(names) or "" in present:
            self._leave_out_unusable(names)
        asked = [name for name in self.named if name in present or name not in self.wanted.exact]
        if spelled := _respell(asked, names.values(), present):
            respelled = {at: spelled.get(name, name) for at, name in names.items()}
            self._note_renamed(
                headers, {at: new for at, new in respelled.items() if new != names[at]}
            )
            names, present = respelled, set(respelled.values())
        self.types = by_column(self.options.types, present)
        if isinstance(self.options.missing, dict):
            self.missing = by_column(self.options.missing, present)
        return names

    def _note_renamed(self, old: list[str], new: Mapping[int, str]) -> None:
        if changes := [
            say("reading.renaming", place=at + 1, old=toml(old[at]), new=name)
            for at, name in new.items()
            if name != old[at]
        ]:
            self.note("renamed", changes=changes)

    def _leave_out_unusable(self, names: dict[int, str]) -> None:
        """Remove columns that have no name, or share one, unless the study needs them."""
        counts = Counter(names.values())
        named = {fold(name) for name in self.named}
        for name in [name for name, count in counts.items() if count > 1 or not name]:
            places = [at + 1 for at, other in names.items() if other == name]
            several = len(places) > 1
            subject = f"Columns {listing(places)} have" if several else f"Column {places[0]} has"
            fault = f"{subject} the same name, `{name}`" if name else f"{subject} no name"
            if self.wanted.everything or fold(name) in named:
                new = {at: f"{name or 'column'}_{at}" for at in places[bool(name) :][:100]}
                rename = {str(at): text for at, text in (self.options.rename | new).items()}
                raise DataError(f"{fault}. Mend the header, or set {option('rename', rename)}.")
            self.has_unnamed = True
            self.note("unusable_name", places=places, name=name)
            for at in places:
                del names[at - 1]


@dataclass(frozen=True)
class Field:
    """One column of a reading: what is asked of it, and how to point at its cells."""

    name: str
    request: Request
    locate: Callable[[int], str]  # a data row's place, as the user sees it

    @property
    def used(self) -> bool:
        return self.request.uses(self.name)

    @property
    def declared(self) -> ColumnType | list[str] | None:
        return self.request.types.get(self.name)

    @property
    def is_time(self) -> bool:
        return self.name == self.request.wanted.time

    @property
    def is_identifier(self) -> bool:
        return self.name in self.request.wanted.identifiers and not self.is_time

    def missing_words(self, default: Sequence[str]) -> Sequence[str]:
        words = self.request.options.missing
        return words if isinstance(words, list) else self.request.missing.get(self.name, default)

    def count_missing(self, word: str, count: int) -> None:
        if count and self.used:
            self.request.missing_counts[word][self.name] += count

    def without_codes(self, column: Column) -> Column:
        """Blank the numbers that stand for a missing value, however they were spelled."""
        if column.kind == "number":
            for word in self.missing_words(()):
                if (code := parse_number(word, self.request.options.decimal or ".")) is not None:
                    coded = column.values == code
                    if abs(code) < 1e6:  # single precision stores -99.9 as -99.9000015
                        coded |= column.values == float(np.float32(code))
                    self.count_missing(word, int(coded.sum()))
                    column.values[coded] = np.nan
        return column

    def refuse_infinite(self, values: Floats) -> None:
        if self.used and (infinite := np.isinf(values)).any():
            row = int(np.argmax(infinite))
            raise DataError(
                f"`{self.name}` is infinite in {self.locate(row)}. Correct it, or read it as "
                f"missing with {self.excuse(['NA', 'inf', '-inf'])}."
            )

    def note(self, macro: str, /, **facts: object) -> None:
        if self.used:
            self.request.note(macro, self.name, **facts)

    def error(self, row: int, text: str, fault: str) -> DataError:
        return DataError(f"`{self.name}` has {toml(text[:60])} in {self.locate(row)}, {fault}")

    def rounded_id(self, row: int, text: str) -> DataError:
        return self.error(
            row,
            text,
            "an id that seems to have lost its last digits, so that different ids may have merged. "
            f"Store the ids as text, or set {self.declare('label')} if they are intact.",
        )

    def doubt(self, error: DataError) -> None:
        """Stop for a fault in this column only if the study uses it."""
        if self.used:
            raise error
        self.request.doubts[self.name] = str(error)

    def declare(self, kind: object) -> str:
        """The option that gives this column a type."""
        return option("types", {**self.request.options.types, self.name: kind})

    def excuse(self, words: Sequence[str]) -> str:
        """The option that reads these words as missing in this column."""
        given = self.request.options.missing
        words = list(dict.fromkeys([*self.missing_words(()), *words]))
        if isinstance(given, list):
            return option("missing", words)
        return option("missing", {**(given or {}), self.name: words})


def fold(name: str) -> str:
    """What is left of a name without its letter case, outer spaces and way of storing accents."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def _respell(asked: Iterable[str], names: Iterable[str], present: set[str]) -> dict[str, str]:
    """Map a header to the name asked for, where it is the only one that fits."""
    absent = {fold(name): name for name in asked if name not in present}
    if not absent:
        return {}
    fitting = [(fold(name), name) for name in names if fold(name) in absent]
    counts, exact = Counter(key for key, _ in fitting), set(asked)
    return {name: absent[key] for key, name in fitting if counts[key] == 1 and name not in exact}


def by_column(values: Mapping[str, T], present: set[str]) -> dict[str, T]:
    keys = _respell(values, present, present)
    return {**values, **{name: values[key] for name, key in keys.items()}}


def option(key: str, value: object) -> str:
    return f"`[read] {key} = {toml(value)}`"


def toml(value: object) -> str:
    """Write a value as a study file would hold it, on one line, whatever text it contains."""
    if isinstance(value, Mapping):
        pairs = (
            f"{key if re.fullmatch(r'[A-Za-z0-9_-]+', key) else toml(key)} = {toml(item)}"
            for key, item in value.items()
        )
        return f"{{ {', '.join(pairs)} }}"
    text = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08X}" for c in text)

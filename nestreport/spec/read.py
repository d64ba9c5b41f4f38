"""The `[read]` table: options that settle how a data file is read."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from nestreport.spec.base import Name, Spec, Whole

ColumnType = Literal["number", "logical", "date", "label"]
_Levels = Annotated[list[str], Field(min_length=1)]  # labels, in this order
_Line = Annotated[Whole, Field(ge=1)]


class ReadOptions(Spec):
    """How to read the data. Each key is needed only where an error asks for it.

    >>> ReadOptions(dates="dmy", types={"zip": "label", "dose": ["low", "high"]}).dates
    'dmy'
    """

    encoding: Name | None = None
    separator: Annotated[str, Field(pattern=r"^[\t !#-~]$")] | None = None
    decimal: Literal[".", ","] | None = None
    sheet: Name | None = None
    # The line that names the columns, and any lines of units and the like below it.
    header: _Line | Annotated[list[_Line], Field(min_length=1)] | None = None
    rename: dict[Annotated[int, Field(ge=1)], Name] = Field(default_factory=dict)  # by position
    missing: list[str] | dict[str, list[str]] | None = None  # words, for all or by column
    flags: list[Name] = Field(default_factory=list)  # marks that follow a number, such as "p"
    dates: Literal["dmy", "mdy", "ymd"] | None = None
    types: dict[str, ColumnType | _Levels] = Field(default_factory=dict)
    case: Literal["keep", "merge"] | None = None  # of labels that differ in nothing else
    totals: Literal["keep", "drop"] | None = None

    @field_validator("missing", mode="before")
    @classmethod
    def _not_the_policy(cls, words: object) -> object:
        if isinstance(words, str) and words in ("error", "drop", "impute", "multiple"):
            raise ValueError(
                f'lists the words that stand for a missing value. Put missing = "{words}" with the '
                "study's keys: in a file, above the first [table]"
            )
        return words

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "utf-8")
        except (LookupError, ValueError):
            raise ValueError(f"should be an encoding such as 'utf-8', not {name!r}") from None
        return name

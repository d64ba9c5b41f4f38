"""The `[read]` table: options that settle how a data file is read."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from nestreport.spec.base import Name, Spec, Whole

ColumnType = Literal["number", "logical", "date", "label"]


class ReadOptions(Spec):
    """How to read the data. Each key is needed only where an error asks for it.

    >>> ReadOptions(dates="dmy", types={"zip": "label", "dose": ["low", "high"]}).dates
    'dmy'
    """

    encoding: Name | None = None
    separator: Annotated[str, Field(pattern=r"^[\t !#-~]$")] | None = None
    decimal: Literal[".", ","] | None = None
    sheet: Name | None = None
    header: Annotated[Whole, Field(ge=1)] | None = None  # the line that names the columns
    rename: dict[Annotated[int, Field(ge=1)], Name] = Field(default_factory=dict)  # by position
    missing: list[str] | dict[str, list[str]] | None = None  # words, for all or by column
    dates: Literal["dmy", "mdy", "ymd"] | None = None
    types: dict[str, ColumnType | list[str]] = Field(default_factory=dict)  # a list orders labels
    case: Literal["keep", "merge"] | None = None  # of labels that differ in nothing else
    totals: Literal["keep", "drop"] | None = None

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "utf-8")
        except (LookupError, ValueError):
            raise ValueError(f"should be an encoding such as 'utf-8', not {name!r}") from None
        return name

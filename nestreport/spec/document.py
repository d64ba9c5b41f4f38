"""The author's own statements, which the report prints apart from generated text."""

from datetime import date
from typing import Annotated, Any

from pydantic import BeforeValidator

from nestreport.spec.base import Spec


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, date | int | float) else value


Statement = Annotated[str | None, BeforeValidator(_as_text)]


class Document(Spec):
    authors: Statement = None
    purpose: Statement = None

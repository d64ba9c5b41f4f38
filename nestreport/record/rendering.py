"""What a PDF embeds beside its record, so that its pages can be set again from a rerun."""

from typing import Any

from nestreport.record.assessment import Assessment
from nestreport.record.base import Part
from nestreport.record.results import Check
from nestreport.words import Text

RENDERING = "rendering.json"
READS_UNUSED_COLUMNS = "hidden_groups"  # a check, which another file of the data may not repeat


class Rendering(Part):
    """All of it is printed on the pages, and no rerun can confirm any of it."""

    template: str | None  # None for an organisation's own
    document: dict[str, Any]
    assessments: list[Assessment]
    notes: list[Text]  # how the file was read
    checks: list[Check]
    typeset_by: dict[str, str]  # versions

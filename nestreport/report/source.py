"""What a section is written from."""

from typing import NamedTuple

from nestreport.record.evidence import Assessment
from nestreport.record.schema import Record
from nestreport.report.template import Template
from nestreport.spec.document import Document


class Source(NamedTuple):
    record: Record  # for a report, without the small groups' results
    complete: Record  # to say how many results were withheld, and for nothing else
    assessments: list[Assessment]
    document: Document
    template: Template

    def said(self, key: str) -> str:
        """The author's statement, or "" if there is none."""
        return (getattr(self.document, key) or "").strip()

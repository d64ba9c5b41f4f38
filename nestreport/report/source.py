"""What a section is written from."""

from typing import NamedTuple

from nestreport.record.assessment import Assessment
from nestreport.record.schema import Record
from nestreport.report.template import Template, load_template
from nestreport.spec.document import Document


class Source(NamedTuple):
    record: Record  # for a report, without the small groups' results
    complete: Record  # to say how many results were withheld, and for nothing else
    assessments: list[Assessment]
    document: Document
    template: Template

    def additions(self) -> list[str]:
        """What the report has that rendering the record alone would not give it."""
        recorded = Document.from_mapping(self.complete.study.get("document", {}))
        usual = load_template(recorded.template or "paper")
        stated = self.document.model_copy(update={"template": recorded.template})
        return ["template"] * (self.template != usual) + ["statements"] * (stated != recorded)

    def said(self, key: str) -> str:
        """The author's statement, or "" if there is none."""
        return (getattr(self.document, key) or "").strip()

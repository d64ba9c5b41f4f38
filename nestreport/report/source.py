"""What a section is written from."""

from typing import NamedTuple

from nestreport.record.assessment import Assessment, latest
from nestreport.record.public import as_record
from nestreport.record.schema import Record
from nestreport.report.template import Template, load_template, outline
from nestreport.spec.document import Document
from nestreport.words.names import ROW, ROWS

ASSESSED = "assessment_"  # before the names of its tables and figures, in a report


class Source(NamedTuple):
    record: Record  # for a report, without the small groups' results
    complete: Record  # to say how many results were withheld, and for nothing else
    assessments: list[Assessment]
    document: Document
    template: Template
    about: int | None = None  # the position of the assessment whose figures stand in `record`

    def assessed(self) -> "Source":
        """The same for the latest assessment, which the run's templates can then describe."""
        at = latest(self.assessments)
        record = as_record(self.assessments[at], self.record)
        return self._replace(record=record, about=at)

    @property
    def labels(self) -> dict[str, str]:
        """The author's words for columns and models, or else the file's."""
        row, rows = self.document.row, self.document.rows
        unit = {ROW: row, ROWS: rows or f"{row}s"} if row else {}
        return dict(outline()["labels"]) | self.record.data.labels | self.document.labels | unit

    def additions(self) -> list[str]:
        """What the report has that rendering the record alone would not give it."""
        recorded = Document.from_mapping(self.complete.study.get("document", {}))
        usual = load_template(recorded.template or "paper")
        stated = self.document.model_copy(update={"template": recorded.template})
        return ["template"] * (self.template != usual) + ["statements"] * (stated != recorded)

    def said(self, key: str) -> str:
        """The author's statement, or "" if there is none."""
        return (getattr(self.document, key) or "").strip()

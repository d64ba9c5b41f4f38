"""The document that every format is written from: numbered sections of plain blocks."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from nestreport.report.table import Table
from nestreport.report.text import Span, Text, spans


@dataclass(frozen=True)
class Paragraph:
    text: Text
    style: Literal["body", "note", "reference", "command"] = "body"


@dataclass(frozen=True)
class Bullets:
    items: list[Text]


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Equation:
    tex: str
    description: str


@dataclass(frozen=True)
class Statement:
    """The author's own words."""

    label: str
    paragraphs: list[str]


@dataclass(frozen=True)
class Headline:
    """The estimate, then the benchmarks that it should be read against, as (label, value)."""

    figures: list[tuple[str, str]]


@dataclass(frozen=True)
class Figure:
    name: str  # of its chart
    caption: Text
    description: str  # the alternative text
    words: dict[str, str]  # for its axes and legend


@dataclass(frozen=True)
class Figures:
    """Half-width figures, side by side."""

    figures: list[Figure]


Block = Paragraph | Bullets | Heading | Equation | Statement | Headline | Table | Figure | Figures


class Section(NamedTuple):
    name: str
    number: str  # a letter for an appendix; empty for the summary
    title: str
    blocks: list[Block]

    @property
    def heading(self) -> str:
        if self.number.isalpha():
            return f"Appendix {self.number}. {self.title}"
        return f"{self.number} {self.title}".strip()


@dataclass(frozen=True)
class Report:
    title: str
    subtitle: str
    byline: str
    run_id: str
    paper_size: str
    sections: list[Section] = field(repr=False)

    @cached_property
    def blocks(self) -> list[Block]:
        return [
            part
            for section in self.sections
            for block in section.blocks
            for part in (block.figures if isinstance(block, Figures) else [block])
        ]

    @property
    def figures(self) -> list[Figure]:
        return [block for block in self.blocks if isinstance(block, Figure)]

    @property
    def tables(self) -> list[Table]:
        return [block for block in self.blocks if isinstance(block, Table)]

    @property
    def equations(self) -> list[Equation]:
        return [block for block in self.blocks if isinstance(block, Equation)]

    @cached_property
    def labels(self) -> dict[str, str]:
        """Anchor → such as "Table 2"."""
        labels = {"section-summary": "Summary"}
        for name, number, _, _ in self.sections[1:]:
            labels[f"section-{name}"] = f"{'Section' if number.isdigit() else 'Appendix'} {number}"
        printed = [table for table in self.tables if table.printed]
        labels |= {f"table-{t.name}": f"Table {k}" for k, t in enumerate(printed, 1)}
        labels |= {f"figure-{f.name}": f"Figure {k}" for k, f in enumerate(self.figures, 1)}
        return {anchor: label.replace(" ", "\xa0") for anchor, label in labels.items()}

    @property
    def references(self) -> set[str]:
        """The anchors that the text points to."""
        fields = ("text", "items", "caption", "footnote")
        texts = [getattr(block, name, "") for block in self.blocks for name in fields]
        texts += [table.rows for table in self.tables if table.printed]
        return {span.text for span in spans(texts) if span.kind == "ref"}

    def words(self, span: Span) -> str:
        return self.labels[span.text] if span.kind == "ref" else span.text

    def plain(self, text: Text) -> str:
        return "".join(map(self.words, spans(text)))

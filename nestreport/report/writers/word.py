"""A Word document that can be edited: styles, equations, and fields for all that is numbered."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from itertools import count
from typing import Any

from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Length, Mm, Pt

from nestreport.report import blocks
from nestreport.report.charts import draw, saved
from nestreport.report.source import Source
from nestreport.report.table import Table
from nestreport.report.text import RIGHT_TO_LEFT, Text, code, printable_text, spans, strong
from nestreport.report.writers.omml import omml
from nestreport.report.writers.origin import seal
from nestreport.report.writers.word_styles import STYLES, add, blank, text_width

_AFTER_UPDATE_FIELDS = (
    *("w:hdrShapeDefaults", "w:footnotePr", "w:endnotePr", "w:compat", "w:docVars", "w:rsids"),
    *("m:mathPr", "w:themeFontLang", "w:clrSchemeMapping", "w:decimalSymbol", "w:listSeparator"),
)


def _begin_field(parent: Any, instruction: str) -> None:
    add(add(parent, "r"), "fldChar", fldCharType="begin")
    add(add(parent, "r"), "instrText").text = instruction
    add(add(parent, "r"), "fldChar", fldCharType="separate")


def _end_field(parent: Any) -> None:
    add(add(parent, "r"), "fldChar", fldCharType="end")


def _field(parent: Any, instruction: str, shown: str) -> None:
    _begin_field(parent, instruction)
    add(parent, "r").text = shown
    _end_field(parent)


class _Writer:
    """It builds the XML itself, since python-docx has no fields, bookmarks or equations."""

    def __init__(self, report: blocks.Report, source: Source) -> None:
        self.report, self.source = report, source
        self.file = blank(source.template.folder, report.paper_size)
        self.body, self.width = self.file.element.body, text_width(self.file)
        styles = self.file.styles
        self.styles = {name: styles[name].style_id for name in [*STYLES, "Code", "Report Table"]}
        self.has_bullets = bool(styles["List Bullet"].element.xpath(".//w:numPr"))
        self.numbers = {anchor: 900_000_000 + k for k, anchor in enumerate(report.labels)}
        self.marks = count(1)

    @contextmanager
    def bookmark(self, paragraph: Any, name: str) -> Iterator[None]:
        add(paragraph, "bookmarkStart", id=(number := next(self.marks)), name=name)
        yield
        add(paragraph, "bookmarkEnd", id=number)

    def numbered(self, paragraph: Any, anchor: str) -> None:
        kind, number = self.report.labels[anchor].split()
        with self.bookmark(paragraph, f"_Ref{self.numbers[anchor]}"):
            _field(
                paragraph,
                f"SEQ {kind} \\* {'ARABIC' if number.isdigit() else 'ALPHABETIC'}",
                number,
            )

    def write(self, paragraph: Any, text: Text, code_size: float = 9) -> Any:
        for span in spans(text):
            words, number = self.report.words(span), ""
            if span.kind == "ref" and "\xa0" in words:
                words, number = words[: words.index("\xa0") + 1], words.split()[-1]
            run = add(paragraph, "r")
            if span.kind == "strong":
                add(add(run, "rPr"), "b")
            elif span.kind == "code":
                run.style = self.styles["Code"]
                run.rPr.sz_val = Pt(code_size)
            run.text = RIGHT_TO_LEFT.sub("\\g<0>\u200e", words) + "\n" * (span.kind == "break")
            if number:
                _field(paragraph, f"REF _Ref{self.numbers[span.text]} \\h \\* CHARFORMAT", number)
        return paragraph

    def paragraph(self, text: Text, style: str = "Normal") -> Any:
        paragraph = self.body.add_p()
        paragraph.style = self.styles[style]
        return self.write(paragraph, text)

    def bullet(self, text: Text) -> None:
        self.paragraph(text if self.has_bullets else ["– ", text], "List Bullet")

    def caption(self, anchor: str, text: Text) -> Any:
        paragraph = self.paragraph(f"{self.report.labels[anchor].split()[0]} ", "Caption")
        self.numbered(paragraph, anchor)
        return self.write(paragraph, [". ", text])

    def heading(self, section: blocks.Section) -> None:
        paragraph, anchor = self.paragraph("", "Heading 1"), f"section-{section.name}"
        with self.bookmark(paragraph, f"_Toc{self.numbers[anchor]}"):
            before, number, after = section.heading, "", ""
            if section.number:
                before, number, after = re.split(rf"\b({section.number})\b", before, maxsplit=1)
            self.write(paragraph, before)
            if number:
                self.numbered(paragraph, anchor)
            self.write(paragraph, after)

    def contents(self, sections: list[blocks.Section]) -> None:
        """Only a word processor knows the page numbers; Word offers to add them on opening."""
        self.paragraph("Contents", "TOC Heading").pPr.pageBreakBefore_val = True
        for section in sections:
            paragraph = self.paragraph("", "toc 1")
            if section is sections[0]:
                _begin_field(paragraph, r'TOC \o "1-1" \h')
            target = f"_Toc{self.numbers[f'section-{section.name}']}"
            self.write(add(paragraph, "hyperlink", anchor=target), section.heading)
        _end_field(paragraph)
        settings = self.file.settings.element
        settings.remove_all("w:updateFields")
        settings.insert_element_before(
            add(settings, "updateFields", val="true"), *_AFTER_UPDATE_FIELDS
        )

    def picture(self, png: bytes, description: str, most: int) -> Any:
        _, image = self.file.part.get_or_add_image(BytesIO(png))
        inline = self.file.part.new_pic_inline(BytesIO(png), Length(min(image.width, most)), None)
        inline.docPr.set("descr", self.report.plain(description))
        inline.attrib.update({"distL": "0", "distR": "0"})  # else LibreOffice pads it
        paragraph = self.paragraph("")
        paragraph.add_r().add_drawing(inline)
        paragraph.pPr.jc_val, paragraph.pPr.keepNext_val = WD_ALIGN_PARAGRAPH.CENTER, True
        return paragraph

    def table(self, table: Table) -> None:
        self.caption(f"table-{table.name}", table.caption).pPr.keepNext_val = True
        header: list[list[Text]] = [[column.header or "" for column in table.columns]]
        lines = header * table.has_header + table.rows
        grid = self.file.add_table(0, len(table.columns))
        grid.autofit = False
        # The shares suit Times, and an organisation's font may be wider.
        room = min(1 / sum(table.widths), 1.25 if self.source.template.folder else 1)
        for column, share in zip(grid.columns, table.widths, strict=True):
            column.width = Length(int(self.width * share * room))
        xml = self.body.sectPr.getprevious()
        xml.tblStyle_val = self.styles["Report Table"]
        look = {"firstRow": int(table.has_header), "firstColumn": 0, "noVBand": 1}
        xml.tblPr.remove_all("w:tblLook")
        add(xml.tblPr, "tblLook", val="0420" if table.has_header else "0400", **look)
        for position, texts in enumerate(lines):
            grid.add_row()
            row, is_header = xml[-1], table.has_header and not position
            for tag in ["cantSplit", "tblHeader"][: 1 + is_header]:
                add(row.get_or_add_trPr(), tag)
            for k, (cell, column) in enumerate(zip(row.tc_lst, table.columns, strict=True)):
                paragraph = cell.p_lst[0]
                paragraph.style = self.styles["Table Text"]
                layout = self.write(paragraph, texts[k], code_size=7.5).pPr
                layout.keepNext_val = is_header or position + 1 < len(lines) < 12 or None
                layout.jc_val = WD_ALIGN_PARAGRAPH.RIGHT if column.numeric else None
                layout.ind_left = Pt(7) if table.insets[k] else None
        self.paragraph(table.footnote, "Note")

    def block(self, block: blocks.Block) -> None:
        match block:
            case blocks.Paragraph(text, style):
                self.paragraph(text, "Note" if style == "note" else "Normal")
            case blocks.Heading(text):
                self.paragraph(text, "Heading 2")
            case blocks.Bullets(items):
                for item in items:
                    self.bullet(item)
            case blocks.Statement(label, paragraphs):
                lead = strong(f"Author’s statement: {label}. ")
                self.paragraph([lead, paragraphs[0]], "Author Statement")
                for text in paragraphs[1:]:
                    self.paragraph(text, "Author Statement")
            case blocks.Headline(figures):
                for label, value in figures:
                    self.bullet([f"{label}: ", strong(value)])
            case blocks.Equation(tex, _):
                if maths := omml(printable_text(tex)):
                    xml = (
                        f"<m:oMathPara {nsdecls('m', 'w')}><m:oMath>{maths}</m:oMath></m:oMathPara>"
                    )
                    self.paragraph("").append(parse_xml(xml))
                else:
                    self.paragraph(code(tex))
            case blocks.Figures(figures):
                for figure in figures:
                    self.block(figure)
            case blocks.Figure(name, caption, description):
                self.picture(saved(draw(self.source, block), "png"), description, self.width)
                self.caption(f"figure-{name}", caption)
            case Table() if block.printed:
                self.table(block)

    def document(self) -> None:
        report, file = self.report, self.file
        if logo := self.source.template.logo:
            self.picture(logo, "Logo", Mm(35)).pPr.jc_val = WD_ALIGN_PARAGRAPH.RIGHT
        self.paragraph(report.title, "Title")
        self.paragraph(" · ".join(filter(None, [report.subtitle, report.byline])), "Subtitle")
        for position, section in enumerate(report.sections):
            if position == 1:
                self.contents(report.sections)
            self.heading(section)
            for block in section.blocks:
                self.block(block)
        footer = file.sections[0].footer.part.element
        line = footer.add_p() if footer.xpath(".//w:r") else footer.p_lst[0]
        line.style = self.styles["Footer"]
        _field(self.write(line, f"Run {report.run_id} · page "), "PAGE", "1")
        about = file.core_properties
        about.title, about.author, about.comments = report.title, report.byline[:255], ""


def docx(report: blocks.Report, source: Source) -> bytes:
    writer, content = _Writer(report, source), BytesIO()
    writer.document()
    writer.file.core_properties.identifier = seal(writer.file.part.blob)
    writer.file.save(content)
    return content.getvalue()

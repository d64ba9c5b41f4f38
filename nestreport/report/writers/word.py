"""A Word document with real headings, tables and captions."""

from io import BytesIO
from typing import Any

from docx import Document
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Length, Mm, Pt, RGBColor

from nestreport.report import blocks
from nestreport.report.charts import draw, saved
from nestreport.report.charts.style import equation
from nestreport.report.source import Source
from nestreport.report.table import Table
from nestreport.report.text import RIGHT_TO_LEFT, Text, code, spans, strong

PAPER = {"A4": (210, 297), "Letter": (215.9, 279.4)}
TEXT_WIDTH = Mm(160)
INK = "1F3A5F"
# Paragraph style → type size, and the space before and after, in points.
STYLES = {
    "Normal": (10.5, 0, 6),
    "Title": (19, 0, 4),
    "Subtitle": (11, 0, 8),
    "Heading 1": (13, 16, 5),
    "Heading 2": (11, 10, 3),
    "Caption": (9.5, 8, 4),
    "Footer": (8.5, 0, 0),
    "Table Text": (8.5, 1.5, 1.5),
    "Note": (8.5, 3, 10),
    "Author Statement": (10.5, 0, 6),
}


def _add(parent: Any, tag: str, **attributes: object) -> Any:
    element = OxmlElement(f"w:{tag}", {qn(f"w:{k}"): str(v) for k, v in attributes.items()})
    parent.append(element)
    return element


def _field(paragraph: Any, instruction: str, shown: str) -> None:
    _add(_add(paragraph, "fldSimple", instr=instruction), "r").text = shown


class _Writer:
    def __init__(self, report: blocks.Report, source: Source) -> None:
        self.report, self.source = report, source
        self.file: Any = Document()
        self.body = self.file.element.body

    @property
    def last(self) -> Any:
        """The XML of the paragraph or table that was added last."""
        return self.body.sectPr.getprevious()

    def set_up(self) -> None:
        file, report = self.file, self.report
        for name, (size, before, after) in STYLES.items():
            if name not in file.styles:
                file.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = file.styles[
                    "Normal"
                ]
            style = file.styles[name]
            style.element.get_or_add_rPr().remove_all("w:rFonts")  # the theme's would override ours
            style.font.name, style.font.size = "Times New Roman", Pt(size)
            style.font.color.rgb = RGBColor.from_string(INK if "Heading" in name else "000000")
            layout = style.paragraph_format
            layout.space_before, layout.space_after, layout.line_spacing = Pt(before), Pt(after), 1
        file.styles["Caption"].font.bold, file.styles["Title"].font.bold = False, True
        statement = file.styles["Author Statement"]
        statement.font.italic, statement.paragraph_format.left_indent = True, Mm(6)
        page = file.sections[0]
        page.page_width, page.page_height = map(Mm, PAPER[report.paper_size])
        page.left_margin = page.right_margin = Length((page.page_width - TEXT_WIDTH) // 2)
        page.top_margin = page.bottom_margin = Mm(22)
        page.footer.paragraphs[0].add_run(f"Run {report.run_id} · page ")
        _field(page.footer.part.element[0], "PAGE", "1")
        about = file.core_properties
        about.title, about.author, about.comments = report.title, report.byline[:255], ""

    def write(self, paragraph: Any, text: Text, code_size: float = 9) -> Any:
        for span in spans(text):
            run = paragraph.add_run(RIGHT_TO_LEFT.sub("\\g<0>\u200e", self.report.words(span)))
            if span.kind == "strong":
                run.bold = True
            elif span.kind == "break":
                run.add_break()
            elif span.kind == "code":
                run.font.name, run.font.size = "Courier New", Pt(code_size)
        return paragraph

    def paragraph(self, text: Text, style: str | None = None) -> Any:
        return self.write(self.file.add_paragraph(style=style), text)

    def caption(self, anchor: str, text: Text) -> Any:
        kind, number = self.report.labels[anchor].split()
        paragraph = self.paragraph(f"{kind} ", "Caption")
        _field(self.last, f"SEQ {kind} \\* ARABIC", number)
        return self.write(paragraph, [". ", text])

    def picture(self, png: bytes, description: str, width: Length | None = None) -> Any:
        paragraph = self.file.add_paragraph()
        paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
        paragraph.add_run().add_picture(BytesIO(png), width=width)
        (inline,) = self.last.iter(qn("wp:inline"))
        inline.docPr.set("descr", "".join(map(self.report.words, spans(description))))
        inline.attrib.update(
            {"distL": "0", "distR": "0"}
        )  # else LibreOffice pads it into the margin
        return paragraph

    def table(self, table: Table) -> None:
        self.caption(f"table-{table.name}", table.caption).paragraph_format.keep_with_next = True
        header: list[list[Text]] = [[strong(column.header or "") for column in table.columns]]
        lines = header * table.has_header + table.rows
        grid = self.file.add_table(0, len(table.columns))
        grid.autofit = False
        margins = OxmlElement("w:tblCellMar")
        for side in ("left", "right"):
            _add(margins, side, w=50, type="dxa")
        self.last.tblPr.find(qn("w:tblLayout")).addnext(margins)
        for column, share in zip(grid.columns, table.widths, strict=True):
            column.width = Length(int(TEXT_WIDTH * share))
        style = self.file.styles["Table Text"].style_id
        for position, texts in enumerate(lines):
            row, is_header = grid.add_row(), table.has_header and not position
            xml = self.last[-1]
            for tag in ["cantSplit", "tblHeader"][: 1 + is_header]:
                _add(xml.get_or_add_trPr(), tag)
            last = position == len(lines) - 1
            rules = {"top": not position, "bottom": is_header or last}
            for k, (cell, column) in enumerate(zip(row.cells, table.columns, strict=True)):
                paragraph = self.write(cell.paragraphs[0], texts[k], code_size=7.5)
                xml.tc_lst[k].p_lst[0].style = style  # by name, the styles are searched each time
                paragraph.paragraph_format.keep_with_next = is_header or (
                    len(lines) < 12 and not last
                )
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT if column.numeric else None
                paragraph.paragraph_format.left_indent = Pt(7) if table.insets[k] else None
                borders = _add(xml.tc_lst[k].get_or_add_tcPr(), "tcBorders")
                for side in filter(rules.get, rules):
                    _add(borders, side, val="single", sz=6, color="000000")
        self.paragraph(table.footnote, "Note")

    def block(self, block: blocks.Block) -> None:
        match block:
            case blocks.Paragraph(text):
                self.paragraph(text)
            case blocks.Heading(text):
                self.paragraph(text, "Heading 2")
            case blocks.Bullets(items):
                for item in items:
                    self.paragraph(item, "List Bullet")
            case blocks.Statement(label, paragraphs):
                lead = strong(f"Author’s statement: {label}. ")
                self.paragraph([lead, paragraphs[0]], "Author Statement")
                for text in paragraphs[1:]:
                    self.paragraph(text, "Author Statement")
            case blocks.Headline(figures):
                for label, value in figures:
                    self.paragraph([f"{label}: ", strong(value)], "List Bullet")
            case blocks.Equation(tex, description):
                if drawn := equation(tex):
                    self.picture(saved(drawn, "png"), description)
                else:
                    self.paragraph(code(tex))
            case blocks.Figures(figures):
                for figure in figures:
                    self.block(figure)
            case blocks.Figure(name, caption, description):
                png = saved(draw(self.source.record, name), "png")
                self.picture(png, description).paragraph_format.keep_with_next = True
                self.caption(f"figure-{name}", caption)
            case Table() if block.printed:
                self.table(block)


def docx(report: blocks.Report, source: Source) -> bytes:
    writer, content = _Writer(report, source), BytesIO()
    writer.set_up()
    if source.template.logo:
        writer.picture(source.template.logo, "Logo", Mm(35)).alignment = WD_ALIGN_PARAGRAPH.RIGHT
    writer.paragraph(report.title, "Title")
    writer.paragraph(" · ".join(filter(None, [report.subtitle, report.byline])), "Subtitle")
    for section in report.sections:
        heading = writer.paragraph(section.heading, "Heading 1")
        heading.paragraph_format.page_break_before = section.number == "1"
        for block in section.blocks:
            writer.block(block)
    writer.file.save(content)
    return content.getvalue()

"""The empty Word document that a report starts from: ours, or an organisation's reference.docx."""

from pathlib import Path
from typing import Any

from docx import Document
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_TAB_ALIGNMENT, WD_TAB_LEADER
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Length, Mm, Pt, RGBColor
from docx.styles import BabelFish

from nestreport.errors import ReportError

REFERENCE = "reference.docx"
PAPER = {"A4": (210, 297), "Letter": (215.9, 279.4)}
INK = "1F3A5F"
# Paragraph style → type size, and the space before and after, in points.
STYLES = {
    "Normal": (10.5, 0, 6),
    "Title": (19, 0, 4),
    "Subtitle": (11, 0, 8),
    "Heading 1": (13, 16, 5),
    "Heading 2": (11, 10, 3),
    "TOC Heading": (13, 0, 5),
    "toc 1": (10.5, 0, 1),
    "List Bullet": (10.5, 0, 3),
    "Caption": (9.5, 8, 4),
    "Footer": (8.5, 0, 0),
    "Table Text": (8.5, 1.5, 1.5),
    "Note": (8.5, 3, 10),
    "Author Statement": (10.5, 0, 6),
}
_OUR_OWN = ("Table Text", "Note", "Author Statement")
_RULE = 'w:val="single" w:sz="6" w:color="000000"'
_TABLE_STYLE = f"""<w:style {nsdecls("w")} w:type="table" w:customStyle="1" w:styleId="ReportTable">
<w:name w:val="Report Table"/><w:tblPr><w:tblBorders><w:top {_RULE}/><w:bottom {_RULE}/>
</w:tblBorders><w:tblCellMar><w:left w:w="50" w:type="dxa"/><w:right w:w="50" w:type="dxa"/>
</w:tblCellMar></w:tblPr><w:tblStylePr w:type="firstRow"><w:rPr><w:b/></w:rPr><w:tcPr><w:tcBorders>
<w:bottom {_RULE}/></w:tcBorders></w:tcPr></w:tblStylePr></w:style>"""


def add(parent: Any, tag: str, **attributes: object) -> Any:
    element = OxmlElement(f"w:{tag}", {qn(f"w:{k}"): str(v) for k, v in attributes.items()})
    parent.append(element)
    return element


def text_width(file: Any) -> Length:
    page = file.sections[0]
    width, left, right = page.page_width, page.left_margin, page.right_margin
    return Mm(160) if None in (width, left, right) else Length(width - left - right)


def blank(folder: Path | None, paper_size: str) -> Any:
    """A reference keeps its page, headers, footers and styles, and gains the styles it lacks."""
    has_reference = folder is not None and (folder / REFERENCE).is_file()
    file: Any = _emptied(folder / REFERENCE) if folder and has_reference else Document()
    if not has_reference:
        page = file.sections[0]
        page.page_width, page.page_height = map(Mm, PAPER[paper_size])
        page.left_margin = page.right_margin = Length((page.page_width - Mm(160)) // 2)
        page.top_margin = page.bottom_margin = Mm(22)
    for name in STYLES:
        if name not in file.styles:
            style = file.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH, name not in _OUR_OWN)
            style.base_style = None if name == "Normal" else file.styles["Normal"]
            _define(file, name)
            if has_reference and name != "Normal":
                style.font.size = _beside_normal(file, name)
        elif not has_reference:
            _define(file, name)
            style = file.styles[name]
            style.element.rPr.remove_all("w:rFonts")  # the theme's would override ours
            style.font.name = "Times New Roman"
    if "Code" not in file.styles:
        file.styles.add_style("Code", WD_STYLE_TYPE.CHARACTER).font.name = "Courier New"
    if "Report Table" not in file.styles:
        file.styles.element.append(parse_xml(_TABLE_STYLE))
    return file


def _beside_normal(file: Any, name: str) -> Length:
    """The size of a style that a reference lacks: as ours is to our body text, and no larger."""
    ours, theirs = STYLES["Normal"][0], file.styles["Normal"].font.size or Pt(11)
    size = STYLES[name][0] * theirs.pt / ours
    return Pt(round(2 * (min(size, 8) if name == "Table Text" else size)) / 2)


def _define(file: Any, name: str) -> None:
    style, (size, before, after) = file.styles[name], STYLES[name]
    font, layout, is_heading = style.font, style.paragraph_format, "Heading" in name
    font.size, font.color.rgb = Pt(size), RGBColor.from_string(INK if is_heading else "000000")
    layout.space_before, layout.space_after, layout.line_spacing = Pt(before), Pt(after), 1
    font.bold = is_heading or name == "Title" or None  # False would override a table's header
    if is_heading:
        layout.keep_with_next = True
    if name.startswith("Heading") and style.element.pPr.find(qn("w:outlineLvl")) is None:
        add(style.element.pPr, "outlineLvl", val=int(name[-1]) - 1)
    if name == "Author Statement":
        font.italic, layout.left_indent = True, Mm(6)
    if name == "toc 1":
        layout.tab_stops.add_tab_stop(text_width(file), WD_TAB_ALIGNMENT.RIGHT, WD_TAB_LEADER.DOTS)


def _emptied(path: Path) -> Any:
    try:
        file: Any = Document(str(path))
    except Exception:  # python-docx has errors of many kinds for a damaged file
        raise ReportError(f"{path} cannot be read. Save it again as a Word document.") from None
    # Only the last section stays. It may have inherited its headers and footers.
    last = file.element.body.get_or_add_sectPr()
    links = file.element.xpath("//w:headerReference|//w:footerReference")
    for link in {(one.tag, one.get(qn("w:type"))): one for one in links}.values():
        last.insert(0, link)
    file.element.body.clear_content()
    ours = {name.casefold(): BabelFish.ui2internal(name) for name in STYLES}
    for style in file.styles:  # LibreOffice spells the built-in names with other capitals
        if name := ours.get((style.name or "").casefold()):
            style.name = name
    for key, link in list(file.part.rels.items()):
        if link.reltype.endswith(("/image", "/hyperlink")) or "/comments" in link.reltype:
            del file.part.rels[key]
    return file

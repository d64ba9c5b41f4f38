"""The Word report is made of things that an editor can change, and that follow the changes."""

import copy
import re
import subprocess

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Mm, Pt
from report import studies

import nestreport as nr
from nestreport import report
from nestreport.errors import ReportError
from nestreport.inference.methods import _METHODS
from nestreport.metrics import classes, forecast, numeric, survival
from nestreport.report.writers.omml import omml


@pytest.fixture(scope="module")
def run():
    whole = studies.run_of(studies.panel(), "y ~ x", outer=nr.Holdout())
    return studies.changed(whole, diagnostics=type(whole.record.diagnostics)())


@pytest.fixture(scope="module")
def file(run, tmp_path_factory):
    return report.write_report(run, tmp_path_factory.mktemp("word") / "report.docx")


def shape(tex):
    """Such as "f(num(a) den(b))"."""

    def outline(element):
        name = element.tag.rpartition("}")[2]
        parts = [outline(child) for child in element if not child.tag.endswith("Pr")]
        return (
            element.text
            if name == "t"
            else parts[0]
            if name == "r"
            else f"{name}({' '.join(parts)})"
        )

    return outline(parse_xml(f"<m:x {nsdecls('m', 'w')}>{omml(tex)}</m:x>"))[2:-1]


def test_an_equation_keeps_its_structure():
    assert shape(r"\frac{\sum_i w_i}{n} - 1") == (
        "f(num(nary(sub(i) sup() e(sSub(e(w) sub(i))))) den(n)) − 1"
    )
    assert shape(r"\sqrt{(a + \hat{y})^2}") == "rad(deg() e(sSup(e(d(e(a + acc(e(y))))) sup(2))))"
    assert shape(r"\mathrm{TP} < |x|") == "TP < d(e(x))"
    assert [omml(tex) for tex in (r"\input{x}", r"\frac{a", "a}", "x^", r"\vec{x}")] == [None] * 5
    parts = [part for one in (classes, forecast, numeric, survival) for part in vars(one).values()]
    ours = {getattr(part, "equation", "") for part in parts} - {""}
    ours |= {equation for equation, _ in _METHODS.values()}
    assert len(ours) > 15 and [tex for tex in ours if not omml(str(tex))] == []


def test_numbers_and_contents_are_fields_that_lead_somewhere(file):
    body = docx.Document(file).element.body
    fields, marks = body.xpath(".//w:instrText/text()"), body.xpath(".//w:bookmarkStart/@w:name")
    targets = [one.split()[1] for one in fields if one.startswith("REF")]
    links = body.xpath(".//w:hyperlink/@w:anchor")
    assert len(targets) > 5 and {*targets, *links} <= set(marks) and len(set(marks)) == len(marks)
    assert len(links) == len(body.xpath('.//w:pStyle[@w:val="Heading1"]'))
    assert sum(one.startswith("TOC") for one in fields) == 1
    typed = body.xpath(".//w:t/text()")
    assert not [text for text in typed if re.search(r"(Table|Figure|Section)\s\d", text)]
    assert len(body.xpath(".//m:oMath")) >= 2
    assert (
        len(body.xpath(".//w:tr[1]//w:tblHeader"))
        == len(body.xpath(".//w:tblLook[@w:firstRow=1]"))
        > 5
    )


def test_a_reference_document_gives_its_styles_and_page_but_not_its_text(run, tmp_path):
    reference = docx.Document()
    reference.styles["Heading 1"].font.size = Pt(21)
    reference.styles["Heading 1"].element.name_val = "Heading 1"  # as LibreOffice spells it
    for name in ("Caption", "List Bullet", "Heading 2"):
        reference.styles[name].delete()
    page = reference.sections[0]
    page.page_width, page.left_margin, page.right_margin = Mm(150), Mm(20), Mm(20)
    page.header.paragraphs[0].text, page.footer.paragraphs[0].text = "Our bank", "Confidential"
    reference.add_paragraph("Sample text")
    reference.add_section()  # it inherits the header and the footer
    reference.save(tmp_path / "reference.docx")
    (tmp_path / "template.toml").write_text("")
    made = docx.Document(report.write_report(run, tmp_path / "r.docx", template=tmp_path))
    assert made.styles["Heading 1"].font.size == Pt(21) and "Sample text" not in made.element.xml
    page = made.sections[0]
    assert page.header.paragraphs[0].text == "Our bank"
    assert [one.text[:12] for one in page.footer.paragraphs] == [
        "Confidential",
        f"Run {run.record.run_id[:8]}",
    ]
    widths = [sum(column.width for column in table.columns) for table in made.tables]
    assert max(*widths, *(one.width for one in made.inline_shapes)) <= Mm(110.2)
    (tmp_path / "reference.docx").write_text("not Word")
    with pytest.raises(ReportError, match="Save it again as a Word document"):
        report.write_report(run, tmp_path / "r.docx", template=tmp_path)


@pytest.mark.slow
def test_libreoffice_renumbers_references_after_an_edit(file, tmp_path):
    document = docx.Document(file)
    first = document.element.body.xpath('w:p[w:r/w:instrText[contains(., "SEQ Table")]]')[0]
    first.addprevious(added := copy.deepcopy(first))
    added.remove_all("w:bookmarkStart", "w:bookmarkEnd")
    document.save(tmp_path / "edited.docx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    words = ["soffice", profile, "--headless", "--convert-to", "pdf", "edited.docx"]
    subprocess.run(words, cwd=tmp_path, check=True, capture_output=True)
    before = " ".join(" ".join(one.text for one in document.paragraphs).split())
    after = " ".join(studies.pdf_text(tmp_path / "edited.pdf").split())
    old, new = (int(re.search(r"Table (\d+) identifies", text)[1]) for text in (before, after))
    assert new == old + 1 and f"Table {new}. Seeds" in after
    assert "∑" in after, "LibreOffice draws equations only with its Math part installed"

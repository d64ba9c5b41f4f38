"""Each writer, and an organisation's templates."""

import builtins
import io
import json
import re

import docx
import pytest
from PIL import Image
from pypdf import PdfReader
from report import studies

import nestreport as nr
from nestreport import report
from nestreport.errors import ReportError
from nestreport.inference.methods import _METHODS
from nestreport.metrics import classes, numeric, survival
from nestreport.record.public import headline, public_record
from nestreport.report.charts.style import equation
from nestreport.report.writers.latex import escape, is_safe


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    paths = report.write_reports(
        studies.awkward(), [folder / f"r.{s}" for s in ("html", "pdf", "docx")]
    )
    return {path.suffix[1:]: path for path in paths}


@pytest.fixture
def small():
    """A run with few figures, since drawing takes most of the time."""
    run = studies.run_of(studies.panel(), "y ~ x", outer=nr.Holdout())
    return studies.changed(run, diagnostics=type(run.record.diagnostics)())


def test_users_text_stays_text(written):
    paragraphs = " ".join(p.text for p in docx.Document(written["docx"]).paragraphs)
    for text in (studies.html_text(written["html"]), studies.pdf_text(written["pdf"]), paragraphs):
        assert " ".join(studies.AWKWARD) in text
        assert "Москва" in text
    page = written["html"].read_text("utf-8")
    assert "<script" not in page and "<i>" not in page and page.count("</style>") == 1


def test_html_is_self_contained_and_its_links_lead_somewhere(written):
    page = written["html"].read_text("utf-8")
    addresses = re.findall(r'(?:src|href)="([^"]*)"', page)
    anchors = {f"#{name}" for name in re.findall(r' id="([^"]*)"', page)}
    assert all(address.startswith("data:") or address in anchors for address in addresses)
    assert page.count("<img") == len(re.findall(r'<img [^>]*alt="[^"]', page)) > 5


def test_pdf_prints_the_headline_and_embeds_the_public_record(written):
    record, reader = studies.awkward().record, PdfReader(written["pdf"])
    assert all(line in reader.pages[0].extract_text() for line in headline(record))
    assert all(record.run_id in page.extract_text() for page in reader.pages)
    assert json.loads(reader.attachments["record.json"][0]) == public_record(record)
    bookmarks = [entry.title for entry in reader.outline if not isinstance(entry, list)]
    assert bookmarks[:3] == ["Summary", "1 Purpose", "2 Data"]


def test_word_has_real_headings_tables_and_captions(written):
    document = docx.Document(written["docx"])
    styled = [(p.style.name, p.text) for p in document.paragraphs]
    assert ("Heading 1", "5 Performance") in styled
    captions = sum(style == "Caption" and text.startswith("Table") for style, text in styled)
    assert captions == len(document.tables) > 10
    assert document.tables[0].cell(0, 0).text == "Outer scheme"


def test_latex_escapes_text_and_keeps_its_figures_beside_it(small, tmp_path):
    assert escape(r"\input{x}") == r"\textbackslash{}input\{x\}"
    assert escape("50% & more_ a--b") == r"50\% \& more\_ a-{}-b"
    source = report.write_report(small, tmp_path / "my paper.tex").read_text("utf-8")
    assert "{my_paper-figures/splits.pdf}" in source and r"\toprule" in source
    assert (tmp_path / "my_paper-figures" / "splits.pdf").exists()


def test_our_equations_are_typeset_and_a_strangers_commands_are_not():
    parts = [
        *vars(classes).values(),
        *vars(numeric).values(),
        *vars(survival).values(),
    ]
    ours = {getattr(part, "equation", "") for part in [*parts, numeric.tweedie_deviance(1.5)]} - {
        ""
    }
    ours |= {tex for tex, _ in _METHODS.values()}
    assert len(ours) > 15
    assert [tex for tex in ours if not (is_safe(tex) and equation(tex))] == []
    assert not any(map(is_safe, [r"\input{x}", "^^5cinput", r"\] x", "$", r"\includegraphics{x}"]))


@pytest.mark.slow
def test_statements_and_paper_size_change_without_a_rerun(small, tmp_path):
    document = {"purpose": "To plan beds.", "paper_size": "Letter"}
    path = report.write_report(small, tmp_path / "r.pdf", document=document)
    assert "Author’s statement · Purpose To plan beds." in studies.pdf_text(path)
    assert tuple(PdfReader(path).pages[0].mediabox[2:]) == (612, 792)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("r.txt", {}, "Choose from .html, .pdf, .docx and .tex"),
        ("r.html", {"template": "clinicl"}, "Did you mean `clinical`"),
        ("r.html", {"document": {"purpos": "x"}}, "Did you mean `purpose`"),
        ("r.html", {"document": {"template": "some/folder"}}, "`template` should be one of"),
        ("r.html/inside.html", {}, "Cannot write to"),
    ],
)
def test_a_bad_request_is_explained_and_loses_nothing(small, tmp_path, name, options, message):
    (tmp_path / "r.html").write_text("earlier")
    with pytest.raises(ReportError, match=message):
        report.write_report(small, tmp_path / name, **options)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_without_pango_the_html_is_written_and_the_remedy_given(
    small, tmp_path, monkeypatch, capsys
):
    real = builtins.__import__

    def without_pango(name, *rest, **keys):
        if name == "weasyprint":
            print("WeasyPrint could not import some external libraries.")
            raise OSError("cannot load library")
        return real(name, *rest, **keys)

    monkeypatch.setattr(builtins, "__import__", without_pango)
    with pytest.raises(ReportError, match="apt-get install libpango"):
        report.write_reports(small, [tmp_path / "r.html", tmp_path / "r.pdf"])
    assert [path.name for path in tmp_path.iterdir()] == ["r.html"]
    assert capsys.readouterr() == ("", "")


def organisation(folder, footer):
    (folder / "template.toml").write_text('extends = "model_risk"\nsubtitle = "Our evidence"\n')
    page = '{% extends "nestreport/report.html.j2" %}{% block footer %}' + footer + "{% endblock %}"
    (folder / "report.html.j2").write_text(page)
    return folder


def test_an_organisation_adds_blocks_style_a_logo_and_a_crosswalk(small, tmp_path):
    organisation(tmp_path, "<p>Filed: {{ record.rows.used }} rows, {{ document.owner }}</p>")
    with (tmp_path / "template.toml").open("a") as file:
        file.write('crosswalks = ["policy"]')
    item = '{ item = "P1", topic = "Splits", by = "run", section = "design" }'
    (tmp_path / "policy.toml").write_text(f'name = "Policy"\nedition = "2"\nitems = [{item}]')
    (tmp_path / "style.css").write_text(":root { --accent: teal }")
    Image.new("RGB", (8, 4)).save(tmp_path / "logo.png")
    path = report.write_report(
        small, tmp_path / "r.html", template=tmp_path, document={"owner": "<b>"}
    )
    for text in ("Our evidence", "Filed: 144 rows, <b>", "P1 | Splits | Section 4", "SR 26-2"):
        assert text in studies.html_text(path)
    assert "--accent: teal" in path.read_text("utf-8") and 'class="logo"' in path.read_text("utf-8")


@pytest.mark.parametrize(
    ("footer", "suffix", "message"),
    [
        ("{{ report.__class__.__init__ }}", "html", "SecurityError"),
        ('{% include "../beside.txt" %}', "html", "TemplateNotFound"),
        ("{% if %}", "html", "TemplateSyntaxError, line 1"),
        ('<img src="BESIDE">', "pdf", "reads no file or address"),
    ],
)
def test_an_organisations_template_stays_in_its_sandbox(small, tmp_path, footer, suffix, message):
    (beside := tmp_path / "beside.txt").write_text("private")
    (folder := tmp_path / "template").mkdir()
    organisation(folder, footer.replace("BESIDE", beside.as_uri()))
    with pytest.raises(ReportError, match=message):
        report.write_report(small, tmp_path / f"r.{suffix}", template=folder)


def test_text_that_just_fills_a_line_before_a_link_is_not_broken_early():
    from nestreport.report.writers.pdf import pdf

    text = 'Early breaks leave one word on a line. <a href="#end">Table\xa07</a> follows.'
    page = "".join(f'<p style="width: {width}px">{text}</p>' for width in range(200, 300))
    content = pdf(f'<body id="end" style="font: 16px STIXGeneral">{page}', {})
    lines = "\n".join(one.extract_text() for one in PdfReader(io.BytesIO(content)).pages)
    assert lines.count("Early breaks") == 100

"""An organisation's template changes a report once, for every format, or is refused."""

import re
from functools import cache
from pathlib import Path

import docx
import pytest
from report import studies

import nestreport as nr
from nestreport import report
from nestreport.errors import ReportError
from nestreport.report.rewording import Rewording

BRIEF = 'sections = ["purpose"]\nappendices = []\n'
TABLE = '<table name="board"><caption>Votes.</caption><tr><th>Ayes</th><td>9</td></tr></table>'
PAGE = '{% extends "nestreport/report.html.j2" %}{% block footer %}FOOT{% endblock %}'
DATA = '{% extends "nestreport/sections/data.j2" %}'
TEX = '<% extends "nestreport/report.tex.j2" %><% block NAME %>Only here.<% endblock %>'


@cache
def run():
    return studies.run_of(studies.panel(4, 10), "y ~ x", outer=nr.KFold(2))


def written(folder, suffix, settings=BRIEF, files=None):
    for name, text in {"template.toml": settings, **(files or {})}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    path = report.write_report(run(), folder / f"out.{suffix}", template=folder)
    if suffix == "docx":
        paragraphs = docx.Document(path).element.xpath("//w:p")
        return " ".join("".join(one.xpath(".//w:t/text()")) for one in paragraphs)
    return {"html": studies.html_text, "pdf": studies.pdf_text, "tex": Path.read_text}[suffix](path)


@pytest.mark.parametrize(
    "suffix", ["html", "docx", "tex", pytest.param("pdf", marks=pytest.mark.slow)]
)
def test_one_template_rewords_adds_drops_reorders_and_replaces_in_every_format(suffix, tmp_path):
    settings = """
        drop = ["data", "design", "performance", "heterogeneity", "selection", "final", "checks"]
        appendices = []
        after = { governance = "candidates", purpose = "reproducibility" }
        [reword]
        "This report estimates how well" = "This dossier shows how well"
        "Outer scheme" = "Test design"
    """
    files = {
        "sections/governance.j2": """<h2>Governance</h2>
            <p>The board saw {{ record.rows.used }} rows ({{ ref("table", "board") }}).</p>"""
        + TABLE,
        "sections/assessments.j2": "<h2>Later tests</h2><p>None are planned.</p>",
        "sections/candidates.j2": """{% extends "nestreport/sections/candidates.j2" %}
            {% block details %}<p>Ask the owner.</p>{% endblock %}""",
        "text/report.j2": "{% macro direction() %}small is good{% endmacro %}",
    }
    text = " ".join(written(tmp_path, suffix, settings, files).split())
    in_order = [
        "This dossier shows how well",
        "small is good",
        "a section omitted here",
        "Test design",
        "One model was specified",
        "Ask the owner.",
        "The board saw 40 rows",
        "Ayes",
        "identifies the run",
        "All the text of this report",
        "None are planned.",
    ]
    assert re.search(".*".join(map(re.escape, in_order)), text)
    for gone in ("This report estimates", "Outer scheme", "minimised", "Heterogeneity", "is filed"):
        assert gone not in text
    assert "This report estimates" in studies.sections(run())["summary"]


def test_rewording_leaves_code_and_parts_of_words_alone():
    source = '<p class="row">A row narrows {{ row|each("row") }} {{ f("One row") }}{# row #}'
    assert Rewording(row='"case"', case="no").apply(source) == (
        '<p class="row">A "case" narrows {{ row|each("row") }} {{ f("One \\"case\\"") }}{# row #}'
    )
    assert Rewording({"of {{ n }} rows": "of many"}).apply("of\n  {{ n }} rows") == "of many"
    assert Rewording(each="all", narrows="widens").unused([source]) == ["each"]


@pytest.mark.parametrize(
    ("settings", "files", "message"),
    [
        ('drop = ["summary"]', {}, "always comes first"),
        ('drop = ["dta"]', {}, "Did you mean `data`"),
        ('reword = { "Never said" = "x" }', {}, "no template says"),
        (BRIEF, {"sections/extra.j2": "<h2>A</h2>"}, "not in the outline"),
        (BRIEF, {"text/report.j2": "{% macro los() %}{% endmacro %}"}, "no macro of ours"),
        (BRIEF, {"sections/summary.j2": "<h2>Summary</h2>"}, "protocol cannot be dropped"),
        (BRIEF, {"sections/parts/protocol.j2": ""}, "protocol cannot be dropped"),
        (BRIEF, {"report.html.j2": "<h1>Ours</h1>"}, "drops the statement of the protocol"),
        (BRIEF, {"sections/purpose.j2": "<h2>A</h2><img src='x'>"}, "<img> cannot be shown"),
        (BRIEF, {"sections/purpose.j2": "<h2>A</h2>Loose"}, "outside any paragraph"),
        (BRIEF, {"sections/purpose.j2": "<h2>A</h2>\n{{ recrod }}"}, "purpose.j2, line 2"),
        (BRIEF, {"sections/purpose.j2": f"<h2>A</h2>{TABLE * 2}"}, "twice"),
        (BRIEF, {"sections/purpose.j2": "<h2>A</h2><p>{{ ref('table', 'x') }}</p>"}, "refers to"),
        (BRIEF, {"report.tex.j2": TEX.replace("NAME", "header")}, "header in LaTeX alone"),
        (BRIEF, {"report.tex.j2": TEX.replace("NAME", "heder")}, "Did you mean `header`"),
        ("", {"sections/data.j2": DATA + "{% block rowz %}{% endblock %}"}, "mean `rows`"),
        ("", {"sections/data.j2": DATA + "<p>Lost</p>"}, "text outside its blocks"),
        (BRIEF, {"sections/parts/ratio.j2": "<p>A</p>"}, "mean `sections/parts/ratios.j2`"),
        (BRIEF, {"sections/data.html": "<h2>A</h2>"}, "Nothing reads sections/data.html"),
    ],
)
def test_what_cannot_be_honoured_is_refused_and_writes_nothing(settings, files, message, tmp_path):
    with pytest.raises(ReportError, match=message):
        written(tmp_path, "html", settings, files)
    assert not list(tmp_path.glob("out*"))


@pytest.mark.parametrize("suffix", ["docx", "tex"])
def test_what_a_page_adds_reaches_the_other_formats_or_is_refused(suffix, tmp_path):
    files = {"report.tex.j2": TEX.replace("NAME", "preamble")}
    page = PAGE.replace("FOOT", "<p>Restricted.</p>")
    assert "Restricted." in written(tmp_path, suffix, files=files | {"report.html.j2": page})
    page = PAGE.replace("FOOT", "<video></video>")
    with pytest.raises(ReportError, match=f"cannot be honoured in out.{suffix}"):
        written(tmp_path, suffix, files=files | {"report.html.j2": page})


@pytest.mark.slow
def test_a_style_cannot_hide_the_protocol_in_a_pdf(tmp_path):
    with pytest.raises(ReportError, match="hides the statement"):
        written(tmp_path, "pdf", BRIEF, {"style.css": "#table-protocol { display: none }"})

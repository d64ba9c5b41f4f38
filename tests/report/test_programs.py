"""Reports as other programs read them. Each test fails if its program is not on the PATH."""

import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from pypdf import PdfReader
from report import studies

import nestreport as nr
from nestreport import report
from nestreport.record.public import headline
from nestreport.result import Result

pytestmark = pytest.mark.slow

ORDINARY = {"paper": studies.awkward, "clinical": studies.grouped, "model_risk": studies.forecast}
NO_FONT = "\U0010fff0"  # for private use


def program(name, *arguments, folder=None):
    done = subprocess.run(
        [name, *arguments],
        capture_output=True,
        text=True,
        errors="replace",
        cwd=folder,
        timeout=300,
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-1000:]
    return done.stdout


def words_outside(path, margin):
    """The words that cross the side margins, given in points, or the page's foot."""
    pages = re.sub("[\x00-\x08\x0b-\x1f]", "", program("pdftotext", "-bbox", path, "-"))
    return [
        word.text
        for page in ElementTree.fromstring(pages).iterfind(".//{*}page")
        for word in page
        if float(word.get("xMin")) < margin
        or float(word.get("xMax")) > float(page.get("width")) - margin
        or float(word.get("yMax")) > float(page.get("height")) - 20
    ]


def test_verapdf_passes_every_template_and_letters_without_a_font(tmp_path):
    paths = [
        report.write_report(make(), tmp_path / f"{name}.pdf", template=name)
        for name, make in ORDINARY.items()
    ]
    data = studies.panel().rename(columns={"site": NO_FONT})
    with pytest.warns(UserWarning, match="No installed font"):
        run = studies.run_of(data, "y ~ x", group=NO_FONT)
        paths.append(report.write_report(run, tmp_path / "fontless.pdf"))
    assert "Groups ([U+10FFF0])" in studies.pdf_text(paths[-1])  # a figure's axis
    assert program("verapdf", "--flavour", "3a", "--format", "text", *paths).count("PASS") == 4


def test_the_same_record_gives_the_same_bytes_in_another_process(tmp_path):
    Result(studies.grouped()).save(tmp_path / "run")
    first = nr.load(tmp_path / "run").report(tmp_path / "first.pdf")
    code = "import matplotlib, nestreport as nr; matplotlib.rc('lines', lw=9); "
    program(sys.executable, "-c", code + "nr.load('run').report('second.pdf')", folder=tmp_path)
    assert first.read_bytes() == (tmp_path / "second.pdf").read_bytes()


@pytest.mark.parametrize("make", studies.STRESS)
def test_large_and_awkward_studies_stay_on_the_page(make, tmp_path):
    run = make()
    path = report.write_report(run, tmp_path / "r.pdf", template="model_risk")
    pages = PdfReader(path).pages
    assert len(pages) < 30
    assert all(line in pages[0].extract_text() for line in headline(run.record))
    assert words_outside(path, 69) == []
    assert 150 <= len(report.methods(run).split()) <= 300


@pytest.mark.parametrize(
    ("engine", "template"),
    [
        ("pdflatex", "paper"),
        ("pdflatex", "model_risk"),
        ("xelatex", "paper"),
        ("lualatex", "clinical"),
    ],
)
def test_latex_compiles(engine, template, tmp_path):
    report.write_report(ORDINARY[template](), tmp_path / "r.tex", template=template)
    for _ in range(3):  # as the source's first lines say
        log = program(
            engine,
            "-interaction=nonstopmode",
            "-halt-on-error",
            "-no-shell-escape",
            "r.tex",
            folder=tmp_path,
        )
    assert "undefined references" not in log
    assert "Label(s) may have changed" not in log  # the contents would list stale pages
    assert "Missing character" not in (tmp_path / "r.log").read_text(errors="replace")
    assert words_outside(tmp_path / "r.pdf", 66) == []
    if template == "paper":
        text = " ".join(program("pdftotext", tmp_path / "r.pdf", "-").split())
        assert all(name in text for name in studies.AWKWARD)
        assert ("[U+041C]" if engine == "pdflatex" else "Москва") in text


def test_libreoffice_opens_the_word_file(tmp_path):
    run = studies.awkward()
    report.write_report(run, tmp_path / "r.docx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    program("soffice", profile, "--headless", "--convert-to", "pdf", "r.docx", folder=tmp_path)
    text = studies.pdf_text(tmp_path / "r.pdf")
    assert all(line in text for line in [*headline(run.record), *studies.AWKWARD])
    assert words_outside(tmp_path / "r.pdf", 64) == []


@pytest.mark.parametrize("template", ORDINARY)
def test_a_browser_shows_no_overflow_and_makes_no_request(template, tmp_path):
    from playwright.sync_api import sync_playwright

    address = report.write_report(
        ORDINARY[template](), tmp_path / "r.html", template=template
    ).as_uri()
    chromium = shutil.which("chromium")
    assert chromium
    with sync_playwright() as playwright:
        page, seen = playwright.chromium.launch(executable_path=chromium).new_page(), []
        page.on("request", lambda request: seen.append(request.url))
        page.on("console", lambda message: seen.append(message.text))  # such as a blocked request
        page.goto(address)
        for width in (1280, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            cells = "[...document.querySelectorAll('td, th')]"
            assert (
                page.evaluate(
                    f"{cells}.filter(c => c.scrollWidth > c.clientWidth + 1).map(c => c.innerText)"
                )
                == []
            )
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert [url for url in seen if not url.startswith("data:")] == [address]

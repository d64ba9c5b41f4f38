"""One self-contained HTML page, which is also the source of the PDF."""

import re
from base64 import b64encode
from urllib.parse import quote

from markupsafe import Markup, escape

from nestreport.report.blocks import Report
from nestreport.report.charts import draw, saved
from nestreport.report.charts.style import equation
from nestreport.report.source import Source
from nestreport.report.text import RIGHT_TO_LEFT, Text, spans
from nestreport.report.writers.rendering import render

TAGS = {
    "plain": "{}",
    "code": "<code>{}</code>",
    "strong": "<strong>{}</strong>",
    "break": "{}<br>",
}


def _svg(content: bytes) -> Markup:
    """As a data URI, less the DTD's address and the digits past a hundredth of a point."""

    def shortened(path: re.Match[str]) -> str:
        return " ".join(re.sub(r"(\.\d\d)\d+", r"\1", path[0]).split())

    svg = re.sub(r'<path d="[^"]*"', shortened, "<svg" + content.decode().partition("<svg")[2])
    svg = svg.replace("'STIXGeneral'", "STIXGeneral, 'Times New Roman', serif")  # for browsers
    return Markup("data:image/svg+xml," + quote(svg, safe=" /:;=,()"))


def _marked_up(text: str) -> str:
    """The body font has only some of the raised digits, and a mixture looks ragged."""
    even = re.sub("[⁻⁰¹²³⁴-⁹]{2,}", r'<span class="power">\g<0></span>', str(escape(text)))
    return RIGHT_TO_LEFT.sub(r"<bdi>\g<0></bdi>", even)


def html(report: Report, source: Source) -> str:
    def inline(text: Text) -> Markup:
        return Markup().join(
            Markup('<a href="#{}">{}</a>').format(span.text, report.words(span))
            if span.kind == "ref"
            else Markup(TAGS[span.kind].format(_marked_up(span.text)))
            for span in spans(text)
        )

    logo = source.template.logo
    images = {one.name: _svg(saved(draw(source, one), "svg")) for one in report.figures}
    equations = {
        one.tex: _svg(saved(drawn, "svg", outlines=True))
        for one in report.equations
        if (drawn := equation(one.tex))
    }
    values = {
        "generator": "; added: ".join(["nestreport", *source.additions()]),
        "images": images,
        "equations": equations,
        "logo": logo and f"data:image/png;base64,{b64encode(logo).decode()}",
    }
    filters = {"inline": inline, "plain": report.plain}
    return render("report.html.j2", report, source, filters, values, autoescape=True)

"""The HTML page as PDF/A-3a, with the public record embedded."""

import json
import re
import warnings
from contextlib import redirect_stderr, redirect_stdout
from datetime import datetime
from importlib.metadata import version
from io import StringIO
from pathlib import Path
from typing import Any
from urllib.parse import quote

import matplotlib

from nestreport.errors import NoPangoError, ReportError, listing
from nestreport.record.loading import RECORD
from nestreport.record.public import public_record
from nestreport.record.rendering import READS_UNUSED_COLUMNS, RENDERING, Rendering
from nestreport.report.source import Source
from nestreport.report.template import BUILT_IN, SUPERSEDED, load_template

# matplotlib ships these, so every installation sets the same type.
FONTS = [
    ("STIXGeneral", "normal", "normal", "STIXGeneral.ttf"),
    ("STIXGeneral", "bold", "normal", "STIXGeneralBol.ttf"),
    ("STIXGeneral", "normal", "italic", "STIXGeneralItalic.ttf"),
    ("STIXGeneral", "bold", "italic", "STIXGeneralBolIta.ttf"),
    ("DejaVu Sans Mono", "normal", "normal", "DejaVuSansMono.ttf"),
    ("DejaVu Serif", "normal", "normal", "DejaVuSerif.ttf"),
]
NO_CLOCK = datetime(2000, 1, 1)  # so that the same record gives the same bytes
_DESCRIPTIONS = {
    RECORD: "The study and its aggregate results",
    RENDERING: "What else is needed to set these pages again",
}


def _weasyprint() -> Any:
    try:
        with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
            import weasyprint
    except OSError:
        raise NoPangoError(
            "A PDF needs the Pango library, which was not found. Install it with "
            "`sudo apt-get install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0` (Debian, "
            "Ubuntu), `brew install pango` (macOS) or `conda install -c conda-forge pango`. "
            "HTML, Word and LaTeX reports do not need it."
        ) from None
    return weasyprint


def typesetters() -> dict[str, str]:
    """The versions on which the pages' words and line breaks depend."""
    _weasyprint()
    from weasyprint.text.ffi import pango

    libraries = {name: version(name) for name in ("nestreport", "matplotlib", "weasyprint")}
    return libraries | {"pango": str(pango.pango_version())}


def embedded(source: Source) -> dict[str, str]:
    """The files that a PDF carries, by name."""
    record, template = source.record, source.template
    built_in = (name for name in (*BUILT_IN, SUPERSEDED) if load_template(name) == template)
    rendering = Rendering(
        template=None if template.folder else next(built_in),
        document=source.document.model_dump(mode="json"),
        assessments=source.assessments,
        notes=record.data.notes[:8],
        checks=[one for one in record.checks if one.code == READS_UNUSED_COLUMNS],
        typeset_by=typesetters(),
    )
    public = json.dumps(public_record(source.complete), allow_nan=False)
    return {RECORD: public, RENDERING: rendering.model_dump_json()}


def _font_faces() -> str:
    folder = Path(matplotlib.get_data_path(), "fonts", "ttf")
    return "".join(
        f'@font-face {{ font-family: "{family}"; font-weight: {weight}; font-style: {style}; '
        f'src: url("{(folder / file).as_uri()}") }}'
        for family, weight, style, file in FONTS
    )


def _with_loose_spaces(page: str) -> str:
    """Part text from the space that follows it, before a link, code or bold words.

    Where the text fills a line but for that space, WeasyPrint breaks it after its first word.
    """
    return re.sub(r"(?<=[^\s>]) (?=<(?:a|code|strong)[ >])", "<span> </span>", page)


def pdf(page: str, files: dict[str, str]) -> bytes:
    page = _with_loose_spaces(page)
    content, fontless = _typeset(page, files)
    if not fontless:
        return content
    # PDF/A forbids the empty box that would stand for such a letter.
    warnings.warn(
        f"No installed font has {listing(fontless)}, so the PDF gives code points instead. "
        "Install a font for that script, such as one of the Noto family.",
        stacklevel=1,
    )
    for letter in fontless:
        stand_in = f"[U+{ord(letter):04X}]"
        page = page.replace(letter, stand_in).replace(quote(letter), quote(stand_in))
    return _typeset(page, files)[0]


def _typeset(page: str, files: dict[str, str]) -> tuple[bytes, list[str]]:
    """The PDF, and the letters that no font has."""
    weasyprint = _weasyprint()
    from weasyprint.text.fonts import FontConfiguration
    from weasyprint.urls import FatalURLFetchingError, URLFetcher

    fonts = FontConfiguration()
    faces = weasyprint.CSS(
        string=_font_faces(), font_config=fonts, url_fetcher=URLFetcher(allowed_protocols={"file"})
    )
    dates = {"created": NO_CLOCK, "modified": NO_CLOCK}
    attachments = [
        weasyprint.Attachment(
            string=text, name=name, description=_DESCRIPTIONS[name], relationship="Data", **dates
        )
        for name, text in files.items()
    ]
    nothing_outside = URLFetcher(allowed_protocols={"data"}, fail_on_errors=True)
    options = {"stylesheets": [faces], "attachments": attachments, "pdf_variant": "pdf/a-3a"}
    try:
        document = weasyprint.HTML(string=page, url_fetcher=nothing_outside).render(
            fonts, **options
        )
        is_shown = any("table-protocol" in one.anchors for one in document.pages)
        if 'id="table-protocol"' in page and not is_shown:
            raise ReportError("The template's style hides the statement of the protocol. Show it.")
        content = document.write_pdf(**options)
    except FatalURLFetchingError as error:
        raise ReportError(
            f"{error}: a report reads no file or address. Embed it in the template as a data: URI."
        ) from None
    return content, sorted({chr(one) for font in document.fonts.values() for one in font.missing})

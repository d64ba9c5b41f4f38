"""Thin writers: each turns the same document into one format."""

from pathlib import Path

from nestreport.collector import collector_paused
from nestreport.errors import RecordError, ReportError, listing
from nestreport.record.files import replacing
from nestreport.report.blocks import Report
from nestreport.report.source import Source
from nestreport.report.writers.html import html
from nestreport.report.writers.latex import latex
from nestreport.report.writers.pdf import pdf

SUFFIXES = (".html", ".pdf", ".docx", ".tex")


@collector_paused()  # collecting would cost a fifth of the time of layout
def write(report: Report, source: Source, paths: list[Path]) -> None:
    for path in paths:
        if path.suffix.lower() not in SUFFIXES:
            raise ReportError(
                f"`{path.name}` does not end in a report format. Choose from {listing(SUFFIXES)}."
            )
    page = ""
    for path in paths:
        match path.suffix.lower():
            case ".tex":
                for name, content in latex(report, source, path).items():
                    _replace(path.parent / name, content)
            case ".docx":
                from nestreport.report.writers.word import docx

                _replace(path, docx(report, source))
            case suffix:
                page = page or html(report, source)
                _replace(path, pdf(page, source.complete) if suffix == ".pdf" else page.encode())


def _replace(path: Path, content: bytes) -> None:
    """A failed write leaves any earlier file as it was."""
    try:
        with replacing(path) as partial:
            path.parent.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(content)
    except RecordError as error:
        raise ReportError(str(error)) from None

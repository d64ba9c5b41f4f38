"""Thin writers: each turns the same document into one format."""

import warnings
from pathlib import Path

from nestreport.errors import RecordError, ReportError, listing
from nestreport.record.files import replacing, set_aside
from nestreport.report.blocks import Report
from nestreport.report.source import Source
from nestreport.report.writers.html import html
from nestreport.report.writers.latex import latex
from nestreport.report.writers.origin import is_a_report, is_edited
from nestreport.report.writers.pdf import embedded, pdf

SUFFIXES = (".html", ".pdf", ".docx", ".tex")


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
                files = latex(report, source, path)
            case ".docx":
                from nestreport.report.writers.word import docx

                files = {path.name: docx(report, source)}
            case suffix:
                page = page or html(report, source)
                files = {
                    path.name: pdf(page, embedded(source)) if suffix == ".pdf" else page.encode()
                }
        ours = path.is_file() and is_a_report(path)
        for name, content in files.items():
            edited = ours and name == path.name and is_edited(path)
            _replace(path.parent / name, content, ours=ours and not edited)


def _replace(path: Path, content: bytes, *, ours: bool) -> None:
    """A failed write leaves any earlier file as it was, and one that is not ours is kept."""
    try:
        with replacing(path) as partial:
            path.parent.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(content)
            if not ours and path.is_file() and path.read_bytes() not in (b"", content):
                kept = set_aside(path)
                why = "was edited, or was no report of ours"
                warnings.warn(f"{path} {why}. It is kept as {kept}.", stacklevel=1)
    except RecordError as error:
        raise ReportError(str(error)) from None

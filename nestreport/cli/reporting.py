"""Rendering a saved run."""

import logging
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated
from zipfile import BadZipFile, ZipFile

import typer

from nestreport.cli.options import RunFolder, Template, complain, refuse_to_replace, table_in
from nestreport.errors import NoPangoError, listing


def report(
    folder: RunFolder,
    to: Annotated[Path, typer.Option(metavar="FILE", help="Ends in .pdf, .html, .docx or .tex.")],
    template: Template = None,
    document: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A TOML file whose [document] table updates the study's."
        ),
    ] = None,
) -> None:
    """Render a saved run, without the data and without refitting."""
    from nestreport.result import load

    statements = table_in(document, "document")
    result = load(folder)
    refuse_to_replace(to, ours=_is_a_report(to), what="report")
    print(f"Wrote {result.report(to, template=template, document=statements)}")


def check_template(template: str | None) -> None:
    """Refuse a bad one before any work is done."""
    if template:
        from nestreport.report.template import load_template

        load_template(template)


def write_folder_reports(folder: Path, template: str | None) -> None:
    """They are made from what the folder holds, while no other run can write to it."""
    from nestreport.record.folder import REPORTS, hold
    from nestreport.record.loading import load_summary
    from nestreport.report import write_reports

    html, pdf = (folder / name for name in REPORTS)
    with hold(folder):
        try:
            written = write_reports(load_summary(folder), [html, pdf], template=template)
        except NoPangoError as error:
            pdf.unlink(missing_ok=True)  # it would no longer match the page beside it
            written = [html]
            complain("warning", f"{error} Then run `nestreport report {folder} --to {pdf}`.")
    for path in written:
        print(f"Wrote {path}")


def refresh_folder_reports(folder: Path, template: str | None) -> None:
    """Render the folder's reports again, unless that would lose what the author added to them."""
    from nestreport.record.folder import REPORTS

    reports = [folder / name for name in REPORTS if (folder / name).exists()]
    added = {
        what
        for path in reports
        for what in re.findall(r"added: (template|statements)", _generator(path))
    }
    if lost := sorted(added - ({"template"} if template else set())):
        options = [{"statements": "--document", "template": "--template"}[what] for what in lost]
        complain(
            "warning",
            f"The reports in {folder} lack this assessment. They were left as they are, since the "
            f"record does not hold their {listing(lost)}. Render them again with `nestreport "
            f"report` and {listing(options)}.",
        )
    elif reports:
        write_folder_reports(folder, template)


def _is_a_report(path: Path) -> bool:
    """Word and LaTeX reports are known by the run's id in their footer."""
    footer = rb"Run [0-9a-f]{12}\b"
    with suppress(OSError, BadZipFile):
        match path.suffix.lower():
            case ".docx":
                with ZipFile(path) as file:
                    names = (name for name in file.namelist() if name.startswith("word/footer"))
                    return any(re.search(footer, file.read(name)) for name in names)
            case ".tex":
                return bool(re.search(footer, path.read_bytes()))
            case ".html" | ".pdf":
                return _generator(path).startswith("nestreport")
    return False


def _generator(path: Path) -> str:
    """A report's own note of what made it."""
    from pypdf import PdfReader

    if path.suffix.lower() == ".html":
        found = re.search(r'<meta name="generator" content="(.*?)"', path.read_text("latin-1"))
        return found[1] if found else ""
    logging.getLogger("pypdf").addHandler(logging.NullHandler())
    try:
        return str(getattr(PdfReader(path).metadata, "creator", ""))
    except Exception:  # pypdf has errors of many kinds for a damaged file, which holds nothing
        return ""

"""Rendering a saved run."""

from pathlib import Path
from typing import Annotated

import typer

from nestreport.cli.options import RunFolder, Template, complain, table_in
from nestreport.errors import NoPangoError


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
    print(f"Wrote {load(folder).report(to, template=template, document=statements)}")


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

"""Rendering a saved run."""

import re
from pathlib import Path
from typing import Annotated

import typer

from nestreport.cli.options import (
    RunFolder,
    Template,
    complain,
    quoted,
    refuse_to_replace,
    table_in,
)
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
    from nestreport.report.writers.origin import is_a_report
    from nestreport.result import load

    statements = table_in(document, "document")
    result = load(folder)
    refuse_to_replace(to, ours=is_a_report(to), what="report")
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
            again = f"nestreport report {quoted(folder)} --to {quoted(pdf)}"
            complain("warning", f"{error} Then run `{again}`.")
    for path in written:
        print(f"Wrote {path}")


def refresh_folder_reports(folder: Path, template: str | None) -> None:
    """Render the folder's reports again, unless that would lose what the author added to them."""
    from nestreport.record.folder import REPORTS
    from nestreport.report.writers.origin import generator

    reports = [folder / name for name in REPORTS if (folder / name).exists()]
    added = {
        what
        for path in reports
        for what in re.findall(r"added: (template|statements)", generator(path))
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

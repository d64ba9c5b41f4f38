"""The commands. Each imports what it needs when it runs, so that help comes at once."""

import sys
import warnings
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from nestreport import __version__
from nestreport.errors import NestreportError

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

StudyFile = Annotated[Path, typer.Argument(metavar="STUDY", help="A study file, in TOML.")]
RunFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `run` wrote.")]
OtherData = Annotated[
    Path | None,
    typer.Option("--data", metavar="FILE", help="Use this file in place of the study's `data`."),
]
Template = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="paper, clinical, model_risk, or a folder of your own."),
]


def _show_version(asked: bool) -> None:
    if asked:
        print(f"nestreport {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_show_version, is_eager=True, help="Show the version and exit."
        ),
    ] = False,
) -> None:
    """Nested cross-validation from R-style formulas, with a methods report of what ran.

    Start with `nestreport init DATA --response COLUMN`, or with `nestreport example`.

    Exit status: 0 done; 1 a verification or audit failed; 2 bad study or data; 3 could not verify.
    """


@app.command()
def plan(study: StudyFile, data: OtherData = None) -> None:
    """Show the folds and the number of fits, without fitting."""
    from nestreport.study import Study

    print(Study.from_toml(study).plan(data))


@app.command()
def run(
    study: StudyFile,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for the record and reports.")
    ],
    data: OtherData = None,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", help="Processes to use; -1 is one a core.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Fit on this Dask cluster.")
    ] = None,
    template: Template = None,
    no_report: Annotated[bool, typer.Option("--no-report", help="Write only the record.")] = False,
) -> None:
    """Run a study, and write its record, report.html and report.pdf."""
    from nestreport.evaluation.parallel import cluster
    from nestreport.study import Study

    with cluster(scheduler) if scheduler else nullcontext():
        result = Study.from_toml(study).run(data, jobs=jobs)
    result.save(out)
    print(result)
    for check in result.record.checks:
        if check.status == "warning":
            print(f"warning [{check.code}]: {check.evidence} {check.remedy or ''}", file=sys.stderr)
    if not no_report:
        for name in ("report.html", "report.pdf"):
            print(f"Wrote {result.report(out / name, template=template)}")


@app.command()
def report(
    folder: RunFolder,
    to: Annotated[Path, typer.Option(metavar="FILE", help="Ends in .pdf, .html, .docx or .tex.")],
    template: Template = None,
) -> None:
    """Render a saved run, without the data and without refitting."""
    from nestreport.result import load

    print(f"Wrote {load(folder).report(to, template=template)}")


def main() -> None:
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    try:
        app()
    except NestreportError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)

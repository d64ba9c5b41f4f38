"""The commands that take a study file."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

import typer

from nestreport.cli.options import (
    AllowImport,
    Jobs,
    NoReport,
    OtherData,
    StudyFile,
    Template,
    allowing,
    complain,
)
from nestreport.cli.reporting import check_template, write_folder_reports

if TYPE_CHECKING:
    from nestreport.study import Study


def plan(study: StudyFile, data: OtherData = None, allow_import: AllowImport = None) -> None:
    """Show the folds and the number of fits, without fitting."""
    from nestreport.study import Study

    with allowing(allow_import):
        print(Study.from_toml(study).plan(data))


def run(
    study: StudyFile,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for the record and reports.")
    ],
    data: OtherData = None,
    jobs: Jobs = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Fit on this Dask cluster.")
    ] = None,
    template: Template = None,
    no_report: NoReport = False,
    audit: Annotated[
        bool, typer.Option("--audit", help="Also test for leakage, and report the outcome.")
    ] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace another run in DIR; other files stay.")
    ] = False,
    allow_import: AllowImport = None,
) -> None:
    """Run a study, and write its record, report.html and report.pdf.

    If a run is stopped, the same command resumes it.
    """
    from nestreport.evaluation.parallel import cluster
    from nestreport.study import Study

    check_template(template)
    declared = _with_template(Study.from_toml(study), template)
    with allowing(allow_import), cluster(scheduler) if scheduler else nullcontext():
        result = declared.run(data, jobs=jobs, out=out, overwrite=overwrite, audit=audit)
    record = result.record
    print(result)
    for evidence in filter(None, [record.lock, record.audit]):
        print(f"\n{evidence}")
    for check in record.checks:
        if check.status == "warning":
            complain(f"warning [{check.code}]", f"{check.evidence} {check.remedy or ''}")
    print(f"\nWrote the record in {out}")
    if not no_report:
        write_folder_reports(out, template)
    if record.audit and not record.audit.passed:
        raise typer.Exit(1)


def _with_template(study: "Study", template: str | None) -> "Study":
    """Record a built-in template, so that later reports of the run use it too."""
    from nestreport.spec.document import TemplateName

    if template not in get_args(TemplateName):
        return study
    document = study.document.model_copy(update={"template": template})
    return study.model_copy(update={"document": document})


def audit(
    study: StudyFile,
    data: OtherData = None,
    folds: Annotated[int, typer.Option(metavar="N", help="Outer folds to sample.")] = 3,
    jobs: Jobs = None,
    allow_import: AllowImport = None,
) -> None:
    """Test a study for leakage. No choice or prediction may move when held-out rows change."""
    from nestreport.study import Study

    with allowing(allow_import):
        found = Study.from_toml(study).audit(data, folds=folds, jobs=jobs)
    print(found)
    raise typer.Exit(0 if found.passed else 1)


def lock(study: StudyFile, data: OtherData = None, allow_import: AllowImport = None) -> None:
    """Freeze the plan before any result is seen. Reports then list departures from it."""
    from nestreport.study import Study
    from nestreport.verify.lock import Lock

    files = Lock(study)
    with allowing(allow_import):
        fingerprint = files.write(Study.from_toml(study)._plan(data))
    print(f"Locked the plan in {files.path}. Later runs are logged in {files.log}.")
    print("A local lock cannot prove when it was written. To date it, register its fingerprint:")
    print(fingerprint)

"""The commands that check a finished run, or use its final model."""

from pathlib import Path
from typing import Annotated

import typer

from nestreport.cli.options import (
    AllowImport,
    Jobs,
    NoReport,
    ReadFile,
    RunFolder,
    Template,
    allowing,
    complain,
    refuse_to_replace,
    table_in,
)
from nestreport.cli.reporting import check_template, refresh_folder_reports
from nestreport.errors import RecordError

_EXIT_STATUS = {"verified": 0, "mismatch": 1, "could not verify": 3}

History = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Earlier rows, for a model that looks back.")
]
DevelopmentData = Annotated[
    Path | None,
    typer.Option("--data", metavar="FILE", help="The run's data, to refit a scikit-learn model."),
]


def verify(
    source: Annotated[Path, typer.Argument(metavar="DIR|PDF", help="A run folder, or its report.")],
    data: Annotated[Path | None, typer.Option(metavar="FILE", help="The run's data.")] = None,
    assessed: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="An assessment's data, to check it too."),
    ] = None,
    history: History = None,
    read: ReadFile = None,
    template: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The organisation's template that set a PDF.")
    ] = None,
    tolerance: Annotated[float, typer.Option(metavar="X", help="Relative, for numbers.")] = 1e-6,
    jobs: Jobs = None,
    allow_import: AllowImport = None,
) -> None:
    """Rerun a recorded study, and name any difference.

    Without --data, a folder's figures are worked out again from its stored predictions.
    """
    from nestreport.verify import rerun

    options = table_in(read, "read")
    with allowing(allow_import):
        found = rerun.verify(
            source,
            data,
            assessed=assessed,
            history=history,
            read=options,
            template=template,
            tolerance=tolerance,
            jobs=jobs,
        )
    print(found)
    raise typer.Exit(_EXIT_STATUS[found.status])


def predict(
    folder: RunFolder,
    new_data: Annotated[Path, typer.Argument(metavar="NEW_DATA", help="The rows to predict.")],
    to: Annotated[Path, typer.Option(metavar="FILE", help="The CSV file to write.")],
    history: History = None,
    intervals: Annotated[
        bool, typer.Option("--intervals", help="Add the study's prediction limits.")
    ] = False,
    update: Annotated[
        bool, typer.Option("--update", help="Move ARIMA's or ETS's origin to the history's end.")
    ] = False,
    data: DevelopmentData = None,
    read: ReadFile = None,
    allow_import: AllowImport = None,
) -> None:
    """Predict new rows with a run's final model."""
    import pandas as pd

    from nestreport.record.files import opens_with, replacing, writing
    from nestreport.record.folder import RUN_FILES
    from nestreport.record.tables import write_table
    from nestreport.result import load

    if to.suffix.lower() != ".csv":
        raise RecordError(f"Predictions are written as CSV, so end `{to.name}` in .csv.")
    inputs = [new_data, history, data, *(folder / name for name in RUN_FILES)]
    if to.exists() and any(file and file.exists() and to.samefile(file) for file in inputs):
        raise RecordError(f"{to} is an input, or part of the record. Name another file.")
    refuse_to_replace(to, ours=opens_with(to, rb'row,"?predicted'), what="table of predictions")
    with allowing(allow_import):
        predicted = load(folder, data=data).predict(
            new_data,
            history=history,
            read=table_in(read, "read"),
            intervals=intervals,
            update=update,
        )
    table = pd.DataFrame(
        predicted if isinstance(predicted, pd.DataFrame) else {"predicted": predicted}
    )
    with writing(to):
        to.parent.mkdir(parents=True, exist_ok=True)
    with replacing(to) as partial:
        write_table(table.reset_index(names="row"), partial)
    print(f"Wrote {to}")


def assess(
    folder: RunFolder,
    test_data: Annotated[
        Path, typer.Argument(metavar="DATA", help="A reserved or external test set.")
    ],
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Also give each value its own figures.")
    ] = None,
    history: History = None,
    data: DevelopmentData = None,
    read: ReadFile = None,
    template: Template = None,
    no_report: NoReport = False,
    allow_import: AllowImport = None,
) -> None:
    """Score a run's final model and benchmarks on other data.

    Data without the response get stability alone. The result is filed in the folder,
    whose reports are rendered again.
    """
    from nestreport.result import load

    check_template(template)
    with allowing(allow_import):
        result = load(folder, data=data)
        found = result.assess(test_data, by=by, history=history, read=table_in(read, "read"))
    print(found)
    for check in found.record.checks:
        if check.status == "warning" and check.evidence not in found.warnings:  # those are out
            complain(f"warning [{check.code}]", f"{check.evidence} {check.remedy}")
    if not no_report:
        refresh_folder_reports(folder, template)

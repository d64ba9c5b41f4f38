"""Record → document → formats. A report reads only the record and the assessments beside it."""

import os
from collections.abc import Iterable, Mapping
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from nestreport.collector import collector_paused
from nestreport.errors import ReportError, StudyError, listing, suggestion
from nestreport.record.public import printable, printable_assessments
from nestreport.record.schema import Run
from nestreport.report.blocks import Report
from nestreport.report.build import build, build_assessment
from nestreport.report.context import context, wording
from nestreport.report.manuscript import Methods, methods_of
from nestreport.report.overrides import for_format
from nestreport.report.source import Source
from nestreport.report.template import Part, blank, load_template
from nestreport.report.text import Span
from nestreport.spec.document import Document
from nestreport.spec.paths import user_path

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

__all__ = [
    "Methods",
    "figure",
    "figure_names",
    "methods",
    "tables",
    "write_report",
    "write_reports",
]

FilePath = str | os.PathLike[str]


@collector_paused()  # collecting would cost a fifth of the time of layout
def write_reports(
    run: Run,
    paths: Iterable[FilePath],
    *,
    template: FilePath | None = None,
    document: Mapping[str, Any] | None = None,
) -> list[Path]:
    """Write one report to several files, in order; each suffix picks a format."""
    from nestreport.report.writers import write

    statements = _statements(run, document)
    chosen = load_template(template or statements.template or "paper")
    assessments = printable_assessments(run.assessments, run.record)
    source = Source(printable(run.record), run.record, assessments, statements, chosen)
    files = [user_path(path) for path in paths]
    report = build(source)
    adapted = [(for_format(report, source, file), file) for file in files]
    for one, pairs in groupby(adapted, key=lambda pair: pair[0]):
        write(one, source, [file for _, file in pairs])
    return files


def write_report(
    run: Run,
    path: FilePath,
    *,
    template: FilePath | None = None,
    document: Mapping[str, Any] | None = None,
) -> Path:
    """Write the report as .html, .pdf, .docx or .tex.

    `template` is "paper", "clinical", "model_risk" or an organisation's folder. `document` adds to
    or replaces the study's statements.
    """
    return write_reports(run, [path], template=template, document=document)[0]


def methods(run: Run) -> Methods:
    """The methods paragraph, with the results paragraph and the references as attributes."""
    with wording(source := _whole(run)):
        return methods_of(context(source, []))


def tables(run: Run) -> "dict[str, pd.DataFrame]":
    """Every table that applies to the run, whole, unrounded and with small groups included."""
    return _frames(build(_whole(run), raw_names=True))


def assessment_tables(run: Run) -> "dict[str, pd.DataFrame]":
    return _frames(build_assessment(_whole(run), raw_names=True))


def _frames(report: Report) -> "dict[str, pd.DataFrame]":
    import pandas as pd

    def plain(value: Any) -> Any:
        return report.plain(value) if isinstance(value, list | Span) else value

    return {
        table.name: pd.DataFrame(
            {
                column.key: pd.Series(
                    [plain(value) for value in column.values],
                    dtype=float if all(value is None for value in column.values) else None,
                )
                for column in table.all_columns
                if column.key
            }
        )
        for table in report.tables
    }


def figure_names(run: Run) -> list[str]:
    """The figures that apply to the run."""
    return [one.name for one in everything(run).figures]


def figure(run: Run, name: str) -> "Figure":
    """A new matplotlib figure, with small groups included, to restyle or to `savefig`."""
    from nestreport.report.charts import draw

    found = {one.name: one for one in everything(run).figures}
    if name not in (names := list(found)):
        raise ReportError(
            f"This run has no figure `{name}`.{suggestion(name, names)} "
            f"It has {listing(names, 20)}."
        )
    return draw(_whole(run), found[name])


def figures(run: Run) -> "dict[str, Figure]":
    from nestreport.report.charts import draw

    source = _whole(run)
    return {one.name: draw(source, one) for one in everything(run).figures}


def assessment_figures(run: Run) -> "dict[str, Figure]":
    from nestreport.report.charts import draw

    source = _whole(run)
    return {one.name: draw(source.assessed(), one) for one in build_assessment(source).figures}


def _statements(run: Run, changes: Mapping[str, Any] | None) -> Document:
    recorded = run.record.study.get("document", {})
    try:
        merged = Document.from_mapping({**recorded, **(changes or {})})
        return merged.model_copy(update={"labels": recorded.get("labels", {}) | merged.labels})
    except StudyError as error:
        raise ReportError(str(error)) from None


def _whole(run: Run, changes: Mapping[str, Any] | None = None) -> Source:
    stated = _statements(run, changes)
    document = Document(labels=stated.labels, row=stated.row, rows=stated.rows)
    template = blank()._replace(parts=frozenset(get_args(Part)) - {"control", "sign_off"})
    return Source(run.record, run.record, run.assessments, document, template)


def everything(run: Run, document: Mapping[str, Any] | None = None) -> Report:
    """The document with every part that applies."""
    return build(_whole(run, document))

"""Verifying a run folder or a report's PDF."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any, get_args

import numpy as np

from nestreport.errors import (
    DataError,
    FitError,
    MissingCodeError,
    RecordError,
    StudyError,
    counted,
    listing,
)
from nestreport.evaluation.progress import progress_bar
from nestreport.evaluation.run import evaluate
from nestreport.planning.identity import versions
from nestreport.planning.plan import Plan, make_plan
from nestreport.planning.prepare import prepare
from nestreport.record.assessment import latest
from nestreport.record.files import digest
from nestreport.record.identity import run_id
from nestreport.record.loading import (
    CHECKSUM,
    RECORD,
    altered_files,
    assessment_files,
    is_edited,
    load_unchecked,
)
from nestreport.record.schema import Record, Run
from nestreport.recording.record import record_run
from nestreport.reuse.finals import Finals
from nestreport.spec.metric import Metric
from nestreport.spec.paths import user_path
from nestreport.spec.read import ReadOptions
from nestreport.spec.study import StudySpec
from nestreport.threads import one_blas_thread
from nestreport.verify.assessments import compare_assessments
from nestreport.verify.audit import audit_plan
from nestreport.verify.comparison import STAGE_OF_FILE, Comparison
from nestreport.verify.corrections import CORRECTIONS
from nestreport.verify.pdf import Pdf, read_pdf
from nestreport.verify.recorded import (
    coding_doubt,
    read_recorded,
    recorded_study,
    require_code,
    require_extensions,
    require_same_values,
    version_changes,
)
from nestreport.verify.stored import recomputed
from nestreport.verify.verdict import MismatchError, Stage, UndecidedError, Verification


def verify(
    source: str | PathLike[str],
    data: Any = None,
    *,
    assessed: Any = None,
    history: Any = None,
    study: StudySpec | None = None,
    read: Mapping[str, Any] | None = None,
    template: str | PathLike[str] | None = None,
    tolerance: float = 1e-6,
    jobs: int | None = None,
) -> Verification:
    """Rerun the study in a run folder or a report's PDF, and compare the results.

    Args:
        source: The folder or the PDF. For short, an assessment's own file, with its data as `data`.
        data: A DataFrame or a file. Without it, a folder's figures are worked out again from its
            stored predictions.
        assessed: The data of an assessment, or a list of several.
        history: Any history that the assessment had.
        study: Supplies the author's own code, if the run used any.
        read: Replaces the recorded options for reading the data.
        template: The organisation's folder, if a PDF was set with one.
        tolerance: The relative difference within which numbers agree.
        jobs: As for `Study.run`.

    Returns:
        A verdict that is true only if verified. `.status` is "verified", "mismatch" or "could not
        verify"; `.stage` and `.cause` name the first difference; `.compared` and `.not_compared`
        say what it covers.

    Examples:
        >>> data = pd.DataFrame({"x": range(40), "y": [2 * k + k % 3 for k in range(40)]})
        >>> nr.Study("y ~ x").run(data).save("filed")
        >>> nr.verify("filed", data).status, nr.verify("filed", data.assign(x=1)).stage
        ('verified', 'data')
    """
    if not 0 <= tolerance < 1:
        raise StudyError(f"The tolerance should be small, such as 1e-6, not {tolerance}.")
    options = None if read is None else ReadOptions.from_mapping(read)
    path, found = user_path(source), Verification(tolerance=tolerance)
    only = re.fullmatch(r"assessment-([0-9]+)\.json", path.name) if path.is_file() else None
    if only:
        path, data, assessed = path.parent, None, data
    sets = assessed if isinstance(assessed, list | tuple) else [assessed] * (assessed is not None)
    try:
        stored, pdf = _opened(path, found)
        require_extensions(stored.record)
        numbers = count(1) if pdf else assessment_files(path)
        filed = dict(zip(numbers, stored.assessments, strict=False))
        if only and not sets:
            raise UndecidedError("Give the data that were assessed, with --data FILE.")
        if pdf and data is None:
            raise UndecidedError("A PDF holds no predictions. Give the data, with --data FILE.")
        try:
            with _explained_by_corrections(stored.record, found):
                if data is None:
                    comparison, plan = _recompute(stored, study, found), None
                else:
                    comparison, plan = _rerun(stored, data, study, options, jobs, found)
                wanted = {k: one for k, one in filed.items() if not only or k == int(only[1])}
                agreed = sets and compare_assessments(
                    wanted,
                    _finals(comparison, study, plan),
                    sets,
                    history,
                    comparison.tolerance,
                    printed_in_full=latest(stored.assessments) + 1 if pdf else None,
                )
                found.compared += [f"every figure of assessment {k}" for k in agreed]
                if rest := [k for k in filed if k not in agreed]:
                    found.not_compared.append(f"assessment {listing(rest)} (give --assessed)")
                if pdf and not found.corrections:
                    from nestreport.verify.pages import compare_pages

                    compare_pages(
                        pdf, comparison.fresh.record, template, comparison.tolerance, found
                    )
        except UndecidedError as error:
            found.status, found.cause = "could not verify", f"{error} "
        if not pdf:
            _require_unaltered_tables(stored)
            if is_edited(path):  # within the tolerance, or in what was not worked out again
                cause = f"{RECORD} was edited after the run: it does not match {CHECKSUM}."
                raise MismatchError("reported figures", cause)
    except MismatchError as error:
        return replace(found, status="mismatch", stage=error.stage, cause=str(error))
    except (MissingCodeError, UndecidedError) as error:
        return replace(found, status="could not verify", cause=str(error))
    if faults := [f"{x.name}: {x.fault}" for x in CORRECTIONS if x.name in found.corrections]:
        found.status = "could not verify"
        found.cause += (
            f"The release that made this run had a fault, since corrected. {' '.join(faults)} Run "
            "the study again, and use its new report (see docs/upgrading.md)."
        )
    return found


@contextmanager
def _explained_by_corrections(record: Record, found: Verification) -> Iterator[None]:
    """A difference at or after a stage that a correction changes is no mismatch."""
    try:
        yield
    except (MismatchError, DataError) as error:
        stage, stages = getattr(error, "stage", "data"), get_args(Stage)
        reaching = [one for one in CORRECTIONS if one.since in stages[: stages.index(stage) + 1]]
        names = [one.name for one in reaching if record.first_format == 1 and one.applies(record)]
        if not names:
            raise
        found.corrections += names
        raise UndecidedError(error) from None


def _opened(path: Path, found: Verification) -> tuple[Run, Pdf | None]:
    if path.is_dir():
        run, pdf = load_unchecked(path), None
        found.not_compared.append("the report files in the folder")
    elif path.suffix.lower() == ".pdf":
        pdf = read_pdf(path)
        run = Run(pdf.record, {}, {}, pdf.rendering.assessments if pdf.rendering else [])
    elif not path.exists():
        raise RecordError(f"{path} does not exist. Give a run folder, or its report's PDF.")
    else:
        raise RecordError(f"{path} is neither a run folder nor a PDF. Give one of those.")
    record = run.record
    found.run_id, found.versions = record.run_id, version_changes(record, versions())
    found.not_compared += [
        "the title and the author's statements",
        "the data file's name, how it was read, and the versions that the record states",
    ]
    found.not_compared += ["the history of the lock"] * bool(record.lock)
    identity = digest(record.data.columns), run_id(record.study, record.data)
    if identity != (record.data.fingerprint, record.run_id):
        raise MismatchError(
            "record", "Its study, its data's hashes or its id was edited: they do not match."
        )
    return run, pdf


def _rerun(
    stored: Run,
    data: Any,
    code: StudySpec | None,
    options: ReadOptions | None,
    jobs: int | None,
    found: Verification,
) -> tuple[Comparison, Plan]:
    record, study = stored.record, recorded_study(stored.record, code)
    reading = read_recorded(record, study, data, options)
    require_same_values(stored, reading)
    found.compared.append(f"the data in {counted(len(record.data.columns), 'column')}")
    require_code(record.custom_code, code)
    doubt = coding_doubt(record, reading)
    try:
        plan = make_plan(prepare(study, reading))
        found.versions = version_changes(record, versions(plan))
        audit = audit_plan(plan, jobs) if record.audit else None
        with progress_bar() as progress:
            fresh = record_run(replace(evaluate(plan, jobs, progress=progress), audit=audit))
    except (StudyError, DataError, FitError) as error:
        raise UndecidedError(doubt or f"The study cannot be rerun here. {error}") from None
    comparison = Comparison(stored, fresh, found, "the rerun gives")
    try:
        comparison.everything()
    except MismatchError as error:
        if doubt:
            raise UndecidedError(doubt) from None
        raise MismatchError(error.stage, f"{error}{_processor_hint(plan, error.stage)}") from None
    return comparison, plan


def _processor_hint(plan: Plan, stage: Stage) -> str:
    names = [f"`{model.name}`" for model in plan.all_models if model.learner.varies_by_processor]
    if not names or stage in ("record", "data", "rows", "splits"):
        return ""
    return (
        f" The fits of {listing(names)} can differ slightly between processors. If the run was made"
        " on another, and this difference is small, see docs/reproducibility.md on --tolerance."
    )


def _finals(comparison: Comparison, code: StudySpec | None, plan: Plan | None) -> Finals:
    """The rerun's, if there was one, less what format 1 did not store."""
    stored, fresh = comparison.stored, comparison.fresh
    baseline = fresh.baseline if "baseline" in stored.record.hashes else {}
    record = stored.record
    if record.first_format > 1:  # a PDF's copy withholds levels and counts that an assessment reads
        record = record.model_copy(update={"characteristics": fresh.record.characteristics})
    run = Run(record, fresh.tables, fresh.model, [], baseline) if plan else stored
    return Finals(run, recorded_study(stored.record, code), (lambda: plan) if plan else None)


def _recompute(stored: Run, code: StudySpec | None, found: Verification) -> Comparison:
    _require_unaltered_tables(stored)
    study = recorded_study(stored.record, code)
    own = [one for one in [study.loss, *(study.metrics or [])] if isinstance(one, Metric)]
    require_code([f"the measure {one.name}" for one in own if one.function is None], None)
    found.compared.append("each stored table and its hash")
    try:
        with one_blas_thread(), np.errstate(all="ignore"):
            fresh = recomputed(stored, study)
    except (LookupError, ValueError, ArithmeticError):
        cause = "The record's folds, models or measures are not those of the stored predictions."
        raise MismatchError("reported figures", cause) from None
    comparison = Comparison(stored, Run(fresh, {}, {}), found, "the stored tables give")
    comparison.choices()
    comparison.figures()
    found.compared.append("the figures that follow from the stored predictions")
    found.not_compared.insert(0, "the data and the fits, since nothing was refitted (give --data)")
    return comparison


def _require_unaltered_tables(stored: Run) -> None:
    for name in altered_files(stored):
        cause = f"The values in {name} do not match their hash in {RECORD}: one was changed."
        raise MismatchError(STAGE_OF_FILE[name], cause)

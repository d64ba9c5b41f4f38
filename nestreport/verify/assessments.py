"""Filed assessments, made again from their data."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

from nestreport.errors import DataError, RecordError, listing
from nestreport.record.assessment import Assessment
from nestreport.record.public import printable_assessment
from nestreport.reuse.assess import Assessor
from nestreport.reuse.finals import Finals
from nestreport.verify.differences import ABSENT, NUMBER, Tolerance
from nestreport.verify.verdict import MismatchError, UndecidedError

_WORDED_IN_FORMAT_1 = ("warnings", "metrics.*.target", "metrics.*.reason")
_CHECKED_IN_FORMAT_1 = ("seen_rows", "seen_groups", "not_later", "rows_left_out")


def compare_assessments(
    filed: dict[int, Assessment],
    finals: Finals,
    sets: Sequence[Any],
    history: Any,
    tolerance: Tolerance,
    *,
    printed_in_full: int | None,
) -> list[int]:
    """Each set of data must be that of some assessment. Return the numbers of those that agree.

    `printed_in_full` is that assessment's number, if `filed` are as a PDF holds them.
    """
    try:
        predictor = finals.predictor()
    except RecordError as error:
        raise UndecidedError(error) from None
    agreed: list[int] = []
    for position, data in enumerate(sets, 1):
        before = len(agreed)
        for number, old in filed.items():
            own = finals if old.had_development_data else replace(finals, make_plan=None)
            past = history if old.had_history or old.format == 1 else None
            assessor = Assessor(own, replace(predictor, options=old.read), data, past, old.by)
            if _was_of(old, assessor):
                _compare(number, old, assessor, tolerance, printed_in_full)
                agreed.append(number)
        if len(agreed) == before:
            name = data if isinstance(data, str | PathLike) else f"set {position}"
            known = listing(dict.fromkeys(one.source for one in filed.values())) or "none"
            raise MismatchError(
                "assessments", f"No assessment was of the values in {name}. Those filed: {known}."
            )
    return sorted(set(agreed))


def _was_of(old: Assessment, assessor: Assessor) -> bool:
    key = "fingerprint" if old.format == 1 else "all_columns"
    try:
        return bool(assessor.hashes[key] == getattr(old, key))
    except DataError:  # they cannot be read as that assessment's were
        return False


def _compare(
    number: int, old: Assessment, assessor: Assessor, tolerance: Tolerance, in_full: int | None
) -> None:
    finals, stored = assessor.finals, assessor.predictor
    needs = {
        "its earlier rows (--history FILE)": old.had_history and assessor.history is None,
        "the development data (--data FILE)": not (stored.stored.fit is not None or stored.live_fit)
        or (old.had_development_data and not finals.make_plan),
    }
    if lacking := [what for what, is_lacking in needs.items() if is_lacking]:
        raise UndecidedError(f"Assessment {number} also needs {listing(lacking)}.")
    try:
        with warnings.catch_warnings(action="ignore"):
            new = assessor.assessment()
    except DataError as error:
        raise UndecidedError(f"Assessment {number} cannot be made again. {error}") from None
    if in_full:
        new = printable_assessment(new, finals.run.record, in_full=number == in_full)
    if is_old := old.format == finals.run.record.first_format == 1:
        _require_warnings(number, old, new)
    then, now = (one.model_dump(mode="json", exclude={"source", "format"}) for one in (old, new))
    stated = old.model_dump(mode="json", exclude_defaults=True)
    for one in tolerance.differences(then, now):
        # Whatever an assessment holds is compared, whichever format it claims.
        is_excused = one.found_in(stated) is ABSENT or one.is_within(_WORDED_IN_FORMAT_1)
        if not (is_old and is_excused):
            cause = f"In assessment {number}, {one.sentence('its data give')}"
            raise MismatchError("assessments", cause)


def _require_warnings(number: int, old: Assessment, new: Assessment) -> None:
    """Format 1 stored sentences, which are known by their numbers."""
    given = [NUMBER.findall(str(text)) for text in old.warnings]
    for check in new.checks:
        is_due = check.code in _CHECKED_IN_FORMAT_1 and check.evidence in new.warnings
        if is_due and NUMBER.findall(str(check.evidence)) not in given:
            cause = f"Assessment {number} lacks the warning “{check.evidence}”"
            raise MismatchError("assessments", cause)

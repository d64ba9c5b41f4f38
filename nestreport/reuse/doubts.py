"""An assessment's checks. Their words are in `templates/text/assessments.j2`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from nestreport.checks import performance
from nestreport.checks.columns import Predictors
from nestreport.checks.evidence import Data, Evidence, Fitting, Splits
from nestreport.checks.rule import Finding, not_applicable, warn_if
from nestreport.checks.size import FEWEST_EVENTS, few_groups
from nestreport.evaluation.evidence import performance_of
from nestreport.families.catalogue import family_of
from nestreport.inference.stability import FEWEST_ROWS
from nestreport.models.base import Sample
from nestreport.planning.entry import entry_times
from nestreport.planning.prepare import response_of
from nestreport.record.assessment import Scores
from nestreport.record.base import PROCEDURE
from nestreport.record.results import Check
from nestreport.recording.development import hashed_columns, row_hashes
from nestreport.reuse.scoring import Tested
from nestreport.splits.stream import Stream
from nestreport.words import Text, say

LARGE_SHIFT = 0.25


@dataclass(frozen=True, eq=False)
class Found:
    tested: Tested
    scores: Scores
    model_columns: list[str]
    excluded: dict[str, int]  # reason → rows

    @property
    def rows(self) -> np.ndarray:
        tested = self.tested
        return (tested.is_predicted if tested.outcomes is None else tested.is_scored).nonzero()[0]

    @cached_property
    def evidence(self) -> Evidence | None:
        """For the run's own checks, if the outcomes are known."""
        return _evidence(self) if self.scores.metrics else None

    def hashes(self, name: str) -> np.ndarray | None:
        tested, data = self.tested, self.tested.run.record.data
        columns = hashed_columns(tested.study, data, self.model_columns)[name]
        if all(column in tested.table for column in columns):
            return row_hashes(tested.table, columns, data.fingerprint).take(self.rows)
        return None


def seen_rows(found: Found) -> Finding:
    if found.tested.outcomes is None or (hashes := found.hashes("model_row_hash")) is None:
        return not_applicable()
    stored = found.tested.run.tables["development"]["model_row_hash"]
    # Rows that are alike in a few coarse columns may be told apart by the rest.
    if (whole := found.hashes("row_hash")) is not None and stored.duplicated().any():
        hashes, stored = whole, found.tested.run.tables["development"]["row_hash"]
    seen, twins = int(np.isin(hashes, stored).sum()), stored.duplicated(keep=False).mean()
    by_chance = seen <= len(hashes) * twins + 2 * (len(hashes) * twins) ** 0.5
    by_chance &= not np.array_equal(np.sort(hashes), np.sort(stored))
    record = found.tested.run.record
    return warn_if(
        seen and not by_chance,
        rows=len(hashes),
        seen=seen,
        twins=twins if seen and by_chance else None,
        is_fitted=record.model_info[record.final.model].is_fitted,
    )


def seen_groups(found: Found) -> Finding:
    group, keeps = found.tested.study.group, found.tested.run.record.protocol.outer.keeps
    if not group or found.tested.outcomes is None or (keeps and "groups" not in keeps):
        return not_applicable()
    if PROCEDURE in found.tested.outer.unfitted:
        return not_applicable()  # it learned from no group
    if (hashes := found.hashes("group_hash")) is None:
        return warn_if(True, group=group, groups=None)
    groups = np.unique(hashes)
    seen = int(np.isin(groups, found.tested.run.tables["development"]["group_hash"]).sum())
    return warn_if(seen, group=group, groups=len(groups), seen=seen)


def not_later(found: Found) -> Finding:
    """Where the study estimates performance on later periods, a test set should be later too."""
    record, table = found.tested.run.record, found.tested.table
    name, last = record.study["time"], record.extent.last
    if name not in table or not last or "later" not in record.protocol.outer.keeps:
        return not_applicable()
    time, facts = table[name], {"time": name, "last": last, "rows": len(found.rows)}
    try:
        end = time.value(last) + 5e-9 * (time.kind == "date")  # `last` is to the millisecond
    except ValueError:
        return warn_if(True, early=None, **facts)
    early = int((time.values[found.rows] <= end).sum())
    return warn_if(early, early=early, **facts)


def later_follow_up(found: Found) -> Finding:
    """A model that was really in use when a row entered could know nothing that came after."""
    tested, known = found.tested, found.tested.run.record.follow_up
    if not known or known.last_known is None or tested.study.time not in tested.table:
        return not_applicable()
    waited = known.last_known - entry_times(tested.study, tested.table)[found.rows]
    early = int((waited.round(8) > 0).sum())
    longest = tested.study.time_unit and say(
        "outcomes.times", times=[float(f"{np.nanmax(waited):.3g}")], unit=tested.study.time_unit
    )
    return warn_if(early, rows=len(waited), early=early, longest=longest)


def rows_left_out(found: Found) -> Finding:
    return warn_if(found.excluded, excluded=found.excluded)


def acceptance(found: Found) -> Finding:
    tested, missed = found.tested, []
    if not tested.study.acceptance or not found.scores.metrics:
        return not_applicable(declared=bool(tested.study.acceptance))
    for name, threshold in tested.study.acceptance.items():
        measure, value = tested.measures[name], found.scores.metrics[name].value
        if value is None or (value < threshold if measure.higher_is_better else value > threshold):
            missed.append((measure.label, value, threshold, measure.higher_is_better))
    return warn_if(missed, missed=missed, declared=len(tested.study.acceptance))


def calibration(found: Found) -> Finding:
    return performance.calibration.examine(found.evidence) if found.evidence else not_applicable()


def no_skill(found: Found) -> Finding:
    if not found.evidence:
        return not_applicable(comparison=None)
    return performance.no_skill.examine(found.evidence)


def shift(found: Found) -> Finding:
    every = [one for one in found.scores.diagnostics.stability if one.index is not None]
    if not every:
        return not_applicable(fewest=FEWEST_ROWS)
    every.sort(key=lambda one: -(one.index or 0))
    moved = [
        x for x in every if (x.index or 0) > LARGE_SHIFT and (x.p_value or 0) < 0.01 / len(every)
    ]
    shown = [(one.name, one.is_prediction, one.index) for one in (moved or every[:1])[:6]]
    return warn_if(
        moved,
        shown=shown,
        moved=len(moved),
        limit=LARGE_SHIFT,
        inputs=sum(not one.is_prediction for one in every),
        lacks_inputs=not found.tested.run.baseline and not found.tested.baseline.inputs,
    )


def benchmarks(found: Found) -> Finding:
    if not (every := found.scores.benchmark_headlines):
        return not_applicable()
    lost = {name: vars(one)["reason"] for name, one in every.items() if one.value is None}
    return warn_if(lost, lost=lost, count=len(every))


def few_events(found: Found) -> Finding:
    outcomes, family = found.tested.outcomes, family_of(found.tested.study)
    if outcomes is None or not (scarce := family.scarce(outcomes, found.rows)):
        return not_applicable()
    total = scarce[1][found.rows].sum()
    return warn_if(total < FEWEST_EVENTS, what=scarce[0], total=total, fewest=FEWEST_EVENTS)


_GRAVE = (seen_rows, seen_groups, not_later, later_follow_up, rows_left_out, acceptance)
_OWN = (*_GRAVE, calibration, shift, no_skill, benchmarks, few_events)
_OF_THE_RUN = (
    few_groups,
    performance.certain_misses,
    performance.dominated,
    performance.serial_losses,
)


def checks(found: Found) -> Iterator[Check]:
    """A waiver was given for the development data, and does not reach these."""
    yield from (rule(found).as_check("assessments", rule.__name__) for rule in _OWN)
    if evidence := found.evidence:
        yield from (x.examine(evidence).as_check("checks", x.examine.__name__) for x in _OF_THE_RUN)


def warnings_among(made: list[Check]) -> list[Text]:
    """The grave findings, and rows that match the development data if only by chance."""
    grave = {rule.__name__ for rule in _GRAVE}
    return [
        vars(one)["evidence"]
        for one in made
        if one.code in grave and (one.status == "warning" or one.facts.get("twins"))
    ]


def _evidence(found: Found) -> Evidence:
    tested, scores, study, rows = found.tested, found.scores, found.tested.study, found.rows
    assert tested.outcomes is not None
    sample = Sample(tested.table, tested.outcomes, tested.layout, None)
    predictors = Predictors([], [], {}, [], rows, Stream(str(study.seed)))
    compared = [*scores.comparisons, *scores.metric_comparisons]
    own = performance_of(tested.outer, study, tested.measures, scores.metrics, {}, compared)
    return Evidence(
        study,
        Data(tested.table, sample, response_of(study), tested.is_scored, rows, {}, predictors),
        Splits([], [], tested.outer.keeps, frozenset(), {}),
        cast(Fitting, None),  # nothing was fitted, and these rules do not ask
        own._replace(is_given=True),
    )

"""An assessment's checks. Their words are in `templates/text/assessments.j2`."""

from collections.abc import Iterator
from typing import NamedTuple, cast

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
from nestreport.record.results import Check
from nestreport.recording.baseline import output_columns
from nestreport.recording.development import hashed_columns, row_hashes
from nestreport.reuse.scoring import Tested
from nestreport.splits.stream import Stream
from nestreport.words import Text, say

LARGE_SHIFT = 0.25
SURPRISING = 5  # expected events, of which none comes by chance less than 1% of the time
BIAS_MARGIN = 0.2  # standard deviations of the response


class Found(NamedTuple):
    tested: Tested
    scores: Scores
    model_columns: list[str]
    excluded: dict[str, int]  # reason → rows

    @property
    def rows(self) -> np.ndarray:
        tested = self.tested
        return (tested.is_predicted if tested.outcomes is None else tested.is_scored).nonzero()[0]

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


def _expected(found: Found) -> float:
    tested = found.tested
    last = family_of(tested.study).outputs[-1]
    return float(output_columns(tested.study, tested.predicted[found.rows])[last].values.sum())


def calibration(found: Found) -> Finding:
    """The run's rule, and calibration in the large too, which cross-validation nearly ensures."""
    tested, shown = found.tested, []
    confidence = tested.study.confidence
    for one in found.scores.diagnostics.calibration:
        about = {"confidence": confidence, "outcome": one.outcome}
        shown += [
            performance.departure(one.slope, performance.SLOPE_MARGIN, is_slope=True, **about),
            performance.departure(
                one.actual_to_expected, performance.RATIO_MARGIN, is_slope=False, **about
            ),
        ]
        # A ratio of 0 has no interval to show that it is far from 1.
        is_zero = one.actual_to_expected and one.actual_to_expected.value == 0
        if is_zero and not one.outcome and (expected := _expected(found)) >= SURPRISING:
            text = say("assessments.no_events", expected=expected)
            shown.append(performance.Departure(True, 0, text))
        if not one.actual_to_expected and (bias := one.intercept) and bias.value is not None:
            margin = BIAS_MARGIN * float(np.std(tested.outer.outcomes.observed))
            is_clear = (bias.lower or 0) * (bias.upper or 0) > 0
            text = say("assessments.bias", confidence=confidence, **vars(bias))
            shown.append(performance.Departure(is_clear and abs(bias.value) > margin, 0, text))
    if not (made := [one for one in shown if one]):
        return not_applicable()
    faults = [one for one in made if one.is_fault]
    return warn_if(faults, departures=[one.text for one in (faults or made)[:4]])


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


def no_skill(found: Found) -> Finding:
    """Against the best benchmark in the loss, and against each score in a measure that it has."""
    scores, measures = found.scores, found.tested.measures
    own = {(name, one.measure) for name, one in scores.benchmark_headlines.items()}
    rivals = [one for one in scores.metric_comparisons if (one.second, one.measure) in own]
    if scores.comparisons:
        sign = 1 if measures[scores.comparisons[0].measure].higher_is_better else -1
        rivals.insert(0, min(scores.comparisons, key=lambda one: sign * (one.difference or 0)))
    if not rivals:
        return not_applicable()
    best = next((one for one in rivals if one.verdict not in ("better", "not tested")), rivals[0])
    if best.verdict == "not tested":
        return not_applicable(comparison=vars(best)["sentence"])
    return warn_if(best.verdict != "better", comparison=vars(best)["sentence"])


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
_OF_THE_RUN = (few_groups, performance.dominated, performance.serial_losses)


def checks(found: Found) -> Iterator[Check]:
    """A waiver was given for the development data, and does not reach these."""
    findings = [("assessments", rule.__name__, rule(found)) for rule in _OWN]
    if found.scores.metrics:
        evidence = _evidence(found)
        findings += [("checks", x.examine.__name__, x.examine(evidence)) for x in _OF_THE_RUN]
    for topic, code, (status, facts) in findings:
        suffix = "_not_applicable" * (status == "not_applicable")
        yield Check(
            code=code,
            status=status,
            title=say(f"{topic}.{code}_title"),
            evidence=say(f"{topic}.{code}{suffix}", **facts),
            remedy=say(f"{topic}.{code}_remedy"),
        )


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
    return Evidence(
        study,
        Data(tested.table, sample, response_of(study), tested.is_scored, rows, {}, predictors),
        Splits([], [], tested.outer.keeps, frozenset(), {}),
        cast(Fitting, None),  # nothing was fitted, and these rules do not ask
        performance_of(tested.outer, study, tested.measures, scores.metrics, {}, []),
    )

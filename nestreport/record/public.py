"""What of a record may leave the run folder: in a report's pages, and embedded in its PDF."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import groupby
from typing import Any, TypeVar

from nestreport.record.assessment import Assessment, Scores, latest
from nestreport.record.base import PROCEDURE, Part
from nestreport.record.descriptions import Characteristic, Distribution
from nestreport.record.diagnostics import Band, Diagnostics, ModelDiagnostics, Slice
from nestreport.record.drivers import Attribute, Drivers, Effect, Rating, ScorecardFacts, ScoredTerm
from nestreport.record.equation import Ratio
from nestreport.record.forecasts import Figures, Forecasts
from nestreport.record.imputation import Imputation, Pattern
from nestreport.record.results import Check, FinalModel, OuterFold, stated
from nestreport.record.schema import Record
from nestreport.words.message import WHOLE_SENTENCES

SMALLEST = 10  # rows, for a result to be shown
HEADLINE_BENCHMARKS = 2

T = TypeVar("T")
P = TypeVar("P", bound=Part)
Level = TypeVar("Level", Attribute, Ratio)
Sized = TypeVar("Sized", Band, Distribution, Figures, Pattern, Rating, Slice, Scores)


def _with(part: P, **changes: Any) -> P:
    return part.model_copy(update=changes)


def _withheld(sizes: Sequence[int]) -> set[int]:
    """The parts that are too small, and the next smallest if the total would give them away."""
    hidden: set[int] = set()
    rows = 0
    for position in sorted(range(len(sizes)), key=sizes.__getitem__):
        if sizes[position] >= SMALLEST and not 0 < rows < SMALLEST:
            break
        hidden.add(position)
        rows += sizes[position]
    return hidden


def _shown(values: Iterable[T], sizes: Sequence[int]) -> list[T]:
    hidden = _withheld(sizes)
    return [value for position, value in enumerate(values) if position not in hidden]


def _large(parts: list[Sized]) -> list[Sized]:
    return _shown(parts, [part.rows for part in parts])


def _common(counts: dict[str, int]) -> dict[str, int]:
    return dict(_shown(counts.items(), list(counts.values())))


def _blanked(parts: list[Level], *keys: str) -> list[Level]:
    """Those that are too small stay, without these fields."""
    hidden, blank = _withheld([one.rows or SMALLEST for one in parts]), dict.fromkeys(keys)
    return [_with(one, **blank) if at in hidden else one for at, one in enumerate(parts)]


def _common_levels(column: Characteristic) -> Characteristic:
    """Less its rare levels, its small classes, and the quartiles of a few values."""
    levels = _common(column.overall.counts) if column.overall else {}

    def shown(one: Distribution) -> Distribution:
        if one.known < SMALLEST:
            return _with(one, quartiles=[], counts={})
        return _with(one, counts={level: n for level, n in one.counts.items() if level in levels})

    return _with(
        column,
        counts=_common(column.counts),
        overall=column.overall and shown(column.overall),
        by_class=list(map(shown, _large(column.by_class))),
    )


def _shared_final(final: FinalModel, is_private: Callable[[str], bool]) -> FinalModel:
    """A rare level keeps its ratio, which is a coefficient, and nothing else."""
    equation, table, ratios = final.equation, final.ratios, list[Ratio]()
    found = table.ratios if table else []
    for (_, predictor), run in groupby(found, lambda one: (one.outcome, one.predictor)):
        ratios += [] if is_private(predictor) else _blanked(list(run), "rows", "exposure")
    if equation:
        names = [one.term for predictor in equation.predictors for one in predictor.summands]
        names += [one.stratum or "" for one in equation.baselines]
        equation = None if any(map(is_private, names)) else equation
    return _with(
        final,
        coefficients=[one for one in final.coefficients if not is_private(one.name)],
        pooled=[one for one in final.pooled if not is_private(one.name)],
        equation=equation,
        ratios=_with(table, ratios=ratios) if table and ratios else None,
    )


def _common_patterns(found: Imputation | None) -> Imputation | None:
    return found and _with(found, patterns=_large(found.patterns))


def _without_result(fold: OuterFold, *, dates_too: bool) -> OuterFold:
    train, test = _with(fold.train, events=None), _with(fold.test, events=None)
    if fold.held_out and dates_too:  # they are when one small group came and went
        test = _with(test, first=None, last=None)
    return _with(fold, loss=None, held_out=None, train=train, test=test)


def _in_time(record: Record) -> bool:
    return bool({"later", "gap"} & set(record.protocol.outer.keeps))


def _large_folds(record: Record) -> list[OuterFold]:
    shown = []
    for _, members in groupby(record.outer_folds, key=lambda fold: fold.repeat):
        repeat = list(members)
        hidden = _withheld([fold.n_test for fold in repeat])
        shown += [
            _without_result(fold, dates_too=not _in_time(record)) if k in hidden else fold
            for k, fold in enumerate(repeat)
        ]
    return shown


def _large_slices(found: Diagnostics, *, periods_too: bool) -> Diagnostics:
    return _with(
        found,
        by_group=_large(found.by_group),
        by_subgroup={name: _large(slices) for name, slices in found.by_subgroup.items()},
        by_period=_large(found.by_period) if periods_too else found.by_period,
        by_step=_large(found.by_step) if periods_too else found.by_step,
    )


def _shared_forecasts(found: Forecasts, *, on_page: bool) -> Forecasts:
    """A fan shows a series' own values: only on the page, and not a small group's."""

    def large(part: P | None) -> P | None:
        kept = ["by_series"] if on_page else ["by_series", "by_step"]
        return part and _with(part, **{key: _large(getattr(part, key)) for key in kept})

    scored = large(found.scored)
    shown = {None, *(one.label for one in (scored.by_series if scored else []))}
    fans = [fan for fan in found.fans if on_page and fan.series in shown]
    return _with(found, scored=scored, original_scale=large(found.original_scale), fans=fans)


def _shared_drivers(found: Drivers, is_private: Callable[[str], bool]) -> Drivers:
    def common(effect: Effect) -> Effect:
        shown = partial(_shown, sizes=effect.rows)
        predicted = {output: shown(values) for output, values in effect.predicted.items()}
        return _with(
            effect, levels=shown(effect.levels), rows=shown(effect.rows), predicted=predicted
        )

    effects = [common(one) for one in found.effects if not is_private(one.predictor)]
    return _with(
        found,
        effects=[one for one in effects if (one.values or one.levels)[1:]],
        held=[one for one in found.held if (one.rows or SMALLEST) >= SMALLEST],
        terms=[_with(one, coefficients=[]) if is_private(one.term) else one for one in found.terms],
    )


def _shared_scorecard(found: ScorecardFacts, is_private: Callable[[str], bool]) -> ScorecardFacts:
    """A small bin keeps its points, which are coefficients, and nothing else."""

    def common(term: ScoredTerm) -> ScoredTerm:
        attributes = _blanked(term.attributes, "rows", "event_rate", "woe")
        return _with(term, attributes=[] if is_private(term.term) else attributes)

    return _with(found, terms=list(map(common, found.terms)), ratings=_large(found.ratings))


def _names_small_groups(record: Record) -> Callable[[str], bool]:
    """A test for the terms of single groups, unless every group is known to be large."""
    for column in record.characteristics:
        large = sum(rows >= SMALLEST for rows in column.counts.values())
        if column.role == "group" and large < column.distinct:
            own = re.compile(rf"(?<![\w.]){re.escape(column.name)}(?![\w.])")
            spread = re.compile(r"^(\(Random-effect .*) \| .*")  # is of all the groups
            return lambda name: bool(own.search(spread.sub(r"\1", name)))
    return lambda name: False


def _unnamed(fact: Any, column: str | None, shown: list[Slice]) -> Any:
    if isinstance(fact, list):
        return [_unnamed(one, column, shown) for one in fact]
    if not isinstance(fact, dict):
        return fact
    if fact.get("column") == column and all(one.label != fact.get("label") for one in shown):
        return fact | {"label": None}
    return {name: _unnamed(one, column, shown) for name, one in fact.items()}


def _without_small_names(check: Check, column: str | None, shown: list[Slice]) -> Check:
    """A check may say which group or period holds most of the loss; a small one goes unnamed."""
    if check.code != "dominated" or not check.facts:
        return check
    return _with(
        check, evidence=_with(vars(check)["evidence"], facts=_unnamed(check.facts, column, shown))
    )


def printable(record: Record) -> Record:
    """The record less the results of small groups, subgroups and named folds.

    A design that splits time keeps every period and unnamed fold, or a single series would show
    nothing.
    """
    named = any(fold.held_out for fold in record.outer_folds)
    diagnostics = _large_slices(record.diagnostics, periods_too=not _in_time(record))
    is_private = _names_small_groups(record)
    study, checks = record.study, record.checks
    checks = [_without_small_names(one, study["group"], diagnostics.by_group) for one in checks]
    if not _in_time(record):
        checks = [_without_small_names(one, study["time"], diagnostics.by_period) for one in checks]
    return _with(
        record,
        characteristics=[_common_levels(column) for column in record.characteristics],
        outer_folds=_large_folds(record) if named else record.outer_folds,
        imputation=_common_patterns(record.imputation),
        final=_shared_final(record.final, is_private),
        drivers=record.drivers and _shared_drivers(record.drivers, is_private),
        scorecard=record.scorecard and _shared_scorecard(record.scorecard, is_private),
        diagnostics=diagnostics,
        forecasts=record.forecasts and _shared_forecasts(record.forecasts, on_page=True),
        checks=checks,
    )


def as_record(assessment: Assessment, record: Record) -> Record:
    """The run's record with an assessment's figures in place of its own, for the same tables."""
    same = ("benchmarks", "diagnostics", "checks", "characteristics")
    own = {key: getattr(assessment, key) for key in same}
    if assessment.metrics:
        loss = assessment.metrics[record.estimate.measure]
        own |= {"estimate": loss, "metrics": assessment.metrics, "models": {}}
    return _with(
        record,
        comparisons=[_with(one, first=PROCEDURE) for one in assessment.comparisons],
        metric_comparisons=[_with(one, first=PROCEDURE) for one in assessment.metric_comparisons],
        extent=assessment.extent or record.extent,
        scorecard=record.scorecard and _with(record.scorecard, ratings=assessment.ratings),
        **own,
    )


def _slice_counts(assessment: Assessment) -> Counter[str]:
    found = assessment.diagnostics
    subgroups = sum(map(len, found.by_subgroup.values()))
    return Counter(parts=len(assessment.parts), groups=len(found.by_group), subgroups=subgroups)


def printable_assessment(assessment: Assessment, record: Record, *, in_full: bool) -> Assessment:
    """By the same rules. One that is not printed in full keeps only what monitoring needs."""
    shown = printable(as_record(assessment, record))
    kept = {key: getattr(shown, key) for key in ("characteristics", "diagnostics", "checks")}
    if not in_full:
        found = assessment.diagnostics
        summaries = [_with(one, curve=[]) for one in found.calibration]
        kept["diagnostics"] = Diagnostics(calibration=summaries, stability=found.stability)
        return _with(assessment, parts=[], ratings=[], **kept)
    large = _with(
        assessment, parts=_large(assessment.parts), ratings=_large(assessment.ratings), **kept
    )
    withheld = Counter(assessment.withheld) + _slice_counts(assessment) - _slice_counts(large)
    return _with(large, withheld=dict(withheld))


def printable_assessments(assessments: Sequence[Assessment], record: Record) -> list[Assessment]:
    full = latest(assessments)
    return [printable_assessment(x, record, in_full=k == full) for k, x in enumerate(assessments)]


def _without_curves(found: ModelDiagnostics) -> dict[str, Any]:
    return {
        "bands": [_with(band, residual_quantiles=[]) for band in _large(found.bands)],
        "calibration": [_with(calibration, curve=[]) for calibration in found.calibration],
        "across_groups": found.across_groups,
    }


def public_record(record: Record, *, worded: bool = False) -> dict[str, Any]:
    """The record as a PDF embeds it: no row's value, and no result for under 10 rows.

    It is still a valid `Record`. Quantiles, knots, coefficients, curves and free text about the
    data are emptied whatever their size, since any of them can rest on a single row.
    """
    found = _large_slices(record.diagnostics, periods_too=True)
    diagnostics = Diagnostics(
        **_without_curves(found),
        by_model={k: ModelDiagnostics(**_without_curves(v)) for k, v in found.by_model.items()},
        gini=found.gini,
        by_group=found.by_group,
        by_period=found.by_period,
        by_step=found.by_step,
        by_subgroup=found.by_subgroup,
        slices_left_out=found.slices_left_out,
        stability=found.stability,
    )
    drivers, card, columns = record.drivers, record.scorecard, []
    for column in record.characteristics:
        few = min(record.rows.used, record.rows.read - column.missing) < SMALLEST
        moments = {"mean": None, "sd": None} if few or column.distinct <= 2 else {}
        bare = _with(column, quartiles=[], missing_by_class={}, overall=None, by_class=[])
        columns.append(_with(_common_levels(bare), **moments))
    return _with(
        record,
        data=_with(record.data, notes=[]),
        characteristics=columns,
        diagram=_with(record.diagram, ticks=[]),
        imputation=_common_patterns(record.imputation),
        outer_folds=_large_folds(record),
        final=_with(
            record.final,
            coefficients=[],
            pooled=[],
            equation=None,
            ratios=None,
            learned=[],
            notes=[],
        ),
        drivers=drivers
        and Drivers(importance=drivers.importance, permutations=drivers.permutations),
        scorecard=card and _with(card, base_points=None, terms=[], ratings=_large(card.ratings)),
        forecasts=record.forecasts and _shared_forecasts(record.forecasts, on_page=False),
        fit_problems=[_with(problem, what="") for problem in record.fit_problems],
        diagnostics=diagnostics,
        checks=[_with(check, evidence="", remedy=None) for check in record.checks],
    ).model_dump(mode="json", context=WHOLE_SENTENCES if worded else None)


def headline(record: Record) -> list[str]:
    """Strings that page 1 prints unbroken: the run's id, the estimate and the first benchmarks."""
    benchmarks = list(record.benchmarks.values())[:HEADLINE_BENCHMARKS]
    return [record.run_id, stated(record.estimate), *(stated(one.leading) for one in benchmarks)]

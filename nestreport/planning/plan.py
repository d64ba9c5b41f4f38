"""Every split of both loops, made and checked before the first fit."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby

import numpy as np

from nestreport.checks import design
from nestreport.checks.catalogue import check_waivers
from nestreport.errors import StudyError, blaming, counted
from nestreport.families.catalogue import family_of
from nestreport.metrics.outcomes import Outcomes
from nestreport.metrics.outputs import MEAN
from nestreport.models.model import Model, build_model
from nestreport.planning.entry import entry_times, goes_forward, with_known_follow_up
from nestreport.planning.fixed import check_predictions, needs_no_split
from nestreport.planning.imputation import check_observed
from nestreport.planning.memory import check_memory
from nestreport.planning.prepare import Problem, columns_of
from nestreport.planning.replicates import Replicates, check_method, replicates_of
from nestreport.record.results import Fits
from nestreport.spec import limits
from nestreport.spec.models import LastValue
from nestreport.spec.study import CONFIDENCE_REPEATS, StudySpec
from nestreport.splits.all_rows import AllRows
from nestreport.splits.catalogue import scheme_for
from nestreport.splits.folds import GroupKFold, KFold
from nestreport.splits.rows import Partition, RowSet, Split
from nestreport.splits.scheme import Request, Scheme, Structure, refuse_too_many
from nestreport.splits.stream import Stream
from nestreport.splits.structure import Ranges
from nestreport.splits.temporal import RollingOrigin, by_period, within
from nestreport.words import Message

LAST_VALUE = "last_value"
ONLY_FIXED = "`all_rows` suits only a study of one fixed model, with no benchmark or limits to fit."


@dataclass(frozen=True, eq=False)
class Plan:
    problem: Problem
    study: StudySpec  # every default resolved
    outer: Scheme
    inner: Scheme
    splits: list[Split]
    searches: list[
        list[Split]
    ]  # each outer split's inner ones, then the final; [] without an inner loop
    final_rows: RowSet
    keeps: frozenset[Structure] = frozenset()  # what the outer splits keep apart
    inner_keeps: frozenset[Structure] = frozenset()
    waived: dict[str, Message] = field(
        default_factory=dict
    )  # a stopping check's code → what it found
    on_trial: Model | None = None  # `last_value`, kept as a benchmark if it turns out to be defined
    replicates: Replicates | None = None  # for a `confidence_method` that refits

    @property
    def benchmarks(self) -> list[Model]:
        return [*self.problem.benchmarks, *filter(None, [self.on_trial])]

    @property
    def all_models(self) -> list[Model]:
        return [*self.problem.models, *self.benchmarks]

    @property
    def is_external(self) -> bool:
        """Whether a fixed model is scored on all rows, with no split."""
        return isinstance(self.outer, AllRows)

    @property
    def with_trial_kept(self) -> StudySpec:
        kept = {LAST_VALUE: self.on_trial.spec} if self.on_trial else {}
        return self.study.model_copy(update={"benchmarks": {**self.study.benchmarks, **kept}})

    @cached_property
    def searched(self) -> list[Model]:
        """The models that the inner loop scores."""
        if not self.study.prediction_intervals:
            return _searched(self.problem)
        # After a held-out block, the responses that a naive forecast repeats are test responses.
        return [
            model
            for model in self.all_models
            if model.name not in self.problem.unavailable
            if not (model.learner.uses_history and "gap" in self.keeps)
            or model in self.problem.models
        ]

    @property
    def has_steps(self) -> bool:
        """Whether both loops forecast so many steps ahead of an origin."""
        rolling = all(isinstance(scheme, RollingOrigin) for scheme in (self.outer, self.inner))
        return rolling and not self.study.lead

    @cached_property
    def inner_splits(self) -> list[Split]:
        """Without repeats: rolling origins have most of theirs in common."""
        return list(dict.fromkeys(split for search in self.searches for split in search))

    @cached_property
    def replicated(self) -> "Plan":
        """With the replicates' splits as its outer ones, and no final selection."""
        splits, _, searches = self.replicates or Replicates([], [], [])
        study = self.study.model_copy(update={"importance": False})
        return replace(self, study=study, splits=splits, searches=searches, replicates=None)

    @property
    def n_tasks(self) -> int:
        return sum(len(one.inner_splits) + len(one.splits) for one in (self, self.replicated))

    @property
    def fits(self) -> Fits:
        problem, sizes = self.problem, [len(search) for search in self.searches] or [0]
        candidates = len(problem.candidates) if problem.models[0] in self.searched else 0
        tuned_benchmarks = sum(len(model.candidates) for model in self.searched) - candidates
        # Under `best`, the procedure's choice is always its own model's too.
        own = len(problem.models) - (self.study.selection == "best" or len(problem.models) == 1)
        again = self.replicated
        fitted = sum(model.learner.is_fitted for model in self.benchmarks)
        return Fits(
            inner=sum(sizes[:-1]) * candidates,
            outer=0 if problem.is_fixed else len(self.splits),
            final_inner=sizes[-1] * candidates,
            final=int(not problem.is_fixed),
            other=sum(sizes) * tuned_benchmarks + len(self.splits) * (own + fitted),
            interval=len(again.inner_splits) * (candidates + tuned_benchmarks)
            + len(again.splits) * (1 + own + len(self.benchmarks)),
        )


def _searched(problem: Problem) -> list[Model]:
    tuned = [
        model
        for model in problem.benchmarks
        if len(model.candidates) > 1 and model.name not in problem.unavailable
    ]
    return [*(problem.models if len(problem.candidates) > 1 else []), *tuned]


def _made(scheme: Scheme, request: Request) -> list[Split]:
    splits = scheme.make(request)
    if not splits or not all(split.train.blocks for split in splits):
        raise StudyError(
            "leaves a split with no usable rows. Use a shorter gap, or a longer window."
        )
    return splits


def make_plan(problem: Problem) -> Plan:
    study, layout, rows = problem.study, problem.sample.layout, problem.rows
    check_waivers(study.waive)
    stream = Stream(str(study.seed))
    everything = Partition("all", layout.n_rows, rows, np.zeros(len(rows), dtype=np.intp)).whole()
    request = Request(layout, everything, "outer", stream.child("outer"))
    with blaming("The outer scheme"):
        default: Scheme = (
            RollingOrigin() if study.time else GroupKFold() if study.group else KFold()
        )
        if is_external := needs_no_split(study, problem.models, problem.benchmarks):
            default = AllRows()
        outer = (scheme_for(study.outer) if study.outer else default).with_defaults(layout)
        if isinstance(outer, AllRows) and not is_external:
            raise StudyError(f"{ONLY_FIXED} Choose a scheme that holds rows out.")
        if {"later", "gap"} & (outer.promises() or set()):
            request = replace(request, rows=by_period(request))
        outer = outer.as_outer(request)
        splits = _made(outer, request)
    with blaming("The inner scheme"):
        inner = scheme_for(study.inner) if study.inner else outer.default_inner(request)
        inner = inner.with_defaults(layout)
        if isinstance(inner, AllRows) and not isinstance(outer, AllRows):
            raise StudyError(f"{ONLY_FIXED} Choose a scheme that holds rows out.")

    final_rows = request.rows
    if window := getattr(outer, "window", None):
        final_rows = within(
            final_rows, final_rows.blocks[-1] + 1 - window, final_rows.blocks[-1] + 1
        )
    parents = [*(split.train for split in splits), final_rows]
    names = [*(f"inner {split.repeat}.{split.fold}" for split in splits), "final"]
    searches = []
    if _searched(problem) or study.prediction_intervals:
        for parent, name in zip(parents, names, strict=True):
            with blaming(f"The inner scheme, in a training set of {counted(parent.size, 'row')},"):
                searches.append(_made(inner, Request(layout, parent, name, stream.child(name))))
                refuse_too_many(len(searches[0]) * len(parents), limits.SPLITS)
        design.check_nesting(zip(parents, searches, strict=True))

    study = study.model_copy(update={"outer": outer, "inner": inner})
    if family_of(study).is_followed_up and goes_forward(splits, searches):
        entry = entry_times(study, problem.sample.table)
        problem = replace(problem, sample=replace(problem.sample, entry=entry))
        splits, searches = with_known_follow_up(splits, searches, entry)
    plan = _checked(Plan(problem, study, outer, inner, splits, searches, final_rows))
    return _with_inference(replace(plan, on_trial=_last_value(plan)), request)


def _with_inference(plan: Plan, request: Request) -> Plan:
    """With the defaults, and the further splits, that its intervals and tests need."""
    study, method = plan.study, plan.study.confidence_method
    defaults: dict[str, object] = {"confidence_repeats": CONFIDENCE_REPEATS.get(method)}
    if "later" in plan.keeps and not study.lead:
        defaults["forecast_test"] = "cosine"
    study = study.model_copy(update={k: getattr(study, k) or v for k, v in defaults.items()})
    with blaming(f'confidence_method = "{method}"'):
        check_method(study, plan.outer, plan.splits)
    if not study.confidence_repeats:
        return replace(plan, study=study)
    with blaming(f'confidence_method = "{method}" runs the study again on parts of the data.'):
        found = replicates_of(study, plan.outer, plan.inner if plan.searches else None, request)
        every = [*found.splits, *(split for search in found.searches for split in search)]
        sample, parents = plan.problem.sample, (split.train for split in found.splits)
        design.check_nesting(zip(parents, found.searches, strict=False))
        design.check_classes(study, sample, [design.Loop("extra", plan.outer, every, sample, None)])
        family_of(study).check_training(sample.outcomes, [split.train for split in every])
    return replace(plan, study=study, replicates=found)


def _checked(plan: Plan) -> Plan:
    problem, study, sample = plan.problem, plan.study, plan.problem.sample
    periods = Ranges(sample.layout.periods.codes) if sample.layout.periods else None
    loops = [design.Loop("outer", plan.outer, plan.splits, sample, periods)]
    if plan.searches:
        loops.append(design.Loop("inner", plan.inner, plan.inner_splits, sample, periods))
    models = [*problem.models, *problem.benchmarks]
    found = {
        "scheme_mismatch": design.check_structure(study, loops),
        "outcome_in_predictors": design.check_predictors(study, problem.response, models, loops),
    }
    design.check_timing(study, problem.response, models, loops)
    design.check_classes(study, sample, loops)
    every = [split for loop in loops for split in loop.splits]
    check_observed(problem.flow.imputed, sample.table, [split.train for split in every])
    for _, run in groupby(every, lambda split: split.known_until and split):
        first, *others = run
        training = [split.train for split in (first, *others)]
        family_of(study).check_training(sample.known_in(first).outcomes, training)
    if keys := family_of(study).defaults_for(plan.splits, bool(loops[0].keeps) or plan.is_external):
        problem = problem.with_keys(keys)
        plan = replace(plan, problem=problem, study=study.model_copy(update=keys))
    _check_scorable(plan)
    if study.prediction_intervals and plan.has_steps:
        _check_inner_reach(plan)
    if study.importance:
        _check_permutable(plan)
    for model in models:
        for terms in model.terms if model.name not in problem.unavailable else []:
            width, of_factor = problem.fitter.designer.check(terms, problem.rows)
            check_memory(model, len(problem.rows), width, of_factor)
        if not model.learner.is_fitted:
            check_predictions(model, problem.fitter, plan.splits[0].train.partition.whole())
    waived = {code: fault for code, fault in found.items() if fault}
    return replace(plan, keeps=loops[0].keeps, inner_keeps=loops[-1].keeps, waived=waived)


def _check_permutable(plan: Plan) -> None:
    sizes = [split.test.size for split in plan.splits]
    if 10 * sizes.count(1) > sum(sizes):
        raise StudyError(
            f"`importance` permutes each predictor within an outer test set, but "
            f"{sizes.count(1):,} of those hold one row. Use fewer folds or a longer `horizon`, or "
            "leave the key out."
        )
    if (count := len(columns_of(plan.problem.models))) > limits.PERMUTED_PREDICTORS:
        raise StudyError(
            f"`importance` would permute {count:,} predictors, past the limit of "
            f"{limits.PERMUTED_PREDICTORS:,}. Leave it out: the report still says how often each "
            "term was kept."
        )


def _check_inner_reach(plan: Plan) -> None:
    outer, inner = (vars(one)["gap"] + vars(one)["horizon"] for one in (plan.outer, plan.inner))
    if inner < outer:
        raise StudyError(
            f"Prediction limits come from the inner loop's errors, but it forecasts only "
            f"{counted(inner, 'period')} ahead, and the outer loop {outer}. Give both schemes the "
            "same `horizon` and `gap`."
        )


def _check_scorable(plan: Plan) -> None:
    """Refuse splits on which the loss, or the selection rule, would mean little."""
    loss, sample, study = plan.problem.loss, plan.problem.sample, plan.study
    one_se = study.selection == "one_se"
    if one_se and any(search[-1].fold == 0 for search in plan.searches):
        raise StudyError(
            'selection = "one_se" needs a standard error, and so at least two inner folds or '
            'origins. Add some, or use selection = "best".'
        )
    if not getattr(loss, "requires", None):
        return
    for name, splits in [("outer", plan.splits), *(("inner", search) for search in plan.searches)]:
        held = [sample.held_out(split, [loss]) for split in splits]
        undefined = sum(not loss.is_defined(fold) for fold in held)
        by_fold = study.aggregation == "fold_mean" or (one_se and name == "inner")
        if (by_fold and 2 * undefined > len(held)) or not loss.is_defined(Outcomes.join(held)):
            design.stop(
                "one_class",
                f"The {loss.label} is undefined in {undefined} of {len(held)} {name} test folds, "
                f"given their responses. {loss.remedy + ' Or use' if loss.remedy else 'Use'} larger"
                " or stratified folds, another `loss`"
                + (', or aggregation = "pooled".' if study.aggregation == "fold_mean" else "."),
            )


def _last_value(plan: Plan) -> Model | None:
    study = plan.study
    named = {**study.models, **study.benchmarks}
    if not study.default_benchmarks:
        return None
    if LAST_VALUE in named or any(
        isinstance(spec, LastValue) and spec.season == 1 for spec in named.values()
    ):
        return None
    # A last value of 0 or 1 has an infinite log loss, which clipping would hide.
    family = family_of(study)
    repeats = family.predicts_mean and family.outputs == (MEAN,) and study.loss != "log_loss"
    if not repeats or not (study.lead or "later" in plan.keeps):
        return None
    return build_model(LAST_VALUE, LastValue(), study, plan.problem.sample.table, [])

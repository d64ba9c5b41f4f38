"""The study as messages, taken from the plan that ran."""

from collections.abc import Iterator

from nestreport.families.catalogue import family_of, outputs_of
from nestreport.formula import parse
from nestreport.models.model import Model
from nestreport.models.solvers.chained import SWEEPS
from nestreport.planning.plan import Plan
from nestreport.planning.prepare import columns_of, lags_of
from nestreport.record.descriptions import ModelInfo, OutcomeInfo, Protocol, Refit, SchemeInfo
from nestreport.splits.scheme import Scheme, Structure
from nestreport.splits.temporal import RollingOrigin
from nestreport.words import Message, Text, say


def outcome_info(plan: Plan) -> OutcomeInfo:
    family, response = family_of(plan.study), plan.problem.response
    description, predicted = family.describe(response)
    return OutcomeInfo(
        text=response.text,
        description=description,
        predicted=predicted,
        transformed=response.transformed and family.scale == "mean",
        form=response.form,
        link=family.link,
        scale=family.scale,
        ratio=family.ratio,
        outputs=list(outputs_of(plan.study)),
    )


def _learned(plan: Plan, model: Model) -> Iterator[Text]:
    if plan.study.imputes and columns_of([model]) and not model.learner.raw_columns:
        yield say("learned.imputed_values")
    yield from (what for terms in model.terms for what in terms.learned)
    keys = ("missing_indicators", "screen", "pca")
    used = (key for one in model.candidates for key in keys if getattr(one.settings, key))
    yield from (say(f"learned.{key}") for key in dict.fromkeys(used))
    yield from model.learner.learned


def _has_parameters(plan: Plan, model: Model) -> bool:
    return any(map(model.learner.has_parameters, model.terms)) or bool([*_learned(plan, model)])


def model_info(plan: Plan, model: Model) -> ModelInfo:
    declared = model.spec.formula or plan.study.formula
    right_side = (
        declared.partition("~")[2].strip() if parse(declared).placeholders else model.terms[0].text
    )
    return ModelInfo(
        role="model" if model in plan.problem.models else "benchmark",
        phrase=model.learner.describe(),
        details=say(
            "models.details",
            own=model.learner.details(),
            screen=model.spec.screen,
            pca=model.spec.pca,
            tuned=list(model.spec.grid),
            drawn=model.spec.draws and len(model.candidates),
        ),
        formula=(
            f"{plan.problem.response.text} ~ {right_side}" if model.learner.uses_formula else ""
        ),
        candidates=len(model.candidates),
        learned=list(dict.fromkeys(_learned(plan, model))) if model.learner.is_fitted else [],
        is_fitted=model.learner.is_fitted,
        has_parameters=_has_parameters(plan, model),
        ranks_only=model.learner.ranks_only,
    )


def _scheme_info(
    plan: Plan, scheme: Scheme, keeps: frozenset[Structure], **more: int
) -> SchemeInfo:
    phrase, details = scheme._messages(plan.study, **more)
    return SchemeInfo(phrase=phrase, details=details, keeps=sorted(keeps), random=scheme.is_random)


def protocol(plan: Plan) -> Protocol:
    study, models, outer = plan.study, plan.all_models, {}
    if isinstance(plan.outer, RollingOrigin):
        declared = (plan.outer.origins or 0) * (plan.outer.group_folds or 1)
        outer["skipped"] = declared - len(plan.splits)
    repeated = plan.splits[-1].repeat or any(search[-1].repeat for search in plan.searches)
    return Protocol(
        generalises_to=say(
            "fixed.generalises_to" if plan.is_external else "protocol.generalises_to",
            keeps=sorted(plan.keeps),
            group=study.group,
            time=study.time,
        ),
        outer=_scheme_info(plan, plan.outer, plan.keeps, **outer),
        inner=_scheme_info(plan, plan.inner, plan.inner_keeps) if plan.searches else None,
        aggregation=say(
            "protocol.aggregation", aggregation=study.aggregation, repeated=bool(repeated)
        ),
        selection=say(
            "protocol.selection",
            rule=study.selection if len(plan.problem.candidates) > 1 else None,
            higher_is_better=plan.problem.loss.higher_is_better,
        ),
        ties=say("protocol.ties"),
        failures=say("protocol.failures"),
        seeds=say(
            "protocol.seeds",
            seed=study.seed,
            outer=plan.outer.is_random,
            inner=bool(plan.searches) and plan.inner.is_random,
            replicates=bool(plan.replicates),
            imputations=any(model.scope for model in models),
            search=any(model.spec.draws for model in models),
            estimators=any(model.learner.is_random for model in models),
        ),
        missing=_missing(plan),
        assumptions=list(_assumptions(plan)),
    )


def _missing(plan: Plan) -> Message:
    study, raw = plan.study, plan.problem.flow.left_missing
    if study.missing != "multiple":
        return say(f"protocol.missing_{study.missing}", raw=raw)
    return say(
        "protocol.missing_multiple",
        raw=raw,
        imputations=study.imputations,
        sweeps=SWEEPS,
        with_response=study.impute_with_response,
        survival=family_of(study).is_followed_up,
    )


def untuned_design(plan: Plan) -> Message:
    if plan.is_external:
        return say("fixed.external")
    return say("protocol.untuned_design", splits=len(plan.splits), forward="later" in plan.keeps)


def _assumptions(plan: Plan) -> Iterator[Message]:
    study, problem, forward = plan.study, plan.problem, "later" in plan.keeps
    if problem.is_fixed:
        yield say("fixed.made_elsewhere")
    elif len(problem.candidates) == 1:
        design = untuned_design(plan)
        if study.prediction_intervals:
            yield say("forecasts.single_candidate", design=design)
        else:
            tuned = bool(plan.searches)
            yield say("protocol.single_candidate", design=design, benchmarks_tuned=tuned)
    if outcome_info(plan).transformed:
        back = problem.inverse and problem.inverse.column
        yield say("protocol.transformed_scale", response=problem.response.text, back=back)
    if study.lead:
        yield say("protocol.lead", periods=study.lead, forward=forward)
    looks_back = any(model.learner.uses_history for model in problem.models) or any(
        lag.column in problem.response.columns for lag in lags_of(problem.models)
    )
    if looks_back and "groups" in plan.keeps:
        yield say("protocol.own_history_known")
    if forward:
        yield say(
            "protocol.outcomes_known" if problem.sample.entry is None else "protocol.follow_up_cut"
        )
    if forward or study.lead:
        yield from _known_ahead(plan)
    if study.weights:
        yield say("protocol.relative_weights", column=study.weights)


def _known_ahead(plan: Plan) -> Iterator[Message]:
    """How the forecasts came by the inputs that the origin had not yet seen."""
    study, problem = plan.study, plan.problem
    gap, horizon = getattr(plan.outer, "gap", 0), getattr(plan.outer, "horizon", float("inf"))
    short = [
        one for one in lags_of(problem.models) if 0 < one.periods < (study.lead or gap + horizon)
    ]
    if fed := [lag for lag in short if lag.column in problem.response.columns]:
        transformed = problem.response.transformed
        yield say("forecasts.recursive", column=fed[0].column, transformed=transformed)
    early = [name for name in columns_of(problem.models) if name not in (study.time, study.group)]
    early += [lag.name for lag in short if lag not in fed]
    if early := [*early, *filter(None, [study.exposure])]:
        yield say("protocol.known_in_advance", columns=early)


def strategy(plan: Plan) -> Iterator[Message]:
    """How each model reached the later steps, and what was taken as known."""
    models, own = plan.problem.models, plan.problem.response.columns
    stated = list(_known_ahead(plan))
    codes = {one.code for one in stated}
    lagging = [one.name for one in models if any(lag.column in own for lag in lags_of([one]))]
    if lagging and "forecasts.recursive" not in codes:
        yield say("forecasts.direct", models=lagging)
    if projecting := [model.name for model in models if model.learner.needs_origin]:
        yield say("forecasts.own_equations", models=projecting)
    yield from stated
    if "protocol.known_in_advance" not in codes:
        yield say("forecasts.nothing_in_advance")


def refit(plan: Plan) -> Refit:
    if plan.problem.is_fixed:
        return Refit(outer=say("fixed.not_refitted"), final=say("fixed.final"))
    tuned, window = len(plan.problem.candidates) > 1, getattr(plan.outer, "window", None)
    if not tuned and not _has_parameters(plan, plan.problem.models[0]):
        final = say("protocol.final_unfitted", rows=plan.final_rows.size, window=window)
        return Refit(outer=say("protocol.outer_unfitted"), final=final)
    return Refit(
        outer=say("protocol.outer_refit", tuned=tuned),
        final=say("protocol.final_refit", tuned=tuned, rows=plan.final_rows.size, window=window),
    )

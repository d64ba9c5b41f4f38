"""The study in words, taken from the plan that ran."""

from nestreport.errors import counted, listing
from nestreport.families.catalogue import family_of
from nestreport.families.reading import spelled
from nestreport.formula import parse
from nestreport.models.model import Model
from nestreport.planning.plan import Plan
from nestreport.planning.prepare import columns_of, lags_of
from nestreport.record.descriptions import ModelInfo, OutcomeInfo, Protocol, Refit, SchemeInfo
from nestreport.splits.scheme import Scheme
from nestreport.splits.temporal import RollingOrigin


def outcome_info(plan: Plan) -> OutcomeInfo:
    study, response = plan.study, plan.problem.response
    description, predicted = response.text, "its expected value"
    if response.form == "cbind":
        description, predicted = (
            f"the events among the trials of {response.text}",
            "the probability of the event",
        )
    elif study.family == "cox":
        description = f"the time to the event, {response.text}"
        predicted = f"the risk of the event by time {study.risk_time:g}"
    elif study.event is not None:
        event = f"“{study.event}”" if isinstance(study.event, str) else spelled(study.event)
        description = f"whether {response.text} is {event}"
        predicted = "the probability of the event"
    elif classes := family_of(study).classes:
        order = " < ".join(classes) if study.family == "ordinal" else listing(classes)
        description, predicted = (
            f"the class of {response.text} ({order})",
            "the probability of each class",
        )
    elif study.exposure:
        predicted = f"its expected value, given the exposure {study.exposure}"
    is_numeric = predicted.startswith("its")
    return OutcomeInfo(
        text=response.text,
        description=description,
        predicted=predicted,
        transformed=response.transformed and is_numeric,
    )


def model_info(plan: Plan, model: Model) -> ModelInfo:
    learned = ["imputed values"] * bool(plan.study.missing == "impute" and columns_of([model]))
    learned += [phrase for terms in model.terms for phrase in terms.learned]
    for candidate in model.candidates:
        settings = candidate.settings
        learned += ["which missing-value indicators are needed"] * settings.missing_indicators
        learned += ["the screened columns"] * bool(settings.screen)
        learned += ["principal components"] * bool(settings.pca)
    declared = model.spec.formula or plan.study.formula
    right_side = (
        declared.partition("~")[2].strip() if parse(declared).placeholders else model.terms[0].text
    )
    details = model.learner.details()
    reductions = {
        "screen": " Screening kept the columns most associated with the response (screen {}).",
        "pca": " The columns were replaced by their first principal components (pca {}).",
    }
    for key, sentence in reductions.items():
        if key in model.spec.grid:
            details += sentence.format("from its grid")
        elif count := getattr(model.spec, key):
            details += sentence.format(f"= {count}")
    if model.spec.draws:
        details += (
            f" Its {counted(len(model.candidates), 'grid point')} were drawn at random from the"
            " seed, before any data were seen."
        )
    return ModelInfo(
        role="model" if model in plan.problem.models else "benchmark",
        phrase=model.learner.describe(),
        details=details.strip(),
        formula=(
            f"{plan.problem.response.text} ~ {right_side}" if model.learner.uses_formula else ""
        ),
        candidates=len(model.candidates),
        learned=list(dict.fromkeys([*learned, *model.learner.learned])),
    )


def generalises_to(plan: Plan) -> str:
    study, keeps = plan.study, plan.keeps
    groups = f"new groups ({study.group})" if "groups" in keeps else f"known groups ({study.group})"
    if keeps & {"later", "gap"}:
        periods = "later periods" if "later" in keeps else "held-out periods within the same span"
        return f"{periods} of {groups}" if study.group else periods
    if "groups" in keeps:
        return f"{groups} in the same periods" if study.time else groups
    if study.group or study.time:
        return (
            "other rows of the same"
            f" {listing(['groups'] * bool(study.group) + ['periods'] * bool(study.time))}"
        )
    return "new rows from the same population"


def protocol(plan: Plan) -> Protocol:
    study = plan.study

    def scheme_info(scheme: Scheme, keeps: list[str]) -> SchemeInfo:
        phrase, details = scheme.describe(study)
        return SchemeInfo.model_validate(
            {"phrase": phrase, "details": details, "keeps": keeps, "random": scheme.is_random}
        )

    outer = scheme_info(plan.outer, sorted(plan.keeps))
    if isinstance(plan.outer, RollingOrigin):
        declared = (plan.outer.origins or 0) * (plan.outer.group_folds or 1)
        if skipped := declared - len(plan.splits):
            phrase = f"{outer.phrase}, less {counted(skipped, 'test block')} with no usable rows"
            outer = outer.model_copy(update={"phrase": phrase})
    aggregation = {
        "pooled": "pooled over all held-out predictions",
        "fold_mean": "the plain mean of the fold scores",
    }[study.aggregation or "pooled"]
    if plan.splits[-1].repeat or any(search[-1].repeat for search in plan.searches):
        aggregation += ", within each repeat and then averaged"
    best = f"the {'highest' if plan.problem.loss.higher_is_better else 'lowest'} inner score"
    one_se = f"the earliest candidate, in the declared order, within one standard error of {best}"
    return Protocol(
        generalises_to=generalises_to(plan),
        outer=outer,
        inner=scheme_info(plan.inner, sorted(plan.inner_keeps)) if plan.searches else None,
        aggregation=aggregation,
        selection=(
            (one_se if study.selection == "one_se" else best)
            if len(plan.problem.candidates) > 1
            else "none, as there was a single candidate"
        ),
        ties=(
            "scores within a relative 10⁻¹⁰ tie, and the earliest candidate in the declared order"
            " wins"
        ),
        failures=(
            "A candidate that failed on any inner fold was ineligible in that search. A failed"
            " outer refit would have stopped the run."
        ),
        seeds=_seeds(plan),
        missing={
            "error": "Missing values were not allowed in any candidate's columns; there were none.",
            "drop": (
                "Rows with a missing value in any candidate's columns were excluded before"
                " splitting."
            ),
            "impute": (
                "Missing predictor values were filled, before any transformation, with the median"
                " or most frequent level of each training set."
            ),
        }[study.missing],
        assumptions=_assumptions(plan),
    )


def _seeds(plan: Plan) -> str:
    models = [*plan.problem.models, *plan.benchmarks]
    uses = {
        "the outer splits": plan.outer.is_random,
        "the inner splits": plan.searches and plan.inner.is_random,
        "the random search": any(model.spec.draws for model in models),
        "the estimators' own randomness": any(model.learner.is_random for model in models),
    }
    if random := [what for what, used in uses.items() if used]:
        return f"Seed {plan.study.seed} determined {listing(random)}."
    return f"The seed was {plan.study.seed}, but no split or fit depended on it."


def untuned_design(plan: Plan) -> str:
    if len(plan.splits) == 1:
        return "a single validation split"
    return "plain rolling-origin evaluation" if "later" in plan.keeps else "plain cross-validation"


def _assumptions(plan: Plan) -> list[str]:
    study, problem = plan.study, plan.problem
    sentences = []
    if len(problem.candidates) == 1:
        inner = (
            "the inner loop tuned only benchmarks" if plan.searches else "there was no inner loop"
        )
        sentences.append(
            f"With a single candidate {inner}: this is {untuned_design(plan)}, and "
            "the estimate assumes that the candidate was not chosen on these data."
        )
    if outcome_info(plan).transformed:
        sentences.append(
            f"Predictions and scores are on the scale of {problem.response.text}, and were not"
            " transformed back."
        )
    if study.lead:
        basis = (
            "data observed by then, without refitting inside a test block"
            if "later" in plan.keeps
            else "responses observed by then, but by a model that was trained on later periods too"
        )
        sentences.append(
            f"Each prediction was made {counted(study.lead, 'period')} ahead, from {basis}."
        )
    looks_back = any(model.learner.uses_history for model in problem.models) or any(
        lag.column in problem.response.columns for lag in lags_of(problem.models)
    )
    if looks_back and "groups" in plan.keeps:
        sentences.append(
            "A new group's own earlier responses are assumed to be known when it is predicted."
        )
    if "later" in plan.keeps:
        sentences.append(
            "Each outcome is assumed to be known by the end of its own period, and so by any later"
            " origin."
        )
    if "later" in plan.keeps or study.lead:
        ahead = study.lead or getattr(plan.outer, "gap", 0) + getattr(
            plan.outer, "horizon", float("inf")
        )
        early = [
            name for name in columns_of(problem.models) if name not in (study.time, study.group)
        ]
        early += [lag.name for lag in lags_of(problem.models) if lag.periods < ahead]
        if early := [*early, *filter(None, [study.exposure])]:
            sentences.append(
                f"The test periods' values of {listing(early)} are assumed to be known in advance."
            )
    if study.weights:
        sentences.append(
            f"The weights ({study.weights}) are relative: they weight every fit and measure, but do"
            " not count as more rows."
        )
    return sentences


def refit(plan: Plan) -> Refit:
    window = getattr(plan.outer, "window", None)
    rows = (
        f"the {counted(plan.final_rows.size, 'row')} of the latest {counted(window, 'period')}"
        if window
        else f"all {counted(plan.final_rows.size, 'row')}"
    )
    if len(plan.problem.candidates) == 1:
        return Refit(
            outer="The model was fitted afresh to each outer training set.",
            final=f"The final model was fitted to {rows}.",
        )
    return Refit(
        outer=(
            "The candidate chosen in each outer fold was refitted on that fold's whole training"
            " set."
        ),
        final=f"The final model came from the same inner selection and a refit, both on {rows}.",
    )

"""What the stopping checks established. A study that reaches these has passed or waived them."""

from nestreport.checks.design import KEEPING, outcome_columns
from nestreport.checks.evidence import Evidence
from nestreport.checks.rule import Finding, check, not_applicable, passed, warn_if, warning
from nestreport.errors import counted, listing
from nestreport.splits.scheme import Structure


def _inner_count(found: Evidence) -> int:
    return sum(len(inner) for _, inner in found.splits.searches)


def _splits_keeping(found: Evidence, *kinds: Structure) -> str:
    """Such as "5 outer splits and 30 inner splits"; "" if neither loop keeps any of these."""
    splits = found.splits
    loops = [
        ("outer split", len(splits.outer), splits.keeps),
        ("inner split", _inner_count(found), splits.inner_keeps),
    ]
    return listing(counted(n, name) for name, n, keeps in loops if n and keeps.intersection(kinds))


def _formulas(found: Evidence) -> str:
    models = [*found.fitting.models, *found.fitting.benchmarks]
    return counted(sum(len(model.terms) for model in models), "formula")


@check("Groups on both sides of a split", "Use a scheme that holds groups out.", waivable=False)
def group_overlap(found: Evidence) -> Finding:
    if not (splits := _splits_keeping(found, "groups")):
        return not_applicable("The splits do not hold groups out.")
    return passed(f"In {splits}, no `{found.study.group}` had both training and test rows.")


@check("Training on the future", "Use `rolling_origin` in both loops.", waivable=False)
def time_order(found: Evidence) -> Finding:
    if not (splits := _splits_keeping(found, "later", "gap")):
        return not_applicable("The splits do not separate periods.")
    if "gap" in found.splits.keeps:
        return passed(f"In {splits}, no training period lay within a test block or its gap.")
    return passed(f"In {splits}, every test period came after the training periods and the gap.")


@check(
    "Tuning on outer test rows",
    "Make each inner split from its outer training rows alone.",
    waivable=False,
)
def inner_escapes(found: Evidence) -> Finding:
    outer = f"In {counted(len(found.splits.outer), 'outer split')}, no test row was trained on"
    if not (inner := _inner_count(found)):
        return passed(f"{outer}. There was no inner loop.")
    return passed(f"{outer}, and {counted(inner, 'inner split')} kept to their training sets.")


@check(
    "Splits that ignore groups or time",
    "Use `group_kfold` or `rolling_origin` in both loops, to match how the model will be used.",
)
def scheme_mismatch(found: Evidence) -> Finding:
    if fault := found.splits.waived.get("scheme_mismatch"):
        return warning(fault)
    if not (keeps := sorted(found.splits.keeps)):
        return not_applicable("The study declares neither `group` nor `time`.")
    kept = listing(KEEPING[kind] for kind in keeps)
    return passed(f"Each of {_splits_keeping(found, 'later', *keeps)} was verified to {kept}.")


@check("The response among the predictors", "Remove the column from the right side, or lag it.")
def outcome_in_predictors(found: Evidence) -> Finding:
    if fault := found.splits.waived.get("outcome_in_predictors"):
        return warning(fault)
    columns = listing(
        f"`{name}`" for name in outcome_columns(found.data.response, found.data.sample)
    )
    return passed(f"Of {_formulas(found)}, none has {columns} unlagged on its right side.")


@check("A factor whose test levels are held out", "Remove that factor.", waivable=False)
def held_out_factor(found: Evidence) -> Finding:
    study, splits = found.study, found.splits
    faults = [f"`{study.group}` as a fixed effect"] * ("groups" in splits.keeps)
    faults += [f"`{study.time}` as a factor"] * splits.in_time
    if not faults:
        return not_applicable("The splits hold out neither groups nor periods.")
    return passed(f"Of {_formulas(found)}, none has {' or '.join(faults)}.")


@check(
    "A lag that would not yet be known",
    "Use a lag of at least gap + horizon, or set `lead`.",
    waivable=False,
)
def short_lag(found: Evidence) -> Finding:
    study, models = found.study, [*found.fitting.models, *found.fitting.benchmarks]
    lags = [lag for model in models for terms in model.terms for lag in terms.lags]
    own = [lag.periods for lag in lags if lag.column in found.data.response.columns]
    if not own:
        return not_applicable("No formula has a lag of the response.")
    ahead = study.lead or getattr(study.outer, "gap", 0) + getattr(study.outer, "horizon", 1)
    return passed(
        f"The response's shortest lag is {min(own)}, and predictions are made at most "
        f"{counted(ahead, 'period')} ahead."
    )


@check(
    "The response's coding",
    "Correct the response, weights or exposure, or choose another family.",
    waivable=False,
)
def outcome_coding(found: Evidence) -> Finding:
    study = found.study
    facts = [f"`{found.data.response.text}` suits the {study.family} family"]
    facts += ["the weight is positive"] * bool(study.weights)
    facts += ["the exposure is positive"] * bool(study.exposure)
    return passed(f"In all {counted(len(found.data.rows), 'row')} used, {listing(facts)}.")


@check("Folds with one class", "Use fewer or stratified folds, or a loss such as `log_loss`.")
def one_class(found: Evidence) -> Finding:
    family, folds = found.study.family, counted(len(found.splits.outer), "outer test fold")
    if family not in ("binomial", "multinomial", "ordinal", "cox"):
        return not_applicable("The response has neither classes nor events.")
    undefined = [
        f"the {measure.label} was undefined in {estimate.undefined_folds:,}"
        for measure, estimate in found.performance.metrics.values()
        if estimate.undefined_folds and estimate.aggregation == "fold_mean"
    ]
    tested = f"{listing(undefined)}, left out of the mean" if undefined else "none was left out"
    held = "events" if family == "cox" else "more than one class"
    text = f"Every training set had {held}. Of {folds}, {tested}."
    if inner := found.fitting.undefined * (found.study.aggregation == "fold_mean"):
        text += (
            f" The {found.performance.loss.label} was undefined in {inner:,} of"
            f" {counted(_inner_count(found), 'inner test fold')}, left out for every candidate."
        )
    return warn_if(undefined or inner, text)

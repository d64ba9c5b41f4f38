"""What a study must settle, before any fit, about models that are never fitted."""

from collections.abc import Sequence

from nestreport.data.table import Mask, Table
from nestreport.errors import DataError, FitError, StudyError, listing
from nestreport.families.catalogue import family_of
from nestreport.metrics.measure import Measure
from nestreport.models.base import Features
from nestreport.models.model import Fitter, Model
from nestreport.planning.rows import missing_counts
from nestreport.planning.sample import missing_cells
from nestreport.record.base import NO_PREDICTORS
from nestreport.spec.study import StudySpec
from nestreport.splits.rows import RowSet


def needs_no_split(study: StudySpec, models: Sequence[Model], benchmarks: Sequence[Model]) -> bool:
    """Whether one fixed model is all there is, but for benchmarks that have nothing to overfit."""

    def is_trivial(model: Model) -> bool:
        learner = model.learner
        if not learner.is_fitted or model.candidates[1:]:
            return not learner.is_fitted
        is_constant = model.name == NO_PREDICTORS and not model.terms[0].products
        return is_constant or model.spec.type == "last_value"

    if models[1:] or models[0].learner.is_fitted or study.prediction_intervals:
        return False
    return all(map(is_trivial, benchmarks))


def ranking_first(study: StudySpec, names: Sequence[str]) -> list[str]:
    """The default measures of a study whose model is a score."""
    ranking = {one.name for one in family_of(study).measures() if one.uses_order_only}
    return sorted(names, key=lambda name: name not in ranking)


def check_scores(
    study: StudySpec, models: Sequence[Model], others: Sequence[Model], measures: dict[str, Measure]
) -> None:
    """A score needs a measure that looks only at the order of the rows."""
    suited = [one.name for one in family_of(study).measures() if one.uses_order_only]
    loss = next(iter(measures.values()))
    for model in [*models, *others]:
        if not model.learner.ranks_only:
            continue
        score = f"Model `{model.name}` is a `score`, which only ranks the rows"
        if not suited:
            raise StudyError(
                f"{score}, and the {study.family} family has no measure of ranking. Give a "
                "`prediction`, or fit a `glm` with the score as its predictor."
            )
        if model in models and models[1:]:
            raise StudyError(
                f"{score}, so it cannot be chosen in some folds and another model in others. Put "
                "it under `benchmarks`, or fit a `glm` with the score as its predictor."
            )
        if model in models and not loss.uses_order_only:
            raise StudyError(
                f"{score}, but the loss `{loss.name}` needs predictions on the outcome's scale. "
                f'Set loss = "{suited[0]}", or give a `prediction`.'
            )
        if not any(one.uses_order_only for one in measures.values()):
            raise StudyError(
                f"{score}, and no measure of the study is one of ranking. Add "
                f"{listing(f'`{name}`' for name in suited[:1])} to `metrics`."
            )
        if model in models and study.scorecard:
            raise StudyError(
                f"{score}, but `scorecard` rates probabilities. Remove it, or give a `prediction`."
            )
        unjudged = [name for name in study.acceptance if not measures[name].uses_order_only]
        if model in models and unjudged:
            raise StudyError(f"{score}, so it has no `{unjudged[0]}` for `acceptance`. Remove it.")


def check_inputs(models: Sequence[Model], table: Table, used: Mask) -> None:
    """A candidate must predict every row used."""
    for model in (model for model in models if not model.learner.is_fitted):
        if missing := missing_cells(table, model.terms[0].columns, used):
            raise DataError(
                f"Model `{model.name}` is fixed, so its inputs are never imputed, but it lacks "
                f'{missing_counts(missing)}. Set missing = "drop", or put it under `benchmarks`, '
                "where such rows are left out of its figures."
            )


def check_predictions(model: Model, fitter: Fitter, everything: RowSet) -> None:
    """Nothing stands between the data and these predictions, so they can be checked at once."""
    rows = everything.rows()
    fit, encoding = model.fit(fitter, everything, rows, model.candidates)
    try:
        fit.predict(Features(fitter.sample, encoding, rows, None))
    except FitError as error:
        raise DataError(f"Model `{model.name}`: {str(error).rstrip('.')}.") from None
